"""The translation loop that all XML formats share."""

import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Protocol

from hybridmt.errors import InputError
from hybridmt.formats.documents.protocol import SegmentTranslator, TaggedText
from hybridmt.formats.documents.xml_stream import (
    Element,
    UnitSelector,
    XmlStreamReader,
    rewrite_units,
)
from hybridmt.runtime.garbage_collection import pause_gc


class ReplaceableSegment(Protocol):
    """A part of a document whose text can be replaced, such as an `XmlSegment`."""

    @property
    def content(self) -> TaggedText:
        """The source text."""

    def replace_content(self, content: TaggedText) -> None:
        """Replace the text by `content`, which has the tags of `self.content`."""


@dataclass(frozen=True)
class PendingSegment:
    """A segment that holds source text, which its translation will replace."""

    segment: ReplaceableSegment
    commit: Callable[[TaggedText], None] = lambda _: None
    """Receives a successful translation, after the segment's content has been replaced by it.

    It inserts the segment into the document, and records the warnings and the match.
    """
    unit_id: str = ""
    """The identifier that the document gives the segment, if any."""
    sub_flows: Sequence[ReplaceableSegment] = ()
    """Texts within the segment's tags, such as an image's description, each translated alone."""


SegmentFinder = Callable[[Sequence[Element]], Iterable[PendingSegment | None]]
"""Yields the segments of a batch of units; None for each whose translation is to be preserved."""


def rewrite_segments(
    reader: XmlStreamReader,
    output: io.BufferedIOBase,
    translator: SegmentTranslator,
    select_units: UnitSelector,
    find_segments: SegmentFinder,
    required_content: str | None = None,
) -> int:
    """Copy the document of `reader` to `output`, with its segments translated by `translator`.

    `select_units` finds the units, and `find_segments` their segments. If `required_content` is
    given, a document without any segment raises an `InputError` that says it lacks that content.
    Returns the number of segments whose existing translation was preserved.
    """
    pending_count = preserved_count = 0

    @pause_gc()
    def translate_units(units: list[Element]) -> None:
        nonlocal pending_count, preserved_count
        with reader.annotate_errors():
            segments = list(find_segments(units))
        pending_segments = [pending for pending in segments if pending is not None]
        pending_count += len(pending_segments)
        preserved_count += len(segments) - len(pending_segments)
        if required_content and reader.is_complete and pending_count + preserved_count == 0:
            raise InputError(f"{reader.source_name} has no {required_content}")
        translate_segments(pending_segments, translator)

    rewrite_units(reader, select_units, translate_units, output)
    return preserved_count


def translate_segments(
    pending_segments: Sequence[PendingSegment], translator: SegmentTranslator
) -> None:
    """Translate `pending_segments` with `translator` in one batch, and commit those that succeed.

    A segment fails if one of its sub-flows does.
    """
    texts = [
        replace(flow.content, unit_id=pending.unit_id)
        for pending in pending_segments
        for flow in (pending.segment, *pending.sub_flows)
    ]
    results = iter(translator.translate_tagged_texts(texts))
    for pending in pending_segments:
        flows = (pending.segment, *pending.sub_flows)
        translations = [result for result in islice(results, len(flows)) if result is not None]
        if len(translations) < len(flows):
            continue
        for flow, translation in zip(flows, translations, strict=True):
            flow.replace_content(translation)
        translation = translations[0]
        if pending.sub_flows:
            warnings = [warning for result in translations for warning in result.warnings]
            translation = replace(translation, warnings=warnings, match=None)
        pending.commit(translation)


def insert_element(parent: Element, index: int, element: Element) -> None:
    """Insert `element` at `index` of `parent`, with the indentation of the first child."""
    indentation = parent.text if parent.text and parent.text.isspace() else None
    parent.insert(index, element)
    previous_element = element.getprevious()
    if previous_element is None:
        element.tail = indentation
    else:
        element.tail = previous_element.tail
        previous_element.tail = indentation


def remove_element(element: Element) -> None:
    """Remove `element` and the indentation before it from a parent that has no mixed content."""
    previous_element = element.getprevious()
    if previous_element is not None:
        previous_element.tail = element.tail
    element.getparent().remove(element)
