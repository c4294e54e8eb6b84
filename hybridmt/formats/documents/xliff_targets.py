"""Decides which XLIFF segments get a new target, and writes these targets with their status."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial

from hybridmt.formats.documents.protocol import SegmentMatch, TaggedText, describe_match
from hybridmt.formats.documents.review_status import ReviewStatus
from hybridmt.formats.documents.xliff_markup import (
    CodeKey,
    count_codes,
    remove_codes,
    unwrap_markup,
)
from hybridmt.formats.documents.xliff_notes import replace_notes
from hybridmt.formats.documents.xliff_status import (
    is_approved,
    read_status,
    write_tool_status,
    write_version_1_state,
    write_version_2_state,
)
from hybridmt.formats.documents.xliff_units import (
    XliffSegment,
    XliffUnit,
    get_segment_markers,
    list_units,
)
from hybridmt.formats.documents.xml_inline import (
    XmlSegment,
    clear_content,
    extract_plain_text,
    replace_element,
)
from hybridmt.formats.documents.xml_rewriter import PendingSegment
from hybridmt.formats.documents.xml_stream import XML_LANG, Element, qualify_name


def find_pending_segments(container: Element, overwrite: bool) -> Iterator[PendingSegment | None]:
    """Yield the segments of `container`; None for each that stays as it is.

    With `overwrite`, only locked and approved segments stay.
    """
    writers = [
        _TargetWriter(unit, container, overwrite)
        for unit in list_units(container)
        if unit.is_translatable or unit.has_translatable_range
    ]
    moved_codes: Counter[CodeKey] = Counter()
    if any(writer.pending_segments for writer in writers):
        for writer in writers:
            moved_codes.update(writer.count_surplus_codes())
    for writer in writers:
        yield from [None] * writer.preserved_count
        for segment in writer.pending_segments:
            yield writer.create_pending(segment, moved_codes)


class _TargetWriter:
    """Selects the segments of `unit` to translate, given `overwrite`, and writes their targets.

    The document changes only when a translation is committed. Notes go to `container`.
    """

    def __init__(self, unit: XliffUnit, container: Element, overwrite: bool) -> None:
        self._unit = unit
        self._container = container
        self._overwrite = overwrite
        self._target = unit.target
        self._target_markers = unit.target_markers
        self._matches: set[SegmentMatch | None] = set()
        segments = unit.list_segments()
        self.pending_segments = self._select_segments(segments)
        self.preserved_count = len(segments) - len(self.pending_segments)
        if self.pending_segments and unit.source_markers and self._needs_new_markers():
            self._create_segmented_target()

    def count_surplus_codes(self) -> Counter[CodeKey]:
        """Count the codes in the parts of the target that stay, beyond those in their source."""
        if self._target is None or (self.pending_segments and not self._unit.source_markers):
            return Counter()
        counts = count_codes(self._target)
        counts.subtract(count_codes(self._unit.source))
        for segment in self.pending_segments:
            counts.subtract(count_codes(self._target_markers[segment.marker_id]))
            counts.update(count_codes(segment.source))
        return +counts

    def create_pending(
        self, segment: XliffSegment, moved_codes: Counter[CodeKey]
    ) -> PendingSegment:
        """Return a copy of `segment` to translate. Its target will omit `moved_codes`."""
        content = deepcopy(segment.source) if segment.marker_id else self._copy_source()
        self._unit.wrap_markup(content)
        xml_segment = XmlSegment(content, original=segment.source)
        segment_id = segment.marker_id or self._unit.segment_id
        unit_id = "/".join(filter(None, [self._container.get("id"), segment_id]))
        commit = partial(self._commit_segment, segment, content, moved_codes)
        return PendingSegment(xml_segment, commit, unit_id, xml_segment.list_sub_flows())

    def _select_segments(self, segments: Sequence[XliffSegment]) -> list[XliffSegment]:
        """Return those of `segments` that are to be translated."""
        unit = self._unit
        if unit.source_markers and self._has_unmatched_text():
            # The existing text cannot be assigned to segments, so it is replaced whole or stays.
            is_frozen = any(map(self._is_frozen, segments))
            if is_frozen or self._must_preserve(unit.get_whole_segment()):
                return []
            return list(segments)
        return [segment for segment in segments if not self._must_preserve(segment)]

    def _is_frozen(self, segment: XliffSegment) -> bool:
        """Return whether `segment` is locked or approved."""
        target = self._unit.target
        return segment.holder.is_locked or (
            target is not None and is_approved(segment.holder, target)
        )

    def _must_preserve(self, segment: XliffSegment) -> bool:
        """Return whether `segment` is frozen, or has a translation that is not to be replaced."""
        if self._is_frozen(segment):
            return True
        if self._overwrite or segment.target is None:
            return False
        if not (segment.target.text or len(segment.target)):
            return False
        status = read_status(segment.holder, self._unit.target)
        if target_text := extract_plain_text(segment.target):
            # An XLIFF 2 segment without a state is in the state "initial".
            is_initial = status is ReviewStatus.UNSPECIFIED and not self._unit.is_version_1
            if status is ReviewStatus.UNTRANSLATED or is_initial:
                return target_text != extract_plain_text(segment.source)
            return True
        has_codes = len(segment.target) > 0
        return has_codes and (
            status is ReviewStatus.CONFIRMED or not extract_plain_text(segment.source)
        )

    def _has_unmatched_text(self) -> bool:
        """Return whether the target is segmented unlike the source, and has text of its own."""
        unit = self._unit
        return unit.source_markers.keys() != unit.target_markers.keys() and self._has_loose_text()

    def _has_loose_text(self) -> bool:
        """Return whether the target has text outside the markers that the source has too."""
        if self._unit.target is None:
            return False
        target = deepcopy(self._unit.target)
        for marker_id, marker in get_segment_markers(target).items():
            if marker_id in self._unit.source_markers:
                clear_content(marker)
        return bool(extract_plain_text(target))

    def _needs_new_markers(self) -> bool:
        """Return whether the content around the target's markers must be taken from the source."""
        if self._unit.source_markers.keys() != self._unit.target_markers.keys():
            return True
        return not self.preserved_count and not self._has_loose_text()

    def _create_segmented_target(self) -> None:
        """Create a detached target with the structure of the source, and the existing segments."""
        self._target = self._copy_source()
        self._target_markers = get_segment_markers(self._target)
        for marker_id, marker in self._target_markers.items():
            if marker_id in self._unit.target_markers:
                self._target_markers[marker_id] = deepcopy(self._unit.target_markers[marker_id])
                replace_element(marker, self._target_markers[marker_id])
            else:
                clear_content(marker)

    def _copy_source(self) -> Element:
        """Return a detached `<target>` that copies the source, with any old target's attributes."""
        target = deepcopy(self._unit.source)
        target.tag = qualify_name(target, "target")
        target.attrib.pop(XML_LANG, None)
        if self._unit.target is not None:
            target.attrib.update(self._unit.target.attrib)
        return target

    def _commit_segment(
        self,
        segment: XliffSegment,
        content: Element,
        moved_codes: Counter[CodeKey],
        translation: TaggedText,
    ) -> None:
        """Insert `content`, which holds the `translation` of `segment`, and record its status."""
        if moved_codes:
            remove_codes(content, moved_codes)
        unwrap_markup(content)
        if segment.marker_id:
            replace_element(self._target_markers[segment.marker_id], content)
        else:
            self._target = content
        self._attach_target()
        has_text = len(content) == 0 and content.text and content.text.strip()
        if self.preserved_count and not (has_text or extract_plain_text(content)):
            return  # Copied codes are no reason to relabel the translations beside them.
        self._write_status(segment, translation)
        notes = [describe_match(translation.match)] if translation.match else []
        segment_id = segment.marker_id or self._unit.segment_id
        replace_notes(self._container, segment_id, [*notes, *translation.warnings])

    def _attach_target(self) -> None:
        """Insert the target into the unit, unless it is there already."""
        unit, target = self._unit, self._target
        assert target is not None
        if target.getparent() is not None:
            return
        if unit.target is not None:
            replace_element(unit.target, target)
            return
        anchor = unit.source
        next_element = anchor.getnext()
        if next_element is not None and next_element.tag == qualify_name(anchor, "seg-source"):
            anchor = next_element
        anchor.addnext(target)
        target.tail = anchor.tail
        anchor.tail = unit.element.text

    def _write_status(self, segment: XliffSegment, translation: TaggedText) -> None:
        unit = self._unit
        if not unit.is_version_1:
            write_version_2_state(unit.element, translation)
            return
        write_tool_status(segment.holder, unit.tool, translation.match)
        # The state of a target covers all its segments, while Trados has a status for each.
        if segment.holder.trados_segment is None or not self.preserved_count:
            self._matches.add(translation.match)
            write_version_1_state(unit.element, self._target, self._matches)
