"""The review status of an XLIFF segment, in standard attributes and in those of CAT tools.

Trados, memoQ and Phrase each have their own status, which takes precedence over `state`. No
specification describes these; the names and values are those of files that the tools wrote.
"""

import re
from collections.abc import Set
from enum import Enum
from typing import NamedTuple

from hybridmt.formats.documents.protocol import SegmentMatch, TaggedText
from hybridmt.formats.documents.review_status import TRADOS_STATUSES, ReviewStatus
from hybridmt.formats.documents.xml_stream import Element


class Tool(Enum):
    """The CAT tools that have attributes on a unit, by their namespace."""

    MEMOQ = "MQXliff"
    PHRASE = "http://www.memsource.com/mxlf/2.0"


TRADOS_PREFIX = "{http://sdl.com/FileTypes/SdlXliff/1.0}"
_MEMOQ = f"{{{Tool.MEMOQ.value}}}"
_PHRASE = f"{{{Tool.PHRASE.value}}}"

_TOOLS_BY_NAMESPACE = {tool.value: tool for tool in Tool}
_MEMOQ_STATUSES = {
    "NotStarted": ReviewStatus.UNTRANSLATED,
    "MachineTranslated": ReviewStatus.MACHINE,
    "Rejected": ReviewStatus.REJECTED,
    "ManuallyConfirmed": ReviewStatus.CONFIRMED,
    "Reviewer1Confirmed": ReviewStatus.APPROVED,
    "Reviewer2Confirmed": ReviewStatus.APPROVED,
    "Proofread": ReviewStatus.APPROVED,
}
_MACHINE_ORIGINS = ("mt", "nmt", "amt")
_APPROVED_STATES = ("final", "signed-off", "reviewed")
_UNTRANSLATED_STATES = ("new", "needs-translation", "initial")
_LOCKED_VALUES = ("true", "yes", "1", "locked")
_MACHINE_PATTERN = re.compile(r"(?<![a-z])(?:n?mt|machine)(?![a-z])|^hybridmt:", re.IGNORECASE)
_DRAFT_PATTERN = re.compile(r"needs|draft|fuzzy|pre-?translated", re.IGNORECASE)

_STATE_QUALIFIERS = {"exact": "exact-match", "adapted": "fuzzy-match"}
_TOOL_NAME = "hybridmt"


class StatusHolder(NamedTuple):
    """The elements whose attributes hold the status of one segment."""

    unit: Element
    """A `<trans-unit>`, or a `<segment>` of XLIFF 2."""
    trados_segment: Element | None = None

    @property
    def is_locked(self) -> bool:
        """Whether a CAT tool has locked the segment."""
        return any(
            name.rpartition("}")[2] == "locked" and value.lower() in _LOCKED_VALUES
            for element in self
            if element is not None
            for name, value in element.items()
        )


def find_trados_segments(unit: Element) -> dict[str, Element]:
    """Return each `<sdl:seg>` of `unit`, by the `mid` of its segment marker."""
    return {
        segment.get("id", "").replace(" ", "_x0020_"): segment
        for definitions in unit.iterchildren(TRADOS_PREFIX + "seg-defs")
        for segment in definitions.iterchildren(TRADOS_PREFIX + "seg")
    }


def detect_tool(unit: Element) -> Tool | None:
    """Return the tool whose namespace is declared for `unit`, if there is one."""
    return next(filter(None, map(_TOOLS_BY_NAMESPACE.get, unit.nsmap.values())), None)


def read_status(holder: StatusHolder, target: Element | None) -> ReviewStatus:
    """Return the status that `holder` and the `<target>` element `target` give their segment."""
    return _read_tool_status(holder) or _read_standard_status(holder.unit, target)


def is_approved(holder: StatusHolder, target: Element) -> bool:
    """Return whether a tool's status in `holder`, or the state of `target`, is an approval."""
    statuses = (_read_tool_status(holder), _read_standard_status(holder.unit, target))
    return ReviewStatus.APPROVED in statuses


