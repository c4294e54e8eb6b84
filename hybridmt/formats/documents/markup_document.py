"""An HTML or Markdown document: its segments, and the edits that translation makes to its source.

Everything outside the edited spans is copied character for character.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import NamedTuple

from hybridmt.formats.documents.markup_segment import MarkupSegment, SpanRenderer
from hybridmt.formats.documents.markup_tokens import Token, TokenKind
from hybridmt.formats.documents.markup_tree import (
    CODE_ELEMENTS,
    MARKDOWN_LINK,
    Node,
    build_tree,
    get_translate_attribute,
    has_content,
)
from hybridmt.formats.documents.protocol import (
    DocumentOptions,
    SegmentTranslator,
)
from hybridmt.formats.documents.whole_files import translate_in_batches
from hybridmt.runtime.garbage_collection import pause_gc
from hybridmt.text.languages import UNDETERMINED_LANGUAGE, get_primary_language
from hybridmt.text.spans import Span

_ROOT_ELEMENTS = ("html", "body")
_CONTROL_ELEMENTS = (MARKDOWN_LINK, "a", "button", "label")
_PRESERVING_STYLE_PATTERN = re.compile(r"white-space\s*:\s*(?:pre|break-spaces)", re.IGNORECASE)

EditRenderer = Callable[[SpanRenderer], str]
"""Returns the new text of an edited span, given a function that applies the edits within it."""


class _Edit(NamedTuple):
    span: Span
    render_text: EditRenderer


@dataclass(frozen=True)
class _Context:
    """The properties that an element inherits."""

    is_enabled: bool = True
    """The state of the `translate` attribute."""
    is_source_language: bool = True
    is_code: bool = False
    preserves_whitespace: bool = False

    @property
    def is_translatable(self) -> bool:
        """Whether text in this context is translated."""
        return self.is_enabled and self.is_source_language and not self.is_code


class MarkupDocument:
    """The document `source`, called `source_name`, to be translated between `languages`."""

    def __init__(self, source: str, source_name: str, languages: Sequence[str]) -> None:
        self.source = source
        self.segments: list[MarkupSegment] = []
        self._source_name = source_name
        self._source_language = get_primary_language(languages[0])
        self._target_language = languages[1].replace("_", "-")
        self._line_feed_offsets = [match.start() for match in re.finditer("\n", source)]
        self._edits: list[_Edit] = []

    def add_tokens(self, tokens: Iterable[Token]) -> None:
        """Find the segments in `tokens`, which are all the tokens of the source."""
        self._visit_content(build_tree(tokens, self._source_name), _Context())
        self.segments.sort(key=lambda segment: segment.span)

    def add_edit(self, span: Span, render_text: EditRenderer) -> None:
        """Replace the nonempty `span` by the result of `render_text`.

        Edits may be nested. Of two with the same span, the earlier one contains the later one.
        """
        self._edits.append(_Edit(span, render_text))

    def get_source_text(self, span: Span) -> str:
        """Return the characters at `span` of the source."""
        return self.source[span.start : span.stop]

    def is_rewritten(self, span: Span) -> bool:
        """Return whether a translation has replaced text that starts within `span`."""
        return not self._rewritten_offsets.isdisjoint(range(*span))

    @pause_gc()
    def render_document(self) -> str:
        """Return the source with all edits applied. Call it after `translate_documents`."""
        edits = sorted(self._edits, key=lambda edit: (edit.span.start, -edit.span.stop))
        starts = [edit.span.start for edit in edits]

        def render_span(min_index: int, span: Span) -> str:
            chunks = []
            position = span.start
            index = bisect_left(starts, position, min_index)
            while index < len(edits) and starts[index] < span.stop:
                edit = edits[index]
                index += 1
                if span.contains(edit.span):
                    chunks.append(self.source[position : edit.span.start])
                    chunks.append(edit.render_text(partial(render_span, index)))
                    position = edit.span.stop
                    index = bisect_left(starts, position, index)
            return "".join(chunks) + self.source[position : span.stop]

        return render_span(0, Span(0, len(self.source)))

    @cached_property
    def _rewritten_offsets(self) -> set[int]:
        segments = (segment for segment in self.segments if segment.is_changed)
        return {token.span.start for segment in segments for token in segment.text_tokens}

    def _visit_content(self, nodes: Sequence[Node], context: _Context) -> None:
        """Add the segments of the sibling `nodes`, which are in `context`."""
        for is_boundary, group in groupby(nodes, _is_boundary):
            if is_boundary or not context.is_translatable:
                for node in group:
                    self._visit_content(node.children, self._enter_node(node, context))
            else:
                for run in _split_controls(list(group)):
                    self._visit_run(run, context)

    def _visit_run(self, run: Sequence[Node], context: _Context) -> None:
        """Add the segment for the inline siblings `run`, without the markup at its ends."""
        indices = [index for index, node in enumerate(run) if has_content(node)]
        start, stop = (indices[0], indices[-1] + 1) if indices else (0, 0)
        # Markdown's delimiters, which have no element name, depend on the adjacent characters.
        if stop - start == 1 and run[start].token.name[:1].isalpha():
            stop = start
        for node in [*run[:start], *run[stop:]]:
            self._visit_content(node.children, self._enter_node(node, context))
        if start == stop:
            return
        enclosing_nodes: set[Node] = set()
        self._visit_inline_nodes(run[start:stop], context, enclosing_nodes)
        line_number = bisect_left(self._line_feed_offsets, run[start].span.start) + 1
        segment = MarkupSegment(
            run[start:stop], enclosing_nodes, context.preserves_whitespace, line_number
        )
        if segment.has_words:
            self.segments.append(segment)
            self.add_edit(segment.span, segment.render_translation)

    def _visit_inline_nodes(
        self, nodes: Sequence[Node], context: _Context, enclosing_nodes: set[Node]
    ) -> None:
        """Add those of `nodes` whose text belongs to their segment to `enclosing_nodes`.

        The other nodes, and the attributes of all, may have segments of their own.
        """
        for node in nodes:
            inner_context = self._enter_node(node, context)
            if inner_context.is_translatable and has_content(node, counts_whitespace=True):
                enclosing_nodes.add(node)
                self._visit_inline_nodes(node.children, inner_context, enclosing_nodes)
            else:
                self._visit_content(node.children, inner_context)

    def _enter_node(self, node: Node, context: _Context) -> _Context:
        """Add the edits for the attributes of `node`, and return the context of its content."""
        token = node.token
        if token.kind is TokenKind.TEXT:
            return context
        is_enabled = get_translate_attribute(token)
        if is_enabled is not None:
            context = replace(context, is_enabled=is_enabled, is_code=False)
        # The root's declaration is often a template's default, so the model's language prevails.
        if token.language_spans and token.name not in _ROOT_ELEMENTS:
            language = get_primary_language(self.get_source_text(token.language_spans[0]))
            if language.isalpha() and self._source_language != UNDETERMINED_LANGUAGE:
                context = replace(context, is_source_language=language == self._source_language)
        if context.is_translatable:
            end_attributes = node.end_token.text_attributes if node.end_token else ()
            for value_tokens in [*token.text_attributes, *end_attributes]:
                self._visit_run([Node(value_token) for value_token in value_tokens], _Context())
        if token.name in CODE_ELEMENTS and (not is_enabled or token.name in ("script", "style")):
            context = replace(context, is_code=True)
        if token.name == "pre" or _PRESERVING_STYLE_PATTERN.search(
            token.attributes.get("style", "")
        ):
            context = replace(context, preserves_whitespace=True)
        if context.is_translatable and self._target_language != UNDETERMINED_LANGUAGE:
            for span in token.language_spans:
                if self.source[span.start].isalpha():  # Anything else is a template variable.
                    self.add_edit(span, lambda _: self._target_language)
        return context


def _is_boundary(node: Node) -> bool:
    return node.is_block or node.token.name == "br"


def _split_controls(run: Sequence[Node]) -> Iterator[Sequence[Node]]:
    """Yield each node of `run` alone if it is a menu of links or buttons, and otherwise `run`."""
    other_nodes = [node for node in run if node.token.name not in _CONTROL_ELEMENTS]
    if len(run) - len(other_nodes) < 2 or any(
        any(map(str.isalpha, node.token.text)) or (node.children and has_content(node))
        for node in other_nodes
    ):
        yield run
    else:
        yield from ([node] for node in run)


def translate_documents(
    documents: Sequence[MarkupDocument], translator: SegmentTranslator, options: DocumentOptions
) -> None:
    """Set the translation of each segment of `documents`, in batches that `options` determine."""
    segments = [segment for document in documents for segment in document.segments]
    texts = [segment.content for segment in segments]
    translations = translate_in_batches(texts, translator, options)
    for segment, translation in zip(segments, translations, strict=True):
        segment.translation = translation
