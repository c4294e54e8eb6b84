"""mosesserver's methods for a model directory: the same translation as `hybridmt translate`."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace

from hybridmt.errors import InputError
from hybridmt.server.model_service import ModelService, require_translation
from hybridmt.server.moses.messages import (
    MosesHypothesis,
    MosesResult,
    TranslateParameters,
    UpdateParameters,
    select_tunable_values,
)
from hybridmt.server.moses.raw_text import (
    MosesInput,
    convert_alignment,
    find_word_spans,
    parse_input,
    segment_phrases,
)
from hybridmt.text.escaping import escape_text
from hybridmt.translation.results import Translation

MAX_ALIGNED_WORDS = 1000


class ModelBackend:
    """A `MosesBackend` that translates raw text with the model of `service`."""

    def __init__(self, service: ModelService) -> None:
        self._service = service

    def submit_translation(self, parameters: TranslateParameters) -> Future[list[MosesResult]]:
        """Schedule the translation of `parameters.text`. The future's list has one result."""
        source = parse_input(parameters.text, parameters.xml_input)
        if (parameters.align or parameters.word_align) and (
            len(source.word_spans) > MAX_ALIGNED_WORDS
        ):
            raise InputError(
                f"align and word-align take at most {MAX_ALIGNED_WORDS:,} words; split the text"
            )
        size = len(parameters.text) * (parameters.nbest or 1)
        return self._service.queue.submit_items(
            self._translate_batch, [(source, parameters)], [size]
        )

    def submit_update(self, parameters: UpdateParameters) -> Future[list[object]]:
        """Schedule an update with the pair in `parameters`, which the model aligns by itself."""
        source, target = (
            parse_input(text, "pass-through").segment.text
            for text in (parameters.source, parameters.target)
        )
        return self._service.submit_update(source, target)

    def _translate_batch(
        self, requests: Sequence[tuple[MosesInput, TranslateParameters]]
    ) -> list[MosesResult]:
        current = self._service.current
        options = current.settings.to_translation_options()
        segments = [source.segment for source, _ in requests]
        translations = map(require_translation, current.model.translate_lines(segments, options))
        results = []
        for (source, parameters), best in zip(requests, translations, strict=True):
            hypotheses = [self._create_hypothesis(best, source, parameters)]
            if parameters.nbest:
                alternatives = current.alternative_finder.find_alternatives(
                    source.segment, options, parameters.nbest
                )
                for rank, alternative in enumerate(alternatives):
                    values = select_tunable_values(
                        current.model.resources.smt_model, alternative.features
                    )
                    if rank == 0:
                        hypotheses[0] = replace(
                            hypotheses[0], score=alternative.score, feature_values=values
                        )
                    if alternative.can_replace(best):
                        other = self._create_hypothesis(alternative.translation, source, parameters)
                        hypotheses.append(
                            replace(other, score=alternative.score, feature_values=values)
                        )
            results.append(MosesResult(hypotheses[0], hypotheses[: parameters.nbest or 0]))
        return results

    def _create_hypothesis(
        self, translation: Translation, source: MosesInput, parameters: TranslateParameters
    ) -> MosesHypothesis:
        """Return `translation` of `source`, with the alignments that `parameters` request."""
        text = translation.translation
        output_text = escape_text(text) if source.is_escaped else text
        if not (parameters.align or parameters.word_align):
            return MosesHypothesis(output_text)
        aligned_words = self._service.current.word_aligner.align_words(translation)
        links = convert_alignment(aligned_words, source.word_spans, text)
        words = [output_text[slice(*span)] for span in find_word_spans(output_text)]
        phrases = segment_phrases(links, len(source.word_spans), len(words))
        if parameters.marks_segmentation:
            output_text = " ".join(
                f"{' '.join(words[slice(*target_span)])} |{start}-{stop - 1}|"
                for (start, stop), target_span in phrases
            )
        return MosesHypothesis(
            output_text,
            phrases if parameters.align else None,
            links if parameters.word_align else None,
        )
