"""CPU kernels for one decoding step of a wide Transformer: attention over a cache of 16-bit floats.

A cache has a row for each token. Each of its cells holds an element of the key in the high half and
one of the value in the low half, both as bfloat16, which halves the memory traffic that limits the
step. The result for one query depends on no other query.
"""

import numpy as np

from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport int64_t, uint32_t
from libcpp.vector cimport vector

from hybridmt._native.vectors cimport (
    SIMD_WIDTH,
    ZERO_VECTOR,
    add_halves,
    add_neighbors,
    approximate_exp,
    float8,
    multiversioned_void,
    sum_elements,
)

cdef extern from *:
    """
    typedef unsigned cells8 __attribute__((vector_size(32), aligned(4), may_alias));
    #define LOAD_KEYS(address) (float8)(*(const cells8*)(address) & 0xffff0000)
    #define LOAD_VALUES(address) (float8)(*(const cells8*)(address) << 16)
    """
    float8 load_keys "LOAD_KEYS"(const uint32_t* address) nogil
    float8 load_values "LOAD_VALUES"(const uint32_t* address) nogil

cdef enum:
    HALF_BITS = 16
    ROUNDING_OFFSET = 0x8000

cdef struct Attention:
    # The operands for one query. Keys are padded with masked ones to a multiple of SIMD_WIDTH.
    const float* query
    const uint32_t** rows
    Py_ssize_t padded_key_count
    Py_ssize_t head_count
    Py_ssize_t head_size
    float scale
    float* scores  # (head, key), initially the bias
    float* output


def store_rows(const float[:, :] keys, const float[:, :] values, uint32_t[:, ::1] rows):
    """Round `keys` and `values`, with contiguous rows, into equally many cache `rows`."""
    if not (
        keys.shape[0] == values.shape[0] == rows.shape[0]
        and keys.shape[1] == values.shape[1] == rows.shape[1] > 1
        and keys.strides[1] == values.strides[1] == sizeof(float)
    ):
        raise ValueError("keys, values and rows must have one shape, and contiguous rows")
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            store_row(
                <const uint32_t*>&keys[i, 0], <const uint32_t*>&values[i, 0], rows.shape[1],
                &rows[i, 0],
            )


cdef multiversioned_void store_row(
    const uint32_t* key, const uint32_t* value, Py_ssize_t width, uint32_t* row
) noexcept nogil:
    cdef uint32_t offset = ROUNDING_OFFSET
    cdef Py_ssize_t k
    for k in range(width):
        row[k] = (key[k] + offset) >> HALF_BITS << HALF_BITS | (value[k] + offset) >> HALF_BITS


def attend_to_rows(
    queries, const uint32_t[:, ::1] cache, const int64_t[:, :] row_indices, const float[:, :] bias
):
    """Return the scaled dot-product attention of `queries` (query, heads * head size).

    Each attends to the rows of `cache` that it has in `row_indices` (query, key), up to the first
    negative index. `bias` (key, head) is added to the scores. The head size is a multiple of 8.
    """
    cdef const float[:, ::1] query_rows = np.ascontiguousarray(queries)
    cdef Py_ssize_t width = cache.shape[1], max_key_count = row_indices.shape[1]
    cdef Attention attention
    attention.head_count = bias.shape[1]
    if not attention.head_count or not width or width % (attention.head_count * SIMD_WIDTH):
        raise ValueError(f"{attention.head_count} heads cannot divide a cache of width {width}")
    if (
        query_rows.shape[1] != width or query_rows.shape[0] != row_indices.shape[0]
        or bias.shape[0] < max_key_count
    ):
        raise ValueError("the shapes of queries, cache, row_indices and bias do not match")
    indices = np.asarray(row_indices)
    if not max_key_count or (indices[:, 0] < 0).any() or (indices >= cache.shape[0]).any():
        raise ValueError("each query needs a key, and row_indices must be within the cache")
    attention.head_size = width // attention.head_count
    attention.scale = <float>1 / sqrtf(attention.head_size)
    output_array = np.zeros((query_rows.shape[0], width), np.float32)
    cdef float[:, ::1] outputs = output_array
    cdef vector[const uint32_t*] rows
    cdef vector[float] scores
    rows.resize(max_key_count + SIMD_WIDTH)
    scores.resize(rows.size() * attention.head_count)
    attention.rows, attention.scores = rows.data(), scores.data()
    cdef Py_ssize_t i, j, head, key_count
    with nogil:
        for i in range(query_rows.shape[0]):
            key_count = 0
            while key_count < max_key_count and row_indices[i, key_count] >= 0:
                key_count += 1
            attention.padded_key_count = (key_count + SIMD_WIDTH - 1) // SIMD_WIDTH * SIMD_WIDTH
            for j in range(attention.padded_key_count):
                rows[j] = &cache[row_indices[i, min(j, key_count - 1)], 0]
                for head in range(attention.head_count):
                    scores[head * attention.padded_key_count + j] = (
                        bias[j, head] if j < key_count else -INFINITY
                    )
            attention.query, attention.output = &query_rows[i, 0], &outputs[i, 0]
            add_scores(attention)
            apply_softmax(attention)
            add_values(attention)
    return output_array


