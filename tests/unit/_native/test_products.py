"""The CPU inference kernels, compared with NumPy in double precision."""

import numpy as np
import pytest

from hybridmt._native import products

SEEDS = range(25)
TOLERANCE = {"atol": 1e-4, "rtol": 1e-5}


def generate_attention_inputs(seed):
    """Return queries, non-contiguous keys and values, a bias and a scale, of random shapes.

    The bias is broadcast along random axes, and masks about half of the keys after the first.
    """
    rng = np.random.default_rng(seed)
    batch_size, query_count, key_count = rng.integers(1, [4, 10, 21])
    width = 8 * rng.integers(1, 10)
    queries = rng.standard_normal((batch_size, query_count, width), np.float32)
    queries *= rng.choice([1, 30])
    keys_and_values = rng.standard_normal((batch_size, key_count + 2, 2 * width), np.float32)
    bias_shape = rng.choice([1, batch_size]), rng.choice([1, query_count]), key_count
    bias = rng.standard_normal(bias_shape, np.float32)
    bias[..., 1:][bias[..., 1:] < 0] = -np.inf
    return queries, keys_and_values[:, :key_count], bias, width**-0.5


def compute_expected_scores(queries, keys, bias, scale):
    return scale * queries.astype(np.float64) @ keys.swapaxes(1, 2) + bias


@pytest.mark.parametrize("seed", SEEDS)
def test_attention_scores_match_numpy(seed):
    queries, keys_and_values, bias, scale = generate_attention_inputs(seed)
    keys, _ = np.split(keys_and_values, 2, axis=2)
    np.testing.assert_allclose(
        products.compute_attention_scores(queries, keys, bias, scale),
        compute_expected_scores(queries, keys, bias, scale),
        **TOLERANCE,
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_attention_matches_numpy(seed):
    queries, keys_and_values, bias, scale = generate_attention_inputs(seed)
    keys, values = np.split(keys_and_values, 2, axis=2)
    scores = compute_expected_scores(queries, keys, bias, scale)
    weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    expected = weights / weights.sum(axis=2, keepdims=True) @ values
    actual = products.compute_attention(queries, keys_and_values, bias, scale)
    np.testing.assert_allclose(actual, expected, **TOLERANCE)


@pytest.mark.parametrize("seed", SEEDS)
def test_weighted_sums_match_numpy(seed):
    queries, keys_and_values, _, _ = generate_attention_inputs(seed)
    values = keys_and_values[..., :-3]  # not a multiple of the SIMD width
    shape = *queries.shape[:2], values.shape[1]
    weights = np.random.default_rng(seed).standard_normal(shape, np.float32).clip(min=0)
    expected = weights.astype(np.float64) @ values
    actual = products.compute_weighted_sums(weights, values)
    np.testing.assert_allclose(actual, expected, **TOLERANCE)


def test_layer_normalization_matches_numpy():
    rng = np.random.default_rng(0)
    weight, bias = rng.standard_normal((2, 40), np.float32)
    inputs = rng.standard_normal((3, 5, 40), np.float32) * 9 + 30
    inputs[0, 0] = 2  # zero variance
    deviations = inputs - inputs.mean(2, np.float64, keepdims=True)
    expected = deviations / np.sqrt(deviations.var(2, keepdims=True) + 1e-5) * weight + bias
    actual = products.normalize_rows(inputs, weight, bias, 1e-5)
    np.testing.assert_allclose(actual, expected, **TOLERANCE)


@pytest.mark.parametrize(
    ("queries_shape", "keys_and_values_shape", "bias_shape", "message"),
    [
        ((1, 2, 12), (1, 3, 24), (1, 1, 3), "multiple of 8, got 12"),
        ((2, 2, 8), (1, 3, 16), (1, 1, 3), "keys has batch size 1, but queries has 2"),
        ((1, 2, 8), (1, 3, 8), (1, 1, 3), "twice the width of queries"),
        ((1, 2, 8), (1, 3, 16), (1, 1, 2), r"bias has shape \(1, 1, 2\)"),
        ((1, 3, 8), (1, 3, 16), (1, 2, 3), r"bias has shape \(1, 2, 3\)"),
    ],
)
def test_attention_rejects_incompatible_shapes(
    queries_shape, keys_and_values_shape, bias_shape, message
):
    shapes = queries_shape, keys_and_values_shape, bias_shape
    arrays = [np.zeros(shape, np.float32) for shape in shapes]
    with pytest.raises(ValueError, match=message):
        products.compute_attention(*arrays, 1)
