"""How each XML format records failed checks. The samples are model-written."""

import pytest
from lxml import etree
from support.documents import (
    FLAGGED_WORD,
    WARNING,
    XLIFF_1_TEMPLATE,
    XLIFF_2_TEMPLATE,
    translate_document_text,
)

from hybridmt.formats.documents import xml_stream

FLAGGED_SOURCE = f"<source>Rohr {FLAGGED_WORD}</source>"
FLAGGED_SEGMENT = f"<segment>{FLAGGED_SOURCE}</segment>"
XLIFF_1 = XLIFF_1_TEMPLATE.format(
    f"""<trans-unit id="1">
    {FLAGGED_SOURCE}
    <note from="Ann">Mine</note>
    <x:extension/>
  </trans-unit>"""
)
XLIFF_2 = XLIFF_2_TEMPLATE.format(
    f"""<unit id="1">
    <x:extension xmlns:x="urn:x"/>
    <originalData><data id="d">b</data></originalData>
    {FLAGGED_SEGMENT}
  </unit>"""
)
TMX = f"""<tmx version="1.4"><header srclang="de"/><body><tu>
  <tuv xml:lang="de"><seg>Rohr {FLAGGED_WORD}</seg></tuv>
  <tuv xml:lang="en"><prop type="x-user">Mine</prop><seg/></tuv>
</tu></body></tmx>"""
DOCUMENTS = [("1.xlf", XLIFF_1), ("2.xlf", XLIFF_2), ("a.tmx", TMX)]


@pytest.fixture
def find_elements(tmp_path):
    """A function that translates a document, and returns its elements that have `name`."""

    def translate_and_find(document, name, file_name="a.xlf"):
        output = translate_document_text(tmp_path / file_name, document)
        return list(etree.XML(output.encode()).iter(f"{{*}}{name}"))

    return translate_and_find


def list_child_names(element):
    return [etree.QName(child).localname for child in element]


def test_xliff_1_note_stands_between_the_target_and_extensions(find_elements):
    (unit,) = find_elements(XLIFF_1, "trans-unit")
    assert list_child_names(unit) == ["source", "target", "note", "note", "extension"]
    assert (unit[3].text, unit[3].attrib) == (WARNING, {"from": "hybridmt", "annotates": "target"})


def test_xliff_2_notes_stand_between_extensions_and_original_data(find_elements):
    (unit,) = find_elements(XLIFF_2, "unit")
    assert list_child_names(unit) == ["extension", "notes", "originalData", "segment"]
    assert [note.text for note in unit[1]] == [WARNING]
    assert unit[3].attrib == {"state": "translated", "subState": "hybridmt:failed-check"}


def test_xliff_2_note_joins_existing_notes_and_names_its_segment(find_elements):
    segments = f'<segment><source>Rohr</source></segment>{FLAGGED_SEGMENT}<segment id="s">'
    unit = f"<unit><notes><note>Mine</note></notes>{segments}{FLAGGED_SOURCE}</segment></unit>"
    (notes,) = find_elements(XLIFF_2_TEMPLATE.format(unit), "notes")
    expected = ["Mine", f"Segment 2: {WARNING}", f"Segment s: {WARNING}"]
    assert [note.text for note in notes] == expected


def test_xliff_2_unit_keeps_its_notes_across_batches(find_elements, monkeypatch):
    monkeypatch.setattr(xml_stream, "_BLOCK_BYTES", 50)
    document = XLIFF_2_TEMPLATE.format(f"<unit>{FLAGGED_SEGMENT * 4}</unit>" * 3)
    assert [len(notes) for notes in find_elements(document, "notes")] == [4, 4, 4]


def test_note_on_a_preserved_segment_of_the_same_unit_remains(find_elements):
    markers = '<mrk mtype="seg" mid="1">{}</mrk><mrk mtype="seg" mid="2">{}</mrk>'
    generated_note = '<note from="hybridmt" annotates="target">Segment {}: old</note>'
    unit = f"""<trans-unit id="1"><source/>
    <seg-source>{markers.format("Rohr", FLAGGED_WORD)}</seg-source>
    <target>{markers.format("Edited", "")}</target>
    {generated_note.format(1)}{generated_note.format(2)}
    </trans-unit>"""
    notes = find_elements(XLIFF_1_TEMPLATE.format(unit), "note")
    assert [note.text for note in notes] == ["Segment 1: old", f"Segment 2: {WARNING}"]


def test_tmx_property_precedes_the_segment(find_elements):
    _, variant = find_elements(TMX, "tuv", "a.tmx")
    assert list_child_names(variant) == ["prop", "prop", "seg"]
    assert (variant[1].get("type"), variant[1].text) == ("x-hybridmt-failed-check", WARNING)


@pytest.mark.parametrize(("name", "document"), DOCUMENTS, ids=dict(DOCUMENTS))
@pytest.mark.parametrize("overwrite", [False, True])
def test_rerun_changes_nothing(tmp_path, name, document, overwrite):
    output = translate_document_text(tmp_path / name, document)
    assert translate_document_text(tmp_path / name, output, overwrite=overwrite) == output


@pytest.mark.parametrize(("name", "document"), DOCUMENTS, ids=dict(DOCUMENTS))
def test_passing_translation_removes_only_the_earlier_warnings(tmp_path, name, document):
    def correct_source(text):
        return text.replace(f"Rohr {FLAGGED_WORD}", "Rohr")

    flagged_output = translate_document_text(tmp_path / name, document)
    output = translate_document_text(
        tmp_path / name, correct_source(flagged_output), overwrite=True
    )
    assert output == translate_document_text(tmp_path / name, correct_source(document))
    assert "check" not in output


def test_generic_xml_is_not_marked(tmp_path):
    output = translate_document_text(tmp_path / "a.xml", f"<p>Rohr {FLAGGED_WORD}</p>", xpath="//p")
    assert output.endswith(f"\n<p>pipe {FLAGGED_WORD}</p>\n")
