"""The commands that run one step of phrase-based training on tokenized text."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hybridmt.cli.file_arguments import FileRole, add_file_argument
from hybridmt.cli.options import (
    add_encoding_argument,
    add_input_output_arguments,
    add_output_arguments,
    add_output_directory_arguments,
    add_text_argument,
    add_threads_argument,
    create_runtime,
)
from hybridmt.cli.streams import open_output, read_input_batches, write_lines
from hybridmt.errors import InputError, ModelError
from hybridmt.lm.estimation import DEFAULT_LM_ORDER
from hybridmt.ngrams.index import DEFAULT_MAX_PHRASE_LENGTH as DEFAULT_MAX_INDEXED_LENGTH
from hybridmt.ngrams.index import NgramIndex, PhraseStats
from hybridmt.pipeline import steps
from hybridmt.smt.phrases import DEFAULT_MAX_PHRASE_LENGTH
from hybridmt.smt.symmetrize import DEFAULT_HEURISTIC, HEURISTICS
from hybridmt.text.characters import normalize_text


def _add_parallel_text_arguments(parser: ArgumentParser) -> None:
    add_text_argument(parser, "source", "tokenized source text")
    add_text_argument(parser, "target", "tokenized target text, line by line")


def _add_heuristic_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--heuristic",
        choices=HEURISTICS,
        default=DEFAULT_HEURISTIC,
        metavar="NAME",
        help=f"symmetrization heuristic: one of {', '.join(HEURISTICS)}",
    )


def add_entropy_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `entropy` to `parser`."""
    add_text_argument(parser, "corpus", "tokenized text, or the directory of a saved index")
    add_file_argument(
        parser,
        FileRole.DELEGATED_OUTPUT,
        "--save",
        metavar="DIR",
        help="save the index to this directory, which may hold only an earlier index",
    )
    parser.add_argument(
        "--max-length",
        type=int,
        default=DEFAULT_MAX_INDEXED_LENGTH,
        metavar="N",
        help="maximum length of indexed phrases in words; raised if the input has a longer phrase",
    )
    add_input_output_arguments(parser)


def _require_index_directory(path: Path) -> None:
    """Raise InputError unless `path` is absent, an empty directory or a saved index."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    try:
        NgramIndex.load(path, verify_files=False)
    except (ModelError, KeyError, NotADirectoryError):
        raise InputError(
            f"--save {path} exists and is not a saved index; specify a new directory"
        ) from None


def _format_phrase_statistics(phrase: str, statistics: PhraseStats) -> str:
    """Return the output line for `phrase`, which is blank if `phrase` is."""
    if not phrase:
        return ""
    count, left_entropy, right_entropy = statistics
    return f"{phrase}\t{count}\t{left_entropy:.6f}\t{right_entropy:.6f}"


def run_entropy(arguments: Namespace) -> None:
    """Write the frequency and entropies of each input phrase in the corpus of `arguments`."""
    if arguments.save:
        _require_index_directory(Path(arguments.save))
    phrases: list[str] = []
    is_save_only = arguments.save and arguments.input is None and sys.stdin.isatty()
    if not is_save_only:
        for lines in read_input_batches(arguments.input, arguments.encoding):
            phrases.extend(" ".join(normalize_text(line).split()) for line in lines)
    max_length = max([arguments.max_length, *(len(phrase.split()) for phrase in phrases)])
    index = steps.open_index(arguments.corpus, max_length, arguments.encoding)
    if arguments.save:
        index.save(arguments.save)
    statistics = steps.phrase_stats(index, phrases)
    with open_output(arguments.output, overwrite=arguments.overwrite) as stream:
        write_lines(stream, map(_format_phrase_statistics, phrases, statistics))


def add_align_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `align` to `parser`."""
    _add_parallel_text_arguments(parser)
    _add_heuristic_argument(parser)
    parser.add_argument("--seed", type=int, default=1, help="random seed for the Gibbs sampler")
    add_output_arguments(parser)
    add_threads_argument(parser)


def run_align(arguments: Namespace) -> None:
    """Write the symmetrized word alignment of the parallel text in `arguments`."""
    alignment = steps.align_files(
        arguments.source,
        arguments.target,
        arguments.heuristic,
        seed=arguments.seed,
        encoding=arguments.encoding,
        threads=create_runtime(arguments).threads,
    )
    with open_output(arguments.output, overwrite=arguments.overwrite) as stream:
        stream.write(alignment.to_text())


def add_symmetrize_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `symmetrize` to `parser`."""
    add_text_argument(parser, "forward", "source-target links, at most one per target word")
    add_text_argument(parser, "reverse", "source-target links, at most one per source word")
    _add_heuristic_argument(parser)
    add_output_arguments(parser)


def run_symmetrize(arguments: Namespace) -> None:
    """Write the combination of the two word alignments in `arguments`."""
    alignment = steps.symmetrize_files(
        arguments.forward, arguments.reverse, arguments.heuristic, encoding=arguments.encoding
    )
    with open_output(arguments.output, overwrite=arguments.overwrite) as stream:
        stream.write(alignment.to_text())


def add_phrases_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `phrases` to `parser`."""
    _add_parallel_text_arguments(parser)
    add_text_argument(parser, "alignment", "word alignment, as 'hybridmt align' writes it")
    add_output_directory_arguments(parser, "directory for the tables")
    parser.add_argument(
        "--max-length",
        type=int,
        default=DEFAULT_MAX_PHRASE_LENGTH,
        metavar="N",
        help="maximum phrase length in words",
    )
    add_encoding_argument(parser)


def run_phrases(arguments: Namespace) -> None:
    """Write Moses's tables for the aligned corpus in `arguments`."""
    steps.extract_files(
        arguments.source,
        arguments.target,
        arguments.alignment,
        arguments.out,
        max_length=arguments.max_length,
        encoding=arguments.encoding,
        overwrite=arguments.overwrite,
    )


def add_lm_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `lm` to `parser`."""
    add_text_argument(parser, "text", "tokenized text")
    parser.add_argument(
        "--order", type=int, default=DEFAULT_LM_ORDER, metavar="N", help="maximum n-gram order"
    )
    add_output_arguments(parser)


def run_lm(arguments: Namespace) -> None:
    """Write the language model of the text in `arguments` in ARPA format."""
    with open_output(arguments.output, overwrite=arguments.overwrite) as stream:
        steps.estimate_file(arguments.text, stream, arguments.order, encoding=arguments.encoding)
