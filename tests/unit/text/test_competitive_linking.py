"""Competitive linking. Expected links are derived from the definition."""

from hybridmt.text.competitive_linking import select_links


def test_highest_score_wins_even_if_the_total_is_lower():
    candidates = [(0.8, 0, 1), (0.9, 0, 0), (0.8, 1, 0), (0.1, 1, 1)]
    assert select_links(candidates, range(2)) == {0: 0, 1: 1}


def test_repeated_target_is_linked_once_for_each_occurrence():
    candidates = [(0.9, 0, "pipe"), (0.5, 1, "pipe"), (0.7, 2, "pipe")]
    assert select_links(candidates, ["pipe", "the", "pipe"]) == {0: "pipe", 2: "pipe"}


def test_tie_goes_to_the_higher_source_index():
    assert select_links([(0.5, 0, 0), (0.5, 1, 0)], range(1)) == {1: 0}
