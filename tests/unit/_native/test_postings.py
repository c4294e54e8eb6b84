"""The kernels of near look-up, compared with plain Python."""

from collections import Counter

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from hybridmt._native.postings import EntryCounter, sample_rarest_postings, select_overlapping_rows


def test_most_frequent_entries_match_counter():
    rng = np.random.default_rng(0)
    entry_counter = EntryCounter()
    for _ in range(100):
        postings = rng.integers(rng.integers(1, 300), size=rng.integers(400), dtype=np.uint32)
        max_count = rng.integers(1, 20)
        counts = Counter(postings.tolist())
        expected = sorted(counts, key=lambda entry_id: (counts[entry_id], entry_id))[-max_count:]
        assert sorted(entry_counter.select_by_frequency(postings, max_count)) == sorted(expected)


@pytest.mark.parametrize(("max_count", "expected"), [(9, [5, 3, 4, 0, 1, 2]), (4, [5, 3, 4, 2])])
def test_sample_starts_with_rarest_key_and_ends_with_newest_entries(max_count, expected):
    keys = np.array([1, 1, 1, 4, 4, 7, 9], np.uint32)
    entry_ids = np.arange(len(keys), dtype=np.uint32)
    assert sample_rarest_postings(keys, entry_ids, {1, 2, 4, 7}, max_count).tolist() == expected


def test_overlap_filter_keeps_every_similar_row_and_drops_others():
    rng = np.random.default_rng(0)
    rows = [rng.integers(6, size=rng.integers(1, 9)).tolist() for _ in range(300)]
    values = np.concatenate(rows).astype(np.uint32)
    offsets = np.cumsum([0, *map(len, rows)])
    for query in rows[:20]:
        selected = select_overlapping_rows(values, offsets, range(len(rows)), query, 0.5)
        assert len(selected) < len(rows)
        for row_id, row in enumerate(rows):
            if Levenshtein.normalized_similarity(query, row) >= 0.5:
                assert selected[row_id] == row
