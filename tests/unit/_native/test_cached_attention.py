import numpy as np
import pytest
import torch

from hybridmt._native.cached_attention import attend_to_rows, normalize_by_rms, store_rows

HEAD_COUNT, HEAD_SIZE = 3, 16
WIDTH = HEAD_COUNT * HEAD_SIZE


@pytest.mark.parametrize("key_count", [1, 8, 13])
def test_attention_equals_that_of_pytorch_on_rounded_rows(key_count):
    generator = np.random.default_rng(key_count)
    keys, values, queries = generator.standard_normal((3, 20, WIDTH), np.float32)
    bias = generator.standard_normal((20, HEAD_COUNT), np.float32)
    cache = np.empty((20, WIDTH), np.uint32)
    store_rows(keys, values, cache)
    rows = generator.permutation(20)[:key_count]
    output = attend_to_rows(queries[:1], cache, np.array([[*rows, -1, 5]]), bias)
    rounded = (torch.tensor(array[rows]).bfloat16().float() for array in (keys, values))
    expected = torch.nn.functional.scaled_dot_product_attention(
        *(
            tensor.view(-1, HEAD_COUNT, HEAD_SIZE).transpose(0, 1)
            for tensor in (torch.tensor(queries[:1]), *rounded)
        ),
        torch.tensor(bias[:key_count]).T[:, None],
    )
    np.testing.assert_allclose(output[0], expected.flatten(), atol=1e-4)


@pytest.mark.parametrize("row_index", [-1, 4])
def test_row_outside_the_cache_is_refused(row_index):
    queries, cache = np.zeros((1, 8), np.float32), np.zeros((4, 8), np.uint32)
    with pytest.raises(ValueError, match="within the cache"):
        attend_to_rows(queries, cache, np.array([[row_index]]), np.zeros((1, 1), np.float32))


def test_rms_normalization_equals_that_of_pytorch():
    inputs = torch.randn(2, 3, WIDTH, generator=torch.Generator().manual_seed(1))
    expected = torch.rms_norm(inputs, [WIDTH], inputs[0, 0], 0.01)
    output = normalize_by_rms(inputs.numpy(), inputs[0, 0].numpy(), 0.01)
    np.testing.assert_allclose(output, expected, atol=1e-5)
