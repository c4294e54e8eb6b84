"""The inner loops of near look-up in an inverted index."""

from collections.abc import Iterable, Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

def sample_rarest_postings(
    keys: NDArray[np.uint32],
    entry_ids: NDArray[np.uint32],
    query_keys: Iterable[int],
    max_count: int,
) -> NDArray[np.uint32]:
    """Return up to `max_count` of the `entry_ids` whose `keys` are `query_keys`, rarest first."""

@final
class EntryCounter:
    """Counts entry IDs in a reusable table."""

    def select_by_frequency(self, postings: NDArray[np.uint32], max_count: int) -> list[int]:
        """Return the `max_count` most frequent IDs in `postings`. A tie goes to the larger ID."""

def select_overlapping_rows(
    values: NDArray[np.uint32],
    offsets: NDArray[np.int64],
    row_ids: Iterable[int],
    query: Sequence[int],
    min_fraction: float,
) -> dict[int, list[int]]:
    """Return, by ID, those of the rows `row_ids` that share `min_fraction` with `query`."""
