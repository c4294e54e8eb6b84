"""Conversion between a WordprocessingML paragraph and `TaggedText`.

The most frequent format of a paragraph or container has no tag. Each other stretch of equally
formatted text is one paired tag, however many runs it had.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace

from lxml import etree

from hybridmt.formats.documents.docx_inline import (
    NO_BREAK_HYPHEN,
    Container,
    Item,
    Markup,
    Node,
    Role,
    Text,
    collect_text,
    get_content_parent,
    iterate_content,
    iterate_texts,
    parse_items,
)
from hybridmt.formats.documents.docx_runs import RunFormat, set_proofing_language
from hybridmt.formats.documents.protocol import (
    TAG_PLACEHOLDER_PATTERN,
    InlineTag,
    TaggedText,
    generate_placeholders,
)
from hybridmt.formats.documents.xml_stream import Element, qualify_name

_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_COLUMN_GAP_PATTERN = re.compile(" {3,}")
_HYPHENATED_WORD_PATTERN = re.compile(r"\b\w+(?:[-\u2011]\w+)+")


class ParagraphSegment:
    """The content of the `w:p` element `paragraph` as `TaggedText`, which a translation replaces.

    `number` is the paragraph's position in its part, and serves as the line number. The translation
    gets the proofing language `target_language`.
    """

    def __init__(self, paragraph: Element, number: int, target_language: str) -> None:
        self._paragraph = paragraph
        self._target_language = target_language
        self._chunks: list[str] = []
        self._length = 0
        self._breaks: list[int] = []
        # By tag ID: the item that a tag represents, if any, and the format of the text within it.
        self._tag_items: list[Markup | Container | None] = []
        self._tag_formats: list[RunFormat] = []
        items = parse_items(paragraph)
        plain_text = collect_text(items)
        self.has_text = any(map(str.isalnum, plain_text))
        self._unused_placeholders = generate_placeholders(plain_text)
        self._placeholders: set[str] = set()
        self._base_format = _find_dominant_format(items, RunFormat())
        tags = self._append_items(items, self._base_format)
        self._source_text = "".join(self._chunks)
        # Models know only the ordinary hyphen, and Word shows a line feed as a space.
        text = self._source_text.replace(NO_BREAK_HYPHEN, "-").replace("\n", " ")
        breaks = sorted(
            [*self._breaks, *(gap.start() for gap in _COLUMN_GAP_PATTERN.finditer(text))]
        )
        # Preserving spaces needs a word alignment, which a double space alone does not justify.
        self.content = TaggedText(text, tags, breaks, number, preserves_spaces="\xa0" in text)

    def replace_content(self, content: TaggedText) -> None:
        """Replace the paragraph's content by `content`, which has the tags of `self.content`.

        The paragraph is not modified if the text is the same.
        """
        if content.text == self.content.text:
            return
        text = _restore_no_break_hyphens(content.text, self._source_text)
        items = self._create_items(text, 0, len(text), content.tags, self._base_format)
        _replace_children(self._paragraph, items, self._target_language)
        for control in self._paragraph.iterancestors("{*}sdt"):
            _remove_data_binding(control)

    def _append_items(self, items: Sequence[Item], base_format: RunFormat) -> list[InlineTag]:
        """Append the text of `items`, and return their outermost tags."""
        tags: list[InlineTag] = []
        for run_format, group in _group_by_format(items, base_format):
            start = self._length
            group_tags = []
            for item in group:
                if isinstance(item, Text):
                    self._append_text(item.text)
                elif isinstance(item, Markup):
                    group_tags.append(self._append_markup(item))
                else:
                    group_tags.append(self._append_container(item, run_format))
            if run_format.key == base_format.key:
                tags += group_tags
            else:
                tags.append(self._create_paired_tag(None, run_format, start, group_tags))
        return tags

    def _append_container(self, container: Container, outer_format: RunFormat) -> InlineTag:
        start = self._length
        run_format = _find_dominant_format(container.items, outer_format)
        children = self._append_items(container.items, run_format)
        return self._create_paired_tag(container, run_format, start, children)

    def _append_markup(self, markup: Markup) -> InlineTag:
        start = self._length
        placeholder = ""
        if markup.role is Role.WORD:
            placeholder = next(self._unused_placeholders)
            self._placeholders.add(placeholder)
            self._append_text(placeholder)
        elif markup.role is Role.BREAK:
            self._breaks.append(start)
        touches_word = bool(self._chunks) and self._chunks[-1][-1].isalnum()
        return InlineTag(
            self._register_tag(markup, self._base_format),
            start,
            self._length,
            placeholder=placeholder,
            follows_word=markup.role is Role.NOTE_REFERENCE
            or (markup.role is Role.MARKER and touches_word),
        )

    def _append_text(self, text: str) -> None:
        self._chunks.append(text)
        self._length += len(text)

    def _create_paired_tag(
        self, item: Container | None, run_format: RunFormat, start: int, children: list[InlineTag]
    ) -> InlineTag:
        return InlineTag(
            self._register_tag(item, run_format),
            start,
            self._length,
            is_paired=True,
            children=children,
            may_be_script=run_format.is_script or run_format.has_style,
        )

    def _register_tag(self, item: Markup | Container | None, run_format: RunFormat) -> int:
        """Store `item` and `run_format`, and return the ID of their tag."""
        self._tag_items.append(item)
        self._tag_formats.append(run_format)
        return len(self._tag_items) - 1

    def _create_items(
        self, text: str, start: int, stop: int, tags: Sequence[InlineTag], run_format: RunFormat
    ) -> list[Item]:
        """Return the items for `text[start:stop]` in `run_format`, and for the `tags` within it."""
        items: list[Item] = []
        for tag in tags:
            items.append(Text(self._remove_placeholders(text[start : tag.start]), run_format))
            start = tag.stop
            item = self._tag_items[tag.tag_id]
            if isinstance(item, Markup):
                items.append(item)
                continue
            tag_format = self._tag_formats[tag.tag_id]
            children = self._create_items(text, tag.start, tag.stop, tag.children, tag_format)
            if item is None:
                items += children
                continue
            items.append(replace(item, items=children))
            if item.element is not None and collect_text(children) != collect_text(item.items):
                _remove_data_binding(item.element)
        items.append(Text(self._remove_placeholders(text[start:stop]), run_format))
        return items

    def _remove_placeholders(self, text: str) -> str:
        return TAG_PLACEHOLDER_PATTERN.sub(
            lambda match: "" if match[0] in self._placeholders else match[0], text
        )


def _find_dominant_format(items: Sequence[Item], default: RunFormat) -> RunFormat:
    """Return the format of most characters in `items`, or `default` if they have no text.

    Subscripts, superscripts and the text in containers count only if there is no other text.
    """
    character_counts: Counter[object] = Counter()
    formats: dict[object, RunFormat] = {}
    for text in [item for item in items if isinstance(item, Text)] or iterate_texts(items):
        character_counts[text.run_format.key] += len(text.text.strip())
        formats.setdefault(text.run_format.key, text.run_format)
    return max(
        formats.values(),
        key=lambda run_format: (not run_format.is_script, character_counts[run_format.key]),
        default=default,
    )


def _group_by_format(
    items: Sequence[Item], base_format: RunFormat
) -> Iterator[tuple[RunFormat, list[Item]]]:
    """Divide `items` into groups whose text has one format, and yield each with that format.

    Whitespace and inline markup join the text around them if it has the same format on both sides,
    and otherwise have `base_format`.
    """
    group_format = base_format
    group: list[Item] = []
    separators: list[Item] = []
    for item in items:
        if isinstance(item, Text) and _is_form_blank(item):
            item = Markup(Role.BREAK, [item])
        if not (isinstance(item, Text) and item.text.strip()):
            separators.append(item)
            continue
        if group and item.run_format.key == group_format.key and all(map(_is_inline, separators)):
            group += separators
        else:
            if group:
                yield group_format, group
            yield base_format, separators
            group_format, group = item.run_format, []
        group.append(item)
        separators = []
    if group:
        yield group_format, group
    yield base_format, separators


def _is_form_blank(item: Text) -> bool:
    """Return whether `item` is a visible run of spaces, such as an underlined gap in a form."""
    return len(item.text) > 1 and item.text.isspace() and item.run_format.decorates_whitespace


def _is_inline(item: Item) -> bool:
    """Return whether a formatting tag may enclose `item`."""
    return isinstance(item, Text) or (isinstance(item, Markup) and item.role is not Role.BREAK)


def _restore_no_break_hyphens(text: str, source_text: str) -> str:
    """Return `text` with the no-break hyphens of those words that it copies from `source_text`."""
    if NO_BREAK_HYPHEN not in source_text:
        return text
    source_words = {
        word.replace(NO_BREAK_HYPHEN, "-"): word
        for word in _HYPHENATED_WORD_PATTERN.findall(source_text)
    }
    return _HYPHENATED_WORD_PATTERN.sub(lambda match: source_words.get(match[0], match[0]), text)


def _remove_data_binding(container: Element) -> None:
    """Unbind `container` if it is a content control whose text Word would restore from its data."""
    if container.find("{*}sdtPr/{*}showingPlcHdr") is None:
        for binding in container.findall("{*}sdtPr/{*}dataBinding"):
            binding.getparent().remove(binding)


def _replace_children(element: Element, items: Sequence[Item], language: str) -> None:
    """Replace the content of the paragraph or container `element` by `items` in `language`."""
    parent = get_content_parent(element)
    for child in list(iterate_content(parent)):
        parent.remove(child)
    _append_content(parent, items, language)


def _append_content(parent: Element, items: Iterable[Item | Node], language: str) -> None:
    """Append `items` to `parent`, in new runs with the proofing language `language`."""
    for item in items:
        if isinstance(item, Text):
            if item.text:
                _append_run_text(_append_run(parent, item.run_format, language), item.text)
        elif isinstance(item, Node):
            if item.run_format is None:
                parent.append(item.element)
            else:
                _append_run(parent, item.run_format, language).append(item.element)
        elif isinstance(item, Markup):
            _append_content(parent, item.items, language)
        elif item.element is None:
            _append_content(parent, [*item.opening, *item.items, *item.closing], language)
        else:
            parent.append(item.element)
            _replace_children(item.element, item.items, language)


def _append_run(parent: Element, run_format: RunFormat, language: str) -> Element:
    run = etree.SubElement(parent, qualify_name(parent, "r"))
    if run_format.properties is not None:
        run.append(copy(run_format.properties))
        set_proofing_language(run, language)
    return run


def _append_run_text(run: Element, text: str) -> None:
    for index, chunk in enumerate(text.split(NO_BREAK_HYPHEN)):
        if index > 0:
            etree.SubElement(run, qualify_name(run, "noBreakHyphen"))
        if chunk:
            etree.SubElement(run, qualify_name(run, "t"), {_XML_SPACE: "preserve"}).text = chunk
