"""The folds of a corpus, and its drafts under a time limit."""

import time

import numpy as np
import pytest
from support.paths import STORED_MODEL_DIRECTORY

from hybridmt.pipeline.folds import Fold, choose_fold_count
from hybridmt.pipeline.stages.drafts import _FoldDrafter, choose_shard_count
from hybridmt.resources.corpus import TokenizedCorpus
from hybridmt.resources.manifest import read_manifest


@pytest.mark.parametrize(
    ("token_count", "expected"), [(10, 6), (20_000_000, 6), (40_000_000, 3), (10**9, 2)]
)
def test_larger_corpora_have_fewer_folds(token_count, expected):
    assert choose_fold_count(token_count) == expected


@pytest.mark.parametrize("fold_count", [2, 6])
def test_folds_partition_the_training_pairs(fold_count, tmp_path):
    is_training = np.arange(5000) % 7 > 0
    masks = [Fold(i, fold_count, tmp_path).select_pairs(is_training) for i in range(fold_count)]
    assert np.array_equal(np.sum(masks, axis=0), is_training)
    assert min(map(np.sum, masks)) > 0.9 * is_training.sum() / fold_count


@pytest.mark.parametrize(
    ("pair_count", "fold_count", "worker_count", "expected"),
    [(700, 6, 16, 1), (126_000, 6, 2, 1), (126_000, 6, 4, 2), (2_900_000, 2, 16, 16)],
)
def test_shards_divide_evenly_among_workers(pair_count, fold_count, worker_count, expected):
    assert choose_shard_count(pair_count, fold_count, worker_count) == expected


@pytest.mark.parametrize("keeps_undrafted_pairs", [False, True])
def test_pairs_after_the_time_limit_are_undrafted_or_dropped(
    keeps_undrafted_pairs, tmp_path, monkeypatch
):
    monkeypatch.setattr("hybridmt.pipeline.stages.drafts._CHUNK_SENTENCES", 10)
    stages = read_manifest(STORED_MODEL_DIRECTORY).stages
    directories = {name: STORED_MODEL_DIRECTORY / directory for name, directory in stages.items()}
    drafter = _FoldDrafter(directories, tmp_path, True, 1, 0, time.time(), keeps_undrafted_pairs)
    chunks = drafter.draft_all_folds(worker_count=1)
    hint_counts = np.concatenate([hints.lengths for _, hints, _ in chunks])
    pair_count = np.sum(~TokenizedCorpus(directories["text"]).is_held_out)
    assert len(hint_counts) == (pair_count if keeps_undrafted_pairs else 10)
    assert hint_counts[:10].min() > 1
    if keeps_undrafted_pairs:
        assert np.median(hint_counts[10:]) == 1
