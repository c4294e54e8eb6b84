"""Operations on scored translations that all sources of candidates have in common."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter

from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.text.token_types import TokenType, classify_token

Phrase = tuple[str, ...]
ScoredPhrases = dict[Phrase, float]
"""Translations with their scores, as natural logarithms."""

MAX_CANDIDATES = 8
_MAX_TABLE_ENTRIES = 20  # read for each source phrase
_DEFAULT_SCORE_WEIGHTS = (0.3, 0.2, 0.7, 0.3)  # for p(f|e), lex(f|e), p(e|f), lex(e|f)


def select_best(scores: ScoredPhrases, count: int = MAX_CANDIDATES) -> ScoredPhrases:
    """Return the `count` highest-scoring entries of `scores`, in descending order."""
    return dict(sorted(scores.items(), key=itemgetter(1), reverse=True)[:count])


def add_concatenations(
    output: ScoredPhrases, left: ScoredPhrases, right: ScoredPhrases, cost: float
) -> None:
    """Add to `output` each phrase of `left` concatenated with each phrase of `right`.

    A concatenation scores the sum of both scores minus `cost`. For a phrase that is already in
    `output`, the higher score is kept.
    """
    for left_phrase, left_score in left.items():
        for right_phrase, right_score in right.items():
            phrase = left_phrase + right_phrase
            score = left_score + right_score - cost
            if score > output.get(phrase, -math.inf):
                output[phrase] = score


def compose_translations(
    length: int,
    translate_segment: Callable[[int, int], ScoredPhrases],
    segment_cost: float,
    inversion_cost: float,
    beam_size: int,
) -> ScoredPhrases:
    """Return the best translations of a sequence of `length` items, over all its segmentations.

    `translate_segment(start, stop)` returns the translations of one segment. Segments are
    concatenated in order, each at `segment_cost`. A segmentation into two segments may also be
    inverted, at an additional `inversion_cost`. The search extends the best `beam_size`
    translations of each prefix.
    """
    prefix_translations: list[ScoredPhrases] = [{(): 0.0}]
    inverted_pair_cost = 2 * segment_cost + inversion_cost
    for stop in range(1, length + 1):
        scores: ScoredPhrases = {}
        for start in range(stop):
            if not prefix_translations[start]:
                continue
            last_segment = translate_segment(start, stop)
            if not last_segment:
                continue
            add_concatenations(scores, prefix_translations[start], last_segment, segment_cost)
            if start > 0 and stop == length:
                first_segment = translate_segment(0, start)
                add_concatenations(scores, last_segment, first_segment, inverted_pair_cost)
        count = MAX_CANDIDATES if stop == length else beam_size
        prefix_translations.append(select_best(scores, count))
    return prefix_translations[-1]


def softmax_scores(scores: ScoredPhrases, total: float = 1.0) -> dict[Phrase, float]:
    """Return the softmax of `scores`, scaled so that the probabilities sum to `total`."""
    if not scores:
        return {}
    max_score = max(scores.values())
    exponentials = [math.exp(score - max_score) for score in scores.values()]
    scale = total / sum(exponentials)
    return dict(zip(scores, map(scale.__mul__, exponentials), strict=True))


class TableLookup:
    """A cached lookup of the best translations of a phrase in `table`.

    An entry's score is the sum of its log scores, weighted by `weights`. The default weights are
    fixed values for a table with the four standard Moses scores, and 1 for one with fewer.
    """

    def __init__(self, table: PhraseTable, weights: tuple[float, ...] | None = None) -> None:
        self.table = table
        if weights:
            self._weights = weights
        elif table.score_count >= len(_DEFAULT_SCORE_WEIGHTS):
            self._weights = _DEFAULT_SCORE_WEIGHTS
        else:
            self._weights = (1.0,) * table.score_count
        self._read_cached = lru_cache(maxsize=1 << 15)(self._read_translations)

    def __call__(self, source: Phrase) -> tuple[ScoredPhrases, float]:
        """Return the best translations of `source`, and its occurrence count in the table."""
        return self._read_cached(source)

    def _read_translations(self, source: Phrase) -> tuple[ScoredPhrases, float]:
        table = self.table
        scores, count = table.kernel.score_entries(
            " ".join(source).encode(),
            table.direct_score_index,
            _MAX_TABLE_ENTRIES,
            self._weights,
            MAX_CANDIDATES,
            _loses_all_words,
        )
        return scores, count or 0


def _loses_all_words(source: bytes, target: Phrase) -> bool:
    """Return whether `target` has only symbols, while the UTF-8 phrase `source` has more."""
    return _is_only_symbols(target) and not _is_only_symbols(source.decode().split(" "))


def _is_only_symbols(words: Sequence[str]) -> bool:
    return set(map(classify_token, words)) == {TokenType.SYMBOL}
