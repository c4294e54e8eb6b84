"""Tests of finding and ranking the candidates of a term."""

import pytest
from support.terms import create_term

from hybridmt.formats.phrase_table import index_text_table
from hybridmt.terms.candidates import CandidateFinder, promote_candidate
from hybridmt.terms.scoring import TableLookup
from hybridmt.terms.types import Candidate, Origin

TABLE = """ventil ||| valve ||| 1 1 0.75 1 ||| 0-0 ||| 3 4 3
ventil ||| the valve ||| 1 1 0.9 1 ||| 0-1 ||| 3 4 3
ventil ||| vent ||| 1 1 0.25 1 ||| 0-0 ||| 1 4 1
sicherheit ||| safety ||| 1 1 1 1 ||| 0-0
"""


@pytest.fixture
def finder(tmp_path):
    (tmp_path / "table").write_text(TABLE, encoding="utf-8")
    table = index_text_table(tmp_path / "table", tmp_path / "index")
    return CandidateFinder(TableLookup(table), {"word": 0.01})


def find_targets(finder, source):
    candidates = finder.find_candidates(tuple(source.split()))
    return [" ".join(candidate.target) for candidate in candidates]


def test_table_candidates_are_ranked_and_exclude_unaligned_boundary_words(finder):
    assert find_targets(finder, "ventil") == ["valve", "vent"]


def test_phrase_without_entry_is_composed_in_order_and_inverted(finder):
    assert find_targets(finder, "sicherheit v1.2") == ["safety v1.2", "v1.2 safety"]


@pytest.mark.parametrize(("entries", "word"), [(["阀门"], "閥門"), (["閥門", "這"], "阀门")])
def test_chinese_word_is_found_in_the_script_of_the_table(tmp_path, entries, word):
    lines = [f"{entry} ||| valve ||| 1 1 1 1\n" for entry in entries]
    (tmp_path / "table").write_text("".join(lines), encoding="utf-8")
    table = index_text_table(tmp_path / "table", tmp_path / "index")
    assert find_targets(CandidateFinder(TableLookup(table), {}, is_chinese=True), word) == ["valve"]


def test_promoted_candidate_is_interpolated_and_ranked_first():
    candidates = create_term(0, 1, {"a": 0.75, "b": 0.25}).candidates
    assert promote_candidate(candidates, Candidate(("b",), 0.5, Origin.SMT)) == (
        Candidate(("b",), 0.625, Origin.SMT),
        Candidate(("a",), 0.375, Origin.TABLE),
    )
