"""The commands `train` and `tune`."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields, is_dataclass, replace
from typing import Any

import hybridmt
from hybridmt.cli.file_arguments import FileRole, add_file_argument
from hybridmt.cli.options import (
    add_dictionary_argument,
    add_encoding_argument,
    add_glossary_encoding_argument,
    add_output_arguments,
    add_overwrite_argument,
    add_runtime_arguments,
    add_text_argument,
    add_threads_argument,
    create_runtime,
    parse_name_list,
)
from hybridmt.cli.streams import open_output
from hybridmt.cli.terminal_progress import TerminalProgress
from hybridmt.nmt.settings import ARCHITECTURES
from hybridmt.pipeline.settings import DEFAULT_MINUTES, PRESETS, TrainSettings
from hybridmt.smt.settings import DEFAULT_TUNING_ROUNDS
from hybridmt.systems.registry import SYSTEM_NAMES
from hybridmt.terms.settings import SELECTION_METHODS


def _add_data_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("data")
    add_file_argument(
        group,
        FileRole.INPUT,
        "--dev",
        nargs=2,
        metavar=("SRC", "TGT"),
        help="development set (default: held out from the corpus)",
    )
    add_file_argument(
        group,
        FileRole.INPUT,
        "--dev-file",
        nargs=1,
        dest="dev",
        metavar="FILE",
        help="development set as a bilingual file",
    )
    group.add_argument(
        "--langs",
        dest="languages",
        nargs=2,
        metavar=("SRC", "TGT"),
        help="language codes (default: inferred from the files or their names, as in train.zh.xz)",
    )
    group.add_argument(
        "--tokenized",
        action="store_true",
        default=None,
        help="the text is already tokenized; keep its tokens and case",
    )
    add_file_argument(
        group,
        FileRole.INPUT,
        "--alignment",
        metavar="FILE",
        help="word alignment to use instead of computing one; implies --tokenized",
    )
    add_file_argument(
        group,
        FileRole.INPUT,
        "--moses-ini",
        metavar="FILE",
        help="SMT model to use instead of training one",
    )


def _add_network_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "network",
        "Unspecified values are derived from the corpus and the time limit."
        " --config has more settings.",
    )
    group.add_argument(
        "--arch", choices=ARCHITECTURES, help=f"architecture (default: {ARCHITECTURES[0]})"
    )
    group.add_argument("--epochs", type=int, metavar="N", help="maximum passes over the corpus")
    group.add_argument(
        "--updates", type=int, metavar="N", help="exact number of updates for each network"
    )
    group.add_argument("--merges", type=int, metavar="N", help="number of BPE merge operations")
    add_file_argument(
        group,
        FileRole.INPUT,
        "--bpe-codes",
        metavar="FILE",
        help="subword-nmt codes file to use instead of learning the merges",
    )


def _add_term_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("terms", "Unspecified values are derived from the corpus.")
    group.add_argument(
        "--selection",
        choices=SELECTION_METHODS,
        help="term selection method; paper is the unmodified rule of Long et al.",
    )
    group.add_argument(
        "--vocabulary-size",
        type=int,
        metavar="N",
        help="size of the network's word vocabulary in each language",
    )
    group.add_argument(
        "--stop-words",
        type=int,
        metavar="N",
        help="number of most frequent words that are excluded from terms",
    )
    group.add_argument(
        "--entropy-bound",
        type=float,
        metavar="X",
        help="branching entropy threshold: 0 to 1 for --selection edges, in bits for paper",
    )
    group.add_argument(
        "--max-term-length", type=int, metavar="N", help="maximum term length in words"
    )


def add_train_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `train` to `parser`.

    An option that is also a setting has the setting's name as its `dest`, and the default None.
    """
    add_file_argument(
        parser,
        FileRole.INPUT,
        "files",
        nargs="+",
        metavar="FILE",
        help="a source text and its line-by-line translation, or bilingual files: TMX, XLIFF, PO,"
        " MO, TSV, CSV or XLSX",
    )
    add_file_argument(
        parser,
        FileRole.DELEGATED_OUTPUT,
        "--model",
        required=True,
        metavar="DIR",
        help="model directory to create, resume or update",
    )
    add_overwrite_argument(
        parser, "allow this run to discard a trained network or to replace the model's corpus"
    )
    add_file_argument(
        parser,
        FileRole.INPUT,
        "--config",
        metavar="FILE",
        help="TOML settings file; command-line options take precedence",
    )
    parser.add_argument(
        "--preset", choices=PRESETS, help="use the settings of Long et al. as defaults"
    )
    parser.add_argument(
        "--systems",
        type=parse_name_list,
        metavar="A,B",
        help=f"systems to train, among {', '.join(SYSTEM_NAMES)}"
        f" (default: {','.join(TrainSettings.systems)})",
    )
    parser.add_argument(
        "--base",
        metavar="MODEL",
        help="Hugging Face model to fine-tune as the system pretrained, in place of hybrid: a hub"
        " name, a directory, or auto for OPUS-MT",
    )
    parser.add_argument(
        "--minutes",
        type=float,
        metavar="N",
        help=f"time limit of the whole run (default: {DEFAULT_MINUTES:g}, or none with --epochs or"
        " --updates)",
    )
    parser.add_argument("--seed", type=int, help=f"random seed (default: {TrainSettings.seed})")
    add_dictionary_argument(parser)
    add_glossary_encoding_argument(parser)
    add_encoding_argument(parser)
    parser.set_defaults(encoding=None)
    add_runtime_arguments(parser)
    _add_data_arguments(parser)
    _add_network_arguments(parser)
    _add_term_arguments(parser)


