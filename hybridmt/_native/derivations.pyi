"""Extracts n-best lists from a search graph."""

from typing import final

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.chart import SentenceChart
from hybridmt._native.stacks import StackDecoder

@final
class DerivationList:
    """A sequence of derivations, whose Python objects are created on access."""

    def __len__(self) -> int: ...
    def get_text(self) -> str:
        """Return the target words, with one line per derivation."""

    def get_alignment(
        self, index: int
    ) -> tuple[list[tuple[tuple[int, int], tuple[int, int], bool]], list[tuple[int, int]]]:
        """Return the phrases and the word links of the derivation at `index`.

        A phrase is (source span, target span, is unknown), and a link is (source index, target
        index).
        """

def find_best_derivations(decoder: StackDecoder, chart: SentenceChart) -> DerivationList:
    """Decode all sentences of `chart` with `decoder`, and return the best derivation of each."""

def extract_derivations(
    decoder: StackDecoder, max_derivations: int, max_candidates: int, distinct: bool
) -> tuple[DerivationList, NDArray[np.float64]]:
    """Return up to `max_derivations` of the best `max_candidates` paths in `decoder`'s graph.

    With `distinct`, no two have the same words. The second result is their feature vectors.
    """
