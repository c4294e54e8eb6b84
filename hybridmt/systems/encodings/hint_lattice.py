"""Encodes the input of the `hybrid` network: the source subwords and a lattice of hints.

The main path of the lattice is the SMT draft, with a placeholder for each term. A term's candidates
branch off immediately before its placeholder, and a draft word's alternatives before that word.
Each node is one target subword, with the fields of `hybridmt.nmt.dataset.Hint`. The kernel
`lattice` defines the labels, and adds the words.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hybridmt._native.lattice import (
    CANDIDATE_LABEL_OFFSET,
    PLACEHOLDER_LABEL_OFFSET,
    LatticeBuilder,
    get_confidence_label,
)
from hybridmt._native.lattice import DraftWord as DraftWord
from hybridmt.memory.phrases import RetainedWord
from hybridmt.nmt.dataset import FlatHints
from hybridmt.nmt.subword_encoder import SubwordEncoder
from hybridmt.nmt.vocabulary import EOS_ID, PLACEHOLDER_IDS
from hybridmt.terms.alignment import locate_phrase, locate_terms, mask_span
from hybridmt.terms.candidates import promote_candidate
from hybridmt.terms.finder import DRAFT_CANDIDATE_WEIGHT
from hybridmt.terms.types import UNCHANGED_ORIGINS, Candidate, Origin, Term
from hybridmt.text.spans import Span

HINT_PLACEHOLDER_NAMES = [f"T{index + 1}" for index in range(len(PLACEHOLDER_IDS))]

_MAX_HINTED_CANDIDATES = 3
_MIN_HINTED_PROBABILITY = 0.04
_TERM_COVERAGE_REWARD = 20
_ORIGIN_CLASSES = {
    **dict.fromkeys([Origin.TABLE, Origin.GLOSSARY, Origin.DICTIONARY, Origin.SMT], 0),
    **dict.fromkeys([Origin.COMPOSED, Origin.PATTERN], 1),
    Origin.VARIANT: 2,
    Origin.DECODED: 3,
    Origin.TRANSLITERATED: 4,
    Origin.COPY: 5,
    Origin.UNTRANSLATED: 6,
}
_FORCED_ORIGIN_CLASS = 7


class HintedSentence(NamedTuple):
    """The network's input for one sentence: the source `token_ids` and the lattice of `hints`."""

    token_ids: list[int]
    hints: FlatHints
    terms: list[Term]
    """The sentence's terms. The first candidate of each is the one that its placeholder denotes."""


class _DraftMatch(NamedTuple):
    """The `candidate` that a draft uses for a term, and its `span` in the draft."""

    candidate: Candidate
    span: Span


def _match_term(term: Term, draft: Sequence[DraftWord], unmatched_words: list[str]) -> _DraftMatch:
    """Find a candidate of `term` in `draft`, and mask its span in `unmatched_words`.

    If there is none, return the first candidate with an empty span at its expected position.
    """
    term_start, term_stop = term.span
    positions = [
        position
        for position, draft_word in enumerate(draft)
        if draft_word.source_start < term_stop and term_start < draft_word.source_stop
    ]
    positions = positions or [0]
    targets = [candidate.target for candidate in term.candidates]
    if match := locate_phrase(targets, unmatched_words, positions):
        candidate_index, span = match
        mask_span(unmatched_words, span)
        return _DraftMatch(term.candidates[candidate_index], span)
    aligned_positions = (
        position
        for position, draft_word in enumerate(draft)
        if term_start <= draft_word.source_position < term_stop
    )
    start = next(aligned_positions, positions[0])
    return _DraftMatch(term.candidates[0], Span(start, start))


def _rank_candidate_first(term: Term, first: Candidate) -> Term:
    """Return `term` with its candidate `first` ranked first.

    The probability of `first` is raised, unless the candidates are from a glossary.
    """
    if len(term.candidates) == 1:
        return term
    if first.origin is Origin.GLOSSARY:
        candidates = (first, *(candidate for candidate in term.candidates if candidate != first))
    else:
        promoted = first.replace_probability(DRAFT_CANDIDATE_WEIGHT)
        candidates = promote_candidate(term.candidates, promoted)
    return Term(term.span, candidates, term.is_forced, term.table_count)


def _add_stored_path(
    builder: LatticeBuilder, words: Sequence[RetainedWord], terms: Sequence[Term]
) -> None:
    """Add `words` to `builder` as a second path.

    The path leaves out the forced `terms`. After those, and after what only the new sentence has,
    it branches off the main path again, so that it offers no way to omit them.
    """
    forced_positions = {index for term in terms if term.is_forced for index in range(*term.span)}
    builder.reward_new_words({word.source_position for word in words})
    main_path_nodes = builder.list_position_nodes()
    main_path_end, builder.main_path_end = builder.main_path_end, -1
    skipped_positions: list[int] = []
    start = 0
    for index, (word, position, preceding_positions) in enumerate(words):
        skipped_positions += preceding_positions
        if position is not None and position in forced_positions:
            skipped_positions.append(position)
            continue
        nodes = [main_path_nodes[item] for item in skipped_positions if main_path_nodes[item] >= 0]
        builder.main_path_end = max(nodes, default=builder.main_path_end)
        skipped_positions = []
        start = start if position is None else position
        builder.add_stored_word(word, start, position is not None, index == 0 or bool(nodes))
    builder.main_path_end = main_path_end


