"""Interpolated modified Kneser-Ney estimation."""

import numpy as np
from numpy.typing import NDArray

def estimate_ngrams(
    tokens: NDArray[np.int32], order: int
) -> tuple[list[tuple[NDArray[np.int32], NDArray[np.float32], NDArray[np.float32]]], float]:
    """Estimate a language model of `order` from the corpus `tokens`.

    Returns (corpus positions, log10 probabilities, log10 backoffs) per order, and log10 p(<unk>).
    """
