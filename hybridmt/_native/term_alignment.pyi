"""Finds the target span of each source term in a word-aligned corpus."""

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.bitext import Bitext
from hybridmt._native.strings import StringInterner
from hybridmt._native.table import PhraseBlockReader

def align_terms(
    bitext: Bitext,
    source_vocabulary: StringInterner,
    table: PhraseBlockReader,
    score_index: int,
    table_ids: NDArray[np.int32],
    terms: NDArray[np.int32],
) -> NDArray[np.int32]:
    """Return the target span of each row of `terms`, or (0, 0) if it has none.

    A row is (source start, source stop, target sentence start). `table_ids` maps each target id of
    `bitext` to the id in `table`, or to -1.
    """