@dataclass(frozen=True)
class HintLatticeEncoder:
    """Converts between words with terms and the `hybrid` network's input and output."""

    subword_encoder: SubwordEncoder

    def encode_source(
        self,
        words: Sequence[str],
        terms: Sequence[Term],
        draft: list[DraftWord],
        stored_words: Sequence[RetainedWord] = (),
    ) -> HintedSentence:
        """Return the network's input for the source `words`, their `terms` and their SMT `draft`.

        `terms` is sorted by span, and has at most `len(PLACEHOLDER_IDS)` items. `stored_words`
        come from the translation of a near match, as in `Draft`. In the source, the placeholder of
        a forced term precedes its first word.
        """
        placeholder_ids = {}
        copied_positions = set()
        for term_index, term in enumerate(terms):
            if term.is_forced:
                placeholder_ids[term.span.start] = PLACEHOLDER_IDS[term_index]
                if term.candidates[0].origin in UNCHANGED_ORIGINS:
                    copied_positions.add(term.span.start)
        builder = LatticeBuilder(self.subword_encoder)
        builder.add_source_words(words, placeholder_ids, copied_positions)

        unmatched_words = [draft_word.word for draft_word in draft]
        matches = [_match_term(term, draft, unmatched_words) for term in terms]
        # In the order of the draft. Of the terms with equal spans there, the last comes first.
        term_indices = sorted(range(len(terms)), key=lambda index: (matches[index].span, -index))
        added_count = 0
        for term_index in term_indices:
            match = matches[term_index]
            builder.add_draft_words(draft, added_count, match.span.start, unmatched_words)
            added_count = match.span.start
            self._add_term(builder, PLACEHOLDER_IDS[term_index], terms[term_index], match)
        builder.add_draft_words(draft, added_count, len(draft), unmatched_words)
        if stored_words:
            _add_stored_path(builder, stored_words, terms)
        ranked_terms = [
            _rank_candidate_first(term, match.candidate)
            for term, match in zip(terms, matches, strict=True)
        ]
        return HintedSentence(builder.token_ids, builder.finish_lattice(EOS_ID), ranked_terms)

    def _add_term(
        self, builder: LatticeBuilder, placeholder_id: int, term: Term, match: _DraftMatch
    ) -> None:
        """Add `placeholder_id` to `builder` and, unless `term` is forced, its candidates.

        The placeholder extends the main path only if `match` is a non-empty span of the draft.
        """
        first = match.candidate
        is_in_draft = match.span.start < match.span.stop
        origin_class = _FORCED_ORIGIN_CLASS if term.is_forced else _ORIGIN_CLASSES[first.origin]
        placeholder_node = builder.add_path(
            [placeholder_id],
            term.span.start,
            PLACEHOLDER_LABEL_OFFSET + 2 * origin_class + is_in_draft,
            get_confidence_label(first.probability, term.table_count),
            0 if term.is_forced else _TERM_COVERAGE_REWARD,
        )
        if not term.is_forced:
            self._add_candidates(builder, term, first)
        if is_in_draft:
            builder.extend_main_path(placeholder_node, *term.span)

    def _add_candidates(self, builder: LatticeBuilder, term: Term, first: Candidate) -> None:
        """Add to `builder` a path for `first`, and for the likeliest other candidates of `term`."""
        others = [
            candidate
            for candidate in term.candidates
            if candidate.probability >= _MIN_HINTED_PROBABILITY and candidate != first
        ]
        for rank, candidate in enumerate([first, *others][:_MAX_HINTED_CANDIDATES]):
            if rank > 0 and candidate.origin in UNCHANGED_ORIGINS:
                continue
            token_ids = self.subword_encoder.encode_target_words(candidate.target)
            builder.add_path(
                token_ids,
                term.span.start,
                CANDIDATE_LABEL_OFFSET + rank,
                get_confidence_label(candidate.probability, term.table_count),
                math.ceil(_TERM_COVERAGE_REWARD / len(token_ids)),
            )

    def encode_target(self, words: Sequence[str], terms: Sequence[Term]) -> list[int]:
        """Return the token ids of the translation `words`, with placeholders for `terms`.

        A term's placeholder replaces an occurrence of its first candidate, if there is one. Forced
        terms are matched first.
        """
        term_indices = sorted(range(len(terms)), key=lambda index: not terms[index].is_forced)
        term_targets = [[terms[index].candidates[0].target] for index in term_indices]
        ids_by_word: list[Sequence[int]] = [
            self.subword_encoder.encode_target_word(word) for word in words
        ]
        for term_index, span in zip(term_indices, locate_terms(term_targets, words), strict=True):
            if span:
                ids_by_word[span.start] = [PLACEHOLDER_IDS[term_index]]
                for position in range(span.start + 1, span.stop):
                    ids_by_word[position] = ()
        return list(itertools.chain.from_iterable(ids_by_word))

    def decode_target(self, token_ids: Sequence[int], terms: Sequence[Term]) -> list[str | Term]:
        """Return the words of the output `token_ids`, with `terms` for the placeholders."""
        template: list[str | Term] = []
        for is_placeholder, run in itertools.groupby(token_ids, PLACEHOLDER_IDS.__contains__):
            if is_placeholder:
                template += [terms[token_id - PLACEHOLDER_IDS.start] for token_id in run]
            else:
                template += self.subword_encoder.decode_words(list(run))
        return template
