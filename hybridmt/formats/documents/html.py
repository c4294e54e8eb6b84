"""HTML and XHTML pages and fragments."""

import io
import re
from collections.abc import Iterator, Sequence

from babel import Locale, UnknownLocaleError

from hybridmt.formats.documents.html_syntax import (
    find_attributes,
    get_attribute_value_range,
    tokenize_html,
)
from hybridmt.formats.documents.markup_document import MarkupDocument, translate_documents
from hybridmt.formats.documents.markup_tokens import Token, TokenKind, find_body_start
from hybridmt.formats.documents.markup_tree import get_translate_attribute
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
from hybridmt.storage.files import get_format_suffix
from hybridmt.text.languages import get_primary_language
from hybridmt.text.spans import Span

_XML_DECLARATION_PATTERN = re.compile(r"\ufeff?\s*<\?xml\s")
_CHARSET_PATTERN = re.compile(r"""\b(?:charset|encoding)\s*=\s*["']?\s*([\w.:-]+)""", re.IGNORECASE)
# Browsers decode these labels with a superset of Python's codec (WHATWG Encoding Standard). A
# declaration of UTF-16 that is readable as ASCII is wrong.
_BROWSER_ENCODINGS = {
    **dict.fromkeys(("ascii", "us-ascii", "iso-8859-1", "iso8859-1", "latin1"), "cp1252"),
    **dict.fromkeys(("gb2312", "gbk", "x-gbk"), "gb18030"),
    **dict.fromkeys(("shift_jis", "shift-jis", "sjis", "windows-31j", "x-sjis"), "cp932"),
    **dict.fromkeys(("euc-kr", "ks_c_5601-1987"), "cp949"),
    **dict.fromkeys(("unicode", "utf-16", "utf8"), "utf-8"),
    "big5": "big5hkscs",
    "iso-8859-9": "cp1254",
    "windows-874": "cp874",
}


@pause_gc()
def parse_document(text: str, source_name: str, languages: Sequence[str]) -> MarkupDocument:
    """Return the HTML `text`, called `source_name`, for translation between `languages`."""
    document = MarkupDocument(text, source_name, languages)
    is_xml = get_format_suffix(source_name) == ".xhtml" or bool(
        _XML_DECLARATION_PATTERN.match(text)
    )
    tokens = list(tokenize_html(text, start=find_body_start(text), is_xml=is_xml))
    for token in tokens:
        if token.name in ("html", "body") and token.kind is TokenKind.START_TAG:
            if get_translate_attribute(token) is False:
                break
            _update_direction(document, token, languages)
    document.add_tokens(tokens)
    return document


def rewrite_document(
    source: DocumentSource,
    output: io.BufferedIOBase,
    translator: SegmentTranslator,
    options: DocumentOptions,
) -> int:
    """Translate the text and the text attributes of the HTML `source`. See `DocumentRewriter`."""
    source_name = get_source_name(source)
    data = read_whole_file(source, MAX_MARKUP_MEGABYTES)
    text = decode_whole_file(data, source_name, _find_declared_encoding(data) or options.encoding)
    document = parse_document(text, source_name, options.languages)
    charset_spans = list(_find_charset_spans(text))
    for span in charset_spans:
        if document.get_source_text(span).lower() != "utf-8":
            document.add_edit(span, lambda _: "utf-8")
    translate_documents([document], translator, options)
    result = document.render_document()
    # A page that had non-ASCII UTF-8 without a declaration relies on its server or its BOM.
    was_utf8 = not data.isascii() and text.encode() == data
    if not (charset_spans or was_utf8 or result.isascii()):
        result = _insert_charset_declaration(result)
    output.write(result.encode())
    return 0


def _find_charset_spans(text: str) -> Iterator[Span]:
    """Yield the span of each encoding name that the HTML `text` declares before its body."""
    for token in tokenize_html(text):
        if token.name == "body":
            return
        start, stop = token.span
        if token.name == "meta":
            is_content_type = token.attributes.get("http-equiv", "").lower() == "content-type"
            is_declaration = is_content_type or "charset" in token.attributes
        else:
            is_declaration = bool(_XML_DECLARATION_PATTERN.match(text, start, stop))
        if is_declaration and (match := _CHARSET_PATTERN.search(text, start, stop)):
            yield Span(*match.span(1))


def _find_declared_encoding(data: bytes) -> str | None:
    """Return the name of the codec for the encoding that the HTML `data` declares, if any."""
    text = data.decode("latin-1")
    for start, stop in _find_charset_spans(text):
        label = text[start:stop].lower()
        return _BROWSER_ENCODINGS.get(label, label)
    return None


def _insert_charset_declaration(text: str) -> str:
    """Return the page `text` with a declaration of UTF-8; a fragment or XML is unchanged."""
    if _XML_DECLARATION_PATTERN.match(text):
        return text
    offset = None
    for token in tokenize_html(text, start=find_body_start(text)):
        is_doctype = text[slice(*token.span)].lower().startswith("<!doctype")
        if is_doctype or token.name in ("html", "head"):
            offset = token.span.stop
        if token.name not in ("", "html"):
            break
    return text if offset is None else f'{text[:offset]}<meta charset="utf-8"/>{text[offset:]}'


def _get_text_direction(language: str) -> str:
    """Return "rtl" if `language` is written from right to left, and otherwise "ltr"."""
    try:
        return Locale.parse(get_primary_language(language)).text_direction
    except (UnknownLocaleError, ValueError):
        return "ltr"


def _update_direction(document: MarkupDocument, root: Token, languages: Sequence[str]) -> None:
    """Set `dir` in the start tag `root` of `document`, if the two `languages` differ in it."""
    source_direction, target_direction = map(_get_text_direction, languages)
    if source_direction == target_direction:
        return
    name_span = Span(root.span.start, root.span.start + len(f"<{root.name}"))
    if root.attributes.get("dir", "").lower() == source_direction:
        attribute = find_attributes(document.source, name_span.stop, root.span.stop)["dir"]
        _, start, stop = get_attribute_value_range(attribute)
        document.add_edit(Span(start, stop), lambda _: target_direction)
    elif root.name == "html" and "dir" not in root.attributes:
        document.add_edit(
            name_span, lambda render_span: f'{render_span(name_span)} dir="{target_direction}"'
        )
