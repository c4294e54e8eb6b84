"""The decoder's cache of scored translation options."""

from collections.abc import Sequence
from typing import final

from hybridmt._native.language_model import NgramScorer
from hybridmt._native.table import PhraseBlockReader

@final
class OptionCache:
    """Looks up, scores and caches translation options. Each thread needs a separate instance.

    `table_specs` holds (table, decoding path, table limit or 0). `weights` has the feature layout
    of options.pxd. `reordering_columns` maps each of the eight reordering features to a column of
    the tables' reordering scores, or to -1.
    """

    def __new__(
        cls,
        table_specs: Sequence[tuple[PhraseBlockReader, int, int]],
        scorers: Sequence[NgramScorer],
        weights: Sequence[float],
        reordering_columns: Sequence[int],
    ) -> OptionCache: ...
    def __len__(self) -> int:
        """Return the number of cached options plus the number of cached language model states."""
