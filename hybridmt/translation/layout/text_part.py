"""A translatable part of a line, and the restoration of its form in the translation."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace

from hybridmt.text.spans import Span
from hybridmt.translation.concatenation import replace_target_text
from hybridmt.translation.layout.accelerators import Accelerator, locate_accelerator
from hybridmt.translation.layout.balancing import balance_marks
from hybridmt.translation.layout.capitals import convert_to_capitals
from hybridmt.translation.protection.types import ProtectedSpan
from hybridmt.translation.protection.verification import locate_spans
from hybridmt.translation.results import Translation


@dataclass(slots=True)
class TextPart:
    """A part of a line that is translated on its own."""

    text: str
    """The text to translate: `source` without its accelerator, and not in capitals."""
    source: str
    """The part as typed."""
    start: int
    """The index of `source` in the line."""
    is_continuation: bool = False
    """Whether the part continues a sentence, so that its first word gets no capital."""
    removed_indices: tuple[int, ...] = ()
    """The sorted indices of the characters of `source` that `text` lacks."""
    accelerator: Accelerator | None = None
    is_in_capitals: bool = False
    protected_spans: tuple[ProtectedSpan, ...] = ()
    """The spans whose `target` gets neither capitals nor an accelerator."""
    is_icu_message: bool = False
    """Whether a "#" in the part stands for the number of an ICU plural argument."""

    def to_text_span(self, line_span: Span) -> Span | None:
        """Return the span of `text` for `line_span`, or None if that is outside this part."""
        span = line_span.shift_by(-self.start)
        if not Span(0, len(self.source)).contains(span):
            return None
        return Span(*(index - bisect_left(self.removed_indices, index) for index in span))

    def restore_form(self, translation: Translation, language: str) -> Translation:
        """Convert `translation`, of `text` to `language`, to the translation of `source`."""
        translation = balance_marks(translation)
        if self.is_icu_message and "#" in self.text and "#" not in translation.translation:
            translation = replace_target_text(translation, Span(0, 0), "# ")
        if self.text == self.source:
            return translation
        is_unchanged = translation.translation == self.text
        if self.is_in_capitals:
            protected_spans = self._find_protected_spans(translation.translation)
            translation = convert_to_capitals(translation, language, protected_spans)
        if self.accelerator:
            output = translation.translation
            start, stop = self.accelerator.span
            if is_unchanged and output == self.source[:start] + self.source[stop:]:
                index, mark = start, self.source[start:stop]
            else:
                protected_spans = self._find_protected_spans(output)
                index, mark = locate_accelerator(
                    self.accelerator, output, language, protected_spans
                )
            translation = replace_target_text(translation, Span(index, index), mark)
        return self._map_source_spans(translation)

    def _find_protected_spans(self, output: str) -> list[Span]:
        """Return the occurrences of `protected_spans` in `output`."""
        return list(filter(None, locate_spans(self.protected_spans, output)))

    def _map_source_spans(self, translation: Translation) -> Translation:
        """Return `translation` with source spans that refer to `source` instead of `text`."""
        # For each removed character, the index in `text` of the character after it.
        gaps = [index - rank for rank, index in enumerate(self.removed_indices)]
        accelerator_span = self.accelerator.span if self.accelerator else Span(-1, -1)

        def map_span(span: Span) -> Span:
            start, stop = (index + bisect_right(gaps, index) for index in span)
            if stop == accelerator_span.stop:
                stop = max(start, accelerator_span.start)
            return Span(start, stop)

        terms = []
        for term in translation.terms:
            span = map_span(term.source_span)
            terms.append(replace(term, source=self.source[slice(*span)], source_span=span))
        failures = [
            replace(failure, source_span=failure.source_span and map_span(failure.source_span))
            for failure in translation.failed_checks
        ]
        return replace(translation, source=self.source, terms=terms, failed_checks=failures)
