"""Tokenizes HTML, and escapes translated text for it.

The patterns follow the tokenization section of the HTML standard. Unlike the available parsers,
they give source offsets, which keeps the markup and any template syntax as typed.
"""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from html.entities import html5

from hybridmt.formats.documents.markup_tokens import (
    OffsetMap,
    OutputPiece,
    SegmentWriter,
    Token,
    TokenKind,
    create_text_tokens,
    map_span,
)

TEMPLATE_VARIABLE = r"\$?\{\{\{?(?![#/^>!]|\s*else\b)(?:[^{}<]|<(?![A-Za-z/]))++\}?\}\}"
"""A pattern for an expression of Jinja, Liquid, Handlebars or Vue."""
TEMPLATE_STATEMENT = r"\{%[^{}]*%\}|\{\#\s[^{}]*\#\}|\{\{[^{}]*+\}\}"
"""A pattern for the other syntax of these, to be tried after `TEMPLATE_VARIABLE`."""

_SPACE = r"\t\n\f\r "
_ATTRIBUTE = (
    rf"(?P<attribute>[^{_SPACE}/>][^{_SPACE}/>=]*+)(?:[{_SPACE}]*+=[{_SPACE}]*+"
    rf"""(?P<value>"[^"]*+"?|'[^']*+'?|[^{_SPACE}>]*+))?+"""
)
_ATTRIBUTE_PATTERN = re.compile(_ATTRIBUTE)
# Markup that is not closed extends to the end of the input, as in a browser.
_MARKUP_PATTERN = re.compile(
    rf"""
      <(?P<end>/?)(?P<name>[A-Za-z][^{_SPACE}/>]*+)
      (?P<attributes>(?>[{_SPACE}]++|/(?!>)|{_ATTRIBUTE})*)(?P<close>/?>)?
    | (?P<comment><!--(?:-?>|.*?(?:--!?>|\Z)))
    | (?P<variable>{TEMPLATE_VARIABLE})
    | (?P<code><\?(?:php|=).*?(?:\?>|\Z)|<%[^%]*+(?:(?<!<)%(?!>)[^%]*+)*+%>)
    | <!\[CDATA\[.*?(?:\]\]>|\Z) | <!(?i:DOCTYPE)[^>\[]*+\[[^\]]*+\]?[^>]*+>?
    | <[!?/][^>]*+>? | {TEMPLATE_STATEMENT}
    """,
    re.VERBOSE | re.DOTALL,
)
_REFERENCE_PATTERN = re.compile(
    r"(?P<reference>&(?:#[0-9]{1,20}|#[xX][0-9A-Fa-f]{1,20}|[A-Za-z][A-Za-z0-9]{0,31});?)"
    rf"|{TEMPLATE_VARIABLE}|{TEMPLATE_STATEMENT}|<[?%][^<>]*[?%]>"
)
_AMPERSAND_PATTERN = re.compile(r"&#?\w*;?")

_VOID_ELEMENTS = frozenset(
    "area base basefont bgsound br col embed frame hr img input keygen link meta param source"
    " track wbr".split()
)
_RAW_TEXT_END_PATTERNS = {
    name: re.compile(rf"</{name}[{_SPACE}/>]|\Z", re.IGNORECASE)
    for name in "iframe noembed script style textarea title xmp".split()
}
_SCRIPT_MARKUP_PATTERN = re.compile(rf"<!(?=--)|-->|</?script[{_SPACE}/>]", re.IGNORECASE)

_TEXT_ATTRIBUTES = frozenset(
    "alt aria-description aria-label aria-placeholder aria-roledescription aria-valuetext"
    " placeholder title".split()
)
_ELEMENT_TEXT_ATTRIBUTES = {
    "optgroup": "label",
    "option": "label",
    "table": "summary",
    "td": "abbr",
    "th": "abbr",
    "track": "label",
}
_TEXT_METADATA_PATTERN = re.compile(
    r"(?:(?:og|twitter|dc)[:.])?(?:title|description|keywords|image:alt)", re.IGNORECASE
)


