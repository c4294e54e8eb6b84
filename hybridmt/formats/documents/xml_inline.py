"""Conversion between the mixed content of an XML element and `TaggedText`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from hybridmt.formats.documents.inline_codes import (
    classify_code,
    find_code_pairs,
    is_deletion,
    is_line_break,
    is_native_code,
    is_opaque_code,
    keeps_order,
    list_identity_keys,
    read_original_data,
)
from hybridmt.formats.documents.protocol import (
    TAG_PLACEHOLDER_PATTERN,
    InlineTag,
    TaggedText,
    iterate_tags,
)
from hybridmt.formats.documents.tagged_text_builder import (
    CodeRole,
    TaggedTextBuilder,
    has_special_whitespace,
    to_plain_text,
)
from hybridmt.formats.documents.units import StoredVariant
from hybridmt.formats.documents.xml_stream import Element, get_inherited_attribute, get_local_name

_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_MAX_CODE_PAIR_DEPTH = 32
"""More deeply nested codes are treated as unpaired, which bounds the recursion."""

# An event is a text, or a node with its position: the start or end of an element that encloses
# translatable text, or a node that moves as a whole.
_START, _END, _WHOLE = range(3)
_Event = str | tuple[int, Element]


class XmlSegment:
    """The content of `element` as `TaggedText`, which a translation can replace.

    A descendant for which `is_opaque` is true moves as a whole, and its content is not translated.
    The same holds for `is_block`, and such a descendant also ends a sentence. If `element` is a
    detached copy, `original` is the element in the document, which supplies the line number and
    the inherited `xml:space`.

    A pair of codes is a paired tag. If it overlaps another pair, it is divided into several tags:
    the opening code is written before the first of them, and the closing code after the last.
    """

    def __init__(
        self,
        element: Element,
        is_opaque: Callable[[Element], bool] = is_opaque_code,
        is_block: Callable[[Element], bool] = lambda _: False,
        original: Element | None = None,
    ) -> None:
        self._element = element
        self._original = element if original is None else original
        self._is_opaque = is_opaque
        self._is_block = is_block
        self._tag_nodes: list[Element] = []  # The element or opening code of each `tag_id`.
        self._opaque_elements: list[Element] = []
        events: list[_Event] = []
        self._list_events(element, events)
        codes = [event[1] for event in events if isinstance(event, tuple) and event[0] == _WHOLE]
        has_references = any(code.get("dataRef") for code in codes)
        self._original_data = read_original_data(self._original) if has_references else {}
        self._closing_codes = find_code_pairs(codes, self._original_data) if len(codes) > 1 else {}
        self.content = self._build_content(events)

    @property
    def plain_text(self) -> str:
        """The text without tags or placeholders, and with normalized whitespace."""
        return to_plain_text(self.content)

    def list_tag_keys(self) -> list[tuple[str, ...]]:
        """Return the values that identify each tag in a stored translation, by `tag_id`."""
        return [list_identity_keys(node, self._original_data) for node in self._tag_nodes]

    def list_sub_flows(self) -> list["XmlSegment"]:
        """Return a segment for each `<sub>` of a code, and each `translate="yes"` in a "no"."""
        segments = []
        for opaque_element in self._opaque_elements:
            for element in _find_sub_flows(opaque_element):
                segment = XmlSegment(element, self._is_opaque, self._is_block, self._original)
                segments += [segment, *segment.list_sub_flows()]
        return segments

    def replace_content(self, content: TaggedText) -> None:
        """Replace the element's content by `content`, which has the tags of `self.content`."""
        if content.text == self.content.text and _have_equal_tags(content, self.content):
            return
        clear_content(self._element)
        if not self._tag_nodes:
            self._element.text = content.text or None
            return
        writer = _ContentWriter(content, self._tag_nodes, self._closing_codes)
        writer.write_range(self._element, 0, len(content.text), content.tags)
        _restore_code_order(self._element, self._closing_codes)

    def _list_events(self, parent: Element, events: list[_Event]) -> None:
        """Append the events under `parent` to `events`, in document order."""
        if text := parent.text:
            events.append(text)
        for child in parent:
            if self._encloses_text(child):
                events.append((_START, child))
                self._list_events(child, events)
                events.append((_END, child))
            else:
                events.append((_WHOLE, child))
            if tail := child.tail:
                events.append(tail)

    def _encloses_text(self, node: Element) -> bool:
        """Return whether `node` has translatable content, and record it if that is opaque."""
        if not isinstance(node.tag, str) or not (node.text or len(node)):
            return False
        if is_line_break(node) or self._is_block(node):
            return False
        if self._is_opaque(node) or _get_translate_attribute(node) == "no":
            self._opaque_elements.append(node)
            return False
        return True

    def _build_content(self, events: Sequence[_Event]) -> TaggedText:
        """Return the text and the tags of `events`, and record the node of each tag."""
        full_text = "".join([event for event in events if isinstance(event, str)])
        preserves_spaces = False
        if has_special_whitespace(full_text):
            preserves_spaces = get_inherited_attribute(self._original, _XML_SPACE) == "preserve"
        elif len(self._element) == 0:
            return TaggedText(full_text, line_number=self._original.sourceline)
        builder = TaggedTextBuilder(full_text, preserves_spaces)
        open_nodes: list[Element] = []
        opening_codes: dict[Element, Element] = {}

        def open_tag(node: Element) -> None:
            open_nodes.append(node)
            builder.open_tag(self._add_tag(node), keeps_order(node))

        def close_tag(node: Element) -> None:
            """Close the tag of `node`, and divide the pairs that were opened within it."""
            interrupted_nodes = []
            while True:
                builder.close_tag()
                if (open_node := open_nodes.pop()) is node:
                    break
                interrupted_nodes.append(open_node)
            for interrupted_node in reversed(interrupted_nodes):
                open_tag(interrupted_node)

        paired_codes = {*self._closing_codes, *self._closing_codes.values()}
        for event in events:
            if isinstance(event, str):
                builder.append_text(event)
                continue
            position, node = event
            if position == _START:
                open_tag(node)
            elif position == _END:
                close_tag(node)
            else:
                role = classify_code(node, self._original_data)
                if self._is_block(node):
                    role = CodeRole.BREAK
                if node in opening_codes:
                    close_tag(opening_codes[node])
                elif self._opens_range(node) and len(open_nodes) < _MAX_CODE_PAIR_DEPTH:
                    opening_codes[self._closing_codes[node]] = node
                    open_tag(node)
                else:
                    if node in paired_codes and role is CodeRole.STANDALONE:
                        role = CodeRole.FORMATTING
                    tag_id = self._add_tag(node)
                    builder.append_code(tag_id, role, keeps_order(node), bool(node.tail))
                if role is CodeRole.BREAK and node in paired_codes:
                    builder.add_break()
        return builder.build_text(self._original.sourceline)

    def _opens_range(self, node: Element) -> bool:
        """Return whether `node` is an opening code whose closing code is its sibling."""
        closing_code = self._closing_codes.get(node)
        return closing_code is not None and closing_code.getparent() is node.getparent()

    def _add_tag(self, node: Element) -> int:
        self._tag_nodes.append(node)
        return len(self._tag_nodes) - 1


