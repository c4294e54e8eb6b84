"""The operations that networks and search need from an array library.

Both are written once. They run on PyTorch tensors for training and on a GPU, and on NumPy arrays
with native kernels for translation on a CPU. Besides `ArrayOps`, they use only the operators,
indexing and methods that the two libraries have in common.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A NumPy array or a PyTorch tensor."""

Layer = Callable[[Array], Array]


class ArrayOps(ABC):
    """Operations on the arrays of one library and device.

    The methods on columns take arrays (sentences, hypotheses, columns). Their `indices` may have
    one row for all hypotheses of a sentence.
    """

    xp: Any
    """The library's module, for the functions that NumPy and PyTorch both have."""
    device: Any

    @property
    def is_gpu(self) -> bool:
        """Whether the arrays are on a CUDA device."""
        return str(self.device).startswith("cuda")

    def create_range(self, start: int, stop: int, step: int = 1) -> Array:
        """Return the 64-bit integers of `range(start, stop, step)`."""
        return self.xp.arange(start, stop, step, device=self.device)

    def create_filled(self, shape: Sequence[int], value: float, dtype: Any = None) -> Array:
        """Return an array of `shape` that is filled with `value`.

        `dtype` defaults to bool, int64 or float32, by the type of `value`.
        """
        xp = self.xp
        if dtype is None:
            dtype = {bool: xp.bool, int: xp.int64, float: xp.float32}[type(value)]
        return xp.full(tuple(shape), value, dtype=dtype, device=self.device)

    def pad_positions(self, values: Array, before: int, after: int, value: float = 0) -> Array:
        """Extend the second axis of `values` by `before` and `after` positions of `value`."""
        row_count, _, *element_shape = values.shape
        start, end = (
            self.create_filled((row_count, count, *element_shape), value, values.dtype)
            for count in (before, after)
        )
        return self.xp.concatenate([start, values, end], axis=1)

    def repeat_hypotheses(self, values: Array, beam_size: int) -> Array:
        """Return a copy of `values` (sentences, 1, columns) with `beam_size` rows each."""
        return self.xp.tile(values, (1, beam_size, 1))

    def gather_parents(self, values: Array, parent_rows: Array | None) -> Array:
        """Return, for each hypothesis, its parent's entry of `values` (sentences, hypotheses, ...).

        `parent_rows` indexes the first two axes, flattened. None, for a beam size of 1, means that
        each hypothesis is its own parent.
        """
        if parent_rows is None:
            return values
        rows = values.reshape(len(parent_rows), *values.shape[2:])
        return self.take_rows(rows, parent_rows).reshape(values.shape)

    @abstractmethod
    def reorder_hypotheses(self, values: Array, parent_rows: Array | None) -> None:
        """Replace `values` by the result of `gather_parents` for `parent_rows`, in place.

        The entry of each hypothesis must be contiguous.
        """

    @abstractmethod
    def enter_inference_mode(self) -> AbstractContextManager[object]:
        """Return a context without gradients, and without warnings about infinite values."""

    @abstractmethod
    def from_numpy(self, values: NDArray[np.generic]) -> Array:
        """Return `values` as an array on the device, without waiting for the transfer."""

    @abstractmethod
    def to_numpy(self, values: Array) -> NDArray[Any]:
        """Return `values` as a NumPy array."""

    @abstractmethod
    def cast(self, values: Array, dtype: Any) -> Array:
        """Return `values` with `dtype`, which may be `values` itself."""

    @abstractmethod
    def split(self, values: Array, sizes: Sequence[int]) -> Sequence[Array]:
        """Split the first axis of `values` into parts of `sizes`."""

    @abstractmethod
    def take_rows(self, rows: Array, indices: Array) -> Array:
        """Return `rows[indices]`. With several axes of `indices`, `rows` must be a matrix."""

    @abstractmethod
    def fill_rows(self, values: Array, mask: Array, value: float) -> None:
        """Set the rows of `values` (..., columns) that `mask` (...) marks to `value`."""

    @abstractmethod
    def apply_relu(self, values: Array, negative_slope: float = 0) -> Array:
        """Return `values` with the negative ones times `negative_slope`; it may overwrite them."""

    @abstractmethod
    def create_linear(self, weight: Array, bias: Array | None = None) -> Layer:
        """Return the layer that multiplies by the transpose of `weight`, and adds `bias`."""

    @abstractmethod
    def compute_weighted_sums(self, weights: Array, values: Array) -> Array:
        """Return the product of `weights` (batch or 1, queries, keys) and `values`."""

    @abstractmethod
    def compute_attention_scores(self, queries: Array, keys: Array, bias: Array) -> Array:
        """Return the scaled dot products of `queries` and `keys`, plus `bias`."""

    @abstractmethod
    def compute_attention(self, queries: Array, keys_and_values: Array, bias: Array) -> Array:
        """Return scaled dot-product attention for `queries`, with `bias` added to the scores.

        Each row of `keys_and_values` (batch, keys, 2 * width) is a key followed by a value.
        """

    @abstractmethod
    def compute_log_softmax(
        self, logits: Array, extra_logits: Array | None = None, extra_columns: Array | None = None
    ) -> Array:
        """Return the float32 log softmax over the columns of `logits` and of any `extra_logits`.

        The probability of each extra logit is moved to its index in `extra_columns`.
        """

    @abstractmethod
    def gather_columns(self, values: Array, indices: Array) -> Array:
        """Return the elements of the float32 `values` at the column `indices`."""

    @abstractmethod
    def add_to_columns(self, values: Array, indices: Array, addends: Array) -> None:
        """Add `addends` to the float32 `values` at the column `indices`, which may repeat."""

    @abstractmethod
    def raise_columns(self, values: Array, indices: Array, minimums: Array) -> None:
        """Raise the float32 `values` at the column `indices` to at least `minimums`."""

    @abstractmethod
    def select_top_k(self, rows: Array, k: int) -> tuple[Array, Array]:
        """Return the `k` largest values in each row of the matrix `rows`, and their indices.

        They are in descending order.
        """
