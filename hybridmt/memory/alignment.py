"""Word alignment of one stored pair, without training.

An HMM in each direction (Vogel, Ney and Tillmann 1996) takes its emission scores from the phrase
table and from spelling. Words that the table lacks are aligned by their neighbors' positions.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel

from hybridmt._native.pair_alignment import (
    apply_word_scores,
    compute_posteriors,
    score_linked_words,
)
from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.resources.loader import ModelResources
from hybridmt.terms.corpus_statistics import CorpusStatistics, LanguageStatistics
from hybridmt.text.offsets import locate_tokens
from hybridmt.text.processor import TextProcessor, TokenizedSentence
from hybridmt.text.spans import Span
from hybridmt.text.token_types import is_word

MAX_ALIGNED_TOKENS = 400
"""A pair with a longer side gets no links."""

_MAX_CACHED_PHRASES = 1 << 16
_MAX_CACHED_PAIRS = 1 << 13
_MAX_TABLE_ENTRIES = 20
_STEM_CHARACTERS = 5
_MIN_STEM_CHARACTERS = 4
_STEM_WEIGHT = 0.4
_BIGRAM_WEIGHT = 0.5
_MIN_COGNATE_SIMILARITY = 0.6
_COGNATE_WEIGHT = 0.3
# The emission scores of token pairs on which neither the table nor the spelling says anything.
_BASE_SCORE = 1e-4
_CONTENT_WORD_SCORE = 1e-3
_RARE_WORD_SCORE = 0.02
# The emission scores of the empty word.
_NULL_CONTENT_SCORE = 3e-4
_NULL_FUNCTION_SCORE = 0.01
_JUMP_DECAY = 0.45
_JUMP_FLOOR = 0.02
_MIN_LINK_PROBABILITY = 0.35

_Matrix = NDArray[np.float64]


class TokenizedText(NamedTuple):
    """A `text` with its model `tokens`, and for each token its characters and its kind."""

    text: str
    tokens: list[str]
    spans: list[Span]
    is_content: list[bool]
    """Whether the token is a word, and not a stop word."""

    def get_character_span(self, token_span: Span) -> Span:
        """Return the characters of the non-empty `token_span`."""
        return Span(self.spans[token_span.start].start, self.spans[token_span.stop - 1].stop)

    def get_text(self, token_span: Span) -> str:
        """Return the text of the non-empty `token_span`."""
        return self.text[slice(*self.get_character_span(token_span))]


class AlignedPair(NamedTuple):
    """A `source` and a `target`, with the links between their tokens."""

    source: TokenizedText
    target: TokenizedText
    target_indices: list[list[int]]
    """For each source token, the target tokens that it is linked to, in ascending order."""
    source_indices: list[list[int]]
    """For each target token, the source tokens that it is linked to, in ascending order."""
    confidences: list[float]
    """For each source token, the posterior probability of its best link."""

    def project_span(self, span: Span) -> Span | None:
        """Return the target tokens that translate `span` of the source and nothing else, if any."""
        start, stop = span
        linked = list(chain.from_iterable(self.target_indices[start:stop]))
        if not linked:
            return None
        target_start, target_stop = min(linked), max(linked) + 1
        for indices in self.source_indices[target_start:target_stop]:
            if indices and (indices[0] < start or indices[-1] >= stop):
                return None
        return Span(target_start, target_stop)


class PairAligner:
    """Aligns raw pairs by the tokens of `processor`, the scores in `table`, and `statistics`.

    `align_pair(source, target)` returns an `AlignedPair`, and caches it. Unless `has_corpus`
    is true, `table` is empty and no link would be reliable, so a pair gets none.
    """

    def __init__(
        self,
        processor: TextProcessor,
        table: PhraseTable,
        statistics: CorpusStatistics,
        *,
        has_corpus: bool,
    ) -> None:
        self._has_corpus = has_corpus
        self.processor = processor
        self.table = table
        self.statistics = statistics
        self._get_linked_words = lru_cache(_MAX_CACHED_PHRASES)(self._score_linked_words)
        self.align_pair = lru_cache(_MAX_CACHED_PAIRS)(self._align_pair_uncached)

    def tokenize_source(self, text: str) -> TokenizedText:
        """Return the tokens of the source `text`."""
        return _describe_tokens(text, self.processor.tokenize_source(text), self.statistics.source)

    def tokenize_target(self, text: str) -> TokenizedText:
        """Return the tokens of the target `text`."""
        return _describe_tokens(text, self.processor.tokenize_target(text), self.statistics.target)

    def _align_pair_uncached(self, source_text: str, target_text: str) -> AlignedPair:
        source = self.tokenize_source(source_text)
        target = self.tokenize_target(target_text)
        shape = len(source.tokens), len(target.tokens)
        pair = AlignedPair(
            source,
            target,
            [[] for _ in source.tokens],
            [[] for _ in target.tokens],
            [0.0] * shape[0],
        )
        if not self._has_corpus or min(shape) == 0 or max(shape) > MAX_ALIGNED_TOKENS:
            return pair
        scores = self._score_links(source, target)
        forward = _compute_posteriors(scores.T, target.is_content).T
        reverse = _compute_posteriors(scores, source.is_content)
        # A second round lets each direction prefer the links on which the other agrees.
        forward, reverse = (
            _compute_posteriors((scores * (0.3 + 2 * reverse)).T, target.is_content).T,
            _compute_posteriors(scores * (0.3 + 2 * forward), source.is_content),
        )
        posteriors = (forward + reverse) / 2
        for source_index, target_index in np.argwhere(posteriors >= _MIN_LINK_PROBABILITY).tolist():
            pair.target_indices[source_index].append(target_index)
            pair.source_indices[target_index].append(source_index)
        return pair._replace(confidences=posteriors.max(axis=1).tolist())

    def _score_links(self, source: TokenizedText, target: TokenizedText) -> _Matrix:
        """Return the emission score of each source token with each target token."""
        scores = np.zeros((len(source.tokens), len(target.tokens)))
        positions: dict[str, list[int]] = {}
        stem_positions: dict[str, list[int]] = {}
        for index, token in enumerate(target.tokens):
            positions.setdefault(token, []).append(index)
            for stem in _list_inner_stems(token):
                stem_positions.setdefault(stem, []).append(index)
        bigrams = map(" ".join, pairwise(source.tokens))
        for phrases, weight in ((source.tokens, 1.0), (bigrams, _BIGRAM_WEIGHT)):
            phrase_words = list(map(self._get_linked_words, phrases))
            apply_word_scores(scores, phrase_words, positions, stem_positions, weight, _STEM_WEIGHT)
        similarities = process.cdist(
            source.tokens,
            target.tokens,
            scorer=Indel.normalized_similarity,
            score_cutoff=_MIN_COGNATE_SIMILARITY,
        )
        are_content = np.outer(source.is_content, target.is_content)
        scores += np.where(similarities == 1, 1.0, _COGNATE_WEIGHT * similarities**3 * are_content)
        source_rarities = _compute_rarities(source.tokens, self.statistics.source)
        target_rarities = _compute_rarities(target.tokens, self.statistics.target)
        rarities = np.add.outer(source_rarities, target_rarities) / 4
        rarities += np.outer(source_rarities, target_rarities)
        scores += _BASE_SCORE + are_content * (_CONTENT_WORD_SCORE + _RARE_WORD_SCORE * rarities)
        return scores

    def _score_linked_words(self, phrase: str) -> tuple[tuple[int, str, str, float], ...]:
        """Return the result of `score_linked_words` for the space-separated source `phrase`."""
        table = self.table
        return score_linked_words(
            table.kernel,
            phrase.encode(),
            table.direct_score_index,
            _MAX_TABLE_ENTRIES,
            _STEM_CHARACTERS,
        )


def create_pair_aligner(resources: ModelResources) -> PairAligner:
    """Return the aligner for the model with `resources`."""
    return PairAligner(
        resources.text_processor,
        resources.phrase_table,
        resources.corpus_statistics,
        has_corpus=resources.has_corpus,
    )


def _describe_tokens(
    text: str, sentence: TokenizedSentence, statistics: LanguageStatistics
) -> TokenizedText:
    is_stop_word = statistics.is_stop_word[statistics.get_word_ids(sentence.tokens)].tolist()
    is_content = [
        not is_stop and is_word(token)
        for token, is_stop in zip(sentence.tokens, is_stop_word, strict=True)
    ]
    spans = locate_tokens(text, sentence.surface_tokens)
    return TokenizedText(text, sentence.tokens, spans, is_content)


@lru_cache(_MAX_CACHED_PHRASES)
def _list_inner_stems(token: str) -> set[str]:
    """Return the substrings of `token` that can be the stem of a part of a compound."""
    return {
        token[start : start + length]
        for length in range(_MIN_STEM_CHARACTERS, _STEM_CHARACTERS + 1)
        for start in range(len(token) - length + 1)
    }


def _compute_rarities(tokens: Sequence[str], statistics: LanguageStatistics) -> _Matrix:
    """Return 1 for each of `tokens` that the corpus lacks, and less the more frequent it is."""
    return 1 / (1 + statistics.ngram_index.corpus.word_counts[statistics.get_word_ids(tokens)])


def _compute_posteriors(scores: _Matrix, is_content: Sequence[bool]) -> _Matrix:
    """Return the probability that the token of each row of `scores` is emitted by each column's.

    `is_content` describes the rows' tokens. An unaligned token leaves the state unchanged.
    """
    null_scores = np.where(is_content, _NULL_CONTENT_SCORE, _NULL_FUNCTION_SCORE)
    return compute_posteriors(scores, null_scores, _JUMP_DECAY, _JUMP_FLOOR)