class _ContentWriter:
    """Writes the translation `content` as XML, with the `tag_nodes` of its source.

    `closing_codes` has the closing code of each opening code.
    """

    def __init__(
        self,
        content: TaggedText,
        tag_nodes: Sequence[Element],
        closing_codes: dict[Element, Element],
    ) -> None:
        self._text = content.text
        self._tag_nodes = tag_nodes
        self._closing_codes = closing_codes
        tags = list(iterate_tags(content.tags))
        self._placeholders = {tag.placeholder for tag in tags if tag.placeholder}
        self._unwritten_counts = Counter(tag_nodes[tag.tag_id] for tag in tags)
        self._written_nodes: set[Element] = set()

    def write_range(
        self, parent: Element, start: int, stop: int, tags: Sequence[InlineTag]
    ) -> None:
        """Append the text from `start` to `stop`, and the `tags` within it, to `parent`."""
        for tag in tags:
            self._append_text(parent, start, tag.start)
            node = self._tag_nodes[tag.tag_id]
            if node not in self._written_nodes:
                self._written_nodes.add(node)
                _append_node(parent, node)
            if tag.is_paired and node in self._closing_codes:
                self.write_range(parent, tag.start, tag.stop, tag.children)
                self._unwritten_counts[node] -= 1
                if not self._unwritten_counts[node]:
                    _append_node(parent, self._closing_codes[node])
            elif tag.is_paired:
                clear_content(node)
                self.write_range(node, tag.start, tag.stop, tag.children)
            start = tag.stop
        self._append_text(parent, start, stop)

    def _append_text(self, parent: Element, start: int, stop: int) -> None:
        text = self._text[start:stop]
        if self._placeholders:
            text = TAG_PLACEHOLDER_PATTERN.sub(
                lambda match: "" if match[0] in self._placeholders else match[0], text
            )
        append_text(parent, text)


