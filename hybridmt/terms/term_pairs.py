"""Selects the entries of a bilingual glossary from the mined terms of a parallel corpus."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from hybridmt.terms.citation_forms import CitationForm, CitationFormFinder
from hybridmt.terms.mining import MinedTerm
from hybridmt.terms.term_translation import TermTranslation, TermTranslator


class TermPair(NamedTuple):
    """The `translation` of a term, with the citation forms of its `source` and its `target`."""

    translation: TermTranslation
    source: CitationForm
    target: CitationForm


def select_term_pairs(
    terms: Iterable[MinedTerm], translator: TermTranslator, limit: int
) -> list[TermPair]:
    """Return up to `limit` of the `terms` that `translator` translates reliably, best first."""
    groups = sorted(
        filter(None, map(translator.find_translations, terms)), key=_score_term, reverse=True
    )
    return list(islice(_create_pairs(chain.from_iterable(groups), translator), limit))


def _score_term(translations: list[TermTranslation]) -> float:
    """Return the score of a term, reduced as far as the first of its `translations` is doubtful."""
    term, _, confidence, plausibility = translations[0]
    return term.score * confidence * plausibility


def measure_consistencies(pairs: list[TermPair], token_count: int) -> list[float]:
    """Return, for each of `pairs`, the fraction of its matches as a glossary entry that are right.

    The fraction is discounted for a rare term. A glossary applies the longest match, so an
    occurrence inside a longer one of `pairs` is no match. The source has `token_count` tokens.
    """
    translations = [pair.translation for pair in pairs]
    match_lengths = np.zeros(token_count, np.int8)
    for term in sorted((item.term for item in translations), key=lambda term: term.length):
        match_lengths[term.positions[:, None] + np.arange(term.length)] = term.length
    consistencies = []
    for term, occurrences, _, _ in translations:
        match_count = np.sum(match_lengths[term.positions] == term.length)
        correct_count = np.sum(match_lengths[occurrences.source_starts] == term.length)
        consistencies.append(float(correct_count / (match_count + 1)))
    return consistencies


def _create_pairs(
    translations: Iterable[TermTranslation], translator: TermTranslator
) -> Iterator[TermPair]:
    """Yield the distinct pairs for the `translations` from `translator`, except copied names."""
    source_finder = CitationFormFinder(translator.source)
    target_finder = CitationFormFinder(translator.target)
    listed_texts = set()
    for translation in translations:
        source_starts, target_starts, target_lengths = translation.occurrences
        source = source_finder.find_form(source_starts, translation.term.length)
        # Both forms come from the same sentences, so that they agree in number.
        target_starts = target_starts[np.isin(source_starts, source.positions)]
        target = target_finder.find_form(target_starts, int(target_lengths[0]))
        texts = source.text, target.text
        if texts not in listed_texts and not _is_copied_name(*texts):
            listed_texts.add(texts)
            yield TermPair(translation, source, target)


def _is_copied_name(source: str, target: str) -> bool:
    """Return whether `target` copies the name or identifier `source`, unlike a loanword."""
    if source.lower() != target.lower():
        return False
    has_inner_capital = any(text[1:] != text[1:].lower() for text in (source, target))
    return has_inner_capital or not (source.islower() or target.islower())
