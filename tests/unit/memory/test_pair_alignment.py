"""The HMM of the pair aligner, compared with an enumeration of all alignments."""

from itertools import product

import numpy as np
import pytest

from hybridmt._native.pair_alignment import compute_posteriors

JUMP_DECAY = 0.45
JUMP_FLOOR = 0.02


def get_jump_probability(state, next_state, state_count):
    scores = [JUMP_DECAY ** abs(other - state - 1) + JUMP_FLOOR for other in range(state_count)]
    return scores[next_state] / sum(scores)


def enumerate_posteriors(scores, null_scores):
    row_count, state_count = scores.shape
    posteriors = np.zeros_like(scores)
    total = 0
    for alignment in product([None, *range(state_count)], repeat=row_count):
        probability, state = 1, -1
        for row, next_state in enumerate(alignment):
            if next_state is None:
                probability *= null_scores[row]
                state = max(state, 0)
            else:
                probability *= get_jump_probability(state, next_state, state_count)
                probability *= scores[row, next_state]
                state = next_state
        total += probability
        for row, column in enumerate(alignment):
            if column is not None:
                posteriors[row, column] += probability
    return posteriors / total


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (3, 1), (4, 3)])
def test_posteriors_equal_the_sum_over_all_alignments(shape):
    rng = np.random.default_rng(0)
    scores, null_scores = rng.random(shape), rng.random(shape[0])
    posteriors = compute_posteriors(scores, null_scores, JUMP_DECAY, JUMP_FLOOR)
    assert posteriors == pytest.approx(enumerate_posteriors(scores, null_scores))


def test_scores_without_a_column_are_rejected():
    with pytest.raises(ValueError, match="must have a column"):
        compute_posteriors(np.ones((1, 0)), np.ones(1), JUMP_DECAY, JUMP_FLOOR)
