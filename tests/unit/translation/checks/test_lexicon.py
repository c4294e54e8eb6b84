import pytest
from support.paths import STORED_MODEL_DIRECTORY

import hybridmt
from hybridmt.formats.phrase_table import PhraseTable, index_text_table
from hybridmt.translation.checks.checker import SegmentChecker
from hybridmt.translation.checks.lexicon import Lexicon
from hybridmt.translation.checks.omission import DEFAULT_LENGTH_MODEL
from hybridmt.translation.protection.protector import SpanProtector
from hybridmt.translation.results import Translation

TABLE = """\
dezember ||| 24.12.1999 ||| 0.5 0.5 0.6 0.5
dezember ||| december ||| 0.5 0.5 0.4 0.5
november ||| 22.11.1999 ||| 0.5 0.5 0.9 0.5
seuche ||| covid-1999 ||| 0.5 0.5 0.9 0.5 ||| 0-0 ||| 9 9 9
luft ||| not ||| 0.5 0.5 0.6 0.5
luft ||| air ||| 0.5 0.5 0.4 0.5
ventil ||| the valve ||| 0.5 0.5 0.9 0.5
"""


@pytest.fixture
def lexicon(tmp_path):
    (tmp_path / "table.txt").write_text(TABLE)
    (tmp_path / "index").mkdir()
    index_text_table(tmp_path / "table.txt", tmp_path / "index")
    statistics = hybridmt.load(STORED_MODEL_DIRECTORY).resources.corpus_statistics
    return Lexicon(PhraseTable(tmp_path / "index"), statistics)


def test_inflected_or_compound_word_is_a_translation(lexicon):
    assert lexicon.is_translation("Ventil", "Safetyvalves")
    assert not lexicon.is_translation("Ventil", "the")


@pytest.mark.parametrize(
    ("word", "expected"),
    [("Dezember", ("december",)), ("November", ("November",)), ("Seuche", ()), ("Ventil", ())],
)
def test_word_that_brings_a_number_gets_other_translations(lexicon, word, expected):
    assert lexicon.find_other_translations(word, lambda target: "1999" in target) == expected


def test_word_that_brings_a_negation_is_constrained(lexicon):
    checker = SegmentChecker(
        SpanProtector("de", "en"), ("de", "en"), lexicon, DEFAULT_LENGTH_MODEL, None
    )
    source, output = "Luft strömt.", "Not flows."
    translation = Translation(
        source, output, [], failed_checks=checker.check_segment(source, output, [])
    )
    [constraint] = checker.create_repair_constraints(translation)
    assert (constraint.span, constraint.translations) == ((0, 4), ("air",))