def extract_plain_text(element: Element | None) -> str:
    """Return the text of the TMX or XLIFF `element` without inline codes; empty for None."""
    if element is None:
        return ""
    if len(element) == 0:
        return " ".join((element.text or "").split())
    return XmlSegment(element).plain_text


def read_stored_variant(element: Element | None) -> StoredVariant:
    """Return the text and the tags of the TMX or XLIFF `element`; empty for None."""
    if element is None:
        return StoredVariant(TaggedText(""))
    segment = XmlSegment(element)
    return StoredVariant(segment.content, segment.list_tag_keys())


def _have_equal_tags(first: TaggedText, second: TaggedText) -> bool:
    first_spans, second_spans = (
        [(tag.tag_id, tag.start, tag.stop) for tag in iterate_tags(text.tags)]
        for text in (first, second)
    )
    return first_spans == second_spans


def _find_sub_flows(element: Element) -> Iterator[Element]:
    """Yield the outermost translatable elements within the opaque `element`."""
    if is_deletion(element):
        return
    for child in element.iterchildren("*"):
        is_sub_flow = get_local_name(child) == "sub" and is_native_code(element)
        if _get_translate_attribute(child) == "yes" or is_sub_flow:
            yield child
        elif not is_native_code(child):
            yield from _find_sub_flows(child)


def _get_translate_attribute(element: Element) -> str | None:
    """Return the value of the attribute `translate` of `element` itself, in any namespace."""
    for name, value in element.items():
        if name == "translate" or name.endswith("}translate"):
            return str(value)
    return None


def _restore_code_order(element: Element, closing_codes: dict[Element, Element]) -> None:
    """Swap each of `closing_codes` under `element` with its opening code, if it precedes that."""
    if not closing_codes:
        return
    nodes = list(element.iter())
    indices = {node: index for index, node in enumerate(nodes)}
    for opening_code, closing_code in closing_codes.items():
        if indices[closing_code] < indices[opening_code]:
            marker = element.makeelement("marker")
            replace_element(opening_code, marker)
            replace_element(closing_code, opening_code)
            replace_element(marker, closing_code)


def replace_element(old_element: Element, new_element: Element) -> None:
    """Replace `old_element` by `new_element` in its parent, and keep the text that follows it."""
    new_element.tail = old_element.tail
    old_element.getparent().replace(old_element, new_element)


def clear_content(element: Element) -> None:
    """Remove the text and the children of `element`, but not its attributes or its tail."""
    element.text = None
    del element[:]


def _append_node(parent: Element, node: Element) -> None:
    node.tail = None
    parent.append(node)


def append_text(parent: Element, text: str) -> None:
    """Append `text` to the mixed content of `parent`."""
    if not text:
        return
    last_child = next(parent.iterchildren(reversed=True), None)
    if last_child is None:
        parent.text = (parent.text or "") + text
    else:
        last_child.tail = (last_child.tail or "") + text
