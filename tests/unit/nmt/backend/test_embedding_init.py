import random
from dataclasses import replace

import torch
from support.networks import CONFIG, WORD_IDS, build_sources

from hybridmt.nmt.backend.embedding_init import compute_initial_embeddings
from hybridmt.nmt.dataset import ParallelDataset, RaggedArray


def test_tokens_with_equal_contexts_get_similar_embeddings():
    rng = random.Random(0)
    word_classes = WORD_IDS[:4], WORD_IDS[4:8], WORD_IDS[8:]
    rows = [[rng.choice(word_class) for word_class in word_classes] for _ in range(300)]
    pairs = ParallelDataset(build_sources(rows), RaggedArray.from_rows_with_eos(rows))
    torch.manual_seed(0)
    embeddings = compute_initial_embeddings(pairs, replace(CONFIG, width=128))
    similarities = embeddings[list(WORD_IDS[:8])] @ embeddings[WORD_IDS[0]]
    assert similarities[1:4].min() > similarities[4:].max()
