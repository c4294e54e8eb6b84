"""Temporary elements for the markup that XLIFF expresses as text, or as a range between markers.

With these, `XmlSegment` needs to know only elements. They are added to a copy of a source, and
removed once the copy has been translated.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from lxml import etree

from hybridmt.errors import InputError
from hybridmt.formats.documents.inline_codes import is_native_code
from hybridmt.formats.documents.xml_inline import append_text, clear_content
from hybridmt.formats.documents.xml_stream import Element

_NAMESPACE = "{urn:hybridmt:temporary}"
_MAX_OPEN_RANGES = 32

# An escaped line feed or tab, as in the strings of Xcode, unless it may start a path component.
_ESCAPE = r"(?P<escape>(?<!\\)(?:\\[nrt])++(?![a-z]))"
_ESCAPE_PATTERN = re.compile(_ESCAPE)
_PHRASE_CODE_PATTERN = re.compile(
    r"\{(?P<opening>\d{1,4}|[biu^_]{1,4})>|<(?P<closing>\d{1,4}|[biu^_]{1,4})\}|\{(?:\d{1,4}|j)\}|"
    + _ESCAPE
)
"""The codes of Phrase, which are text: `{1>bold<1}` and `{2}`."""


CodeKey = tuple[str, str]
"""The element name and the ID of an inline code."""


def wrap_text_codes(element: Element, *, has_phrase_codes: bool) -> None:
    """Enclose each escaped line feed or tab under `element` in a temporary inline code.

    With `has_phrase_codes`, the codes of Phrase are enclosed too.
    """
    pattern = _PHRASE_CODE_PATTERN if has_phrase_codes else _ESCAPE_PATTERN
    if not pattern.search("".join(element.itertext()) if len(element) else element.text or ""):
        return
    for item in _detach_content(element):
        if not isinstance(item, str):
            element.append(item)
            if isinstance(item.tag, str) and not is_native_code(item):
                wrap_text_codes(item, has_phrase_codes=has_phrase_codes)
            continue
        offset = 0
        for match in pattern.finditer(item):
            append_text(element, item[offset : match.start()])
            name = {"opening": "bpt", "closing": "ept"}.get(match.lastgroup or "", "ph")
            code = etree.SubElement(element, _NAMESPACE + name, i=match[match.lastgroup or 0])
            code.text = match[0]
            offset = match.end()
        append_text(element, item[offset:])


def find_open_ranges(element: Element, open_ranges: Mapping[str, str]) -> dict[str, str]:
    """Return the ranges that are open after `element`, given the `open_ranges` before it.

    A range lies between an XLIFF 2 `<sm>` with a `translate` attribute and its `<em>`. The keys
    are the IDs, and the values are those of the attribute.
    """
    ranges = dict(open_ranges)
    for marker in element.iter("{*}sm", "{*}em"):
        if translate := marker.get("translate"):
            ranges[marker.get("id")] = translate
            _require_range_count(len(ranges))
        else:
            ranges.pop(marker.get("startRef"), None)
    return ranges


def wrap_ranges(element: Element, open_ranges: Mapping[str, str], is_translatable: bool) -> None:
    """Enclose each range under `element` in a temporary element with its `translate` attribute.

    `open_ranges` started before `element`; see `find_open_ranges`. Unless `is_translatable`, the
    whole content is enclosed too. A range that starts or ends within a child includes that child.
    """
    has_marker = len(element) > 0 and next(element.iter("{*}sm"), None) is not None
    if is_translatable and not (open_ranges or has_marker):
        return
    parents: dict[str | None, Element] = {None: element}

    def open_range(range_id: str, translate: str) -> None:
        _require_range_count(len(parents) - 1)
        parent = next(reversed(parents.values()))
        parents[range_id] = etree.SubElement(parent, _NAMESPACE + "mrk", translate=translate)

    items = list(_detach_content(element))
    if not is_translatable:
        open_range("", "no")
    for range_id, translate in open_ranges.items():
        open_range(range_id, translate)
    ranges = dict(open_ranges)
    for item in items:
        if isinstance(item, str):
            append_text(next(reversed(parents.values())), item)
            continue
        previous_ranges, ranges = ranges, find_open_ranges(item, ranges)
        for range_id in ranges:
            if range_id not in previous_ranges:
                open_range(range_id, ranges[range_id])
        next(reversed(parents.values())).append(item)
        if len(item):
            wrap_ranges(item, {}, is_translatable=True)
        # A range that overlaps a later one stays open until that one ends.
        while (last_id := next(reversed(parents))) and last_id not in ranges:
            del parents[last_id]


def count_codes(element: Element) -> Counter[CodeKey]:
    """Count the inline codes under `element`."""
    return Counter(filter(None, map(_get_code_key, element.iterdescendants("*"))))


def remove_codes(element: Element, code_counts: Counter[CodeKey]) -> None:
    """Make the codes of `code_counts` under `element` temporary, and subtract them from it."""
    for code in list(element.iterdescendants("*")):
        key = _get_code_key(code)
        if key and code_counts[key] > 0:
            code_counts[key] -= 1
            if is_native_code(code):
                clear_content(code)
            code.tag = _NAMESPACE + "removed"


def _get_code_key(element: Element) -> CodeKey | None:
    code_id = element.get("id") or element.get("startRef")
    return (element.tag, code_id) if code_id else None


def unwrap_markup(element: Element) -> None:
    """Remove the temporary elements under `element`, and keep their content."""
    if len(element):
        etree.strip_tags(element, _NAMESPACE + "*")


def _require_range_count(range_count: int) -> None:
    if range_count > _MAX_OPEN_RANGES:
        raise InputError(f"over {_MAX_OPEN_RANGES} <sm> ranges with a translate attribute overlap")


def _detach_content(element: Element) -> Iterator[str | Element]:
    """Empty `element`, and return its texts and its children, without their tails, in order."""
    items = [element.text or ""]
    for child in element:
        items += [child, child.tail or ""]
        child.tail = None
    clear_content(element)
    return iter(items)
