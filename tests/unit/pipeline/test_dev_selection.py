import random

import numpy as np
import pytest
from rapidfuzz.distance import Indel

from hybridmt.pipeline.dev_selection import compute_max_similarities, select_dev_pairs
from hybridmt.text.corpus import Corpus


def generate_distinct_sentences(count, seed):
    rng = random.Random(seed)
    return [[f"w{rng.randrange(5000)}" for _ in range(10)] for _ in range(count)]


def list_run_lengths(mask):
    edges = np.flatnonzero(np.diff(np.r_[False, mask, False]))
    return (edges[1::2] - edges[::2]).tolist()


@pytest.mark.parametrize(
    ("pair_count", "expected_runs"), [(99, []), (100, [5]), (2000, [100]), (9000, [150] * 3)]
)
def test_pairs_are_held_out_in_long_runs(pair_count, expected_runs):
    corpus = Corpus.from_sentences(generate_distinct_sentences(pair_count, 1))
    assert list_run_lengths(select_dev_pairs(corpus, seed=1).is_held_out) == expected_runs


def test_dev_set_omits_the_ends_of_a_run():
    selection = select_dev_pairs(Corpus.from_sentences(generate_distinct_sentences(2000, 1)), 1)
    assert (np.flatnonzero(selection.is_dev) == np.flatnonzero(selection.is_held_out)[10:90]).all()


@pytest.mark.parametrize("seed", range(3))
def test_dev_set_has_no_near_duplicate_of_a_training_line(seed):
    sentences = generate_distinct_sentences(2000, seed)
    for index in range(0, 1000, 2):
        sentences[1000 + index] = [*sentences[index][:4], "other", *sentences[index][5:]]
    dev_indices = np.flatnonzero(select_dev_pairs(Corpus.from_sentences(sentences), seed).is_dev)
    assert len(dev_indices) == 40
    assert (dev_indices % 2 == 1).all()


def test_corpus_of_one_repeated_line_still_has_a_dev_set():
    assert select_dev_pairs(Corpus.from_sentences([["a"]] * 200), seed=1).is_dev.sum() == 8


def test_similarities_match_exhaustive_search_across_chunks(monkeypatch):
    monkeypatch.setattr("hybridmt.pipeline.dev_selection._CHUNK_TOKENS", 97)
    rng = random.Random(1)
    training = generate_distinct_sentences(100, 1)
    queries = [[word for word in line if rng.random() < 0.8] for line in training[::5]]
    corpus = Corpus.from_sentences(training + queries)
    expected = [
        max(Indel.normalized_similarity(query, line) for line in training) for query in queries
    ]
    similarities = compute_max_similarities(corpus, np.arange(100, 120), np.arange(120) < 100)
    assert similarities.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_run_avoids_a_document_that_continues_outside_it(seed):
    """The first half of the corpus is one document, whose lines share its subject's phrase."""
    sentences = generate_distinct_sentences(2000, seed)
    for sentence in sentences[:1000]:
        sentence[:3] = "rotary", "slide", "valve"
    is_held_out = select_dev_pairs(Corpus.from_sentences(sentences), seed).is_held_out
    assert not is_held_out[:1000].any()
