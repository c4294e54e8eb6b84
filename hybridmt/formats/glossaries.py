"""Glossaries, dictionaries and corpus tables: spreadsheets with a source and a target column.

The delimiter, title rows and a header row are detected; an ambiguous file raises InputError.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from hybridmt.errors import InputError
from hybridmt.formats.concept_tables import find_concept_columns, read_concept_rows
from hybridmt.formats.glossary_entries import (
    FORBID,
    KEEP,
    ConceptTerm,
    GlossaryEntry,
    create_entries,
    find_label,
)
from hybridmt.formats.glossary_rows import GlossaryRowParser
from hybridmt.formats.spreadsheets import Cells, get_cell, get_text_cell
from hybridmt.formats.table_columns import (
    TableColumns,
    find_header_columns,
    parse_column_label,
    require_leading_pair,
)
from hybridmt.formats.tables import NumberedRow, read_table_rows
from hybridmt.storage.files import PathLike, get_format_suffix
from hybridmt.text.languages import get_primary_language

_MAX_TITLE_ROWS = 5
_SAMPLE_ROW_COUNT = 50


class _Table(NamedTuple):
    """The `header` of a table, which is empty if it has none, its `columns` and its data `rows`."""

    header: Cells
    columns: TableColumns
    rows: Iterable[NumberedRow]


def read_glossary_entries(
    path: PathLike,
    encoding: str = "utf-8",
    languages: Sequence[str] = (),
    *,
    includes_forbidden: bool = False,
) -> list[GlossaryEntry]:
    """Read the glossary or dictionary `path`: TBX, XLSX, or delimited text in `encoding`.

    A header row may select the columns, either as "source" and "target" or by `languages`, the
    source and the target language; otherwise the first two columns are used. Other cells may set
    an entry's use. Forbidden translations are omitted unless `includes_forbidden` is true. Raises
    InputError for ambiguous columns, an incomplete row, and a table without entries.
    """
    if get_format_suffix(path) == ".tbx":
        from hybridmt.formats.tbx import read_tbx  # imports lxml

        entries = list(read_tbx(path, languages))
    else:
        entries = _read_table_entries(path, encoding, languages)
        if not entries:
            raise InputError(f"{path} has no entries; export it again, or omit it")
    return [entry for entry in entries if includes_forbidden or entry.use != FORBID]


def read_sentence_pairs(
    path: PathLike, encoding: str, languages: Sequence[str]
) -> Iterator[tuple[int, Sequence[str]]]:
    """Yield the 1-based row number and the [source, target] of each row of the corpus table `path`.

    `encoding` and `languages` are as in `read_glossary_entries`. Either sentence may be empty.
    """
    rows = read_table_rows(path, encoding, is_glossary=False)
    table = _split_header(rows, path, languages, is_glossary=False)
    pair_columns = [columns[0] for columns in table.columns]
    for row_number, row in table.rows:
        yield row_number, [get_text_cell(row, column) for column in pair_columns]


def read_header_languages(path: PathLike, encoding: str) -> list[str]:
    """Return the language codes that the header of the table `path` in `encoding` names.

    The header is the first row with several non-empty cells. The result is empty unless that row
    names at least two different languages.
    """
    rows = (row for _, row in read_table_rows(path, encoding, is_glossary=False))
    header = next((row for row in rows if _has_several_values(row)), [])
    labels = filter(None, map(parse_column_label, header))
    codes = [get_primary_language(label.language) for label in labels if label.language]
    return codes if len(set(codes)) > 1 else []


def _has_several_values(row: Cells) -> bool:
    return sum(map(bool, row)) > 1


def _split_header(
    rows: Iterator[NumberedRow], path: PathLike, languages: Sequence[str], *, is_glossary: bool
) -> _Table:
    """Separate the header of `rows` from their data. Title rows are recognized only above one."""
    sample = list(islice(rows, _SAMPLE_ROW_COUNT))
    try:
        for index, (_, row) in enumerate(sample[: _MAX_TITLE_ROWS + 1]):
            if columns := find_header_columns(row, languages):
                return _Table(row, columns, chain(sample[index + 1 :], rows))
            if _has_several_values(row):  # a data row, so there is no header
                break
        require_leading_pair([row for _, row in sample], is_glossary=is_glossary)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return _Table([], TableColumns([0], [1]), chain(sample, rows))


def _remove_empty_columns(rows: list[NumberedRow]) -> list[NumberedRow]:
    """Return `rows` without the columns that are empty throughout, which serve only as layout.

    If an entry is marked KEEP, nothing is removed, since the target column may then be empty.
    """
    if any(find_label(cell) == KEEP for _, row in rows for cell in row[2:]):
        return rows
    used_columns = {column for _, row in rows for column, cell in enumerate(row) if cell}
    return [
        (row_number, [cell for column, cell in enumerate(row) if column in used_columns])
        for row_number, row in rows
    ]


def _read_table_entries(
    path: PathLike, encoding: str, languages: Sequence[str]
) -> list[GlossaryEntry]:
    """Return the entries of the glossary table `path`, grouped by source term."""
    rows = _remove_empty_columns(list(read_table_rows(path, encoding, is_glossary=True)))
    for index, (_, row) in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
        if concept_columns := find_concept_columns(row):
            concept_rows = [cells for _, cells in rows[index:]]
            return read_concept_rows(concept_rows, concept_columns, languages, path)
    table = _split_header(iter(rows), path, languages, is_glossary=True)
    column_count = max((len(row) for _, row in rows), default=0)
    header = [get_cell(table.header, column) for column in range(column_count)]
    parser = GlossaryRowParser(header, table.columns, languages)
    targets_by_source = defaultdict[str, list[ConceptTerm]](list)
    for row_number, row in table.rows:
        try:
            sources, targets = parser.parse_row(row)
        except InputError as error:
            raise InputError(f"{path}, line {row_number}: {error}") from None
        for source in sources:
            targets_by_source[source] += targets
    return [
        entry
        for source, targets in targets_by_source.items()
        for entry in create_entries([source], targets)
    ]
