"""Phrase frequencies and branching entropies (Jin and Tanaka-Ishii 2006) from a suffix array.

The left or right branching entropy of a phrase is the entropy, in bits, of the token before or
after it. A rank is an index into the suffix array.
"""

import numpy as np

from libc.math cimport log2
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.algorithm cimport lower_bound
from libcpp.vector cimport vector

from hybridmt._native.common cimport BOUNDARY, check_corpus, copy_to_array, word_t

from hybridmt._native.suffixes import sort_suffixes

cdef enum:
    N_LOG_N_TABLE_SIZE = 1024

cdef double N_LOG_N_TABLE[N_LOG_N_TABLE_SIZE]
for _count in range(1, N_LOG_N_TABLE_SIZE):
    N_LOG_N_TABLE[_count] = _count * log2(_count)


cdef inline double compute_n_log_n(int32_t count) noexcept nogil:
    """Return count * log2(count), or 0 if `count` is 0."""
    return N_LOG_N_TABLE[count] if count < N_LOG_N_TABLE_SIZE else count * log2(count)


# The state of a depth-first traversal of the LCP intervals of a suffix array.
cdef struct Traversal:
    const word_t* tokens
    const int32_t* suffix_array
    const uint8_t* lcp
    vector[word_t]* left_words  # the token before each suffix that starts with the current word
    int32_t left_words_rank  # the rank that left_words[0] belongs to
    int32_t* word_counts  # one counter per word id, all zero between uses
    vector[int32_t]* ranks  # the output, one vector per phrase length
    vector[float]* entropies  # likewise
    int max_length


cdef int visit_interval(
    Traversal* traversal, int32_t start, int32_t stop, int length
) except -1 nogil:
    """Record the entropies of the `length`-word prefix of ranks [start, stop), and recurse."""
    cdef int32_t i, child_start, child_stop = start, frequency = stop - start
    # With n occurrences and neighbor counts c, n H = n log n - sum(c log c).
    cdef double left_sum = compute_n_log_n(frequency), right_sum = left_sum
    cdef const word_t* left_words
    if length == 1:
        traversal.left_words_rank = start
        traversal.left_words.resize(frequency)
        for i in range(start, stop):
            traversal.left_words[0][i - start] = traversal.tokens[traversal.suffix_array[i] - 1]
    if length:
        left_words = traversal.left_words.data() + (start - traversal.left_words_rank)
        for i in range(frequency):
            traversal.word_counts[left_words[i]] += 1
        for i in range(frequency):
            left_sum -= compute_n_log_n(traversal.word_counts[left_words[i]])
            traversal.word_counts[left_words[i]] = 0
    while child_stop < stop:
        child_start = child_stop
        child_stop += 1
        while child_stop < stop and traversal.lcp[child_stop] > length:
            child_stop += 1
        if child_stop - child_start > 1:
            right_sum -= compute_n_log_n(child_stop - child_start)
            # BOUNDARY sorts first, so only the first child can be the end of a sentence.
            if length < traversal.max_length and (
                child_start > start
                or traversal.tokens[traversal.suffix_array[child_start] + length] != BOUNDARY
            ):
                visit_interval(traversal, child_start, child_stop, length + 1)
    if length and (left_sum or right_sum):
        traversal.ranks[length].push_back(start)
        traversal.entropies[length].push_back(left_sum / frequency)
        traversal.entropies[length].push_back(right_sum / frequency)
    return 0


