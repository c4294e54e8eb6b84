"""The n-gram index, compared with direct counting, and the `entropy` command."""

import math
from collections import Counter, defaultdict

import numpy as np
import pytest
from support.samples import generate_sentences

from hybridmt._native.suffixes import sort_suffixes
from hybridmt.ngrams.index import NgramIndex
from hybridmt.text.corpus import Corpus

MAX_LENGTH = 4
CORPORA = [
    generate_sentences(0, sentence_count=150, vocabulary_size=2),
    generate_sentences(1, sentence_count=150, vocabulary_size=6),
    generate_sentences(2, sentence_count=150, vocabulary_size=2000),
    [],
    [[]],
    [["a"]],
    [["a"] * 12] * 20,
]
TEXT = "a b c\nd a b\na b\nx a b c\n1 2 3 4 5 6 7 8 9\n"
PHRASES = "a  b\n\nzzz\n1 2 3 4 5 6 7 8\n"
# "a b" is preceded by start, start, d, x (1.5 bits), and followed by c, c, end, end (1 bit).
EXPECTED_OUTPUT = (
    "a b\t4\t1.500000\t1.000000\n\n"
    "zzz\t0\t0.000000\t0.000000\n"
    "1 2 3 4 5 6 7 8\t1\t0.000000\t0.000000\n"
)


def compute_entropy(counts):
    probabilities = [count / counts.total() for count in counts.values()]
    return -sum(probability * math.log2(probability) for probability in probabilities)


def look_up_phrase(index, phrase):
    frequencies, entropies = index.look_up_phrases(
        index.corpus.vocabulary.encode_words(phrase)[np.newaxis]
    )
    return frequencies[0], *entropies[0]


@pytest.mark.parametrize("sentences", CORPORA)
def test_saved_index_matches_direct_counting(sentences, tmp_path):
    left_counts = defaultdict(Counter)
    right_counts = defaultdict(Counter)
    for sentence in sentences:
        words = ["<s>", *sentence, "</s>"]
        for start in range(1, len(words)):
            for stop in range(start + 1, min(start + MAX_LENGTH + 1, len(words))):
                phrase = tuple(words[start:stop])
                left_counts[phrase][words[start - 1]] += 1
                right_counts[phrase][words[stop]] += 1
    NgramIndex.from_corpus(Corpus.from_sentences(sentences), MAX_LENGTH).save(tmp_path / "index")
    index = NgramIndex.load(tmp_path / "index")
    for phrase, counts in left_counts.items():
        expected = counts.total(), compute_entropy(counts), compute_entropy(right_counts[phrase])
        assert look_up_phrase(index, phrase) == pytest.approx(expected, abs=1e-5)
    assert look_up_phrase(index, ["unknown", "words"]) == (0, 0, 0)


@pytest.mark.parametrize("tokens", [[], [1, 0], [0, -1, 0]])
def test_suffix_sort_rejects_a_malformed_corpus(tokens):
    with pytest.raises(ValueError, match=r"corpus|negative"):
        sort_suffixes(np.array(tokens, np.int32), 3)


@pytest.fixture
def text_path(tmp_path):
    path = tmp_path / "text"
    path.write_text(TEXT)
    return path


def test_entropy_command_prints_frequency_and_entropies(run_cli, text_path):
    assert run_cli("entropy", text_path, stdin=PHRASES).stdout == EXPECTED_OUTPUT


def test_entropy_command_reads_a_saved_index(run_cli, text_path, tmp_path):
    result = run_cli("entropy", text_path, "--save", tmp_path / "index", stdin=PHRASES)
    assert result.stdout == EXPECTED_OUTPUT
    assert run_cli("entropy", tmp_path / "index", stdin=PHRASES).stdout == EXPECTED_OUTPUT


def test_saving_does_not_replace_a_directory_with_other_files(run_cli, text_path, tmp_path):
    result = run_cli("entropy", text_path, "--save", tmp_path)
    assert result.status == 1
    assert f"{tmp_path} exists and is not a saved index" in result.stderr
    assert text_path.read_text() == TEXT
