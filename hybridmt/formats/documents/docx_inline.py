"""Parsing of a WordprocessingML paragraph into a tree of text, markup and containers.

Runs disappear in this tree. Fields, bookmarks and comment ranges, which the file stores as separate
start and end elements, become containers if they nest properly.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from hybridmt.formats.documents.docx_runs import RunFormat, get_attribute, parse_run_format
from hybridmt.formats.documents.xml_stream import Element, get_local_name, qualify_name

NO_BREAK_HYPHEN = "\u2011"
DELETION_ELEMENTS = ("del", "moveFrom")

_PLAIN_FORMAT = RunFormat()
# These describe the layout or the spelling of the source text.
_DISCARDED_ELEMENTS = frozenset({"proofErr", "lastRenderedPageBreak", "softHyphen"})
_PROPERTY_ELEMENTS = frozenset({"pPr", "smartTagPr", "customXmlPr"})
_CONTAINER_ELEMENTS = frozenset(
    {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo"}
)
_RANGE_STARTS_BY_END = {
    "bookmarkEnd": "bookmarkStart",
    "commentRangeEnd": "commentRangeStart",
    "permEnd": "permStart",
    "moveToRangeEnd": "moveToRangeStart",
}
_BREAK_ELEMENTS = frozenset({"br", "cr", "tab", "ptab", "oMathPara", "fldChar", "instrText"})
_NOTE_REFERENCES = frozenset({"footnoteReference", "endnoteReference"})
_WORD_ELEMENTS = frozenset(
    "drawing pict object sym oMath AlternateContent contentPart pgNum dayShort dayLong monthShort"
    " monthLong yearShort yearLong".split()
)
# Word fills these content controls from data, or restricts their values.
_GENERATED_CONTROLS = frozenset(
    "bibliography checkbox citation comboBox date dropDownList equation picture".split()
)
# The fields whose result is the author's text, or a copy of other text in the document.
_TEXT_FIELD_PATTERN = re.compile(r"\s*(?:HYPERLINK|REF|STYLEREF|TOC|INDEX|FORMTEXT)\b", re.I)
_ENTRY_FIELD_PATTERN = re.compile(r"\s*(?:XE|TC|TA|RD)\b", re.I)
_FIELD_START = ("fldChar", "begin")
_FIELD_SEPARATOR = ("fldChar", "separate")
# Ranges that are nested deeper remain separate markers, which bounds the recursion.
_MAX_RANGE_DEPTH = 16
# Two letters, or one East Asian character.
_WORD_PATTERN = re.compile(r"[^\W\d_]{2}|[^\W\d_\x00-\u2fff]")


class Role(Enum):
    """How markup relates to the words around it."""

    MARKER = auto()
    """Invisible, such as a tracked deletion."""
    RANGE_BOUNDARY = auto()
    """The start or end of a range that does not nest, which must keep its order."""
    WORD = auto()
    """Read as a word, such as an equation or a page number."""
    NOTE_REFERENCE = auto()
    BREAK = auto()
    """No sentence continues across it."""


@dataclass(slots=True)
class Text:
    """Translatable text in one format."""

    text: str
    run_format: RunFormat


@dataclass(slots=True)
class Node:
    """An element that is moved unchanged."""

    element: Element
    run_format: RunFormat | None = None
    """The format of the element's run, or None if it is not in a run."""


@dataclass(slots=True)
class Markup:
    """Content that moves as a whole and is not translated."""

    role: Role
    items: "Sequence[Node | Item]"


@dataclass(slots=True)
class Container:
    """Translatable `items` within an element, or between the content `opening` and `closing`."""

    items: "list[Item]"
    element: Element = None
    opening: "Sequence[Item]" = ()
    closing: "Sequence[Item]" = ()


Item = Text | Markup | Container


def get_content_parent(element: Element) -> Element:
    """Return the element that holds the runs of the paragraph or container `element`."""
    if get_local_name(element) == "sdt":
        return element.find(qualify_name(element, "sdtContent"))
    return element


def iterate_content(parent: Element) -> Iterator[Element]:
    """Yield the children of `parent` other than its properties."""
    return (child for child in parent if get_local_name(child) not in _PROPERTY_ELEMENTS)


def is_generated_control(control: Element) -> bool:
    """Return whether the content of the `w:sdt` element `control` is not the author's text."""
    return get_content_parent(control) is None or any(
        get_local_name(setting) in _GENERATED_CONTROLS for setting in control.iterfind("{*}sdtPr/*")
    )


def parse_items(parent: Element) -> list[Item]:
    """Return the content of the paragraph or container element `parent`, which is not modified."""
    items: list[Item] = []
    for child in iterate_content(get_content_parent(parent)):
        name = get_local_name(child)
        if name == "r":
            items += _parse_run(child)
        elif name not in _DISCARDED_ELEMENTS:
            items.append(_parse_element(child, name))
    return items if all(isinstance(item, Text) for item in items) else _group_ranges(items)


def iterate_texts(items: Sequence[Item]) -> Iterator[Text]:
    """Yield the translatable text in `items` and in their containers."""
    for item in items:
        if isinstance(item, Text):
            yield item
        elif isinstance(item, Container):
            yield from iterate_texts(item.items)


def collect_text(items: Sequence[Item]) -> str:
    """Return the translatable text of `items` as one string."""
    return "".join(text.text for text in iterate_texts(items))


def _parse_element(element: Element, name: str) -> Item:
    """Parse a child of a paragraph that is not a run."""
    if name in _CONTAINER_ELEMENTS or (name == "sdt" and not is_generated_control(element)):
        return Container(parse_items(element), element)
    if name == "fldSimple":
        result = parse_items(element)
        if _is_text_field(get_attribute(element, "instr"), result):
            return Container(result, element)
    role = Role.WORD if name in ("sdt", "fldSimple") else _find_role(element, name)
    return Markup(role, [Node(element)])


