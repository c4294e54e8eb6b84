"""Translates an OOV word from its constituents (Chang et al. 2011).

The translations of a constituent c are taken from the lexicon words that match the wildcard queries
`c*` or `*c`. The results of all such queries are precomputed and stored as a phrase table, the
query table. Its source phrases are the queries, and its scores are p(c|e) and p(e|c).
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from hybridmt.formats.phrase_table import PhraseTableRow
from hybridmt.oov.lexicon import LexiconEntry
from hybridmt.terms.scoring import (
    Phrase,
    ScoredPhrases,
    TableLookup,
    compose_translations,
    select_best,
)
from hybridmt.text.token_types import TokenType, classify_token

QUERY_WEIGHTS = (0.4, 0.8)
"""The weights of the query table's log scores, p(c|e) and p(e|c)."""
MAX_WORD_CHARACTERS = 40
"""A longer word is not split into constituents."""

_MIN_STEM_CHARACTERS = 4  # for a constituent of an alphabetic word
_MAX_CONSTITUENT_CHARACTERS = {TokenType.UNSPACED: 6, TokenType.WORD: 16}
_MAX_INFIX_WORD_CHARACTERS = 4  # an unspaced word up to this length also trains `*c*` queries

_EM_ITERATIONS = 4
_NULL_PROBABILITY = 0.02  # that a target word translates neither constituent
_MIN_QUERY_SCORE = 0.001
_MAX_RESULTS_PER_QUERY = 6

_BEAM_SIZE = 4
_SEGMENT_COST = 0.7
_INVERSION_COST = 2.0
_SECONDARY_QUERY_WEIGHT = 0.4
_SINGLE_CHARACTER_WEIGHT = 0.5  # a character often has another meaning alone than inside words
_MAX_SIMPLEX_CHARACTERS = 3  # an unspaced word up to this length may have a one-word translation
_DROPPED_CONSTITUENT_WEIGHT = 0.25
_MIN_DROPPED_CONSTITUENT_SCORE = -5.0
_LINKING_MORPHEMES = ("", "s", "n", "en", "es")  # between the stems of a Germanic compound


def _get_min_constituent_length(word: str) -> int:
    return 1 if classify_token(word) is TokenType.UNSPACED else _MIN_STEM_CHARACTERS


def _get_max_constituent_length(word: str) -> int:
    return _MAX_CONSTITUENT_CHARACTERS.get(classify_token(word), 0)


def _iterate_query_pairs(word: str) -> Iterator[tuple[str, str]]:
    """Yield the pairs of queries that compete for the target words of `word`.

    These are the whole word as a prefix and as a suffix, each split into a prefix and a suffix,
    and, in a short unspaced word, each inner character with the prefix before it.
    """
    yield f"{word}*", f"*{word}"
    if len(word) > MAX_WORD_CHARACTERS:
        return
    min_length = _get_min_constituent_length(word)
    has_infix_queries = min_length == 1 and len(word) <= _MAX_INFIX_WORD_CHARACTERS
    for split in range(min_length, len(word) - min_length + 1):
        yield f"{word[:split]}*", f"*{word[split:]}"
        if has_infix_queries and split < len(word) - 1:
            yield f"*{word[split]}*", f"{word[:split]}*"


