"""CPU kernels for beam search, on the last axis of (sentences, hypotheses, columns) arrays.

An array of indices or values may have one row for all hypotheses of a sentence. The result for one
row depends on no other row and on no padding.
"""

import numpy as np

from libc.math cimport INFINITY, logf
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from hybridmt._native.vectors cimport (
    SIMD_WIDTH,
    ZERO_VECTOR,
    approximate_exp,
    float8,
    get_element,
    maximum,
    multiversioned_void,
    sum_elements,
)

cdef enum:
    SCAN_BLOCK_SIZE = 32


cdef int validate_indices(
    Py_ssize_t* shape, const int64_t[:, :, :] indices, Py_ssize_t column_count
) except -1:
    """Raise an error unless `indices` suits the rows of `shape` and is below `column_count`."""
    if indices.shape[0] != shape[0] or indices.shape[1] not in (1, shape[1]):
        raise ValueError(
            f"indices has {indices.shape[0]} by {indices.shape[1]} rows; expected {shape[0]} by 1"
            f" or {shape[1]}"
        )
    cdef Py_ssize_t b, i, j
    cdef size_t max_index = 0
    for b in range(indices.shape[0]):
        for i in range(indices.shape[1]):
            for j in range(indices.shape[2]):
                max_index = max(max_index, <size_t>indices[b, i, j])
    if max_index and max_index >= <size_t>column_count or indices.shape[2] and not column_count:
        raise IndexError(f"index {<Py_ssize_t>max_index} is not among {column_count} columns")
    return 0


def gather_columns(const float[:, :, :] rows, const int64_t[:, :, :] indices):
    """Return the elements of `rows` at `indices`."""
    validate_indices(rows.shape, indices, rows.shape[2])
    output_array = np.empty((rows.shape[0], rows.shape[1], indices.shape[2]), np.float32)
    cdef float[:, :, ::1] output = output_array
    cdef Py_ssize_t b, i, j, step = indices.shape[1] > 1
    with nogil:
        for b in range(rows.shape[0]):
            for i in range(rows.shape[1]):
                for j in range(indices.shape[2]):
                    output[b, i, j] = rows[b, i, indices[b, i * step, j]]
    return output_array


def scatter_columns(
    float[:, :, :] rows, const int64_t[:, :, :] indices, const float[:, :, :] values,
    bint keeps_maximum,
):
    """Add `values` to the elements of `rows` at `indices`; or keep the larger, if `keeps_maximum`.

    `values` has a row for each of `rows`, and a column for each of `indices`.
    """
    validate_indices(rows.shape, indices, rows.shape[2])
    if (
        values.shape[0] != rows.shape[0] or values.shape[1] != rows.shape[1]
        or values.shape[2] != indices.shape[2]
    ):
        raise ValueError("values must have the row count of rows and the column count of indices")
    cdef Py_ssize_t b, i, j, step = indices.shape[1] > 1
    cdef float* element
    cdef float value
    with nogil:
        for b in range(rows.shape[0]):
            for i in range(rows.shape[1]):
                for j in range(indices.shape[2]):
                    value = values[b, i, j]
                    element = &rows[b, i, indices[b, i * step, j]]
                    if keeps_maximum:
                        element[0] = max(element[0], value)
                    elif value:
                        element[0] += value


def compute_log_softmax(
    const float[:, :, :] logits, const float[:, :, ::1] extra_logits,
    const int64_t[:, :, :] extra_columns,
):
    """Return the log softmax over the concatenation of `logits` and `extra_logits`.

    The probability of each extra logit moves to its column in `extra_columns`.
    """
    cdef Py_ssize_t count = logits.shape[2], extra_count = extra_logits.shape[2]
    if not count or count > 1 and logits.strides[2] != sizeof(float):
        raise ValueError("logits must have contiguous rows of at least one value")
    if (
        extra_logits.shape[0] != logits.shape[0] or extra_logits.shape[1] != logits.shape[1]
        or extra_columns.shape[2] != extra_count
    ):
        raise ValueError("extra_logits must match the rows of logits, and extra_columns")
    validate_indices(logits.shape, extra_columns, count + extra_count)
    output_array = np.empty((logits.shape[0], logits.shape[1], count + extra_count), np.float32)
    cdef float[:, :, ::1] output = output_array
    cdef vector[float] weights = vector[float](count + max(extra_count, SIMD_WIDTH))
    cdef vector[float] extra_weights = vector[float](extra_count)
    cdef vector[float] moved_weights = vector[float](count + extra_count)
    cdef Py_ssize_t b, i, j, column, step = extra_columns.shape[1] > 1
    cdef float max_logit, total, extra_max
    cdef float* row
    with nogil:
        for b in range(logits.shape[0]):
            for i in range(logits.shape[1]):
                row = &output[b, i, 0]
                find_maximum(&logits[b, i, 0], count, &max_logit)
                if extra_count:
                    find_maximum(&extra_logits[b, i, 0], extra_count, &extra_max)
                    max_logit = max(max_logit, extra_max)
                    exponentiate(
                        &extra_logits[b, i, 0], extra_count, max_logit, extra_weights.data()
                    )
                exponentiate(&logits[b, i, 0], count, max_logit, weights.data())
                sum_weights(weights.data(), count, &total)
                for j in range(extra_count):
                    row[count + j] = -INFINITY
                    if extra_logits[b, i, j] > -INFINITY:
                        total += extra_weights[j]
                        moved_weights[extra_columns[b, i * step, j]] += extra_weights[j]
                subtract_constant(&logits[b, i, 0], count, max_logit + logf(total), row)
                for j in range(extra_count):
                    column = extra_columns[b, i * step, j]
                    if moved_weights[column]:
                        row[column] = logf((weights[column] + moved_weights[column]) / total)
                        moved_weights[column] = 0
    return output_array


