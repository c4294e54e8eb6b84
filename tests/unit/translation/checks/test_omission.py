import pytest
from support.lexicons import StaticLexicon

from hybridmt.translation.checks.omission import LengthModel, OmissionCheck
from hybridmt.translation.checks.words import split_spaced_words

LEXICON = StaticLexicon(
    {"valve": "venti", "opens": "öffne", "pump": "pumpe", "cools": "kühlt", "boiler": "kesse"}
    | {"pipe": "rohr", "lever": "hebel", "checks": "prüft", "flange": "flans"}
)
CHECK = OmissionCheck(LEXICON, LengthModel(1.1, 2.0, 200), split_spaced_words)
SOURCE_CLAUSES = [
    "The valve opens the pipe,",
    "the pump cools the boiler,",
    "and the lever checks the flange.",
]
TARGET_CLAUSES = [
    "Das Ventil öffnet das Rohr,",
    "die Pumpe kühlt den Kessel,",
    "und der Hebel prüft den Flansch.",
]
SOURCE = " ".join(SOURCE_CLAUSES)


@pytest.mark.parametrize("index", range(len(SOURCE_CLAUSES)))
def test_dropped_clause_is_located(index):
    translation = " ".join(TARGET_CLAUSES[:index] + TARGET_CLAUSES[index + 1 :])
    [failure] = CHECK.find_failures(SOURCE, translation)
    assert SOURCE[slice(*failure.source_span)].strip() == SOURCE_CLAUSES[index]


@pytest.mark.parametrize(
    "translation",
    [
        " ".join(TARGET_CLAUSES),
        "Ventil öffnet Rohr, Pumpe kühlt Kessel, Hebel prüft Flansch.",
        "Der Schieber gibt die Leitung frei, das Aggregat temperiert den Tank, der Arm tastet.",
    ],
    ids=["literal", "terse", "paraphrase"],
)
def test_complete_translation_passes(translation):
    assert list(CHECK.find_failures(SOURCE, translation)) == []


def test_translation_without_words_omits_everything():
    [failure] = CHECK.find_failures("Valve.", ".")
    assert failure.source_span == (0, 6)


def test_length_model_measures_bytes():
    model = LengthModel.from_pairs(["阀门", "水泵和管"], ["valve " * 2, "pump " * 4 + "pipe"])
    assert model.ratio == 2
