"""Word documents (ECMA-376 WordprocessingML, transitional and strict).

Each paragraph is one segment. Parts without paragraphs, such as images, are copied.
"""

import io
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, islice

from hybridmt.errors import InputError
from hybridmt.formats.documents.docx_inline import DELETION_ELEMENTS, is_generated_control
from hybridmt.formats.documents.docx_package import Package, PartRewriter, open_package
from hybridmt.formats.documents.docx_paragraph import ParagraphSegment
from hybridmt.formats.documents.docx_runs import CODE_STYLES, get_attribute, set_proofing_language
from hybridmt.formats.documents.protocol import (
    DocumentOptions,
    DocumentSource,
    SegmentTranslator,
    TaggedText,
)
from hybridmt.formats.documents.xml_stream import (
    Element,
    get_local_name,
    qualify_name,
    rewrite_units,
)
from hybridmt.runtime.garbage_collection import pause_gc

MAX_TEXT_MEGABYTES = 256
"""The limit of the total decompressed size of the XML parts that are parsed."""

_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"
_MAIN_TYPES = (
    _WORD_TYPE.format("document.main"),
    _WORD_TYPE.format("template.main"),
    "application/vnd.ms-word.document.macroEnabled.main+xml",
    "application/vnd.ms-word.template.macroEnabledTemplate.main+xml",
)
_TEXT_TYPES = (
    *_MAIN_TYPES,
    *map(_WORD_TYPE.format, ("header", "footer", "footnotes", "endnotes", "comments")),
)
_STYLES_TYPE = _WORD_TYPE.format("styles")
_UNTRANSLATED_STYLES = CODE_STYLES | {"Bibliography", "EndNoteBibliography"}
_XML_BYTES_PER_CHARACTER = 10

TextTranslator = Callable[[Sequence[TaggedText]], list[TaggedText | None]]


def rewrite_document(
    source: DocumentSource,
    output: io.BufferedIOBase,
    translator: SegmentTranslator,
    options: DocumentOptions,
) -> int:
    """Translate the body, headers, footers, notes and comments. See `DocumentRewriter`."""
    with open_package(source) as package:
        content_types = package.read_content_types()
        if not any(content_type in _MAIN_TYPES for content_type in content_types.values()):
            raise InputError(
                f"{package.source_name} is a ZIP archive without a Word document; open it in the"
                " program that wrote it, and save it as DOCX"
            )
        text_parts = [name for name, type_ in content_types.items() if type_ in _TEXT_TYPES]
        style_parts = [name for name, type_ in content_types.items() if type_ == _STYLES_TYPE]
        if sum(map(package.get_part_size, text_parts + style_parts)) > MAX_TEXT_MEGABYTES << 20:
            raise InputError(
                f"{package.source_name} has over {MAX_TEXT_MEGABYTES} MB of text and markup, which"
                " is the limit for DOCX; split the document"
            )
        translate_texts: TextTranslator = translator.translate_tagged_texts
        if options.single_batch:
            translate_texts = _translate_in_advance(package, text_parts, translate_texts, options)
        rewriters: dict[str, PartRewriter] = {
            name: partial(_rewrite_text_part, package, name, translate_texts, options)
            for name in text_parts
        }
        for name in style_parts:
            rewriters[name] = partial(_rewrite_styles, package, name, options.languages[1])
        package.write_copy(output, rewriters)
    return 0


def _translate_in_advance(
    package: Package,
    part_names: Sequence[str],
    translate_texts: TextTranslator,
    options: DocumentOptions,
) -> TextTranslator:
    """Translate all of `part_names` in one batch; return a function that replays the results."""
    source_texts: list[TaggedText] = []

    def collect_texts(texts: Sequence[TaggedText]) -> list[TaggedText | None]:
        source_texts.extend(texts)
        return [None] * len(texts)

    for name in part_names:
        _rewrite_text_part(package, name, collect_texts, options, io.BytesIO())
    translations = iter(translate_texts(source_texts))
    return lambda texts: list(islice(translations, len(texts)))


def _rewrite_text_part(
    package: Package,
    part_name: str,
    translate_texts: TextTranslator,
    options: DocumentOptions,
    output: io.BufferedIOBase,
) -> None:
    """Write the part `part_name` to `output`, translated by `translate_texts`."""
    paragraph_numbers = count(1)

    @pause_gc()
    def translate_units(units: list[Element]) -> None:
        paragraphs = [unit for unit in units if get_local_name(unit) == "p"]
        segments = [
            segment
            for paragraph, number in zip(paragraphs, paragraph_numbers, strict=False)
            if _is_translatable(paragraph)
            and (segment := ParagraphSegment(paragraph, number, options.languages[1])).has_text
        ]
        texts = [replace(segment.content, unit_id=part_name) for segment in segments]
        translations = translate_texts(texts) if texts else []
        for segment, translation in zip(segments, translations, strict=True):
            if translation is not None:
                segment.replace_content(translation)

    batch_bytes = options.batch_characters * _XML_BYTES_PER_CHARACTER
    with package.open_xml_part(part_name, batch_bytes) as reader:
        try:
            rewrite_units(reader, _select_units, translate_units, output)
        except RecursionError:
            raise InputError(
                f"{reader.source_name}: the fields, links or bookmarks of a paragraph are nested"
                " too deeply; open the file in a word processor and save it again"
            ) from None


def _select_units(root: Element) -> list[Element]:
    """Return the paragraphs, and the content controls, whose settings their paragraphs need."""
    return list(root.iter(qualify_name(root, "p"), qualify_name(root, "sdt")))


def _is_translatable(paragraph: Element) -> bool:
    """Return whether `paragraph` is not code, a reference, deleted or generated by Word."""
    style_reference = paragraph.find("{*}pPr/{*}pStyle")
    if style_reference is not None and get_attribute(style_reference) in _UNTRANSLATED_STYLES:
        return False
    names = [qualify_name(paragraph, name) for name in ("sdt", *DELETION_ELEMENTS)]
    return not any(
        get_local_name(ancestor) != "sdt" or is_generated_control(ancestor)
        for ancestor in paragraph.iterancestors(names)
    )


def _rewrite_styles(
    package: Package, part_name: str, language: str, output: io.BufferedIOBase
) -> None:
    """Write the styles part `part_name` to `output`, with the proofing language `language`."""
    with package.open_xml_part(part_name) as reader:
        rewrite_units(
            reader,
            lambda root: [root],
            lambda roots: set_proofing_language(roots[0], language),
            output,
        )
