"""Tests of term confidence and review flags, with hand-calculated values."""

import pytest

from hybridmt.terms.confidence import compute_confidence, list_review_flags
from hybridmt.terms.types import AlignedTerm, Candidate, Origin, Term
from hybridmt.text.spans import Span


def create_aligned_term(target, probability, origin, is_repaired=False):
    candidate = Candidate(tuple(target.split()), probability, origin)
    term = Term(Span(0, 1), (candidate,), table_count=2)
    return AlignedTerm(term, candidate, Span(0, len(candidate.target)), is_repaired)


@pytest.mark.parametrize(
    ("target", "probability", "origin", "expected_confidence", "expected_flags"),
    [
        ("a", 0.5, Origin.GLOSSARY, 1.0, []),
        ("a", 0.8, Origin.TABLE, 0.6, []),
        ("a", 0.4, Origin.TABLE, 0.3, ["unsure"]),
        ("a", 0.5, Origin.COMPOSED, 0.2, ["guessed"]),
        ("a", 1.0, Origin.UNTRANSLATED, 0.0, ["untranslated"]),
        ("a", 0.0, Origin.NETWORK, 0.3, ["unsure"]),
        ("", 0.0, Origin.NETWORK, 0.0, ["missing"]),
    ],
)
def test_confidence_and_flag_depend_on_origin_and_probability(
    target, probability, origin, expected_confidence, expected_flags
):
    aligned_term = create_aligned_term(target, probability, origin)
    assert compute_confidence(aligned_term) == pytest.approx(expected_confidence)
    assert list_review_flags(aligned_term) == expected_flags


def test_repaired_flag_follows_the_other_flag():
    aligned_term = create_aligned_term("a", 0.5, Origin.DECODED, is_repaired=True)
    assert list_review_flags(aligned_term) == ["guessed", "repaired"]
