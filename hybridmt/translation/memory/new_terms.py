"""Finds the terms that stored pairs have and the corpus lacks, for use in other sentences."""

from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import compress

from hybridmt.memory.alignment import AlignedPair, PairAligner, TokenizedText
from hybridmt.memory.entries import MemoryEntry
from hybridmt.memory.phrases import SharedPhrase, find_shared_phrases
from hybridmt.terms.corpus_statistics import LanguageStatistics
from hybridmt.terms.types import Origin
from hybridmt.text.spans import Span
from hybridmt.translation.protocol import TextConstraint
from hybridmt.translation.results import Check, Translation

_MAX_TERM_TOKENS = 4
_MIN_CONFIDENCE = 0.5
_MAX_SOURCE_WORD_COUNT = 3
_MAX_TARGET_WORD_COUNT = 0
_REPORTED_CONFIDENCE = 0.7


def find_new_terms(
    text: str, entries: Sequence[MemoryEntry], aligner: PairAligner, excluded_spans: Sequence[Span]
) -> list[TextConstraint]:
    """Return a constraint for each term of `text` that `entries`, the newest first, translate.

    A term is a run of content words outside `excluded_spans`. It is new if it has a word that the
    corpus seldom has, or if its translation has one that the corpus lacks. A longer term wins.
    The constraints have the origin of a glossary's, so that the terms are fitted to the grammar.
    """
    sentence = aligner.tokenize_source(text)
    targets: dict[Span, str] = {}
    distinct_tokens = set(sentence.tokens)
    for entry in entries:
        pair = aligner.align_pair(entry.source, entry.target)
        if not _may_have_new_term(distinct_tokens, pair, aligner):
            continue
        for phrase in find_shared_phrases(sentence.tokens, pair, _MAX_TERM_TOKENS):
            if phrase.span not in targets and _is_new_term(phrase, pair, aligner):
                targets[phrase.span] = _get_term_text(phrase, pair, aligner)
    constraints = []
    used_spans = list(excluded_spans)
    for token_span in sorted(targets, key=lambda span: (span.start - span.stop, -span.start)):
        span = sentence.get_character_span(token_span)
        if not any(map(span.overlaps, used_spans)):
            used_spans.append(span)
            constraints.append(TextConstraint(span, (targets[token_span],), is_inflectable=True))
    return sorted(constraints)


def relabel_new_terms(
    translation: Translation, constraints: Sequence[TextConstraint]
) -> Translation:
    """Give the terms of `constraints`, from `find_new_terms`, their origin in `translation`."""
    spans = {constraint.span for constraint in constraints}
    terms = [
        replace(term, origin=Origin.MEMORY.value, confidence=_REPORTED_CONFIDENCE)
        if term.source_span in spans and term.origin == Origin.GLOSSARY
        else term
        for term in translation.terms
    ]
    failures = [
        failure
        for failure in translation.failed_checks
        if not (failure.check is Check.GLOSSARY and failure.source_span in spans)
    ]
    return replace(translation, terms=terms, failed_checks=failures)


def _may_have_new_term(tokens: Set[str], pair: AlignedPair, aligner: PairAligner) -> bool:
    """Return False if no phrase of `tokens` in `pair` can pass `_is_new_term`, as is usual."""
    shared_tokens = tokens & set(compress(pair.source.tokens, pair.source.is_content))
    statistics = aligner.statistics
    return bool(shared_tokens) and (
        min(map(statistics.source.get_word_count, shared_tokens)) <= _MAX_SOURCE_WORD_COUNT
        or min(map(statistics.target.get_word_count, pair.target.tokens), default=0)
        <= _MAX_TARGET_WORD_COUNT
    )


def _is_new_term(phrase: SharedPhrase, pair: AlignedPair, aligner: PairAligner) -> bool:
    target_start, target_stop = phrase.target_span
    if phrase.confidence < _MIN_CONFIDENCE or not all(
        pair.source.is_content[slice(*phrase.stored_span)]
    ):
        return False
    if not (pair.target.is_content[target_start] and pair.target.is_content[target_stop - 1]):
        return False
    if target_stop - target_start > _MAX_TERM_TOKENS + 1:
        return False
    statistics = aligner.statistics
    return (
        _get_min_count(pair.source, phrase.stored_span, statistics.source) <= _MAX_SOURCE_WORD_COUNT
        or _get_min_count(pair.target, phrase.target_span, statistics.target)
        <= _MAX_TARGET_WORD_COUNT
    )


def _get_min_count(text: TokenizedText, span: Span, statistics: LanguageStatistics) -> int:
    """Return the corpus count of the rarest token in `span` of `text`."""
    return min(map(statistics.get_word_count, text.tokens[slice(*span)]))


def _get_term_text(phrase: SharedPhrase, pair: AlignedPair, aligner: PairAligner) -> str:
    """Return the translation of `phrase` in the case that it has inside a sentence."""
    text = pair.target.get_text(phrase.target_span)
    if phrase.target_span.start == 0 and text[1:2].islower():
        tokens = pair.target.tokens[slice(*phrase.target_span)]
        return aligner.processor.detokenize_phrase(tokens)[:1] + text[1:]
    return text
