"""The meaning of the inline elements of XLIFF and TMX, as far as their attributes reveal it."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from hybridmt.formats.documents.tagged_text_builder import CodeRole
from hybridmt.formats.documents.xml_stream import Element, get_local_name


class PairEnd(NamedTuple):
    """An element that opens or closes a range, with the `key` that both ends share."""

    key: tuple[str, str]
    is_opening: bool


# For each code that opens or closes a range: the name of the opening code, and the attributes that
# can identify the pair, in order of precedence.
_PAIRED_CODES = {
    "bpt": ("bpt", ("i", "rid", "id")),
    "ept": ("bpt", ("i", "rid", "id")),
    "bx": ("bx", ("rid", "id")),
    "ex": ("bx", ("rid", "id")),
    "sc": ("sc", ("id",)),
    "ec": ("sc", ("startRef",)),
    "sm": ("sm", ("id",)),
    "em": ("sm", ("startRef",)),
}
_STANDALONE_CODES = ("x", "ph", "ut", "cp")
# The content of these elements is markup of the original format.
_NATIVE_CODES = frozenset({*_PAIRED_CODES, "ph", "it", "ut"})
_LINE_BREAK_ELEMENTS = ("br", "lb")

_BLOCK_NAMES = "br|hr|p|div|li|[ou]l|d[dt]|t[dhr]|h[1-6]|tab|line-?break"
_BREAK_TYPE_PATTERN = re.compile(
    rf"(?:.*[-:_])?(?:[lpc]b|{_BLOCK_NAMES}|break|newline|paragraph)", re.IGNORECASE
)
_BREAK_CODE_PATTERN = re.compile(
    rf"</?(?:\w+:)?(?:{_BLOCK_NAMES})(?![\w:-])|\\(?:par|line|tab|page)\b"
    r"|^(?:\\[nrt]|[\n\r\t\v\f\x1c-\x1e\x85\u2028\u2029])+$|^(?:br|tab)$",
    re.IGNORECASE,
)
_SPACE_PATTERN = re.compile(r"(?:.*[-:_])?(?:nbsp|space)|\s+|\\~|<text:s\b.*", re.IGNORECASE)
_ZERO_WIDTH_PATTERN = re.compile(
    r"^[&_~\xad\u200b-\u200d\u2060]$|\b(?:shy|wbr|soft-?hyphen|bookmark|prooferr|lastrendered)",
    re.IGNORECASE,
)
_MEMOQ_VALUE_PATTERN = re.compile(r'<mq:(?:ch|rxt)\b[^<>]*?\bval="([^"]*)"')
_MARKUP_TAG_PATTERN = re.compile(r"<(/?)([A-Za-z][\w:.-]*+)(?:\s[^<>]*)?(?<!/)>")
_ANGULAR_NAME_PATTERN = re.compile(r"(START|CLOSE)_(\w+?)(?:_\d+)?")
_MAX_CODE_CHARACTERS = 1000


def is_native_code(element: Element) -> bool:
    """Return whether the content of `element` is markup of the original format."""
    return get_local_name(element) in _NATIVE_CODES


def is_deletion(element: Element) -> bool:
    """Return whether `element` marks text as a tracked deletion of Trados or memoQ."""
    return element.get("mtype") in ("x-sdl-deleted", "x-sdl-feedback-deleted") or bool(
        element.get("{MQXliff}tctype") == "del"
    )


def is_opaque_code(element: Element) -> bool:
    """Return whether the inline `element` of XLIFF or TMX holds no text of its segment."""
    return is_native_code(element) or element.get("mtype") == "protected" or is_deletion(element)


def is_line_break(element: Element) -> bool:
    """Return whether `element` is named as a line break, in any XML vocabulary."""
    return get_local_name(element) in _LINE_BREAK_ELEMENTS


def keeps_order(node: Element) -> bool:
    """Return whether `node` belongs to a sequence of XLIFF 2 codes that cannot be reordered."""
    return node.get("canReorder") in ("no", "firstNo")


def read_original_data(element: Element) -> dict[str, str]:
    """Return the native codes that the XLIFF 2 unit around `element` lists, by their ID."""
    return {
        data.get("id"): data.text or ""
        for unit in element.iterancestors("{*}unit")
        for data in unit.iterfind("{*}originalData/{*}data")
    }


def classify_code(node: Element, original_data: Mapping[str, str]) -> CodeRole:
    """Return the role of `node`: an element without translatable text, an entity or a comment.

    `original_data` is the result of `read_original_data`, here and below.
    """
    name = get_local_name(node)
    if not name:
        is_entity_reference = hasattr(node, "name")
        return CodeRole.OBJECT if is_entity_reference else CodeRole.FORMATTING
    if name in _LINE_BREAK_ELEMENTS:
        return CodeRole.BREAK
    if name not in _STANDALONE_CODES and name not in _NATIVE_CODES:
        is_invisible = node.get("mtype") not in (None, "protected") or name in ("g", "pc")
        return CodeRole.FORMATTING if is_invisible else CodeRole.OBJECT
    role = _classify_description(_get_code_type(node), get_native_code(node, original_data))
    if role is CodeRole.STANDALONE and (name not in _STANDALONE_CODES or name == "cp"):
        return CodeRole.FORMATTING
    return role


def get_native_code(element: Element, original_data: Mapping[str, str]) -> str:
    """Return the markup or character of the original document that `element` represents."""
    code = element.text or element.get("equiv-text") or element.get("equiv") or ""
    if reference := element.get("dataRef"):
        code = original_data.get(reference) or code
    elif hex_digits := element.get("hex"):
        is_valid = re.fullmatch(r"[0-9A-Fa-f]{1,4}", hex_digits)
        code = chr(int(hex_digits, 16)) if is_valid else ""
    if memoq_match := _MEMOQ_VALUE_PATTERN.match(code):
        code = html.unescape(memoq_match[1]) or "\t"
    return str(code)[:_MAX_CODE_CHARACTERS]


def _get_code_type(element: Element) -> str:
    return element.get("ctype") or element.get("subType") or element.get("type") or ""


@lru_cache(maxsize=1 << 10)
def _classify_description(code_type: str, native_code: str) -> CodeRole:
    """Return the role of a code with the attribute value `code_type` and with `native_code`."""
    if native_code.startswith("&"):
        native_code = html.unescape(native_code)
    if _BREAK_TYPE_PATTERN.fullmatch(code_type) or _BREAK_CODE_PATTERN.search(native_code):
        return CodeRole.BREAK
    if _SPACE_PATTERN.fullmatch(code_type) or _SPACE_PATTERN.fullmatch(native_code):
        return CodeRole.SPACE
    if _ZERO_WIDTH_PATTERN.search(code_type) or _ZERO_WIDTH_PATTERN.search(native_code):
        return CodeRole.FORMATTING
    return CodeRole.STANDALONE


def list_identity_keys(node: Element, original_data: Mapping[str, str]) -> tuple[str, ...]:
    """Return the values that `node` may share with its counterpart in a translation.

    They are in descending order of reliability, and empty where `node` has no such value.
    """
    name = get_local_name(node)
    code_id = node.get("x") or node.get("id") or node.get("startRef") or node.get("mid")
    native_code = get_native_code(node, original_data) if is_native_code(node) else ""
    return (f"{name} {code_id}" if code_id else "", native_code, node.get("i") or "", name)


def find_code_pairs(
    nodes: Iterable[Element], original_data: Mapping[str, str]
) -> dict[Element, Element]:
    """Return the closing code of each opening code in `nodes`, which are in document order.

    Placeholder codes form a pair if they represent a start tag and an end tag, as Angular's do.
    """
    closing_codes = {}
    open_codes: defaultdict[tuple[str, str], list[Element]] = defaultdict(list)
    for node in nodes:
        pair_end = _get_pair_end(node, original_data)
        if pair_end is None:
            continue
        if pair_end.is_opening:
            open_codes[pair_end.key].append(node)
        elif open_codes[pair_end.key]:
            closing_codes[open_codes[pair_end.key].pop()] = node
    return closing_codes


def _get_pair_end(node: Element, original_data: Mapping[str, str]) -> PairEnd | None:
    name = get_local_name(node)
    if name in _PAIRED_CODES:
        opening_name, attributes = _PAIRED_CODES[name]
        pair_id = next(filter(None, map(node.get, attributes)), None)
        return PairEnd((opening_name, pair_id), name == opening_name) if pair_id else None
    if name not in _STANDALONE_CODES:
        return None
    if match := _ANGULAR_NAME_PATTERN.fullmatch(node.get("equiv") or node.get("id") or ""):
        return PairEnd(("angular", match[2]), match[1] == "START")
    if match := _MARKUP_TAG_PATTERN.fullmatch(get_native_code(node, original_data)):
        return PairEnd(("markup", match[2].lower()), not match[1])
    return None
