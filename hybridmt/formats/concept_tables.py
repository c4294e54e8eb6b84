"""Term tables with one row for each term, in which a concept ID links the languages, as IATE's."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from hybridmt.errors import InputError
from hybridmt.formats.documents.units import select_language_pair
from hybridmt.formats.glossary_entries import (
    ConceptTerm,
    GlossaryEntry,
    create_entries,
    find_term_labels,
)
from hybridmt.formats.spreadsheets import Cells, get_cell
from hybridmt.storage.files import PathLike
from hybridmt.text.languages import UNDETERMINED_LANGUAGE, find_language_code

_COLUMN_NAMES = (
    {"eid", "id", "conceptid", "entryid", "concept", "entry", "cid"},
    {"lcode", "language", "lang", "languagecode", "locale"},
    {"tterm", "term"},
)


class ConceptColumns(NamedTuple):
    """The indices of the columns with the concept ID, the language and the term."""

    concept: int
    language: int
    term: int


def find_concept_columns(header: Cells) -> ConceptColumns | None:
    """Return the columns if `header` is that of a table with one term in each row, or else None."""
    names = ["".join(filter(str.isalpha, cell.lower())) for cell in header]
    columns = [
        next((column for column, name in enumerate(names) if name in column_names), -1)
        for column_names in _COLUMN_NAMES
    ]
    return None if -1 in columns or "translation" in names else ConceptColumns(*columns)


def read_concept_rows(
    rows: Sequence[Cells], columns: ConceptColumns, languages: Sequence[str], path: PathLike
) -> list[GlossaryEntry]:
    """Return the entries between `languages` in `rows`, the first of which is the header.

    Without `languages`, the table must have two, and the first is the source. Otherwise, or if
    the terms give no entry, this raises an InputError that names `path`.
    """
    concepts = defaultdict[str, dict[str, list[ConceptTerm]]](dict)
    for row in rows[1:]:
        concept_id, language, text = (get_cell(row, column) for column in columns)
        language = language if "-" in language else find_language_code(language) or language
        if text:
            labels = find_term_labels(zip(rows[0], row, strict=False))
            concepts[concept_id].setdefault(language, []).append(ConceptTerm(text, labels))
    if not concepts:
        return []
    file_languages = list(dict.fromkeys(code for terms in concepts.values() for code in terms))
    if not languages or UNDETERMINED_LANGUAGE in languages:
        languages = file_languages
    if len(languages) != 2:
        raise InputError(
            f"{path} has terms in {', '.join(file_languages)};"
            " export two languages, with the source language first"
        )
    entries: list[GlossaryEntry] = []
    for terms_by_language in concepts.values():
        sources, targets = select_language_pair(terms_by_language, languages)
        entries += create_entries([term.text for term in sources or ()], targets or ())
    if not entries:
        raise InputError(
            f"{path} has terms in {', '.join(file_languages)}, and no concept with a term in both"
            f" {' and '.join(languages)}"
        )
    return entries
