"""The commands `compare`, `sheets` and `tally`: automatic and human evaluation of systems."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import hybridmt
from hybridmt.cli.file_arguments import FileRole, add_file_argument
from hybridmt.cli.options import (
    add_encoding_argument,
    add_glossary_argument,
    add_glossary_encoding_argument,
    add_model_argument,
    add_output_directory_arguments,
    add_overwrite_argument,
    add_runtime_arguments,
    open_model,
    parse_name_list,
    read_glossary,
)
from hybridmt.cli.terminal_progress import TerminalProgress
from hybridmt.errors import InputError
from hybridmt.evaluation.human import DEFAULT_SAMPLE_SIZE, JUDGMENT_SCALES, tally, write_sheet
from hybridmt.evaluation.report import format_score_table


def _parse_named_outputs(values: list[str]) -> dict[str, str]:
    """Return the paths in `values`, each `[NAME=]FILE`, by name. The default is the file name."""
    paths_by_name = {}
    for value in values:
        name, _, path = value.rpartition("=")
        if Path(value).exists():  # The "=" is part of the path.
            name = ""
            path = value
        name = name or "_".join(Path(path).name.split())
        if name in paths_by_name:
            raise InputError(f"two outputs have the name {name!r}; use --output NAME=FILE")
        paths_by_name[name] = path
    return paths_by_name


def add_compare_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `compare` to `parser`."""
    add_model_argument(parser)
    add_file_argument(
        parser,
        FileRole.INPUT,
        "source",
        help="raw source text, or a bilingual file: TMX, XLIFF, PO, MO, TSV, CSV or XLSX",
    )
    reference_argument = add_file_argument(
        parser,
        FileRole.INPUT,
        "reference",
        metavar="[reference]",
        help="reference translation, unless the source is a bilingual file",
    )
    # With nargs="?", argparse would reject an option between the two positional arguments.
    reference_argument.required = False
    add_output_directory_arguments(
        parser, "directory for report.html, report.json and each system's translations"
    )
    parser.add_argument(
        "--systems",
        type=parse_name_list,
        metavar="A,B",
        help="systems to score; may be '' (default: all trained systems)",
    )
    add_file_argument(
        parser,
        FileRole.DELEGATED_INPUT,
        "--output",
        dest="outputs",
        action="append",
        metavar="[NAME=]FILE",
        help="another tool's translation, as plain text or as a .jsonl file written by --jsonl;"
        " may be repeated",
    )
    parser.add_argument(
        "--baseline",
        metavar="NAME",
        help="system that p-values refer to (default: bpe, nmt or the first)",
    )
    casing = parser.add_mutually_exclusive_group()
    casing.add_argument(
        "--lowercase", action="store_true", help="ignore case in BLEU, chrF and TER"
    )
    casing.add_argument("--cased", action="store_true", help="score case-sensitively (the default)")
    parser.add_argument("--seed", type=int, default=1, help="random seed for bootstrap resampling")
    add_glossary_argument(parser)
    add_glossary_encoding_argument(parser)
    add_encoding_argument(parser)
    add_runtime_arguments(parser)


def run_compare(arguments: Namespace) -> None:
    """Write the report that `arguments` specifies, and print its table of scores."""
    with open_model(arguments) as model:
        report = hybridmt.compare(
            model,
            arguments.source,
            arguments.reference,
            arguments.out,
            systems=arguments.systems,
            outputs=_parse_named_outputs(arguments.outputs or []),
            glossary=read_glossary(arguments, model),
            baseline=arguments.baseline,
            lowercase=arguments.lowercase,
            seed=arguments.seed,
            encoding=arguments.encoding,
            overwrite=arguments.overwrite,
            progress=TerminalProgress(),
        )
    print(format_score_table(report))


def add_sheets_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `sheets` to `parser`."""
    add_file_argument(
        parser, FileRole.DELEGATED_INPUT, "report", help="directory written by 'hybridmt compare'"
    )
    parser.add_argument(
        "--kind", required=True, choices=list(JUDGMENT_SCALES), help="kind of judgment"
    )
    add_file_argument(
        parser,
        FileRole.DELEGATED_OUTPUT,
        "--sheet",
        required=True,
        metavar="FILE",
        help="sheet to write for the judges: .xlsx, .csv or .tsv",
    )
    add_file_argument(
        parser,
        FileRole.DELEGATED_OUTPUT,
        "--key",
        required=True,
        metavar="FILE",
        help="key to write, which maps rows to systems; do not give it to the judges",
    )
    add_overwrite_argument(parser, "replace an existing sheet or key")
    parser.add_argument(
        "--systems",
        type=parse_name_list,
        metavar="A,B",
        help="systems to evaluate (default: all in the report)",
    )
    parser.add_argument(
        "--baseline", metavar="NAME", help="baseline for --kind pairwise (default: the report's)"
    )
    parser.add_argument(
        "--size",
        type=int,
        default=DEFAULT_SAMPLE_SIZE,
        metavar="N",
        help="number of sentences or unknown words to sample",
    )
    parser.add_argument("--seed", type=int, default=1, help="random seed for sampling and order")


def run_sheets(arguments: Namespace) -> None:
    """Write the evaluation sheet and the key that `arguments` specifies."""
    row_count = write_sheet(
        arguments.report,
        arguments.kind,
        arguments.sheet,
        arguments.key,
        systems=arguments.systems,
        baseline=arguments.baseline,
        size=arguments.size,
        seed=arguments.seed,
        overwrite=arguments.overwrite,
    )
    TerminalProgress().note(f"{arguments.sheet} has {row_count:,} rows to judge.")


def add_tally_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `tally` to `parser`."""
    add_file_argument(
        parser, FileRole.INPUT, "sheet", nargs="+", help="each judge's completed copy of the sheet"
    )
    add_file_argument(
        parser,
        FileRole.INPUT,
        "--key",
        required=True,
        metavar="FILE",
        help="key written by 'hybridmt sheets'",
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    add_encoding_argument(parser)


def _format_tally(result: dict[str, Any]) -> str:
    """Return the `result` of `tally` as a line for each system and a summary line."""
    name_width = max(map(len, result["systems"]))
    lines = []
    for name, scores in result["systems"].items():
        counts = ", ".join(f"{rating}: {count}" for rating, count in scores["marks"].items())
        lines.append(
            f"{name:{name_width}}{scores['score']:9.2f}  from {scores['judged']} ({counts})"
        )
    summary = f"Rows not judged: {result['not_judged']}."
    if result["kind"] == "pairwise":
        summary = f"Against {result['baseline']}. {summary}"
    return "\n".join([*lines, summary])


def run_tally(arguments: Namespace) -> None:
    """Print the scores of the completed sheets in `arguments`."""
    result = tally(arguments.key, arguments.sheet, arguments.encoding)
    print(json.dumps(result, indent=1) if arguments.json else _format_tally(result))
