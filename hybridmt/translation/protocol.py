"""The text-level interface of a translator."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from hybridmt.errors import LineError
from hybridmt.terms.types import Origin
from hybridmt.text.spans import Span
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.results import SegmentResult

MAX_SEGMENT_CHARACTERS = 200_000


def require_segment_length(text: str) -> None:
    """Raise `LineError` if `text` has over `MAX_SEGMENT_CHARACTERS` characters."""
    if len(text) > MAX_SEGMENT_CHARACTERS:
        raise LineError(
            f"a line has over {MAX_SEGMENT_CHARACTERS:,} characters;"
            " put each paragraph on its own line"
        )


class TextConstraint(NamedTuple):
    """Says how a span of a segment's text is to be translated."""

    span: Span
    """In code points."""
    translations: tuple[str, ...]
    """The alternatives, exactly as they are to be written. If empty, the span is copied."""
    is_forced: bool = True
    """If false, the translations are only suggestions."""
    origin: Origin = Origin.GLOSSARY
    """The origin that the term report gives. Any but a glossary's span may cut through a token."""
    is_opaque: bool = False
    """Whether the span is one indivisible token to a system, whatever its characters."""
    forbidden: tuple[str, ...] = ()
    """Words or phrases, with their inflected forms, that the translation must not contain.

    An unforced constraint without `translations` only forbids: its span is translated freely.
    """
    is_inflectable: bool = False
    """Whether a translation may also be capitalized, or joined into a compound, to fit."""

    def shift_by(self, offset: int) -> "TextConstraint":
        """Return the constraint with its span moved by `offset` code points."""
        return self._replace(span=self.span.shift_by(offset))


class TranslationHint(NamedTuple):
    """A stored pair that is a near match of a segment, or shares phrases with it."""

    source: str
    target: str
    similarity: float
    """From 0 to 1: one minus the word edit distance, divided by the length of the longer source."""
    is_trained: bool = False
    """Whether the pair is in the model's corpus."""


class SourceSegment(NamedTuple):
    """A line of raw text, with constraints that are sorted and do not overlap."""

    text: str
    constraints: Sequence[TextConstraint] = ()
    is_continuation: bool = False
    """Whether the text continues a sentence, so that its translation starts without a capital."""
    hints: Sequence[TranslationHint] = ()
    """Stored pairs for the line that the text is, or is a part of; the most similar first."""


SourceLine = str | SourceSegment
"""A line to translate. The constraints of a segment outrank the glossary and the memory."""

LineTranslator = Callable[[Sequence[SourceLine]], list[SegmentResult]]
"""Returns a result for each line, under options that it already has."""


def get_line_text(line: SourceLine) -> str:
    """Return the raw text of `line`."""
    return line if isinstance(line, str) else line.text


class Translator(Protocol):
    """Translates raw text to raw text."""

    def translate_segments(
        self, segments: Sequence[SourceSegment], options: TranslationOptions
    ) -> list[SegmentResult]:
        """Return a result for each of `segments`. A failing segment does not affect the others."""
