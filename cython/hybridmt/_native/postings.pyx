"""The inner loops of near look-up in an inverted index, for `hybridmt.memory`."""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport binary_search, lower_bound, nth_element, sort, upper_bound
from libcpp.utility cimport pair
from libcpp.vector cimport vector

cdef enum:
    MAX_COUNT = 0xffff


def sample_rarest_postings(
    const uint32_t[::1] keys, const uint32_t[::1] entry_ids, query_keys, Py_ssize_t max_count
):
    """Return up to `max_count` of the `entry_ids` whose `keys`, which are sorted, are `query_keys`.

    Rarer keys come first. Of the key that reaches the limit, the last entries are taken.
    """
    if keys.shape[0] != entry_ids.shape[0]:
        raise ValueError("keys and entry_ids must have the same length")
    cdef vector[pair[Py_ssize_t, Py_ssize_t]] ranges  # (length, stop)
    cdef const uint32_t* first = &keys[0] if keys.shape[0] else NULL
    cdef const uint32_t* last = first + keys.shape[0]
    cdef const uint32_t* start
    cdef const uint32_t* stop
    cdef uint32_t key
    cdef Py_ssize_t total = 0, count
    for key in query_keys:
        start = lower_bound(first, last, key)
        stop = upper_bound(start, last, key)
        ranges.push_back(pair[Py_ssize_t, Py_ssize_t](stop - start, stop - first))
        total += stop - start
    sort(ranges.begin(), ranges.end())
    postings_array = np.empty(min(total, max_count), np.uint32)
    cdef uint32_t[::1] postings = postings_array
    total = 0
    for key_range in ranges:
        count = min(key_range.first, postings.shape[0] - total)
        if count:
            memcpy(&postings[total], &entry_ids[key_range.second - count], count * sizeof(uint32_t))
            total += count
    return postings_array


@cython.final
cdef class EntryCounter:
    """Counts entry IDs in a reusable table. It holds the GIL, so threads can share it."""

    cdef vector[uint16_t] counts  # by entry ID; all zero between calls

    def select_by_frequency(self, const uint32_t[::1] postings, size_t max_count):
        """Return the `max_count` IDs that are most frequent in `postings`, in any order.

        A tie goes to the larger ID.
        """
        cdef Py_ssize_t i
        cdef uint32_t entry_id, max_id = 0
        cdef size_t rank_count = 0
        for i in range(postings.shape[0]):
            max_id = max(max_id, postings[i])
        if max_id >= self.counts.size():
            self.counts.resize(<size_t>max_id + 1)
        cdef vector[uint64_t] ranks = vector[uint64_t](postings.shape[0] + 1)
        cdef uint16_t* counts = self.counts.data()
        cdef uint64_t rank, min_rank = (<uint64_t>1 << 32) - 1
        for i in range(postings.shape[0]):
            counts[postings[i]] += counts[postings[i]] < MAX_COUNT
        for i in reversed(range(postings.shape[0])):
            entry_id = postings[i]
            rank = <uint64_t>counts[entry_id] << 32 | entry_id
            counts[entry_id] = 0
            if rank > min_rank:
                ranks[rank_count] = ~rank  # so that the best sort first
                rank_count += 1
                if rank_count == 4 * max_count:
                    nth_element(ranks.data(), ranks.data() + max_count, ranks.data() + rank_count)
                    min_rank = ~ranks[max_count]
                    rank_count = max_count
        if rank_count > max_count:
            nth_element(ranks.data(), ranks.data() + max_count, ranks.data() + rank_count)
        return [<uint32_t>~ranks[i] for i in range(<Py_ssize_t>min(rank_count, max_count))]


def select_overlapping_rows(
    const uint32_t[::1] values, const int64_t[::1] offsets, row_ids, vector[uint32_t] query,
    double min_fraction,
):
    """Return, by ID, those of the rows `row_ids` that have enough of the values of `query`.

    Row i is `values[offsets[i]:offsets[i + 1]]`. Its values that occur in `query` must number at
    least `min_fraction` of the length of the longer of the two.
    """
    cdef Py_ssize_t row_id, i, start, stop, shared_count, query_length = query.size()
    sort(query.begin(), query.end())
    rows = {}
    for row_id in row_ids:
        if not 0 <= row_id < offsets.shape[0] - 1:
            raise IndexError(f"there is no row {row_id}")
        start, stop = offsets[row_id], offsets[row_id + 1]
        if not 0 <= start <= stop <= values.shape[0]:
            raise IndexError(f"row {row_id} has invalid offsets")
        shared_count = 0
        for i in range(start, stop):
            shared_count += binary_search(query.begin(), query.end(), values[i])
        if min(shared_count, query_length) >= min_fraction * max(stop - start, query_length):
            rows[row_id] = [values[i] for i in range(start, stop)]
    return rows
