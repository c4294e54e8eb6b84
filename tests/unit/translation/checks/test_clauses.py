import random

from hybridmt.text.spans import Span
from hybridmt.translation.checks.clauses import group_clauses, split_clauses


def list_texts(text, spans):
    return [text[start:stop] for start, stop in spans]


def test_short_list_items_stay_together():
    text = "The set has a, b, c and d; wherein the lever opens the valve and the pump stops."
    assert list_texts(text, split_clauses(text)) == [
        "The set has a, b, ",
        "c and d; wherein the lever opens the valve ",
        "and the pump stops.",
    ]


def test_whole_span_is_not_cut():
    text = "The first long clause, the second long clause"
    assert split_clauses(text, [Span(15, 30)]) == [Span(0, len(text))]


def test_groups_partition_the_text_within_the_limit():
    rng = random.Random(1)
    for _ in range(200):
        text = "".join(rng.choices(["valve ", "阀门", ", ", "，", " and "], [8, 4, 1, 1, 1], k=80))
        clauses = split_clauses(text)
        max_bytes = rng.randrange(20, 300)
        groups = group_clauses(text, clauses, max_bytes)
        assert "".join(list_texts(text, groups)) == text
        for group in groups:
            assert group in clauses or len(text[slice(*group)].encode()) <= max_bytes
