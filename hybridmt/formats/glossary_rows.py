"""Reads the terms of a glossary table's row, and the statuses that its other cells give them."""

import re
from collections.abc import Sequence

from hybridmt.errors import InputError
from hybridmt.formats.glossary_entries import (
    ENTRY_USES,
    FORBID,
    KEEP,
    PREFERRED,
    ConceptTerm,
    find_label,
    find_term_labels,
    is_boolean,
)
from hybridmt.formats.spreadsheets import Cells, get_cell, get_text_cell
from hybridmt.formats.table_columns import TableColumns, parse_column_label, split_label
from hybridmt.text.languages import get_primary_language

_TERM_SEPARATOR = re.compile(r" ?[;|] ?")
_VALIDATED_FIELDS = ("status", "use")


class GlossaryRowParser:
    """Parses the rows below `header`, whose terms are in `columns` and in `languages`.

    `header` has a cell for each column of the table, which is empty if the column has no name.
    """

    def __init__(self, header: Cells, columns: TableColumns, languages: Sequence[str]) -> None:
        self._header = header
        self._columns = columns
        self._languages = languages
        self._target_sides = {"target", *self._split_header_cell(columns.targets[0])[0]}
        self._target_sides.update(map(get_primary_language, languages[1:]))
        self._field_names = [self._split_header_cell(index)[1] for index in range(len(header))]
        self._note_columns = {column: self._list_note_columns(column) for column in columns.targets}
        self._forbidden_columns = [
            column
            for column in self._note_columns[columns.targets[0]]
            if find_label(self._field_names[column]) == FORBID
        ]

    def parse_row(self, row: Cells) -> tuple[list[str], list[ConceptTerm]]:
        """Return the source terms and the translations in `row`. Raises InputError without both."""
        sources = [text for column in self._columns.sources if (text := get_text_cell(row, column))]
        targets = []
        for column, note_columns in self._note_columns.items():
            labels = self._read_labels(row, note_columns)
            if (text := get_text_cell(row, column)) or KEEP in labels:
                targets.append(ConceptTerm(text, labels))
        for column in self._forbidden_columns:
            if not is_boolean(cell := get_text_cell(row, column)) and not find_label(cell):
                texts = filter(None, _TERM_SEPARATOR.split(cell))
                targets += [ConceptTerm(text, frozenset({FORBID})) for text in texts]
        if not sources or not targets:
            raise InputError(
                "expected a term and its translation in separate columns;"
                " if this row is a title, remove it"
            )
        return sources, targets

    def _split_header_cell(self, column: int) -> tuple[set[str], str]:
        """Return the languages and roles that the header of `column` names, and its other words."""
        sides = set()
        other_words = []
        for word in split_label(get_cell(self._header, column)):
            role, language = parse_column_label(word, self._languages) or (None, None)
            if language:
                sides.add(get_primary_language(language))
            elif role in ("source", "target"):
                sides.add(role)
            else:
                other_words.append(word)
        return sides, " ".join(other_words)

    def _list_note_columns(self, target_column: int) -> list[int]:
        """Return the columns that may hold a status of the terms in `target_column`.

        A header that is repeated, as memoQ's Term_Info is, belongs to the term column before it.
        """
        term_columns = {*self._columns.sources, *self._columns.targets}
        note_columns = []
        term_column = None
        for column, cell in enumerate(self._header):
            if column in term_columns or parse_column_label(cell, self._languages):
                term_column = column
                continue
            may_apply = not cell or term_column == target_column or self._header.count(cell) == 1
            if may_apply and self._split_header_cell(column)[0] <= self._target_sides:
                note_columns.append(column)
        return note_columns

    def _read_labels(self, row: Cells, note_columns: Sequence[int]) -> frozenset[str]:
        """Return the labels in `note_columns` of `row`. Raises InputError for an unknown status."""
        labels: set[str] = set()
        for column in note_columns:
            name, value = self._field_names[column], get_cell(row, column)
            if not value:
                continue
            if label := find_label(value):
                labels.add(label)
            elif field_labels := find_term_labels([(name, value)]):
                labels |= field_labels
            elif name in _VALIDATED_FIELDS:
                raise InputError(
                    f"the {name} {value!r} is unknown; use one of {', '.join(ENTRY_USES)} and"
                    f" {PREFERRED}, or rename the column"
                )
        return frozenset(labels)
