"""Tests of replacing terms by placeholder tokens."""

import pytest
from support.terms import build_boundary_selector, build_compound_corpus, create_term

from hybridmt.nmt.vocabulary import JointVocabulary
from hybridmt.smt.phrases import extract_phrase_table
from hybridmt.systems.encodings.placeholder_marker import PlaceholderMarker
from hybridmt.terms.alignment import find_term_pairs
from hybridmt.terms.placeholders import PLACEHOLDER_NAMES


@pytest.fixture(scope="module")
def corpus():
    return build_compound_corpus()


@pytest.fixture(scope="module")
def selector(corpus):
    return build_boundary_selector(corpus)


@pytest.fixture(scope="module")
def marker(selector):
    target_words = selector.statistics.target.vocabulary_words
    source_words = selector.statistics.source.vocabulary_words
    vocabulary = JointVocabulary.from_tokens(PLACEHOLDER_NAMES, target_words, source_words)
    return PlaceholderMarker(vocabulary)


def test_training_pairs_have_matching_placeholders(corpus, selector, marker, tmp_path):
    table = extract_phrase_table(corpus, tmp_path / "table")
    pairs = find_term_pairs(corpus, selector.statistics, selector, table)

    dataset = marker.encode_term_pairs(corpus.source, corpus.target, pairs)

    decode_ids = marker.joint_vocabulary.vocabulary.decode_ids
    source_text = " ".join(decode_ids(dataset.source.token_ids.values.tolist()))
    target_text = " ".join(decode_ids(dataset.target.values.tolist()))
    assert source_text.upper() == target_text
    assert "<unk>" not in source_text
    assert source_text.count("the <T1>") > 390
    assert len(dataset.source) == 400


def test_round_trip_with_more_terms_than_placeholders(marker):
    term_count = 2 * len(PLACEHOLDER_NAMES) + 1
    terms = [create_term(3 * index, 3 * index + 2, {"x": 1}) for index in range(term_count)]
    token_ids = marker.encode_source(["new", "word", "valve"] * term_count, terms)
    expected = [item for term in terms for item in (term, "valve")]
    assert marker.decode_target(token_ids, terms) == expected
