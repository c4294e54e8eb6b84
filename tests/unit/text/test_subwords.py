"""Byte-pair encoding, compared with subword-nmt."""

import io
import random

import numpy as np
import pytest
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe
from support.samples import generate_sentences

from hybridmt.errors import InputError
from hybridmt.text.corpus import Corpus
from hybridmt.text.subwords import (
    CONTINUATION_MARKER,
    BpeSegmenter,
    count_words,
    expand_token_ids,
    join_subwords,
    learn_bpe_codes,
    select_subword_vocabularies,
    validate_bpe_codes,
)

MERGE_COUNT = 30


@pytest.fixture(params=range(3))
def corpora(request):
    rng = random.Random(request.param)
    words = ["".join(rng.choices("ab@c", k=rng.randint(1, 7))) for _ in range(60)] + ["foo@@"]
    return [Corpus.from_sentences(rng.choices(words, k=8) for _ in range(200)) for _ in range(2)]


@pytest.fixture
def codes(corpora):
    return learn_bpe_codes(count_words(corpora), MERGE_COUNT)


def test_codes_have_a_header_and_the_requested_merges(codes):
    assert codes.count("\n") == 1 + MERGE_COUNT


@pytest.mark.parametrize("seed", range(10))
def test_learned_codes_match_subword_nmt(seed):
    rng = random.Random(seed)
    words = ("".join(rng.choices("aab\\ä阀𠀀", k=rng.randint(2, 9))) for _ in range(80))
    word_counts = {word: rng.choice([1, 1, 2, 3, 50]) for word in words}
    expected = io.StringIO()
    lines = [f"{word} {count}" for word, count in word_counts.items()]
    learn_bpe(lines, expected, 300, is_dict=True)
    assert learn_bpe_codes(word_counts, 300) == expected.getvalue()


def test_segmentation_matches_subword_nmt(corpora, codes):
    reference = BPE(io.StringIO(codes))
    segmenter = BpeSegmenter(codes)
    for word in count_words(corpora):
        text = " ".join(segmenter.segment_word(word)).replace(CONTINUATION_MARKER, "@@")
        assert text == reference.segment(word)


def generate_codes(rng, header):
    """Return random merges with duplicates, several ways to one symbol, and multibyte letters."""
    symbols = list("aä阀")
    final_symbols = [symbol + "</w>" for symbol in symbols] if header else ["</w>"]
    lines = [header] if header else []
    for _ in range(25):
        right_symbols = rng.choice([symbols, final_symbols])
        left, right = rng.choice(symbols[:8]), rng.choice(right_symbols[:8])
        lines.append(f"{left} {right}")
        right_symbols.append(left + right)
    return "".join(line + "\n" for line in lines)


@pytest.mark.parametrize("header", ["#version: 0.2", ""])
@pytest.mark.parametrize("seed", range(10))
def test_segmentation_with_a_vocabulary_matches_subword_nmt(header, seed):
    rng = random.Random(seed)
    codes = generate_codes(rng, header)
    words = ["".join(rng.choices("aä阀", k=rng.randint(1, 9))) for _ in range(100)]
    subwords = [subword for word in words for subword in BpeSegmenter(codes).segment_word(word)]
    for vocabulary in (set(), set(rng.sample(subwords, 15))):
        reference = BPE(io.StringIO(codes), separator=CONTINUATION_MARKER, vocab=vocabulary)
        segmenter = BpeSegmenter(codes, vocabulary)
        for word in set(words) - vocabulary:
            expected = reference.segment_tokens([word])
            if "" not in expected:
                assert segmenter.segment_word(word) == expected


def test_reverted_merge_with_the_end_symbol_gives_no_empty_subword():
    segmenter = BpeSegmenter("e r\ner </w>\n", [f"er{CONTINUATION_MARKER}"])
    assert segmenter.segment_word("er") == [f"e{CONTINUATION_MARKER}", "r"]


def test_corpus_round_trips_through_its_subword_vocabulary(corpora, codes):
    vocabularies = select_subword_vocabularies(codes, corpora)
    for corpus, vocabulary in zip(corpora, vocabularies, strict=True):
        segmenter = BpeSegmenter(codes, vocabulary)
        for sentence in corpus:
            subwords = [subword for word in sentence for subword in segmenter.segment_word(word)]
            assert set(subwords) <= set(vocabulary)
            assert join_subwords(subwords) == sentence


def test_trailing_continuation_marker_ends_the_word():
    subwords = ["a", f"hy{CONTINUATION_MARKER}", f"dro{CONTINUATION_MARKER}"]
    assert join_subwords(subwords) == ["a", "hydro"]


def test_codes_without_merges_segment_into_characters():
    corpus = Corpus.from_sentences(generate_sentences(1, prefix=""))
    codes = learn_bpe_codes(count_words([corpus]), 9)
    assert BpeSegmenter(codes).segment_word("12") == [f"1{CONTINUATION_MARKER}", "2"]


def test_token_ids_expand_in_order():
    expansions = [np.array(ids, np.int32) for ids in ([0], [5, 6], [], [7, 8, 9])]
    expanded_ids = expand_token_ids(np.array([3, 0, 2, 1, 1], np.int32), expansions)
    assert expanded_ids.tolist() == [7, 8, 9, 0, 5, 6, 5, 6]


def test_validation_removes_blank_lines():
    assert validate_bpe_codes(["", "#version: 0.2", "a b ", ""], "x") == "#version: 0.2\na b\n"


@pytest.mark.parametrize(
    ("lines", "message"),
    [([""], "x is empty"), (["a b", "a b c"], "x, line 2"), (["#version: 9"], "x, line 1")],
)
def test_malformed_codes_are_rejected(lines, message):
    with pytest.raises(InputError, match=message):
        validate_bpe_codes(lines, "x")
