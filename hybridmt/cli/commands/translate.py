"""The commands `translate`, `tokenize`, `detokenize` and `export`, which use a trained model."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields

import hybridmt
from hybridmt.cli.file_arguments import FileRole, add_file_argument
from hybridmt.cli.options import (
    add_encoding_argument,
    add_glossary_argument,
    add_glossary_encoding_argument,
    add_input_output_arguments,
    add_jsonl_argument,
    add_model_argument,
    add_model_or_base_arguments,
    add_output_directory_arguments,
    add_overwrite_argument,
    add_runtime_arguments,
    add_scheduler_argument,
    add_threads_argument,
    open_model,
    open_model_or_base,
    read_glossary,
)
from hybridmt.cli.streams import (
    get_stdout,
    is_standard_stream,
    prepare_stdin,
    transform_input_lines,
)
from hybridmt.cli.terminal_progress import TerminalProgress
from hybridmt.documents.settings import FileSettings
from hybridmt.errors import IncompleteError
from hybridmt.formats.registry import DOCUMENT_TYPES
from hybridmt.storage.files import read_lines
from hybridmt.systems.settings import FLOWS, SPEED_PRESETS


def _add_document_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("documents")
    group.add_argument(
        "--format",
        choices=list(DOCUMENT_TYPES),
        help="format of the input (default: inferred from each file's suffix)",
    )
    group.add_argument(
        "--xpath",
        metavar="XPATH",
        help="elements to translate, in XML other than XLIFF, TMX and patent publications",
    )
    group.add_argument(
        "--keep", metavar="XPATH", help="elements within those of --xpath to leave untranslated"
    )


def add_translation_arguments(parser: ArgumentParser) -> None:
    """Add to `parser` the fields of `FileSettings` that determine how one segment is translated."""
    parser.add_argument(
        "--system", metavar="NAME", help="system to use (default: the best on the development set)"
    )
    add_glossary_argument(parser)
    add_glossary_encoding_argument(parser)
    add_file_argument(
        parser,
        FileRole.INPUT,
        "--memory",
        dest="memories",
        action="extend",
        nargs="+",
        default=[],
        metavar="FILE",
        help="translation memories, in any format that train reads; they outrank the model's own",
    )
    parser.add_argument(
        "--no-memory",
        dest="use_model_memory",
        action="store_false",
        help="do not use the model's corpus and updates as a translation memory",
    )
    parser.add_argument(
        "--keep-numbers",
        action="store_true",
        help="keep numbers as typed, instead of writing them in the target language's format",
    )
    parser.add_argument(
        "--flow",
        choices=FLOWS,
        help="source of the placeholder system's term translations, or rerank to let the network"
        " only rerank SMT translations (default: the best on the development set)",
    )
    parser.add_argument(
        "--speed",
        choices=SPEED_PRESETS,
        default=FileSettings.speed,
        help="trade-off between quality and speed",
    )
    parser.add_argument(
        "--beam", type=int, metavar="N", help="beam size (default: 4, or 1 with --speed fast)"
    )


def add_translate_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `translate` to `parser`. They include every field of `FileSettings`."""
    add_model_or_base_arguments(parser)
    add_file_argument(
        parser,
        FileRole.DELEGATED_INPUT,
        "-i",
        "--input",
        allows_standard_stream=True,
        metavar="PATH",
        help="input file or directory (default: stdin)",
    )
    add_file_argument(
        parser,
        FileRole.DELEGATED_OUTPUT,
        "-o",
        "--output",
        allows_standard_stream=True,
        metavar="PATH",
        help="output file or directory (default: stdout)",
    )
    add_overwrite_argument(
        parser,
        "replace the existing translations in a document, and output files that hybridmt did not"
        " write or that were edited",
    )
    add_encoding_argument(parser)
    add_jsonl_argument(parser)
    add_file_argument(
        parser,
        FileRole.DELEGATED_OUTPUT,
        "--report",
        metavar="FILE",
        help="list the segments that fail a check, have terms to review or have a memory match: an"
        " HTML page if FILE ends in .html, and otherwise JSON lines",
    )
    add_translation_arguments(parser)
    parser.add_argument(
        "--consistent",
        action="store_true",
        help="treat the input as one document, in which each term has a single translation",
    )
    add_runtime_arguments(parser)
    add_scheduler_argument(parser)
    _add_document_arguments(parser)


