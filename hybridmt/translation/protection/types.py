"""The record of a protected span."""

from enum import StrEnum
from typing import NamedTuple

from hybridmt.text.spans import Span


class SpanKind(StrEnum):
    """What a protected span holds."""

    NUMBER = "number"
    """A number, range, fraction, date, or a quantity with its unit symbol."""
    SYMBOL = "symbol"
    """An acronym, a chemical or letter symbol, an identifier, or a document or section number."""
    PLACEHOLDER = "placeholder"
    """Format, template or markup syntax, or inline code."""
    FOREIGN_TEXT = "foreign text"
    """Text in a script of neither language."""


class ProtectedSpan(NamedTuple):
    """A span of a source text whose translation is known exactly."""

    span: Span
    """In code points."""
    target: str
    """The exact text that the translation must hold."""
    kind: SpanKind
    is_eager: bool
    """Whether it is forced from the first search on.

    Otherwise a system may place it freely, as in the compound "XML-Datei", and it is forced only
    if the translation turns out to lack it.
    """
