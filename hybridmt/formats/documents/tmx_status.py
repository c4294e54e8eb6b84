"""The origin and the review status of a TMX variant, in its attributes and properties."""

import re
from collections.abc import Sequence
from datetime import datetime

from hybridmt.formats.documents.protocol import TaggedText, describe_match
from hybridmt.formats.documents.review_status import TRADOS_STATUSES, ReviewStatus
from hybridmt.formats.documents.xml_rewriter import insert_element, remove_element
from hybridmt.formats.documents.xml_stream import Element, qualify_name

_TOOL_NAME = "hybridmt"
_MACHINE_USER = "MT!"
"""The user ID by which CAT tools recognize machine output."""
_MACHINE_PATTERN = re.compile(r"mt!.*|!mt.*|n?mt|machine(?:[ _-]?translat\w+)?", re.IGNORECASE)
_WARNING_PROPERTY_TYPE = "x-hybridmt-failed-check"
_MATCH_PROPERTY_TYPE = "x-hybridmt-match"
_STATUS_PROPERTY_TYPE = "x-confirmationlevel"
_ORIGIN_PROPERTY_TYPE = "x-origin"


def read_status(element: Element) -> ReviewStatus | None:
    """Return the status that the `<tuv>` or `<tu>` `element` itself states, if any."""
    properties = {
        child.get("type", "").lower(): (child.text or "").strip()
        for child in element.iterchildren("{*}prop")
    }
    if level := properties.get(_STATUS_PROPERTY_TYPE):
        return TRADOS_STATUSES.get(level, ReviewStatus.DRAFT)
    if editor := element.get("changeid"):
        if _MACHINE_PATTERN.fullmatch(editor):
            return ReviewStatus.MACHINE
        if editor != element.get("creationid"):
            return ReviewStatus.CONFIRMED
    origins = (element.get("creationid", ""), properties.get(_ORIGIN_PROPERTY_TYPE, ""))
    if element.get("creationtool") == _TOOL_NAME or any(map(_MACHINE_PATTERN.fullmatch, origins)):
        return ReviewStatus.MACHINE
    return None


def read_timestamp(element: Element) -> float | None:
    """Return when the `<tuv>` or `<tu>` `element` was last changed, in seconds since 1970."""
    date = element.get("changedate") or element.get("creationdate")
    if not date:
        return None
    try:
        return datetime.fromisoformat(date.removesuffix("Z") + "Z").timestamp()
    except ValueError:
        return None


def write_status(segment: Element, translation: TaggedText) -> None:
    """Mark the `<tuv>` of `segment` as hybridmt's output, with the match and the warnings."""
    variant = segment.getparent()
    for name in ("changeid", "changedate", "creationid", "creationdate", "creationtoolversion"):
        variant.attrib.pop(name, None)
    variant.set("creationtool", _TOOL_NAME)
    match = translation.match
    if match is None or not match.is_stored_text:
        variant.set("creationid", _MACHINE_USER)
    _replace_properties(segment, _STATUS_PROPERTY_TYPE, [])
    _replace_properties(segment, _MATCH_PROPERTY_TYPE, [describe_match(match)] if match else [])
    _replace_properties(segment, _WARNING_PROPERTY_TYPE, translation.warnings)


def _replace_properties(segment: Element, property_type: str, values: Sequence[str]) -> None:
    """Replace the properties of `property_type` in the `<tuv>` of `segment` by `values`."""
    variant = segment.getparent()
    for element in list(variant.iterchildren("{*}prop")):
        if element.get("type", "").lower() == property_type:
            remove_element(element)
    for value in values:
        element = variant.makeelement(qualify_name(variant, "prop"), type=property_type)
        element.text = value
        insert_element(variant, variant.index(segment), element)
