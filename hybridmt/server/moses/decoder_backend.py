"""mosesserver's methods for a moses.ini: tokenized text through the phrase-based decoder."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import lru_cache
from typing import Any

from hybridmt.formats.moses_xml import MarkedSentence
from hybridmt.server.batch_queue import BatchQueue
from hybridmt.server.moses.messages import (
    MosesHypothesis,
    MosesResult,
    TranslateParameters,
    UpdateParameters,
    select_tunable_values,
    split_sentence,
)
from hybridmt.server.moses.update_table import StoredSentence, UpdateTable
from hybridmt.smt.decoder import Decoder, Derivation, PhraseAlignment
from hybridmt.smt.model import SmtModel
from hybridmt.smt.moses_text import DecodedLine, OutputStyle, parse_line
from hybridmt.smt.settings import DecoderSettings
from hybridmt.text.spans import Span

_MAX_CACHED_DECODERS = 6


class DecoderBackend:
    """A `MosesBackend` that decodes with `model` on `threads` threads, through `queue`.

    `settings` and `style` are the defaults, which a request's parameters override.
    """

    def __init__(
        self,
        model: SmtModel,
        settings: DecoderSettings,
        style: OutputStyle,
        threads: int,
        queue: BatchQueue,
    ) -> None:
        self._settings = settings
        self._style = style
        self._queue = queue

        @lru_cache(_MAX_CACHED_DECODERS)
        def get_decoder(request_settings: DecoderSettings) -> Decoder:
            return Decoder(model, request_settings, threads)

        self._get_decoder = get_decoder
        self._default_decoder = get_decoder(settings)
        self._updates = UpdateTable(self._default_decoder.has_word)

    def submit_translation(self, parameters: TranslateParameters) -> Future[list[MosesResult]]:
        """Schedule the translation of `parameters.text`. The future's list has one result."""
        overrides: dict[str, Any] = {
            "n_best": None if parameters.nbest is None else max(parameters.nbest, 1),
            "distinct": parameters.nbest_distinct,
            "xml_input": parameters.xml_input,
            "stack_size": parameters.stack,
            "pop_limit": parameters.cube_pruning_pop_limit,
        }
        settings = replace(
            self._settings,
            **{name: value for name, value in overrides.items() if value is not None},
        )
        size = len(parameters.text)
        return self._queue.submit_items(self._translate_batch, [parameters], [size], settings)

    def submit_update(self, parameters: UpdateParameters) -> Future[list[object]]:
        """Schedule the addition of the pair in `parameters`, which lasts until the server stops."""
        source, target = split_sentence(parameters.source), split_sentence(parameters.target)
        links = parameters.parse_links()
        return self._queue.submit_call(lambda: self._updates.add_pair(source, target, links))

    def _translate_batch(
        self, requests: Sequence[TranslateParameters], settings: DecoderSettings
    ) -> list[MosesResult]:
        parsing_decoder = self._get_decoder(settings)
        sentences = [
            parse_line(parsing_decoder, request.text.replace("\n", " ")) for request in requests
        ]
        stored_translations = [
            None if sentence.tagged_spans else self._updates.find_sentence(sentence.words)
            for sentence in sentences
        ]
        indices_by_mode: dict[str, list[int]] = {}
        for index, sentence in enumerate(sentences):
            xml_mode = self._add_updated_phrases(sentence, settings.xml_input)
            indices_by_mode.setdefault(xml_mode, []).append(index)
        results = {}
        for xml_mode, indices in indices_by_mode.items():
            decoder = self._get_decoder(replace(settings, xml_input=xml_mode))
            nbest_lists = decoder.decode_sentences([sentences[index] for index in indices])
            for index, nbest_list in zip(indices, nbest_lists, strict=True):
                request = requests[index]
                segmentation = not request.omits_segmentation and (
                    request.align or self._style.segmentation
                )
                style = replace(self._style, segmentation=segmentation)
                line = DecodedLine(index, sentences[index], nbest_list, decoder, style)
                results[index] = self._create_result(line, request, stored_translations[index])
        return [results[index] for index in range(len(requests))]

    def _add_updated_phrases(self, sentence: MarkedSentence, xml_mode: str) -> str:
        """Add the updates' phrases to `sentence` as markup, and return the mode to decode it in.

        They compete with the phrase table, which needs the inclusive mode. If the sentence's own
        markup needs another `xml_mode`, only the phrases of unknown words are added.
        """
        phrases = list(self._updates.find_phrases(sentence.words))
        if not phrases:
            return xml_mode
        if xml_mode == "ignore":
            sentence.alternatives.clear()
        tagged_indices = {index for span in sentence.tagged_spans for index in range(*span)}
        phrases = [phrase for phrase in phrases if tagged_indices.isdisjoint(range(*phrase.span))]
        if xml_mode == "inclusive" or not sentence.alternatives:
            sentence.alternatives += phrases
            return "inclusive"
        for phrase in phrases:
            start, stop = phrase.span
            if stop - start == 1 and not self._default_decoder.has_word(sentence.words[start]):
                sentence.alternatives.append(phrase)
        return xml_mode

    def _create_result(
        self,
        line: DecodedLine,
        request: TranslateParameters,
        stored_translation: StoredSentence | None,
    ) -> MosesResult:
        """Return the hypotheses of `line`, after any `stored_translation` of the whole sentence."""
        has_phrases = request.align or self._style.segmentation
        has_links = request.word_align or self._style.alignment

        def create_hypothesis(derivation: Derivation, rank: int = 0) -> MosesHypothesis:
            phrases = [(phrase.source, phrase.target) for phrase in derivation.phrases]
            values = {}
            if request.add_score_breakdown:
                values = select_tunable_values(line.decoder.model, line.best.features[rank])
            return MosesHypothesis(
                line.format_target(derivation),
                phrases if has_phrases else None,
                derivation.links if has_links else None,
                float(line.best.scores[rank]),
                values,
            )

        has_nbest_list = self._settings.n_best > 1 if request.nbest is None else request.nbest > 0
        ranks = range(len(line.best) if has_nbest_list else 0)
        nbest_list = [create_hypothesis(line.best[rank], rank) for rank in ranks]
        if not stored_translation:
            return MosesResult(create_hypothesis(line.best.selected_derivation), nbest_list)
        words, links = stored_translation
        phrase = PhraseAlignment(Span(0, len(line.sentence.words)), Span(0, len(words)), False)
        stored = create_hypothesis(Derivation(list(words), [phrase], list(links)))
        others = [hypothesis for hypothesis in nbest_list if hypothesis.text != stored.text]
        return MosesResult(stored, [stored, *others][: len(nbest_list)])
