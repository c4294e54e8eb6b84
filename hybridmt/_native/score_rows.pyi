"""CPU kernels for beam search, on the last axis of (sentences, hypotheses, columns) arrays."""

import numpy as np
from numpy.typing import NDArray

def gather_columns(rows: NDArray[np.float32], indices: NDArray[np.int64]) -> NDArray[np.float32]:
    """Return the elements of `rows` at `indices`."""

def scatter_columns(
    rows: NDArray[np.float32],
    indices: NDArray[np.int64],
    values: NDArray[np.float32],
    keeps_maximum: bool,
) -> None:
    """Add `values` to `rows` at `indices`; or keep the larger value, if `keeps_maximum`."""

def compute_log_softmax(
    logits: NDArray[np.float32], extra_logits: NDArray[np.float32], extra_columns: NDArray[np.int64]
) -> NDArray[np.float32]:
    """Return the log softmax over both logits, with the extra ones moved to `extra_columns`."""

def select_top_k(
    rows: NDArray[np.float32], k: int
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Return the `k` largest values of each of `rows` in descending order, and their indices."""

def reorder_hypotheses(rows: NDArray[np.uint8], parent_rows: NDArray[np.int64]) -> None:
    """Replace each of the byte `rows` by its parent's, which belongs to the same sentence."""
