"""Tells a model's two languages apart by the word frequencies of its training corpus."""

from functools import lru_cache

from hybridmt.terms.corpus_statistics import CorpusStatistics
from hybridmt.text.languages import is_unspaced_language
from hybridmt.text.patterns import compile_regex_lazily
from hybridmt.text.processor import TextProcessor
from hybridmt.text.token_types import UNSPACED_SCRIPT_CLASS, TokenType, classify_token, is_word

_MIN_SOURCE_RATIO = 2
"""A source word is this many times as frequent in the source as in the target."""
_MAX_ACRONYM_RATIO = 8
"""The limit of that ratio for an acronym, which the target may have mostly inside compounds."""
_MIN_TARGET_RATIO = 5
"""A target word is this many times as frequent in the target as in the source."""
_UNSPACED_PHRASE = compile_regex_lazily(rf"{UNSPACED_SCRIPT_CLASS}{{5}}")
"""A run that is longer than a cited name shows Chinese or Japanese text without segmentation."""
_MIN_TARGET_WORD_COUNT = 2
_MIN_TARGET_WORDS_PER_NAME = 5


class LanguageDetector:
    """Classifies text, tokenized by `processor`, by the word counts in `statistics`.

    The corpus is parallel, so the counts of its two sides are comparable. A word that translators
    copy, such as a name or an acronym, belongs to neither language.
    """

    def __init__(self, processor: TextProcessor, statistics: CorpusStatistics) -> None:
        self._processor = processor
        self._statistics = statistics
        self._has_distinct_script = is_unspaced_language(
            processor.source_language
        ) and not is_unspaced_language(processor.target_language)
        self._get_counts = lru_cache(maxsize=1 << 15)(self._get_counts_uncached)
        self._has_source_token = lru_cache(maxsize=1 << 14)(self._has_source_token_uncached)

    def is_source_word(self, word: str) -> bool:
        """Return whether `word`, in any case, is an ordinary word of the source language.

        A word that the target side often has in capitals is an acronym instead.
        """
        token = self._processor.normalize_token(word)
        source_count, target_count = self._get_counts(token)
        is_copied = source_count <= _MAX_ACRONYM_RATIO * target_count
        if is_copied and self._processor.detokenize_phrase([token]).isupper():
            return False
        return source_count > 0 or self._has_source_token(word)

    def is_target_language(self, text: str) -> bool:
        """Return whether most words of `text` are target words, and none is a source word.

        A few capitalized source words are allowed, since names such as "Draw" are often copied.
        """
        if self._has_distinct_script and _UNSPACED_PHRASE.search(text):
            return False
        name_count = 0
        for chunk in text.split():
            if self._has_source_token(chunk):
                if not (chunk.isascii() and chunk[0].isupper()):
                    return False
                name_count += 1
        words = list(filter(is_word, self._processor.tokenize_target(text).tokens))
        target_word_count = sum(map(self._is_target_token, words))
        min_count = max(_MIN_TARGET_WORD_COUNT, _MIN_TARGET_WORDS_PER_NAME * name_count)
        return target_word_count >= min_count and 2 * target_word_count > len(words)

    def _get_counts_uncached(self, token: str) -> tuple[int, int]:
        statistics = self._statistics
        return statistics.source.get_word_count(token), statistics.target.get_word_count(token)

    def _has_source_token_uncached(self, text: str) -> bool:
        if text.isascii() and text.isalpha():
            return self._is_source_token(text.lower())
        return any(map(self._is_source_token, self._processor.tokenize_source(text).tokens))

    def _is_source_token(self, token: str) -> bool:
        source_count, target_count = self._get_counts(token)
        return source_count > _MIN_SOURCE_RATIO * target_count and (
            token.isalpha() or is_word(token) or classify_token(token) is TokenType.CLITIC
        )

    def _is_target_token(self, token: str) -> bool:
        source_count, target_count = self._get_counts(token)
        return target_count > _MIN_TARGET_RATIO * source_count
