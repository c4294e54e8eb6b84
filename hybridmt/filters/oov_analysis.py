"""Computes the OOV statistics that Chang et al. (2011) tabulate, for a user's text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from hybridmt.errors import InputError
from hybridmt.filters.moses import MIN_PARALLEL_BYTES, MosesFilter
from hybridmt.oov.sublexical import MAX_WORD_CHARACTERS
from hybridmt.runtime.process_pool import estimate_workload
from hybridmt.terms.candidates import is_protected
from hybridmt.terms.scoring import TableLookup
from hybridmt.text.lines import require_single_lines
from hybridmt.text.token_types import is_word

QUERY_TYPES = ("c1* c2*", "c1* *c2", "*c1 c2*", "*c1 *c2")
"""The pairs of wildcard queries for a word with the constituents c1 and c2."""

_LENGTH_BUCKETS = ("1", "2", "3", "4", "5+")
_MIN_PARALLEL_WORDS = 2000


@dataclass(frozen=True)
class Analysis:
    """The result of `analyze`. An unknown word is one without an entry in the phrase tables."""

    sentences: int
    tokens: int
    unknown_tokens: int
    unknown_types: int
    """The number of distinct unknown words."""
    sentences_with_unknown: int
    singletons: int
    """The number of tokens that have an entry, but that no multiword phrase covers."""
    by_length: dict[str, int]
    """The number of distinct unknown words that are not copied, by length in characters."""
    by_kind: dict[str, int]
    """The number of distinct unknown words, by the origin of their best candidate."""
    hit_rates: dict[str, dict[str, float]]
    """For each resource and query type, the fraction of the `by_length` words with a hit."""


class _LineStatistics(NamedTuple):
    token_count: int
    oov_words: list[str]
    singleton_count: int


class _WordStatistics(NamedTuple):
    length: int
    kind: str
    hits: list[tuple[str, str]] | None
    """The (resource, query type) pairs with a hit for the word, or None if the word is copied."""


def _is_hit(lookup: TableLookup, word: str, query_type: str, reference: set[str] | None) -> bool:
    """Return whether both queries of `query_type` have results for some split of `word`.

    If `reference` is not None, it must also contain one of the resulting tokens.
    """

    def run_query(query: str) -> set[str]:
        scores, _ = lookup((query,))
        return {token for phrase in scores for token in phrase}

    left_query, right_query = query_type.split()
    for split in range(1, min(len(word), MAX_WORD_CHARACTERS)):
        left_tokens = run_query(left_query.replace("c1", word[:split]))
        right_tokens = run_query(right_query.replace("c2", word[split:]))
        if not (left_tokens and right_tokens):
            continue
        if reference is None or reference & (left_tokens | right_tokens):
            return True
    return False


def _analyze_lines(moses_filter: MosesFilter, lines: Sequence[str]) -> list[_LineStatistics]:
    coverage = moses_filter.pretranslator.coverage
    statistics = []
    for line in lines:
        words = moses_filter.split_tokens(line)
        oov_words = [words[position] for position in coverage.find_oov_positions(words)]
        singleton_count = sum(
            is_word(word) and coverage.is_singleton(words, position)
            for position, word in enumerate(words)
        )
        statistics.append(_LineStatistics(len(words), oov_words, singleton_count))
    return statistics


def _analyze_words(
    moses_filter: MosesFilter, rows: Sequence[tuple[str, set[str] | None]]
) -> list[_WordStatistics]:
    """Analyze `rows` of an OOV word and, if there are references, the tokens of its references."""
    candidate_finder = moses_filter.pretranslator.candidate_finder
    query_lookups = moses_filter.oov_index.query_lookups
    statistics = []
    for word, reference in rows:
        origin = candidate_finder.find_candidates((word,))[0].origin
        kind = "number or identifier" if is_protected(word) else origin.value
        hits = None
        if not candidate_finder.should_copy(word):
            hits = [
                (resource, query_type)
                for resource, query_type in product(query_lookups, QUERY_TYPES)
                if _is_hit(query_lookups[resource], word, query_type, reference)
            ]
        statistics.append(_WordStatistics(len(word), kind, hits))
    return statistics


def analyze(
    filter: MosesFilter, lines: Sequence[str], references: Sequence[str] | None = None
) -> Analysis:
    """Return statistics on the words of `lines` that the phrase tables of `filter` lack.

    `references` has the translation of each line. With them, a wildcard query is a hit only if one
    of its results occurs in the reference of a line that has the word. Both texts are tokenized
    and escaped as for Moses.
    """
    lines = require_single_lines(lines)
    if references is not None:
        references = require_single_lines(references, "reference")
        if len(references) != len(lines):
            raise InputError(
                f"there are {len(lines):,} lines but {len(references):,} references;"
                " pass one reference for each line"
            )
    pool = filter.replica_pool
    line_statistics = pool.process_rows(
        _analyze_lines, filter, lines, workload=estimate_workload(lines, MIN_PARALLEL_BYTES)
    )

    reference_tokens: dict[str, set[str]] = {}  # for each OOV word
    for index, line in enumerate(line_statistics):
        tokens = filter.split_tokens(references[index]) if references and line.oov_words else ()
        for word in line.oov_words:
            reference_tokens.setdefault(word, set()).update(tokens)
    rows = [(word, tokens if references else None) for word, tokens in reference_tokens.items()]
    word_statistics = pool.process_rows(
        _analyze_words, filter, rows, workload=len(rows) / _MIN_PARALLEL_WORDS
    )

    translated_words = [word for word in word_statistics if word.hits is not None]
    length_counts = Counter(min(word.length, len(_LENGTH_BUCKETS)) for word in translated_words)
    hit_counts = Counter(hit for word in translated_words for hit in word.hits or ())
    word_count = max(len(translated_words), 1)
    return Analysis(
        sentences=len(line_statistics),
        tokens=sum(line.token_count for line in line_statistics),
        unknown_tokens=sum(len(line.oov_words) for line in line_statistics),
        unknown_types=len(reference_tokens),
        sentences_with_unknown=sum(bool(line.oov_words) for line in line_statistics),
        singletons=sum(line.singleton_count for line in line_statistics),
        by_length={label: length_counts[length] for length, label in enumerate(_LENGTH_BUCKETS, 1)},
        by_kind=dict(Counter(word.kind for word in word_statistics).most_common()),
        hit_rates={
            resource: {query: hit_counts[resource, query] / word_count for query in QUERY_TYPES}
            for resource in filter.oov_index.query_lookups
        },
    )
