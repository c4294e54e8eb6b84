"""Replaces terms by placeholder tokens, in training pairs and in input (Long et al. 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.nmt.dataset import ParallelDataset
from hybridmt.nmt.vocabulary import FIRST_CONTROL_ID, JointVocabulary
from hybridmt.terms.alignment import find_term_pairs, locate_terms
from hybridmt.terms.finder import TermFinder
from hybridmt.terms.placeholders import PLACEHOLDER_NAMES
from hybridmt.terms.types import Term
from hybridmt.text.corpus import Corpus, IdArray

PLACEHOLDER_IDS = range(FIRST_CONTROL_ID, FIRST_CONTROL_ID + len(PLACEHOLDER_NAMES))
"""The token ids of `<T1>` to `<T8>`. A ninth term reuses `<T1>`; repeats are restored in order."""


def _get_placeholder_id(term_index: int) -> int:
    return PLACEHOLDER_IDS[term_index % len(PLACEHOLDER_IDS)]


def _replace_spans(token_ids: IdArray, spans: IdArray, new_ids: NDArray[np.intp]) -> IdArray:
    """Return `token_ids` with each of the disjoint `spans` collapsed to its id in `new_ids`.

    `spans` has rows of (start, stop). The array `token_ids` is modified.
    """
    starts, stops = spans.T
    token_ids[starts] = new_ids
    # The running sum of `deltas` is 1 for the tokens of a span after its first, and else 0.
    deltas = np.zeros(len(token_ids) + 1, np.int8)
    deltas[starts + 1] += 1
    deltas[stops] -= 1
    collapsed_ids: IdArray = token_ids[np.cumsum(deltas[:-1], dtype=np.int8) == 0]
    return collapsed_ids


@dataclass(frozen=True)
class PlaceholderMarker:
    """Converts between words with terms and the token ids of `joint_vocabulary`."""

    joint_vocabulary: JointVocabulary

    def encode_source(self, tokens: Sequence[str], terms: Sequence[Term]) -> list[int]:
        """Return the ids of the source `tokens`, with a placeholder for each of sorted `terms`."""
        token_ids: list[int] = self.joint_vocabulary.encode_source(tokens).tolist()
        for term_index, term in reversed(list(enumerate(terms))):
            token_ids[slice(*term.span)] = [_get_placeholder_id(term_index)]
        return token_ids

    def encode_target(self, tokens: Sequence[str], terms: Sequence[Term]) -> list[int]:
        """Return the ids of the unaligned translation `tokens`, with placeholders for `terms`.

        A term's placeholder replaces the first of its candidates that occurs, if any does.
        """
        token_ids: list[int] = self.joint_vocabulary.encode_target(tokens).tolist()
        term_targets = [[candidate.target for candidate in term.candidates] for term in terms]
        spans = locate_terms(term_targets, tokens)
        matches = [(span, term_index) for term_index, span in enumerate(spans) if span]
        for span, term_index in sorted(matches, reverse=True):
            token_ids[slice(*span)] = [_get_placeholder_id(term_index)]
        return token_ids

    def decode_target(self, token_ids: Sequence[int], terms: Sequence[Term]) -> list[str | Term]:
        """Return the words of the output `token_ids`, with `terms` for the placeholders.

        Each placeholder must occur as often as in the result of `encode_source`.
        """
        pending_terms = {
            placeholder_id: iter(terms[index :: len(PLACEHOLDER_IDS)])
            for index, placeholder_id in enumerate(PLACEHOLDER_IDS)
        }
        words = self.joint_vocabulary.vocabulary.words
        return [
            next(pending_terms[token_id]) if token_id in pending_terms else words[token_id]
            for token_id in token_ids
        ]

    def encode_corpus(self, corpus: AlignedCorpus, finder: TermFinder) -> ParallelDataset:
        """Return `corpus` as training data, with placeholders for the term pairs of `finder`."""
        pairs = find_term_pairs(corpus, finder.statistics, finder.selector, finder.table)
        finder.table.release_pages()
        return self.encode_term_pairs(corpus.source, corpus.target, pairs)

    def encode_term_pairs(self, source: Corpus, target: Corpus, pairs: IdArray) -> ParallelDataset:
        """Return `source` and `target` as training data, with placeholders for the term `pairs`.

        `pairs` is a result of `find_term_pairs`.
        """
        sentence_indices = source.get_sentence_indices(pairs[:, 0])
        term_indices = np.arange(len(pairs)) - np.searchsorted(sentence_indices, sentence_indices)
        placeholder_ids = PLACEHOLDER_IDS.start + term_indices % len(PLACEHOLDER_IDS)
        source_ids, target_ids = self.joint_vocabulary.encode_corpora(source, target)
        return ParallelDataset.from_token_streams(
            _replace_spans(source_ids, pairs[:, :2], placeholder_ids),
            _replace_spans(target_ids, pairs[:, 2:], placeholder_ids),
        )
