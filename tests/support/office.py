"""Builders of DOCX files, and descriptions by which two DOCX or patent files are compared."""

import html
import io
import re
import unicodedata
from dataclasses import replace
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree

from hybridmt.documents.word_alignment import AlignedWord
from hybridmt.text.spans import Span
from hybridmt.translation.results import Translation
from support.documents import create_scripted_translator

WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_PART_ROOTS = {"header": "hdr", "footer": "ftr"}
_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"
_IRREGULAR_GREEK_PREFIXES = {"ee": "et", "kh": "ch", "oh": "ome", "sf": "s", "t": "ta"}
_TOKEN_PATTERN = re.compile(r"\{\d+\}|[0-9A-Za-z\xc0-\u1fff]+|\S")
_INSIGNIFICANT_ELEMENTS = set(
    "r t rPr proofErr lastRenderedPageBreak softHyphen dataBinding lang ruby rubyBase".split()
)
_INSIGNIFICANT_PROPERTIES = set(
    "lang noProof kern webHidden snapToGrid bCs iCs szCs spacing w".split()
)


def create_run(content, properties=""):
    """Return a `w:r` with `properties`. `content` is its text, or else XML that starts with "<"."""
    if not content.startswith("<"):
        content = f'<w:t xml:space="preserve">{content}</w:t>'
    return f"<w:r>{properties and f'<w:rPr>{properties}</w:rPr>'}{content}</w:r>"


def create_field_character(kind):
    """Return a run with the field character `kind`: "begin", "separate" or "end"."""
    return create_run(f'<w:fldChar w:fldCharType="{kind}"/>')


def create_field(instruction, result):
    """Return the runs of a complex field with `instruction`, around the runs `result`."""
    begin, separate, end = map(create_field_character, ("begin", "separate", "end"))
    return (
        f"{begin}{create_run(f'<w:instrText>{instruction}</w:instrText>')}{separate}{result}{end}"
    )


def create_docx(body, namespace=WORD_NAMESPACE, **parts):
    """Return a DOCX with `body`. `parts` maps a kind, such as `header`, to its root's content."""
    stream = io.BytesIO()
    overrides = ""
    with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        for kind, content in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            root = f"w:{_PART_ROOTS.get(kind, kind)}"
            namespaces = f'xmlns:w="{namespace}" xmlns:m="urn:m" xmlns:wp="urn:wp"'
            archive.writestr(f"word/{kind}.xml", f"<{root} {namespaces}>{content}</{root}>")
            content_type = _CONTENT_TYPE.format("document.main" if kind == "document" else kind)
            overrides += f'<Override PartName="/word/{kind}.xml" ContentType="{content_type}"/>'
        archive.writestr("word/media/image.png", bytes(range(256)))
        archive.writestr("[Content_Types].xml", f"<Types>{overrides}</Types>")
    return stream.getvalue()


def translate_bytes(data, file_format, translator=None, **settings):
    """Return the translation of the document `data` by `translator`, or by the scripted one."""
    translator = translator or create_scripted_translator()
    file_settings = replace(translator.settings, format=file_format, **settings)
    output = io.BytesIO()
    replace(translator, settings=file_settings).translate_document(io.BytesIO(data), output)
    return output.getvalue()


def create_copying_translator(transform_line=str, languages=("und", "und")):
    """Return a translator that applies `transform_line`, which must not move any character."""

    def align_words(translation):
        spans = [Span(*match.span()) for match in _TOKEN_PATTERN.finditer(translation.source)]
        return [AlignedWord(span, span, is_copy=True) for span in spans]

    translator = create_scripted_translator(
        lambda line: Translation(line, transform_line(line), [])
    )
    return replace(translator, align_words=align_words, languages=languages)


def swap_ascii_case(line):
    """Return `line` with the case of its ASCII letters swapped, which forces a rewrite."""
    return line.encode().swapcase().decode()


def read_parts(data):
    """Return the content of each part of the ZIP file `data`, by name."""
    with ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def describe_docx(data):
    """Return, by part, each character with its formatting, and all other elements in order.

    Case, the division into runs, proofing and the formatting of whitespace are ignored.
    """
    return {
        name: list(_describe_word_element(etree.fromstring(content)))
        if re.search(rb"<\w+:(document|hdr|ftr|\w+notes|comments|styles)\b", content[:500])
        else content
        for name, content in read_parts(data).items()
    }


def _describe_word_element(element):
    name = etree.QName(element).localname if "/wordprocessingml/" in element.tag else element.tag
    if name in ("t", "noBreakHyphen"):
        properties = _describe_properties(element.getparent())
        for character in (element.text or "").lower() if name == "t" else "-":
            yield character.replace("\u2011", "-"), () if character.isspace() else properties
        return
    is_significant = name not in _INSIGNIFICANT_ELEMENTS
    if is_significant:
        is_in_run = element.getparent() is not None and element.getparent().tag.endswith("main}r")
        properties = _describe_properties(element.getparent()) if is_in_run else ()
        yield name, dict(element.attrib), (element.text or "").strip(), properties
    for child in element.iterchildren(etree.Element):
        if not (name in ("r", "ruby") and child.tag.endswith(("}rPr", "}rt", "}rubyPr"))):
            yield from _describe_word_element(child)
    if is_significant:
        yield f"/{name}"


def _describe_properties(run):
    properties = [
        (name, sorted(item for item in child.items() if not item[0].endswith("}hint")))
        for child in run.iterfind("{*}rPr/*")
        if (name := etree.QName(child).localname) not in _INSIGNIFICANT_PROPERTIES
    ]
    return sorted(item for item in properties if item != ("rFonts", []))


def describe_patent(data):
    """Return the tags and characters of the XML `data`, ignoring case, whitespace and entities."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    text = etree.tostring(etree.fromstring(data, parser), encoding="unicode")
    text = re.sub(r' xmlns(?::\w+)?="[^"]*"', "", text)
    text = re.sub(r"<([\w:-]+)([^<>]*)>\s*</\1>", r"<\1\2/>", text)
    text = re.sub(r"&(\w+)gr;", _decode_greek_entity, text.replace("</PDAT><PDAT>", ""))
    return re.findall(r"<[^<>]*>|\S", html.unescape(text).lower().replace("ς", "σ"))


def _decode_greek_entity(match):
    """Return the first Greek letter whose Unicode name starts as the entity name in `match`."""
    prefix = _IRREGULAR_GREEK_PREFIXES.get(match[1].lower(), match[1].lower())
    return next(
        letter
        for letter in "αβγδεζηθικλμνξοπρστυφχψω"
        if unicodedata.name(letter).split()[-1].lower().startswith(prefix)
    )
