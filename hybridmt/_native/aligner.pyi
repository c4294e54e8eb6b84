"""Word alignment by collapsed Gibbs sampling, in both directions."""

from collections.abc import Mapping
from typing import final

import numpy as np
from numpy.typing import NDArray

MAX_SENTENCE_TOKENS: int

@final
class GibbsAligner:
    """The links between two corpora. `target_ids` maps source words to identical target words."""

    def __new__(
        cls,
        source_tokens: NDArray[np.int32],
        target_tokens: NDArray[np.int32],
        target_ids: NDArray[np.int32],
    ) -> GibbsAligner: ...
    def sample_links(
        self, sentences: NDArray[np.int64], settings: Mapping[str, float], seed: int
    ) -> None:
        """Resample the links of the pairs `sentences`, without changing any count."""

    def count_word_pairs(self, sentences: NDArray[np.int64], shard: int, shard_count: int) -> None:
        """Update the lexicon of the source words in `shard` for the links of `sentences`."""

    def count_positions(self, sentences: NDArray[np.int64], is_target: bool) -> None:
        """Update the other counts for the links of one side of `sentences`."""

    def get_alignment(self, is_target: bool) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """Return the offsets and links of the alignment of one side's tokens."""
