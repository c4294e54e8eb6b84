"""Phrase extraction and scoring."""

from typing import final

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.bitext import Bitext
from hybridmt._native.strings import StringInterner
from hybridmt._native.table import PhraseBlockWriter

@final
class PhraseIndex:
    """The phrase pairs of up to `max_length` words in `bitext` that `query_tokens` can use."""

    def __new__(
        cls, bitext: Bitext, max_length: int, query_tokens: NDArray[np.int32] | None
    ) -> PhraseIndex: ...

@final
class PhraseBatch:
    """The blocks of the `length`-word phrases that start at `rank_count` ranks of `index`."""

    def __new__(
        cls,
        index: PhraseIndex,
        source_vocabulary: StringInterner,
        discount: float,
        entry_limit: int,
        length: int,
        start_rank: int,
        rank_count: int,
    ) -> PhraseBatch: ...
    def append_blocks(self, writer: PhraseBlockWriter) -> None:
        """Append the blocks to the table of `writer`."""
