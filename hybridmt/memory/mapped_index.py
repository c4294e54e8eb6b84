"""An immutable, memory-mapped index of stored pairs."""

from array import array
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from hybridmt._native.postings import sample_rarest_postings, select_overlapping_rows
from hybridmt.memory.entries import MemoryEntry, select_newest_entries
from hybridmt.memory.search import MIN_SIMILARITY, EntryIds, EntryIndex, ScoredEntry
from hybridmt.memory.words import compute_index_keys, compute_word_ids
from hybridmt.storage.array_store import ArrayStore, ArrayStoreWriter

_MAX_SAMPLED_POSTINGS = 12_000
"""Bounds the cost of a look-up, whatever the size of the index."""
_MAX_CACHED_SOURCES = 1 << 14
_MAX_CACHED_SOURCE_CHARACTERS = 1000


def write_index(directory: Path, entries: Iterable[MemoryEntry]) -> None:
    """Write the newest of `entries` for each source to `directory`, as a `MappedIndex`."""
    records = bytearray()
    record_offsets = array("q", [0])
    all_word_ids = array("I")
    word_offsets = array("q", [0])
    postings = array("Q")  # The key in the upper half, and the entry's ID in the lower half.
    for entry_id, entry in enumerate(select_newest_entries(entries)):
        records += entry.serialize()
        record_offsets.append(len(records))
        word_ids = compute_word_ids(entry.source)
        all_word_ids.extend(word_ids)
        word_offsets.append(len(all_word_ids))
        postings.extend(
            [key << 32 | entry_id for key in compute_index_keys(entry.source, word_ids)]
        )
    sorted_postings = np.asarray(postings)
    sorted_postings.sort()
    store = ArrayStoreWriter(directory)
    store.write_array("records", np.frombuffer(records, np.uint8))
    store.write_array("record_offsets", np.asarray(record_offsets))
    store.write_array("word_ids", np.asarray(all_word_ids))
    store.write_array("word_offsets", np.asarray(word_offsets))
    store.write_array("entry_ids", sorted_postings.astype(np.uint32))
    sorted_postings >>= 32
    store.write_array("keys", sorted_postings.astype(np.uint32))
    store.write_header()


class MappedIndex(EntryIndex):
    """The index that `write_index` wrote to `directory`. All its entries come from `origin`."""

    def __init__(self, directory: Path, origin: str) -> None:
        store = ArrayStore(directory)
        self._origin = origin
        self._records = store.map_array("records")
        self._record_offsets = store.map_array("record_offsets")
        self._word_ids = store.map_array("word_ids")
        self._word_offsets = store.map_array("word_offsets")
        self._entry_ids = store.map_array("entry_ids")
        self._keys = store.map_array("keys")
        self._find_cached_entries = lru_cache(_MAX_CACHED_SOURCES)(super().find_near_entries)

    def find_near_entries(self, source: str, requires_template: bool) -> Sequence[ScoredEntry]:
        """See `EntryIndex`. The result is cached, since a tagged segment is searched twice."""
        if len(source) > _MAX_CACHED_SOURCE_CHARACTERS:
            return super().find_near_entries(source, requires_template)
        return self._find_cached_entries(source, requires_template)

    def find_postings(self, key: int) -> EntryIds:
        """Return the IDs of all entries with `key`, in ascending order."""
        return sample_rarest_postings(self._keys, self._entry_ids, [key], len(self._keys))

    def sample_postings(self, keys: Iterable[int]) -> EntryIds:
        """Return the postings of the rarest of `keys`, up to a fixed total."""
        return sample_rarest_postings(self._keys, self._entry_ids, keys, _MAX_SAMPLED_POSTINGS)

    def get_word_ids(self, entry_ids: Sequence[int], query_ids: list[int]) -> dict[int, list[int]]:
        """Return the word IDs of those `entry_ids` that have enough of the words `query_ids`."""
        return select_overlapping_rows(
            self._word_ids, self._word_offsets, entry_ids, query_ids, MIN_SIMILARITY
        )

    def get_entry(self, entry_id: int) -> tuple[MemoryEntry, str]:
        """Return the entry with `entry_id`, and the origin of this index."""
        start, stop = self._record_offsets[entry_id : entry_id + 2].tolist()
        return MemoryEntry.deserialize(self._records[start:stop].tobytes()), self._origin
