import itertools

import pytest
from support.networks import (
    BigramModel,
    build_sources,
    flatten_hints,
    parametrize_ops,
    search_token_ids,
)

from hybridmt.nmt.dataset import Hint, RaggedArray, SourceDataset
from hybridmt.nmt.search.batches import search_sentences
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.vocabulary import EOS_ID, PAD_ID

pytestmark = parametrize_ops

EXHAUSTIVE_LIMITS = {"beam_size": 64, "max_length_ratio": 0, "max_length_offset": 3}
ALL_OUTPUTS = [
    output for length in (1, 2, 3) for output in itertools.product(range(3, 7), repeat=length)
]


def compute_log_probability(model, token_ids):
    bigrams = itertools.pairwise([EOS_ID, *token_ids, EOS_ID])
    return sum(float(model.log_probabilities[bigram]) for bigram in bigrams)


@pytest.mark.parametrize("length_exponent", [1.0, 1.5])
@pytest.mark.parametrize("seed", range(8))
def test_wide_beam_matches_exhaustive_search(seed, length_exponent, ops):
    model = BigramModel(seed, ops)

    def score_output(token_ids):
        return compute_log_probability(model, token_ids) / (len(token_ids) + 1) ** length_exponent

    options = SearchOptions(length_exponent=length_exponent, **EXHAUSTIVE_LIMITS)
    (output,) = search_token_ids(model, build_sources([[3]]), options)
    assert score_output(output) == pytest.approx(max(map(score_output, ALL_OUTPUTS)), abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_nbest_list_matches_exhaustive_search(seed, ops, monkeypatch):
    monkeypatch.setattr("hybridmt.nmt.search.beam._MAX_ALTERNATIVE_SCORE_GAP", 100)
    model = BigramModel(seed, ops)

    def score_output(token_ids):
        return compute_log_probability(model, token_ids) / (len(token_ids) + 1)

    options = SearchOptions(nbest_size=4, **EXHAUSTIVE_LIMITS)
    (best,) = search_sentences(model, build_sources([[3]]), options)
    scores = [score_output(result.token_ids) for result in (best, *best.alternatives)]
    expected = sorted(map(score_output, ALL_OUTPUTS), reverse=True)[:4]
    assert scores == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_coverage_reward_is_capped_per_source_token_as_in_exhaustive_search(seed, ops):
    model = BigramModel(seed, ops)
    max_reward = 2
    hints = [
        Hint(token_id, -1, source_index, 0, 0, reward)
        for token_id, source_index, reward in [(3, 0, max_reward), (4, 0, 1), (5, 1, max_reward)]
    ]

    def score_output(token_ids):
        rewards = [0, 0]
        for hint in hints:
            rewards[hint.source_index] += hint.coverage_reward * token_ids.count(hint.token_id)
        missed_reward = sum(max(max_reward - reward, 0) for reward in rewards)
        return (compute_log_probability(model, token_ids) - missed_reward) / (len(token_ids) + 1)

    sources = SourceDataset(
        RaggedArray.from_rows_with_eos([[3]]), RaggedArray.from_hints([flatten_hints(hints)])
    )
    options = SearchOptions(coverage_weight=1, **EXHAUSTIVE_LIMITS)
    (output,) = search_token_ids(model, sources, options)
    assert score_output(output) == pytest.approx(max(map(score_output, ALL_OUTPUTS)), abs=1e-5)


def test_improbable_placeholder_is_force_inserted_and_reported(ops):
    model = BigramModel(0, ops)
    model.log_probabilities[:, 4] = -50
    options = SearchOptions(placeholder_ids=range(3, 5))
    (result,) = search_sentences(model, build_sources([[4, 5]]), options)
    assert result.token_ids.count(4) == 1
    assert result.force_inserted == [0]


@pytest.mark.parametrize(("hint_count", "expected_repeats"), [(1, 2), (4, 7)])
def test_repetition_penalty_ends_loop_later_when_hints_repeat(hint_count, expected_repeats, ops):
    model = BigramModel(0, ops)
    model.log_probabilities[:] = -50
    for bigram, score in {(EOS_ID, 3): 0, (3, 3): 0, (3, 4): -3.2, (4, EOS_ID): 0}.items():
        model.log_probabilities[bigram] = score
    options = SearchOptions(beam_size=1, max_length_offset=40, repetition_penalty=2)
    (output,) = search_token_ids(model, build_sources([[5]], [[3] * hint_count]), options)
    assert output == [3] * (3 + expected_repeats) + [4]


@pytest.mark.parametrize("seed", range(4))
def test_pruning_margin_of_zero_leaves_a_greedy_search(seed, ops):
    model = BigramModel(seed, ops)
    inputs = []
    score_next_tokens = model.score_next_tokens
    model.score_next_tokens = lambda ids: inputs.append(ids.tolist()) or score_next_tokens(ids)
    sources = build_sources([[3, 4, 5]])
    output = search_token_ids(model, sources, SearchOptions(3, pruning_margin=0.0))
    assert all(row[1:] == [PAD_ID, PAD_ID] for (row,) in inputs[1:])
    assert output == search_token_ids(model, sources, SearchOptions(1))
