"""Determines which words a decoder's phrase tables cover, alone or in longer phrases."""

from collections.abc import Sequence
from functools import lru_cache

from hybridmt.formats.phrase_table import PhraseTable

_MAX_PHRASE_TOKENS = 4  # a longer phrase around a word nearly always contains a shorter one


class TableCoverage:
    """Answers coverage queries over all of the phrase `tables`.

    `has_entry(word)` returns whether `word` is a source phrase of any table. It is cached.
    """

    def __init__(self, tables: Sequence[PhraseTable]) -> None:
        self._tables = tables
        self.has_entry = lru_cache(maxsize=1 << 17)(self._has_source)

    def _has_source(self, phrase: str) -> bool:
        return any(table.has_source(phrase) for table in self._tables)

    def is_in_multiword_phrase(self, words: Sequence[str], position: int) -> bool:
        """Return whether a source phrase covers `words[position]` together with a neighbor."""
        for length in range(2, _MAX_PHRASE_TOKENS + 1):
            first_start = max(position + 1 - length, 0)
            last_start = min(position, len(words) - length)
            for start in range(first_start, last_start + 1):
                if self._has_source(" ".join(words[start : start + length])):
                    return True
        return False

    def find_oov_positions(self, words: Sequence[str]) -> list[int]:
        """Return the positions of the `words` that have no single-word entry."""
        has_entry = self.has_entry
        if all(map(has_entry, words)):  # fast path for the common case
            return []
        return [position for position, word in enumerate(words) if not has_entry(word)]

    def is_singleton(self, words: Sequence[str], position: int) -> bool:
        """Return whether `words[position]` has an entry, but no phrase covers it in context."""
        return self.has_entry(words[position]) and not self.is_in_multiword_phrase(words, position)

    def collect_target_words(self) -> set[str]:
        """Return the union of the tables' target vocabularies."""
        return {word for table in self._tables for word in table.vocabulary.words}

    def release_pages(self) -> None:
        """Release the tables' memory-mapped pages, to reduce the resident memory."""
        for table in self._tables:
            table.release_pages()