def tokenize_html(
    text: str, to_source: OffsetMap = int, *, start: int = 0, is_xml: bool = False
) -> Iterator[Token]:
    """Yield the tokens of `text` from offset `start`, with spans converted by `to_source`.

    Any element may be self-closing, except that a raw text element requires `is_xml` for that.
    """
    while match := _MARKUP_PATTERN.search(text, start):
        yield from _tokenize_text(text, start, match.start(), to_source, _write_segment)
        token = _create_markup_token(match, to_source, is_xml)
        yield token
        start = match.end()
        if token.kind is TokenKind.START_TAG and token.name in _RAW_TEXT_END_PATTERNS:
            stop = _find_raw_text_end(text, start, token.name)
            if token.name in ("textarea", "title"):
                yield from _tokenize_text(text, start, stop, to_source, _write_segment)
            else:
                yield Token(TokenKind.WORD, map_span(to_source, start, stop))
            start = stop
    yield from _tokenize_text(text, start, len(text), to_source, _write_segment)


def _find_raw_text_end(text: str, start: int, name: str) -> int:
    """Return the offset of the end tag of the element `name`, whose content is at `start`."""
    if name != "script":
        return next(_RAW_TEXT_END_PATTERNS[name].finditer(text, start)).start()
    # Within a comment, a script may write a complete script element.
    is_in_comment = is_in_nested_script = False
    for match in _SCRIPT_MARKUP_PATTERN.finditer(text, start):
        if match[0] == "<!":
            is_in_comment = True
        elif match[0] == "-->":
            is_in_comment = is_in_nested_script = False
        elif not match[0].startswith("</"):
            is_in_nested_script = is_in_comment
        elif is_in_nested_script:
            is_in_nested_script = False
        else:
            return match.start()
    return len(text)


def _create_markup_token(match: re.Match[str], to_source: OffsetMap, is_xml: bool) -> Token:
    """Return the token for a `match` of `_MARKUP_PATTERN`."""
    span = map_span(to_source, *match.span())
    if match["comment"]:
        return Token(TokenKind.EMPTY_TAG, span)
    if match["variable"] or (match["code"] or "").startswith(("<?=", "<%=")):
        return Token(TokenKind.WORD, span)
    if not match["close"]:
        return Token(TokenKind.BOUNDARY, span)
    name = match["name"].lower()
    if match["end"]:
        return Token(TokenKind.END_TAG, span, name)
    is_empty = match["close"] == "/>" and (is_xml or name not in _RAW_TEXT_END_PATTERNS)
    kind = TokenKind.EMPTY_TAG if is_empty or name in _VOID_ELEMENTS else TokenKind.START_TAG
    value_matches = find_attributes(match.string, *match.span("attributes"))
    attributes = {key: (value["value"] or "").strip("\"'") for key, value in value_matches.items()}
    text_attributes = []
    language_spans = []
    for key, value_match in value_matches.items():
        if not attributes[key]:
            continue
        quote, start, stop = get_attribute_value_range(value_match)
        if key in ("lang", "xml:lang"):
            language_spans.append(map_span(to_source, start, stop))
        elif _is_text_attribute(name, key, attributes):
            write_value = partial(_write_attribute_value, quote)
            tokens = _tokenize_text(match.string, start, stop, to_source, write_value)
            text_attributes.append(list(tokens))
    return Token(
        kind,
        span,
        name,
        attributes=attributes,
        text_attributes=text_attributes,
        language_spans=language_spans,
    )


def find_attributes(text: str, start: int, stop: int) -> dict[str, re.Match[str]]:
    """Return the first match, with the group "value", for each attribute in `text[start:stop]`."""
    matches: dict[str, re.Match[str]] = {}
    for match in _ATTRIBUTE_PATTERN.finditer(text, start, stop):
        matches.setdefault(match["attribute"].lower(), match)
    return matches