cdef multiversioned_void add_scores(Attention attention) noexcept nogil:
    """Add the scaled products of the query and the keys to `attention.scores`."""
    cdef float8 sums[SIMD_WIDTH]
    cdef const uint32_t** rows
    cdef Py_ssize_t block, head, j, k, column
    for block in range(attention.padded_key_count // SIMD_WIDTH):
        rows = attention.rows + block * SIMD_WIDTH
        for head in range(attention.head_count):
            for j in range(SIMD_WIDTH):
                sums[j] = ZERO_VECTOR
            for k in range(attention.head_size // SIMD_WIDTH):
                column = head * attention.head_size + k * SIMD_WIDTH
                for j in range(SIMD_WIDTH):
                    sums[j] += (
                        (<const float8*>(attention.query + column))[0] * load_keys(rows[j] + column)
                    )
            (<float8*>(attention.scores + head * attention.padded_key_count))[block] += (
                attention.scale * add_halves(
                    add_neighbors(add_neighbors(sums[0], sums[1]), add_neighbors(sums[2], sums[3])),
                    add_neighbors(add_neighbors(sums[4], sums[5]), add_neighbors(sums[6], sums[7])),
                )
            )


cdef multiversioned_void apply_softmax(Attention attention) noexcept nogil:
    """Replace each head's `attention.scores` by their softmax."""
    cdef Py_ssize_t head, j, key_count = attention.padded_key_count
    cdef float* scores
    cdef float max_score, normalizer
    cdef float8 sums
    for head in range(attention.head_count):
        scores = attention.scores + head * key_count
        max_score = -INFINITY
        for j in range(key_count):
            max_score = max(max_score, scores[j])
        for j in range(key_count):
            scores[j] = approximate_exp(scores[j] - max_score)
        sums = ZERO_VECTOR
        for j in range(key_count // SIMD_WIDTH):
            sums += (<float8*>scores)[j]
        normalizer = <float>1 / sum_elements(&sums)
        for j in range(key_count):
            scores[j] *= normalizer


cdef multiversioned_void add_values(Attention attention) noexcept nogil:
    """Add the values, weighted by `attention.scores`, to `attention.output`."""
    cdef float weights[SIMD_WIDTH]
    cdef float8 sums
    cdef const uint32_t* rows[SIMD_WIDTH]
    cdef Py_ssize_t block, head, j, k, column
    for block in range(attention.padded_key_count // SIMD_WIDTH):
        for j in range(SIMD_WIDTH):
            rows[j] = attention.rows[block * SIMD_WIDTH + j]
        for head in range(attention.head_count):
            for j in range(SIMD_WIDTH):
                weights[j] = attention.scores[
                    head * attention.padded_key_count + block * SIMD_WIDTH + j
                ]
            for k in range(attention.head_size // SIMD_WIDTH):
                column = head * attention.head_size + k * SIMD_WIDTH
                sums = (<float8*>(attention.output + column))[0]
                for j in range(SIMD_WIDTH):
                    sums += weights[j] * load_values(rows[j] + column)
                (<float8*>(attention.output + column))[0] = sums


def normalize_by_rms(inputs, const float[::1] weight, float epsilon):
    """Return the RMS normalization (Zhang and Sennrich 2019) of `inputs` (..., width).

    `weight` has that width, a multiple of 8. `epsilon` is added to the mean square.
    """
    cdef Py_ssize_t i, width = inputs.shape[inputs.ndim - 1]
    if not width or width % SIMD_WIDTH or width != weight.shape[0]:
        raise ValueError(
            "inputs and weight must have one width, a positive multiple of 8, got"
            f" {width} and {weight.shape[0]}"
        )
    cdef const float[::1] values = inputs.ravel()
    output_array = np.empty(values.shape[0], np.float32)
    cdef float[::1] outputs = output_array
    with nogil:
        for i in range(values.shape[0] // width):
            normalize_row(&values[i * width], width, &weight[0], epsilon, &outputs[i * width])
    return output_array.reshape(inputs.shape)


cdef multiversioned_void normalize_row(
    const float* row, Py_ssize_t width, const float* weight, float epsilon, float* output
) noexcept nogil:
    cdef float8 squares = ZERO_VECTOR
    cdef Py_ssize_t k
    for k in range(width // SIMD_WIDTH):
        squares += (<const float8*>row)[k] * (<const float8*>row)[k]
    cdef float scale = <float>1 / sqrtf(sum_elements(&squares) / width + epsilon)
    for k in range(width):
        output[k] = row[k] * scale * weight[k]
