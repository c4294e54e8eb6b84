"""The edit count of TER (Snover et al. 2006), with sacreBLEU's search limits and tie-breaking."""

from libc.math cimport ceil
from libc.stdint cimport int32_t, uint8_t
from libcpp.algorithm cimport rotate
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from hybridmt._native.common cimport word_t

cdef enum:
    MAX_SHIFT_LENGTH = 10  # in words
    MAX_SHIFT_DISTANCE = 50  # in words
    MAX_SHIFT_CANDIDATES = 1000  # per sentence
    MIN_BAND_RADIUS = 25  # in matrix columns
    INFINITE_COST = 0x10000000

# ((edit distance reduction, length), (-start, -destination)). The maximum shift is applied.
ctypedef pair[pair[int, int], pair[int, int]] Shift


cdef cppclass DistanceMatrix:
    # Cell (i, j) is the edit distance between the first i hypothesis words and the first j
    # reference words. Only a band around the diagonal is stored.
    vector[word_t] reference
    vector[int32_t] costs
    vector[int32_t] first_columns  # of each row's band
    vector[size_t] row_offsets  # into `costs`

    int32_t get_cost(int i, int j) noexcept nogil:
        if j < first_columns[i] or row_offsets[i] + j - first_columns[i] >= row_offsets[i + 1]:
            return INFINITE_COST
        return costs[row_offsets[i] + j - first_columns[i]]


cdef int compute_edit_distance(DistanceMatrix* matrix, vector[word_t]& hypothesis) except -1 nogil:
    """Fill `matrix` for `hypothesis`, and return the banded Levenshtein distance."""
    cdef int i, j, diagonal, last_column
    cdef int hypothesis_length = hypothesis.size(), reference_length = matrix.reference.size()
    cdef double slope = <double>reference_length / hypothesis_length if hypothesis_length else 1
    cdef int band_radius = MIN_BAND_RADIUS
    cdef int32_t cost
    cdef bint is_substitution
    if slope / 2 > MIN_BAND_RADIUS:
        band_radius = <int>ceil(slope / 2 + MIN_BAND_RADIUS)
    matrix.costs.clear()
    matrix.first_columns.clear()
    matrix.row_offsets.assign(1, 0)
    for i in range(hypothesis_length + 1):
        diagonal = <int>(i * slope)
        matrix.first_columns.push_back(max(diagonal - band_radius, 0))
        last_column = reference_length
        if 0 < i < hypothesis_length:
            last_column = min(diagonal + band_radius - 1, reference_length)
        cost = INFINITE_COST if i else -1
        for j in range(matrix.first_columns[i], last_column + 1):
            cost += 1
            if i:
                cost = min(cost, matrix.get_cost(i - 1, j) + 1)
            if i and j:
                is_substitution = hypothesis[i - 1] != matrix.reference[j - 1]
                cost = min(cost, matrix.get_cost(i - 1, j - 1) + is_substitution)
            matrix.costs.push_back(cost)
        matrix.row_offsets.push_back(matrix.costs.size())
    return matrix.costs.back()


cdef int backtrace_alignment(
    DistanceMatrix* matrix, vector[word_t]& hypothesis, vector[uint8_t]& hypothesis_errors,
    vector[uint8_t]& reference_errors, vector[int]& prefix_lengths,
) except -1 nogil:
    """Recover the alignment of minimum cost from `matrix`.

    Flags the unmatched words in `hypothesis_errors` and `reference_errors`. Sets prefix_lengths[j]
    to the length of the hypothesis prefix that is aligned with the first j reference words.
    """
    cdef int i = hypothesis.size(), j = matrix.reference.size()
    cdef bint is_substitution
    hypothesis_errors.assign(i, True)
    reference_errors.assign(j, True)
    prefix_lengths.assign(j + 1, 0)
    while i and j:
        is_substitution = hypothesis[i - 1] != matrix.reference[j - 1]
        prefix_lengths[j] = i
        if matrix.get_cost(i, j) == matrix.get_cost(i - 1, j - 1) + is_substitution:
            i -= 1
            j -= 1
            hypothesis_errors[i] = reference_errors[j] = is_substitution
        elif matrix.get_cost(i, j) == matrix.get_cost(i - 1, j) + 1:
            i -= 1
        else:
            j -= 1
    return 0


cdef int apply_shift(vector[word_t]& words, int start, int length, int destination) except -1 nogil:
    """Move the `length` `words` at `start` to `destination`, with sacreBLEU's index convention."""
    cdef word_t* base = words.data()
    if destination < start:
        rotate(base + destination, base + start, base + start + length)
    else:
        if destination <= start + length:
            destination = min(destination + length, <int>words.size())
        rotate(base + start, base + start + length, base + destination)
    return 0


def count_edits(vector[word_t] hypothesis, vector[word_t] reference):
    """Return the number of edits that transform the word ids `hypothesis` into `reference`.

    That is the number of greedily selected block shifts, plus the insertions, deletions and
    substitutions that remain after them.
    """
    cdef int hypothesis_length = hypothesis.size(), reference_length = reference.size()
    cdef int shift_count = 0, candidate_count = 0
    cdef int distance, reduction, start, reference_start, length, max_length, offset, k
    cdef bint has_hypothesis_error, has_reference_error
    cdef vector[uint8_t] hypothesis_errors, reference_errors
    cdef vector[word_t] shifted
    cdef vector[int] prefix_lengths
    cdef Shift best, candidate
    cdef DistanceMatrix matrix
    matrix.reference = reference
    with nogil:
        while True:
            distance = compute_edit_distance(&matrix, hypothesis)
            backtrace_alignment(
                &matrix, hypothesis, hypothesis_errors, reference_errors, prefix_lengths
            )
            best.first.first = 0
            for start in range(hypothesis_length):
                for reference_start in range(
                    max(start - MAX_SHIFT_DISTANCE, 0),
                    min(start + MAX_SHIFT_DISTANCE + 1, reference_length),
                ):
                    has_hypothesis_error = has_reference_error = False
                    max_length = min(
                        MAX_SHIFT_LENGTH, hypothesis_length - start,
                        reference_length - reference_start,
                    )
                    for length in range(1, max_length + 1):
                        offset = length - 1
                        if hypothesis[start + offset] != reference[reference_start + offset]:
                            break
                        has_hypothesis_error |= hypothesis_errors[start + offset]
                        has_reference_error |= reference_errors[reference_start + offset]
                        if not (has_hypothesis_error and has_reference_error):
                            continue
                        if candidate_count >= MAX_SHIFT_CANDIDATES:
                            continue
                        if start < prefix_lengths[reference_start + 1] <= start + length:
                            continue  # the destination is inside the block
                        for k in range(reference_start, reference_start + length + 1):
                            if k > reference_start and prefix_lengths[k] == prefix_lengths[k - 1]:
                                continue  # the same destination as before
                            shifted = hypothesis
                            apply_shift(shifted, start, length, prefix_lengths[k])
                            reduction = distance - compute_edit_distance(&matrix, shifted)
                            candidate.first = pair[int, int](reduction, length)
                            candidate.second = pair[int, int](-start, -prefix_lengths[k])
                            if best < candidate:
                                best = candidate
                            candidate_count += 1
            if candidate_count >= MAX_SHIFT_CANDIDATES or best.first.first <= 0:
                break
            apply_shift(hypothesis, -best.second.first, best.first.second, -best.second.second)
            shift_count += 1
    return shift_count + distance
