import random
from dataclasses import replace

import pytest
from support.translations import assert_spans_match, build_translation

from hybridmt.text.spans import Span
from hybridmt.translation.concatenation import (
    concatenate_translations,
    move_target_text,
    replace_target_text,
)
from hybridmt.translation.results import Check, CheckFailure


def test_concatenation_shifts_terms_and_failures():
    failure = CheckFailure(Check.NEGATION, "Lost.", Span(0, 1))
    first = build_translation("a X1", "X1 b", ["X1"])
    second = replace(build_translation("c Y2", "dd Y2", ["Y2"]), failed_checks=[failure])
    result = concatenate_translations("- a X1\tc Y2", ["* ", (2, first), "\t", (7, second)])
    assert result.translation == "* X1 b\tdd Y2"
    assert [failure.source_span for failure in result.failed_checks] == [(7, 8)]
    assert_spans_match(result)


@pytest.mark.parametrize(
    ("span", "text", "expected_term"),
    [((0, 0), "x ", "mm"), ((2, 2), " ", "mm"), ((4, 4), " ", "mm"), ((2, 4), "MMM", "MMM")],
)
def test_replacement_keeps_a_term_on_its_text(span, text, expected_term):
    result = replace_target_text(build_translation("mm", "3 mm.", ["mm"]), Span(*span), text)
    assert result.terms[0].target == expected_term
    assert result.translation[slice(*result.terms[0].target_span)] == expected_term


@pytest.mark.parametrize("seed", range(5))
def test_moves_lose_no_character_and_keep_all_spans_valid(seed):
    rng = random.Random(seed)
    texts = ["<a>", "%s", "(12)", "X"]
    translation = build_translation(" ".join(texts), "ab<a>%s c (12)X", texts)
    for _ in range(20):
        edges = [edge for term in translation.terms for edge in term.target_span]
        translation = move_target_text(translation, rng.randrange(4), rng.choice(edges))
        assert sorted(translation.translation) == sorted("ab<a>%s c (12)X")
        assert_spans_match(translation)
