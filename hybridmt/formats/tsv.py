"""Splits tab-separated text into rows, as spreadsheet programs save it or as scripts write it.

A spreadsheet program quotes a cell that contains a tab, a line break or a quote. A script usually
quotes nothing, so a cell that starts with a quote may also be ordinary text.
"""

import csv
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import chain, islice, tee

_MAX_LINES_PER_ROW = 1000


def split_tsv_rows(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the 1-based line number and the unquoted cells of each row of `lines`.

    `lines` have no line endings. A cell includes tabs and line breaks if it is enclosed in quotes
    and its inner quotes are doubled. The quotes are ordinary text instead if the row would have
    only one cell, or if each of its lines is a complete row by itself.
    """
    (remaining_lines,) = tee(lines, 1)
    line_number = 1
    for line in remaining_lines:
        cells, line_count = line.split("\t"), 1
        # Copying a tee iterator looks ahead without consuming the original.
        if any(map(has_unclosed_quote, cells)) and (
            quoted_row := _parse_quoted_row(line, copy(remaining_lines))
        ):
            cells, line_count = quoted_row
            for _ in range(line_count - 1):
                next(remaining_lines)
        else:
            cells = list(map(_unquote_cell, cells))
        yield line_number, cells
        line_number += line_count


def has_unclosed_quote(cell: str) -> bool:
    """Return whether `cell` starts with a quote and has an odd number of quotes."""
    return cell.startswith('"') and cell.count('"') % 2 == 1


def _unquote_cell(cell: str) -> str:
    """Return the content of `cell` if it is a well-formed quoted cell, and otherwise `cell`."""
    inner_text = cell.strip()[1:-1]
    if cell.strip() == f'"{inner_text}"' and '"' not in inner_text.replace('""', ""):
        return inner_text.replace('""', '"')
    return cell


def _parse_quoted_row(line: str, next_lines: Iterator[str]) -> tuple[list[str], int] | None:
    """Return the cells and the line count of the row that starts with `line`.

    A quoted cell may continue in `next_lines`. Returns None if the quotes are ordinary text.
    """
    lines, row_lines = tee(islice(chain([line], next_lines), _MAX_LINES_PER_ROW))
    terminated_lines = (text.replace("\r", " ") + "\n" for text in lines)
    reader = csv.reader(terminated_lines, delimiter="\t", strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    cell_counts = {text.count("\t") + 1 for text in islice(row_lines, reader.line_num)}
    if len(cells) == 1 or min(cell_counts) == max(cell_counts) == len(cells):
        return None
    return cells, reader.line_num
