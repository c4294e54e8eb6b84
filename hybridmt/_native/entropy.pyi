"""Phrase frequencies and branching entropies, in bits, from a suffix array."""

import numpy as np
from numpy.typing import NDArray

def compute_entropies(
    tokens: NDArray[np.int32], max_length: int
) -> tuple[NDArray[np.int32], list[tuple[NDArray[np.int32], NDArray[np.float32]]]]:
    """Return the suffix array of `tokens`, and (ranks, entropies) per length up to `max_length`."""

def look_up_phrases(
    tokens: NDArray[np.int32],
    suffix_array: NDArray[np.int32],
    ranks: NDArray[np.int32],
    entropies: NDArray[np.float32],
    phrases: NDArray[np.int32],
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Return the frequency and the (left, right) entropies of each row of `phrases`.

    `ranks` and `entropies` are those that `compute_entropies` returned for this phrase length.
    """