def get_attribute_value_range(match: re.Match[str]) -> tuple[str, int, int]:
    """Return the quotation mark of the attribute `match`, if any, and the offsets within it."""
    quote = match["value"][0] if match["value"].startswith(("'", '"')) else ""
    return quote, match.start("value") + len(quote), match.end("value") - len(quote)


def _is_text_attribute(element_name: str, key: str, attributes: Mapping[str, str]) -> bool:
    """Return whether the attribute `key`, among the `attributes` of an element, is displayed."""
    if element_name == "meta":
        metadata_name = attributes.get("name") or attributes.get("property", "")
        return key == "content" and bool(_TEXT_METADATA_PATTERN.fullmatch(metadata_name))
    if element_name == "input" and key == "value":
        # The value of a submit button with a name is sent to the server.
        input_type = attributes.get("type", "").lower()
        is_anonymous_submit = input_type == "submit" and "name" not in attributes
        return input_type in ("button", "reset") or is_anonymous_submit
    if element_name in ("link", "style"):  # Their title identifies a set of style sheets.
        return False
    return key in _TEXT_ATTRIBUTES or key == _ELEMENT_TEXT_ATTRIBUTES.get(element_name)


def _tokenize_text(
    text: str, start: int, stop: int, to_source: OffsetMap, write_segment: SegmentWriter
) -> Iterator[Token]:
    """Yield the tokens of `text[start:stop]`, which has no tags, for `write_segment`."""
    for match in _REFERENCE_PATTERN.finditer(text, start, stop):
        spelling = match[0]
        is_complete = spelling.endswith(";")
        characters = html.unescape(spelling)
        if match["reference"] and not is_complete and characters == spelling:
            continue  # A literal ampersand.
        yield from create_text_tokens(text[start : match.start()], start, to_source, write_segment)
        span = map_span(to_source, *match.span())
        is_known = spelling[1] == "#" or spelling[1:] in html5 or not is_complete
        if match["reference"] and is_known and characters:
            yield Token(
                TokenKind.TEXT,
                span,
                text=characters,
                spelling=spelling if is_complete else "",
                write_segment=write_segment,
            )
        else:
            yield Token(TokenKind.WORD, span)
        start = match.end()
    yield from create_text_tokens(text[start:stop], start, to_source, write_segment)


def _escape_text(text: str, spellings: Mapping[str, str], quote: str = "") -> str:
    """Return `text` as HTML, within the attribute delimiter `quote` if there is one.

    Each character is written as in `spellings`, provided that this is unambiguous.
    """
    table = {"&": "&amp;", "<": "&lt;", ">": "&gt;", **spellings}
    if table["<"] == "<" and not quote and re.search(r"<(?![\s\d=-])", text):
        table["<"] = "&lt;"
    if table["&"] == "&" and any(
        candidate.endswith(";") or html.unescape(candidate) != candidate
        for candidate in _AMPERSAND_PATTERN.findall(text)
    ):
        table["&"] = "&amp;"
    if quote and table.get(quote, quote) == quote:
        table[quote] = html.escape(quote)
    return "".join(map(table.get, text, text))


def _write_segment(
    pieces: Sequence[OutputPiece], spellings: Mapping[str, str], quote: str = ""
) -> str:
    """Return `pieces` as HTML. See `SegmentWriter`, and `_escape_text` for `quote`."""
    return "".join(
        text if token else _escape_text(text, spellings, quote) for text, token in pieces
    )


def _write_attribute_value(
    quote: str, pieces: Sequence[OutputPiece], spellings: Mapping[str, str]
) -> str:
    """Return `pieces` as a value within `quote`, or with quotation marks if `quote` is empty."""
    value = _write_segment(pieces, spellings, quote or '"')
    return value if quote else f'"{value}"'
