"""Writes a translated segment as Markdown, with no more escape sequences than it needs."""

import re
import string
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

from hybridmt.formats.documents.markdown_parser import get_renderer
from hybridmt.formats.documents.markup_tokens import OutputPiece, TokenKind

EMPHASIS_ELEMENTS = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~~": "s"}
"""The HTML element for each delimiter, which is the name of its tokens."""

_PUNCTUATION_PATTERN = re.compile(f"[{re.escape(string.punctuation)}]")
_SYNTAX_PATTERN = re.compile(r"[\\`*\[\]<~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|!$|^\(")
_BLOCK_START_PATTERN = re.compile(
    r"\A[ \t]*(?:\d{1,9}(?=[.)](?:\s|$))"
    r"|(?=>|#{1,6}(?:\s|$)|[-+*:~](?:\s|$)|[-=*_ ]+$|```|~~~|!!!|\?\?\?|\[[^\]]*\]:))"
)
_FINAL_BACKSLASH_PATTERN = re.compile(r"\\\\?\Z")
_CLOSING_HASHES_PATTERN = re.compile(r"(?<!\S)(?=#+$)")
_INERT_TEXT_PATTERN = re.compile(r"[^\x00-\x1f\\`*_\[\]<>~$&!#]*")
# In `_is_unambiguous`, angle brackets represent the delimiters.
_DELIMITER_MARKS = {TokenKind.START_TAG: "<", TokenKind.END_TAG: ">"}
_EMPHASIZED_WORDS_PATTERN = re.compile(r"(?<![^ (])<(?=\w)[^<>]++(?<=\w)>(?![^ .,:;?)])")


@dataclass(frozen=True)
class MarkdownWriter:
    """The `SegmentWriter` for a block of `block_type`, such as "paragraph_open".

    `environment` holds the document's link reference definitions.
    """

    block_type: str
    environment: MutableMapping[str, Any]

    def __call__(self, pieces: Sequence[OutputPiece], spellings: Mapping[str, str]) -> str:
        """Return the plainest Markdown that renders as `pieces`. See `SegmentWriter`.

        Where delimiters would not be recognized, as between punctuation and a letter, emphasis is
        written with HTML tags.
        """
        pieces = _move_spaces_out_of_emphasis(pieces)

        def apply_spellings(text: str) -> str:
            return "".join(map(spellings.get, text, text))

        def escape_syntax(text: str) -> str:
            return _SYNTAX_PATTERN.sub(r"\\\g<0>", text)

        def escape_punctuation(text: str) -> str:
            return _PUNCTUATION_PATTERN.sub(r"\\\g<0>", text)

        def render_html(markdown: str) -> str:
            if self.block_type == "image":  # A bracket could end the description.
                markdown = f"[{markdown}]()"
            return str(get_renderer().renderInline(markdown, self.environment))

        if _is_unambiguous(pieces, spellings):
            return self._join_pieces(pieces, str, _get_source_delimiter)
        reference = self._join_pieces(pieces, escape_punctuation, _get_html_delimiter)
        expected_html = render_html(reference)
        for get_delimiter in (_get_source_delimiter, _get_asterisks, _get_html_delimiter):
            for escape_text in (apply_spellings, escape_syntax):
                candidate = self._join_pieces(pieces, escape_text, get_delimiter)
                if render_html(candidate) == expected_html:
                    return candidate
        return reference

    def _join_pieces(
        self,
        pieces: Sequence[OutputPiece],
        escape_text: Callable[[str], str],
        get_delimiter: Callable[[OutputPiece], str],
    ) -> str:
        """Return `pieces` as Markdown, with `escape_text` and `get_delimiter` applied."""
        chunks = []
        starts_line = self.block_type in ("paragraph_open", "dt_open")
        for piece in pieces:
            if piece.token:
                chunks.append(get_delimiter(piece) if _is_delimiter(piece) else piece.text)
                starts_line = piece.token.name == "br" and "\n" in piece.text
                continue
            text = escape_text(piece.text)
            chunks.append(_BLOCK_START_PATTERN.sub(r"\g<0>\\", text) if starts_line else text)
            starts_line = False
        # A final backslash would escape the markup that follows the segment.
        markdown = _FINAL_BACKSLASH_PATTERN.sub("&#92;", "".join(chunks))
        if self.block_type == "heading_open":
            return _CLOSING_HASHES_PATTERN.sub(r"\\", markdown)
        return markdown


def write_title(
    closing_mark: str, pieces: Sequence[OutputPiece], spellings: Mapping[str, str]
) -> str:
    """Return `pieces` as the title of a link, which `closing_mark` ends. See `SegmentWriter`."""
    marks = "()" if closing_mark == ")" else closing_mark
    pattern = re.compile(rf"[\\{marks}]|&(?=#?\w+;)")
    return "".join(text if token else pattern.sub(r"\\\g<0>", text) for text, token in pieces)


def _is_unambiguous(pieces: Sequence[OutputPiece], spellings: Mapping[str, str]) -> bool:
    """Return whether `pieces` certainly render as they stand, which saves rendering them twice.

    That holds for text without syntax or `spellings`, and for emphasis around whole words.
    """
    chunks = []
    for text, token in pieces:
        if token is None and _INERT_TEXT_PATTERN.fullmatch(text):
            chunks.append(text)
        elif token and text in ("*", "**", "_", "__") and token.kind in _DELIMITER_MARKS:
            chunks.append(_DELIMITER_MARKS[token.kind])
        else:
            return False
    line = "".join(chunks)
    if any(character in line for character, text in spellings.items() if text != character):
        return False
    return bool(_INERT_TEXT_PATTERN.fullmatch(_EMPHASIZED_WORDS_PATTERN.sub("", line)))


def _is_delimiter(piece: OutputPiece) -> bool:
    return piece.text in EMPHASIS_ELEMENTS and piece.token is not None


def _get_source_delimiter(piece: OutputPiece) -> str:
    return piece.text


def _get_asterisks(piece: OutputPiece) -> str:
    return piece.text.replace("_", "*")


def _get_html_delimiter(piece: OutputPiece) -> str:
    slash = "/" if piece.token and piece.token.kind is TokenKind.END_TAG else ""
    return f"<{slash}{EMPHASIS_ELEMENTS[piece.text]}>"


def _move_spaces_out_of_emphasis(pieces: Sequence[OutputPiece]) -> list[OutputPiece]:
    """Return `pieces` without whitespace after an opening or before a closing delimiter."""

    def has_kind(piece: OutputPiece, kind: TokenKind) -> bool:
        return _is_delimiter(piece) and piece.token is not None and piece.token.kind is kind

    result: list[OutputPiece] = []
    for piece in _split_outer_whitespace(pieces):
        index = len(result)
        if piece.token is None and piece.text.isspace():
            while index and has_kind(result[index - 1], TokenKind.START_TAG):
                index -= 1
        elif has_kind(piece, TokenKind.END_TAG):
            while index and result[index - 1].token is None and result[index - 1].text.isspace():
                index -= 1
        result.insert(index, piece)
    return result


def _split_outer_whitespace(pieces: Sequence[OutputPiece]) -> Iterator[OutputPiece]:
    """Yield `pieces`, with the outer whitespace of each text as separate pieces."""
    for piece in pieces:
        if piece.token or piece.text.isspace():
            yield piece
        else:
            yield from map(OutputPiece, filter(None, piece.text.partition(piece.text.strip())))
