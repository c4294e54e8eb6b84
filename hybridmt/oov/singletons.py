"""The skipped phrase table of Chang et al. (2011), with patterns `w1 [s] w2` and `w1 [s] [s] w2`.

A singleton is a word that no phrase table entry covers together with a neighbor. A pattern's
target, its template, has the translation of the two neighbors and a slot for the translation of
the singletons between them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.formats.phrase_table import PhraseTableRow
from hybridmt.oov.table_coverage import TableCoverage
from hybridmt.terms.candidates import CandidateFinder
from hybridmt.terms.corpus_statistics import get_token_type_mask
from hybridmt.terms.projection import SpanProjector
from hybridmt.terms.scoring import Phrase, ScoredPhrases, TableLookup, select_best, softmax_scores
from hybridmt.terms.types import Candidate, Origin, Term
from hybridmt.text.corpus import BOUNDARY_ID
from hybridmt.text.spans import Span
from hybridmt.text.token_types import TokenType, classify_token

SLOT = "[s]"
"""The slot token. It cannot collide with a word, because escaped text has no square brackets."""

_FILLER_TYPES = (TokenType.WORD, TokenType.UNSPACED, TokenType.LITERAL)
_MAX_FILLER_TOKENS = 2
_MAX_FILLER_COUNT = 20  # only words up to this corpus count are training examples
_MAX_EXAMPLES = 400_000  # for each filler length
_MAX_TARGET_TOKENS = 8
_MIN_PATTERN_COUNT = 8
_MIN_CONSISTENT_FRACTION = 0.8  # of a pattern's occurrences: those with a contiguous translation
_MAX_TEMPLATES_PER_PATTERN = 5
_MIN_TEMPLATE_COUNT = 2
_MIN_TEMPLATE_PROBABILITY = 0.1


def _count_templates(corpus: AlignedCorpus) -> dict[str, Counter[Phrase | None]]:
    """Count each pattern's templates; None counts occurrences with an inconsistent alignment."""
    source, target = corpus.source, corpus.target
    project_span = SpanProjector(corpus).project_span
    is_rare_word = source.word_counts <= _MAX_FILLER_COUNT
    is_filler = (get_token_type_mask(source, *_FILLER_TYPES) & is_rare_word)[source.tokens]
    template_counts: defaultdict[str, Counter[Phrase | None]] = defaultdict(Counter)
    for length in range(1, _MAX_FILLER_TOKENS + 1):
        starts = np.flatnonzero(is_filler & np.roll(is_filler, 1 - length))
        has_left_neighbor = source.tokens[starts - 1] != BOUNDARY_ID
        has_right_neighbor = source.tokens[starts + length] != BOUNDARY_ID
        starts = starts[has_left_neighbor & has_right_neighbor]
        step = len(starts) // _MAX_EXAMPLES + 1
        for start in starts[::step].tolist():
            stop = start + length
            left_word, *_, right_word = source.get_words(start - 1, stop + 1)
            filler_span = project_span(start, stop, _MAX_TARGET_TOKENS)
            pattern_span = project_span(start - 1, stop + 1, _MAX_TARGET_TOKENS)
            template = None
            if filler_span and pattern_span:
                template = (
                    *target.get_words(pattern_span.start, filler_span.start),
                    SLOT,
                    *target.get_words(filler_span.stop, pattern_span.stop),
                )
            template_counts[" ".join([left_word, *[SLOT] * length, right_word])][template] += 1
    return template_counts


def learn_singleton_patterns(corpus: AlignedCorpus) -> Iterator[PhraseTableRow]:
    """Yield the rows of a skipped phrase table, from the contexts of the rare words of `corpus`.

    Each row has one score, p(template | pattern).
    """
    for pattern, counts in _count_templates(corpus).items():
        total = counts.total()
        if total < _MIN_PATTERN_COUNT or counts[None] > (1 - _MIN_CONSISTENT_FRACTION) * total:
            continue
        min_count = max(_MIN_TEMPLATE_COUNT, _MIN_TEMPLATE_PROBABILITY * total)
        for template, count in counts.most_common(_MAX_TEMPLATES_PER_PATTERN):
            if template and count >= min_count:
                yield pattern, template, (count / total,)


@dataclass(frozen=True)
class SingletonFinder:
    """Matches `patterns`, the skipped phrase table, around the singletons of `coverage`."""

    patterns: TableLookup
    coverage: TableCoverage
    candidate_finder: CandidateFinder

    def find_terms(self, words: Sequence[str]) -> Iterator[Term]:
        """Yield a term for each pattern match in `words`, from left to right.

        A term's span includes the two neighbors, so spans may overlap.
        """
        is_in_multiword_phrase = self.coverage.is_in_multiword_phrase
        for start in range(1, len(words) - 1):
            for stop in range(start + 1, min(start + _MAX_FILLER_TOKENS + 1, len(words))):
                if classify_token(words[stop - 1]) not in _FILLER_TYPES:
                    break
                pattern = (words[start - 1], *[SLOT] * (stop - start), words[stop])
                templates, _ = self.patterns(pattern)
                if templates and not any(
                    is_in_multiword_phrase(words, position) for position in range(start, stop)
                ):
                    candidates = self._fill_templates(templates, tuple(words[start:stop]))
                    yield Term(Span(start - 1, stop + 1), candidates)

    def _fill_templates(self, templates: ScoredPhrases, filler: Phrase) -> tuple[Candidate, ...]:
        """Return the best results of inserting a translation of `filler` into the `templates`."""
        filler_candidates = self.candidate_finder.find_candidates(filler)
        scores = {}
        for template, template_score in templates.items():
            slot_index = template.index(SLOT)
            for candidate in filler_candidates:
                target = (*template[:slot_index], *candidate.target, *template[slot_index + 1 :])
                scores[target] = template_score + math.log(candidate.probability)
        return tuple(
            Candidate(target, probability, Origin.PATTERN)
            for target, probability in softmax_scores(select_best(scores)).items()
        )