def _estimate_counts(
    observations: NDArray[np.int64],
    weights: NDArray[np.float64],
    query_totals: NDArray[np.floating],
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Run EM, and return the query id, token id and expected count of each co-occurring pair.

    `observations` has rows of (first query id, second query id, target token id), with one of
    `weights` for each row. `query_totals` are the denominators of p(token | query).
    """
    # Each key packs a query id and a token id into one integer.
    keys, pair_indices = np.unique(
        observations[:, :2] << 32 | observations[:, 2:], return_inverse=True
    )
    pair_indices = pair_indices.reshape(-1, 2)
    query_ids = keys >> 32
    token_ids = keys & 0xFFFFFFFF
    counts = np.bincount(pair_indices.ravel(), weights.repeat(2))
    for _ in range(_EM_ITERATIONS):
        posteriors = (counts / query_totals[query_ids])[pair_indices]
        posteriors /= posteriors.sum(axis=1, keepdims=True) + _NULL_PROBABILITY
        counts = np.bincount(pair_indices.ravel(), (posteriors * weights[:, None]).ravel())
    return query_ids, token_ids, np.asarray(counts, np.float64)


def estimate_query_table(
    entries: Sequence[LexiconEntry], smoothing: float
) -> Iterator[PhraseTableRow]:
    """Yield the rows of the query table for the lexicon `entries`.

    EM distributes each target word between the two constituents of its source word. `smoothing` is
    added to the denominators of both probabilities, which discounts estimates from few entries.
    """
    query_to_id: dict[str, int] = {}
    token_to_id: dict[str, int] = {}
    observations = []
    observation_weights = []
    query_pairs = []
    query_pair_weights = []
    for word, target, probability in entries:
        target_ids = [token_to_id.setdefault(token, len(token_to_id)) for token in target]
        for first_query, second_query in _iterate_query_pairs(word):
            first_id = query_to_id.setdefault(first_query, len(query_to_id))
            second_id = query_to_id.setdefault(second_query, len(query_to_id))
            query_pairs.append((first_id, second_id))
            query_pair_weights.append(probability)
            observations += [(first_id, second_id, token_id) for token_id in target_ids]
            observation_weights += [probability] * len(target_ids)
    if not observations:
        return

    query_counts = np.bincount(np.ravel(query_pairs), np.repeat(query_pair_weights, 2))
    query_totals = query_counts + smoothing
    token_counts = np.bincount(
        [token_to_id[token] for entry in entries for token in entry.target],
        [entry.probability for entry in entries for _ in entry.target],
    )
    query_ids, token_ids, counts = _estimate_counts(
        np.array(observations), np.array(observation_weights), query_totals
    )
    inverse = np.minimum(counts / (token_counts[token_ids] + smoothing), 1)
    direct = np.minimum(counts / query_totals[query_ids], 1)
    scores = inverse ** QUERY_WEIGHTS[0] * direct ** QUERY_WEIGHTS[1]

    order = np.lexsort((-scores, query_ids))
    ranks = np.arange(len(order)) - np.searchsorted(query_ids[order], query_ids[order])
    is_kept = (ranks < _MAX_RESULTS_PER_QUERY) & ((scores[order] > _MIN_QUERY_SCORE) | (ranks == 0))
    queries = list(query_to_id)
    tokens = list(token_to_id)
    for row in order[is_kept].tolist():
        query = queries[query_ids[row]]
        constituent = query.strip("*")
        if len(constituent) <= _get_max_constituent_length(constituent):
            yield query, (tokens[token_ids[row]],), (inverse[row], direct[row])


class SublexicalTranslator:
    """Translates a word by segmenting it and concatenating translations of its constituents.

    `word_lookups` translate a constituent that is itself a word. `query_lookups` read the tables
    from `estimate_query_table`, one for each lexicon.
    """

    def __init__(
        self, word_lookups: Sequence[TableLookup], query_lookups: Sequence[TableLookup]
    ) -> None:
        self._word_lookups = word_lookups
        self._query_lookups = query_lookups

    def translate_word(self, word: str) -> ScoredPhrases:
        """Return translations of `word`, with its constituents in order or two of them inverted.

        Translations that repeat a token are returned only if there are no others.
        """
        length = len(word)
        if length > MAX_WORD_CHARACTERS:
            return {}
        min_length = _get_min_constituent_length(word)
        max_length = _get_max_constituent_length(word)

        def translate_segment(start: int, stop: int) -> ScoredPhrases:
            leaves_short_remainder = 0 < length - stop < min_length
            if leaves_short_remainder or not min_length <= stop - start <= max_length:
                return {}
            return self._translate_constituent(word, start, stop)

        all_scores = compose_translations(
            length, translate_segment, _SEGMENT_COST, _INVERSION_COST, _BEAM_SIZE
        )
        scores = {
            phrase: score for phrase, score in all_scores.items() if len(set(phrase)) == len(phrase)
        }
        if scores and min_length == 1 and length <= _MAX_SIMPLEX_CHARACTERS:
            scores |= self._translate_as_simplex(word)
        return scores or all_scores

    def _translate_as_simplex(self, word: str) -> ScoredPhrases:
        """Translate `word` by only one of two constituents.

        The constituents of a short word are often synonyms, or one of them is an affix. A
        translation scores higher if the dropped constituent has it too.
        """
        scores: ScoredPhrases = {}
        for split in range(1, len(word)):
            left = self._translate_constituent(word, 0, split)
            right = self._translate_constituent(word, split, len(word))
            for kept, dropped in ((left, right), (right, left)):
                for phrase, kept_score in kept.items():
                    dropped_score = max(
                        _DROPPED_CONSTITUENT_WEIGHT * dropped.get(phrase, -math.inf),
                        _MIN_DROPPED_CONSTITUENT_SCORE,
                    )
                    score = kept_score + dropped_score - _SEGMENT_COST
                    scores[phrase] = max(scores.get(phrase, score), score)
        return select_best(scores, _BEAM_SIZE)

    def _translate_constituent(self, word: str, start: int, stop: int) -> ScoredPhrases:
        """Translate `word[start:stop]` by a weighted vote of all lookups and queries."""
        constituent = word[start:stop]
        stems = [constituent]
        if classify_token(word) is TokenType.WORD and stop < len(word):
            stems = [
                constituent.removesuffix(morpheme)
                for morpheme in _LINKING_MORPHEMES
                if constituent.endswith(morpheme)
            ]
        votes: dict[Phrase, float] = {}
        for stem in stems:
            if len(stem) >= _get_min_constituent_length(word):
                weight = _SINGLE_CHARACTER_WEIGHT if len(stem) == 1 else 1
                _add_votes(votes, self._word_lookups, stem, weight)
        # The paper's best query pairs are `c1*` with `c2*`, and `c1*` with `*c2`.
        suffix_weight = 1 if start > 0 else _SECONDARY_QUERY_WEIGHT
        _add_votes(votes, self._query_lookups, f"{constituent}*", 1)
        _add_votes(votes, self._query_lookups, f"*{constituent}", suffix_weight)
        if not votes:
            _add_votes(votes, self._query_lookups, f"*{constituent}*", _SECONDARY_QUERY_WEIGHT)
        if not votes:
            return {}
        scores = {phrase: math.log(min(vote, 1)) for phrase, vote in votes.items() if vote}
        return select_best(scores, _BEAM_SIZE)


def _add_votes(
    votes: dict[Phrase, float], lookups: Sequence[TableLookup], key: str, weight: float
) -> None:
    """Add to `votes` the probabilities of the translations of `key`, multiplied by `weight`."""
    for lookup in lookups:
        # Most keys are absent, and caching those misses would evict useful entries.
        if lookup.table.has_source(key):
            scores, _ = lookup((key,))
            for phrase, score in scores.items():
                votes[phrase] = votes.get(phrase, 0) + weight * math.exp(score)
