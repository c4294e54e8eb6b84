"""Markdown: CommonMark, GitHub's extensions, and the common syntax of site generators.

markdown-it parses the document. Its tokens are located in the source and converted to those of
HTML, so that embedded HTML follows the same rules as in a page.
"""

import io
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any
from urllib.parse import unquote

from hybridmt.formats.documents.html_syntax import tokenize_html
from hybridmt.formats.documents.markdown_parser import ParserToken, get_offset_parser, unescape_text
from hybridmt.formats.documents.markdown_writer import MarkdownWriter, write_title
from hybridmt.formats.documents.markup_document import MarkupDocument, translate_documents
from hybridmt.formats.documents.markup_segment import SpanRenderer
from hybridmt.formats.documents.markup_tokens import (
    OffsetMap,
    SegmentWriter,
    Token,
    TokenKind,
    create_text_tokens,
    find_body_start,
    map_span,
)
from hybridmt.formats.documents.markup_tree import MARKDOWN_BLOCK, MARKDOWN_IMAGE, MARKDOWN_LINK
from hybridmt.formats.documents.protocol import (
    DocumentOptions,
    DocumentSource,
    SegmentTranslator,
    get_source_name,
)
from hybridmt.formats.documents.whole_files import (
    MAX_MARKUP_MEGABYTES,
    decode_whole_file,
    read_whole_file,
)
from hybridmt.runtime.garbage_collection import pause_gc
from hybridmt.text.spans import Span

_LINE_PATTERN = re.compile(r"[^\r\n]*+(?:\r\n?|\n)?")
# A site generator expands such a destination first, so its spaces do not end the link.
_TEMPLATE_DESTINATION_PATTERN = re.compile(r"(?<=\]\()(?:[^\s(){]*+\{\{?[^{}\n]*+\}\}?)++")
_TITLE_PATTERN = re.compile(
    r"""\s("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\((?:\\.|[^()\\])*+\))\s*+\Z""", re.DOTALL
)
_FRAGMENT_LINK_PATTERN = re.compile(r"""(?:\]\(<?|\]:[ \t]*+<?|href=["'])#([^\s"'<>)]++)""")
_UNESCAPED_PIPE_PATTERN = re.compile(r"(?<!\\)\|")
_CELL_TYPES = ("td_open", "th_open")


@pause_gc()
def parse_document(text: str, source_name: str, languages: Sequence[str]) -> MarkupDocument:
    """Return the Markdown `text`, called `source_name`, for translation between `languages`."""
    document = MarkupDocument(text, source_name, languages)
    document.add_tokens(_MarkdownTokenizer(document).tokenize_blocks())
    return document


def rewrite_document(
    source: DocumentSource,
    output: io.BufferedIOBase,
    translator: SegmentTranslator,
    options: DocumentOptions,
) -> int:
    """Translate the prose of the Markdown `source`. See `DocumentRewriter`."""
    source_name = get_source_name(source)
    data = read_whole_file(source, MAX_MARKUP_MEGABYTES)
    text = decode_whole_file(data, source_name, options.encoding)
    document = parse_document(text, source_name, options.languages)
    translate_documents([document], translator, options)
    output.write(document.render_document().encode())
    return 0


def _create_offset_map(anchors: Sequence[tuple[int, int]]) -> OffsetMap:
    """Return the map for which each of `anchors` is an excerpt's offset and its source offset."""
    excerpt_offsets = [excerpt_offset for excerpt_offset, _ in anchors]

    def to_source(offset: int) -> int:
        excerpt_offset, source_offset = anchors[max(bisect_right(excerpt_offsets, offset) - 1, 0)]
        return source_offset + max(offset - excerpt_offset, 0)

    return to_source


