"""Patent XML of the EPO, the USPTO, the JPO, CNIPA and WIPO.

The title, the abstract, the description and the claims are translated where they are in the source
language. A document is held in memory as a whole.
"""

import io
from collections.abc import Iterator
from functools import partial

from lxml import etree

from hybridmt.errors import InputError
from hybridmt.formats.documents import patent_schema
from hybridmt.formats.documents.patent_language import (
    find_effective_labels,
    list_language_labels,
    update_labels,
)
from hybridmt.formats.documents.patent_markup import simplify_markup
from hybridmt.formats.documents.patent_schema import get_schema_name
from hybridmt.formats.documents.protocol import DocumentOptions, SegmentTranslator, TaggedText
from hybridmt.formats.documents.xml_inline import XmlSegment
from hybridmt.formats.documents.xml_rewriter import PendingSegment, translate_segments
from hybridmt.formats.documents.xml_stream import (
    Element,
    XmlStreamReader,
    is_translation_disabled,
    rewrite_units,
)
from hybridmt.formats.documents.xpath import select_elements
from hybridmt.text.languages import UNDETERMINED_LANGUAGE, get_primary_language


def rewrite_patent(
    reader: XmlStreamReader,
    output: io.BufferedIOBase,
    translator: SegmentTranslator,
    options: DocumentOptions,
) -> int:
    """Write the patent document of `reader` to `output`, translated. See `DocumentRewriter`.

    `options.xpath` replaces the default selection of sections, and `options.keep_xpath` adds to
    the elements that remain unchanged.
    """

    def translate_roots(roots: list[Element]) -> None:
        with reader.annotate_errors():
            patent = _Patent(roots[0], options)
            blocks = patent.select_blocks()
        with simplify_markup(roots[0], blocks, patent.is_inline):
            translate_segments(list(patent.create_segments(blocks)), translator)

    rewrite_units(reader, lambda root: [root], translate_roots, output)
    return 0


class _Patent:
    """Finds the segments of the document `root`, according to `options`."""

    def __init__(self, root: Element, options: DocumentOptions) -> None:
        self._root = root
        self._options = options
        self._source_language = get_primary_language(options.languages[0])
        self._selected_elements = set(select_elements(options.xpath, root) if options.xpath else ())
        self._kept_elements = set(
            select_elements(options.keep_xpath, root) if options.keep_xpath else ()
        )

    def select_blocks(self) -> list[Element]:
        """Return the elements to translate, in document order. Raises `InputError` if none."""
        blocks = list(self._find_blocks(self._root, is_in_section=False))
        if not blocks:
            if self._options.xpath:
                raise InputError(
                    f"no translatable element matches the XPath {self._options.xpath!r}"
                )
            raise InputError(
                "the document has no title, abstract, description or claims as text; specify the"
                " elements to translate with --xpath"
            )
        source_blocks = [block for block in blocks if self._is_in_source_language(block)]
        if not source_blocks:
            codes = sorted({find_effective_labels(block)[0].code for block in blocks})
            raise InputError(
                f"the text is labelled as {', '.join(codes)}, but the source language is"
                f" {self._source_language}; use another model, or correct the language attributes"
            )
        return source_blocks

    def create_segments(self, blocks: list[Element]) -> Iterator[PendingSegment]:
        """Yield a segment for each of `blocks` that has text outside its nested blocks."""
        for block in blocks:
            segment = XmlSegment(block, is_opaque=self._is_opaque, is_block=self._is_block)
            if segment.plain_text:
                unit_id = block.xpath("string(@*[local-name() = 'id' or name() = 'ID'])")
                yield PendingSegment(segment, partial(self._commit, block), str(unit_id))

    def is_inline(self, element: Element) -> bool:
        """Return whether the text of `element` belongs to the segment of its parent."""
        return not (self._is_block(element) or self._is_opaque(element))

    def _find_blocks(self, element: Element, is_in_section: bool) -> Iterator[Element]:
        """Yield the blocks with text at or under `element`, in any language."""
        name = get_schema_name(element)
        is_selected = element in self._selected_elements
        if element in self._kept_elements:
            return
        if name in patent_schema.UNTRANSLATED:
            if not self._options.xpath:
                return
            is_in_section = False
        is_in_section |= is_selected if self._options.xpath else name in patent_schema.SECTIONS
        if is_in_section and not is_translation_disabled(element):
            if name in patent_schema.CONTAINERS and name not in patent_schema.TEXT_BLOCKS:
                if element.xpath("boolean(text()[normalize-space()])"):
                    yield element
            elif is_selected or name in patent_schema.TEXT_BLOCKS:
                yield element
        for child in element.iterchildren(etree.Element):
            yield from self._find_blocks(child, is_in_section)

    def _is_block(self, element: Element) -> bool:
        return (
            element in self._selected_elements or get_schema_name(element) in patent_schema.BLOCKS
        )

    def _is_opaque(self, element: Element) -> bool:
        return (
            element in self._kept_elements
            or get_schema_name(element) in patent_schema.UNTRANSLATED
            or (bool(list_language_labels(element)) and not self._is_in_source_language(element))
        )

    def _is_in_source_language(self, element: Element) -> bool:
        """Return whether `element` has or inherits the source language, or has no label."""
        labels = find_effective_labels(element)
        return (
            not labels
            or self._source_language == UNDETERMINED_LANGUAGE
            or labels[0].language == self._source_language
        )

    def _commit(self, block: Element, _: TaggedText) -> None:
        update_labels(block, self._source_language, self._options.languages[1])
