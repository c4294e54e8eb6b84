"""`ArrayOps` on PyTorch tensors: with gradients, on any device, and in any precision."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from hybridmt.nmt.arrays.protocol import ArrayOps, Layer

_TOP_K_BLOCK_SIZE = 64
_MIN_MATRIX_PRODUCT_KEYS = 8  # for one query and fewer keys, an elementwise product is faster


def copy_to_device(array: NDArray[np.generic], device: torch.device) -> Tensor:
    """Return `array` as a tensor on `device`, without waiting for the transfer."""
    tensor = torch.from_numpy(array)
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


class TensorOps(ArrayOps):
    """Operations on the tensors of `device`."""

    xp = torch

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def reorder_hypotheses(self, values: Tensor, parent_rows: Tensor | None) -> None:
        """See `ArrayOps.reorder_hypotheses`."""
        if parent_rows is not None:
            values.copy_(self.gather_parents(values, parent_rows))

    def enter_inference_mode(self) -> AbstractContextManager[object]:
        """See `ArrayOps.enter_inference_mode`."""
        return torch.inference_mode()

    def from_numpy(self, values: NDArray[np.generic]) -> Tensor:
        """See `ArrayOps.from_numpy`."""
        return copy_to_device(values, self.device)

    def to_numpy(self, values: Tensor) -> NDArray[Any]:
        """See `ArrayOps.to_numpy`."""
        return values.cpu().numpy()

    def cast(self, values: Tensor, dtype: torch.dtype) -> Tensor:
        """See `ArrayOps.cast`."""
        return values.to(dtype)

    def split(self, values: Tensor, sizes: Sequence[int]) -> Sequence[Tensor]:
        """See `ArrayOps.split`."""
        return torch.split(values, list(sizes))

    def take_rows(self, rows: Tensor, indices: Tensor) -> Tensor:
        """See `ArrayOps.take_rows`."""
        if indices.ndim > 1 or (rows.ndim == 2 and rows.is_leaf and rows.requires_grad):
            return functional.embedding(indices, rows)
        return rows.index_select(0, indices)

    def fill_rows(self, values: Tensor, mask: Tensor, value: float) -> None:
        """See `ArrayOps.fill_rows`."""
        values.masked_fill_(mask[..., None], value)

    def apply_relu(self, values: Tensor, negative_slope: float = 0) -> Tensor:
        """See `ArrayOps.apply_relu`."""
        return functional.leaky_relu(values, negative_slope) if negative_slope else values.relu_()

    def create_linear(self, weight: Tensor, bias: Tensor | None = None) -> Layer:
        """See `ArrayOps.create_linear`."""
        return partial(functional.linear, weight=weight, bias=bias)

    def compute_weighted_sums(self, weights: Tensor, values: Tensor) -> Tensor:
        """See `ArrayOps.compute_weighted_sums`."""
        if weights.shape[1] == 1 and weights.shape[2] < _MIN_MATRIX_PRODUCT_KEYS:
            return (weights.mT * values).sum(1, keepdim=True)
        return weights.expand(len(values), -1, -1) @ values

    @staticmethod
    def compute_attention_scores(queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
        """See `ArrayOps.compute_attention_scores`."""
        return torch.baddbmm(bias, queries, keys.mT, alpha=keys.shape[2] ** -0.5)

    @staticmethod
    def compute_attention(queries: Tensor, keys_and_values: Tensor, bias: Tensor) -> Tensor:
        """See `ArrayOps.compute_attention`."""
        # On sequences as short as sentences, this is faster than PyTorch's fused kernels.
        keys, values = keys_and_values.chunk(2, 2)
        return TensorOps.compute_attention_scores(queries, keys, bias).softmax(2) @ values

    def compute_log_softmax(
        self,
        logits: Tensor,
        extra_logits: Tensor | None = None,
        extra_columns: Tensor | None = None,
    ) -> Tensor:
        """See `ArrayOps.compute_log_softmax`."""
        if extra_logits is None or extra_columns is None:
            return logits.log_softmax(2, dtype=torch.float32)
        scores = torch.cat([logits, extra_logits], 2).log_softmax(2, dtype=torch.float32)
        # Only the columns that receive a probability are converted from log space.
        extra_scores = scores[..., logits.shape[2] :]
        extra_probabilities = extra_scores.exp()
        columns = extra_columns.expand_as(extra_logits)
        extra_scores.fill_(-math.inf)
        scores.scatter_(2, columns, scores.gather(2, columns).exp_())
        scores.scatter_add_(2, columns, extra_probabilities)
        return scores.scatter_(2, columns, scores.gather(2, columns).log_())

    def gather_columns(self, values: Tensor, indices: Tensor) -> Tensor:
        """See `ArrayOps.gather_columns`."""
        return values.gather(2, indices.expand(-1, values.shape[1], -1))

    def add_to_columns(self, values: Tensor, indices: Tensor, addends: Tensor) -> None:
        """See `ArrayOps.add_to_columns`."""
        values.scatter_add_(2, indices.expand_as(addends), addends)

    def raise_columns(self, values: Tensor, indices: Tensor, minimums: Tensor) -> None:
        """See `ArrayOps.raise_columns`."""
        values.scatter_reduce_(2, indices.expand_as(minimums), minimums, "amax")

    def select_top_k(self, rows: Tensor, k: int) -> tuple[Tensor, Tensor]:
        """See `ArrayOps.select_top_k`.

        `topk` scans a row far more slowly than `amax`, so it receives only the `k` blocks with the
        largest maxima, and the columns after the last whole block.
        """
        row_count, column_count = rows.shape
        blocked_count = column_count // _TOP_K_BLOCK_SIZE * _TOP_K_BLOCK_SIZE
        if blocked_count <= k * _TOP_K_BLOCK_SIZE:
            return rows.topk(k)
        block_maxima = rows[:, :blocked_count].view(row_count, -1, _TOP_K_BLOCK_SIZE).amax(2)
        block_starts = block_maxima.topk(k).indices * _TOP_K_BLOCK_SIZE
        block_columns = block_starts[..., None] + self.create_range(0, _TOP_K_BLOCK_SIZE)
        tail_columns = self.create_range(blocked_count, column_count)
        columns = torch.cat([block_columns.flatten(1), tail_columns.expand(row_count, -1)], 1)
        values, indices = rows.gather(1, columns).topk(k)
        return values, columns.gather(1, indices)
