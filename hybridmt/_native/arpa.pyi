"""Parses and formats the n-gram lines of an ARPA file. Probabilities and backoffs are log10."""

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.strings import StringInterner

def format_ngrams(
    vocabulary: StringInterner,
    ngrams: NDArray[np.int32],
    probabilities: NDArray[np.float32],
    backoffs: NDArray[np.float32],
    with_backoffs: bool,
) -> bytes:
    """Return one ARPA line per row of `ngrams`, with a backoff column if `with_backoffs`."""

def parse_ngrams(
    data: bytes, offset: int, vocabulary: StringInterner, order: int
) -> tuple[NDArray[np.int32], NDArray[np.float32], NDArray[np.float32], int]:
    """Parse the n-grams of `order` in `data` from byte `offset`, up to the first other line.

    Returns their word ids, probabilities and backoffs, and the offset of that line. Unigrams are
    added to `vocabulary`.
    """
