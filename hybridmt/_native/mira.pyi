"""Batch MIRA over a pool of hypotheses that are grouped by sentence."""

import numpy as np
from numpy.typing import NDArray

def run_epoch(
    offsets: NDArray[np.int64],
    features: NDArray[np.float32],
    bleu_counts: NDArray[np.int32],
    sentence_order: NDArray[np.int64],
    weights: NDArray[np.float64],
    background_counts: NDArray[np.float64],
    max_step_size: float,
) -> NDArray[np.float64]:
    """Update `weights` and `background_counts` in place for each sentence in `sentence_order`.

    The hypotheses of sentence i are rows offsets[i]:offsets[i + 1] of `features` and
    `bleu_counts`. Returns the sum of the weight vectors after each sentence.
    """
