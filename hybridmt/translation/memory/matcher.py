"""Decides what the memory contributes to a line: a translation, or evidence for a system."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rapidfuzz.distance import Indel

from hybridmt.memory.alignment import PairAligner
from hybridmt.memory.entries import MemoryEntry
from hybridmt.memory.lookup import CORPUS_ORIGIN, MemorySet
from hybridmt.memory.search import ScoredEntry
from hybridmt.memory.words import compute_word_ids, normalize_source
from hybridmt.text.spans import Span
from hybridmt.translation.memory.adaptation import MatchAdapter
from hybridmt.translation.memory.new_terms import find_new_terms
from hybridmt.translation.protocol import SourceSegment, TranslationHint
from hybridmt.translation.results import MatchKind, MemoryMatch, Translation

MIN_NEAR_SIMILARITY = 0.6
MAX_INEXACT_SIMILARITY = 0.99

_MAX_NEAR_MATCHES = 3
_MAX_SIMILARITY_GAP = 0.15
"""A near match in the corpus is ignored if the best one is more similar by this much."""
_MAX_NEAR_CHARACTERS = 10_000
"""A longer text has only exact matches."""
_LETTER = re.compile(r"[^\W\d_]")
_COLUMN_OR_LINE_BREAK = re.compile(r"[\t\n]")


class StoredTranslation(NamedTuple):
    """An exact or adapted `translation`, and the `entry` that it came from."""

    translation: Translation
    entry: MemoryEntry


class Lookup(NamedTuple):
    """What the memory has for a text: a `stored` translation, or else `near_matches`."""

    stored: StoredTranslation | None = None
    near_matches: Sequence[ScoredEntry] = ()
    """The most similar first."""


@dataclass(frozen=True)
class MemoryMatcher:
    """Looks up texts in `memories`, and adapts their matches with `adapter`.

    `aligner` finds the new terms of stored pairs.
    """

    memories: MemorySet
    adapter: MatchAdapter
    aligner: PairAligner

    def look_up(self, text: str) -> Lookup:
        """Return the matches of `text`, which has no outer whitespace."""
        source = normalize_source(text)
        if not source:
            return Lookup()
        with self.memories.hold_snapshot():
            exact = self.memories.find_exact(source)
            if exact and (stored := self._adapt_match(text, source, exact)):
                return Lookup(stored)
            matches = [exact] if exact else []
            if len(source) <= _MAX_NEAR_CHARACTERS and _LETTER.search(source) and not exact:
                matches = self.memories.find_near(source)
        if not matches:
            return Lookup()
        for match in () if exact else matches:
            is_candidate = self.adapter.has_glossary or match.similarity >= MIN_NEAR_SIMILARITY
            is_candidate = is_candidate or compute_word_ids(match.entry.source) == compute_word_ids(
                source
            )
            if is_candidate and (stored := self._adapt_match(text, source, match)):
                return Lookup(stored)
        min_corpus_similarity = max(match.similarity for match in matches) - _MAX_SIMILARITY_GAP
        near_matches = [
            match
            for match in matches
            if match.similarity >= MIN_NEAR_SIMILARITY
            and (match.origin != CORPUS_ORIGIN or match.similarity >= min_corpus_similarity)
        ]
        near_matches.sort(key=lambda match: -match.similarity)
        return Lookup(None, near_matches[:_MAX_NEAR_MATCHES])

    def _adapt_match(self, text: str, source: str, match: ScoredEntry) -> StoredTranslation | None:
        """Return the translation of `text`, whose normalized form is `source`, from `match`."""
        entry = match.entry
        if _COLUMN_OR_LINE_BREAK.findall(text) != _COLUMN_OR_LINE_BREAK.findall(entry.target):
            return None
        translation = self.adapter.adapt_entry(source, entry)
        if translation is None:
            return None
        is_exact = (source, translation.translation) == entry[:2] and not entry.has_placeholders
        record = create_match(MatchKind.EXACT if is_exact else MatchKind.ADAPTED, match)
        translation = replace_source(replace(translation, match=record), text)
        return StoredTranslation(translation, entry)

    def create_request(self, text: str, near_matches: Sequence[ScoredEntry]) -> SourceSegment:
        """Return `text` with `near_matches` and related updates as hints, and their new terms."""
        related = []
        if len(text) <= _MAX_NEAR_CHARACTERS:
            with self.memories.hold_snapshot():
                related = self.memories.find_related_updates(normalize_source(text))
        entries = [match.entry for match in near_matches if match.origin != CORPUS_ORIGIN]
        entries += [match.entry for match in related]
        constraints = []
        if entries:
            excluded_spans = self.adapter.locate_variables(text)
            constraints = find_new_terms(text, entries, self.aligner, excluded_spans)
        matches = {match.entry.source: match for match in (*near_matches, *related)}.values()
        hints = [
            TranslationHint(entry.source, entry.target, similarity, origin == CORPUS_ORIGIN)
            for entry, origin, similarity in sorted(matches, key=lambda match: -match.similarity)
        ]
        return SourceSegment(text, constraints, hints=hints)


def create_match(kind: MatchKind, match: ScoredEntry) -> MemoryMatch:
    """Return the record that `match` was used as `kind`."""
    similarity = min(round(match.similarity, 2), MAX_INEXACT_SIMILARITY)
    if kind is MatchKind.EXACT:
        similarity = 1.0
    return MemoryMatch(kind, similarity, match.origin, match.entry.source, match.entry.target)


def replace_source(translation: Translation, source: str) -> Translation:
    """Return `translation` for `source`, which differs from its source in spacing or encoding."""
    if source == translation.source:
        return translation
    opcodes = Indel.opcodes(translation.source, source)

    def move_span(span: Span) -> Span:
        offsets = [
            block.b + offset - block.a
            for block in opcodes.as_matching_blocks()
            for offset in range(max(block.a, span.start), min(block.a + block.size, span.stop))
        ]
        return Span(offsets[0], offsets[-1] + 1) if offsets else Span(0, 0)

    terms = [replace(term, source_span=move_span(term.source_span)) for term in translation.terms]
    failures = [
        replace(failure, source_span=failure.source_span and move_span(failure.source_span))
        for failure in translation.failed_checks
    ]
    return replace(translation, source=source, terms=terms, failed_checks=failures)
