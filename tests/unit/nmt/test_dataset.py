import numpy as np
from support.networks import build_reversal_task


def test_batches_contain_each_pair_once():
    batches = build_reversal_task(300).make_batches(40, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(300))


def test_padded_batches_stay_within_batch_tokens():
    pairs = build_reversal_task(300)
    batches = pairs.make_batches(40, np.random.default_rng(0))
    assert max(pairs.target.pad_rows(batch).size for batch in batches) <= 40


def test_batch_sentences_overrides_batch_tokens():
    pairs = build_reversal_task(300)
    batches = pairs.make_batches(40, np.random.default_rng(0), batch_sentences=128)
    assert sorted(map(len, batches)) == [44, 128, 128]
