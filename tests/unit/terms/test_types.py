"""Tests of the term records."""

import json

from hybridmt.terms.types import Candidate, Origin, Term
from hybridmt.text.spans import Span

TERM = Term(Span(1, 3), (Candidate(("a", "b"), 0.5, Origin.GLOSSARY, "A B"),), True, 4)
FORMAT_1_JSON = (
    '{"span": [1, 3], "candidates": [{"target": ["a", "b"], "probability": 0.5,'
    ' "origin": "glossary", "written": "A B"}], "forced": true, "sightings": 4}'
)


def test_term_is_written_with_format_1_keys():
    assert json.dumps(TERM.to_json()) == FORMAT_1_JSON


def test_term_is_read_from_format_1_keys():
    assert Term.from_json(json.loads(FORMAT_1_JSON)) == TERM
