"""Replaces the terms in a translation by candidates, chosen with a language model."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import product

from hybridmt.formats.arpa import SENTENCE_END
from hybridmt.lm.model import LanguageModel
from hybridmt.metrics.token_bleu import TokenBleuScorer
from hybridmt.terms.alignment import locate_phrase, mask_span
from hybridmt.terms.candidates import CandidateFinder
from hybridmt.terms.settings import RestorationWeights
from hybridmt.terms.types import AlignedTerm, Candidate, Hypothesis, Origin, Term
from hybridmt.text.spans import Span
from hybridmt.text.token_types import is_word

TranslationTemplate = Sequence[str | Term]
"""A translated sentence: target words, and terms whose candidate has not been chosen yet."""

_Beam = dict[Hashable, tuple[float, tuple[Candidate, ...]]]
"""For each language model state, the best score and the candidates chosen on that path."""
_Expansion = tuple[Sequence[str], float, tuple[Candidate, ...]]
"""Words to append to a path, their log probability, and their candidate if they have one."""

_BEAM_SIZE = 16
_STEM_CHARACTERS = 5
_LM_WEIGHT_GRID = (0.0, 0.15, 0.3, 0.5, 0.8)
_LENGTH_BONUS_GRID = (0.0, 2.0, 4.0, 6.0)
_MIN_BLEU_GAIN = 0.05  # for tuning to replace the default weights


def choose_candidates(
    template: TranslationTemplate, lm: LanguageModel, weights: RestorationWeights
) -> list[Candidate]:
    """Return the best candidate for each term of `template`, in the template's order.

    A beam search maximizes the candidates' log probabilities plus the sentence's score in `lm`,
    combined by `weights`. Paths with the same language model state are recombined, so terms are
    chosen jointly exactly when they are within one n-gram of each other.
    """
    terms = [item for item in template if isinstance(item, Term)]
    if all(len(term.candidates) == 1 for term in terms):
        return [term.candidates[0] for term in terms]
    beam: _Beam = {lm.get_start_state(): (0.0, ())}
    expansions: list[_Expansion]
    for item in _select_context(template, lm.order):
        if isinstance(item, Term):
            expansions = [
                (candidate.target, math.log(candidate.probability), (candidate,))
                for candidate in item.candidates
            ]
        else:
            expansions = [((item,), 0.0, ())]
        beam = _expand_beam(beam, expansions, lm, weights)
    _, best_candidates = max(beam.values(), key=lambda path: path[0])
    return list(best_candidates)


def _select_context(template: TranslationTemplate, order: int) -> list[str | Term]:
    """Return `template` and the end of the sentence, without the words that affect no choice.

    Those are the words that share no n-gram of `order` with a term that has several candidates.
    """
    items = [*template, SENTENCE_END]
    context_indices = {
        index
        for term_index, item in enumerate(items)
        if isinstance(item, Term) and len(item.candidates) > 1
        for index in range(term_index + 1 - order, term_index + order)
    }
    return [
        item
        for index, item in enumerate(items)
        if index in context_indices or isinstance(item, Term)
    ]


def _expand_beam(
    beam: _Beam, expansions: Sequence[_Expansion], lm: LanguageModel, weights: RestorationWeights
) -> _Beam:
    """Return the paths that result from appending each of `expansions` to the best of `beam`."""
    best_paths = sorted(beam.items(), key=lambda item: -item[1][0])[:_BEAM_SIZE]
    next_beam: _Beam = {}
    for state, (path_score, path_candidates) in best_paths:
        for words, log_probability, new_candidates in expansions:
            lm_score, next_state = lm.score_continuation(state, words)
            lm_score += weights.length_bonus * len(words)
            score = path_score + log_probability + weights.lm_weight * lm_score
            if next_state not in next_beam or score > next_beam[next_state][0]:
                next_beam[next_state] = score, path_candidates + new_candidates
    return next_beam


def restore_terms(
    template: TranslationTemplate, lm: LanguageModel, weights: RestorationWeights
) -> Hypothesis:
    """Return `template` with each term replaced by its best candidate under `lm` and `weights`."""
    candidates = iter(choose_candidates(template, lm, weights))
    tokens: list[str] = []
    aligned_terms = []
    for item in template:
        if isinstance(item, Term):
            candidate = next(candidates)
            target_span = Span(len(tokens), len(tokens) + len(candidate.target))
            aligned_terms.append(AlignedTerm(item, candidate, target_span))
            tokens += candidate.target
        else:
            tokens.append(item)
    return Hypothesis(tokens, _sort_by_source_span(aligned_terms))


def _sort_by_source_span(aligned_terms: Iterable[AlignedTerm]) -> tuple[AlignedTerm, ...]:
    return tuple(sorted(aligned_terms, key=lambda aligned: aligned.term.span))


def align_remaining_terms(
    hypothesis: Hypothesis,
    source: Sequence[str],
    terms: Sequence[Term],
    candidate_finder: CandidateFinder,
) -> Hypothesis:
    """Return `hypothesis` with an alignment for the `terms` that the network translated itself.

    `terms` are all terms of the tokens `source`. One that is not aligned yet is aligned to an
    occurrence of a candidate, or else to words whose stems match its translations in
    `candidate_finder`. If there are none, its target span is empty.
    """
    restored_spans = {aligned.term.span for aligned in hypothesis.terms}
    if len(restored_spans) == len(terms):
        return hypothesis
    unmatched_words = list(hypothesis.tokens)
    aligned_terms = list(hypothesis.terms)
    for aligned in aligned_terms:
        mask_span(unmatched_words, aligned.target_span)
    for term in terms:
        if term.span in restored_spans:
            continue
        targets = [candidate.target for candidate in term.candidates]
        if match := locate_phrase(targets, unmatched_words):
            candidate_index, span = match
            candidate = term.candidates[candidate_index]
        else:
            for word in source[slice(*term.span)]:
                targets += candidate_finder.lookup_translations((word,))
            span = _find_stem_matches(targets, unmatched_words)
            candidate = Candidate(tuple(unmatched_words[slice(*span)]), 0.0, Origin.NETWORK)
        mask_span(unmatched_words, span)
        aligned_terms.append(AlignedTerm(term, candidate, span))
    return Hypothesis(hypothesis.tokens, _sort_by_source_span(aligned_terms))


def _find_stem_matches(phrases: Iterable[Sequence[str]], words: Sequence[str]) -> Span:
    """Return the longest run of `words`, in characters, whose stems all occur in `phrases`."""
    stems = {word[:_STEM_CHARACTERS] for phrase in phrases for word in phrase if is_word(word)}
    best_span = Span(0, 0)
    best_length = 0
    start = 0
    for stop, word in enumerate([*words, ""]):  # the empty word ends the last run
        if word[:_STEM_CHARACTERS] not in stems:
            length = len("".join(words[start:stop]))
            if length > best_length:
                best_span = Span(start, stop)
                best_length = length
            start = stop + 1
    return best_span


def tune_restoration_weights(
    templates: Sequence[TranslationTemplate], scorer: TokenBleuScorer, lm: LanguageModel
) -> RestorationWeights:
    """Return the weights, from a small grid, that maximize the BLEU of `templates` in `scorer`.

    Terms are restored with the language model `lm`. The default weights win near-ties.
    """

    def score_weights(weights: RestorationWeights) -> float:
        outputs = [restore_terms(template, lm, weights).tokens for template in templates]
        bleu = scorer.compute_bleu(outputs)
        return bleu + _MIN_BLEU_GAIN if weights == RestorationWeights() else bleu

    # The length bonus has no effect without the language model.
    grid = dict.fromkeys(
        RestorationWeights(lm_weight, length_bonus if lm_weight > 0 else 0.0)
        for lm_weight, length_bonus in product(_LM_WEIGHT_GRID, _LENGTH_BONUS_GRID)
    )
    return max(grid, key=score_weights)
