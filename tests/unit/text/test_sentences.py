"""Sentence and clause splitting. The samples are model-written."""

import random

import pytest

from hybridmt.text.sentences import split_sentences
from hybridmt.text.spans import Span
from hybridmt.text.tokenizer import Tokenizer, join_surface_tokens

AMBIGUOUS_TOKENS = "one two . ) j . doe came , saw ! end".split()


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        (
            "en",
            [
                "See Fig. 3 and Dr. Doe, e.g. J. Miller.",
                'It "works."',
                "Does it?",
                "Yes (it does. Really).",
            ],
        ),
        ("de", ["Am 3. Mai geht es z. B. los.", "Danach bzw. Ende Mai nicht."]),
        ("zh", ["他说“好。走吧”。", "返回列表！", "然后（见下。）结束"]),
    ],
)
def test_paragraph_is_split_at_unambiguous_boundaries(language, sentences):
    separator = "" if language == "zh" else " "
    tokens = Tokenizer(language).tokenize_line(separator.join(sentences))
    spans = split_sentences(tokens, 80)
    assert [join_surface_tokens(tokens[start:stop]) for start, stop in spans] == sentences


def test_short_line_is_not_split_at_ambiguous_boundaries():
    assert split_sentences(AMBIGUOUS_TOKENS, 12) == [(0, 12)]


def test_long_line_is_split_at_ambiguous_boundaries():
    assert split_sentences(AMBIGUOUS_TOKENS, 8) == [(0, 4), (4, 11), (11, 12)]


def test_split_inside_a_protected_span_moves_to_its_end():
    assert split_sentences(AMBIGUOUS_TOKENS, 8, [Span(1, 6)]) == [(0, 6), (6, 11), (11, 12)]


def test_spans_partition_the_line_and_respect_max_length():
    rng = random.Random(2)
    for _ in range(300):
        tokens = rng.choices(["word", ",", ".", ")"], [30, 2, 1, 1], k=rng.randint(0, 90))
        max_length = rng.choice([4, 20])
        segments = [tokens[start:stop] for start, stop in split_sentences(tokens, max_length)]
        assert [token for segment in segments for token in segment] == tokens
        assert all(0 < len(segment) <= max_length for segment in segments)


def split_line(line, max_length=80):
    tokens = Tokenizer("en").tokenize_line(line)
    spans = split_sentences(tokens, max_length)
    return [join_surface_tokens(tokens[start:stop]) for start, stop in spans]


@pytest.mark.parametrize(
    "sentences",
    [
        ["save the file.", "close it.", "is it open?", "print the page."],
        ["Save the file.", "close the window."],
        ["It takes 5 min.", "Then it stops."],
        ["The answer is no.", "Close it."],
        ["It takes 5 min. to print approx. ten pages."],
        ["See Patent No. 7 and FIGS. A to C."],
        ["Die max. Drehzahl steht in Abb. Drei bzw. Abschn. Vier."],
        ["voir p. ex. le fichier."],
        ["The opt. value is low."],
    ],
)
def test_sentence_ends_do_not_depend_on_capitals_or_abbreviations(sentences):
    assert split_line(" ".join(sentences)) == sentences


def test_long_line_is_not_split_after_an_abbreviation():
    sentences = ["See Fig. 3 and No. 77.", "See Figs. 4 and 5."]
    assert split_line(" ".join(sentences), max_length=10) == sentences
