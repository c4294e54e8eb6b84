"""Filling the targets of XLIFF. The samples are model-written."""

import pytest
from lxml import etree
from support.documents import (
    FAILING_WORD,
    SOURCE_SENTENCE,
    TARGET_SENTENCE,
    XLIFF_1_TEMPLATE,
    XLIFF_2_TEMPLATE,
    find_element_contents,
    translate_document_text,
)

from hybridmt import InputError

PARTLY_TRANSLATED_XLIFF = XLIFF_1_TEMPLATE.format(
    f"""<trans-unit id="1"><source>{SOURCE_SENTENCE}</source><note>n</note></trans-unit>
  <trans-unit id="2"><source>{SOURCE_SENTENCE}</source><target>Edited</target></trans-unit>
  <group translate="no">
  <trans-unit id="3"><source>{SOURCE_SENTENCE}</source></trans-unit></group>"""
)


def canonicalize_xml(text):
    return etree.tostring(etree.XML(text.encode()), method="c14n")


def format_segments(first_text, second_text):
    return (
        f'<mrk mtype="seg" mid="1">{first_text}</mrk> <mrk mtype="seg" mid="2">{second_text}</mrk>'
    )


def test_only_new_targets_and_target_language_are_added(tmp_path):
    states = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
    expected = PARTLY_TRANSLATED_XLIFF.replace(
        "<note>", f"<target {states}>{TARGET_SENTENCE}</target><note>"
    ).replace('"7"', '"7" target-language="en"')
    output = translate_document_text(tmp_path / "a.xlf", PARTLY_TRANSLATED_XLIFF)
    assert canonicalize_xml(output) == canonicalize_xml(expected)


def test_overwrite_replaces_existing_targets(tmp_path):
    output = translate_document_text(tmp_path / "a.xlf", PARTLY_TRANSLATED_XLIFF, overwrite=True)
    assert find_element_contents("target", output) == [TARGET_SENTENCE] * 2


@pytest.mark.parametrize(
    ("old_target", "expected_target"),
    [
        ("", format_segments(TARGET_SENTENCE, TARGET_SENTENCE)),
        (format_segments("Edited", ""), format_segments("Edited", TARGET_SENTENCE)),
    ],
    ids=["empty", "partly translated"],
)
def test_only_empty_segments_of_segmented_unit_are_filled(tmp_path, old_target, expected_target):
    segments = format_segments(SOURCE_SENTENCE, SOURCE_SENTENCE)
    text = XLIFF_1_TEMPLATE.format(
        f'<trans-unit id="1"><source>x</source><seg-source>{segments}</seg-source>'
        f"<target>{old_target}</target></trans-unit>"
    )
    output = translate_document_text(tmp_path / "a.sdlxliff", text)
    assert find_element_contents("target", output) == [expected_target]


def test_failed_segment_gets_no_target(tmp_path):
    text = XLIFF_1_TEMPLATE.format(
        f'<trans-unit id="1"><source>Rohr<x ctype="lb"/>{FAILING_WORD}</source></trans-unit>'
        '<trans-unit id="2"><source>Hebel</source></trans-unit>'
    )
    output = translate_document_text(tmp_path / "a.xlf", text)
    assert find_element_contents("target", output) == ["lever"]


def test_xliff_2_fills_missing_and_initial_targets(tmp_path):
    source = 'Das <pc id="1">Rohr</pc> hier das <sc id="2"/>Hebel<ec startRef="2"/> prüft.'
    expected = 'The <pc id="1">pipe</pc> here checks the <sc id="2"/>lever<ec startRef="2"/>.'
    text = XLIFF_2_TEMPLATE.format(
        f"""<unit id="1"><segment><source>{source}</source></segment>
<ignorable><source> </source></ignorable>
<segment state="initial"><source>{SOURCE_SENTENCE}</source>
<target>{SOURCE_SENTENCE}</target></segment>
<segment state="final"><source>{SOURCE_SENTENCE}</source><target>Edited</target></segment></unit>"""
    )
    output = translate_document_text(tmp_path / "a.xliff", text)
    assert find_element_contents("target", output) == [expected, TARGET_SENTENCE, "Edited"]
    assert 'trgLang="en"' in output
    assert output.count('state="translated"') == 2


def test_file_in_other_language_is_rejected(tmp_path):
    text = XLIFF_2_TEMPLATE.format("<unit><segment><source>Tuyau</source></segment></unit>")
    with pytest.raises(InputError, match=r"a\.xlf: the file is from fr to any language"):
        translate_document_text(tmp_path / "a.xlf", text.replace('"de"', '"fr"'))
