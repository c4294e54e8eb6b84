"""Reading TMX, and adding the target language to it. The samples are model-written."""

import pytest
from support.documents import find_element_contents, translate_document_text

from hybridmt import InputError
from hybridmt.formats.bilingual_files import read_sentence_pairs

TMX = """<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="DE"/><body>
<tu><tuv xml:lang="de-AT"><seg>Das <hi>Rohr</hi> hier das Hebel prüft.</seg></tuv></tu>
<tu><tuv xml:lang="DE"><seg>Rohr</seg></tuv><tuv xml:lang="en-US"><seg>Edited</seg></tuv></tu>
</body></tmx>"""
FIRST_TRANSLATION = "The <hi>pipe</hi> here checks the lever."


def test_missing_variant_is_added_to_utf_16_file(tmp_path):
    output = translate_document_text(tmp_path / "a.tmx", TMX, "utf-16")
    assert find_element_contents("seg", output)[1:] == [FIRST_TRANSLATION, "Rohr", "Edited"]
    assert '<!DOCTYPE tmx SYSTEM "tmx14.dtd">' in output


def test_overwrite_replaces_existing_variant(tmp_path):
    output = translate_document_text(tmp_path / "a.tmx", TMX, "utf-16", overwrite=True)
    assert find_element_contents("seg", output)[1:] == [FIRST_TRANSLATION, "Rohr", "pipe"]


def test_file_without_source_language_is_rejected(tmp_path):
    text = '<tmx><body><tu><tuv xml:lang="fr"><seg>Tuyau</seg></tuv></tu></body></tmx>'
    with pytest.raises(InputError, match=r"a\.tmx has no text in de"):
        translate_document_text(tmp_path / "a.tmx", text)


def create_tmx(*units):
    return f'<tmx version="1.4"><header srclang="de"/><body>{"".join(units)}</body></tmx>'


def create_unit(*variants, attributes="", properties=""):
    return f"<tu {attributes}>{properties}{create_variant('de', 'Rohr')}{''.join(variants)}</tu>"


def create_variant(language, text="tube", attributes=""):
    return f'<tuv xml:lang="{language}" {attributes}><seg>{text}</seg></tuv>'


def read_pairs(tmp_path, text, target_language="en"):
    (tmp_path / "b.tmx").write_text(text, "utf-8")
    return list(read_sentence_pairs(tmp_path / "b.tmx", ("de", target_language)))


@pytest.mark.parametrize(
    ("unit", "is_usable"),
    [
        (create_unit(create_variant("en"), attributes='creationid="MT!"'), False),
        (create_unit(create_variant("en"), attributes='creationid="MT!" changeid="ann"'), True),
        (create_unit(create_variant("en"), create_variant("fr", "a", 'creationid="MT!"')), True),
        (create_unit(create_variant("en"), properties='<prop type="x-Origin">MT</prop>'), False),
        (create_unit(create_variant("en"), properties='<prop type="x-Origin">TM</prop>'), True),
    ],
)
def test_machine_output_is_not_usable(tmp_path, unit, is_usable):
    assert read_pairs(tmp_path, create_tmx(unit))[0].is_usable == is_usable


@pytest.mark.parametrize("variant", ["", create_variant("en", attributes='changeid="ann"')])
def test_own_output_is_not_usable(tmp_path, variant):
    text = create_tmx(create_unit(variant, attributes='changeid="ann"'))
    (pair,) = read_pairs(
        tmp_path, translate_document_text(tmp_path / "a.tmx", text, overwrite=True)
    )
    assert (pair.target, pair.is_usable) == ("pipe", False)


def test_approved_variant_is_not_overwritten(tmp_path):
    level = '<prop type="x-ConfirmationLevel">ApprovedSignOff</prop>'
    text = create_tmx(create_unit(create_variant("en"), properties=level))
    output = translate_document_text(tmp_path / "a.tmx", text, overwrite=True)
    assert find_element_contents("seg", output) == ["Rohr", "tube"]


def test_variant_in_another_script_is_not_overwritten(tmp_path):
    text = create_tmx(create_unit(create_variant("en-Shaw")))
    output = translate_document_text(tmp_path / "a.tmx", text, overwrite=True)
    assert find_element_contents("seg", output) == ["Rohr", "tube", "pipe"]


@pytest.mark.parametrize(
    ("language", "expected"),
    [("zh", ["", "简", "简"]), ("zh-Hans", ["", "简", "简"]), ("zh-HK", ["繁", "繁", "繁"])],
)
def test_scripts_of_one_language_are_not_mixed(tmp_path, language, expected):
    simplified, traditional = create_variant("zh-CN", "简"), create_variant("zh_TW", "繁")
    variants = [traditional, traditional + simplified, simplified + traditional]
    pairs = read_pairs(tmp_path, create_tmx(*map(create_unit, variants)), language)
    assert [pair.target for pair in pairs] == expected


def test_only_script_of_a_file_serves_for_the_bare_language(tmp_path):
    text = create_tmx(create_unit(create_variant("zh-TW", "繁")))
    assert read_pairs(tmp_path, text, "zh")[0].target == "繁"


@pytest.mark.parametrize(
    ("attributes", "expected"), [('changedate="19700102T000001Z"', 86401), ('changedate="?"', 60)]
)
def test_date_of_the_variant_precedes_that_of_the_unit(tmp_path, attributes, expected):
    variant = create_variant("en", attributes=attributes)
    text = create_tmx(create_unit(variant, attributes='creationdate="19700101T000100Z"'))
    assert read_pairs(tmp_path, text)[0].timestamp == expected
