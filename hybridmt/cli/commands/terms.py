"""The command `terms`, which extracts a term list or a bilingual glossary."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import fields

from hybridmt.api.terms import ListedTerm, list_terms, resolve_term_languages
from hybridmt.cli.file_arguments import FileRole, add_file_argument
from hybridmt.cli.options import add_output_arguments, add_threads_argument
from hybridmt.cli.streams import get_stdout, is_standard_stream, write_lines
from hybridmt.formats.glossary_entries import FORCE
from hybridmt.formats.spreadsheets import format_tsv_row, write_rows
from hybridmt.formats.tbx import write_tbx
from hybridmt.storage.files import get_format_suffix
from hybridmt.terms.settings import DEFAULT_MIN_COUNT, DEFAULT_TERM_LIMIT

_BILINGUAL_COLUMNS = ("target", "confidence", "use")
_DECIMAL_DIGITS = 3


def add_terms_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `terms` to `parser`."""
    add_file_argument(
        parser,
        FileRole.INPUT,
        "source",
        help="raw text, or a bilingual file: TMX, XLIFF, PO, MO, TSV, CSV or XLSX",
    )
    add_file_argument(
        parser,
        FileRole.INPUT,
        "target",
        nargs="?",
        help="line-by-line translation of the raw text, for a bilingual glossary",
    )
    parser.add_argument(
        "--langs",
        dest="languages",
        nargs="+",
        metavar="LANG",
        help="source and target language codes (default: inferred from the files or their names)",
    )
    parser.add_argument("--tokenized", action="store_true", help="the text is already tokenized")
    parser.add_argument(
        "--limit", type=int, default=DEFAULT_TERM_LIMIT, metavar="N", help="maximum number of terms"
    )
    parser.add_argument(
        "--min-count",
        type=int,
        default=DEFAULT_MIN_COUNT,
        metavar="N",
        help="minimum frequency of a term",
    )
    add_output_arguments(parser)
    add_threads_argument(parser)


def _create_table(terms: Sequence[ListedTerm], is_bilingual: bool) -> list[Sequence[str | float]]:
    """Return a header row and a row for each of `terms`."""
    columns = [field.name for field in fields(ListedTerm)]
    if not is_bilingual:
        columns = [name for name in columns if name not in _BILINGUAL_COLUMNS]
    table: list[Sequence[str | float]] = [columns]
    for term in terms:
        cells = [getattr(term, name) for name in columns]
        table.append(
            [round(cell, _DECIMAL_DIGITS) if isinstance(cell, float) else cell for cell in cells]
        )
    return table


def run_terms(arguments: Namespace) -> None:
    """Write the terms of the text in `arguments`, in the format of the output's suffix."""
    languages = resolve_term_languages(
        arguments.source,
        arguments.target,
        arguments.languages,
        arguments.tokenized,
        arguments.encoding,
    )
    terms = list_terms(
        arguments.source,
        arguments.target,
        languages=arguments.languages,
        tokenized=arguments.tokenized,
        limit=arguments.limit,
        min_count=arguments.min_count,
        encoding=arguments.encoding,
        threads=arguments.threads,
    )
    table = _create_table(terms, is_bilingual=len(languages) == 2)
    if is_standard_stream(arguments.output):
        write_lines(get_stdout(), map(format_tsv_row, table))
    elif get_format_suffix(arguments.output) == ".tbx":
        concepts = (
            (
                [term.source, term.target] if term.target else [term.source],
                term.example,
                term.use or FORCE,
            )
            for term in terms
        )
        write_tbx(arguments.output, languages, concepts, overwrite=arguments.overwrite)
    else:
        write_rows(arguments.output, table, overwrite=arguments.overwrite)
