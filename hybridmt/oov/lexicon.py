"""Extracts a lexicon of words and their translations from a phrase table or from dictionaries."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.terms.corpus_statistics import estimate_smoothed_rates, get_copy_class
from hybridmt.terms.scoring import Phrase, TableLookup, select_best, softmax_scores
from hybridmt.text.token_types import is_word
from hybridmt.text.variants import make_match_key

_MAX_TRANSLATIONS_PER_WORD = 3
_MIN_TRANSLATION_PROBABILITY = 0.15
_MAX_TARGET_TOKENS = 4
_MAX_RARE_WORD_COUNT = 3
_BIGRAM_ENTRY_WEIGHT = 0.5  # scales the probabilities inferred from two-word phrases


class LexiconEntry(NamedTuple):
    """A source `word`, one translation `target`, and the `probability` p(target | word)."""

    word: str
    target: Phrase
    probability: float


def _extract_bigram_entries(table: PhraseTable, known_words: set[str]) -> Iterator[LexiconEntry]:
    """Yield entries for words outside `known_words`, from their links in two-word phrases."""
    target_counts: defaultdict[str, Counter[Phrase]] = defaultdict(Counter)
    for source in table.iterate_sources(2):
        words = source.split(" ")
        if known_words.issuperset(words):
            continue
        for entry in table.find_entries(words, 1):
            for position, word in enumerate(words):
                linked_positions = sorted({link[1] for link in entry.links if link[0] == position})
                if word not in known_words and linked_positions:
                    target = tuple(entry.target[index] for index in linked_positions)
                    target_counts[word][target] += 1
    for word, counts in target_counts.items():
        for target, count in counts.most_common(_MAX_TRANSLATIONS_PER_WORD):
            yield LexiconEntry(word, target, count / counts.total() * _BIGRAM_ENTRY_WEIGHT)


def extract_table_lexicon(table: PhraseTable) -> tuple[list[LexiconEntry], dict[str, float]]:
    """Return the lexicon of `table`, and the copy rate of its rare words by `get_copy_class`."""
    words = list(table.iterate_sources(1))
    lookup = TableLookup(table)
    entries = []
    copy_trials = []
    for word in words:
        scores, count = lookup((word,))
        if scores and count <= _MAX_RARE_WORD_COUNT:
            copy_trials.append((get_copy_class(word), (word,) in scores))
        probabilities = softmax_scores(select_best(scores, _MAX_TRANSLATIONS_PER_WORD))
        for target, probability in probabilities.items():
            if probability >= _MIN_TRANSLATION_PROBABILITY:
                entries.append(LexiconEntry(word, target, probability))
    entries += _extract_bigram_entries(table, set(words))
    table.release_pages()
    return select_word_entries(entries), estimate_smoothed_rates(copy_trials)


def build_dictionary_lexicon(pairs: Iterable[tuple[str, Phrase]]) -> list[LexiconEntry]:
    """Return the lexicon of the (source text, target tokens) `pairs`.

    Each source is converted with `make_match_key`. A word's translations get probabilities
    proportional to 1/2, 1/3, 1/4 and so on, in the order of `pairs`.
    """
    weights_by_word: defaultdict[str, dict[Phrase, float]] = defaultdict(dict)
    for source, target in pairs:
        weights = weights_by_word[make_match_key(source)]
        weights.setdefault(target, 1 / (2 + len(weights)))
    return [
        LexiconEntry(word, target, weight / sum(weights.values()))
        for word, weights in weights_by_word.items()
        for target, weight in weights.items()
        if word and target
    ]


def select_word_entries(entries: Iterable[LexiconEntry]) -> list[LexiconEntry]:
    """Return the `entries` that translate a word by a few words, without literals or symbols.

    Only these are useful for learning to translate the constituents of words.
    """
    return [
        entry
        for entry in entries
        if is_word(entry.word)
        and 0 < len(entry.target) <= _MAX_TARGET_TOKENS
        and all(map(is_word, entry.target))
    ]