cdef multiversioned_void find_maximum(
    const float* values, Py_ssize_t count, float* result
) noexcept nogil:
    cdef const float8* vectors = <const float8*>values
    cdef float8 even = ZERO_VECTOR - <float>INFINITY, odd = even
    cdef float max_value = -INFINITY
    cdef Py_ssize_t k, pair_count = count // (2 * SIMD_WIDTH)
    for k in range(pair_count):
        even = maximum(even, vectors[2 * k])
        odd = maximum(odd, vectors[2 * k + 1])
    even = maximum(even, odd)
    for k in range(SIMD_WIDTH):
        max_value = max(max_value, get_element(even, k))
    for k in range(2 * SIMD_WIDTH * pair_count, count):
        max_value = max(max_value, values[k])
    result[0] = max_value


cdef multiversioned_void exponentiate(
    const float* logits, Py_ssize_t count, float max_logit, float* weights
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        weights[k] = approximate_exp(logits[k] - max_logit)


cdef multiversioned_void sum_weights(
    const float* weights, Py_ssize_t count, float* total
) noexcept nogil:
    """Write the sum of `count` `weights`, which zeros pad to a whole vector, to `total`."""
    cdef float8 sums = ZERO_VECTOR
    cdef Py_ssize_t k
    for k in range((count + SIMD_WIDTH - 1) // SIMD_WIDTH):
        sums += (<const float8*>weights)[k]
    total[0] = sum_elements(&sums)


cdef multiversioned_void subtract_constant(
    const float* values, Py_ssize_t count, float constant, float* output
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        output[k] = values[k] - constant


def select_top_k(const float[:, ::1] rows, Py_ssize_t k):
    """Return the `k` largest values of each of `rows` in descending order, and their indices.

    Of equal values, the first comes first.
    """
    if not 0 < k <= rows.shape[1]:
        raise ValueError(f"k={k} must be between 1 and the column count {rows.shape[1]}")
    values_array = np.empty((rows.shape[0], k), np.float32)
    indices_array = np.empty((rows.shape[0], k), np.int64)
    cdef float[:, ::1] values = values_array
    cdef int64_t[:, ::1] indices = indices_array
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            select_row_top_k(&rows[i, 0], rows.shape[1], k, &values[i, 0], &indices[i, 0])
    return values_array, indices_array


cdef multiversioned_void select_row_top_k(
    const float* row, Py_ssize_t count, Py_ssize_t k, float* values, int64_t* indices
) noexcept nogil:
    cdef Py_ssize_t j, start = k
    cdef int larger_count
    cdef float threshold
    for j in range(k):
        insert_sorted(row[j], j, j, values, indices)
    while start < count:
        threshold = values[k - 1]
        larger_count = 1
        if start + SCAN_BLOCK_SIZE <= count:
            larger_count = 0
            for j in range(SCAN_BLOCK_SIZE):
                larger_count += row[start + j] > threshold
        if larger_count:
            for j in range(start, min(start + SCAN_BLOCK_SIZE, count)):
                if row[j] > threshold:
                    insert_sorted(row[j], j, k - 1, values, indices)
                    threshold = values[k - 1]
        start += SCAN_BLOCK_SIZE


cdef inline void insert_sorted(
    float value, Py_ssize_t index, Py_ssize_t rank, float* values, int64_t* indices
) noexcept nogil:
    """Insert `value` with its `index` at `rank`, or earlier to keep `values` descending."""
    while rank and values[rank - 1] < value:
        values[rank] = values[rank - 1]
        indices[rank] = indices[rank - 1]
        rank -= 1
    values[rank] = value
    indices[rank] = index


def reorder_hypotheses(uint8_t[:, :, :] rows, const int64_t[::1] parent_rows):
    """Replace each of the byte `rows` by its parent's, which belongs to the same sentence.

    `parent_rows` indexes the first two axes, flattened. A row that is its own parent is skipped.
    """
    cdef Py_ssize_t beam_size = rows.shape[1], size = rows.shape[2], b, i, parent
    if parent_rows.shape[0] != rows.shape[0] * beam_size or size > 1 and rows.strides[2] != 1:
        raise ValueError("rows must be contiguous, and parent_rows must have an index for each")
    for i in range(parent_rows.shape[0]):
        if parent_rows[i] < 0 or parent_rows[i] // beam_size != i // beam_size:
            raise IndexError(f"row {i} has the parent {parent_rows[i]} in another sentence")
    if not size:
        return
    cdef vector[uint8_t] saved = vector[uint8_t](beam_size * size)
    with nogil:
        for b in range(rows.shape[0]):
            # Rows are replaced from last to first, so a later parent must be saved beforehand.
            for i in range(beam_size):
                parent = parent_rows[b * beam_size + i] - b * beam_size
                if parent > i:
                    memcpy(&saved[i * size], &rows[b, parent, 0], size)
            for i in reversed(range(beam_size)):
                parent = parent_rows[b * beam_size + i] - b * beam_size
                if parent > i:
                    memcpy(&rows[b, i, 0], &saved[i * size], size)
                elif parent < i:
                    memcpy(&rows[b, i, 0], &rows[b, parent, 0], size)
