"""Writes and reads the binary phrase table, whose layout table.pxd describes."""

from collections.abc import Callable
from typing import final

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.strings import StringInterner

__pyx_capi__: dict[str, object]  # the functions that table.pxd exports to other kernels

@final
class PhraseBlockWriter:
    """Serializes blocks whose entries have `score_count` scores and ids of `target_vocabulary`."""

    def __new__(cls, target_vocabulary: StringInterner, score_count: int) -> PhraseBlockWriter: ...
    @property
    def target_vocabulary(self) -> StringInterner:
        """The words that the entries' target ids refer to."""

    @property
    def reordering_interner(self) -> StringInterner:
        """The distinct rows of reordering scores, as bytes."""

    def drain_cells(self, is_finished: bool) -> NDArray[np.uint32]:
        """Remove and return the buffered cells; those of the last block only if `is_finished`."""

    def get_block_offsets(self) -> NDArray[np.int64]:
        """Return the index of each block's first cell in the complete table."""

    def get_reordering_scores(self) -> NDArray[np.float32]:
        """Return the distinct rows of reordering scores, concatenated into one flat array."""

@final
class PhraseBlockReader:
    """Reads a table in place from its arrays. Corrupt data raises ModelError when it is read."""

    def __new__(
        cls,
        cells: NDArray[np.uint32],
        block_offsets: NDArray[np.int64],
        slots: NDArray[np.uint32],
        reordering_scores: NDArray[np.float32],
        target_vocabulary: StringInterner,
        score_count: int,
    ) -> PhraseBlockReader: ...
    @property
    def score_count(self) -> int:
        """The number of scores per entry."""

    def index_blocks(self, slots: NDArray[np.uint32], first_block: int, block_count: int) -> bool:
        """Insert blocks into the hash index `slots`. Return False at a duplicate source phrase."""

    def has_source(self, source: bytes) -> bool:
        """Return whether the table has a block for `source`: UTF-8 words joined by spaces."""

    def list_sources(self, length: int, first_block: int, block_count: int) -> list[str]:
        """Return the source phrases of `length` words in `block_count` blocks at `first_block`."""

    def get_entries(
        self, source: bytes, score_index: int, max_entries: int, require_aligned_boundaries: bool
    ) -> list[tuple[list[int], tuple[float, ...], tuple[float, float, float], bytes]]:
        """Return (target ids, scores, counts, link code) by descending score `score_index`."""

    def score_entries(
        self,
        source: bytes,
        score_index: int,
        max_entries: int,
        weights: tuple[float, ...],
        max_results: int,
        is_rejected: Callable[[bytes, tuple[str, ...]], bool],
    ) -> tuple[dict[tuple[str, ...], float], float]:
        """Return the best translations of `source` with log-linear scores, and its count.

        `is_rejected` is asked only about translations whose first word is not a run of letters.
        """
