"""Tokenizes a segment, converts its constraints to terms, and splits it into sentences."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

from hybridmt.errors import LineError
from hybridmt.smt.decoder import MAX_DISTORTION
from hybridmt.terms.candidates import CandidateFinder
from hybridmt.terms.types import Candidate, Origin, Term
from hybridmt.text.offsets import locate_tokens
from hybridmt.text.processor import TextProcessor, TokenizedSentence
from hybridmt.text.sentences import split_sentences
from hybridmt.text.spans import Span
from hybridmt.text.tokenizer import SPACE_MARKER, get_surface_form, join_surface_tokens
from hybridmt.translation.protocol import SourceSegment, TextConstraint, require_segment_length

MAX_SENTENCE_TOKENS = 80
"""A longer segment is translated in several parts."""

# The probability mass of a suggestion, and of the model's candidates that compete with it.
_SUGGESTION_WEIGHT = 0.8
_MODEL_CANDIDATE_WEIGHT = 0.2
_FORM_PROBABILITY_DECAY = 0.5
_CONSTRAINT_TABLE_COUNT = 4
"""A constraint counts as a term that the phrase table has seen this often."""
_MAX_QUOTED_TOKENS = 5
_HYPHENS = frozenset("-‐‑")
_OPAQUE_TOKEN = "{0}"
"""Stands for an opaque span. Systems treat it as they do the placeholders of their corpus."""


class SplitSegment(NamedTuple):
    """A tokenized segment, split into the sentences that a system translates."""

    segment: SourceSegment
    tokenized: TokenizedSentence
    sentence_spans: list[Span]
    """In tokens."""
    sentence_terms: list[list[Term]]
    """The constraints of each sentence, with spans that are relative to it."""

    @property
    def sentences(self) -> list[list[str]]:
        """The tokens of each sentence."""
        return [self.tokenized.tokens[start:stop] for start, stop in self.sentence_spans]


@dataclass(frozen=True)
class Segmenter:
    """Prepares segments for a token-level system."""

    processor: TextProcessor
    candidate_finder: CandidateFinder
    """Supplies the candidates that compete with a suggestion."""

    def split_segment(self, segment: SourceSegment) -> SplitSegment:
        """Tokenize `segment` and split it. Raises `LineError` if it exceeds a limit."""
        require_segment_length(segment.text)
        tokenized, terms = self.tokenize_segment(segment)
        term_spans = [term.span for term in terms]
        sentence_spans = split_sentences(tokenized.surface_tokens, MAX_SENTENCE_TOKENS, term_spans)
        sentence_terms: list[list[Term]] = [[] for _ in sentence_spans]
        index = 0
        for term in terms:
            while term.span.start >= sentence_spans[index].stop:
                index += 1
            relative_span = term.span.shift_by(-sentence_spans[index].start)
            sentence_terms[index].append(replace(term, span=relative_span))
        return SplitSegment(segment, tokenized, sentence_spans, sentence_terms)

    def tokenize_segment(self, segment: SourceSegment) -> tuple[TokenizedSentence, list[Term]]:
        """Return the tokens of `segment`, and its constraints as terms over those tokens."""
        # A constraint that only forbids is enforced by the checks.
        constraints = [item for item in segment.constraints if item.is_forced or item.translations]
        text = segment.text
        if not constraints:
            return self.processor.tokenize_source(text), []
        cuts = [item for item in constraints if item.origin is not Origin.GLOSSARY]
        tokenized = self._tokenize_around_constraints(text, cuts)
        starts, stops = zip(*locate_tokens(text, tokenized.surface_tokens), strict=True)
        boundaries = {*starts, *stops}
        if not all(boundaries.issuperset(item.span) for item in constraints):
            needs_cuts = [
                item.origin is not Origin.GLOSSARY or not boundaries.issuperset(item.span)
                for item in constraints
            ]
            constraints = _include_hyphens(text, constraints, boundaries)
            tokenized = self._tokenize_around_constraints(text, compress(constraints, needs_cuts))
            starts, stops = zip(*locate_tokens(text, tokenized.surface_tokens), strict=True)
        terms = []
        for constraint in constraints:
            start, stop = constraint.span
            span = Span(bisect_right(stops, start), bisect_left(starts, stop))
            if span.start < span.stop:
                terms.append(self._create_term(constraint, span, tokenized.tokens))
        return tokenized, terms

    def _tokenize_around_constraints(
        self, text: str, constraints: Iterable[TextConstraint]
    ) -> TokenizedSentence:
        """Tokenize `text` so that each of `constraints` starts and ends at a token boundary."""
        sentence = TokenizedSentence([], [])

        def append_tokens(start: int, stop: int, is_opaque: bool) -> None:
            piece = text[start:stop]
            tokenized = self.processor.tokenize_source(piece)
            tokens = tokenized.tokens
            surface_tokens = list(tokenized.surface_tokens)
            if is_opaque and len(tokens) > 1:
                tokens = [_OPAQUE_TOKEN]
                surface_tokens = [SPACE_MARKER + join_surface_tokens(surface_tokens)]
            is_attached = start > 0 and not (text[start - 1].isspace() or piece[:1].isspace())
            if tokens and is_attached:
                surface_tokens[0] = get_surface_form(surface_tokens[0])
            sentence.tokens.extend(tokens)
            sentence.surface_tokens.extend(surface_tokens)

        offset = 0
        for constraint in constraints:
            append_tokens(offset, constraint.span.start, is_opaque=False)
            append_tokens(*constraint.span, constraint.is_opaque)
            offset = constraint.span.stop
        append_tokens(offset, len(text), is_opaque=False)
        return sentence

    def _create_term(self, constraint: TextConstraint, span: Span, tokens: Sequence[str]) -> Term:
        """Express `constraint`, which covers `span` of `tokens`, in the model's tokens."""
        source = tuple(tokens[span.start : span.stop])
        if len(source) > MAX_DISTORTION:
            raise LineError(
                f"the glossary entry that starts {' '.join(source[:_MAX_QUOTED_TOKENS])!r} has over"
                f" {MAX_DISTORTION} words; a glossary is for terms"
            )
        candidates = []
        # The first form of an inflected term is the likeliest, unless the language model objects.
        decay = _FORM_PROBABILITY_DECAY if constraint.is_inflectable else 1
        weights = [decay**rank for rank in range(len(constraint.translations))]
        for text, weight in zip(constraint.translations, weights, strict=True):
            target = source
            if constraint.origin is not Origin.COPY:
                target = tuple(self.processor.tokenize_target(text).tokens)
            probability = weight / sum(weights)
            # A word from a word list takes the case that its position calls for.
            surface_form = None if constraint.origin is Origin.DICTIONARY else text
            candidates.append(Candidate(target, probability, constraint.origin, surface_form))
        if not candidates:
            candidates = [Candidate(source, 1.0, Origin.COPY)]
        if not constraint.is_forced:
            suggested_targets = {candidate.target for candidate in candidates}
            candidates = [_scale_probability(option, _SUGGESTION_WEIGHT) for option in candidates]
            for option in self.candidate_finder.find_candidates(source):
                if option.target not in suggested_targets:
                    candidates.append(_scale_probability(option, _MODEL_CANDIDATE_WEIGHT))
        return Term(span, tuple(candidates), constraint.is_forced, _CONSTRAINT_TABLE_COUNT)


def _include_hyphens(
    text: str, constraints: Sequence[TextConstraint], token_boundaries: Set[int]
) -> list[TextConstraint]:
    """Extend each translated glossary term over a hyphen that joins it to the rest of its token.

    A system then translates that rest as a separate word. `token_boundaries` are offsets of `text`.
    """
    extended: list[TextConstraint] = []
    for constraint in constraints:
        start, stop = constraint.span
        if constraint.origin is Origin.GLOSSARY and constraint.translations:
            is_free = not extended or extended[-1].span.stop < start
            if is_free and start not in token_boundaries and text[start - 1] in _HYPHENS:
                start -= 1
            if stop not in token_boundaries and text[stop : stop + 1] in _HYPHENS:
                stop += 1
        extended.append(constraint._replace(span=Span(start, stop)))
    return extended


def _scale_probability(candidate: Candidate, weight: float) -> Candidate:
    return candidate.replace_probability(weight * candidate.probability)
