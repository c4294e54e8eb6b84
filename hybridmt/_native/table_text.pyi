"""Parses and formats Moses's text phrase tables and reordering tables."""

from typing import final

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.table import PhraseBlockReader, PhraseBlockWriter

@final
class TextTableParser:
    """Parses one text table into `writer`. A malformed line raises ValueError."""

    def __new__(cls, writer: PhraseBlockWriter) -> TextTableParser: ...
    @property
    def line_number(self) -> int:
        """The number of the last line read, counted from 1."""

    @property
    def max_source_length(self) -> int:
        """The length in words of the longest source phrase so far."""

    def parse_phrases(self, data: bytes) -> None:
        """Add the complete phrase table lines in `data`."""

    def parse_reordering(self, data: bytes, table: PhraseBlockReader, score_count: int) -> None:
        """Attach the reordering lines in `data` to the entries of `table`, which is modified."""

def sort_blocks(table: PhraseBlockReader) -> NDArray[np.int64]:
    """Return the block indices of `table` in the bytewise order of their lines."""

def format_blocks(
    table: PhraseBlockReader, block_indices: NDArray[np.int64]
) -> tuple[bytes, bytes]:
    """Return the phrase table text and the reordering table text of `block_indices` in `table`."""