def _override_settings(settings: Any, arguments: Namespace) -> Any:
    """Return the nested dataclass `settings` with each field that `arguments` sets replaced."""
    changes = {}
    for field in fields(settings):
        current_value = getattr(settings, field.name)
        new_value = getattr(arguments, field.name, None)
        if is_dataclass(current_value):
            changes[field.name] = _override_settings(current_value, arguments)
        elif new_value is not None:
            changes[field.name] = tuple(new_value) if isinstance(new_value, list) else new_value
    return replace(settings, **changes)


def run_train(arguments: Namespace) -> None:
    """Train the model that `arguments` specifies, or under torchrun assist the first process."""
    runtime = create_runtime(arguments)
    if hybridmt.assist(runtime):
        return
    settings = hybridmt.read_settings(arguments.config) if arguments.config else TrainSettings()
    model = hybridmt.train(
        *arguments.files,
        directory=arguments.model,
        dev=tuple(arguments.dev) if arguments.dev else None,
        settings=_override_settings(settings, arguments),
        runtime=runtime,
        progress=TerminalProgress(),
        overwrite=arguments.overwrite,
        config_path=arguments.config,
    )
    model.close()


def add_tune_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `tune` to `parser`."""
    add_text_argument(parser, "source", "tokenized source text of the development set")
    add_text_argument(parser, "reference", "tokenized reference translation")
    add_file_argument(
        parser,
        FileRole.MOSES_INI_INPUT,
        "-f",
        "--moses-ini",
        required=True,
        metavar="FILE",
        help="moses.ini to tune; the output is a copy with the tuned weights",
    )
    parser.add_argument(
        "--rounds",
        type=int,
        default=DEFAULT_TUNING_ROUNDS,
        metavar="N",
        help="iterations of decoding and optimization",
    )
    parser.add_argument(
        "--seed", type=int, default=TrainSettings.seed, help="random seed for the optimizer"
    )
    add_output_arguments(parser)
    add_threads_argument(parser)


def run_tune(arguments: Namespace) -> None:
    """Tune the moses.ini in `arguments`, and write it with the new weights."""
    # Imported here, so that `train --help` does not load NumPy.
    from hybridmt.formats.corpus import read_parallel
    from hybridmt.formats.moses_ini import MosesIni
    from hybridmt.smt.from_ini import load_ini
    from hybridmt.smt.tuning import tune

    sources, references = read_parallel(arguments.source, arguments.reference, arguments.encoding)
    ini = MosesIni.read(arguments.moses_ini)
    threads = create_runtime(arguments).threads
    progress = TerminalProgress()
    with progress.task("Tuning") as report_progress:
        result = tune(
            load_ini(ini, arguments.encoding),
            sources,
            references,
            rounds=arguments.rounds,
            threads=threads,
            seed=arguments.seed,
            report_progress=report_progress,
        )
    progress.note(f"Dev BLEU went from {result.initial_bleu:.2f} to {result.bleu:.2f}.")
    with open_output(arguments.output, overwrite=arguments.overwrite) as stream:
        stream.write(ini.format_with_weights(result.model.weights).encode())
