"""Simulates glossary entries in training pairs, so that a network learns to use forced terms."""

import numpy as np

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.terms.boundaries import get_script_classes
from hybridmt.terms.corpus_statistics import LanguageStatistics
from hybridmt.terms.projection import SpanProjector
from hybridmt.terms.types import Candidate, Origin, Term, remove_overlaps
from hybridmt.text.spans import Span

_SENTENCE_PROBABILITY = 0.15
"""The probability that a sentence has glossary terms."""
_START_PROBABILITY = 0.3
"""The probability that a content word of such a sentence starts a term."""
_EXTENSION_PROBABILITY = 0.7
"""The probability that a term extends over the next content word."""


def simulate_glossary(
    corpus: AlignedCorpus, statistics: LanguageStatistics, rng: np.random.Generator
) -> list[list[Term]]:
    """Return forced terms for each pair of `corpus`, translated as its target has them.

    Terms are drawn by `rng` from the aligned words that are not stop words in `statistics`.
    """
    source = corpus.source
    projector = SpanProjector(corpus)
    is_content_word = (get_script_classes(source) > 0) & projector.is_aligned
    is_content_word &= ~statistics.is_stop_word[statistics.get_token_ids(source)]
    is_start = is_content_word & (rng.random(len(is_content_word)) < _START_PROBABILITY)
    has_glossary = rng.random(len(source)) < _SENTENCE_PROBABILITY
    starts = np.flatnonzero(is_start)
    starts = starts[has_glossary[source.get_sentence_indices(starts)]]
    sentence_indices = source.get_sentence_indices(starts)
    sentence_terms: list[list[Term]] = [[] for _ in range(len(source))]
    for start, index in zip(starts.tolist(), sentence_indices.tolist(), strict=True):
        stop = start + 1
        while is_content_word[stop] and rng.random() < _EXTENSION_PROBABILITY:
            stop += 1
        target_span = projector.project_span(start, stop, max_length=2 * (stop - start) + 1)
        if target_span:
            target = tuple(corpus.target.get_words(*target_span))
            span = Span(start, stop).shift_by(-int(source.boundaries[index]) - 1)
            candidates = (Candidate(target, 1.0, Origin.GLOSSARY),)
            sentence_terms[index].append(Term(span, candidates, is_forced=True))
    return [remove_overlaps(terms) for terms in sentence_terms]