def _parse_run(run: Element) -> list[Item]:
    items: list[Item] = []
    run_format = _PLAIN_FORMAT
    for child in run:
        name = get_local_name(child)
        if name == "rPr":
            run_format = parse_run_format(child)
        elif name == "t":
            if child.text:
                items.append(_classify_text(Text(child.text, run_format)))
        elif name == "noBreakHyphen":
            items.append(_classify_text(Text(NO_BREAK_HYPHEN, run_format)))
        elif name == "ruby":
            # The reading aid applies only to the source words.
            for base in child.iterchildren(qualify_name(child, "rubyBase")):
                items += parse_items(base)
        elif name in _NOTE_REFERENCES and not items and _has_custom_mark(child):
            return [Markup(Role.NOTE_REFERENCE, [Node(run)])]  # The run's text is the mark.
        elif name not in _DISCARDED_ELEMENTS:
            items.append(Markup(_find_role(child, name), [Node(child, run_format)]))
    return items


def _has_custom_mark(note_reference: Element) -> bool:
    return get_attribute(note_reference, "customMarkFollows") in ("1", "true", "on")


def _classify_text(text: Text) -> Item:
    """Return `text`, wrapped in markup if its format exempts it from translation."""
    if text.run_format.is_hidden:
        return Markup(Role.MARKER, [text])
    if text.run_format.is_verbatim and text.text.strip():
        return Markup(Role.WORD, [text])
    return text


def _find_role(element: Element, name: str) -> Role:
    if name in _BREAK_ELEMENTS:
        return Role.BREAK
    if name in _NOTE_REFERENCES:
        return Role.NOTE_REFERENCE
    if name.endswith(("Start", "End")):
        return Role.RANGE_BOUNDARY
    is_floating = name in _WORD_ELEMENTS and any(
        element.find(path) is not None for path in ("{*}anchor", "*/{*}drawing/{*}anchor")
    )
    return Role.WORD if name in _WORD_ELEMENTS and not is_floating else Role.MARKER


def _is_text_field(instruction: str, result: Sequence[Item]) -> bool:
    """Return whether a field with `instruction` and `result` has words to translate."""
    return bool(
        _TEXT_FIELD_PATTERN.match(instruction) and _WORD_PATTERN.search(collect_text(result))
    )


def _get_single_element(item: Item) -> Element:
    """Return the element of `item` if it is markup with one node, and otherwise None."""
    if isinstance(item, Markup) and len(item.items) == 1 and isinstance(item.items[0], Node):
        return item.items[0].element
    return None


def _get_range_code(item: Item) -> tuple[str, str]:
    """Return the element name of `item` and its range ID or field character type, if any."""
    element = _get_single_element(item)
    if element is None or not (name := get_local_name(element)):
        return "", ""
    return name, get_attribute(element, "fldCharType" if name == "fldChar" else "id")


def _group_ranges(items: Sequence[Item]) -> list[Item]:
    """Return `items` with one item for each complete field and for each properly nested range."""
    grouped_items: list[Item] = []
    open_ranges: list[tuple[tuple[str, str], int]] = []  # The start codes, with their indices.
    open_counts: Counter[tuple[str, str]] = Counter()
    for item in items:
        code = name, value = _get_range_code(item)
        grouped_items.append(item)
        if code == _FIELD_START or name in _RANGE_STARTS_BY_END.values():
            open_ranges.append((code, len(grouped_items) - 1))
            open_counts[code] += 1
            continue
        is_field_end = code == ("fldChar", "end")
        start_code = _FIELD_START if is_field_end else (_RANGE_STARTS_BY_END.get(name, ""), value)
        if not open_counts[start_code]:
            continue
        # A field takes precedence over the ranges that it overlaps, whose ends remain markers.
        if not is_field_end and open_ranges[-1][0] != start_code:
            continue
        while True:
            open_code, start_index = open_ranges.pop()
            open_counts[open_code] -= 1
            if open_code == start_code:
                break
        if (open_counts[_FIELD_START] if is_field_end else len(open_ranges)) < _MAX_RANGE_DEPTH:
            members = grouped_items[start_index:]
            group = _group_field(members) if is_field_end else _group_range(members)
            grouped_items[start_index:] = [group]
    return grouped_items


def _group_range(items: list[Item]) -> Item:
    """Return one item for a bookmark or a similar range, whose ends are the ends of `items`."""
    if len(items) == 2:
        return Markup(Role.MARKER, items)
    return Container(items[1:-1], opening=items[:1], closing=items[-1:])


def _group_field(items: list[Item]) -> Item:
    """Return one item for a complex field, whose ends are the ends of `items`."""
    codes = list(map(_get_range_code, items))
    if _FIELD_SEPARATOR not in codes:
        # Index and contents entries show nothing. Other fields without a result, such as check
        # boxes, are drawn by the word processor.
        is_entry = _ENTRY_FIELD_PATTERN.match(_collect_instruction(items))
        return Markup(Role.MARKER if is_entry else Role.WORD, items)
    result_index = codes.index(_FIELD_SEPARATOR) + 1
    opening, result = items[:result_index], items[result_index:-1]
    if _is_text_field(_collect_instruction(opening), result):
        return Container(result, opening=opening, closing=items[-1:])
    return Markup(Role.WORD, items)


def _collect_instruction(items: Sequence[Item]) -> str:
    return "".join(
        _get_single_element(item).text or ""
        for item in items
        if _get_range_code(item)[0] == "instrText"
    )
