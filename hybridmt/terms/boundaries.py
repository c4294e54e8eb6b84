"""Finds term boundaries from the branching entropy of the adjacent words.

A rare phrase has too few occurrences to estimate its entropy. Each gap between two words is
therefore classified by two contexts: the longest sufficiently frequent n-gram that ends at the gap,
and the longest that starts there. A context indicates a boundary if its normalized entropy toward
the gap is high, or if its word rarely forms a compound in that direction. A compound is a pair of
adjacent content words whose translations are adjacent too. Terms are the segments between
boundaries that contain an OOV word.

A gap is identified by the position of the token before it.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hybridmt.formats.alignment import AlignedCorpus, compute_aligned_spans
from hybridmt.storage.array_store import ArrayStore, ArrayStoreWriter
from hybridmt.terms.corpus_statistics import BoolMask, LanguageStatistics
from hybridmt.text.corpus import Corpus, IdArray
from hybridmt.text.patterns import compile_regex_lazily
from hybridmt.text.token_types import TokenType, classify_token

_LEFT = 0
_RIGHT = 1

_NO_SCRIPT = 0
_UNSPACED_SCRIPT = 1
_ALPHABETIC_SCRIPT = 2
_HIRAGANA_ENDING = compile_regex_lazily(r"\p{Hiragana}$")  # of an inflected or function word

_MIN_CONTEXT_COUNT = 8
_MAX_CONTEXT_TOKENS = 3
_MIN_COLLOCATION_COUNT = 3
# Any two occurrences tend to have different neighbors, so the first bit is not informative.
_UNINFORMATIVE_ENTROPY_BITS = 0.99

_MIN_ADJACENT_FRACTION = 0.1  # of a word's occurrences: those next to a content word
_MIN_COMPOUND_RATE = 0.6  # of those adjacent pairs: the compounds
_PRIOR_PAIR_COUNT = 4  # smooths a word's compound rate toward the rate of the corpus
_ENTROPY_BOUND_QUANTILE = 0.95  # of the normalized entropies inside the corpus's compounds
_MAX_ENTROPY_BOUND = 0.7  # above this, terms start to include verbs and adverbs


@lru_cache(maxsize=1 << 17)
def _classify_script(token: str) -> int:
    token_type = classify_token(token)
    if token_type is TokenType.UNSPACED:
        return _NO_SCRIPT if _HIRAGANA_ENDING.search(token) else _UNSPACED_SCRIPT
    return _ALPHABETIC_SCRIPT if token_type is TokenType.WORD else _NO_SCRIPT


def get_script_classes(text: Corpus) -> NDArray[np.int8]:
    """Return a script class for each token of `text`.

    Only tokens with the same nonzero class can be in one multiword term. The class is 0 for
    symbols, literals, clitics and words that end in hiragana.
    """
    word_classes = np.array([_classify_script(word) for word in text.vocabulary.words], np.int8)
    return word_classes[text.tokens]


def _find_content_pairs(text: Corpus, is_stop_token: BoolMask) -> BoolMask:
    """Return, for each token, whether it and the next token are content words of one script."""
    scripts = get_script_classes(text)
    scripts[is_stop_token] = _NO_SCRIPT
    return np.append((scripts[:-1] == scripts[1:]) & (scripts[1:] != _NO_SCRIPT), False)


def _find_adjacent_translations(corpus: AlignedCorpus) -> BoolMask:
    """Return, for each source token, whether its target span touches that of the next token."""
    source_positions, target_positions = corpus.links.T
    token_count = len(corpus.source.tokens)
    starts, stops = compute_aligned_spans(source_positions, target_positions, token_count)
    return np.append((starts[1:] <= stops[:-1]) & (starts[:-1] <= stops[1:]), False)


def _count_gaps_by_word(text: Corpus, gap_mask: BoolMask) -> NDArray[np.intp]:
    """Return how often each word has a gap of `gap_mask` on its left and right: (2, words)."""
    gaps = np.flatnonzero(gap_mask)
    word_count = len(text.vocabulary)
    left_counts = np.bincount(text.tokens[gaps + 1], minlength=word_count)
    right_counts = np.bincount(text.tokens[gaps], minlength=word_count)
    return np.stack([left_counts, right_counts])


def _compute_normalized_entropy(
    statistics: LanguageStatistics, phrases: IdArray, direction: int
) -> NDArray[np.float64]:
    """Return the branching entropy in `direction` of each row of `phrases`, from 0 to 1.

    The entropy is divided by its maximum at the phrase's frequency. The result is NaN for a phrase
    that is too rare, except for a single word in the vocabulary.
    """
    counts, entropies = statistics.ngram_index.look_up_phrases(phrases)
    max_entropies = np.log2(np.maximum(counts, 2)) - _UNINFORMATIVE_ENTROPY_BITS
    normalized = (entropies[:, direction] - _UNINFORMATIVE_ENTROPY_BITS) / max_entropies
    is_reliable = counts >= _MIN_CONTEXT_COUNT
    if phrases.shape[1] == 1:
        is_reliable |= statistics.in_vocabulary[phrases[:, 0]]
    return np.where(is_reliable, normalized.clip(0, 1), np.nan)


def _estimate_entropy_bound(
    statistics: LanguageStatistics, compound_counts: NDArray[np.intp]
) -> float:
    """Return a high quantile of the normalized entropies at the gaps inside compounds."""
    unigrams = np.arange(compound_counts.shape[1], dtype=np.int32)[:, None]
    left_entropies = _compute_normalized_entropy(statistics, unigrams, _LEFT)
    right_entropies = _compute_normalized_entropy(statistics, unigrams, _RIGHT)
    entropies = np.nan_to_num(np.stack([left_entropies, right_entropies]))
    # The appended 0 defines the quantile for a corpus without compounds.
    samples = np.r_[np.repeat(entropies.ravel(), compound_counts.ravel()), 0]
    return min(float(np.quantile(samples, _ENTROPY_BOUND_QUANTILE)), _MAX_ENTROPY_BOUND)


@dataclass(frozen=True)
class BoundaryFinder:
    """Expands words to the nearest term boundaries, using the source language's `statistics`."""

    statistics: LanguageStatistics
    forms_compounds: BoolMask
    """Shape (2, words): whether a word often forms a compound to its left, and to its right."""
    entropy_bound: float
    """The normalized entropy above which a context indicates a boundary."""

    @classmethod
    def from_corpus(
        cls, corpus: AlignedCorpus, statistics: LanguageStatistics, entropy_bound: float | None
    ) -> "BoundaryFinder":
        """Learn which source words of `corpus` form compounds.

        `statistics` are those of the source language. If `entropy_bound` is None, it is estimated
        from the compounds.
        """
        source = corpus.source
        is_content_pair = _find_content_pairs(source, statistics.is_stop_word[source.tokens])
        is_compound = is_content_pair & _find_adjacent_translations(corpus)
        pair_counts = _count_gaps_by_word(source, is_content_pair)
        compound_counts = _count_gaps_by_word(source, is_compound)
        prior_rate = compound_counts.sum() / max(pair_counts.sum(), 1)
        smoothed_counts = compound_counts + _PRIOR_PAIR_COUNT * prior_rate
        compound_rates = smoothed_counts / (pair_counts + _PRIOR_PAIR_COUNT)
        is_often_adjacent = pair_counts >= _MIN_ADJACENT_FRACTION * source.word_counts
        forms_compounds = (compound_rates >= _MIN_COMPOUND_RATE) & is_often_adjacent
        if entropy_bound is None:
            entropy_bound = _estimate_entropy_bound(statistics, compound_counts)
        return cls(statistics, forms_compounds, entropy_bound)

    def save(self, directory: Path) -> None:
        """Write everything except `statistics` to `directory`, under the names of format 1."""
        store = ArrayStoreWriter(directory)
        store.write_array("compounding", self.forms_compounds)
        store.write_header(bound=self.entropy_bound)

    @classmethod
    def load(cls, directory: Path, statistics: LanguageStatistics) -> "BoundaryFinder":
        """Return the finder that `save` wrote to `directory`, with the source `statistics`."""
        store = ArrayStore(directory)
        return cls(statistics, store.map_array("compounding"), store.metadata["bound"])

    def expand_anchors(self, text: Corpus, anchors: BoolMask) -> IdArray:
        """Return the segments of `text` that contain a token of the mask `anchors`.

        The result has sorted rows of (start, stop) in `text.tokens`. A segment that exceeds the
        maximum term length is replaced by a one-token span for each of its anchors.
        """
        stops = np.flatnonzero(~self._find_joined_gaps(text, anchors)) + 1
        starts = np.r_[0, stops[:-1]]
        lengths = stops - starts
        is_within_limit = lengths <= self.statistics.ngram_index.max_length
        is_selected = np.logical_or.reduceat(anchors, starts) & is_within_limit
        unexpanded = np.flatnonzero(anchors & ~np.repeat(is_within_limit, lengths))
        spans = np.r_[np.c_[starts, stops][is_selected], np.c_[unexpanded, unexpanded + 1]]
        sorted_spans: IdArray = spans[np.argsort(spans[:, 0])].astype(np.int32)
        return sorted_spans

    def _find_joined_gaps(self, text: Corpus, anchors: BoolMask) -> BoolMask:
        """Return, for each token, whether the next token is in the same segment.

        Only runs of content words that contain an anchor are classified.
        """
        token_ids = self.statistics.get_token_ids(text)
        is_content_pair = _find_content_pairs(text, self.statistics.is_stop_word[token_ids])
        run_ids = np.cumsum(np.r_[False, ~is_content_pair[:-1]], dtype=np.int32)
        gaps = np.flatnonzero(is_content_pair & np.isin(run_ids, run_ids[anchors]))
        is_boundary = self._detect_boundaries(token_ids, gaps, _RIGHT)
        is_boundary |= self._detect_boundaries(token_ids, gaps + 1, _LEFT)
        is_joined = np.zeros_like(is_content_pair)
        is_joined[gaps] = self._detect_collocations(token_ids, gaps) | ~is_boundary
        return is_joined

    def _detect_collocations(self, token_ids: IdArray, gaps: NDArray[np.intp]) -> BoolMask:
        """Return whether the bigram at each of `gaps` covers most of its rarer word's count."""
        index = self.statistics.ngram_index
        if index.max_length < 2:
            return np.zeros(len(gaps), bool)
        bigrams = np.c_[token_ids[gaps], token_ids[gaps + 1]]
        bigram_counts, _ = index.look_up_phrases(bigrams)
        is_majority = 2 * bigram_counts > index.corpus.word_counts[bigrams].min(axis=1)
        is_collocation: BoolMask = (bigram_counts >= _MIN_COLLOCATION_COUNT) & is_majority
        return is_collocation

    def _detect_boundaries(
        self, token_ids: IdArray, positions: NDArray[np.intp], direction: int
    ) -> BoolMask:
        """Return whether the context of each of `positions` indicates a boundary in `direction`.

        The context starts as the token at the position, and grows in the opposite direction.
        """
        statistics = self.statistics
        entropies = np.full(len(positions), np.nan)
        active_rows = np.arange(len(positions))
        for length in range(1, min(_MAX_CONTEXT_TOKENS, statistics.ngram_index.max_length) + 1):
            starts = positions[active_rows] - (length - 1 if direction == _RIGHT else 0)
            contexts = token_ids.take(starts[:, None] + np.arange(length), mode="clip")
            context_entropies = _compute_normalized_entropy(statistics, contexts, direction)
            # A stop word in the context would only reduce the count behind the estimate.
            has_stop_word = statistics.is_stop_word[contexts].any(axis=1)
            is_usable = ~np.isnan(context_entropies) & ~has_stop_word
            active_rows = active_rows[is_usable]
            entropies[active_rows] = context_entropies[is_usable]
        forms_compounds = self.forms_compounds[direction, token_ids[positions]]
        has_high_entropy = entropies > self.entropy_bound
        is_boundary: BoolMask = ~np.isnan(entropies) & (has_high_entropy | ~forms_compounds)
        return is_boundary
