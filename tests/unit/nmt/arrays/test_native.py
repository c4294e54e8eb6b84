"""The operations on NumPy arrays, compared with those on PyTorch tensors."""

import numpy as np
import pytest
import torch
from support.networks import CPU

from hybridmt.nmt.arrays.native import NativeOps
from hybridmt.nmt.backend.tensor_ops import TensorOps

SENTENCE_COUNT, QUERY_COUNT, WIDTH = 3, 6, 24


@pytest.fixture(params=[1, 11, 64, 130, 700])
def column_count(request):
    return request.param


@pytest.fixture
def rng(column_count):
    return np.random.default_rng(column_count)


def generate_scores(rng, column_count):
    """Return scores of which about half are minus infinity, but never the first of a row."""
    scores = 5 * rng.standard_normal((SENTENCE_COUNT, QUERY_COUNT, column_count), np.float32)
    scores[..., 1:][scores[..., 1:] < 0] = -np.inf
    return scores


def assert_libraries_agree(method_name, *arguments):
    """Assert that a method returns the same, and changes its first argument alike, in both."""
    tensors = [torch.tensor(item) if isinstance(item, np.ndarray) else item for item in arguments]
    expected = getattr(TensorOps(CPU), method_name)(*tensors)
    actual = getattr(NativeOps(), method_name)(*arguments)
    if expected is None:
        actual, expected = arguments[0], tensors[0]
    np.testing.assert_allclose(np.asarray(actual), np.asarray(expected), atol=1e-4, rtol=1e-5)


def test_attention_matches_pytorch(rng, column_count):
    queries = rng.standard_normal((SENTENCE_COUNT, QUERY_COUNT, WIDTH), np.float32)
    cache = rng.standard_normal((SENTENCE_COUNT, column_count + 2, 2 * WIDTH), np.float32)
    keys_and_values = cache[:, :column_count]
    bias = generate_scores(rng, column_count)
    assert_libraries_agree("compute_attention", queries, keys_and_values, bias)
    assert_libraries_agree("compute_attention_scores", queries, keys_and_values[..., :WIDTH], bias)


@pytest.mark.parametrize(
    "weights_shape", [(1, 4, 7), (SENTENCE_COUNT, 1, 7), (SENTENCE_COUNT, 5, 9)]
)
def test_weighted_sums_match_pytorch(rng, column_count, weights_shape):
    weights = rng.standard_normal(weights_shape, np.float32).clip(min=0)
    values = rng.standard_normal((SENTENCE_COUNT, weights_shape[2], column_count), np.float32)
    assert_libraries_agree("compute_weighted_sums", weights, values)


@pytest.mark.parametrize("index_row_count", [1, QUERY_COUNT])
def test_column_operations_match_pytorch(rng, column_count, index_row_count):
    indices = rng.integers(column_count, size=(SENTENCE_COUNT, index_row_count, 13))
    scores = generate_scores(rng, column_count)
    assert_libraries_agree("gather_columns", scores, indices)
    for method_name in ("add_to_columns", "raise_columns"):
        assert_libraries_agree(method_name, scores.copy(), indices, generate_scores(rng, 13))


def test_reordering_matches_pytorch(rng, column_count):
    first_rows = QUERY_COUNT * np.arange(SENTENCE_COUNT)[:, None]
    parent_rows = first_rows + rng.integers(QUERY_COUNT, size=(SENTENCE_COUNT, QUERY_COUNT))
    cache = rng.standard_normal((SENTENCE_COUNT, QUERY_COUNT, 5, column_count), np.float32)
    assert_libraries_agree("reorder_hypotheses", cache[:, :, :3], parent_rows.ravel())


def test_log_softmax_matches_pytorch(rng, column_count):
    logits = generate_scores(rng, column_count)
    extra_columns = rng.integers(column_count + 13, size=(SENTENCE_COUNT, 1, 13))
    assert_libraries_agree("compute_log_softmax", logits)
    assert_libraries_agree("compute_log_softmax", logits, generate_scores(rng, 13), extra_columns)


@pytest.mark.parametrize("ops", [NativeOps(), TensorOps(CPU)], ids=["numpy", "pytorch"])
@pytest.mark.parametrize("k", [1, 4])
def test_top_k_matches_sorting(rng, column_count, k, ops):
    rows = rng.standard_normal((50, column_count + k), np.float32)
    values, indices = ops.select_top_k(ops.from_numpy(rows), k)
    expected_indices = np.argsort(-rows)[:, :k]
    assert indices.tolist() == expected_indices.tolist()
    assert values.tolist() == np.take_along_axis(rows, expected_indices, 1).tolist()


@pytest.mark.parametrize("index", [-1, 5])
def test_column_index_out_of_range_is_refused(index):
    with pytest.raises(IndexError, match="not among 5 columns"):
        NativeOps().gather_columns(np.zeros((1, 2, 5), np.float32), np.full((1, 1, 1), index))
