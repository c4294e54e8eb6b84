"""The declension of German nouns whose forms in the dictionary are ambiguous."""

import pytest

from hybridmt.terms.german_nouns import Case, Gender, analyze_noun
from hybridmt.terms.german_phrases import analyze_verb


@pytest.mark.parametrize(
    ("lemma", "expected"),
    [
        ("Ort", "Orte"),
        ("Speicherort", "Speicherorte"),
        ("Bruch", "Brüche"),
        ("Feld", "Felder"),
        ("Jahr", "Jahre"),
        ("Kontext", "Kontexte"),
        ("Verbot", "Verbote"),
        ("Dreieck", "Dreiecke"),
        ("Staat", "Staaten"),
        ("Mensch", "Menschen"),
        ("Typ", "Typen"),
        ("Objektiv", "Objektive"),
        ("Test", "Tests"),
        ("Limit", "Limits"),
        ("Kugellager", "Kugellager"),
        ("Lager", "Lager"),
        ("Kommando", "Kommandos"),
        ("Konto", "Konten"),
    ],
)
def test_plural_is_the_common_variant(lemma, expected):
    assert analyze_noun(lemma).plural[Case.NOMINATIVE] == expected


@pytest.mark.parametrize(
    ("lemma", "expected"),
    [
        ("Dichtring", Gender.MASCULINE),
        ("Schrittmotor", Gender.MASCULINE),
        ("Netzwerkgerät", Gender.NEUTER),
        ("Motor", Gender.MASCULINE),
        ("Kipphebel", Gender.MASCULINE),
        ("Steuergerät", Gender.NEUTER),
        ("Abgasrohr", Gender.NEUTER),
        ("Antwort", Gender.FEMININE),
        ("Legende", Gender.FEMININE),
    ],
)
def test_compound_has_the_gender_of_its_head(lemma, expected):
    assert analyze_noun(lemma).genders == (expected,)


def test_verb_has_its_whole_prefix_and_a_participle_like_its_infinitive():
    assert analyze_verb("hinzufügen").prefix == "hinzu"
    assert analyze_verb("enthalten").participle == "enthalten"


def test_loanword_has_the_genitive_in_s():
    assert analyze_noun("Test").singular[Case.GENITIVE] == "Tests"
