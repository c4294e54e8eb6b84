"""The notes that record the memory match and the failed checks of a segment in XLIFF 1.2 and 2."""

from collections.abc import Sequence

from hybridmt.formats.documents.xml_rewriter import insert_element, remove_element
from hybridmt.formats.documents.xml_stream import Element, get_local_name, qualify_name

# These attributes also identify the notes that hybridmt wrote.
_VERSION_1_ATTRIBUTES = {"from": "hybridmt", "annotates": "target"}
_VERSION_2_ATTRIBUTES = {"category": "hybridmt", "appliesTo": "target"}
# In an XLIFF 2 unit, the notes follow the elements of modules and extensions, and precede these.
_ELEMENTS_AFTER_NOTES = ("originalData", "segment", "ignorable")


def replace_notes(unit: Element, segment_id: str, messages: Sequence[str]) -> None:
    """Replace hybridmt's notes on one segment of `unit` by a note for each of `messages`.

    `unit` is a `<trans-unit>` with a `<target>`, or a `<unit>`. Notes belong to the whole unit, so
    their text starts with `segment_id`, which is empty if the unit is not divided into segments.
    """
    prefix = f"Segment {segment_id}: " if segment_id else ""
    texts = [prefix + message for message in messages]
    if get_local_name(unit) == "trans-unit":
        _remove_generated_notes(unit, _VERSION_1_ATTRIBUTES, prefix)
        if not texts:
            return
        # The notes of a unit follow its target, and precede the elements of extensions.
        anchors = unit.iterchildren(qualify_name(unit, "target"), qualify_name(unit, "note"))
        *_, anchor = anchors
        _insert_notes(unit, unit.index(anchor) + 1, _VERSION_1_ATTRIBUTES, texts)
        return
    notes = unit.find(qualify_name(unit, "notes"))
    if notes is None:
        if not texts:
            return
        notes = unit.makeelement(qualify_name(unit, "notes"))
        anchors = unit.iterchildren(*(qualify_name(unit, name) for name in _ELEMENTS_AFTER_NOTES))
        insert_element(unit, unit.index(next(anchors)), notes)
    _remove_generated_notes(notes, _VERSION_2_ATTRIBUTES, prefix)
    _insert_notes(notes, len(notes), _VERSION_2_ATTRIBUTES, texts)
    if len(notes) == 0:  # An empty <notes> is invalid.
        remove_element(notes)


def _remove_generated_notes(parent: Element, attributes: dict[str, str], prefix: str) -> None:
    """Remove the notes in `parent` that have `attributes`, and whose text starts with `prefix`."""
    for note in list(parent.iterchildren(qualify_name(parent, "note"))):
        is_generated = attributes.items() <= set(note.items())
        if is_generated and (note.text or "").startswith(prefix):
            remove_element(note)


def _insert_notes(
    parent: Element, index: int, attributes: dict[str, str], texts: Sequence[str]
) -> None:
    """Insert a note with `attributes` for each of `texts` into `parent`, starting at `index`."""
    for note_index, text in enumerate(texts, index):
        note = parent.makeelement(qualify_name(parent, "note"), attributes)
        note.text = text
        insert_element(parent, note_index, note)
