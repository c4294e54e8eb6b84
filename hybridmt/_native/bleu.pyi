"""The sufficient statistics of BLEU."""

import numpy as np
from numpy.typing import NDArray

def count_matches(
    hypotheses: NDArray[np.int32],
    references: NDArray[np.int32],
    reference_starts: NDArray[np.int32],
) -> NDArray[np.int32]:
    """Return, per hypothesis, 1- to 4-gram matches, 1- to 4-gram totals and reference length.

    `reference_starts[i]` is the position in `references` of the reference of hypothesis i.
    """
