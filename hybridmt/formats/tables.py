"""Reads the rows of a table, whether it is a workbook or text with any of the usual delimiters."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from hybridmt.errors import InputError
from hybridmt.formats.spreadsheets import (
    Cells,
    is_workbook,
    normalize_cell,
    parse_delimited_text,
    read_workbook,
)
from hybridmt.formats.tsv import split_tsv_rows
from hybridmt.storage.files import (
    ENCODING_OPTION,
    PathLike,
    get_format_suffix,
    read_text_blocks,
    split_lines,
)

NumberedRow = tuple[int, Cells]
"""The 1-based number of a row, and its cells."""

_MAX_TABS_IN_SINGLE_ROW = 2
_DELIMITER_DECLARATION = re.compile(r'"?sep=([^\w\r\n"])"?[,;]*(?:\r\n?|\n)', re.IGNORECASE)
_PIPE_SEPARATED_LINE = re.compile(r"[^,;|\r\n]++\|[^,;\r\n]++[\r\n]")


def read_table_rows(path: PathLike, encoding: str, *, is_glossary: bool) -> Iterator[NumberedRow]:
    """Yield the non-empty rows of the table `path`, which is in `encoding` if it is text.

    `is_glossary` is false for a corpus, whose cells are sentences.
    """
    return (row for row in _read_rows(path, encoding, is_glossary=is_glossary) if any(row[1]))


def _read_rows(path: PathLike, encoding: str, *, is_glossary: bool) -> Iterable[NumberedRow]:
    """Return all rows of `path`, choosing between TSV and CSV by the first block of text."""
    if is_workbook(path):
        return enumerate(read_workbook(path), 1)
    encoding_option = "--glossary-encoding" if is_glossary else ENCODING_OPTION
    blocks = read_text_blocks(path, encoding, encoding_option=encoding_option)
    first_block = next(blocks, "")
    is_tsv = "\t" in first_block and not _DELIMITER_DECLARATION.match(first_block)
    if is_tsv and get_format_suffix(path) == ".csv":
        # A CSV cell may contain a tab, so require one in at least half of the lines.
        tab_line_count = sum("\t" in line for line in first_block.split("\n"))
        is_tsv = 2 * tab_line_count >= first_block.count("\n")
    if is_tsv:
        return _parse_tsv_rows(chain([first_block], blocks), is_glossary=is_glossary)
    return enumerate(_parse_csv_rows(first_block + "".join(blocks), path), 1)


def _parse_csv_rows(text: str, path: PathLike) -> list[Cells]:
    """Parse `text` with commas or semicolons, whichever splits more rows into several cells.

    A tie goes to the delimiter that gives all rows the same length. The delimiter is a pipe if the
    first line has no other, or the one that a first line such as "sep=;" declares.
    """
    if declaration := _DELIMITER_DECLARATION.match(text):
        return [[], *parse_delimited_text(text[declaration.end() :], declaration[1], path)]
    if _PIPE_SEPARATED_LINE.match(text):
        return parse_delimited_text(text, "|", path)
    comma_rows = parse_delimited_text(text, ",", path)
    semicolon_rows = parse_delimited_text(text, ";", path)
    has_unmatched_quote = text.count('"') % 2 == 1
    if has_unmatched_quote and min(len(comma_rows), len(semicolon_rows)) < len(text.splitlines()):
        raise InputError(
            f"{path}: a quote is never closed; enclose its cell in quotes, and double the quote"
        )
    comma_split_count = sum(len(row) > 1 for row in comma_rows)
    semicolon_split_count = sum(len(row) > 1 for row in semicolon_rows)
    if semicolon_split_count > comma_split_count:
        return semicolon_rows
    if semicolon_split_count < comma_split_count or comma_split_count == 0:
        return comma_rows
    rectangular_tables = list(filter(_is_rectangular, (comma_rows, semicolon_rows)))
    if len(rectangular_tables) != 1:
        raise InputError(
            f"{path}: either commas or semicolons could separate its columns;"
            " save it as tab-separated text or XLSX"
        )
    return rectangular_tables[0]


def _is_rectangular(rows: list[Cells]) -> bool:
    return len({len(row) for row in rows if row}) == 1


def _parse_tsv_rows(blocks: Iterable[str], *, is_glossary: bool) -> Iterator[NumberedRow]:
    """Yield the rows of the tab-separated text `blocks`."""

    def iterate_lines() -> Iterator[str]:
        for line in chain.from_iterable(map(split_lines, blocks)):
            # In a corpus table, a carriage return is whitespace unless the line holds several rows.
            may_hold_several_rows = is_glossary or line.count("\t") > _MAX_TABS_IN_SINGLE_ROW
            yield from line.split("\r") if may_hold_several_rows else [line]

    for line_number, cells in split_tsv_rows(iterate_lines()):
        yield line_number, list(map(normalize_cell, cells))
