"""The units of an XLIFF file and their segments. See `xliff` for the terms."""

from collections.abc import Mapping
from typing import NamedTuple

from hybridmt.formats.documents import xliff_markup
from hybridmt.formats.documents.xliff_status import (
    StatusHolder,
    Tool,
    detect_tool,
    find_trados_segments,
    read_status,
)
from hybridmt.formats.documents.xml_stream import (
    Element,
    get_local_name,
    is_translation_disabled,
    qualify_name,
)

_CATALOG_HEADER_TYPE = "x-gettext-domain-header"


class XliffSegment(NamedTuple):
    """A source and its existing target: two segment markers, or the texts of a whole unit."""

    source: Element
    target: Element | None
    holder: StatusHolder
    marker_id: str = ""


class XliffUnit:
    """The `<trans-unit>` or `<segment>` `element`, whose text is in `source`.

    `segment_id` distinguishes it from the other units in its container, if there are any.
    `open_ranges` are the annotations of `translate` that earlier units left open.
    """

    def __init__(
        self, element: Element, source: Element, segment_id: str, open_ranges: Mapping[str, str]
    ) -> None:
        self.element = element
        self.source = source
        self.segment_id = segment_id
        self.is_version_1 = get_local_name(element) == "trans-unit"
        self.target = _find_child(element, "target")
        self.source_markers = get_segment_markers(source)
        self.target_markers = get_segment_markers(self.target) if self.source_markers else {}
        self.is_translatable = not (
            is_translation_disabled(element) or element.get("restype") == _CATALOG_HEADER_TYPE
        )
        self.tool = detect_tool(element)
        self._open_ranges = open_ranges

    @property
    def has_translatable_range(self) -> bool:
        """Whether part of the source is marked `translate="yes"`."""
        return "yes" in self._open_ranges.values() or any(
            element.get("translate") == "yes" for element in self.source.iterdescendants("*")
        )

    def get_whole_segment(self) -> XliffSegment:
        """Return the whole unit as one segment."""
        return XliffSegment(self.source, self.target, StatusHolder(self.element))

    def list_segments(self) -> list[XliffSegment]:
        """Return a segment for each marker in the source, or else the whole unit."""
        if not self.source_markers:
            return [self.get_whole_segment()]
        trados_segments = find_trados_segments(self.element)
        return [
            XliffSegment(
                marker,
                self.target_markers.get(marker_id),
                StatusHolder(self.element, trados_segments.get(marker_id)),
                marker_id,
            )
            for marker_id, marker in self.source_markers.items()
        ]

    def get_rejection_reason(self, segment: XliffSegment) -> str:
        """Return why the target of `segment` is not a confirmed translation; empty if it is."""
        if self.target is not None and self.target.get("equiv-trans") == "no":
            return "marked as not a direct translation"
        return read_status(segment.holder, self.target).rejection_reason

    def wrap_markup(self, content: Element) -> None:
        """Add the temporary elements of `xliff_markup` to `content`, a text of this unit."""
        xliff_markup.wrap_text_codes(content, has_phrase_codes=self.tool is Tool.PHRASE)
        xliff_markup.wrap_ranges(content, self._open_ranges, self.is_translatable)


def list_units(container: Element) -> list[XliffUnit]:
    """Return those units of `container` that have a source."""
    if get_local_name(container) == "trans-unit":
        source = _find_child(container, "seg-source")
        if source is None or not (source.text or len(source)):
            source = _find_child(container, "source")
        return [] if source is None else [XliffUnit(container, source, "", {})]
    segment_name = qualify_name(container, "segment")
    children = list(container.iterchildren(segment_name, qualify_name(container, "ignorable")))
    has_several_segments = sum(child.tag == segment_name for child in children) > 1
    units: list[XliffUnit] = []
    open_ranges: Mapping[str, str] = {}
    for child in children:
        source = _find_child(child, "source")
        if source is None:
            continue
        if child.tag == segment_name:
            segment_id = child.get("id", str(len(units) + 1)) if has_several_segments else ""
            units.append(XliffUnit(child, source, segment_id, open_ranges))
        open_ranges = xliff_markup.find_open_ranges(source, open_ranges)
    return units


def get_segment_markers(content: Element | None) -> dict[str, Element]:
    """Return the segment markers in the source or target `content`, by their `mid` attribute.

    A marker without a unique `mid` is identified by its position.
    """
    markers: dict[str, Element] = {}
    if content is None or len(content) == 0:
        return markers
    for marker in content.iter("{*}mrk"):
        if marker.get("mtype") == "seg":
            marker_id = marker.get("mid")
            is_unique = marker_id and marker_id not in markers
            markers[marker_id if is_unique else f"#{len(markers) + 1}"] = marker
    return markers


def _find_child(parent: Element, name: str) -> Element | None:
    return next(parent.iterchildren(qualify_name(parent, name)), None)
