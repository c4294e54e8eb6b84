"""Conversion between a run of inline nodes of HTML or Markdown and `TaggedText`."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cached_property

import regex

from hybridmt.formats.documents.markup_tokens import (
    COLLAPSIBLE_WHITESPACE,
    OutputPiece,
    Token,
    TokenKind,
)
from hybridmt.formats.documents.markup_tree import Node, has_content
from hybridmt.formats.documents.protocol import (
    TAG_PLACEHOLDER_PATTERN,
    InlineTag,
    TaggedText,
    generate_placeholders,
)
from hybridmt.text.spans import Span
from hybridmt.text.token_types import UNSPACED_SCRIPT_CLASS

SpanRenderer = Callable[[Span], str]
"""Returns a span of the source with the edits within it applied."""

_SOFT_HYPHEN = "\xad"
_WHITESPACE_PATTERN = re.compile(f"[{COLLAPSIBLE_WHITESPACE}]+")
_UNSPACED_CHARACTER = rf"(?:{UNSPACED_SCRIPT_CLASS}|[、。，：；！？（）「」])"
_UNSPACED_LINE_WRAP_PATTERN = regex.compile(
    rf"(?<={_UNSPACED_CHARACTER})[ \t\r]*+\n[{COLLAPSIBLE_WHITESPACE}]*+(?={_UNSPACED_CHARACTER})"
)
# Matches where only a tag separates two labels or sentences, as in <b>Note:</b>Close it.
_UNSEPARATED_WORDS_PATTERN = regex.compile(r"(?<=\p{Ll}{2}|[\p{L}\p{N})][.!?:)])\p{Lu}[\p{Ll} ]")
_INVISIBLE_ELEMENTS = ("", "br", "rp", "rt", "script", "style", "wbr")


class MarkupSegment:
    """The sibling `nodes`, which start on `line_number`, as `content` for a translator.

    The elements in `enclosing_nodes` become paired tags, and each other element moves as a whole.
    Whitespace is collapsed as a browser does, unless `preserves_whitespace` is true.
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        enclosing_nodes: Container[Node],
        preserves_whitespace: bool,
        line_number: int,
    ) -> None:
        self.span = Span(nodes[0].span.start, nodes[-1].span.stop)
        self.translation: TaggedText | None = None
        self._enclosing_nodes = enclosing_nodes
        self._preserves_whitespace = preserves_whitespace
        self.text_tokens = list(self._find_text_tokens(nodes))
        source_text = "".join(token.text for token in self.text_tokens)
        self.has_words = any(map(str.isalnum, source_text))
        self._unused_placeholders = generate_placeholders(source_text)
        self._placeholders: set[str] = set()
        self._tag_nodes: list[Node] = []  # A tag's id is its index.
        self._tag_offsets: list[int] = []
        self._chunks: list[str] = []
        self._length = 0
        self._breaks: list[int] = []
        tags = self._parse_nodes(nodes)
        text = "".join(self._chunks)
        self._breaks += [
            offset for offset in self._tag_offsets if _UNSEPARATED_WORDS_PATTERN.match(text, offset)
        ]
        self.content = TaggedText(text, tags, sorted(set(self._breaks)), line_number)

    @cached_property
    def is_changed(self) -> bool:
        """Whether there is a `translation` that differs from `content`."""
        if self.translation is None:
            return False
        if not self._placeholders and self.translation.text != self.content.text:
            return True
        return self._list_pieces(self.translation, str) != self._list_pieces(self.content, str)

    def render_translation(self, render_span: SpanRenderer) -> str:
        """Return the markup for `translation`, whose tags `render_span` supplies.

        A segment that translation did not change keeps its line breaks and its escape sequences.
        """
        if self.translation is None or not self.is_changed:
            return render_span(self.span)
        spellings = {token.text: token.spelling for token in self.text_tokens if token.spelling}
        for token in self.text_tokens:
            if not token.spelling:
                spellings.update({character: character for character in set(token.text)})
        spellings.pop(" ", None)
        write_segment = self.text_tokens[0].write_segment
        assert write_segment is not None
        return write_segment(self._list_pieces(self.translation, render_span), spellings)

    def _find_text_tokens(self, nodes: Sequence[Node]) -> Iterator[Token]:
        for node in nodes:
            if node.token.kind is TokenKind.TEXT:
                yield node.token
            elif node in self._enclosing_nodes:
                yield from self._find_text_tokens(node.children)

    def _parse_nodes(self, nodes: Sequence[Node]) -> list[InlineTag]:
        """Append the text of the sibling `nodes` to the segment, and return their tags."""
        tags = []
        pending_texts: list[str] = []
        for index, node in enumerate(nodes):
            if node.token.kind is TokenKind.TEXT:
                pending_texts.append(node.token.text)
                continue
            self._append_text("".join(pending_texts))
            pending_texts = []
            next_text = nodes[index + 1].token.text if index + 1 < len(nodes) else ""
            self._tag_offsets.append(self._length)
            tags.append(self._parse_element(node, next_text))
            self._tag_offsets.append(self._length)
        self._append_text("".join(pending_texts))
        return tags

    def _parse_element(self, node: Node, next_text: str) -> InlineTag:
        """Append the text or placeholder of `node`, which `next_text` follows; return its tag."""
        tag_id = len(self._tag_nodes)
        self._tag_nodes.append(node)
        start = self._length
        if node.children and node in self._enclosing_nodes:
            children = self._parse_nodes(node.children)
            return InlineTag(tag_id, start, self._length, is_paired=True, children=children)
        if self._is_word(node, next_text):
            placeholder = next(self._unused_placeholders)
            self._placeholders.add(placeholder)
            self._append_text(placeholder)
            return InlineTag(tag_id, start, self._length, placeholder=placeholder)
        if node.token.name == "br":
            self._breaks.append(start)
        follows_word = node.token.kind is TokenKind.FOOTNOTE_REFERENCE or node.token.name == "rt"
        return InlineTag(tag_id, start, start, follows_word=follows_word)

    def _is_word(self, node: Node, next_text: str) -> bool:
        """Return whether the opaque `node`, which `next_text` follows, acts as a word."""
        token = node.token
        if token.kind is TokenKind.WORD:
            return True
        if token.name in _INVISIBLE_ELEMENTS or token.kind is TokenKind.END_TAG:
            return False
        if has_content(node):
            return True
        previous_character = self._chunks[-1][-1] if self._chunks else ""
        neighbors = previous_character + next_text[:1]
        return len(neighbors) == 2 and not any(
            character.isalnum() and not regex.match(UNSPACED_SCRIPT_CLASS, character)
            for character in neighbors
        )

    def _append_text(self, text: str) -> None:
        text = text.replace(_SOFT_HYPHEN, "")
        if self._preserves_whitespace:
            self._breaks += [
                self._length + match.start() for match in re.finditer(r"\s\s|\n", text)
            ]
        else:
            text = _WHITESPACE_PATTERN.sub(" ", _UNSPACED_LINE_WRAP_PATTERN.sub("", text))
        if text:
            self._chunks.append(text)
            self._length += len(text)

    def _list_pieces(self, content: TaggedText, render_span: SpanRenderer) -> list[OutputPiece]:
        """Return the text of `content` without placeholders, and the markup of its tags."""
        pieces = []

        def append_text(start: int, stop: int) -> None:
            text = TAG_PLACEHOLDER_PATTERN.sub(
                lambda match: "" if match[0] in self._placeholders else match[0],
                content.text[start:stop],
            )
            if text:
                pieces.append(OutputPiece(text))

        def append_range(start: int, stop: int, tags: Sequence[InlineTag]) -> None:
            for tag in tags:
                append_text(start, tag.start)
                node = self._tag_nodes[tag.tag_id]
                if tag.is_paired and node.end_token:
                    pieces.append(OutputPiece(render_span(node.token.span), node.token))
                    append_range(tag.start, tag.stop, tag.children)
                    pieces.append(OutputPiece(render_span(node.end_token.span), node.end_token))
                else:
                    pieces.append(OutputPiece(render_span(node.span), node.token))
                start = tag.stop
            append_text(start, stop)

        append_range(0, len(content.text), content.tags)
        return pieces
