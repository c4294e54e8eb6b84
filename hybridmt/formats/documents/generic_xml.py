"""XML other than XLIFF and TMX, in which an XPath expression selects the elements to translate."""

import io
from collections.abc import Iterator, Sequence
from functools import partial

from hybridmt.errors import InputError
from hybridmt.formats.documents.patent import rewrite_patent
from hybridmt.formats.documents.patent_schema import is_patent
from hybridmt.formats.documents.protocol import (
    DocumentOptions,
    DocumentSource,
    SegmentTranslator,
)
from hybridmt.formats.documents.xml_inline import XmlSegment
from hybridmt.formats.documents.xml_rewriter import PendingSegment, rewrite_segments
from hybridmt.formats.documents.xml_stream import (
    Element,
    XmlStreamReader,
    is_translation_disabled,
    iterate_self_and_ancestors,
)
from hybridmt.formats.documents.xpath import is_streamable, select_elements


def rewrite_document(
    source: DocumentSource,
    output: io.BufferedIOBase,
    translator: SegmentTranslator,
    options: DocumentOptions,
) -> int:
    """Translate the content of the elements that `options.xpath` selects. See `DocumentRewriter`.

    Elements that `options.keep_xpath` selects, or that have `translate="no"`, remain unchanged. A
    selected element within another is a segment of its own. A patent document needs no XPath.
    """
    xpath, keep_xpath = options.xpath, options.keep_xpath
    can_stream = all(is_streamable(expression) for expression in (xpath, keep_xpath) if expression)
    reader = XmlStreamReader(
        source,
        keep_entities=True,
        single_batch=options.single_batch or not can_stream,
        batch_bytes=options.batch_characters,
    )
    if is_patent(reader.read_root()):
        return rewrite_patent(reader, output, translator, options)
    if not xpath:
        raise InputError(
            f"{reader.source_name} is not in a known format of patent XML; specify the elements to"
            " translate, as in --xpath '//p|//title'"
        )

    def find_segments(units: Sequence[Element]) -> Iterator[PendingSegment]:
        selected_elements = set(units)
        kept_elements = set(select_elements(keep_xpath, reader.root) if keep_xpath else ())
        for unit in units:
            is_kept = not kept_elements.isdisjoint(iterate_self_and_ancestors(unit))
            if is_kept or is_translation_disabled(unit):
                continue
            segment = XmlSegment(
                unit, is_opaque=kept_elements.__contains__, is_block=selected_elements.__contains__
            )
            yield PendingSegment(segment, unit_id=unit.get("id", ""))

    select_units = partial(select_elements, xpath)
    required_content = f"translatable element that matches the XPath {xpath!r}"
    return rewrite_segments(
        reader, output, translator, select_units, find_segments, required_content
    )
