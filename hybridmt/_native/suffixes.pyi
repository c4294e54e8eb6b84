"""Suffix array construction."""

import numpy as np
from numpy.typing import NDArray

def sort_suffixes(
    tokens: NDArray[np.int32], max_depth: int
) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Return the suffix array and the LCP array of `tokens`, sorted by `max_depth` tokens."""
