"""XLIFF 1.2 and 2.

A unit is a `<trans-unit>` in XLIFF 1.2 and a `<segment>` in XLIFF 2. XLIFF 1.2 can divide a unit
into segments, with `<mrk mtype="seg">` markers in its `<seg-source>` and `<target>`.

A container is the element that holds a unit's notes: the `<trans-unit>` itself, or the `<unit>`
around a `<segment>`. Containers are streamed whole, since XLIFF 2 puts notes before the segments.
"""

import io
from collections.abc import Iterator, Sequence

from hybridmt.errors import InputError
from hybridmt.formats.documents.protocol import DocumentOptions, DocumentSource, SegmentTranslator
from hybridmt.formats.documents.units import (
    TranslationUnit,
    create_translation_unit,
    is_same_written_language,
)
from hybridmt.formats.documents.xliff_status import TRADOS_PREFIX
from hybridmt.formats.documents.xliff_targets import find_pending_segments
from hybridmt.formats.documents.xliff_units import XliffUnit, list_units
from hybridmt.formats.documents.xml_inline import read_stored_variant
from hybridmt.formats.documents.xml_rewriter import PendingSegment, rewrite_segments
from hybridmt.formats.documents.xml_stream import (
    XML_LANG,
    Element,
    XmlStreamReader,
    get_inherited_attribute,
    get_local_name,
    qualify_name,
)
from hybridmt.storage.files import PathLike
from hybridmt.text.languages import UNDETERMINED_LANGUAGE

# By major version: the attributes for the source and target languages, and their element.
_LANGUAGE_ATTRIBUTES = {1: ("source-language", "target-language"), 2: ("srcLang", "trgLang")}
_LANGUAGE_ELEMENTS = {1: "{*}file", 2: "{*}xliff"}
# These can make up most of a file, so they are streamed like containers.
_HEADER_DEFINITIONS = tuple(TRADOS_PREFIX + name for name in ("tag", "cxt-def", "node-def"))
_BYTES_PER_SOURCE_CHARACTER = 3


def read_xliff(path: PathLike) -> Iterator[TranslationUnit]:
    """Yield a unit for each translatable segment of the XLIFF file at `path`."""
    for containers in XmlStreamReader(path).read_batches(_select_containers):
        for container in containers:
            if container.tag in _HEADER_DEFINITIONS:
                continue
            languages = _get_languages(container)
            for unit in list_units(container):
                if unit.is_translatable:
                    yield from _read_segments(unit, *languages)


def rewrite_document(
    source: DocumentSource,
    output: io.BufferedIOBase,
    translator: SegmentTranslator,
    options: DocumentOptions,
) -> int:
    """Fill the empty targets of `source`, with their status and notes. See `DocumentRewriter`."""

    def find_segments(containers: Sequence[Element]) -> Iterator[PendingSegment | None]:
        previous_parent = None
        for container in containers:
            if (parent := container.getparent()) is not previous_parent:
                _require_languages(container, options.languages)
                _declare_target_language(container, options.languages[1])
                previous_parent = parent
            if container.tag not in _HEADER_DEFINITIONS:
                yield from find_pending_segments(container, options.overwrite)

    reader = XmlStreamReader(
        source,
        keep_entities=True,
        single_batch=options.single_batch,
        batch_bytes=_BYTES_PER_SOURCE_CHARACTER * options.batch_characters,
    )
    return rewrite_segments(reader, output, translator, _select_containers, find_segments)


def _select_containers(root: Element) -> list[Element]:
    """Return the containers under `root`, and the definitions in the headers of Trados."""
    if get_local_name(root) != "xliff":
        raise InputError(f"the root element is <{get_local_name(root)}>, so the file is not XLIFF")
    names = qualify_name(root, "trans-unit"), qualify_name(root, "unit")
    return list(root.iter(*names, *_HEADER_DEFINITIONS))


def _get_major_version(container: Element) -> int:
    return 2 if get_local_name(container) == "unit" else 1


def _get_languages(container: Element) -> list[str]:
    """Return the source and target codes that apply to `container`; empty where not declared."""
    attributes = _LANGUAGE_ATTRIBUTES[_get_major_version(container)]
    return [get_inherited_attribute(container, attribute) or "" for attribute in attributes]


def _read_segments(
    unit: XliffUnit, source_language: str, target_language: str
) -> Iterator[TranslationUnit]:
    """Yield each segment of `unit` if both its texts are segmented, and otherwise all of it."""
    if unit.target is not None:
        target_language = target_language or unit.target.get(XML_LANG, "")
    for segment in unit.list_segments() if unit.target_markers else [unit.get_whole_segment()]:
        unit.wrap_markup(segment.source)
        rejection_reason = ""
        if segment.target is not None:
            unit.wrap_markup(segment.target)
            rejection_reason = unit.get_rejection_reason(segment)
        variants = {
            source_language: read_stored_variant(segment.source),
            target_language: read_stored_variant(segment.target),
        }
        yield create_translation_unit(unit.element.sourceline, variants, rejection_reason)


def _require_languages(container: Element, languages: Sequence[str]) -> None:
    """Raise `InputError` if a language declared for `container` is not that in `languages`."""
    declared_languages = _get_languages(container)
    for declared, expected in zip(declared_languages, languages, strict=True):
        if not declared or expected == UNDETERMINED_LANGUAGE:
            continue
        if not is_same_written_language(declared, expected):
            raise InputError(
                f"the file is from {declared_languages[0] or 'any language'} to"
                f" {declared_languages[1] or 'any language'}, but the model translates"
                f" {' to '.join(languages)}; use a model for the file's languages"
            )


def _declare_target_language(container: Element, language: str) -> None:
    """Set the target language of the file that holds `container`, unless it declares one."""
    version = _get_major_version(container)
    _, target_attribute = _LANGUAGE_ATTRIBUTES[version]
    _, declared_language = _get_languages(container)
    for element in container.iterancestors(_LANGUAGE_ELEMENTS[version]):
        element.set(target_attribute, declared_language or language)
