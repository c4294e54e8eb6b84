"""Tests of locating the translations of terms in target sentences."""

import itertools
import random

import numpy as np
import pytest
from support.samples import build_aligned_corpus, generate_links, generate_sentences

from hybridmt._native.strings import StringInterner
from hybridmt._native.term_alignment import align_terms
from hybridmt.smt.phrases import extract_phrase_table
from hybridmt.terms.alignment import locate_phrase, locate_terms


def compute_expected_targets(table, source, target, links, start, stop):
    """Return the acceptable translations of `source[start:stop]`, by exhaustive search."""
    spans = itertools.combinations(range(len(target) + 1), 2)
    subphrases = {tuple(target[slice(*span)]) for span in spans}
    entries = table.find_entries(source[start:stop], require_aligned_boundaries=True)
    scores = {entry.target: entry.scores[2] for entry in entries if entry.target in subphrases}
    if scores:
        return [phrase for phrase, score in scores.items() if score == max(scores.values())]
    linked = [target_index for source_index, target_index in links if start <= source_index < stop]
    if linked and all(
        start <= source_index < stop
        for source_index, target_index in links
        if min(linked) <= target_index <= max(linked)
    ):
        return [tuple(target[min(linked) : max(linked) + 1])]
    return [()]


@pytest.mark.parametrize("seed", range(3))
def test_terms_are_aligned_by_table_and_else_by_links(tmp_path, seed):
    sources = generate_sentences(seed, 80, 40, min_length=2, prefix="f")
    targets = generate_sentences(seed + 1, 80, 40, min_length=2, prefix="e")
    links = generate_links(seed, sources, targets)
    table_corpus = build_aligned_corpus(sources[:50], targets[:50], links[:50])
    table = extract_phrase_table(table_corpus, tmp_path / "table")
    corpus = build_aligned_corpus(sources, targets, links)
    rng = random.Random(seed)
    spans = [sorted(rng.sample(range(len(words) + 1), 2)) for words in sources]
    corpus_spans = spans + corpus.source.sentence_starts[:, None]

    target_spans = align_terms(
        corpus.create_bitext(),
        StringInterner(corpus.source.vocabulary.words),
        table.kernel,
        table.direct_score_index,
        table.vocabulary.encode_words(corpus.target.vocabulary.words),
        np.c_[corpus_spans, corpus.target.sentence_starts].astype(np.int32),
    )

    for index, (start, stop) in enumerate(spans):
        expected = compute_expected_targets(
            table, sources[index], targets[index], links[index], start, stop
        )
        assert tuple(corpus.target.get_words(*target_spans[index])) in expected


@pytest.mark.parametrize(
    ("positions", "expected"),
    [(None, (1, (0, 2))), ([4], (1, (3, 5))), ([2], (2, (2, 3))), ([], None)],
)
def test_locate_phrase_returns_first_phrase_that_covers_a_position(positions, expected):
    phrases = [("a", "c"), ("a", "b"), ("x",)]
    assert locate_phrase(phrases, "a b x a b".split(), positions) == expected


def test_locate_terms_does_not_reuse_words():
    term_targets = [[("a", "b")], [("b",)], [("a",)]]
    assert locate_terms(term_targets, "a b b".split()) == [(0, 2), (2, 3), None]
