"""Combines several phrase tables into one, as Moses's multi-model features do (Sennrich 2012)."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from hybridmt.formats.moses_xml import split_words
from hybridmt.formats.phrase_table import PhraseTable, PhraseTableEntry

EntrySelector = Callable[[Sequence[str]], list[PhraseTableEntry]]
"""Returns the entries of a source phrase that one component contributes."""

_NULL_WORD = "NULL"


@dataclass(frozen=True)
class LexicalCounts:
    """The counts from which p(word | condition word) is estimated."""

    joint_counts: dict[tuple[str, str], float]
    """By (word, condition word)."""
    marginal_counts: dict[str, float]
    """By condition word."""

    @classmethod
    def parse(cls, lines: Iterable[str]) -> "LexicalCounts":
        """Parse `lines` of word, condition word, joint count and marginal count.

        As in Moses, any other line is skipped.
        """
        counts = cls({}, {})
        for line in lines:
            try:
                word, condition, joint_text, marginal_text = split_words(line)
                joint_count, marginal_count = float(joint_text), float(marginal_text)
            except ValueError:
                continue
            counts.joint_counts[word, condition] = joint_count
            counts.marginal_counts[condition] = marginal_count
        return counts


@dataclass(frozen=True)
class CountCombination:
    """Computes the four standard scores from the counts of each component.

    Each sequence has an element for each component, except `weights`.
    """

    target_tables: Sequence[PhraseTable]
    """Tables whose source phrases are the target phrases, with their count as the score."""
    inverse_lexicons: Sequence[LexicalCounts]
    """The counts for p(source word | target word)."""
    direct_lexicons: Sequence[LexicalCounts]
    weights: Sequence[Sequence[float]]
    """For each score, the weight of each component."""
    is_interpolated: bool
    """Whether `weights` apply to relative frequencies instead of counts."""

    def compute_scores(
        self,
        source: Sequence[str],
        entries: Sequence[PhraseTableEntry | None],
        source_counts: Sequence[float],
    ) -> list[float]:
        """Return the scores of a pair of `source`, which has `source_counts` in the components.

        `entries` has the pair's entry in each component, or None. The scores of an entry are the
        counts of the pair, the target and the source.
        """
        first_entry = next(filter(None, entries))
        target = first_entry.target
        pair_counts = [entry.scores[0] if entry else 0.0 for entry in entries]
        target_counts = [
            entry.scores[1] if entry else sum(e.scores[0] for e in table.find_entries(target, 1))
            for entry, table in zip(entries, self.target_tables, strict=True)
        ]
        inverse_links = [(second, first) for first, second in first_entry.links]
        return [
            self._estimate_probability(0, pair_counts, target_counts),
            self._compute_lexical_weight(1, self.inverse_lexicons, target, source, inverse_links),
            self._estimate_probability(2, pair_counts, source_counts),
            self._compute_lexical_weight(
                3, self.direct_lexicons, source, target, first_entry.links
            ),
        ]

    def _estimate_probability(
        self, score_index: int, joint_counts: Sequence[float], marginal_counts: Sequence[float]
    ) -> float:
        """Combine the components' counts with the weights of the score at `score_index`."""
        weights = self.weights[score_index]
        if self.is_interpolated:
            count_pairs = zip(joint_counts, marginal_counts, strict=True)
            frequencies = [joint / marginal if marginal else 0.0 for joint, marginal in count_pairs]
            return _sum_weighted(frequencies, weights) / sum(weights)
        marginal_count = _sum_weighted(marginal_counts, weights)
        return _sum_weighted(joint_counts, weights) / marginal_count if marginal_count else 0.0

    def _compute_lexical_weight(
        self,
        score_index: int,
        lexicons: Sequence[LexicalCounts],
        conditions: Sequence[str],
        words: Sequence[str],
        links: Sequence[tuple[int, int]],
    ) -> float:
        """Return lex(`words` | `conditions`). `links` are (condition index, word index) pairs."""

        def estimate_word(word: str, condition: str) -> float:
            return self._estimate_probability(
                score_index,
                [lexicon.joint_counts.get((word, condition), 0.0) for lexicon in lexicons],
                [lexicon.marginal_counts.get(condition, 0.0) for lexicon in lexicons],
            )

        weight = 1.0
        for word_index, word in enumerate(words):
            linked_words = [conditions[first] for first, second in links if second == word_index]
            weight *= fmean([estimate_word(word, other) for other in linked_words or [_NULL_WORD]])
        return weight


def interpolate_tables(
    tables: Sequence[PhraseTable],
    selectors: Sequence[EntrySelector],
    weights: Sequence[Sequence[float]],
) -> Iterator[str]:
    """Yield the text table lines of the linear interpolation of `tables`.

    `selectors` has a function for each table. `weights` has, for each score, the weight of each
    table; they are normalized.
    """
    for source in _iterate_sources(tables):
        for entries in _group_by_target([select(source) for select in selectors]):
            scores = [
                _sum_weighted([entry.scores[index] if entry else 0.0 for entry in entries], row)
                / sum(row)
                for index, row in enumerate(weights)
            ]
            yield _format_line(source, entries, scores)


def combine_count_tables(
    tables: Sequence[PhraseTable], combination: CountCombination
) -> Iterator[str]:
    """Yield the text table lines that `combination` computes from the count `tables`."""
    for source in _iterate_sources(tables):
        entries_by_table = [table.find_entries(source) for table in tables]
        source_counts = [entries[0].scores[2] if entries else 0.0 for entries in entries_by_table]
        for entries in _group_by_target(entries_by_table):
            scores = combination.compute_scores(source, entries, source_counts)
            yield _format_line(source, entries, scores)


def _sum_weighted(values: Sequence[float], weights: Sequence[float]) -> float:
    """Return the dot product of `values` and `weights`."""
    return math.fsum(value * weight for value, weight in zip(values, weights, strict=True))


def _iterate_sources(tables: Sequence[PhraseTable]) -> Iterator[list[str]]:
    """Yield the words of each distinct source phrase of `tables`."""
    for index, table in enumerate(tables):
        for length in range(1, table.max_source_length + 1):
            for source in table.iterate_sources(length):
                if not any(earlier.has_source(source) for earlier in tables[:index]):
                    yield source.split(" ")


def _group_by_target(
    entries_by_table: Sequence[Sequence[PhraseTableEntry]],
) -> Iterable[list[PhraseTableEntry | None]]:
    """Return, for each target phrase in `entries_by_table`, its entry in each table or None."""
    groups: dict[tuple[str, ...], list[PhraseTableEntry | None]] = {}
    for index, entries in enumerate(entries_by_table):
        for entry in entries:
            groups.setdefault(entry.target, [None] * len(entries_by_table))[index] = entry
    return groups.values()


def _format_line(
    source: Sequence[str], entries: Sequence[PhraseTableEntry | None], scores: Sequence[float]
) -> str:
    """Return the line of `source` with `scores`, and the target and links of the first entry."""
    entry = next(filter(None, entries))
    fields = (
        source,
        entry.target,
        [f"{score:.9g}" for score in scores],
        [f"{first}-{second}" for first, second in entry.links],
    )
    return " ||| ".join(map(" ".join, fields)) + "\n"
