"""Strings and files with markup, translated by the stored model."""

import pytest
from support.documents import SOURCE_SENTENCE, TARGET_SENTENCE
from support.paths import DATA_DIRECTORY

import hybridmt
from hybridmt.api.markup import translate_markup_texts

SETTINGS = hybridmt.FileSettings(system="smt")
SOURCE_TEMPLATE = SOURCE_SENTENCE.replace("Hebel", "{}Hebel{}")
TARGET_TEMPLATE = TARGET_SENTENCE.replace("lever", "{}lever{}")


@pytest.fixture(scope="module")
def model():
    with hybridmt.load(DATA_DIRECTORY / "format1" / "model", hybridmt.Runtime(threads=1)) as model:
        yield model


def test_tags_in_a_string_enclose_the_translated_word(model):
    (result,) = translate_markup_texts(model, [SOURCE_TEMPLATE.format("<b>", "</b>")], SETTINGS)
    assert result.translation == TARGET_TEMPLATE.format("<b>", "</b>")
    assert [segment.translation for segment in result.segments] == [TARGET_SENTENCE]


def test_bytes_are_rejected(model):
    with pytest.raises(hybridmt.InputError, match="text must be a str, but is a bytes"):
        translate_markup_texts(model, [b"Rohr"], SETTINGS)


def test_directory_of_text_formats_is_translated(model, tmp_path):
    delimiters = {"a.html": ("<b>", "</b>"), "a.md": ("**", "**")}
    source, target = tmp_path / "in", tmp_path / "out"
    source.mkdir()
    for name, pair in delimiters.items():
        (source / name).write_text(SOURCE_TEMPLATE.format(*pair), "utf-8")
    (source / "a.po").write_text(f'msgid "{SOURCE_SENTENCE}"\nmsgstr ""\n', "utf-8")
    assert hybridmt.translate_files(model, source, target, SETTINGS).failures == []
    for name, pair in delimiters.items():
        assert (target / name).read_text("utf-8") == TARGET_TEMPLATE.format(*pair)
    assert (target / "a.po").read_text("utf-8").endswith(f'msgstr "{TARGET_SENTENCE}"\n')
