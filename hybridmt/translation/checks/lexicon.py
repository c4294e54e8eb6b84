"""A word lexicon from the phrase table, by which a source word is recognized in a translation."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.terms.corpus_statistics import CorpusStatistics

_MAX_TABLE_ENTRIES = 12
_MIN_TRANSLATION_PROBABILITY = 0.02
_MIN_USUAL_PROBABILITY = 0.1
_MAX_STEM_CHARACTERS = 5
_MIN_STEM_BYTES = 3
"""A shorter stem would be found inside unrelated words."""
_MAX_NOISE_PAIR_COUNT = 2
"""A more frequent phrase pair is a real translation, as "COVID-19" is of a word for it."""
_MAX_CACHED_WORDS = 1 << 16


class LexiconEntry(NamedTuple):
    """What a faithful translation of a source word is expected to contain."""

    stems: tuple[str, ...]
    """The beginnings of its translations, and of the word itself."""
    reliability: float
    """The estimated probability that it contains one of them; 0 for a stop word."""
    copy_probability: float
    """The probability that the word stays as it is."""


class PhraseTranslation(NamedTuple):
    """The `tokens` of a translation in the phrase table, and its `probability`."""

    tokens: tuple[str, ...]
    probability: float
    source_count: float
    """The corpus count of the source phrase."""


class Lexicon:
    """Looks up words and phrases in `table`. `statistics` gives the stop words and word counts."""

    def __init__(self, table: PhraseTable, statistics: CorpusStatistics) -> None:
        self._table = table
        self.statistics = statistics
        self.get_entry = lru_cache(_MAX_CACHED_WORDS)(self._create_entry)
        self.is_source_stop_word = lru_cache(_MAX_CACHED_WORDS)(self._is_source_stop_word_uncached)
        self._describe_target_word = cache(self._describe_target_word_uncached)

    def is_translation(self, source_word: str, target_word: str) -> bool:
        """Return whether the raw `target_word` is or contains a translation of `source_word`."""
        return any(map(target_word.lower().__contains__, self.get_entry(source_word.lower()).stems))

    def find_other_translations(
        self, word: str, is_faulty: Callable[[str], bool]
    ) -> tuple[str, ...]:
        """Return other translations of `word`, if the target of a rare table entry `is_faulty`.

        They are those of only letters, or else `word` itself. The result is empty if the table
        has no such entry, or a frequent one.
        """
        entries = self._table.find_entries([word.lower()], _MAX_TABLE_ENTRIES)
        pair_counts = {" ".join(entry.target): entry.counts[-1] for entry in entries}
        faulty_counts = [count for target, count in pair_counts.items() if is_faulty(target)]
        if not faulty_counts or max(faulty_counts) > _MAX_NOISE_PAIR_COUNT:
            return ()
        translations = [
            target
            for target in pair_counts
            if target.replace(" ", "").isalpha()
            and not (is_faulty(target) or self.is_target_stop_word(target))
        ]
        return tuple(translations) or (word,)

    def has_usual_translation(self, words: Sequence[str], token: str) -> bool:
        """Return whether the target `token` is in a frequent translation of one of `words`."""
        return any(
            token in entry.target
            and entry.scores[self._table.direct_score_index] >= _MIN_USUAL_PROBABILITY
            and not 0 < entry.counts[-1] <= _MAX_NOISE_PAIR_COUNT
            for word in dict.fromkeys(words)
            for entry in self._table.find_entries([word], _MAX_TABLE_ENTRIES)
        )

    def list_translations(self, tokens: Sequence[str]) -> list[PhraseTranslation]:
        """Return the most probable translations of the source phrase `tokens`, the best first."""
        index = self._table.direct_score_index
        return [
            PhraseTranslation(entry.target, entry.scores[index], entry.counts[1])
            for entry in self._table.find_entries(tokens, _MAX_TABLE_ENTRIES)
        ]

    @property
    def target_words(self) -> Sequence[str]:
        """The vocabulary of the target corpus."""
        return self.statistics.target.ngram_index.corpus.vocabulary.words

    def count_target_phrase(self, tokens: Sequence[str]) -> int:
        """Return the number of occurrences of `tokens` in the target corpus."""
        target = self.statistics.target
        if len(tokens) > target.ngram_index.max_length:
            return 0
        counts, _ = target.ngram_index.look_up_phrases(target.get_word_ids(tokens)[None])
        return int(counts[0])

    def is_source_content_word(self, word: str) -> bool:
        """Return whether the lower-case source `word` consists of letters and is no stop word."""
        return word.isalpha() and not self.is_source_stop_word(word)

    def is_target_stop_word(self, word: str) -> bool:
        """Return whether the lower-case `word` is a stop word of the target language."""
        target = self.statistics.target
        return bool(target.is_stop_word[target.get_word_id(word)])

    def _is_source_stop_word_uncached(self, word: str) -> bool:
        source = self.statistics.source
        return bool(source.is_stop_word[source.get_word_id(word)])

    def _describe_target_word_uncached(self, word_id: int) -> tuple[int, str, str]:
        """Return the corpus count, the stem ("" if none) and the text of the table's `word_id`."""
        word = self._table.vocabulary.words[word_id]
        has_stem = word.isalpha() and len(word.encode()) >= _MIN_STEM_BYTES
        stem = word[:_MAX_STEM_CHARACTERS] if has_stem else ""
        return self.statistics.target.get_word_count(word), stem, word

    def _create_entry(self, word: str) -> LexiconEntry:
        """Return the entry for the lower-case source `word`."""
        score_index = self._table.direct_score_index
        probabilities: dict[str, float] = {}
        copy_probability = 0.0
        # The kernel's tuples cost a fraction of the table's entry objects.
        for word_ids, scores, _, _ in self._table.kernel.get_entries(
            word.encode(), score_index, _MAX_TABLE_ENTRIES, False
        ):
            probability = scores[score_index]
            # The rarest word of a phrase says most about it.
            key_stem, key_count, is_copy = "", math.inf, False
            for word_id in word_ids:
                count, stem, target_word = self._describe_target_word(word_id)
                is_copy |= target_word == word
                if count < key_count:
                    key_stem, key_count = stem, count
            if is_copy:
                copy_probability += probability
            if key_stem:
                probabilities[key_stem] = probabilities.get(key_stem, 0.0) + probability
        stems = [
            stem
            for stem, probability in probabilities.items()
            if probability >= _MIN_TRANSLATION_PROBABILITY
        ]
        reliability = 0.0
        if stems and not self.is_source_stop_word(word):
            word_count = self.statistics.source.get_word_count(word)
            reliability = sum(map(probabilities.__getitem__, stems)) * word_count / (word_count + 2)
        if len(word.encode()) >= _MIN_STEM_BYTES and word[:_MAX_STEM_CHARACTERS] not in stems:
            stems.append(word[:_MAX_STEM_CHARACTERS])
        return LexiconEntry(tuple(stems), min(reliability, 1.0), copy_probability)
