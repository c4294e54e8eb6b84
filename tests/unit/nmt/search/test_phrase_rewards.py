import math
import random

import numpy as np
import pytest
from support.networks import parametrize_ops

from hybridmt.nmt.phrases import PhraseList, PhraseToken
from hybridmt.nmt.search.phrase_rewards import PhraseRewards

pytestmark = parametrize_ops

VOCABULARY_SIZE = 9


def sum_rewards(ops, phrases, token_ids):
    """Return what the output `token_ids`, ended by EOS, collects from `phrases`."""
    phrase_tokens = np.array(phrases.values, np.int64).reshape(1, -1, len(PhraseToken._fields))
    rewards = PhraseRewards(ops, ops.from_numpy(phrase_tokens), 1)
    total = 0.0
    for token_id in [*token_ids, 0]:
        scores = ops.create_filled((1, 1, VOCABULARY_SIZE), 0.0)
        rewards.add_rewards(scores)
        total += float(scores[0, 0, token_id] - rewards.advances[0, 0])
        rewards.record_tokens(None, ops.create_filled((1, 1), token_id))
    return total


@pytest.mark.parametrize(
    ("output", "expected"), [([3], 1), ([4, 3], 2), ([3, 4, 5], 6), ([3, 3], 1), ([3, 8, 4], 2)]
)
def test_suggested_token_pays_once_and_more_in_a_longer_ngram(output, expected, ops):
    phrases = PhraseList()
    phrases.add_suggestion([3, 4, 5], [1.0] * 3)
    assert sum_rewards(ops, phrases, output) == pytest.approx(expected)


def test_requirement_pays_exactly_if_an_alternative_is_written_whole(ops):
    rng = random.Random(1)
    for _ in range(150):
        alternatives = [rng.choices([3, 4, 5], k=rng.randint(1, 3)) for _ in range(2)]
        output = rng.choices([3, 4, 5], k=rng.randint(0, 5))
        phrases = PhraseList()
        phrases.add_requirement(alternatives, 6.0)
        is_written = any(
            output[start : start + len(tokens)] == tokens
            for tokens in alternatives
            for start in range(len(output))
        )
        assert sum_rewards(ops, phrases, output) == pytest.approx(6.0 * is_written, abs=1e-4)


@pytest.mark.parametrize(("output", "expected"), [([3, 4], 2), ([3, 4, 8, 3, 4, 3, 4], 4)])
def test_repeated_requirement_needs_an_occurrence_each(output, expected, ops):
    phrases = PhraseList()
    for _ in range(2):
        phrases.add_requirement([[3, 4]], 2.0)
    assert sum_rewards(ops, phrases, output) == pytest.approx(expected)


@pytest.mark.parametrize(("output", "expected"), [([3, 3, 4], -math.inf), ([4, 3, 5, 4], 0)])
def test_forbidden_phrase_cannot_be_completed(output, expected, ops):
    phrases = PhraseList()
    phrases.add_prohibition([3, 4])
    assert sum_rewards(ops, phrases, output) == expected
