"""Batch-invariant float32 CPU kernels for Transformer inference."""

import numpy as np
from numpy.typing import NDArray

def normalize_rows(
    inputs: NDArray[np.float32],
    weight: NDArray[np.float32],
    bias: NDArray[np.float32],
    epsilon: float,
) -> NDArray[np.float32]:
    """Return the layer normalization of `inputs` (..., width); the width is a multiple of 8."""

def compute_weighted_sums(
    weights: NDArray[np.float32], values: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Return the batched product `weights` @ `values`, skipping zero weights."""

def compute_attention_scores(
    queries: NDArray[np.float32], keys: NDArray[np.float32], bias: NDArray[np.float32], scale: float
) -> NDArray[np.float32]:
    """Return `scale` * `queries` @ `keys`.mT + `bias`, with shape (batch, query, key)."""

def compute_attention(
    queries: NDArray[np.float32],
    keys_and_values: NDArray[np.float32],
    bias: NDArray[np.float32],
    scale: float,
) -> NDArray[np.float32]:
    """Return scaled dot-product attention. A row of `keys_and_values` is a key and its value."""
