"""Translation memories in TMX 1.1 to 1.4b."""

import io
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial

from hybridmt.errors import InputError
from hybridmt.formats.documents.protocol import (
    DocumentOptions,
    DocumentSource,
    SegmentTranslator,
    TaggedText,
)
from hybridmt.formats.documents.review_status import ReviewStatus
from hybridmt.formats.documents.tmx_status import read_status, read_timestamp, write_status
from hybridmt.formats.documents.units import (
    StoredVariant,
    TranslationUnit,
    create_translation_unit,
    is_other_locale,
    select_language_codes,
    select_language_pair,
)
from hybridmt.formats.documents.xml_inline import (
    XmlSegment,
    extract_plain_text,
    read_stored_variant,
    replace_element,
)
from hybridmt.formats.documents.xml_rewriter import PendingSegment, rewrite_segments
from hybridmt.formats.documents.xml_stream import (
    XML_LANG,
    Element,
    XmlStreamReader,
    get_local_name,
)
from hybridmt.storage.files import PathLike

_UNMATCHABLE_LANGUAGE = "?"
_BYTES_PER_SOURCE_CHARACTER = 3


def read_tmx(path: PathLike) -> Iterator[TranslationUnit]:
    """Yield the units of the TMX file at `path`, each with the text in its `srclang` first."""
    reader = XmlStreamReader(path)
    default_language = ""
    for units in reader.read_batches(_select_units):
        for header in reader.root.iterfind("{*}header"):
            default_language = header.get("srclang", "")
        for unit in units:
            segments = _get_segments_by_language(unit)
            source_language = unit.get("srclang", default_language)
            source, _ = select_language_pair(segments, (source_language, _UNMATCHABLE_LANGUAGE))
            source_first = sorted(segments.items(), key=lambda item: item[1] is not source)
            variants = {code: _read_variant(segment) for code, segment in source_first}
            yield create_translation_unit(unit.sourceline, variants)


def rewrite_document(
    source: DocumentSource,
    output: io.BufferedIOBase,
    translator: SegmentTranslator,
    options: DocumentOptions,
) -> int:
    """Add the target language to each unit of `source` that lacks it. See `DocumentRewriter`."""
    reader = XmlStreamReader(
        source,
        keep_entities=True,
        single_batch=options.single_batch,
        batch_bytes=_BYTES_PER_SOURCE_CHARACTER * options.batch_characters,
    )
    find_segments = partial(_find_segments, options)
    required_content = f"text in {options.languages[0]}"
    return rewrite_segments(
        reader, output, translator, _select_units, find_segments, required_content
    )


def _select_units(root: Element) -> list[Element]:
    if get_local_name(root) != "tmx":
        raise InputError(f"the root element is <{get_local_name(root)}>, so the file is not TMX")
    return list(root.iter("{*}tu"))


def _get_segments_by_language(unit: Element) -> dict[str, Element]:
    """Return the first `<seg>` of `unit` for each language code."""
    segments: dict[str, Element] = {}
    for segment in unit.iterfind("{*}tuv/{*}seg"):
        variant = segment.getparent()
        segments.setdefault(variant.get(XML_LANG) or variant.get("lang") or "", segment)
    return segments


def _find_segments(
    options: DocumentOptions, units: Sequence[Element]
) -> Iterator[PendingSegment | None]:
    """Yield a segment for each of `units` that has source text. See `SegmentFinder`."""
    for unit in units:
        segments = _get_segments_by_language(unit)
        source_code, target_code = select_language_codes(tuple(segments), *options.languages)
        if source_code is None:
            continue
        source, target = segments[source_code], None
        if target_code is not None and not is_other_locale(target_code, options.languages[1]):
            target = segments[target_code]
        if extract_plain_text(target) and (
            not options.overwrite or _get_status(target) is ReviewStatus.APPROVED
        ):
            yield None
            continue
        new_target = deepcopy(source)
        new_target.tail = None
        segment = XmlSegment(new_target, original=source)
        commit = partial(_commit_segment, source, target, new_target, options.languages[1])
        yield PendingSegment(segment, commit, unit.get("tuid", ""), segment.list_sub_flows())


def _commit_segment(
    source: Element,
    old_target: Element | None,
    new_target: Element,
    language: str,
    translation: TaggedText,
) -> None:
    """Insert `new_target`, which holds the `translation` of `source` into `language`."""
    if old_target is None:
        _append_variant(source.getparent(), new_target, language)
    else:
        replace_element(old_target, new_target)
    write_status(new_target, translation)


def _get_status(segment: Element) -> ReviewStatus:
    """Return the status of `segment`: that of its `<tuv>`, or else that of its `<tu>`."""
    variant = segment.getparent()
    return read_status(variant) or read_status(variant.getparent()) or ReviewStatus.UNSPECIFIED


def _read_variant(segment: Element) -> StoredVariant:
    variant = segment.getparent()
    return read_stored_variant(segment)._replace(
        rejection_reason=_get_status(segment).rejection_reason,
        timestamp=read_timestamp(variant) or read_timestamp(variant.getparent()),
    )


def _append_variant(source_variant: Element, segment: Element, language: str) -> None:
    """Add a `<tuv>` in `language` that holds `segment` to the unit of `source_variant`.

    It uses the same language attribute and indentation as the existing variants.
    """
    unit = source_variant.getparent()
    last_variant = unit.findall(source_variant.tag)[-1]
    language_attribute = XML_LANG if source_variant.get(XML_LANG) else "lang"
    variant = source_variant.makeelement(source_variant.tag, {language_attribute: language})
    variant.append(segment)
    last_variant.addnext(variant)
    variant.tail = last_variant.tail
    last_variant.tail = unit.text
