"""A word-aligned parallel corpus and its lexical probabilities."""

from typing import final

import numpy as np
from numpy.typing import NDArray

@final
class Bitext:
    """Two corpora and their `links`: (source, target) positions, sorted by target, then source."""

    def __new__(
        cls,
        source_tokens: NDArray[np.int32],
        target_tokens: NDArray[np.int32],
        links: NDArray[np.int32],
    ) -> Bitext: ...
    def estimate_lexicon(self) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """Return rows of (source id, target id), where 0 is NULL, and rows of (p(f|e), p(e|f))."""

    def compute_lexical_factors(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return each word's mean probability given its linked words: source, then target."""
