"""Tests of the hint lattice. The labels are hand-calculated; trained networks depend on them."""

from dataclasses import replace

import pytest
from support.terms import create_term

from hybridmt._native.lattice import annotate_words
from hybridmt.memory.phrases import RetainedWord
from hybridmt.nmt.dataset import Hint, RaggedArray
from hybridmt.nmt.vocabulary import EOS_ID, PLACEHOLDER_IDS
from hybridmt.smt.decoder import Derivation
from hybridmt.systems.encodings.hint_lattice import DraftWord, HintLatticeEncoder
from hybridmt.text.spans import Span

SOURCE = ["p", "q"]
TERM = create_term(1, 2, {"xy": 0.7, "z": 0.3})
DRAFT = [
    DraftWord("m", Span(0, 1), 0, 2, -2.0, ((("n",), 0.2),)),
    DraftWord("z", Span(1, 2), 1, 1, -8.0),
]


class CodePointEncoder:
    """Splits words into characters, with code points as ids. Those from "c" on are not reserved."""

    def encode_source_word(self, word):
        return tuple(map(ord, word))

    encode_target_word = encode_source_word

    def encode_target_words(self, words):
        return list(map(ord, "".join(words)))

    def decode_words(self, token_ids):
        return list(map(chr, token_ids))


@pytest.fixture
def encoder():
    return HintLatticeEncoder(CodePointEncoder())


def split_hints(flat_hints):
    return list(map(Hint._make, RaggedArray.from_hints([flat_hints]).values.tolist()))


def test_candidates_and_alternatives_branch_off_the_draft(encoder):
    sentence = encoder.encode_source(SOURCE, [TERM], DRAFT)
    assert sentence.token_ids == [ord("p"), ord("q")]
    assert split_hints(sentence.hints) == [
        Hint(ord("n"), -1, 0, 89, 69, 4),
        Hint(ord("m"), -1, 0, 3, 50, 4),
        Hint(PLACEHOLDER_IDS[0], 1, 1, 18, 69, 20),
        Hint(ord("z"), 1, 1, 41, 69, 20),
        Hint(ord("x"), 1, 1, 42, 79, 10),
        Hint(ord("y"), 4, 1, 42, 79, 10),
        Hint(EOS_ID, 2, 2, 0, 0, 0),
    ]


def test_candidate_in_the_draft_is_ranked_first(encoder):
    (term,) = encoder.encode_source(SOURCE, [TERM], DRAFT).terms
    assert [candidate.target for candidate in term.candidates] == [("z",), ("xy",)]


def test_forced_term_has_a_source_placeholder_and_no_candidate_hints(encoder):
    sentence = encoder.encode_source(SOURCE, [replace(TERM, is_forced=True)], DRAFT)
    assert sentence.token_ids == [ord("p"), PLACEHOLDER_IDS[0], ord("q")]
    assert split_hints(sentence.hints)[2:] == [
        Hint(PLACEHOLDER_IDS[0], 1, 1, 32, 69, 0),
        Hint(EOS_ID, 2, 3, 0, 0, 0),
    ]


def test_stored_path_branches_off_the_draft_after_a_new_word(encoder):
    stored_words = [RetainedWord("s", 1, [0]), RetainedWord("t", None, [])]
    sentence = encoder.encode_source(SOURCE, [], DRAFT, stored_words)
    assert split_hints(sentence.hints) == [
        Hint(ord("n"), -1, 0, 89, 69, 12),
        Hint(ord("m"), -1, 0, 3, 50, 12),
        Hint(ord("z"), 1, 1, 3, 44, 0),
        Hint(ord("s"), 1, 1, 15, 63, 0),
        Hint(ord("t"), 3, 1, 14, 63, 0),
        Hint(EOS_ID, 2, 2, 0, 0, 0),
    ]


def test_long_words_are_shortened(encoder):
    draft = [DraftWord("x" * 100, Span(0, 1), 0, 1, -8.0)]
    sentence = encoder.encode_source(["p" + "q" * 100 + "r"], [], draft)
    assert sentence.token_ids == list(map(ord, "p" + "q" * 8 + "r"))
    assert [hint.token_id for hint in split_hints(sentence.hints)] == [ord("x")] * 16 + [EOS_ID]


def test_draft_word_outside_the_source_is_rejected(encoder):
    with pytest.raises(IndexError):
        encoder.encode_source(["p"], [], DRAFT)


def test_alternatives_outside_the_draft_go_to_the_first_linked_word():
    derivation = Derivation(["m", "n", "o"], [((0, 2), (0, 3), False)], [(0, 0), (0, 1)])
    options = [(("n",), 0.5), (("n", "x"), 0.3), (("y",), 0.2)]
    draft = annotate_words(SOURCE, derivation, [(1, -1.0)] * 3, {"p": options}.get, 1)
    assert [word.source_position for word in draft] == [0, 0, -1]
    assert [word.alternatives for word in draft] == [(options[1],), None, None]


def test_target_round_trip_restores_a_multiword_term(encoder):
    term = create_term(0, 1, {"x y": 1.0})
    token_ids = encoder.encode_target(["m", "x", "y", "n"], [term])
    assert encoder.decode_target(token_ids, [term]) == ["m", term, "n"]
