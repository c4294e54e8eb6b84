from collections import Counter

import pytest
import torch
from support.networks import (
    WORD_IDS,
    BigramModel,
    FakeGraphCapturer,
    build_sources,
    create_random_network,
    generate_rows,
    parametrize_config,
    parametrize_device,
    search_token_ids,
)

from hybridmt.errors import HybridMTError
from hybridmt.nmt.backend.search import search_in_pytorch
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.vocabulary import PLACEHOLDER_IDS


@parametrize_device
@pytest.mark.parametrize("beam_size", [1, 4])
@parametrize_config
def test_placeholders_are_preserved_regardless_of_batching(config, beam_size, device):
    network = create_random_network(config).move_to(device)
    options = SearchOptions(
        beam_size,
        PLACEHOLDER_IDS,
        biased_ids=PLACEHOLDER_IDS,
        logit_bias=2,
        coverage_weight=0.3,
        shortlist_size=WORD_IDS[5],
        max_length_ratio=1,
        max_length_offset=1,
    )
    optional_id = 5  # a placeholder that only the hints contain
    rows = [*generate_rows(12, token_ids=[3, 4, *WORD_IDS]), [3] * 12, [WORD_IDS[0]] * 30]

    def search_rows(batch_rows):
        drafts = [[optional_id, *row] for row in batch_rows] if config.uses_hints else None
        return search_token_ids(network, build_sources(batch_rows, drafts), options)

    for row, output in zip(rows, search_rows(rows), strict=True):
        counts = Counter(token_id for token_id in output if token_id not in WORD_IDS)
        assert output
        assert counts.pop(optional_id, 0) <= int(config.uses_hints)
        assert counts == Counter(token_id for token_id in row if token_id not in WORD_IDS)
        assert search_rows([row]) == [output]


@parametrize_device
@pytest.mark.parametrize("beam_size", [1, 3])
@parametrize_config
def test_graph_search_matches_eager_search(config, beam_size, device, monkeypatch):
    monkeypatch.setattr("hybridmt.nmt.backend.tensor_ops._TOP_K_BLOCK_SIZE", 8)
    options = SearchOptions(
        beam_size,
        PLACEHOLDER_IDS,
        coverage_weight=0.3,
        repetition_penalty=1,
        shortlist_size=WORD_IDS[5],
        max_length_ratio=1,
        max_length_offset=2,
    )
    rows = [*generate_rows(9, token_ids=[3, 4, *WORD_IDS]), [3] * 20]
    sources = build_sources(rows, rows if config.uses_hints else None)
    network = create_random_network(config)
    expected = search_in_pytorch(network, sources, options)
    capturer = FakeGraphCapturer() if device == "cpu" else None
    assert search_in_pytorch(network.move_to(device), sources, options, capturer) == expected


class MemoryHoldingCapturer(FakeGraphCapturer):
    """Occupies all memory from its first capture until `release_memory`."""

    holds_memory = False

    def capture_step(self, step):
        self.holds_memory = True
        return super().capture_step(step)

    def release_memory(self):
        self.holds_memory = False


class MemoryLimitedModel(BigramModel):
    """Runs out of memory above `max_sentences`, or while `capturer` holds the memory."""

    def __init__(self, max_sentences, capturer=None):
        super().__init__(seed=0)
        self.max_sentences = max_sentences
        self.capturer = capturer

    def start_search(self, source, cache_shape, options):
        is_memory_held = self.capturer is not None and self.capturer.holds_memory
        if is_memory_held or len(source.token_ids) > self.max_sentences:
            raise torch.OutOfMemoryError
        return self


BIGRAM_SOURCES = build_sources(generate_rows(9, token_ids=range(3, 7)))


def test_out_of_memory_splits_the_batch():
    expected = search_in_pytorch(BigramModel(0), BIGRAM_SOURCES, SearchOptions())
    assert search_in_pytorch(MemoryLimitedModel(2), BIGRAM_SOURCES, SearchOptions()) == expected


def test_out_of_memory_releases_graphs():
    expected = search_in_pytorch(BigramModel(0), BIGRAM_SOURCES, SearchOptions())
    capturer = MemoryHoldingCapturer()
    model = MemoryLimitedModel(1, capturer)
    assert search_in_pytorch(model, BIGRAM_SOURCES, SearchOptions(), capturer) == expected


def test_out_of_memory_for_one_sentence_raises():
    capturer = MemoryHoldingCapturer()
    with pytest.raises(HybridMTError, match=r"too little free memory .* beam size 4"):
        search_in_pytorch(MemoryLimitedModel(0), BIGRAM_SOURCES, SearchOptions(), capturer)
