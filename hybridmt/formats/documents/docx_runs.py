"""The formatting of WordprocessingML runs, and their proofing language."""

from collections.abc import Hashable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from babel.core import get_global
from lxml import etree

from hybridmt.formats.documents.xml_stream import Element, qualify_name
from hybridmt.text.languages import UNDETERMINED_LANGUAGE, get_primary_language

CODE_STYLES = frozenset({"SourceCode", "VerbatimChar", "HTMLCode"})
"""The IDs of the styles that pandoc and Word give to program code."""

# Word splits runs at changes of these properties, which do not show.
_INVISIBLE_PROPERTIES = frozenset({"lang", "noProof", "kern", "webHidden", "snapToGrid"})
_COMPLEX_SCRIPT_PROPERTIES = frozenset({"bCs", "iCs", "szCs"})
# PDF converters and OCR fit each few letters to the page image by a small spacing or scale.
_NEGLIGIBLE_VALUES = {
    "spacing": frozenset(map(str, range(-19, 20))),  # in twentieths of a point
    "w": frozenset(map(str, range(90, 111))),  # in percent
}
_FALSE_VALUES = ("0", "false", "off", "none", "baseline")
_WHITESPACE_DECORATIONS = frozenset({"u", "strike", "dstrike", "highlight", "bdr"})
_SYMBOL_FONT_PREFIXES = ("Symbol", "Wingdings", "Webdings", "MT Extra")
_MAX_CACHED_FORMATS = 1024

_EAST_ASIAN_LANGUAGES = ("ja", "ko", "zh")
_RIGHT_TO_LEFT_LANGUAGES = ("ar", "fa", "he", "ur")


class RunFormat(NamedTuple):
    """The formatting of a run."""

    properties: Element = None
    """The `w:rPr` element, or None."""
    key: frozenset[Hashable] = frozenset()
    """Equal for runs that look the same."""
    is_hidden: bool = False
    is_verbatim: bool = False
    """Whether the text is program code, or is in a font that shows letters as symbols."""
    is_script: bool = False
    """Whether the text is raised or lowered."""
    has_style: bool = False
    """Whether the run has a character style, whose properties are not examined."""
    decorates_whitespace: bool = False


def get_attribute(element: Element, name: str = "val") -> str:
    """Return the attribute `name`, in the namespace of `element`; empty if it is absent."""
    return str(element.get(qualify_name(element, name), ""))


def parse_run_format(properties: Element) -> RunFormat:
    """Return the format that the `w:rPr` element `properties` describes."""
    signature = [
        (child.tag, etree.tostring(child) if len(child) else b"", *child.items())
        for child in properties.iterchildren(etree.Element)
    ]
    return RunFormat(properties, *_interpret_properties(tuple(signature))[1:])


@lru_cache(maxsize=_MAX_CACHED_FORMATS)
def _interpret_properties(signature: tuple[tuple[Any, ...], ...]) -> RunFormat:
    """Return the format, without its element, for the properties in `signature`.

    Each property is its tag, its XML if it has children, and then its attributes.
    """
    attributes_by_name = {
        _strip_namespace(tag): {_strip_namespace(name): value for name, value in attributes}
        for tag, _, *attributes in signature
    }
    ignored_names = _INVISIBLE_PROPERTIES
    if attributes_by_name.keys().isdisjoint(("rtl", "cs")):
        ignored_names |= _COMPLEX_SCRIPT_PROPERTIES
    key: set[Hashable] = {content for _, content, *_ in signature if content}
    enabled_names = set()
    for name, attributes in attributes_by_name.items():
        value = attributes.get("val")
        if name in ignored_names or value in _NEGLIGIBLE_VALUES.get(name, ()):
            continue
        attributes.pop("hint", None)
        if attributes or name != "rFonts":
            key.add((name, frozenset(attributes.items())))
        if value not in _FALSE_VALUES:
            enabled_names.add(name)
    font = attributes_by_name.get("rFonts", {}).get("ascii", "")
    style = attributes_by_name.get("rStyle", {}).get("val", "")
    return RunFormat(
        key=frozenset(key),
        is_hidden="vanish" in enabled_names and "specVanish" not in enabled_names,
        is_verbatim=style in CODE_STYLES or font.startswith(_SYMBOL_FONT_PREFIXES),
        is_script=not enabled_names.isdisjoint(("vertAlign", "position")),
        has_style=bool(style),
        decorates_whitespace=not enabled_names.isdisjoint(_WHITESPACE_DECORATIONS),
    )


def _strip_namespace(name: str) -> str:
    return name.rpartition("}")[2]


def set_proofing_language(root: Element, language: str) -> None:
    """Set each `w:lang` under `root` to `language`, unless it has that language or a variant."""
    if language == UNDETERMINED_LANGUAGE:
        return
    attribute, locale = _get_proofing_locale(language)
    for element in root.iter(qualify_name(root, "lang")):
        if get_primary_language(get_attribute(element, attribute)) != language:
            element.set(qualify_name(element, attribute), locale)


@cache
def _get_proofing_locale(language: str) -> tuple[str, str]:
    """Return the attribute of `w:lang` for the script of `language`, and a value like "de-DE"."""
    primary_language = get_primary_language(language)
    attribute = "val"
    if primary_language in _EAST_ASIAN_LANGUAGES:
        attribute = "eastAsia"
    elif primary_language in _RIGHT_TO_LEFT_LANGUAGES:
        attribute = "bidi"
    if likely_locale := get_global("likely_subtags").get(language.replace("-", "_")):
        return attribute, f"{primary_language}-{likely_locale.rpartition('_')[2]}"
    return attribute, language.replace("_", "-")
