"""Vocabularies and word counts."""

import pickle

import numpy as np
import pytest

from hybridmt.text.corpus import Corpus, StoredVocabulary, Vocabulary

WORDS = ["", "valve", "阀", "a\rb", "x\u2028y"]


def test_stored_vocabulary_equals_the_list_of_its_lines():
    stored = StoredVocabulary("".join(word + "\n" for word in WORDS))
    queries = [*WORDS, "pump"]
    expected_ids = Vocabulary(WORDS).encode_words(queries).tolist()
    for vocabulary in (stored, pickle.loads(pickle.dumps(stored))):
        assert list(vocabulary) == vocabulary.words == WORDS
        assert len(vocabulary) == len(WORDS)
        assert vocabulary.encode_words(queries).tolist() == expected_ids
        assert [word in vocabulary for word in queries] == [True] * len(WORDS) + [False]


def test_word_counts_exclude_boundaries():
    corpus = Corpus.from_sentences([["a", "b", "a"], [], ["a"]])
    assert corpus.word_counts.tolist() == [0, 3, 1]


@pytest.mark.parametrize("word_id", [-1, 2])
def test_word_counts_reject_an_id_outside_the_vocabulary(word_id):
    corpus = Corpus(Vocabulary(["", "a"]), np.array([0, word_id, 0], np.int32))
    with pytest.raises(ValueError, match="out of range"):
        _ = corpus.word_counts
