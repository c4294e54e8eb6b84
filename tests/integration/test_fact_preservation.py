"""Protected spans and layout, through every checked system of the stored toy model."""

import pytest
from support.paths import STORED_MODEL_DIRECTORY

import hybridmt

CHECKED_SYSTEMS = ["hybrid", "smt", "smt-markup", "placeholder"]
SPANS = {
    "35": "35",
    "0,8": "0.8",
    "1.024,5": "1,024.5",
    "3 mm": "3 mm",
    "24 V": "24 V",
    "−40 °C": "−40 °C",
    "½": "½",
    "VBA": "VBA",
    "%1$s": "%1$s",
    "{{ name }}": "{{ name }}",
    "`git status`": "`git status`",
    "阀门": "阀门",
}


@pytest.fixture(scope="module")
def model():
    return hybridmt.load(STORED_MODEL_DIRECTORY, hybridmt.Runtime(threads=1))


@pytest.mark.parametrize("system", CHECKED_SYSTEMS)
def test_protected_span_comes_out_once(model, system):
    results = model.translate([f"Das Ventil hier das {span} prüft." for span in SPANS], system)
    for result, expected in zip(results, SPANS.values(), strict=True):
        assert result.translation.count(expected) == 1, result


@pytest.mark.parametrize("system", CHECKED_SYSTEMS)
def test_negation_that_the_corpus_lacks_is_kept(model, system):
    [result] = model.translate(["Das Ventil hier das Rohr nicht prüft."], system)
    assert "not" in result.translation.split(" ") or " not." in result.translation


@pytest.mark.parametrize("system", CHECKED_SYSTEMS)
def test_claim_of_300_words_keeps_every_reference_numeral(model, system):
    numerals = [f"({number})" for number in range(10, 53)]
    claim = ", ".join(f"das Ventil {numeral} hier das Rohr prüft" for numeral in numerals) + "."
    [result] = model.translate([claim], system)
    assert [result.translation.count(numeral) for numeral in numerals] == [1] * len(numerals)


def test_word_before_a_footnote_mark_is_translated(model):
    [result] = model.translate(["Das Ventil³ hier das Rohr prüft.¹²"], "smt")
    assert result.translation == "The valve³ here checks the pipe.¹²"


def test_missing_space_between_sentences_is_restored(model):
    [result] = model.translate(
        ["Das Ventil hier das Rohr prüft.Das Rohr hier das Ventil prüft."], "smt"
    )
    assert result.translation == "The valve here checks the pipe. The pipe here checks the valve."


def test_keep_numbers_leaves_the_separators(model):
    [result] = model.translate(["Das Ventil hier das 0,8 prüft."], "smt", keep_numbers=True)
    assert "0,8" in result.translation


def test_unknown_word_is_reported(model):
    [result] = model.translate(["Das Ventil hier das Rohr qwxyzt."], "smt")
    assert [failure.message for failure in result.failed_checks] == ['"qwxyzt" is not translated.']