def _read_tool_status(holder: StatusHolder) -> ReviewStatus | None:
    """Return the status in the attributes of Trados, memoQ or Phrase; None if there are none."""
    unit, trados_segment = holder
    if trados_segment is not None:
        level, origin = trados_segment.get("conf"), trados_segment.get("origin")
        if level in TRADOS_STATUSES:
            return TRADOS_STATUSES[level]
        if origin == "source" or not (level or origin):
            return ReviewStatus.UNTRANSLATED
        return ReviewStatus.MACHINE if origin in _MACHINE_ORIGINS else ReviewStatus.DRAFT
    if memoq_status := unit.get(_MEMOQ + "status"):
        return _MEMOQ_STATUSES.get(memoq_status, ReviewStatus.DRAFT)
    # This is the number of the last workflow step that confirmed the segment.
    step = unit.get(_PHRASE + "confirmed")
    if step is None:
        return None
    if step in ("0", "false"):
        is_machine_output = unit.get(_PHRASE + "trans-origin") in _MACHINE_ORIGINS
        return ReviewStatus.MACHINE if is_machine_output else ReviewStatus.DRAFT
    return ReviewStatus.CONFIRMED if step in ("1", "true") else ReviewStatus.APPROVED


def _read_standard_status(unit: Element, target: Element | None) -> ReviewStatus:
    if target is None:
        return ReviewStatus.UNTRANSLATED
    state = target.get("state") or unit.get("state") or ""
    qualifier = target.get("state-qualifier") or unit.get("subState") or ""
    approved = unit.get("approved")
    if state in _UNTRANSLATED_STATES:
        return ReviewStatus.UNTRANSLATED
    if "reject" in state or (qualifier.startswith("rejected") and state not in _APPROVED_STATES):
        return ReviewStatus.REJECTED
    if state in _APPROVED_STATES or (approved == "yes" and not state.startswith("needs")):
        return ReviewStatus.APPROVED
    # An editor that confirms a suggestion changes the state, and commonly leaves the qualifier.
    if state == "translated" and qualifier in ("mt-suggestion", "fuzzy-match"):
        return ReviewStatus.CONFIRMED
    if _MACHINE_PATTERN.search(qualifier) or _MACHINE_PATTERN.search(state):
        return ReviewStatus.MACHINE
    if _DRAFT_PATTERN.search(f"{state} {qualifier}") or (approved == "no" and not state):
        return ReviewStatus.DRAFT
    return ReviewStatus.CONFIRMED if state == "translated" else ReviewStatus.UNSPECIFIED


def write_tool_status(holder: StatusHolder, tool: Tool | None, match: SegmentMatch | None) -> None:
    """Mark the segment of `holder` as unconfirmed, in the attributes of Trados or of `tool`.

    It is marked as a memory match if `match` supplied the text, and otherwise as machine output.
    """
    unit, trados_segment = holder
    percent = match.percent if match and match.is_stored_text else None
    origin = "mt" if percent is None else "tm"
    if trados_segment is not None:
        for name in ("percent", "text-match", "struct-match"):
            trados_segment.attrib.pop(name, None)
        trados_segment.attrib.update(
            {"conf": "Draft", "origin": origin, "origin-system": _TOOL_NAME}
        )
        if percent is not None:
            trados_segment.set("percent", str(percent))
    elif tool is Tool.MEMOQ:
        for name in ("percent", "segmentproofread"):
            unit.attrib.pop(_MEMOQ + name, None)
        unit.set(_MEMOQ + "status", "MachineTranslated" if percent is None else "PreTranslated")
        if percent is not None:
            unit.set(_MEMOQ + "percent", str(percent))
    elif tool is Tool.PHRASE:
        unit.attrib.pop(_PHRASE + "trans-origin-detail", None)
        unit.set(_PHRASE + "confirmed", "0")
        unit.set(_PHRASE + "trans-origin", origin)
        for name in ("score", "gross-score"):
            unit.set(_PHRASE + name, str((percent or 0) / 100))


def write_version_1_state(
    unit: Element, target: Element, matches: Set[SegmentMatch | None]
) -> None:
    """Mark the `target` of the `<trans-unit>` `unit` for review.

    Its qualifier describes the most distant of `matches`, which are those of its new segments.
    """
    qualifier = "mt-suggestion"
    if all(match and match.is_stored_text for match in matches):
        is_exact = all(match and match.kind == "exact" for match in matches)
        qualifier = _STATE_QUALIFIERS["exact" if is_exact else "adapted"]
    target.set("state", "needs-review-translation")
    target.set("state-qualifier", qualifier)
    if unit.get("approved") == "yes":
        unit.set("approved", "no")


def write_version_2_state(segment: Element, translation: TaggedText) -> None:
    """Mark the XLIFF 2 `segment` as translated, with a `subState` that describes `translation`."""
    match = translation.match
    sub_state = _STATE_QUALIFIERS.get(match.kind if match else "", "mt")
    segment.set("state", "translated")
    segment.set("subState", f"{_TOOL_NAME}:{'failed-check' if translation.warnings else sub_state}")
