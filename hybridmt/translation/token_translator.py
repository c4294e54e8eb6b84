"""Adapts a token-level system to the text-level `Translator` interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from hybridmt.errors import LineError
from hybridmt.memory.alignment import PairAligner
from hybridmt.memory.phrases import SentenceMatch
from hybridmt.runtime.garbage_collection import pause_gc
from hybridmt.systems.protocol import TokenSystem
from hybridmt.terms.types import Hypothesis, Term
from hybridmt.translation.detokenization import build_translation
from hybridmt.translation.memory.hints import align_hints, copy_stored_spelling
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.protocol import SourceSegment, Translator
from hybridmt.translation.results import SegmentFailure, SegmentResult, Translation
from hybridmt.translation.segmentation import Segmenter, SplitSegment


class SentenceBatch(NamedTuple):
    """Segments, and the sentences of those that are within all limits."""

    segments: list[SplitSegment | SegmentFailure]
    sentences: list[list[str]]
    constraints: list[list[Term]]
    matches: list[list[SentenceMatch]]


class TextSystem(ABC):
    """A system that reads and writes raw text itself, and so needs no adapter."""

    uses_gpu: bool

    @abstractmethod
    def translate_segments(
        self, segments: Sequence[SourceSegment], options: TranslationOptions
    ) -> list[SegmentResult]:
        """See `Translator.translate_segments`."""


@dataclass(frozen=True)
class TokenTranslator(Translator):
    """Tokenizes and splits segments, translates their sentences, and detokenizes the result."""

    segmenter: Segmenter
    get_system: Callable[[TranslationOptions], TokenSystem | TextSystem]
    aligner: PairAligner | None = None
    """Aligns the hints of segments, which are ignored without it."""

    @pause_gc()
    def translate_segments(
        self, segments: Sequence[SourceSegment], options: TranslationOptions
    ) -> list[SegmentResult]:
        """Return a result for each of `segments`, from the system that `options` selects."""
        system = self.get_system(options)
        if isinstance(system, TextSystem):
            return system.translate_segments(segments, options)
        batch = self.split_segments(segments, system)
        if not batch.sentences:
            return self.join_hypotheses(batch, [])
        if options.consistent:
            from hybridmt.systems.consistency import ConsistentTermSystem
            from hybridmt.terms.wordings import WordingAnalyzer

            analyzer = WordingAnalyzer(self.segmenter.processor, self.segmenter.candidate_finder)
            system = ConsistentTermSystem(system, analyzer)
        hypotheses = system.translate_tokens(batch.sentences, batch.constraints, batch.matches)
        return self.join_hypotheses(batch, hypotheses)

    def split_segments(
        self, segments: Iterable[SourceSegment], system: TokenSystem
    ) -> SentenceBatch:
        """Split `segments` into sentences. One that `system` cannot take becomes a failure."""
        batch = SentenceBatch([], [], [], [])
        for segment in segments:
            try:
                split = self.segmenter.split_segment(segment)
                sentences = split.sentences
                for sentence in sentences:
                    system.validate_sentence(sentence)
            except LineError as error:
                batch.segments.append(SegmentFailure(segment.text, str(error)))
            else:
                batch.segments.append(split)
                batch.sentences.extend(sentences)
                batch.constraints.extend(split.sentence_terms)
                for sentence in sentences:
                    batch.matches.append(
                        align_hints(sentence, segment.hints, self.aligner) if self.aligner else []
                    )
        return batch

    def join_hypotheses(
        self, batch: SentenceBatch, hypotheses: Iterable[Hypothesis]
    ) -> list[SegmentResult]:
        """Return the result for each segment of `batch`, given `hypotheses` for its sentences."""
        remaining_hypotheses = iter(hypotheses)
        results: list[SegmentResult] = []
        for split in batch.segments:
            if isinstance(split, SegmentFailure):
                results.append(split)
            else:
                sentence_hypotheses = list(islice(remaining_hypotheses, len(split.sentence_spans)))
                results.append(self._build_translation(split, sentence_hypotheses))
        return results

    def _build_translation(self, split: SplitSegment, hypotheses: list[Hypothesis]) -> Translation:
        """Join `hypotheses`, one for each sentence of `split`. A single one keeps alternatives."""
        parts = zip(split.sentence_spans, hypotheses, strict=True)
        processor = self.segmenter.processor
        translation = build_translation(processor, split.segment, split.tokenized, parts)
        if split.segment.hints and self.aligner:
            translation = copy_stored_spelling(translation, split.segment.hints, self.aligner)
        if len(hypotheses) != 1 or not hypotheses[0].alternatives:
            return translation
        others = (self._build_translation(split, [other]) for other in hypotheses[0].alternatives)
        return replace(translation, alternatives=tuple(others))
