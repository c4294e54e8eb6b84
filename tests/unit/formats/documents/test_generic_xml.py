"""Translating XML elements that an XPath expression selects. The samples are model-written."""

import pytest
from support.documents import SOURCE_SENTENCE, TARGET_SENTENCE, translate_document_text

from hybridmt import InputError

PATENT_TEMPLATE = """<?xml version="1.0"?>
<!DOCTYPE patent [<!ENTITY external SYSTEM "external.txt">]>
<patent xmlns="urn:p" xmlns:m="urn:m"><id><![CDATA[Rohr & Co]]></id>{}<end/></patent>"""
BODY_TEMPLATE = (
    '<p n="1">{0}</p>\n<s><claim>{0}<claim>{0}</claim>{0}</claim><p n="2">{1}</p></s>' * 5
    + '<p n="3">{2}</p>'
)
SOURCE_PATENT = PATENT_TEMPLATE.format(
    BODY_TEMPLATE.format(
        SOURCE_SENTENCE,
        "Das &external; hier das <b>Rohr</b> prüft.",
        "Das Rohr hier das <m:f>Hebel</m:f> prüft.",
    )
)
EXPECTED_PATENT = PATENT_TEMPLATE.format(
    BODY_TEMPLATE.format(
        TARGET_SENTENCE,
        "The &external; here checks the <b>pipe</b>.",
        "The pipe here checks the <m:f>Hebel</m:f>.",
    )
)


@pytest.mark.parametrize("xpath", ["//p|//claim", "//p[@n and not(@skip)] | //claim"])
def test_selected_elements_are_translated_across_blocks(tmp_path, monkeypatch, xpath):
    monkeypatch.setattr("hybridmt.formats.documents.xml_stream._BLOCK_BYTES", 70)
    output = translate_document_text(tmp_path / "a.xml", SOURCE_PATENT, xpath=xpath, keep="//m:f")
    assert output.partition("<patent")[2] == EXPECTED_PATENT.partition("<patent")[2] + "\n"


def test_external_entity_is_preserved_and_not_expanded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "external.txt").write_text("EXPANDED")
    output = translate_document_text(tmp_path / "a.xml", SOURCE_PATENT, xpath="//p")
    assert '<!ENTITY external SYSTEM "external.txt">' in output
    assert "EXPANDED" not in output


@pytest.mark.parametrize(
    ("text", "xpath", "expected_message"),
    [
        ("<a><p>x</a>", "//p", "cannot be read as XML"),
        ("", "//p", "cannot be read as XML"),
        pytest.param("<a>" * 5000, "//p", "depth", id="deep nesting"),
        ("<a/>", "//p", "has no translatable element that matches the XPath '//p'"),
        ("<a b='c'/>", "//@b", "must select elements"),
        ("<a/>", "//[", "cannot be evaluated"),
        ("<a/>", "", "--xpath"),
    ],
)
def test_invalid_input_is_rejected_with_file_name(tmp_path, text, xpath, expected_message):
    with pytest.raises(InputError, match=rf"a\.xml.*{expected_message}"):
        translate_document_text(tmp_path / "a.xml", text, xpath=xpath)
