"""Gives each term one translation throughout a document."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from hybridmt.memory.phrases import SentenceMatches
from hybridmt.systems.protocol import TokenSystem
from hybridmt.terms.confidence import compute_confidence
from hybridmt.terms.scoring import MAX_CANDIDATES, Phrase
from hybridmt.terms.types import (
    UNCHANGED_ORIGINS,
    Candidate,
    Hypothesis,
    Origin,
    Term,
    TermConstraints,
    remove_overlaps,
)
from hybridmt.terms.wordings import CooccurrenceIndex, Occurrence, WordingAnalyzer
from hybridmt.text.corpus import Sentences
from hybridmt.text.spans import Span

_NETWORK_VOTE = 0.3
"""The vote of a wording that is no candidate. A candidate's vote is its confidence."""
_MAX_PROPOSED_WORDINGS = 16


@dataclass(frozen=True)
class ConsistentTermSystem(TokenSystem):
    """Decorates `system` so that a repeated term has the same translation in all sentences.

    `analyzer` tells which wording a translation has.
    """

    system: TokenSystem
    analyzer: WordingAnalyzer

    def translate_tokens(
        self, sentences: Sentences, constraints: TermConstraints, matches: SentenceMatches = ()
    ) -> list[Hypothesis]:
        """Translate `sentences`, then again those that deviate from a term's majority wording."""
        hypotheses = self.system.translate_tokens(sentences, constraints, matches)
        deviations = find_deviating_terms(sentences, hypotheses, self.analyzer)
        new_constraints = {
            index: remove_overlaps([*_list_forced(constraints[index]), *terms, *constraints[index]])
            for index, terms in deviations.items()
        }
        if new_constraints:
            retranslations = self.system.translate_tokens(
                [sentences[index] for index in new_constraints],
                list(new_constraints.values()),
                [matches[index] for index in new_constraints if matches],
            )
            for index, hypothesis in zip(new_constraints, retranslations, strict=True):
                hypotheses[index] = hypothesis
        return hypotheses


class _Wording(NamedTuple):
    """A translation that was written for a term, and the indices of the occurrences with it."""

    candidate: Candidate
    votes: float
    indices: set[int]


def find_deviating_terms(
    sentences: Sentences,
    hypotheses: Sequence[Hypothesis],
    analyzer: WordingAnalyzer,
    *,
    retains_others: bool = True,
) -> dict[int, list[Term]]:
    """Return the terms to force, by the index of each of `sentences` whose item of `hypotheses`
    lacks the majority wording of a repeated term.

    Only wordings that were written have a vote. `analyzer` finds them, in inflections and compounds
    too. With `retains_others`, the sentence's other repeated terms are forced as they are.
    """
    occurrences_by_term = defaultdict[Phrase, list[tuple[int, Occurrence]]](list)
    for index, (source, hypothesis) in enumerate(zip(sentences, hypotheses, strict=True)):
        for aligned in hypothesis.terms:
            # The forms of a forced glossary term may vary.
            if not (aligned.term.is_forced and aligned.candidate.origin is Origin.GLOSSARY):
                occurrence = Occurrence(source, hypothesis, aligned)
                occurrences_by_term[occurrence.term_tokens].append((index, occurrence))
    cooccurrences = CooccurrenceIndex(sentences, hypotheses, analyzer)
    corrections = defaultdict[int, list[Term]](list)
    retained_terms = defaultdict[int, list[Term]](list)
    for located in occurrences_by_term.values():
        if len(located) == 1:
            continue
        occurrences = [occurrence for _, occurrence in located]
        targets = {item.has_candidate and item.aligned.candidate.target for item in occurrences}
        term_corrections = {}
        if len(targets) > 1 or not all(targets):
            term_corrections = _TermVote(occurrences, analyzer, cooccurrences).find_corrections()
        for number, (index, occurrence) in enumerate(located):
            aligned = occurrence.aligned
            if number in term_corrections:
                corrections[index].append(term_corrections[number])
            elif retains_others and occurrence.has_candidate:
                term = replace(aligned.term, candidates=(aligned.candidate,), is_forced=True)
                retained_terms[index].append(term)
    return {
        index: remove_overlaps(corrections[index] + retained_terms[index])
        for index in sorted(corrections)
    }


