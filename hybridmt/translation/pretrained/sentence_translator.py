"""Splits segments into the sentences that a pretrained network can take, and joins the results."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice

from hybridmt.errors import LineError
from hybridmt.text.languages import is_unspaced_language
from hybridmt.text.offsets import to_character_spans
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.passages import join_translations
from hybridmt.translation.pretrained.searcher import TextSearcher
from hybridmt.translation.protocol import SourceSegment
from hybridmt.translation.results import SegmentFailure, SegmentResult, Translation
from hybridmt.translation.segmentation import Segmenter
from hybridmt.translation.sentence_finder import is_unfinished_sentence
from hybridmt.translation.token_translator import TextSystem

_LocatedSentence = tuple[int, SourceSegment]
"""A sentence, with its offset in the segment."""


class SentenceTranslator(TextSystem):
    """Translates the sentences that `segmenter` finds, each within the limit of `searcher`."""

    def __init__(self, segmenter: Segmenter, searcher: TextSearcher) -> None:
        self._segmenter = segmenter
        self._searcher = searcher
        self.uses_gpu = searcher.engine.is_gpu
        self._separator = "" if is_unspaced_language(segmenter.processor.target_language) else " "

    def translate_segments(
        self, segments: Sequence[SourceSegment], options: TranslationOptions
    ) -> list[SegmentResult]:
        """See `Translator.translate_segments`."""
        splits: list[list[_LocatedSentence] | SegmentFailure] = []
        sentences = []
        for segment in segments:
            try:
                split = list(self._split_segment(segment))
            except LineError as error:
                splits.append(SegmentFailure(segment.text, str(error)))
            else:
                splits.append(split)
                sentences += [sentence for _, sentence in split]
        translations = iter(self._translate_sentences(sentences, options))
        results: list[SegmentResult] = []
        for segment, item in zip(segments, splits, strict=True):
            if isinstance(item, SegmentFailure):
                results.append(item)
            else:
                offsets = [offset for offset, _ in item]
                pieces = list(zip(offsets, islice(translations, len(item)), strict=True))
                results.append(join_translations(segment.text, pieces, self._separator))
        return results

    @abstractmethod
    def _translate_sentences(
        self, sentences: Sequence[SourceSegment], options: TranslationOptions
    ) -> list[Translation]:
        """Return the translation of each of `sentences` under `options`."""

    def _write_source(self, sentence: SourceSegment) -> str:
        """Return the longest text that the network may have to read for `sentence`."""
        return sentence.text

    def _split_segment(self, segment: SourceSegment) -> Iterator[_LocatedSentence]:
        split = self._segmenter.split_segment(segment)
        surface_tokens = split.tokenized.surface_tokens
        spans = to_character_spans(segment.text, surface_tokens, split.sentence_spans[1:])
        pending = _split_at(segment, [span.start for span in spans])[::-1]
        while pending:
            offset, sentence = pending.pop()
            if self._searcher.is_within_limit(self._write_source(sentence)):
                yield offset, sentence
            else:
                halves = _split_at(sentence, [_find_middle(sentence)])
                pending += [(offset + start, half) for start, half in reversed(halves)]


def _split_at(segment: SourceSegment, offsets: Sequence[int]) -> list[_LocatedSentence]:
    """Split `segment` at `offsets`, which are inside no constraint, and strip each piece."""
    pieces: list[_LocatedSentence] = []
    is_continuation = segment.is_continuation
    for start, stop in zip([0, *offsets], [*offsets, len(segment.text)], strict=True):
        if text := segment.text[start:stop].strip():
            start = segment.text.index(text, start)
            constraints = [
                item.shift_by(-start)
                for item in segment.constraints
                if start <= item.span.start < stop
            ]
            piece = segment._replace(
                text=text, constraints=constraints, is_continuation=is_continuation
            )
            pieces.append((start, piece))
            is_continuation = is_unfinished_sentence(text)
    return pieces


def _find_middle(sentence: SourceSegment) -> int:
    """Return an offset near the middle of `sentence`, outside its constraints; a space if any."""
    text = sentence.text
    spaces = [match.start() for match in re.finditer(r"\s", text)]
    for offsets in (spaces, range(1, len(text))):
        for offset in sorted(offsets, key=lambda candidate: abs(2 * candidate - len(text))):
            if not any(item.span.start < offset < item.span.stop for item in sentence.constraints):
                return offset
    raise LineError("a glossary entry is too long for the base model; a glossary is for terms")


class BaseTranslator(SentenceTranslator):
    """The system `base`: the network as it was published, without constraints or suggestions."""

    def _translate_sentences(
        self, sentences: Sequence[SourceSegment], options: TranslationOptions
    ) -> list[Translation]:
        texts = [sentence.text for sentence in sentences]
        outputs = self._searcher.search_texts(texts, options.speed_preset)
        return [Translation(text, nbest[0], []) for text, nbest in zip(texts, outputs, strict=True)]
