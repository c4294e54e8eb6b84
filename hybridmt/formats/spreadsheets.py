"""Spreadsheets: XLSX workbooks, and text delimited by commas, semicolons or tabs."""

import csv
import io
import re
import zlib
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from hybridmt.errors import InputError
from hybridmt.storage.files import PathLike, read_text_blocks
from hybridmt.storage.outputs import open_protected_output
from hybridmt.text.characters import normalize_text

_DELIMITERS = "\t,;"
_MAX_UNCOMPRESSED_MEGABYTES = 256
_MAX_ROWS = 1 << 20  # the limit of the XLSX format
_MAX_COLUMNS = 256
_MAX_COLUMN_WIDTH_CHARACTERS = 50
_COLUMN_PADDING_CHARACTERS = 2
_FORMULA_AND_QUOTE_PREFIXES = ("=", "+", "-", "@", '"')
_ESCAPED_CONTROL = re.compile("_x00[01][0-9A-Fa-f]_")
_SURROGATES_AND_NONCHARACTERS = re.compile(r"[\ud800-\udfff\ufffe\uffff]")

Cells = list[str]
"""The cells of one row."""


def is_workbook(path: PathLike) -> bool:
    """Return whether `path` ends in .xlsx, in any case."""
    return Path(path).suffix.lower() == ".xlsx"


def normalize_cell(cell: object) -> str:
    """Return `cell` as NFC text with single spaces, no control characters and no outer spaces.

    None becomes the empty string.
    """
    return "" if cell is None else " ".join(normalize_text(str(cell)).split())


def sanitize_xml_text(text: str) -> str:
    """Return `text` normalized as a cell, without any character that XML 1.0 forbids.

    Control characters become spaces. Surrogates, U+FFFE and U+FFFF are removed.
    """
    return normalize_cell(_SURROGATES_AND_NONCHARACTERS.sub("", text))


def escape_formula(cell: object) -> str:
    """Normalize `cell`, and prefix an apostrophe if it starts like a formula or a quoted cell."""
    text = normalize_cell(cell)
    return f"'{text}" if text.startswith(_FORMULA_AND_QUOTE_PREFIXES) else text


def unescape_formula(text: str) -> str:
    """Remove from `text` the apostrophe that `escape_formula` added, if there is one."""
    return text[1:] if escape_formula(text[1:]) == text else text


def get_cell(row: Cells, column: int) -> str:
    """Return the cell of `row` at index `column`, or the empty string if the row is shorter."""
    return row[column] if column < len(row) else ""


def get_text_cell(row: Cells, column: int) -> str:
    """Return the cell of `row` at index `column` as `get_cell` does, with no formula escape."""
    return unescape_formula(get_cell(row, column))


def read_workbook(path: PathLike) -> list[Cells]:
    """Return the normalized rows of the first visible sheet of the XLSX file `path`.

    A formula yields its last computed value, and only the first 256 columns are read. Raises
    InputError if the file is not a workbook or exceeds a size limit.
    """
    from openpyxl import load_workbook  # slow to import

    try:
        with ZipFile(path) as archive:
            uncompressed_bytes = sum(member.file_size for member in archive.infolist())
        if uncompressed_bytes > _MAX_UNCOMPRESSED_MEGABYTES << 20:
            raise InputError(
                f"{path} decompresses to over {_MAX_UNCOMPRESSED_MEGABYTES} MB; save it as CSV"
            )
        with closing(load_workbook(path, read_only=True, data_only=True)) as workbook:
            sheets = workbook.worksheets
            sheet = next((item for item in sheets if item.sheet_state == "visible"), sheets[0])
            sheet.reset_dimensions()  # some programs store incorrect dimensions
            raw_rows = sheet.iter_rows(max_col=_MAX_COLUMNS, values_only=True)
            rows = list(map(_normalize_workbook_row, islice(raw_rows, _MAX_ROWS + 1)))
    except (BadZipFile, zlib.error, LookupError, SyntaxError, TypeError, ValueError):
        raise InputError(f"{path} is not an XLSX workbook; save it again as one") from None
    if len(rows) > _MAX_ROWS:
        raise InputError(f"{path} has more rows than XLSX allows ({_MAX_ROWS:,}); save it again")
    return rows


