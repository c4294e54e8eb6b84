"""Float32 CPU kernels for Transformer inference: layer normalization and attention.

They are batch-invariant: the result for one row depends on no other row and on no padding.
"""

import numpy as np

from libc.math cimport INFINITY, sqrtf
from libcpp.vector cimport vector

from hybridmt._native.common cimport prefetch
from hybridmt._native.vectors cimport (
    SIMD_WIDTH,
    ZERO_VECTOR,
    add_halves,
    add_neighbors,
    approximate_exp,
    float8,
    get_element,
    maximum,
    multiversioned_void,
    sum_elements,
    swap_halves,
)

cdef enum:
    VECTORS_PER_CACHE_LINE = 2
    GROUP_SIZE = 4  # the number of queries that are processed in one pass over keys and values


def normalize_rows(inputs, const float[::1] weight, const float[::1] bias, float epsilon):
    """Return the layer normalization (Ba, Kiros and Hinton 2016) of `inputs` (..., width).

    `weight` and `bias` have that width, a multiple of 8. `epsilon` is added to the variance.
    """
    cdef Py_ssize_t width = inputs.shape[inputs.ndim - 1]
    if not width or width % SIMD_WIDTH or not width == weight.shape[0] == bias.shape[0]:
        raise ValueError(
            "inputs, weight and bias must have one width, a positive multiple of 8, got"
            f" {width}, {weight.shape[0]} and {bias.shape[0]}"
        )
    cdef const float[::1] values = inputs.ravel()
    output_array = np.empty(values.shape[0], np.float32)
    cdef float[::1] output = output_array
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0] // width):
            normalize_row(
                &values[i * width], width, &weight[0], &bias[0], epsilon, &output[i * width]
            )
    return output_array.reshape(inputs.shape)