class _TermVote:
    """The vote among the wordings that `analyzer` finds in the `occurrences` of one term.

    `cooccurrences` indexes their document.
    """

    def __init__(
        self,
        occurrences: Sequence[Occurrence],
        analyzer: WordingAnalyzer,
        cooccurrences: CooccurrenceIndex,
    ) -> None:
        self._occurrences = occurrences
        self._analyzer = analyzer
        self._cooccurrences = cooccurrences
        self._free_words = list(map(analyzer.list_free_words, occurrences))

    def find_corrections(self) -> dict[int, Term]:
        """Return the term to force, by the index of each occurrence that lacks the best wording."""
        winner = self._select_wording()
        if winner is None:
            return {}
        candidates = self._analyzer.list_forms(winner.candidate)
        left_words, right_words = self._find_included_neighbors(winner)
        corrections = {}
        for index, occurrence in enumerate(self._occurrences):
            term = occurrence.aligned.term
            start, stop = term.span
            span = Span(max(start - len(left_words), 0), stop + len(right_words))
            expected_tokens = [*left_words, *occurrence.term_tokens, *right_words]
            has_neighbors = list(occurrence.source[slice(*span)]) == expected_tokens
            if has_neighbors and index not in winner.indices:
                corrections[index] = replace(term, span=span, candidates=candidates, is_forced=True)
        return corrections

    def _select_wording(self) -> _Wording | None:
        """Return the wording with the most votes, or None if the translations are to be kept.

        They are kept if they agree, or if the unidentified wordings together have as many votes.
        """
        occurrences = self._occurrences
        wordings = self._list_candidate_wordings()
        proposals = self._list_network_wordings()
        if any(len(wording.indices) == len(occurrences) for wording in wordings + proposals):
            return None
        wordings += [item for item in proposals if self._is_reliable(item, proposals)]
        if not wordings:
            return None
        winner = max(wordings, key=lambda wording: wording.votes)
        identified = set[int]().union(*(wording.indices for wording in wordings))
        if winner.votes <= _NETWORK_VOTE * (len(occurrences) - len(identified)):
            return None
        is_from_network = winner.candidate.origin is Origin.NETWORK
        source_words = occurrences[0].term_tokens if len(winner.indices) == 1 else ()
        if is_from_network and self._analyzer.may_be_verb(source_words, winner.candidate.target):
            return None  # the other sentences may need another part of speech
        is_copy = winner.candidate.origin in UNCHANGED_ORIGINS
        is_term = is_copy or self._analyzer.has_content_word(winner.candidate.target)
        return winner if is_term else None

    def _create_wording(self, candidate: Candidate, confidence: float) -> _Wording:
        analyzer = self._analyzer
        target = candidate.target
        indices = set()
        for index, occurrence in enumerate(self._occurrences):
            is_located = occurrence.has_candidate
            words = self._free_words[index] if is_located else occurrence.hypothesis.tokens
            if analyzer.contains_wording(words, target) or (
                not is_located and analyzer.contains_stems(words, target)
            ):
                indices.add(index)
        return _Wording(candidate, confidence * len(indices), indices)

    def _list_candidate_wordings(self) -> list[_Wording]:
        """Return the term's candidates that were written.

        A vote is the candidate's confidence, or half of that for an inflection or a compound.
        """
        aligned_by_target = defaultdict(list)
        for occurrence in self._occurrences:
            if occurrence.has_candidate:
                aligned_by_target[occurrence.aligned.candidate.target].append(occurrence.aligned)
        groups = sorted(aligned_by_target.values(), key=len, reverse=True)[:MAX_CANDIDATES]
        wordings = []
        for group in groups:
            confidences = list(map(compute_confidence, group))
            wording = self._create_wording(group[0].candidate, fmean(confidences))
            wordings.append(wording._replace(votes=fmean([wording.votes, sum(confidences)])))
        return wordings

    def _list_network_wordings(self) -> list[_Wording]:
        """Return the likeliest wordings of the occurrences that have none of their candidates."""
        counts = Counter[Phrase]()
        for occurrence, words in zip(self._occurrences, self._free_words, strict=True):
            if not occurrence.has_candidate:
                counts.update(self._analyzer.propose_wordings(occurrence, words))
        targets = sorted(counts, key=lambda item: (-counts[item], -self._compute_coverage(item)))
        return [
            self._create_wording(Candidate(target, _NETWORK_VOTE, Origin.NETWORK), _NETWORK_VOTE)
            for target in targets[:_MAX_PROPOSED_WORDINGS]
        ]

    def _compute_coverage(self, target: Phrase) -> float:
        return self._analyzer.compute_coverage(self._occurrences[0].term_tokens, target)

    def _is_reliable(self, wording: _Wording, proposals: Sequence[_Wording]) -> bool:
        """Return whether `wording`, one of `proposals`, is known to translate the term.

        It must have a stem for each of the term's words, or else recur with the term more than with
        any other word; and no other proposal may fit the same sentences as well.
        """
        target = wording.candidate.target
        coverage = self._compute_coverage(target)
        if any(
            other.indices >= wording.indices
            and self._compute_coverage(other.candidate.target) >= coverage
            and not self._analyzer.contains_wording(target, other.candidate.target)
            for other in proposals
        ):
            return False
        if coverage == 1:
            return True
        occurrences = [self._occurrences[index] for index in sorted(wording.indices)]
        is_recurrent = any(item.source != occurrences[0].source for item in occurrences)
        return is_recurrent and self._cooccurrences.is_best_source(target, occurrences[0])

    def _find_included_neighbors(self, wording: _Wording) -> tuple[Sequence[str], Sequence[str]]:
        """Return the source words before and after the term that `wording` translates too."""
        if any(item.aligned.candidate is wording.candidate for item in self._occurrences):
            return (), ()
        neighbors = []
        for occurrence in (self._occurrences[index] for index in sorted(wording.indices)):
            start, stop = occurrence.aligned.term.span
            span = self._analyzer.find_source_span(occurrence, wording.candidate.target)
            source = occurrence.source
            neighbors.append((source[span.start : start], source[stop : span.stop]))
        return min(neighbors, key=lambda sides: sum(map(len, sides)))


def _list_forced(terms: Sequence[Term]) -> list[Term]:
    return [term for term in terms if term.is_forced]
