"""A user's glossary, and what its entries demand of the translation of a text."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import accumulate

from hybridmt.errors import InputError
from hybridmt.formats.glossary_entries import (
    ENTRY_USES,
    GlossaryEntry,
)
from hybridmt.storage.files import PathLike
from hybridmt.terms.glossary_matches import GlossaryMatch, MatchedEntry, resolve_entries
from hybridmt.terms.matching import TermMatcher
from hybridmt.terms.types import Candidate, Origin, Term
from hybridmt.text.escaping import escape_text, unescape_text
from hybridmt.text.languages import UNDETERMINED_LANGUAGE
from hybridmt.text.spans import Span

_NO_LANGUAGES = (UNDETERMINED_LANGUAGE, UNDETERMINED_LANGUAGE)


class Glossary:
    """Terms with the translations that a user prescribes for them.

    `entries` is a mapping from terms to translations, or an iterable of `(term, translation)` or
    `(term, translation, use)`. The use is "force" (the default), "exact" (the translation is never
    inflected), "suggest" (strong evidence may override it), "keep" (the term is copied) or
    "forbid" (the translation must not appear). Malformed `entries` raise `InputError`.

    A term is literal text. It matches its inflected forms, and in any case unless it is an acronym
    or case tells it from another term. Several entries for one term are alternatives, and its
    suggestions apply only if it has no forced entries.
    """

    def __init__(self, entries: Mapping[str, str] | Iterable[Sequence[str]]) -> None:
        self.entries = _parse_entries(entries)
        self._matchers: dict[str, TermMatcher] = {}

    def __reduce__(self) -> tuple[type["Glossary"], tuple[list[GlossaryEntry]]]:
        return Glossary, (self.entries,)

    @classmethod
    def read(
        cls, path: PathLike, encoding: str = "utf-8", languages: Sequence[str] = ()
    ) -> "Glossary":
        """Read the TSV, CSV, XLSX or TBX glossary at `path`.

        `encoding` applies to TSV and CSV. `languages`, the source and target language codes, select
        the columns of a file whose header names languages, and the languages of a TBX file.
        """
        from hybridmt.formats.glossaries import read_glossary_entries  # slow to import

        return cls(read_glossary_entries(path, encoding, languages, includes_forbidden=True))

    def match_text(self, text: str, languages: Sequence[str]) -> list[GlossaryMatch]:
        """Return all matches in the raw `text`, for the source and target codes in `languages`.

        Matches may overlap. The forced ones come first, then suggestions, and then those that only
        forbid; within each group, longer matches come first.
        """
        source_language = languages[0]
        if source_language not in self._matchers:
            sources = [entry.source for entry in self.entries]
            self._matchers[source_language] = TermMatcher(sources, source_language)
        entries_by_span = defaultdict[Span, list[MatchedEntry]](list)
        for occurrence in self._matchers[source_language].find_occurrences(text):
            entry = self.entries[occurrence.term_index]
            entries_by_span[occurrence.span].append((entry, occurrence))
        matches = (
            resolve_entries(text, span, entries, languages)
            for span, entries in entries_by_span.items()
        )
        return sorted(
            filter(None, matches),
            key=lambda match: (
                not match.is_forced,
                not (match.is_forced or match.translations),
                match.span.start - match.span.stop,
            ),
        )

    def find_matches(self, words: Sequence[str]) -> list[Term]:
        """Return a term for every match of whole tokens in `words`, in the order of `match_text`.

        The languages are unknown, so terms and translations have only the forms in the glossary.
        """
        texts = list(map(unescape_text, words))
        offsets = list(accumulate((len(text) + 1 for text in texts), initial=0))
        indices = {offset: index for index, offset in enumerate(offsets)}
        terms = []
        for match in self.match_text(" ".join(texts), _NO_LANGUAGES):
            start, stop = indices.get(match.span.start), indices.get(match.span.stop + 1)
            if start is not None and stop is not None and (match.is_forced or match.translations):
                terms.append(_create_term(Span(start, stop), words, match))
        return terms


def _parse_entries(entries: Mapping[str, str] | Iterable[Sequence[str]]) -> list[GlossaryEntry]:
    """Return the validated entries of a mapping from terms to translations, or of rows."""
    if isinstance(entries, str | bytes | os.PathLike) or not isinstance(entries, Iterable):
        raise InputError(
            f"entries={entries!r} is not a collection of glossary entries; pass"
            " {term: translation} or [(term, translation)], or load a file with Glossary.read"
        )
    rows = entries.items() if isinstance(entries, Mapping) else entries
    return [_parse_entry(row, number) for number, row in enumerate(rows, 1)]


def _parse_entry(row: object, number: int) -> GlossaryEntry:
    """Return `row` as an entry. Error messages identify it by its 1-based `number`."""
    fields = []
    # Tuples are checked first because checks against abstract base classes are slow.
    if isinstance(row, tuple) or (
        isinstance(row, Iterable) and not isinstance(row, str | Mapping | Set)
    ):
        fields = list(row)
    if len(fields) not in (2, 3) or not all(isinstance(field, str) for field in fields):
        raise InputError(
            f"glossary entry {number} is {row!r}; expected the strings (term, translation)"
            " or (term, translation, use)"
        )
    entry = GlossaryEntry(*fields)
    if entry.use not in ENTRY_USES:
        raise InputError(
            f"glossary entry {number} ({entry.source!r}) has the use {entry.use!r};"
            f" expected one of {', '.join(ENTRY_USES)}"
        )
    return entry


def _create_term(span: Span, words: Sequence[str], match: GlossaryMatch) -> Term:
    """Return the term for the `span` of `words`, with the translations of `match`."""
    if not match.translations:
        copy = Candidate(tuple(words[span.start : span.stop]), 1.0, Origin.COPY)
        return Term(span, (copy,), is_forced=True)
    probability = 1 / len(match.translations)
    candidates = tuple(
        Candidate(tuple(escape_text(form).split()), probability, Origin.GLOSSARY, form)
        for form in match.translations
    )
    return Term(span, candidates, match.is_forced)
