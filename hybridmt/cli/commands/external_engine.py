"""The commands `mark` and `restore`, which run before and after an external NMT engine."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import hybridmt
from hybridmt.cli.file_arguments import FileRole, add_file_argument
from hybridmt.cli.options import (
    add_glossary_argument,
    add_glossary_encoding_argument,
    add_input_output_arguments,
    add_jsonl_argument,
    add_model_argument,
    add_threads_argument,
    open_model,
    read_glossary,
)
from hybridmt.cli.streams import transform_input_lines, write_lines
from hybridmt.cli.terminal_progress import TerminalProgress
from hybridmt.errors import InputError
from hybridmt.storage.outputs import open_protected_output, open_streaming_output


def add_mark_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `mark` to `parser`."""
    add_model_argument(parser)
    mode = parser.add_mutually_exclusive_group(required=True)
    add_file_argument(
        mode, FileRole.OUTPUT, "--terms", metavar="FILE", help="term file to write for 'restore'"
    )
    add_file_argument(
        mode,
        FileRole.OUTPUT,
        "--corpus",
        nargs=2,
        metavar=("SRC", "TGT"),
        help="instead of marking the input, write the marked training corpus to these files",
    )
    add_glossary_argument(parser)
    add_glossary_encoding_argument(parser)
    add_input_output_arguments(parser)
    add_threads_argument(parser)


def _write_marked_corpus(model: "hybridmt.Model", arguments: Namespace) -> None:
    source_path, target_path = arguments.corpus
    with (
        open_protected_output(source_path, overwrite=arguments.overwrite) as source_stream,
        open_protected_output(target_path, overwrite=arguments.overwrite) as target_stream,
    ):
        for source, target in model.marked_corpus():
            source_stream.write(f"{source}\n".encode())
            target_stream.write(f"{target}\n".encode())


def _mark_input(model: "hybridmt.Model", arguments: Namespace) -> None:
    glossary = read_glossary(arguments, model)
    model.mark([], glossary=glossary)  # Validates the glossary before the term file is replaced.
    # In a pipe, restore reads a line's terms as soon as the engine outputs that line. The term
    # file is therefore written in place, and flushed before each batch is passed on.
    with open_streaming_output(arguments.terms, overwrite=arguments.overwrite) as term_stream:

        def mark_batch(lines: list[str], first_line_number: int) -> Iterator[str]:
            marked_lines = model.mark(lines, glossary=glossary)
            write_lines(term_stream, (marked.to_json() for marked in marked_lines))
            return map(str, marked_lines)

        transform_input_lines(arguments, mark_batch)


def run_mark(arguments: Namespace) -> None:
    """Replace terms with placeholders, in the input or the corpus as `arguments` specifies."""
    with open_model(arguments) as model:
        if arguments.corpus:
            _write_marked_corpus(model, arguments)
        else:
            _mark_input(model, arguments)


def add_restore_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `restore` to `parser`."""
    add_model_argument(parser)
    add_file_argument(
        parser,
        FileRole.INPUT,
        "--terms",
        required=True,
        metavar="FILE",
        help="term file written by 'hybridmt mark'",
    )
    add_jsonl_argument(parser)
    add_input_output_arguments(parser)
    add_threads_argument(parser)


def _read_term_file(path: str) -> Iterator["hybridmt.Marked"]:
    """Yield the records of the term file `path`.

    The file is opened only when the first record is requested. In a pipe, `mark` has written it
    by then.
    """
    with Path(path).open("rb") as file:
        for line_number, line in enumerate(file, 1):
            try:
                yield hybridmt.Marked.from_json(line)
            except InputError as error:
                raise InputError(f"{path}, line {line_number}: {error}") from None


def run_restore(arguments: Namespace) -> None:
    """Restore the terms in the engine output that `arguments` names, and log each repair."""
    term_records = _read_term_file(arguments.terms)
    progress = TerminalProgress()
    mismatch = f"lines than {arguments.terms}; the engine must output one line per input line"

    def require_all_terms_used() -> None:
        if next(term_records, None) is not None:
            raise InputError(f"the input has fewer {mismatch}")

    with open_model(arguments) as model:

        def restore_batch(lines: list[str], first_line_number: int) -> Iterator[str]:
            marked_lines = list(islice(term_records, len(lines)))
            if len(marked_lines) < len(lines):
                raise InputError(f"the input has more {mismatch}")
            translations = model.restore(lines, marked_lines)
            for line_number, translation in enumerate(translations, first_line_number):
                if translation.repairs:
                    progress.note(f"line {line_number}: repaired: {', '.join(translation.repairs)}")
                yield translation.to_json() if arguments.jsonl else str(translation)

        transform_input_lines(arguments, restore_batch, require_all_terms_used)
