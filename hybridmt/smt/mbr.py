"""Minimum Bayes risk selection from an n-best list (Kumar and Byrne 2004), as in Moses's -mbr."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.bleu import count_matches
from hybridmt.text.corpus import Corpus

_MAX_ORDER = 4
_SMOOTHING_COUNTS = np.array([0, 1, 1, 1])  # added to the matches and totals of each order


def select_minimum_risk(hypotheses: Sequence[Sequence[str]], scores: NDArray[np.float64]) -> int:
    """Return the index of the one of `hypotheses` with the highest expected sentence BLEU.

    Each hypothesis is a reference, with a probability proportional to the exponential of its
    element of `scores`.
    """
    corpus = Corpus.from_sentences(hypotheses)
    word_ids = corpus.tokens
    starts = corpus.boundaries[:-1] + 1
    probabilities = np.exp(scores - scores.max())
    expected_bleu = np.zeros(len(hypotheses))
    for index, start in enumerate(starts):
        counts = count_matches(word_ids, word_ids, np.full(len(starts), start, np.int32))
        matches = counts[:, :_MAX_ORDER] + _SMOOTHING_COUNTS
        totals = np.maximum(counts[:, _MAX_ORDER:-1] + _SMOOTHING_COUNTS, 1)
        brevity_penalty = np.exp(np.minimum(1 - counts[:, -1] / totals[:, 0], 0))
        bleu = (matches / totals).prod(axis=1) ** (1 / _MAX_ORDER) * brevity_penalty
        bleu[index] = 1  # also for an empty hypothesis
        expected_bleu += probabilities[index] * bleu
    return int(expected_bleu.argmax())