def _normalize_workbook_row(row: Sequence[object]) -> Cells:
    """Return the normalized cells of `row`, up to the last one that is not None."""
    cells = []
    remaining_value_count = len(row) - row.count(None)
    for cell in row:
        if remaining_value_count == 0:
            break
        cells.append(normalize_cell(_unescape_controls(cell) if isinstance(cell, str) else cell))
        if cell is not None:
            remaining_value_count -= 1
    return cells


def _unescape_controls(text: str) -> str:
    """Replace each control character that XLSX escapes in `text`, such as _x000D_, by a space."""
    return _ESCAPED_CONTROL.sub(" ", text)


def parse_delimited_text(text: str, delimiter: str, path: PathLike) -> list[Cells]:
    """Parse `text` as CSV with `delimiter` into normalized rows. Errors name the file `path`."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
    try:
        return [list(map(normalize_cell, row)) for row in reader]
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: {error}; check for an unmatched quote"
        ) from None


def read_columns(path: PathLike, names: Sequence[str], encoding: str) -> list[tuple[int, Cells]]:
    """Read the columns with the lowercase headers `names` from the spreadsheet `path`.

    The header is the first row that contains all `names`, in any case. Returns the 1-based number
    and the cells, in the order of `names`, of each non-empty row below it. A text file is decoded
    with `encoding`, and its delimiter is the first one that yields such a header.
    """
    if is_workbook(path):
        candidate_tables: Iterable[list[Cells]] = [read_workbook(path)]
    else:
        text = "".join(read_text_blocks(path, encoding))
        candidate_tables = (
            parse_delimited_text(text, delimiter, path) for delimiter in _DELIMITERS
        )
    for rows in candidate_tables:
        numbered_rows = enumerate(rows, 1)
        for _, header in numbered_rows:
            labels = [cell.lower() for cell in header]
            if set(names) <= set(labels):
                columns = [labels.index(name) for name in names]
                return [
                    (row_number, [get_cell(row, column) for column in columns])
                    for row_number, row in numbered_rows
                    if any(row)
                ]
    raise InputError(
        f"{path} has no header row with the columns {' and '.join(names)}; restore that row"
    )


def write_rows(
    path: PathLike, rows: Iterable[Sequence[str | float]], *, overwrite: bool = False
) -> None:
    """Write `rows` to `path`: as a workbook for .xlsx, as CSV for .csv, and otherwise as TSV.

    Text cells pass through `sanitize_xml_text`, and are never interpreted as formulas. CSV has a
    byte order mark, so that spreadsheet programs detect UTF-8. Unless `overwrite` is true, raises
    InputError instead of replacing a file that a user wrote or edited.
    """
    sanitized_rows = (
        [sanitize_xml_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    with open_protected_output(path, overwrite=overwrite) as stream:
        if is_workbook(path):
            _write_workbook(stream, sanitized_rows)
        elif Path(path).suffix.lower() == ".csv":
            buffer = io.StringIO()
            csv.writer(buffer).writerows(map(escape_formula, row) for row in sanitized_rows)
            stream.write(buffer.getvalue().encode("utf-8-sig"))
        else:
            stream.writelines(f"{format_tsv_row(row)}\n".encode() for row in sanitized_rows)


def format_tsv_row(cells: Iterable[object]) -> str:
    """Join `cells`, normalized and with formulas escaped, with tabs."""
    return "\t".join(map(escape_formula, cells))


def _write_workbook(stream: io.BufferedIOBase, rows: Iterable[Sequence[str | float]]) -> None:
    """Write `rows` to `stream` as one sheet, with wrapped text and a frozen first row."""
    from openpyxl import Workbook  # slow to import
    from openpyxl.styles import Alignment

    workbook = Workbook()
    sheet = workbook.worksheets[0]
    text_alignment = Alignment(wrap_text=True, vertical="top")
    for row_number, row in enumerate(rows, 1):
        for column_number, value in enumerate(row, 1):
            cell = sheet.cell(row_number, column_number, value)
            if isinstance(value, str):
                cell.data_type = "s"  # a string, even if it starts with "="
                cell.alignment = text_alignment
                width = min(len(value) + _COLUMN_PADDING_CHARACTERS, _MAX_COLUMN_WIDTH_CHARACTERS)
                dimensions = sheet.column_dimensions[cell.column_letter]
                dimensions.width = max(dimensions.width, width)
    sheet.freeze_panes = "A2"
    # After a write error, openpyxl would leave its archive open on the closed stream.
    buffer = io.BytesIO()
    workbook.save(buffer)
    stream.write(buffer.getvalue())