def run_translate(arguments: Namespace) -> None:
    """Translate the input that `arguments` names. Raises IncompleteError if any part failed."""
    progress = TerminalProgress()
    source = prepare_stdin() if is_standard_stream(arguments.input) else arguments.input
    target = get_stdout() if is_standard_stream(arguments.output) else arguments.output
    values = {field.name: getattr(arguments, field.name) for field in fields(FileSettings)}
    with open_model_or_base(arguments) as model:
        values["glossary"] = read_glossary(arguments, model)
        summary = hybridmt.translate_files(
            model,
            source,
            target,
            FileSettings(**values),
            progress,
            protected_paths=[arguments.glossary],
        )
    if summary.resumed_file_count:
        progress.note(f"Files completed by an earlier run: {summary.resumed_file_count:,}.")
    if summary.preserved_segment_count:
        progress.note(
            f"Existing translations that were kept: {summary.preserved_segment_count:,};"
            " --overwrite replaces them."
        )
    if summary.match_counts:
        match_counts = (f"{kind} {count:,}" for kind, count in summary.match_counts.most_common())
        progress.note(
            f"Memory matches: {summary.match_counts.total():,} of"
            f" {summary.translated_segment_count:,} translated ({', '.join(match_counts)})."
        )
    if summary.flagged_segment_count:
        counts = summary.failed_check_counts.most_common()
        progress.note(
            f"Segments that fail a check: {summary.flagged_segment_count:,} of"
            f" {summary.translated_segment_count:,} translated"
            f" ({', '.join(f'{check} {count:,}' for check, count in counts)});"
            f" {arguments.report or '--report FILE'} lists them."
        )
    if summary.failures:
        raise IncompleteError(
            f"segments or files that failed, as reported above: {len(summary.failures):,};"
            " all others were translated"
        )


def add_tokenize_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `tokenize` to `parser`."""
    add_model_argument(parser)
    add_input_output_arguments(parser)
    add_threads_argument(parser)


def run_tokenize(arguments: Namespace) -> None:
    """Tokenize the source text that `arguments` names."""
    with open_model(arguments) as model:
        transform_input_lines(arguments, lambda lines, _: model.tokenize(lines))


def add_detokenize_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `detokenize` to `parser`."""
    add_model_argument(parser)
    add_file_argument(
        parser,
        FileRole.TEXT_INPUT,
        "--source",
        metavar="FILE",
        help="raw source text, from which the case of names and identifiers is copied",
    )
    add_input_output_arguments(parser)
    add_threads_argument(parser)


def run_detokenize(arguments: Namespace) -> None:
    """Recase and detokenize the target text that `arguments` names."""
    sources = read_lines(arguments.source, arguments.encoding) if arguments.source else None
    with open_model(arguments) as model:

        def detokenize_batch(lines: list[str], first_line_number: int) -> list[str]:
            if sources is None:
                return model.detokenize(lines)
            start = first_line_number - 1
            return model.detokenize(lines, sources[start : start + len(lines)])

        transform_input_lines(arguments, detokenize_batch)


def add_export_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `export` to `parser`."""
    add_model_argument(parser)
    add_output_directory_arguments(parser, "directory for moses.ini and the files that it names")


def run_export(arguments: Namespace) -> None:
    """Export the model in `arguments` for Moses, and print the path of its moses.ini."""
    with hybridmt.load(arguments.model) as model:
        print(model.export(arguments.out, overwrite=arguments.overwrite))
