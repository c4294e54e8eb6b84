from dataclasses import replace

import numpy as np
import pytest
from support.networks import (
    CONFIG,
    HINTED_CONFIG,
    WORD_IDS,
    build_reversal_task,
    build_sources,
    create_quantized_network,
    create_random_network,
    generate_rows,
)

from hybridmt.errors import ModelError
from hybridmt.nmt.arrays.native import NativeOps
from hybridmt.nmt.backend.checkpoints import save_network
from hybridmt.nmt.dataset import ParallelDataset, RaggedArray
from hybridmt.nmt.engine import load_engine
from hybridmt.nmt.search.batches import search_sentences
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.vocabulary import PLACEHOLDER_IDS


@pytest.mark.parametrize("config", [CONFIG, HINTED_CONFIG], ids=["plain", "hints"])
def test_quantized_scores_are_close_to_pytorch_scores(config):
    pairs = build_reversal_task(20, config.uses_hints)
    expected = create_random_network(config).score_pairs(pairs)
    assert create_quantized_network(config).score_pairs(pairs) == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize("beam_size", [1, 3])
@pytest.mark.parametrize("config", [CONFIG, HINTED_CONFIG], ids=["plain", "hints"])
def test_search_without_rounding_matches_pytorch_search(config, beam_size, monkeypatch):
    monkeypatch.setattr(NativeOps, "create_linear", create_float_linear)
    rows = generate_rows(9, token_ids=[3, 4, *WORD_IDS])
    sources = build_sources(rows, rows if config.uses_hints else None)
    options = SearchOptions(
        beam_size,
        PLACEHOLDER_IDS,
        coverage_weight=0.3,
        repetition_penalty=1,
        shortlist_size=WORD_IDS[5],
        copy_only_ids=(WORD_IDS[0],),
        max_length_ratio=1,
    )
    expected = search_sentences(create_random_network(config), sources, options)
    assert search_sentences(create_quantized_network(config), sources, options) == expected


def create_float_linear(ops, weight, bias=None):
    return lambda inputs: inputs @ weight.T + (0 if bias is None else bias)


@pytest.mark.parametrize("name", ["embedding", "pointer.gate.bias"])
@pytest.mark.parametrize("is_missing", [False, True])
def test_missing_or_misshapen_weight_raises_model_error(tmp_path, name, is_missing):
    weights = create_random_network(HINTED_CONFIG).module.state_dict()
    weight = weights.pop(name)
    save_network(
        tmp_path / "network",
        HINTED_CONFIG,
        weights if is_missing else {**weights, name: weight[1:]},
    )
    with pytest.raises(ModelError, match="corrupt"):
        load_engine(tmp_path / "network", "cpu")


@pytest.fixture
def int8_network():
    return create_quantized_network(replace(HINTED_CONFIG, width=96))


def test_int8_states_are_bitwise_independent_of_batching(int8_network):
    rows = generate_rows(14, 40)
    sources = build_sources(rows, generate_rows(14, 50, seed=2))
    pairs = ParallelDataset(sources, RaggedArray.from_rows_with_eos(rows))
    batch_states = int8_network.predict_targets(pairs, np.arange(14)).states
    single_states = [
        int8_network.predict_targets(pairs, np.array([index])).states for index in range(14)
    ]
    assert np.array_equal(batch_states, np.concatenate(single_states))


def test_int8_search_is_independent_of_batching(int8_network, monkeypatch):
    monkeypatch.setattr("hybridmt.nmt.model.batch._CPU_BLOCK_TOKENS", 100)
    options = SearchOptions(
        placeholder_ids=PLACEHOLDER_IDS, coverage_weight=0.3, max_length_ratio=1
    )

    def search_rows(rows):
        sources = build_sources(rows, [row[::-1] for row in rows])
        return search_sentences(int8_network, sources, options)

    rows = generate_rows(14, 40)
    assert search_rows(rows) == [search_rows([row])[0] for row in rows]
