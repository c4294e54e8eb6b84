"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998).

The treatment of <s>, </s> and <unk> follows KenLM's lmplz.
"""

import numpy as np

from libc.math cimport log10
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from hybridmt._native.common cimport BOUNDARY, check_corpus, copy_to_array, prefetch, word_t

from hybridmt._native.suffixes import sort_suffixes

cdef enum:
    DISCOUNT_CLASSES = 3  # for adjusted counts of 1, 2, and 3 or more
    NO_ROW = -1
    PREFETCH_DISTANCE = 16  # in ranks

cdef double FALLBACK_DISCOUNT_STEP = 0.5


cdef cppclass NgramLevel:
    # The n-grams of one order, one row each, in suffix array order.
    vector[int32_t] positions  # of one occurrence in the corpus
    vector[int32_t] adjusted_counts
    vector[int32_t] context_rows  # the lower order's row of the n-gram without its last word
    vector[int32_t] suffix_rows  # the lower order's row of the n-gram without its first word
    vector[double] probabilities
    vector[float] log_backoffs


def estimate_ngrams(const word_t[::1] tokens, int order):
    """Estimate a language model of `order` from the corpus `tokens`.

    Returns a list and log10 p(<unk>). For each order from 1, the list has three arrays: a corpus
    position of each n-gram, its log10 probability and its log10 backoff. BOUNDARY represents <s>
    at the start of an n-gram and </s> at its end, so the first unigram has the probability of
    </s> and the backoff of <s>.
    """
    cdef const int32_t[::1] suffix_array
    cdef const uint8_t[::1] lcp
    suffix_array, lcp = sort_suffixes(tokens, order)
    if tokens.shape[0] < 2:
        raise ValueError("tokens must contain at least one sentence")
    cdef vector[int32_t] last_rows
    cdef vector[int32_t] rows = vector[int32_t](tokens.shape[0])
    cdef vector[int32_t] lower_rows = vector[int32_t](tokens.shape[0])
    cdef word_t vocabulary_size = check_corpus(tokens)
    cdef vector[NgramLevel] levels = vector[NgramLevel](order + 1)
    cdef double unknown_log_probability = 0
    cdef int n
    level_arrays = []
    for n in range(1, order + 1):
        with nogil:
            last_rows.assign(vocabulary_size, NO_ROW)
            count_ngrams(
                tokens, suffix_array, lcp, n, n == order, lower_rows, rows, last_rows, &levels[n]
            )
            rows.swap(lower_rows)
            if n == 1:  # order 0 is the uniform distribution over the vocabulary and <unk>
                levels[0].probabilities.push_back(1.0 / (levels[1].adjusted_counts.size() + 1))
                levels[0].log_backoffs.push_back(0)
            interpolate_level(&levels[n], &levels[n - 1])
        if n == 1:
            unknown_log_probability = levels[0].log_backoffs[0] + log10(levels[0].probabilities[0])
        else:
            level_arrays.append(move_to_arrays(&levels[n - 1]))
    level_arrays.append(move_to_arrays(&levels[order]))
    return level_arrays, unknown_log_probability


cdef tuple move_to_arrays(NgramLevel* level):
    """Return the positions, log10 probabilities and log10 backoffs of `level` as arrays.

    Frees the vectors of `level`, so that at most two complete levels are in memory.
    """
    cdef NgramLevel moved
    moved.positions.swap(level.positions)
    moved.probabilities.swap(level.probabilities)
    moved.log_backoffs.swap(level.log_backoffs)
    cdef size_t i, ngram_count = moved.positions.size()
    log_probabilities_array = np.empty(ngram_count, np.float32)
    cdef float[::1] log_probabilities = log_probabilities_array
    for i in range(ngram_count):
        log_probabilities[i] = log10(moved.probabilities[i])
    return (
        copy_to_array(moved.positions.data(), ngram_count, "int32"),
        log_probabilities_array,
        copy_to_array(moved.log_backoffs.data(), ngram_count, "float32"),
    )


cdef int count_ngrams(
    const word_t[::1] tokens, const int32_t[::1] suffix_array, const uint8_t[::1] lcp, int n,
    bint is_highest_order, vector[int32_t]& lower_rows, vector[int32_t]& rows,
    vector[int32_t]& last_rows, NgramLevel* level,
) except -1 nogil:
    """Add the `n`-grams and their adjusted counts to `level`.

    The adjusted count is the frequency for the highest order and for an n-gram that starts with
    <s>; otherwise it is the number of distinct preceding words. `rows` receives the row of the
    n-gram at each position, or NO_ROW; `lower_rows` holds the same for order n - 1. `last_rows`
    records, per word id, the last row that the word preceded.
    """
    cdef int32_t rank, position, row = NO_ROW, last_position = tokens.shape[0] - 1
    cdef word_t previous_word
    for rank in range(last_position + 1):
        position = suffix_array[min(rank + PREFETCH_DISTANCE, last_position)]
        prefetch(&tokens[position])
        prefetch(&lower_rows[position])
        prefetch(&rows[position])
        position = suffix_array[rank]
        if n > 1 and (
            lower_rows[position] < 0 or position == last_position
            or (n > 2 and tokens[position + n - 2] == BOUNDARY)
        ):
            rows[position] = NO_ROW
            continue
        if lcp[rank] < n:
            row += 1
            level.positions.push_back(position)
            level.adjusted_counts.push_back(0)
            level.context_rows.push_back(lower_rows[position])
            level.suffix_rows.push_back(lower_rows[min(position + 1, last_position)])
        rows[position] = row
        if n == 1 and position == 0:
            continue
        if is_highest_order or (n > 1 and tokens[position] == BOUNDARY):
            level.adjusted_counts[row] += 1
        else:
            previous_word = tokens[position - 1]
            level.adjusted_counts[row] += last_rows[previous_word] != row
            last_rows[previous_word] = row
    return 0


cdef void estimate_discounts(vector[int32_t]& adjusted_counts, double* discounts) noexcept nogil:
    """Set discounts[1], [2] and [3] from the counts of counts of `adjusted_counts`.

    Falls back to 0.5, 1 and 1.5 if an estimate is undefined or out of range.
    """
    cdef int64_t count_of_counts[DISCOUNT_CLASSES + 2]
    cdef int32_t count
    cdef bint is_valid
    cdef int k
    for k in range(DISCOUNT_CLASSES + 2):
        count_of_counts[k] = 0
    for count in adjusted_counts:
        if count < DISCOUNT_CLASSES + 2:
            count_of_counts[count] += 1
    is_valid = count_of_counts[1] and count_of_counts[2] and count_of_counts[3]
    for k in range(1, DISCOUNT_CLASSES + 1):
        if is_valid:
            discounts[k] = k - (
                (k + 1.0) * count_of_counts[k + 1] / count_of_counts[k]
                * count_of_counts[1] / (count_of_counts[1] + 2.0 * count_of_counts[2])
            )
            is_valid = 0 < discounts[k] <= k
    if not is_valid:
        for k in range(1, DISCOUNT_CLASSES + 1):
            discounts[k] = FALLBACK_DISCOUNT_STEP * k


cdef int interpolate_level(NgramLevel* level, NgramLevel* lower_level) except -1 nogil:
    """Compute the probabilities of `level` and the backoffs of `lower_level`.

    Frees the counts and the row indices of `level`.
    """
    cdef size_t i, start, stop = 0, ngram_count = level.adjusted_counts.size()
    cdef double context_total, discounted_mass
    cdef double discounts[DISCOUNT_CLASSES + 1]
    cdef int32_t count
    estimate_discounts(level.adjusted_counts, discounts)
    level.probabilities.resize(ngram_count)
    level.log_backoffs.resize(ngram_count)
    while stop < ngram_count:
        start = stop
        context_total = discounted_mass = 0
        while stop < ngram_count and level.context_rows[stop] == level.context_rows[start]:
            count = level.adjusted_counts[stop]
            context_total += count
            discounted_mass += discounts[min(count, <int>DISCOUNT_CLASSES)]
            stop += 1
        lower_level.log_backoffs[level.context_rows[start]] = log10(discounted_mass / context_total)
        for i in range(start, stop):
            count = level.adjusted_counts[i]
            level.probabilities[i] = (
                count - discounts[min(count, <int>DISCOUNT_CLASSES)]
                + discounted_mass * lower_level.probabilities[level.suffix_rows[i]]
            ) / context_total
    vector[int32_t]().swap(level.adjusted_counts)
    vector[int32_t]().swap(level.context_rows)
    vector[int32_t]().swap(level.suffix_rows)
    return 0
