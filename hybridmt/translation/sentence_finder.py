"""Finds a segment's protected spans, and splits it into the sentences that are checked."""

from collections.abc import Sequence
from dataclasses import dataclass

from hybridmt.text.offsets import to_character_spans
from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span, mask_spans
from hybridmt.translation.passages import Passage
from hybridmt.translation.protection.protector import SpanProtector
from hybridmt.translation.protection.types import ProtectedSpan, SpanKind
from hybridmt.translation.protocol import SourceSegment, TextConstraint
from hybridmt.translation.segmentation import MAX_SENTENCE_TOKENS, Segmenter

_INNER_END_MARK = compile_lazily(r"[。！？.!?．](?:(?<=[。！？]).|\S{0,2}\s)")
_FINAL_END_MARK = compile_lazily(r"[.!?．。！？]\W{0,3}$")
_MIN_BYTES_PER_TOKEN = 3
"""Text of fewer bytes per token is still translated in parts, but is checked as a whole."""


@dataclass(frozen=True)
class SentenceFinder:
    """Turns text into passages that a system translates one at a time."""

    segmenter: Segmenter
    protector: SpanProtector
    is_pretokenized: bool

    def find_sentences(self, segment: SourceSegment) -> list[tuple[int, Passage]]:
        """Return the sentences of `segment`, whose constraints are a glossary's, with offsets.

        A sentence that is too long for a system is split into several passages.
        """
        text = segment.text
        passage = self._protect_segment(segment)
        is_short = len(text.encode(errors="replace")) <= _MIN_BYTES_PER_TOKEN * MAX_SENTENCE_TOKENS
        if is_short and not _INNER_END_MARK.search(text):
            return [(0, passage)]
        split = self.segmenter.split_segment(passage.create_segment(forces_all_spans=False))
        spans = to_character_spans(text, split.tokenized.surface_tokens, split.sentence_spans[1:])
        return passage.split_at((span.start for span in spans), is_unfinished_sentence)

    def _protect_segment(self, segment: SourceSegment) -> Passage:
        """Find the protected spans of `segment`.

        A glossary match wins over a span, unless it is merely a word inside a placeholder.
        """
        text, constraints, is_continuation, _ = segment
        protected_spans = self.protector.find_spans(text)
        if constraints and protected_spans:
            is_syntax = bytearray(len(text))
            for (start, stop), _, kind, _ in protected_spans:
                if kind is SpanKind.PLACEHOLDER:
                    is_syntax[start:stop] = b"\1" * (stop - start)
            whole_matches = {protected.span for protected in protected_spans}
            constraints = [
                constraint
                for constraint in constraints
                if constraint.span in whole_matches or not all(is_syntax[slice(*constraint.span)])
            ]
            # A constraint that only forbids has no translation to put in place of a span.
            constraints = [
                constraint
                for constraint in constraints
                if constraint.is_forced
                or constraint.translations
                or not any(constraint.span.overlaps(span) for span in whole_matches)
            ]
            protected_spans = self._find_spans_outside(text, protected_spans, constraints)
        if self.is_pretokenized:
            protected_spans = [
                protected for protected in protected_spans if _is_whole_tokens(text, protected.span)
            ]
        return Passage(text, protected_spans, constraints, is_continuation)

    def _find_spans_outside(
        self, text: str, protected_spans: list[ProtectedSpan], constraints: Sequence[TextConstraint]
    ) -> list[ProtectedSpan]:
        """Return the protected spans of `text` that remain beside `constraints`.

        If a constraint takes a part of one of `protected_spans`, such as the unit of a quantity,
        the rest is searched again.
        """
        masked_text = mask_spans(text, (constraint.span for constraint in constraints), "\0")

        def is_unmasked(protected: ProtectedSpan) -> bool:
            return "\0" not in masked_text[slice(*protected.span)]

        kept_spans = list(filter(is_unmasked, protected_spans))
        if len(kept_spans) == len(protected_spans):
            return protected_spans
        new_spans = self.protector.find_spans(masked_text)
        masked_text = mask_spans(masked_text, (protected.span for protected in kept_spans), "\0")
        return sorted([*kept_spans, *filter(is_unmasked, new_spans)])


def is_unfinished_sentence(text: str) -> bool:
    """Return whether `text` lacks the punctuation that ends a sentence."""
    return not _FINAL_END_MARK.search(text[-4:])


def _is_whole_tokens(text: str, span: Span) -> bool:
    """Return whether `span` of the space-separated `text` starts and ends at token boundaries."""
    neighbors = text[max(span.start - 1, 0) : span.start] + text[span.stop : span.stop + 1]
    return not neighbors.strip()
