"""Builds the suffix array of a corpus by a depth-limited, most-significant-word-first sort."""

import numpy as np

from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset
from libcpp.algorithm cimport reverse
from libcpp.vector cimport vector

from hybridmt._native.common cimport BOUNDARY, check_corpus, prefetch, word_t

cdef enum:
    MAX_DEPTH = 255  # an LCP length is one byte
    RADIX_BITS = 9
    RADIX = 1 << RADIX_BITS
    SMALL_INDEX_BITS = 6
    MAX_SMALL_GROUP_SIZE = 1 << SMALL_INDEX_BITS
    SIMD_WIDTH = 4  # in int32 values
    # Prefetch distances, in suffixes.
    BUCKET_PREFETCH_DISTANCE = 16
    TOKEN_PREFETCH_DISTANCE = 48

# The suffixes of ranks [start, stop), whose first `depth` words are equal.
cdef struct SuffixGroup:
    int32_t start
    int32_t stop
    int32_t depth


def sort_suffixes(const word_t[::1] tokens, int max_depth):
    """Sort the suffixes of the corpus `tokens` by their first `max_depth` tokens.

    Returns the suffix array (the position of each rank) and the LCP array (the length of each
    suffix's longest common prefix with the previous one, at most `max_depth`). A suffix ends with
    its sentence, and the final BOUNDARY counts toward the common prefix. A suffix that starts at a
    BOUNDARY continues into the next sentence. Equal suffixes stay in corpus order.
    """
    if not 1 <= max_depth <= MAX_DEPTH:
        raise ValueError(f"max_depth must be from 1 to {<int>MAX_DEPTH}, got {max_depth}")
    cdef word_t word, vocabulary_size = check_corpus(tokens)
    cdef int32_t position, token_count = tokens.shape[0], last_position = token_count - 1
    positions_array = np.empty(token_count, np.int32)
    lcp_array = np.full(token_count, max_depth, np.uint8)
    cdef int32_t[::1] suffix_array = positions_array
    cdef uint8_t[::1] lcp = lcp_array
    cdef vector[int32_t] next_ranks = vector[int32_t](vocabulary_size + 1)  # per first word
    cdef vector[SuffixGroup] pending_groups
    cdef vector[uint64_t] keys, scratch_keys
    cdef SuffixGroup group
    with nogil:
        # Counting sort by the first word.
        for position in range(token_count):
            next_ranks[tokens[position] + 1] += 1
        for word in range(vocabulary_size):
            next_ranks[word + 1] += next_ranks[word]
            if next_ranks[word + 1] > next_ranks[word]:
                lcp[next_ranks[word]] = 0
                pending_groups.push_back(SuffixGroup(next_ranks[word], next_ranks[word + 1], 1))
        # The last BOUNDARY has no continuation. It gets rank 0 and belongs to no group.
        suffix_array[0] = last_position
        next_ranks[BOUNDARY] = pending_groups[0].start = 1
        if pending_groups[0].stop > 1:
            lcp[1] = 1
        for position in range(last_position):
            word = tokens[min(position + BUCKET_PREFETCH_DISTANCE, last_position)]
            prefetch(&suffix_array[0] + next_ranks[word])
            suffix_array[next_ranks[tokens[position]]] = position
            next_ranks[tokens[position]] += 1
        reverse(pending_groups.begin(), pending_groups.end())
        while not pending_groups.empty():
            group = pending_groups.back()
            pending_groups.pop_back()
            if group.depth < max_depth and group.stop - group.start > 1:
                refine_group(
                    &tokens[0], vocabulary_size, &suffix_array[0], last_position, &lcp[0], group,
                    keys, scratch_keys, pending_groups,
                )
    return positions_array, lcp_array


cdef int refine_group(
    const word_t* tokens, word_t vocabulary_size, int32_t* suffix_array, int32_t last_rank,
    uint8_t* lcp, SuffixGroup group, vector[uint64_t]& keys, vector[uint64_t]& scratch_keys,
    vector[SuffixGroup]& pending_groups,
) except -1 nogil:
    """Sort `group` by its next word, and push its subgroups onto `pending_groups`.

    A sort key is (next word << 32) | position.
    """
    cdef int32_t i, prefetch_index, run_start = 0, size = group.stop - group.start
    cdef int shift = 0
    cdef word_t word
    suffix_array += group.start
    lcp += group.start
    if keys.size() < <size_t>size:
        keys.resize(size)
        scratch_keys.resize(size)
    for i in range(size):
        # Prefetching continues past the group, into the suffixes that are sorted next.
        prefetch_index = min(i + TOKEN_PREFETCH_DISTANCE, last_rank - group.start)
        prefetch(tokens + suffix_array[prefetch_index] + group.depth)
        keys[i] = (<uint64_t>tokens[suffix_array[i] + group.depth] << 32) | suffix_array[i]
    if size <= MAX_SMALL_GROUP_SIZE and vocabulary_size >> (31 - SMALL_INDEX_BITS) == 0:
        sort_small_group(keys.data(), scratch_keys.data(), size)
        keys.swap(scratch_keys)
    else:
        while shift < 32 and (vocabulary_size - 1) >> shift:
            sort_by_digit(keys.data(), scratch_keys.data(), size, 32 + shift)
            keys.swap(scratch_keys)
            shift += RADIX_BITS
    for i in range(size):
        suffix_array[i] = <uint32_t>keys[i]
        word = keys[i] >> 32
        if i + 1 < size and <word_t>(keys[i + 1] >> 32) == word:
            if word == BOUNDARY:
                lcp[i + 1] = group.depth + 1
            continue
        if i + 1 < size:
            lcp[i + 1] = group.depth
        if word != BOUNDARY and i > run_start:
            pending_groups.push_back(
                SuffixGroup(group.start + run_start, group.start + i + 1, group.depth + 1)
            )
        run_start = i + 1
    return 0


cdef void sort_small_group(const uint64_t* keys, uint64_t* output, int32_t size) noexcept nogil:
    """Stably sort at most MAX_SMALL_GROUP_SIZE `keys` by word into `output`.

    The index of a key is the number of smaller keys, so there is no branch to mispredict.
    """
    cdef int32_t short_keys[MAX_SMALL_GROUP_SIZE + SIMD_WIDTH]
    cdef int32_t i, j, smaller_count, padded_size = (size + SIMD_WIDTH - 1) & ~(SIMD_WIDTH - 1)
    for i in range(size):
        short_keys[i] = ((keys[i] >> 32) << SMALL_INDEX_BITS) | i
    for i in range(SIMD_WIDTH):
        short_keys[size + i] = INT32_MAX
    for i in range(size):
        smaller_count = 0
        for j in range(padded_size):
            smaller_count += short_keys[j] < short_keys[i]
        output[smaller_count] = keys[i]


cdef void sort_by_digit(
    const uint64_t* keys, uint64_t* output, int32_t size, int shift
) noexcept nogil:
    """Stably sort `keys` into `output` by the RADIX_BITS bits from bit `shift` upward."""
    cdef int32_t next_indices[RADIX + 1]
    cdef int32_t i, digit
    memset(next_indices, 0, sizeof(next_indices))
    for i in range(size):
        next_indices[((keys[i] >> shift) & (RADIX - 1)) + 1] += 1
    for digit in range(RADIX):
        next_indices[digit + 1] += next_indices[digit]
    for i in range(size):
        digit = (keys[i] >> shift) & (RADIX - 1)
        output[next_indices[digit]] = keys[i]
        next_indices[digit] += 1
