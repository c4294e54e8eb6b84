"""The inner loops of the word alignment of one stored pair."""

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.table import PhraseBlockReader

_LinkedWords = tuple[tuple[int, str, str, float], ...]

def score_linked_words(
    table: PhraseBlockReader, source: bytes, score_index: int, max_entries: int, stem_length: int
) -> _LinkedWords:
    """Return (source index, target word, its stem, score) for the links in entries of `source`."""

def apply_word_scores(
    scores: NDArray[np.float64],
    phrase_words: list[_LinkedWords],
    positions: dict[str, list[int]],
    stem_positions: dict[str, list[int]],
    weight: float,
    stem_weight: float,
) -> None:
    """Raise the (source token, target token) `scores` to those of `phrase_words`, times `weight`.

    `positions` lists the target tokens that equal a word, and `stem_positions` those that contain a
    stem, whose score is also multiplied by `stem_weight`.
    """

def compute_posteriors(
    scores: NDArray[np.float64],
    null_scores: NDArray[np.float64],
    jump_decay: float,
    jump_floor: float,
) -> NDArray[np.float64]:
    """Return the probability that the token of each row of `scores` is emitted by each column's."""
