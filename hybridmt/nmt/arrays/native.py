"""`ArrayOps` for inference on a CPU, by NumPy and native kernels, with 8-bit linear layers.

Quantization amplifies the smallest difference in its input, so no operation may depend on the other
sentences of a batch. The matrix products of BLAS libraries do, and the native kernels do not.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridmt._native import int8_products, products, score_rows
from hybridmt.nmt.arrays.protocol import Array, ArrayOps, Layer

_MMAP_THRESHOLD_BYTES = 31 << 20


def has_int8_instructions() -> bool:
    """Return whether 8-bit matrix products are faster than float32 ones on this CPU."""
    return int8_products.count_instruction_sets() > 1


def raise_mmap_threshold() -> None:
    """Make glibc reuse the pages of freed arrays, instead of returning them to the kernel.

    Its threshold for that rises to the size of the largest block freed so far.
    """
    np.empty(_MMAP_THRESHOLD_BYTES, np.uint8)


class NativeOps(ArrayOps):
    """Operations on NumPy arrays."""

    xp = np
    device = "cpu"

    def __init__(self, is_coarse: bool = False) -> None:
        """If `is_coarse`, linear layers round their inputs to 7 bits, which is faster with AVX2."""
        self._is_coarse = is_coarse

    def reorder_hypotheses(self, values: Array, parent_rows: Array | None) -> None:
        """See `ArrayOps.reorder_hypotheses`."""
        if parent_rows is not None and values.size:
            rows = values.reshape(*values.shape[:2], -1)
            score_rows.reorder_hypotheses(rows.view(np.uint8), parent_rows)

    def enter_inference_mode(self) -> AbstractContextManager[object]:
        """See `ArrayOps.enter_inference_mode`."""
        return np.errstate(all="ignore")

    def from_numpy(self, values: NDArray[np.generic]) -> Array:
        """See `ArrayOps.from_numpy`."""
        return values

    def to_numpy(self, values: Array) -> NDArray[Any]:
        """See `ArrayOps.to_numpy`."""
        return np.asarray(values)

    def cast(self, values: Array, dtype: Any) -> Array:
        """See `ArrayOps.cast`."""
        return values.astype(dtype, copy=False)

    def split(self, values: Array, sizes: Sequence[int]) -> Sequence[Array]:
        """See `ArrayOps.split`."""
        return [values[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0))]

    def take_rows(self, rows: Array, indices: Array) -> Array:
        """See `ArrayOps.take_rows`."""
        return rows.take(indices, 0)

    def fill_rows(self, values: Array, mask: Array, value: float) -> None:
        """See `ArrayOps.fill_rows`."""
        values[mask] = value

    def apply_relu(self, values: Array, negative_slope: float = 0) -> Array:
        """See `ArrayOps.apply_relu`."""
        if negative_slope:
            return np.maximum(values, values * negative_slope, out=values)
        return np.maximum(values, np.zeros(values.shape[-1], values.dtype), out=values)

    def create_linear(self, weight: Array, bias: Array | None = None) -> Layer:
        """See `ArrayOps.create_linear`."""
        return int8_products.PackedMatrix(weight, bias, self._is_coarse).multiply

    def compute_weighted_sums(self, weights: Array, values: Array) -> Array:
        """See `ArrayOps.compute_weighted_sums`."""
        return products.compute_weighted_sums(weights, values)

    def compute_attention_scores(self, queries: Array, keys: Array, bias: Array) -> Array:
        """See `ArrayOps.compute_attention_scores`."""
        scale = queries.shape[2] ** -0.5
        return products.compute_attention_scores(np.ascontiguousarray(queries), keys, bias, scale)

    def compute_attention(self, queries: Array, keys_and_values: Array, bias: Array) -> Array:
        """See `ArrayOps.compute_attention`."""
        scale = queries.shape[2] ** -0.5
        queries = np.ascontiguousarray(queries)
        return products.compute_attention(queries, keys_and_values, bias, scale)

    def compute_log_softmax(
        self, logits: Array, extra_logits: Array | None = None, extra_columns: Array | None = None
    ) -> Array:
        """See `ArrayOps.compute_log_softmax`."""
        if extra_logits is None or extra_columns is None:
            extra_logits = np.empty((*logits.shape[:2], 0), np.float32)
            extra_columns = np.empty(extra_logits.shape, np.int64)
        return score_rows.compute_log_softmax(logits, extra_logits, extra_columns)

    def gather_columns(self, values: Array, indices: Array) -> Array:
        """See `ArrayOps.gather_columns`."""
        return score_rows.gather_columns(values, indices)

    def add_to_columns(self, values: Array, indices: Array, addends: Array) -> None:
        """See `ArrayOps.add_to_columns`."""
        score_rows.scatter_columns(values, indices, addends, False)

    def raise_columns(self, values: Array, indices: Array, minimums: Array) -> None:
        """See `ArrayOps.raise_columns`."""
        score_rows.scatter_columns(values, indices, minimums, True)

    def select_top_k(self, rows: Array, k: int) -> tuple[Array, Array]:
        """See `ArrayOps.select_top_k`."""
        return score_rows.select_top_k(np.ascontiguousarray(rows), k)
