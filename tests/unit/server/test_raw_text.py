import random

import pytest

from hybridmt.server.moses.raw_text import parse_input, segment_phrases


def list_constraints(source):
    return [
        (
            source.segment.text[slice(*constraint.span)],
            constraint.translations,
            constraint.is_forced,
        )
        for constraint in source.segment.constraints
    ]


def test_markup_becomes_constraints_on_raw_text():
    text = 'l&apos; <n translation="a||b &amp; c" prob="0.1||0.9">x y</n>, <wall/> x'
    source = parse_input(text, None)
    assert (source.segment.text, source.is_escaped) == ("l' x y, x", True)
    assert list_constraints(source) == [("x y", ("b & c", "a"), True)]
    assert len(source.word_spans) == 5


@pytest.mark.parametrize(
    ("xml_mode", "expected"), [("inclusive", [("x", ("a",), False)]), ("ignore", [])]
)
def test_xml_mode_weakens_constraints(xml_mode, expected):
    assert list_constraints(parse_input('<n translation="a">x</n>', xml_mode)) == expected


@pytest.mark.parametrize("text", ["<g0>a</g0> pH < 7", "R&D &amp; more", "a | b"])
def test_other_tags_and_entities_are_text(text):
    source = parse_input(text, None)
    assert (source.segment.text, source.is_escaped) == (text, False)


def test_reordered_words_are_separate_phrases():
    phrases = segment_phrases([(0, 0), (1, 3), (2, 1), (2, 2)], 4, 4)
    assert phrases == [((0, 1), (0, 1)), ((2, 4), (1, 3)), ((1, 2), (3, 4))]


def test_phrases_partition_both_sentences_and_contain_all_links():
    generator = random.Random(1)
    for _ in range(300):
        lengths = generator.randint(1, 9), generator.randint(1, 9)
        links = {tuple(map(generator.randrange, lengths)) for _ in range(generator.randrange(9))}
        phrases = segment_phrases(sorted(links), *lengths)
        assert sorted(i for span, _ in phrases for i in range(*span)) == list(range(lengths[0]))
        assert [j for _, span in phrases for j in range(*span)] == list(range(lengths[1]))
        for i, j in links:
            assert any(i in range(*source) and j in range(*target) for source, target in phrases)
