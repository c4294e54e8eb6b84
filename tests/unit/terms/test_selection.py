"""Tests of the two term selection methods."""

import itertools
import random

import pytest
from support.terms import build_boundary_selector, build_compound_corpus, build_uppercase_corpus

from hybridmt.ngrams.index import DEFAULT_MAX_PHRASE_LENGTH
from hybridmt.terms.corpus_statistics import CorpusStatistics
from hybridmt.terms.selection import PaperSelector
from hybridmt.terms.settings import TermSettings
from hybridmt.text.corpus import Corpus


def select_phrases(selector, words):
    text = Corpus.from_sentences([words])
    return [" ".join(text.get_words(*span)) for span in selector.select_spans(text)[0].tolist()]


def list_subphrases(words):
    spans = itertools.combinations(range(len(words) + 1), 2)
    return [words[start:stop] for start, stop in spans]


def select_by_paper_definition(statistics, words, entropy_bound):
    """Apply the paper's conditions to every subphrase of `words`, without pruning."""

    def get_entropies(phrase):
        _, entropies = statistics.ngram_index.look_up_phrases(statistics.get_word_ids(phrase)[None])
        return entropies[0]

    selected = []
    for phrase in list_subphrases(words):
        if len(phrase) > DEFAULT_MAX_PHRASE_LENGTH or "stop" in phrase:
            continue
        subphrases = [subphrase for subphrase in list_subphrases(phrase) if subphrase != phrase]
        if min(get_entropies(phrase)) > entropy_bound and all(
            max(get_entropies(subphrase)) <= entropy_bound for subphrase in subphrases
        ):
            selected.append(" ".join(phrase))
    return selected


@pytest.fixture(scope="module")
def boundary_selector():
    return build_boundary_selector(build_compound_corpus())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("the poppet valve .", ["poppet valve"]),
        ("it opens poppet", ["poppet"]),
        ("the swing check valve , the gate valve", ["swing check valve"]),
        ("poppet x86 valve", ["poppet", "x86"]),
        ("a b c d e f g h", list("abcdefgh")),
    ],
)
def test_oov_word_is_expanded_to_term_boundaries(boundary_selector, line, expected):
    assert select_phrases(boundary_selector, line.split()) == expected


@pytest.mark.parametrize("entropy_bound", [1.0, 2.0])
def test_paper_selector_matches_paper_definition(entropy_bound):
    rng = random.Random(2)
    phrases = ["a b", "c", "d e f", "g", "h i", "j", "k", "l m", "stop", "stop"]
    random_sentences = [" ".join(rng.choices(phrases, k=4)).split() for _ in range(60)]
    # Only a word with low entropy, which mostly has the same neighbors, can be in a longer term.
    low_entropy_sentences = [["stop", word, "stop"] for word in "abdef"] * 400
    corpus = build_uppercase_corpus(random_sentences + low_entropy_sentences)
    settings = TermSettings("paper", vocabulary_size=4, stop_words=1)
    statistics = CorpusStatistics.from_corpus(corpus, settings)
    selector = PaperSelector(statistics, entropy_bound)

    term_lengths = set()
    for words in [*random_sentences, low_entropy_sentences[0]]:
        expected = select_by_paper_definition(statistics.source, words, entropy_bound)
        assert select_phrases(selector, words) == expected
        for phrase in expected:
            has_oov_word = not set(phrase.split()) <= set(statistics.source.vocabulary_words)
            assert selector.accepts_pair(phrase.split(), phrase.upper().split()) == has_oov_word
            term_lengths.add(len(phrase.split()))
    assert term_lengths == {1, 2}
