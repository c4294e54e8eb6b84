"""CPU kernels for one decoding step of a wide Transformer, with a cache of 16-bit floats."""

import numpy as np
from numpy.typing import NDArray

def store_rows(
    keys: NDArray[np.float32], values: NDArray[np.float32], rows: NDArray[np.uint32]
) -> None:
    """Round `keys` and `values` into the cache `rows` of their shape."""

def attend_to_rows(
    queries: NDArray[np.float32],
    cache: NDArray[np.uint32],
    row_indices: NDArray[np.int64],
    bias: NDArray[np.float32],
) -> NDArray[np.float32]:
    """Return the attention of each of `queries` to its `row_indices` of `cache`, with `bias`."""

def normalize_by_rms(
    inputs: NDArray[np.float32], weight: NDArray[np.float32], epsilon: float
) -> NDArray[np.float32]:
    """Return the RMS normalization of `inputs` (..., width); the width is a multiple of 8."""
