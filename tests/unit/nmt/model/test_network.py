import numpy as np
import pytest
import torch
from support.networks import (
    HINTED_CONFIG,
    WORD_IDS,
    build_sources,
    create_random_network,
    generate_rows,
    parametrize_config,
    search_token_ids,
)

from hybridmt.nmt.dataset import ParallelDataset, RaggedArray
from hybridmt.nmt.model.batch import SourceBatch
from hybridmt.nmt.model.layers import CacheShape
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.vocabulary import EOS_ID, PLACEHOLDER_IDS


@parametrize_config
@torch.no_grad()
def test_incremental_decoding_matches_teacher_forced_pass(config):
    network = create_random_network(config)
    drafts = generate_rows(3, token_ids=WORD_IDS[:4]) if config.uses_hints else None
    targets = RaggedArray.from_rows_with_eos(generate_rows(3, token_ids=WORD_IDS[:3], seed=5))
    pairs = ParallelDataset(build_sources(generate_rows(3), drafts), targets)
    indices = np.arange(3)
    batch = SourceBatch.from_dataset(pairs.source, indices, network.ops)
    decoder = network.start_search(batch, CacheShape(1, 9), SearchOptions())
    latest_ids = torch.full((3, 1), EOS_ID)
    totals = np.zeros(3)
    for position, target_ids in enumerate(torch.from_numpy(targets.pad_rows(indices)).T):
        scores = decoder.score_next_tokens(latest_ids)[:, 0]
        assert torch.allclose(scores.logsumexp(1), torch.zeros(3), atol=1e-4)
        totals += scores[indices, target_ids].numpy() * (position < targets.lengths)
        latest_ids = target_ids[:, None].contiguous()
    assert totals == pytest.approx(network.score_pairs(pairs), abs=1e-3)


def test_copy_only_and_unlisted_tokens_come_only_from_hints():
    drafts = generate_rows(30, 3, seed=2)
    options = SearchOptions(
        placeholder_ids=PLACEHOLDER_IDS, shortlist_size=WORD_IDS[3], copy_only_ids=(WORD_IDS[0],)
    )
    sources = build_sources(generate_rows(30), drafts)
    outputs = search_token_ids(create_random_network(HINTED_CONFIG), sources, options)
    for output, draft in zip(outputs, drafts, strict=True):
        assert set(output) <= {*WORD_IDS[1:3], *draft}
    assert max(map(max, outputs)) > WORD_IDS[3]
