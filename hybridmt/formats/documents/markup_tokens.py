"""The tokens into which the HTML and Markdown readers divide a document.

A token refers to the source by character offsets, so the markup is copied and never serialized.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from hybridmt.text.spans import Span

COLLAPSIBLE_WHITESPACE = " \t\n\r\f"

# The first entry must be a key, which distinguishes front matter from two thematic breaks.
_FRONT_MATTER_PATTERN = re.compile(
    r"""\ufeff?(---|\+\+\+)[ \t]*+\r?\n(?=(?:\s|#.*)*+(?:\[|[\w"'. -]++[:=]|\1))"""
    r"(?:.*\n)*?(?:\1|\.\.\.)[ \t]*+(?:\r?\n|\Z)"
)

OffsetMap = Callable[[int], int]
"""Converts an offset in an excerpt, such as a paragraph without its indentation, to the source."""


class TokenKind(Enum):
    """The role of a token in the structure of a document."""

    TEXT = auto()
    START_TAG = auto()
    END_TAG = auto()
    EMPTY_TAG = auto()
    """An element without content, or a comment."""
    WORD = auto()
    """Markup that acts as a word of the sentence, such as a code span or a template variable."""
    FOOTNOTE_REFERENCE = auto()
    BOUNDARY = auto()
    """Markup that no segment crosses."""


class OutputPiece(NamedTuple):
    """Unescaped text of a translated segment, or the markup of one of its tags."""

    text: str
    token: "Token | None" = None
    """The token at which the markup starts; None for text."""


SegmentWriter = Callable[[Sequence[OutputPiece], Mapping[str, str]], str]
"""Serializes the pieces of a segment. The mapping gives the source's spelling of each character,
such as "&nbsp;"; a character that the source does not escape maps to itself."""


@dataclass(frozen=True, slots=True)
class Token:
    """The characters at `span` of the source."""

    kind: TokenKind
    span: Span
    name: str = ""
    """The element name in lower case."""
    text: str = ""
    """The unescaped characters of a text token."""
    spelling: str = ""
    """The source's escape sequence, if the text token consists of one."""
    write_segment: SegmentWriter | None = None
    """The writer for a segment that starts with this text token."""
    attributes: Mapping[str, str] = field(default_factory=dict)
    text_attributes: Sequence[Sequence["Token"]] = ()
    """The tokens of each attribute value that is natural language."""
    language_spans: Sequence[Span] = ()
    """The spans of the attribute values that declare the element's language."""


def map_span(to_source: OffsetMap, start: int, stop: int) -> Span:
    """Return the source span of the excerpt's range from `start` to `stop`."""
    return Span(to_source(start), to_source(stop))


def create_text_tokens(
    text: str, start: int, to_source: OffsetMap, write_segment: SegmentWriter
) -> Iterator[Token]:
    """Yield tokens for the literal `text` at offset `start`; outer whitespace is separate."""
    content = text.strip(COLLAPSIBLE_WHITESPACE)
    for chunk in text.partition(content) if content else [text]:
        if chunk:
            span = map_span(to_source, start, start + len(chunk))
            yield Token(TokenKind.TEXT, span, text=chunk, write_segment=write_segment)
            start += len(chunk)


def find_body_start(text: str) -> int:
    """Return the offset in `text` after a byte order mark and YAML or TOML front matter."""
    match = _FRONT_MATTER_PATTERN.match(text if "\n" in text else text.replace("\r", "\n"))
    return match.end() if match else int(text.startswith("\ufeff"))
