"""Look-up of a source in several memories, in the order of their priority."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from hybridmt.memory.search import EntryIndex, ScoredEntry, find_exact_entry
from hybridmt.memory.updates import UpdateIndex
from hybridmt.memory.words import compute_bigram_keys, compute_similarity, compute_word_ids

CORPUS_ORIGIN = "corpus"

_RELATED_ENTRIES_PER_KEY = 2
_MAX_RELATED_ENTRIES = 10


@dataclass(frozen=True)
class MemorySet:
    """The memories of one call. `files` outrank `updates`, which outrank `corpus`.

    Each method takes a source in the form that `normalize_source` gives.
    """

    files: Sequence[EntryIndex] = ()
    """Of two entries, the one in the later file is the newer, unless their dates say otherwise."""
    updates: UpdateIndex | None = None
    corpus: EntryIndex | None = None
    searches_whole_corpus: bool = True
    """If false, a near match in `corpus` may differ only in numbers, identifiers and tags."""

    def hold_snapshot(self) -> AbstractContextManager[None]:
        """Return a context in which the updates do not change. It should be left soon."""
        return self.updates.hold_snapshot() if self.updates else nullcontext()

    def find_exact(self, source: str) -> ScoredEntry | None:
        """Return the entry for `source` that has the highest priority, or None."""
        newest = None
        for index in self.files:
            match = find_exact_entry(index, source)
            if match and not (newest and match.entry.is_older_than(newest.entry)):
                newest = match
        for model_index in (self.updates, self.corpus):
            if model_index and not newest:
                newest = find_exact_entry(model_index, source)
        return newest

    def find_near(self, source: str) -> list[ScoredEntry]:
        """Return entries that resemble `source`, by priority and then the newest first.

        None has been superseded by another entry for its source.
        """
        indexes = list(filter(None, [*reversed(self.files), self.updates, self.corpus]))
        matches: dict[str, ScoredEntry] = {}
        for index in indexes:
            requires_template = index is self.corpus and not self.searches_whole_corpus
            for match in index.find_near_entries(source, requires_template):
                matches.setdefault(match.entry.source, match)
        return self._replace_superseded(matches) if len(indexes) > 1 else list(matches.values())

    def find_related_updates(self, source: str) -> list[ScoredEntry]:
        """Return entries of updates that have words of `source`, the newest first.

        Each word and bigram selects the newest entries that have it. The entries with the most
        selections are returned, where a selection by a rare word or bigram counts twice.
        """
        if self.updates is None:
            return []
        word_ids = compute_word_ids(source)
        scores = Counter[int]()
        for key in {*word_ids, *compute_bigram_keys(word_ids)}:
            entry_ids = self.updates.find_postings(key, _RELATED_ENTRIES_PER_KEY + 1).tolist()
            is_rare = len(entry_ids) <= _RELATED_ENTRIES_PER_KEY
            scores.update(dict.fromkeys(entry_ids[-_RELATED_ENTRIES_PER_KEY:], 2 if is_rare else 1))
        best_ids = sorted(scores, key=lambda entry_id: (scores[entry_id], entry_id))
        matches: dict[str, ScoredEntry] = {}
        for entry_id in sorted(best_ids[-_MAX_RELATED_ENTRIES:], reverse=True):
            entry, origin = self.updates.get_entry(entry_id)
            similarity = compute_similarity(source, entry.source)
            matches.setdefault(entry.source, ScoredEntry(entry, origin, similarity))
        return self._replace_superseded(matches)

    def _replace_superseded(self, matches: dict[str, ScoredEntry]) -> list[ScoredEntry]:
        """Return `matches`, each with the entry of the highest priority for its source, the key."""
        return [
            (self.find_exact(source) or match)._replace(similarity=match.similarity)
            for source, match in matches.items()
        ]
