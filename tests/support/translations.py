"""Builds translations whose terms are given by their text."""

from hybridmt.text.spans import Span
from hybridmt.translation.results import TermReport, Translation


def find_span(text, substring):
    start = text.index(substring)
    return Span(start, start + len(substring))


def build_translation(source, output, copied_texts):
    """Return a translation with a copied term for the first occurrence of each text."""
    terms = [
        TermReport(text, text, "copy", [], find_span(source, text), find_span(output, text), 1, [])
        for text in copied_texts
    ]
    return Translation(source, output, terms)


def assert_spans_match(translation):
    for term in translation.terms:
        assert translation.source[slice(*term.source_span)] == term.source
        assert translation.translation[slice(*term.target_span)] == term.target