class _MarkdownTokenizer:
    """Tokenizes the source of `document`, and adds the edits that keep its links and tables."""

    def __init__(self, document: MarkupDocument) -> None:
        self._document = document
        body_start = find_body_start(document.source)
        self._body = _TEMPLATE_DESTINATION_PATTERN.sub(
            lambda match: match[0].replace(" ", "x"), document.source[body_start:]
        ).replace("\0", "\ufffd")
        self._lines: list[str] = _LINE_PATTERN.findall(self._body)
        self._line_offsets = list(accumulate(map(len, self._lines), initial=body_start))
        self._environment: dict[str, Any] = {}
        self._linked_fragments = set(map(unquote, _FRAGMENT_LINK_PATTERN.findall(self._body)))
        self._slug_counts: Counter[str] = Counter()
        self._last_cell_stop = 0

    def tokenize_blocks(self) -> Iterator[Token]:
        """Yield the tokens of each block that may have text."""
        blocks = get_offset_parser().parse(self._body, self._environment)
        for parent, block in pairwise([ParserToken("root", "", 0), *blocks]):
            if block.map is None:
                continue
            line_index = block.map[0]
            if block.type == "html_block":
                content = block.content.rstrip()
                to_source = self._locate_lines(content, line_index)
                yield from tokenize_html(content, to_source)
                yield Token(TokenKind.BOUNDARY, map_span(to_source, len(content), len(content)))
            elif block.type == "definition" and block.meta["title"]:
                start, stop = (self._line_offsets[index] for index in block.map)
                title = self._tokenize_title(self._document.source[start:stop], start.__add__)
                yield Token(TokenKind.BOUNDARY, Span(start, stop), text_attributes=title)
            elif block.type == "inline" and block.content:
                yield from self._tokenize_inline_block(parent, block, line_index)

    def _tokenize_inline_block(
        self, parent: ParserToken, block: ParserToken, line_index: int
    ) -> Iterator[Token]:
        """Yield the tokens of `block`, which starts on `line_index` and is opened by `parent`."""
        line = self._lines[line_index]
        write_segment: SegmentWriter = MarkdownWriter(parent.type, self._environment)
        if parent.type in _CELL_TYPES:
            to_source = self._locate_cell(block.content, line_index)
        elif parent.type == "heading_open" and parent.markup.startswith("#"):
            column = line.index(block.content, line.index(parent.markup) + len(parent.markup))
            to_source = (self._line_offsets[line_index] + column).__add__
        elif parent.type == "admonition_title_open" and f'"{block.content}"' not in line:
            return  # The title is derived from the keyword.
        else:
            to_source = self._locate_lines(block.content, line_index)
        span = map_span(to_source, 0, len(block.content))
        if parent.type in _CELL_TYPES:
            self._document.add_edit(
                span, lambda render_span: _UNESCAPED_PIPE_PATTERN.sub(r"\\|", render_span(span))
            )
        elif parent.type == "heading_open":
            self._preserve_anchor(block, span)
        yield Token(TokenKind.START_TAG, Span(span.start, span.start), MARKDOWN_BLOCK)
        yield from self._tokenize_inlines(block, to_source, write_segment)
        yield Token(TokenKind.END_TAG, Span(span.stop, span.stop), MARKDOWN_BLOCK)

    def _locate_lines(self, content: str, first_line_index: int) -> OffsetMap:
        """Return the offsets of `content`, whose lines end those from `first_line_index` on."""
        anchors = []
        offset = 0
        line_index = first_line_index
        for line in content.split("\n"):
            if text := line.lstrip(" \t"):
                # A line of Unicode whitespace at the start of a paragraph is not in `content`.
                while (column := self._lines[line_index].rfind(text)) < 0:
                    line_index += 1
                source_offset = self._line_offsets[line_index] + column
                anchors.append((offset + len(line) - len(text), source_offset))
            offset += len(line) + 1
            line_index += 1
        return _create_offset_map(anchors)

    def _locate_cell(self, content: str, line_index: int) -> OffsetMap:
        """Return the offsets of `content`, which is the next table cell on `line_index`."""
        line, line_offset = self._lines[line_index], self._line_offsets[line_index]
        min_column = max(self._last_cell_stop - line_offset, 0)
        escaped_content = content.replace("|", "\\|")
        start = line_offset + line.index(escaped_content, min_column)
        self._last_cell_stop = start + len(escaped_content)
        pipe_stops = [match.end() for match in re.finditer(r"\|", content)]
        anchors = [(stop, start + stop + count) for count, stop in enumerate([0, *pipe_stops])]
        return _create_offset_map(anchors)

    def _tokenize_inlines(
        self, parent: ParserToken, to_source: OffsetMap, write_segment: SegmentWriter
    ) -> Iterator[Token]:
        """Yield the tokens for the children of `parent`, which is a block or an image."""
        stop = 0
        link_starts = []
        for child in parent.children or ():
            if child.type == "link_open" and child.markup == "autolink":
                link_starts.append(-1)
            if link_starts[-1:] == [-1] and child.type != "link_close":
                continue
            start = stop
            length = len(child.content if child.type == "text" else child.markup or "[")
            stop = child.meta.get("stop", start + length)
            span = map_span(to_source, start, stop)
            if child.type == "text":
                yield from create_text_tokens(child.content, start, to_source, write_segment)
            elif child.type in ("text_special", "softbreak"):
                is_escaped = child.markup != child.content
                yield Token(
                    TokenKind.TEXT,
                    span,
                    text=child.content or "\n",
                    spelling=child.markup if is_escaped else "",
                    write_segment=write_segment,
                )
            elif child.type == "html_inline":
                yield next(tokenize_html(child.content, _shift_map(to_source, start)))
            elif child.type == "link_open":
                link_starts.append(stop)
                yield Token(TokenKind.START_TAG, span, MARKDOWN_LINK)
            elif child.type == "link_close" and (label_start := link_starts.pop()) >= 0:
                label_span = Span(label_start, start)
                yield self._create_link_end(parent, label_span, stop, to_source, MARKDOWN_LINK)
            elif child.type == "image":
                label_span = Span(start + 2, start + 2 + len(child.content))
                yield Token(
                    TokenKind.START_TAG, map_span(to_source, start, start + 2), MARKDOWN_IMAGE
                )
                label_writer = MarkdownWriter(child.type, self._environment)
                label_map = _shift_map(to_source, label_span.start)
                yield from self._tokenize_inlines(child, label_map, label_writer)
                yield self._create_link_end(parent, label_span, stop, to_source, MARKDOWN_IMAGE)
            else:
                yield _convert_token(child, span)

    def _create_link_end(
        self, parent: ParserToken, label_span: Span, stop: int, to_source: OffsetMap, name: str
    ) -> Token:
        """Return the end tag `name` between `label_span` and `stop` of the content of `parent`."""
        markup = parent.content[label_span.stop : stop]
        span = map_span(to_source, label_span.stop, stop)
        title = []
        if markup in ("]", "][]"):
            # The text is also the reference label, which must stay once the text is translated.
            label = " ".join(parent.content[slice(*label_span)].split())
            text_span = map_span(to_source, *label_span)
            self._document.add_edit(
                span, lambda _: f"][{label}]" if self._document.is_rewritten(text_span) else markup
            )
        elif markup.startswith("]("):
            destination = markup[2:-1].lstrip()
            offset = stop - 1 - len(destination)
            title = self._tokenize_title(destination, _shift_map(to_source, offset))
        return Token(TokenKind.END_TAG, span, name, text_attributes=title)

    def _tokenize_title(self, text: str, to_source: OffsetMap) -> list[list[Token]]:
        """Return a list with the tokens of the link title at the end of `text`, if it has one."""
        match = _TITLE_PATTERN.search(text)
        if match is None:
            return []
        title = match[1][1:-1]
        span = map_span(to_source, match.start(1) + 1, match.end(1) - 1)
        write_segment = partial(write_title, match[1][-1])
        return [
            [Token(TokenKind.TEXT, span, text=unescape_text(title), write_segment=write_segment)]
        ]

    def _preserve_anchor(self, heading: ParserToken, span: Span) -> None:
        """Keep the anchor that GitHub derives from `heading` at `span`, if a link refers to it."""
        children = heading.children or ()
        text_types = ("text", "text_special", "code_inline")
        text = "".join(child.content for child in children if child.type in text_types)
        base_slug = re.sub(r"[^\w -]", "", text.strip().lower()).replace(" ", "-")
        count = self._slug_counts[base_slug]
        self._slug_counts[base_slug] += 1
        slug = f"{base_slug}-{count}" if count else base_slug
        if slug not in self._linked_fragments or _has_explicit_anchor(heading.content, slug):
            return

        def render_heading(render_span: SpanRenderer) -> str:
            anchor = f'<a id="{slug}"></a>' if self._document.is_rewritten(span) else ""
            return anchor + render_span(span)

        self._document.add_edit(span, render_heading)


def _has_explicit_anchor(content: str, slug: str) -> bool:
    """Return whether the heading `content` defines the identifier `slug` itself."""
    return bool(re.search(rf"""(?:\{{:? ?#|(?:id|name)=["']){re.escape(slug)}[ }}"']""", content))


def _shift_map(to_source: OffsetMap, start: int) -> OffsetMap:
    """Return the map for the part of an excerpt that begins at offset `start`."""
    return lambda offset: to_source(start + offset)


def _convert_token(token: ParserToken, span: Span) -> Token:
    """Return the token at `span` for a delimiter, a line break or an opaque `token`."""
    if token.type == "hardbreak":
        return Token(TokenKind.EMPTY_TAG, span, "br")
    if token.type == "extension":
        return Token(TokenKind[token.info], span)
    if token.nesting and token.markup != "autolink":
        kind = TokenKind.START_TAG if token.nesting > 0 else TokenKind.END_TAG
        return Token(kind, span, token.markup)
    return Token(TokenKind.WORD, span)
