"""Detects repeated phrases, and source words that are left untranslated."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import filterfalse, pairwise
from operator import eq

from hybridmt.text.patterns import compile_lazily, compile_regex_lazily
from hybridmt.text.spans import Span
from hybridmt.text.token_types import UNSPACED_SCRIPT_CLASS
from hybridmt.translation.checks.lexicon import Lexicon
from hybridmt.translation.checks.words import WordSplitter, split_spaced_words
from hybridmt.translation.results import Check, CheckFailure

_MAX_REPEATED_WORDS = 12
_MIN_DISTANT_REPEAT_WORDS = 4
_DOUBLED_FUNCTION_WORDS = frozenset("das dem den der die sie had that nous vous".split())
"""Correct text may double these, as in "die die". A model without a corpus has no stop words."""
_MIN_FOREIGN_COUNT_RATIO = 20
"""A copied word is foreign if the source corpus has it this many times as often as the target."""
_MAX_FOREIGN_COPY_PROBABILITY = 0.05
_MIN_FOREIGN_WORD_COUNT = 3
_MIN_FOREIGN_WORD_CHARACTERS = 3
_MIN_COPIED_PHRASE_CHUNKS = 3
_MAX_SEARCHED_CHARACTERS = 2000
_MAX_UNSPACED_RUNS = 20
_MAX_CACHED_WORDS = 1 << 14
_SEPARATE_WORD = compile_lazily(r"(?<![^\s(])[^\W\d_]++(?=[.,;:!?)]*+(?:\s|$))")
"""A word that is no part of a compound, a path or an identifier."""
_DEFINED_KEYWORD = compile_lazily(r"\A[a-z]++: ")
_NAME = compile_lazily(r"\(?[A-Z]\w*+(?: [A-Z]\w*+)++[).,;]*+")
_CHUNK = compile_lazily(r"\S++")
_PHRASE_WORD = compile_lazily(r"(?<![^\s(“\"])[^\W\d_][a-zß-ÿ]*+(?![^\s.,;:!?)”\"-]|\.\w)")
_UNSPACED_RUN = compile_regex_lazily(f"{UNSPACED_SCRIPT_CLASS}+")


@dataclass(frozen=True)
class RepetitionCheck:
    """Finds repetitions with `lexicon`. `split_source` splits a source text into words."""

    lexicon: Lexicon
    split_source: WordSplitter

    def find_failures(self, source: str, translation: str, words: list[str]) -> list[CheckFailure]:
        """Return a failure if `translation`, of `words`, repeats a phrase and `source` does not."""
        if len(set(words)) == len(words):
            return []
        # Any repeated phrase is a doubled word, or contains a repeated bigram.
        if len(set(pairwise(words))) == len(words) - 1 and not any(map(eq, words, words[1:])):
            return []
        phrase = self._find_adjacent_repeat(words, translation.lower())
        if phrase:
            source_words = self.split_source(source)
            is_explained = any(_list_adjacent_repeats(source_words))
        else:
            phrase = _find_repeated_ngram(words, _MIN_DISTANT_REPEAT_WORDS)
            is_explained = not phrase or self._has_repeated_content_word(source)
        if is_explained:
            return []
        return [CheckFailure(Check.REPETITION, f'The translation repeats "{" ".join(phrase)}".')]

    def _find_adjacent_repeat(self, words: list[str], text: str) -> Sequence[str]:
        """Return a phrase of `words` that stands twice in a row in `text`, or an empty one."""
        for phrase in _list_adjacent_repeats(words):
            if len(phrase) == 1 and (
                phrase[0] in _DOUBLED_FUNCTION_WORDS or self.lexicon.is_target_stop_word(phrase[0])
            ):
                continue
            # Numbers and symbols, which are not among `words`, must not tell the two apart.
            for separator in (" ", ""):
                if separator.join([*phrase, *phrase]) in text:
                    return phrase
            if len(phrase) >= _MIN_DISTANT_REPEAT_WORDS - 1:
                return phrase
            if len(phrase) > 1 and any(_list_adjacent_repeats(text.split())):
                return phrase
        return ()

    def _has_repeated_content_word(self, source: str) -> bool:
        content_words = list(
            filterfalse(self.lexicon.is_source_stop_word, self.split_source(source))
        )
        return len(set(content_words)) < len(content_words)


class UntranslatedCheck:
    """Finds source words in a translation, by their script or by the counts in `lexicon`.

    `is_source_unspaced` and `is_target_unspaced` are true for Chinese and Japanese.
    """

    def __init__(
        self, lexicon: Lexicon, is_source_unspaced: bool, is_target_unspaced: bool
    ) -> None:
        self._lexicon = lexicon
        self._is_source_unspaced = is_source_unspaced
        self._is_target_unspaced = is_target_unspaced
        self._is_foreign_word = lru_cache(_MAX_CACHED_WORDS)(self._is_foreign_word_uncached)

    def find_copied_words(
        self, source: str, translation: str, words: list[str], is_strict: bool
    ) -> list[Span]:
        """Return the sorted spans of the words of `source` that `translation`, of `words`, copies.

        A word that the corpus lacks counts only with `is_strict`.
        """
        if not self._is_source_unspaced:
            # A substring search is fastest in a sentence, but quadratic in a long text.
            is_long = len(source) > _MAX_SEARCHED_CHARACTERS
            lower_source = set(split_spaced_words(source)) if is_long else source.lower()
            for word in words:
                if word in lower_source and self._is_foreign_word(word, is_strict):
                    break
            else:
                return []
            shared_words = set(_SEPARATE_WORD.findall(translation))
            # Inside a sentence, a capital marks a name or a keyword, which may stay.
            matches = [
                match
                for match in _SEPARATE_WORD.finditer(source)
                if match[0] in shared_words
                and (match[0].islower() or (match.start() == 0 and match[0].istitle()))
                and (is_strict or not _DEFINED_KEYWORD.match(source, match.start()))
                and self._is_foreign_word(match[0], is_strict)
            ]
            matches += self._find_copied_phrases(source, translation, matches)
            starts = {match[0]: match.start() for match in reversed(matches)}
        elif self._is_target_unspaced or translation.isascii():
            return []
        else:
            runs = _UNSPACED_RUN.findall(translation)[:_MAX_UNSPACED_RUNS]
            starts = {run: source.find(run) for run in runs}
        return sorted(
            Span(start, start + len(word)) for word, start in starts.items() if start >= 0
        )

    def _find_copied_phrases(
        self, source: str, translation: str, known_matches: Sequence[re.Match[str]]
    ) -> list[re.Match[str]]:
        """Return the first foreign word of a copied phrase, if there are no `known_matches`.

        Unlike a single copied word, which may be a name, it counts in any case and in a compound.
        A phrase of only capitalized words is a name.
        """
        if known_matches or len(source) > _MAX_SEARCHED_CHARACTERS:
            return []
        chunks = list(_CHUNK.finditer(source))
        for first, last in zip(chunks, chunks[_MIN_COPIED_PHRASE_CHUNKS - 1 :], strict=False):
            phrase = source[first.start() : last.end()]
            if phrase in translation and not _NAME.fullmatch(phrase):
                for match in _PHRASE_WORD.finditer(source, first.start(), last.end()):
                    if self._is_foreign_word(match[0].lower(), False):
                        return [match]
        return []

    def _is_foreign_word_uncached(self, word: str, is_strict: bool) -> bool:
        """Return whether `word` is an ordinary source word, which the target language lacks."""
        if len(word) < _MIN_FOREIGN_WORD_CHARACTERS:
            return False
        source_count = self._lexicon.statistics.source.get_word_count(word.lower())
        target_count = self._lexicon.statistics.target.get_word_count(word.lower())
        if is_strict and not target_count and word.islower():
            return True
        if source_count < max(_MIN_FOREIGN_WORD_COUNT, _MIN_FOREIGN_COUNT_RATIO * target_count):
            return False
        return (
            self._lexicon.get_entry(word.lower()).copy_probability <= _MAX_FOREIGN_COPY_PROBABILITY
        )


def describe_copied_word(source: str, span: Span) -> CheckFailure:
    """Return the failure for the untranslated word at `span` of `source`."""
    return CheckFailure(Check.UNTRANSLATED, f'"{source[slice(*span)]}" is not translated.', span)


def _list_adjacent_repeats(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield each phrase that `words` has twice in a row."""
    positions: dict[str, list[int]] = {}
    for index, word in enumerate(words):
        earlier_positions = positions.setdefault(word, [])
        for start in reversed(earlier_positions):
            if index - start > _MAX_REPEATED_WORDS:
                break
            if words[start:index] == words[index : 2 * index - start]:
                yield words[start:index]
        earlier_positions.append(index)


def _find_repeated_ngram(words: Sequence[str], length: int) -> Sequence[str]:
    """Return a phrase of `length` words that occurs twice in `words`, or an empty one."""
    ngrams = list(zip(*(words[offset:] for offset in range(length)), strict=False))
    if len(set(ngrams)) == len(ngrams):
        return ()
    return next(first for first, second in pairwise(sorted(ngrams)) if first == second)
