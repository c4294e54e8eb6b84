"""Selects term spans, by two interpretations of the conditions of Long et al. (2017).

A term pair contains an OOV word, contains no stop word, and is delimited by high branching entropy.
See "Neural Machine Translation Model with a Large Vocabulary Selected by Branching Entropy".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hybridmt.terms.boundaries import BoundaryFinder
from hybridmt.terms.corpus_statistics import (
    BoolMask,
    CorpusStatistics,
    LanguageStatistics,
    get_token_type_mask,
)
from hybridmt.text.corpus import BOUNDARY_ID, Corpus, IdArray
from hybridmt.text.token_types import TokenType

PAPER_ENTROPY_BOUND = 5.0
"""The default bound of `PaperSelector`, in bits."""


class TermSelector(Protocol):
    """Decides which source spans, and which of their translations, are terms."""

    def select_spans(self, text: Corpus, aligned_to_oov: BoolMask | None = None) -> list[IdArray]:
        """Return arrays of possible terms, as rows of (start, stop) in `text.tokens`.

        The first array has the preferred spans, and any further arrays have shorter fallbacks.
        If a translation of `text` is available, `aligned_to_oov` marks the tokens that are linked
        to a word outside the target vocabulary.
        """

    def accepts_pair(self, source: Sequence[str], target: Sequence[str]) -> bool:
        """Return whether the selected phrase `source` and its translation `target` are a term."""


@dataclass(frozen=True)
class BoundarySelector:
    """The "edges" method: expands each OOV word to the boundaries from `boundary_finder`."""

    statistics: CorpusStatistics
    boundary_finder: BoundaryFinder

    def select_spans(self, text: Corpus, aligned_to_oov: BoolMask | None = None) -> list[IdArray]:
        """Return the expanded spans of `text`, and then their anchor tokens alone as fallbacks.

        An anchor is an OOV word, or a content word in `aligned_to_oov`. If that is None, the
        alignment statistics of the training corpus are used.
        """
        source = self.statistics.source
        token_ids = source.get_token_ids(text)
        if aligned_to_oov is None:
            aligned_to_oov = self.statistics.aligned_to_oov[token_ids]
        is_symbol = get_token_type_mask(text, TokenType.SYMBOL)[text.tokens]
        is_content = ~source.is_stop_word[token_ids] & ~is_symbol
        anchors = source.get_oov_mask(text) | (aligned_to_oov & is_content)
        positions = np.flatnonzero(anchors).astype(np.int32)
        return [self.boundary_finder.expand_anchors(text, anchors), np.c_[positions, positions + 1]]

    def accepts_pair(self, source: Sequence[str], target: Sequence[str]) -> bool:
        """Return True: this method accepts any translation `target` of `source`."""
        return True


@dataclass(frozen=True)
class PaperSelector:
    """The "paper" method: the rule as published, with `entropy_bound` in bits.

    In both languages, the phrase's left and right entropies exceed the bound, and neither entropy
    of any of its subphrases does.
    """

    statistics: CorpusStatistics
    entropy_bound: float

    def select_spans(self, text: Corpus, aligned_to_oov: BoolMask | None = None) -> list[IdArray]:
        """Return the spans of `text` that satisfy the rule. `aligned_to_oov` is not used."""
        source = self.statistics.source
        return [self._find_bounded_spans(source, source.get_token_ids(text))]

    def accepts_pair(self, source: Sequence[str], target: Sequence[str]) -> bool:
        """Return whether `source` or `target` has an OOV word, and `target` satisfies the rule."""
        source_statistics, target_statistics = self.statistics.source, self.statistics.target
        source_ids = source_statistics.get_word_ids(source)
        target_ids = target_statistics.get_word_ids(target)
        if (
            source_statistics.in_vocabulary[source_ids].all()
            and target_statistics.in_vocabulary[target_ids].all()
        ):
            return False
        return [0, len(target)] in self._find_bounded_spans(target_statistics, target_ids).tolist()

    def _find_bounded_spans(self, statistics: LanguageStatistics, token_ids: IdArray) -> IdArray:
        """Return the sorted spans of `token_ids` that meet the entropy and stop-word conditions."""
        index = statistics.ngram_index
        spans_by_length = [np.zeros((0, 2), np.intp)]
        starts = np.flatnonzero((token_ids != BOUNDARY_ID) & ~statistics.is_stop_word[token_ids])
        for length in range(1, index.max_length + 1):
            if not len(starts):
                break
            phrases = token_ids[starts[:, None] + np.arange(length)]
            counts, entropies = index.look_up_phrases(phrases)
            exceeds_bound = entropies > self.entropy_bound
            spans_by_length.append(starts[exceeds_bound.all(axis=1), None] + np.array([0, length]))
            # A phrase with count f has at most log2(f) bits, and so has any that contains it.
            is_frequent = np.log2(np.maximum(counts, 1)) > self.entropy_bound
            extendable = starts[~exceeds_bound.any(axis=1) & is_frequent]
            starts = extendable[np.isin(extendable + 1, extendable)]
        spans = np.concatenate(spans_by_length).astype(np.int32)
        sorted_spans: IdArray = spans[np.argsort(spans[:, 0], kind="stable")]
        return sorted_spans
