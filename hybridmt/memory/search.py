"""Exact and near look-up of a source in any inverted index of stored pairs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from hybridmt._native.postings import EntryCounter
from hybridmt.memory.entries import MemoryEntry
from hybridmt.memory.words import (
    compute_bigram_keys,
    compute_similarity,
    compute_template_key,
    compute_word_ids,
    hash_text,
)

MIN_SIMILARITY = 0.5
"""The least similarity of a near match, when numbers, identifiers and tags are disregarded."""

_MAX_CANDIDATES = 48
_MAX_TEMPLATE_CANDIDATES = 6
_MAX_VERIFIED_CANDIDATES = 6
_ENTRY_COUNTER = EntryCounter()

EntryIds = NDArray[np.uint32]


class EntryIndex(Protocol):
    """Entries with ascending IDs, from the oldest to the newest, under `compute_index_keys`."""

    def find_postings(self, key: int) -> EntryIds:
        """Return the IDs of the entries with `key`, in ascending order; at least the newest."""

    def sample_postings(self, keys: Iterable[int]) -> EntryIds:
        """Return the postings of `keys`, concatenated, without most of those of frequent keys."""

    def get_word_ids(self, entry_ids: Sequence[int], query_ids: list[int]) -> dict[int, list[int]]:
        """Return the result of `compute_word_ids` for each of the descending `entry_ids`, in order.

        It may omit an entry whose similarity to the words `query_ids` is below `MIN_SIMILARITY`.
        """

    def get_entry(self, entry_id: int) -> tuple[MemoryEntry, str]:
        """Return the entry with `entry_id`, and its origin as `MemoryMatch` names it."""

    def find_near_entries(self, source: str, requires_template: bool) -> Sequence["ScoredEntry"]:
        """Return a few entries that resemble the normalized `source`, the newest first.

        The entries that have the most of its rarer bigrams are ranked by word edit distance. With
        `requires_template`, an entry may differ only in numbers, identifiers and tags.
        """
        word_ids = compute_word_ids(source)
        template_ids = self.find_postings(compute_template_key(word_ids))[
            -_MAX_TEMPLATE_CANDIDATES:
        ]
        candidate_ids = set(template_ids.tolist())
        if not requires_template:
            postings = self.sample_postings(compute_bigram_keys(word_ids))
            candidate_ids.update(_ENTRY_COUNTER.select_by_frequency(postings, _MAX_CANDIDATES))
        if not candidate_ids:
            return []
        results = process.extract(
            word_ids,
            self.get_word_ids(sorted(candidate_ids, reverse=True), word_ids),
            scorer=Levenshtein.normalized_similarity,
            limit=_MAX_VERIFIED_CANDIDATES,
            score_cutoff=MIN_SIMILARITY,
        )
        scored_entries = []
        for entry_id in sorted((entry_id for _, _, entry_id in results), reverse=True):
            entry, origin = self.get_entry(entry_id)
            scored_entries.append(
                ScoredEntry(entry, origin, compute_similarity(source, entry.source))
            )
        return scored_entries


class ScoredEntry(NamedTuple):
    """An `entry` from `origin`, with the `similarity` of its source to the one looked up."""

    entry: MemoryEntry
    origin: str
    similarity: float


def find_exact_entry(index: EntryIndex, source: str) -> ScoredEntry | None:
    """Return the newest entry of `index` that has the normalized `source`, or None."""
    for entry_id in index.find_postings(hash_text(source))[::-1]:
        entry, origin = index.get_entry(int(entry_id))
        if entry.source == source:
            return ScoredEntry(entry, origin, 1.0)
    return None
