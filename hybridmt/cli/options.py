"""The arguments that several commands share, and the objects that are built from them."""

from argparse import ArgumentParser, Namespace, _ArgumentGroup

import hybridmt
from hybridmt.cli.file_arguments import FileRole, add_file_argument
from hybridmt.cli.terminal_progress import TerminalProgress
from hybridmt.errors import InputError
from hybridmt.runtime.garbage_collection import freeze_startup_objects
from hybridmt.runtime.settings import Runtime


def parse_name_list(text: str) -> list[str]:
    """Return the non-empty, comma-separated names in `text`."""
    return [name.strip() for name in text.split(",") if name.strip()]


def add_text_argument(parser: ArgumentParser, name: str, description: str) -> None:
    """Add the positional argument `name`, a plain text file, with `description` as its help."""
    add_file_argument(parser, FileRole.TEXT_INPUT, name, help=description)


def add_encoding_argument(parser: ArgumentParser) -> None:
    """Add --encoding to `parser`."""
    parser.add_argument(
        "--encoding", default="utf-8", help="encoding of the input; the output is always UTF-8"
    )


def add_overwrite_argument(
    parser: ArgumentParser,
    description: str = "replace an output file that hybridmt did not write, or that was edited",
) -> None:
    """Add --overwrite to `parser`, with `description` as its help."""
    parser.add_argument("--overwrite", action="store_true", help=description)


def add_output_arguments(parser: ArgumentParser) -> None:
    """Add --output, --overwrite and --encoding to `parser`."""
    add_file_argument(
        parser,
        FileRole.OUTPUT,
        "-o",
        "--output",
        allows_standard_stream=True,
        metavar="FILE",
        help="output file (default: stdout)",
    )
    add_overwrite_argument(parser)
    add_encoding_argument(parser)


def add_input_output_arguments(parser: ArgumentParser) -> None:
    """Add --input, which is plain text, and the arguments of `add_output_arguments` to `parser`."""
    add_file_argument(
        parser,
        FileRole.TEXT_INPUT,
        "-i",
        "--input",
        allows_standard_stream=True,
        metavar="FILE",
        help="input file (default: stdin)",
    )
    add_output_arguments(parser)


def add_output_directory_arguments(parser: ArgumentParser, description: str) -> None:
    """Add --out, with `description` as its help, and --overwrite to `parser`."""
    add_file_argument(
        parser, FileRole.DELEGATED_OUTPUT, "--out", required=True, metavar="DIR", help=description
    )
    add_overwrite_argument(parser)


def add_threads_argument(parser: ArgumentParser) -> None:
    """Add --threads to `parser`, and the other defaults that `create_runtime` reads."""
    parser.add_argument(
        "--threads", type=int, default=Runtime().threads, metavar="N", help="CPU cores to use"
    )
    parser.set_defaults(device=Runtime.device, moses_bin=None)


def add_runtime_arguments(parser: ArgumentParser) -> None:
    """Add --device, --threads and --moses-bin to `parser`."""
    parser.add_argument(
        "--device", default=Runtime.device, help="device for networks: auto, cpu, cuda or cuda:N"
    )
    add_threads_argument(parser)
    parser.add_argument(
        "--moses-bin",
        metavar="PROGRAM",
        help="moses or moses2 executable to run instead of the embedded decoder",
    )


def add_model_argument(parser: ArgumentParser | _ArgumentGroup, *, required: bool = True) -> None:
    """Add --model to `parser`. It is optional if `required` is false."""
    add_file_argument(
        parser,
        FileRole.MODEL_INPUT,
        "--model",
        required=required,
        metavar="DIR",
        help="model directory created by 'hybridmt train'",
    )


def add_model_or_base_arguments(parser: ArgumentParser) -> None:
    """Add --model, and its alternative --base with --langs, to `parser`."""
    group = parser.add_mutually_exclusive_group(required=True)
    add_model_argument(group, required=False)
    group.add_argument(
        "--base",
        metavar="MODEL",
        help="Hugging Face model to use untrained, instead of --model: a hub name, a directory, or"
        " auto for OPUS-MT",
    )
    parser.add_argument(
        "--langs", dest="languages", nargs=2, metavar=("SRC", "TGT"), help="languages of --base"
    )


def add_glossary_argument(parser: ArgumentParser) -> None:
    """Add --glossary to `parser`."""
    add_file_argument(
        parser,
        FileRole.INPUT,
        "--glossary",
        metavar="FILE",
        help="terms and their required translations: TSV, CSV, XLSX or TBX",
    )


def add_dictionary_argument(parser: ArgumentParser) -> None:
    """Add --dictionary to `parser`. Its paths are stored as `dictionaries`."""
    add_file_argument(
        parser,
        FileRole.INPUT,
        "--dictionary",
        dest="dictionaries",
        action="append",
        metavar="FILE",
        help="translations of unknown words, in a glossary format; may be repeated",
    )


def add_glossary_encoding_argument(parser: ArgumentParser) -> None:
    """Add --glossary-encoding to `parser`."""
    parser.add_argument(
        "--glossary-encoding",
        metavar="ENCODING",
        help="encoding of glossaries and dictionaries (default: the value of --encoding)",
    )


def add_scheduler_argument(parser: ArgumentParser) -> None:
    """Add --scheduler to `parser`."""
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler"
    )


def add_jsonl_argument(parser: ArgumentParser) -> None:
    """Add --jsonl to `parser`."""
    parser.add_argument(
        "--jsonl", action="store_true", help="write JSON Lines, with a report on each term"
    )


def create_runtime(arguments: Namespace) -> Runtime:
    """Return the runtime settings in `arguments`."""
    return Runtime(arguments.device, arguments.threads, arguments.moses_bin)


def open_model(arguments: Namespace) -> "hybridmt.Model":
    """Open the model that `arguments` names. The caller closes it."""
    with freeze_startup_objects():  # the first use of `hybridmt.load` imports most of the library
        return hybridmt.load(arguments.model, create_runtime(arguments))


def open_model_or_base(arguments: Namespace) -> "hybridmt.Model":
    """Open the model or the untrained base that `arguments` names. The caller closes it."""
    if arguments.base is None:
        if arguments.languages:
            raise InputError("--langs requires --base; a trained --model has its own languages")
        return open_model(arguments)
    with freeze_startup_objects():
        return hybridmt.load_base(
            arguments.base, arguments.languages or (), create_runtime(arguments), TerminalProgress()
        )


def get_glossary_encoding(arguments: Namespace) -> str:
    """Return the encoding of the glossaries and dictionaries in `arguments`."""
    encoding: str = arguments.glossary_encoding or arguments.encoding
    return encoding


def read_glossary(
    arguments: Namespace, model: "hybridmt.Model | None"
) -> "hybridmt.Glossary | None":
    """Read the glossary that `arguments` names, if any, in the languages of `model`, if any."""
    if not arguments.glossary:
        return None
    languages = () if model is None else model.languages
    return hybridmt.Glossary.read(arguments.glossary, get_glossary_encoding(arguments), languages)
