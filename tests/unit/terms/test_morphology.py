"""Tests of lemmas and inflected forms."""

import pytest

from hybridmt.terms.morphology import load_morphology


@pytest.mark.parametrize(
    ("language", "word", "lemma"),
    [
        ("en-US", "entries", "entry"),
        ("en", "INDICES", "index"),
        ("de", "Arbeitsblättern", "Arbeitsblatt"),
        ("de", "Kästchenblöcke", "Kästchenblock"),
        ("de", "XML-Dateien", "XML-Datei"),
        ("zh", "文件", "文件"),
        ("und", "entries", "entries"),
        ("en", "", ""),
    ],
)
def test_lemma_is_found_for_words_and_unknown_compounds(language, word, lemma):
    assert load_morphology(language).get_lemma(word) == lemma


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("de", ("Benutzerfibel", "Benutzerfibeln")),
        ("de", ("Mappen", "Mappe")),
        ("en", ("Bearing", "Bearings")),
        ("en", ("xqzzy",)),
        ("pt", ("pasta",)),
    ],
)
def test_forms_start_with_the_word_and_keep_its_case(language, forms):
    assert load_morphology(language).list_forms(forms[0]) == forms
