"""Tests of the skipped phrase table."""

import itertools

from support.samples import build_aligned_corpus

from hybridmt.formats.phrase_table import PhraseTable, index_rows
from hybridmt.oov.singletons import SingletonFinder, learn_singleton_patterns
from hybridmt.oov.table_coverage import TableCoverage
from hybridmt.terms.candidates import CandidateFinder
from hybridmt.terms.scoring import TableLookup


def test_singleton_is_reordered_by_the_pattern_of_its_neighbors(tmp_path):
    nouns = ["".join(letters) for letters in itertools.product("abc", repeat=2)] * 10
    corpus = build_aligned_corpus(
        [["bei", noun, "vorbei"] for noun in nouns],
        [["just", "past", noun.upper()] for noun in nouns],
        [[(0, 0), (1, 2), (2, 1)]] * len(nouns),
    )
    index_rows(learn_singleton_patterns(corpus), tmp_path / "patterns")
    rows = [("haus", ("house",), (1,)), ("tor", ("gate",), (1,)), ("bei tor", ("at", "gate"), (1,))]
    index_rows(rows, tmp_path / "table")
    table = PhraseTable(tmp_path / "table")
    finder = SingletonFinder(
        TableLookup(PhraseTable(tmp_path / "patterns")),
        TableCoverage([table]),
        CandidateFinder(TableLookup(table), {"word": 0}),
    )

    # "tor" is not a singleton, because the table has "bei tor".
    (term,) = finder.find_terms("bei haus vorbei bei tor vorbei".split())

    assert term.span == (0, 3)
    assert term.candidates[0].target == ("just", "past", "house")