def compute_entropies(const word_t[::1] tokens, int max_length):
    """Return the suffix array of `tokens`, and the entropies of phrases up to `max_length` words.

    The second result has one pair of arrays per phrase length, from 1. They list the phrases that
    have a nonzero entropy: the rank of each one's first suffix, in ascending order, and rows of
    (left entropy, right entropy).
    """
    positions_array, lcp_array = sort_suffixes(tokens, max_length + 1)
    cdef const int32_t[::1] suffix_array = positions_array
    cdef const uint8_t[::1] lcp = lcp_array
    cdef int32_t token_count = tokens.shape[0]
    cdef vector[int32_t] word_counts = vector[int32_t](check_corpus(tokens))
    cdef vector[word_t] left_words
    cdef vector[vector[int32_t]] ranks = vector[vector[int32_t]](max_length + 1)
    cdef vector[vector[float]] entropies = vector[vector[float]](max_length + 1)
    cdef Traversal traversal = Traversal(
        tokens=&tokens[0], suffix_array=&suffix_array[0], lcp=&lcp[0], left_words=&left_words,
        left_words_rank=0, word_counts=word_counts.data(), ranks=ranks.data(),
        entropies=entropies.data(), max_length=max_length,
    )
    cdef int n
    with nogil:
        visit_interval(&traversal, 0, token_count, 0)
    return positions_array, [
        (
            copy_to_array(ranks[n].data(), ranks[n].size(), "int32"),
            copy_to_array(entropies[n].data(), entropies[n].size(), "float32").reshape(-1, 2),
        )
        for n in range(1, max_length + 1)
    ]


cdef int32_t find_upper_bound(
    const word_t[::1] tokens, const int32_t[::1] suffix_array, int32_t start, int32_t stop,
    int offset, word_t word,
) except -1 nogil:
    """Return the first rank in [start, stop) whose token at `offset` exceeds `word`, or `stop`."""
    cdef int32_t middle
    cdef int64_t position
    while start < stop:
        middle = start + (stop - start) // 2
        position = <int64_t>suffix_array[middle] + offset
        if not 0 <= position < tokens.shape[0]:
            raise ValueError("suffix_array has a position that is out of range for tokens")
        if tokens[position] > word:
            stop = middle
        else:
            start = middle + 1
    return start


def look_up_phrases(
    const word_t[::1] tokens, const int32_t[::1] suffix_array, const int32_t[::1] ranks,
    const float[:, ::1] entropies, const word_t[:, ::1] phrases,
):
    """Return the frequency in `tokens`, and the (left, right) entropies, of each row of `phrases`.

    `suffix_array`, `ranks` and `entropies` come from `compute_entropies`, the last two for the
    length of these phrases. A phrase with a word id below 1 has frequency 0.
    """
    if suffix_array.shape[0] != tokens.shape[0]:
        raise ValueError(
            f"suffix_array has {suffix_array.shape[0]} items, but tokens has {tokens.shape[0]}"
        )
    if ranks.shape[0] != entropies.shape[0]:
        raise ValueError(f"ranks has {ranks.shape[0]} rows, but entropies has {entropies.shape[0]}")
    frequencies_array = np.zeros(phrases.shape[0], np.int32)
    phrase_entropies_array = np.zeros((phrases.shape[0], 2), np.float32)
    cdef int32_t[::1] frequencies = frequencies_array
    cdef float[:, ::1] phrase_entropies = phrase_entropies_array
    cdef const int32_t* ranks_base = &ranks[0] if ranks.shape[0] else NULL
    cdef int32_t start, stop
    cdef Py_ssize_t i, row
    cdef word_t word
    cdef int offset
    with nogil:
        for i in range(phrases.shape[0]):
            start, stop = 0, suffix_array.shape[0]
            for offset in range(phrases.shape[1]):
                word = phrases[i, offset]
                if word <= BOUNDARY:
                    stop = start
                    break
                start = find_upper_bound(tokens, suffix_array, start, stop, offset, word - 1)
                stop = find_upper_bound(tokens, suffix_array, start, stop, offset, word)
            frequencies[i] = stop - start
            if frequencies[i] > 1:
                row = lower_bound(ranks_base, ranks_base + ranks.shape[0], start) - ranks_base
                if row < ranks.shape[0] and ranks[row] == start:
                    phrase_entropies[i, 0] = entropies[row, 0]
                    phrase_entropies[i, 1] = entropies[row, 1]
    return frequencies_array, phrase_entropies_array
