"""Tests of span projection, with hand-calculated values. Corpus positions start at 1."""

import pytest
from support.samples import build_aligned_corpus

from hybridmt.terms.projection import SpanProjector


@pytest.fixture(scope="module")
def projector():
    links = [(0, 2), (1, 0), (3, 3), (4, 3)]
    return SpanProjector(build_aligned_corpus([list("abcde")], [list("wxyz")], [links]))


@pytest.mark.parametrize(
    ("start", "stop", "max_length", "expected"),
    [
        pytest.param(1, 2, 8, (3, 4), id="one word"),
        pytest.param(1, 3, 3, (1, 4), id="inverted, with an unaligned target word"),
        pytest.param(4, 6, 8, (4, 5), id="two words to one"),
        pytest.param(1, 3, 2, None, id="too long"),
        pytest.param(3, 4, 8, None, id="unaligned"),
        pytest.param(4, 5, 8, None, id="link after the span"),
        pytest.param(5, 6, 8, None, id="link before the span"),
    ],
)
def test_project_span_returns_only_consistent_spans(projector, start, stop, max_length, expected):
    assert projector.project_span(start, stop, max_length) == expected


def test_is_aligned_marks_source_tokens_with_links(projector):
    assert projector.is_aligned.tolist() == [False, True, True, False, True, True, False]