cdef multiversioned_void normalize_row(
    const float* row, Py_ssize_t width, const float* weight, const float* bias, float epsilon,
    float* output,
) noexcept nogil:
    cdef const float8* vectors = <const float8*>row
    cdef float8 sums = ZERO_VECTOR, squared_deviations = ZERO_VECTOR
    cdef Py_ssize_t k
    for k in range(width // SIMD_WIDTH):
        sums += vectors[k]
    cdef float mean = sum_elements(&sums) / width
    for k in range(width // SIMD_WIDTH):
        squared_deviations += (vectors[k] - mean) * (vectors[k] - mean)
    cdef float scale = <float>1 / sqrtf(sum_elements(&squared_deviations) / width + epsilon)
    for k in range(width // SIMD_WIDTH):
        (<float8*>output)[k] = (
            (vectors[k] - mean) * scale * (<const float8*>weight)[k] + (<const float8*>bias)[k]
        )


def compute_weighted_sums(const float[:, :, :] weights, const float[:, :, :] values):
    """Return `weights` @ `values`, skipping zero weights.

    `weights` is (batch or 1, query, key), and `values` is (batch, key, width) with contiguous rows.
    """
    if weights.shape[0] not in (1, values.shape[0]) or weights.shape[2] != values.shape[1]:
        raise ValueError(
            f"weights has (batch, key) sizes ({weights.shape[0]}, {weights.shape[2]}), but values"
            f" has ({values.shape[0]}, {values.shape[1]})"
        )
    cdef Py_ssize_t b, i, j, row_count, width = values.shape[2]
    if width > 1 and values.strides[2] != sizeof(float):
        raise ValueError("the last axis of values must be contiguous")
    output_array = np.empty((values.shape[0], weights.shape[1], width), np.float32)
    if not width:
        return output_array
    cdef float[:, :, ::1] output = output_array
    cdef vector[float] row_weights = vector[float](values.shape[1])
    cdef vector[const float*] rows
    rows.resize(values.shape[1])
    cdef bint shares_weights = weights.shape[0] == 1
    with nogil:
        for b in range(values.shape[0]):
            for i in range(weights.shape[1]):
                row_count = 0
                for j in range(weights.shape[2]):
                    row_weights[row_count] = weights[0 if shares_weights else b, i, j]
                    rows[row_count] = &values[b, j, 0]
                    row_count += row_weights[row_count] != 0
                sum_scaled_rows(rows.data(), row_weights.data(), row_count, width, &output[b, i, 0])
    return output_array


cdef multiversioned_void sum_scaled_rows(
    const float** rows, const float* weights, Py_ssize_t row_count, Py_ssize_t width, float* output
) noexcept nogil:
    cdef float8 sums
    cdef Py_ssize_t j, k, start
    if width < SIMD_WIDTH:
        for k in range(width):
            output[k] = 0
            for j in range(row_count):
                output[k] += weights[j] * rows[j][k]
        return
    for k in range((width + SIMD_WIDTH - 1) // SIMD_WIDTH):
        start = min(k * SIMD_WIDTH, width - SIMD_WIDTH)  # the last two vectors may overlap
        sums = ZERO_VECTOR
        for j in range(row_count):
            sums += weights[j] * (<const float8*>(rows[j] + start))[0]
        (<float8*>(output + start))[0] = sums


cdef cppclass QueryGroup:
    # GROUP_SIZE queries of one batch item, and the keys that are unmasked for at least one of them.
    Py_ssize_t query_indices[GROUP_SIZE]
    const float8* queries[GROUP_SIZE]
    Py_ssize_t query_width  # in SIMD vectors
    Py_ssize_t key_row_width  # in SIMD vectors, including the value if the row has one
    Py_ssize_t key_count
    Py_ssize_t pair_count  # of keys; an odd last key is paired with a masked one
    vector[Py_ssize_t] key_indices
    vector[const float*] keys
    vector[float] scores  # (key, query) matrix, so one SIMD vector holds a pair of keys


cdef int initialize_group(
    QueryGroup* group, const float[:, :, ::1] queries, const float[:, :, :] keys,
    const float[:, :, :] bias,
) except -1:
    """Validate the shapes of `queries`, `keys` and `bias`, and allocate the buffers of `group`."""
    cdef Py_ssize_t batch_size = queries.shape[0], query_count = queries.shape[1]
    cdef Py_ssize_t width = queries.shape[2], key_count = keys.shape[1]
    if not width or width % SIMD_WIDTH:
        raise ValueError(f"the width of queries must be a positive multiple of 8, got {width}")
    if keys.shape[2] < width or keys.strides[2] != sizeof(float):
        raise ValueError(f"keys must have contiguous rows of at least {width} values")
    if keys.shape[0] != batch_size:
        raise ValueError(f"keys has batch size {keys.shape[0]}, but queries has {batch_size}")
    if (
        bias.shape[0] not in (1, batch_size) or bias.shape[1] not in (1, query_count)
        or bias.shape[2] != key_count
    ):
        raise ValueError(
            f"bias has shape ({bias.shape[0]}, {bias.shape[1]}, {bias.shape[2]}); expected"
            f" (1 or {batch_size}, 1 or {query_count}, {key_count})"
        )
    group.query_width = width // SIMD_WIDTH
    group.key_row_width = keys.shape[2] // SIMD_WIDTH
    group.key_indices.resize(key_count + 1)
    group.keys.resize(key_count + 1)
    group.scores.resize(GROUP_SIZE * (key_count + 1))
    return 0


cdef inline void score_group(
    QueryGroup* group, const float[:, :, ::1] queries, const float[:, :, :] keys,
    const float[:, :, :] bias, Py_ssize_t batch_index, Py_ssize_t group_index, float scale,
) noexcept nogil:
    """Load query group `group_index` of item `batch_index` into `group`, and compute its scores.

    An incomplete last group is padded by repeating the last query.
    """
    cdef Py_ssize_t g, j, key_count = 0, prefetch_offset = 0
    cdef Py_ssize_t bias_batch_index = batch_index if bias.shape[0] > 1 else 0
    cdef Py_ssize_t bias_rows[GROUP_SIZE]
    cdef float* scores = group.scores.data()
    cdef Py_ssize_t* key_indices = group.key_indices.data()
    cdef const float** key_rows = group.keys.data()
    cdef float score, max_score
    for g in range(GROUP_SIZE):
        group.query_indices[g] = min(GROUP_SIZE * group_index + g, queries.shape[1] - 1)
        group.queries[g] = <const float8*>&queries[batch_index, group.query_indices[g], 0]
        bias_rows[g] = group.query_indices[g] if bias.shape[1] > 1 else 0
    for j in range(keys.shape[1]):
        max_score = -INFINITY
        for g in range(GROUP_SIZE):
            score = bias[bias_batch_index, bias_rows[g], j]
            scores[GROUP_SIZE * key_count + g] = score
            max_score = max(max_score, score)
        # Branchless compaction: the next iteration overwrites a masked key.
        key_indices[key_count] = j
        key_rows[key_count] = &keys[batch_index, j, 0]
        key_count += max_score > -INFINITY
    key_rows[key_count] = key_rows[0]
    for g in range(GROUP_SIZE):
        scores[GROUP_SIZE * key_count + g] = -INFINITY
    group.key_count = key_count
    group.pair_count = (key_count + 1) // 2
    if group_index == 0 and batch_index + 1 < keys.shape[0]:
        prefetch_offset = keys.strides[0]
    add_dot_products(group, scale, prefetch_offset)


cdef multiversioned_void add_dot_products(
    QueryGroup* group, float scale, Py_ssize_t prefetch_offset
) noexcept nogil:
    """Add `scale` times each query-key dot product to `group.scores`.

    A nonzero `prefetch_offset` is the distance in bytes to the keys of the next batch item, which
    are then prefetched.
    """
    cdef float8 first[GROUP_SIZE]
    cdef float8 second[GROUP_SIZE]
    cdef float8* scores = <float8*>group.scores.data()
    cdef const float8* first_key
    cdef const float8* second_key
    cdef const float8* queries[GROUP_SIZE]
    cdef Py_ssize_t g, j, k, query_width = group.query_width
    for g in range(GROUP_SIZE):
        queries[g] = group.queries[g]
    for j in range(group.pair_count):
        first_key = <const float8*>group.keys[2 * j]
        second_key = <const float8*>group.keys[2 * j + 1]
        if prefetch_offset:
            for k in range((group.key_row_width + 1) // VECTORS_PER_CACHE_LINE):
                prefetch(<const char*>(first_key + k * VECTORS_PER_CACHE_LINE) + prefetch_offset)
                prefetch(<const char*>(second_key + k * VECTORS_PER_CACHE_LINE) + prefetch_offset)
        for g in range(GROUP_SIZE):
            first[g] = second[g] = ZERO_VECTOR
        for k in range(query_width):
            for g in range(GROUP_SIZE):
                first[g] += queries[g][k] * first_key[k]
                second[g] += queries[g][k] * second_key[k]
        scores[j] += scale * add_halves(
            add_neighbors(add_neighbors(first[0], first[1]), add_neighbors(first[2], first[3])),
            add_neighbors(add_neighbors(second[0], second[1]), add_neighbors(second[2], second[3])),
        )


def compute_attention_scores(
    const float[:, :, ::1] queries, const float[:, :, :] keys, const float[:, :, :] bias,
    float scale,
):
    """Return `scale` * `queries` @ `keys`.mT + `bias`, with shape (batch, query, key).

    `queries` is (batch, query, width) and `keys` is (batch, key, width), where width is a multiple
    of 8. `bias` is (batch or 1, query or 1, key). A key whose bias is -inf for all queries is not
    read.
    """
    cdef QueryGroup group
    initialize_group(&group, queries, keys, bias)
    output_array = np.full((queries.shape[0], queries.shape[1], keys.shape[1]), -np.inf, np.float32)
    cdef float[:, :, ::1] output = output_array
    cdef Py_ssize_t b, group_index, g, j
    with nogil:
        for b in range(queries.shape[0]):
            for group_index in range((queries.shape[1] + GROUP_SIZE - 1) // GROUP_SIZE):
                score_group(&group, queries, keys, bias, b, group_index, scale)
                for j in range(group.key_count):
                    for g in range(GROUP_SIZE):
                        output[b, group.query_indices[g], group.key_indices[j]] = (
                            group.scores[GROUP_SIZE * j + g]
                        )
    return output_array


def compute_attention(
    const float[:, :, ::1] queries, const float[:, :, :] keys_and_values,
    const float[:, :, :] bias, float scale,
):
    """Return scaled dot-product attention (Vaswani et al. 2017), with the shape of `queries`.

    `keys_and_values` is (batch, key, 2 * width): each row is a key followed by its value.
    `queries`, `bias` and `scale` are as in `compute_attention_scores`.
    """
    if keys_and_values.shape[2] != 2 * queries.shape[2]:
        raise ValueError(
            f"keys_and_values must have twice the width of queries, {queries.shape[2]}, got"
            f" {keys_and_values.shape[2]}"
        )
    cdef QueryGroup group
    initialize_group(&group, queries, keys_and_values, bias)
    output_array = np.empty((queries.shape[0], queries.shape[1], queries.shape[2]), np.float32)
    cdef float[:, :, ::1] output = output_array
    cdef Py_ssize_t b, group_index
    with nogil:
        for b in range(queries.shape[0]):
            for group_index in range((queries.shape[1] + GROUP_SIZE - 1) // GROUP_SIZE):
                score_group(&group, queries, keys_and_values, bias, b, group_index, scale)
                average_values(&group, <float8*>&output[b, 0, 0])
    return output_array


cdef multiversioned_void average_values(QueryGroup* group, float8* output) noexcept nogil:
    """Write softmax(`group.scores`) @ values to the rows of `output` for the group's queries."""
    cdef float* scores = group.scores.data()
    cdef float8* score_pairs = <float8*>scores
    cdef const float** keys = group.keys.data()
    cdef float8 first[GROUP_SIZE]
    cdef float8 second[GROUP_SIZE]
    cdef float8 max_scores = ZERO_VECTOR - <float>INFINITY, normalizers = ZERO_VECTOR
    cdef const float8* row
    cdef Py_ssize_t g, j, k, first_index, second_index
    cdef Py_ssize_t width = group.query_width, pair_count = group.pair_count
    for j in range(pair_count):
        max_scores = maximum(max_scores, score_pairs[j])
    max_scores = maximum(max_scores, swap_halves(max_scores))
    for j in range(pair_count):
        score_pairs[j] -= max_scores
    for j in range(SIMD_WIDTH * pair_count):
        scores[j] = approximate_exp(scores[j])
    for j in range(pair_count):
        normalizers += score_pairs[j]
    normalizers = (ZERO_VECTOR + <float>1) / add_halves(normalizers, normalizers)
    for k in range((width + 1) // 2):
        first_index = 2 * k
        second_index = min(first_index + 1, width - 1)  # an odd last vector is computed twice
        for g in range(GROUP_SIZE):
            first[g] = second[g] = ZERO_VECTOR
        for j in range(group.key_count):
            row = <const float8*>keys[j] + width
            for g in range(GROUP_SIZE):
                first[g] += scores[GROUP_SIZE * j + g] * row[first_index]
                second[g] += scores[GROUP_SIZE * j + g] * row[second_index]
        for g in range(GROUP_SIZE):
            j = group.query_indices[g] * width
            output[j + first_index] = first[g] * get_element(normalizers, g)
            output[j + second_index] = second[g] * get_element(normalizers, g)
