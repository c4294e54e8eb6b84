"""The commands `markup`, `fill` and `analyze`, which process a Moses decoder's input and output."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import hybridmt
from hybridmt.cli.file_arguments import FileRole, add_file_argument
from hybridmt.cli.options import (
    add_dictionary_argument,
    add_glossary_argument,
    add_glossary_encoding_argument,
    add_input_output_arguments,
    add_model_argument,
    add_scheduler_argument,
    add_threads_argument,
    get_glossary_encoding,
    open_model,
    read_glossary,
)
from hybridmt.cli.streams import open_output, read_input_batches, write_lines
from hybridmt.cli.terminal_progress import TerminalProgress
from hybridmt.errors import InputError
from hybridmt.formats.moses_binarized import split_text_table
from hybridmt.formats.moses_encoding import encode_text
from hybridmt.runtime.dask import LineTransform, on_cluster
from hybridmt.storage.files import read_lines
from hybridmt.terms.moses_markup import MOSES_DIALECTS


def _add_filter_arguments(parser: ArgumentParser) -> None:
    """Add the arguments that all three commands share."""
    model_source = parser.add_mutually_exclusive_group(required=True)
    add_model_argument(model_source, required=False)
    add_file_argument(
        model_source,
        FileRole.MOSES_INI_INPUT,
        "-f",
        "--moses-ini",
        metavar="FILE",
        help="moses.ini of an existing Moses model",
    )
    add_file_argument(
        parser,
        FileRole.INPUT,
        "--text-table",
        dest="text_tables",
        action="append",
        metavar="[NAME=]FILE",
        help="with --moses-ini: the text table of a binarized table, or of the feature NAME;"
        " may be repeated",
    )
    add_dictionary_argument(parser)
    add_glossary_encoding_argument(parser)
    add_input_output_arguments(parser)
    add_threads_argument(parser)
    parser.set_defaults(corpus=None, dev=None, system=None)


def _open_optional_model(arguments: Namespace) -> AbstractContextManager["hybridmt.Model | None"]:
    """Open the model that `arguments` names. The context yields None for --moses-ini."""
    return nullcontext() if arguments.model is None else open_model(arguments)


def _open_filter(arguments: Namespace, model: "hybridmt.Model | None") -> "hybridmt.MosesFilter":
    """Open the filter of `model`, or if it is None, of the moses.ini in `arguments`."""
    dictionaries = arguments.dictionaries or ()
    if model is not None:
        if arguments.corpus or arguments.dev:
            raise InputError("--corpus and --dev require --moses-ini; omit them with --model")
        if arguments.text_tables:
            raise InputError("--text-table requires --moses-ini; omit it with --model")
        return model.filter(
            arguments.system, dictionaries=dictionaries, encoding=get_glossary_encoding(arguments)
        )
    if arguments.system:
        raise InputError("--system requires --model; omit it with --moses-ini")
    return hybridmt.open_filter(
        arguments.moses_ini,
        text_tables=arguments.text_tables or (),
        dictionaries=dictionaries,
        corpus=arguments.corpus,
        dev=arguments.dev,
        encoding=arguments.encoding,
        glossary_encoding=arguments.glossary_encoding,
        threads=arguments.threads,
        progress=TerminalProgress(),
    )


def _transform_input(
    arguments: Namespace, moses_filter: "hybridmt.MosesFilter", transform: LineTransform[str]
) -> None:
    """Write `transform` of the input in `arguments`, in the table encoding of `moses_filter`."""
    encoding = moses_filter.table_encoding
    line_count = 0
    with open_output(arguments.output, overwrite=arguments.overwrite) as stream:
        for lines in read_input_batches(arguments.input, arguments.encoding):
            text = "".join(f"{line}\n" for line in transform(lines, line_count + 1))
            try:
                stream.write(encode_text(text, encoding))
            except UnicodeEncodeError as error:
                line_number = line_count + text.count("\n", 0, error.start) + 1
                raise InputError(
                    f"line {line_number}: the output has {text[error.start]!r}, which the tables'"
                    f" encoding {encoding} lacks; remove it from the glossary or dictionary"
                ) from None
            stream.flush()
            line_count += len(lines)


def add_markup_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `markup` to `parser`."""
    _add_filter_arguments(parser)
    add_glossary_argument(parser)
    parser.add_argument(
        "--dialect",
        choices=MOSES_DIALECTS,
        default=MOSES_DIALECTS[0],
        help="decoder that will read the markup",
    )
    parser.add_argument(
        "--system",
        choices=["placeholder", "smt-markup"],
        help="with --model: mark the terms of the placeholder system (the default), or only those"
        " that the decoder needs",
    )
    add_file_argument(
        parser,
        FileRole.TEXT_INPUT,
        "--corpus",
        nargs=2,
        metavar=("SRC", "TGT"),
        help="with --moses-ini: its tokenized training corpus, to also mark phrases and singletons",
    )
    add_file_argument(
        parser,
        FileRole.TEXT_INPUT,
        "--dev",
        nargs=2,
        metavar=("SRC", "REF"),
        help="with --corpus: development set that decides whether to mark phrases and singletons",
    )
    add_scheduler_argument(parser)


def _create_markup_transform(
    moses_filter: "hybridmt.MosesFilter", dialect: str, glossary: "hybridmt.Glossary | None"
) -> LineTransform[str]:
    """Return the function that adds markup to a batch of lines."""

    def add_markup(lines: Sequence[str], first_line_number: int) -> list[str]:
        return moses_filter.markup(
            lines, dialect, glossary=glossary, first_line_number=first_line_number
        )

    return add_markup


def _open_worker_transform(
    arguments: Namespace, model: "hybridmt.Model | None", glossary: "hybridmt.Glossary | None"
) -> LineTransform[str]:
    """Open the filter on a Dask worker, and return its markup function."""
    return _create_markup_transform(_open_filter(arguments, model), arguments.dialect, glossary)


def _create_worker_arguments(arguments: Namespace) -> Namespace:
    """Return `arguments` for a single-threaded worker that has another working directory."""
    worker_arguments = Namespace(**vars(arguments))
    worker_arguments.threads = 1
    if arguments.moses_ini:
        worker_arguments.moses_ini = Path(arguments.moses_ini).absolute()
    if arguments.text_tables:
        worker_arguments.text_tables = [
            f"{name}={Path(path).absolute()}"
            for name, path in map(split_text_table, arguments.text_tables)
        ]
    for name in ("dictionaries", "corpus", "dev"):
        paths = getattr(arguments, name)
        if paths:
            setattr(worker_arguments, name, [Path(path).absolute() for path in paths])
    return worker_arguments


def run_markup(arguments: Namespace) -> None:
    """Add Moses XML markup to the input that `arguments` names."""
    with _open_optional_model(arguments) as model, ExitStack() as stack:
        glossary = read_glossary(arguments, model)
        # This also builds any index, so that Dask workers find it in a shared cache.
        moses_filter = stack.enter_context(_open_filter(arguments, model))
        transform = _create_markup_transform(moses_filter, arguments.dialect, glossary)
        if arguments.scheduler:
            worker_model = None
            if model is not None:
                worker_model = stack.enter_context(model.copy(replace(model.runtime, threads=1)))
            worker_arguments = _create_worker_arguments(arguments)
            factory = partial(_open_worker_transform, worker_arguments, worker_model, glossary)
            transform = stack.enter_context(on_cluster(arguments.scheduler, factory))
        _transform_input(arguments, moses_filter, transform)


def add_fill_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `fill` to `parser`."""
    _add_filter_arguments(parser)
    parser.add_argument(
        "--prefix", metavar="TEXT", help="prefix added by Moses's -mark-unknown, to be removed"
    )


def run_fill(arguments: Namespace) -> None:
    """Translate the unknown words in the decoder output that `arguments` names."""
    prefix = arguments.prefix or ""
    with _open_optional_model(arguments) as model, _open_filter(arguments, model) as moses_filter:
        _transform_input(arguments, moses_filter, lambda lines, _: moses_filter.fill(lines, prefix))


def add_analyze_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `analyze` to `parser`."""
    _add_filter_arguments(parser)
    add_file_argument(
        parser,
        FileRole.TEXT_INPUT,
        "--reference",
        metavar="FILE",
        help="tokenized reference; a query is then a hit only if one of its results is in it",
    )
    parser.add_argument("--json", action="store_true", help="write JSON instead of tables")


def _format_count(label: str, count: int, total: int) -> str:
    """Return an indented table row with `label`, `count` and its percentage of `total`."""
    return f"  {label:30}{count:10,}{count / max(total, 1):9.1%}"


def _format_analysis(analysis: "hybridmt.Analysis") -> Iterator[str]:
    """Yield the lines of the tables that show `analysis`."""
    yield f"{'Sentences':32}{analysis.sentences:10,}"
    yield _format_count("with an unknown word", analysis.sentences_with_unknown, analysis.sentences)
    yield f"{'Tokens':32}{analysis.tokens:10,}"
    yield _format_count("unknown", analysis.unknown_tokens, analysis.tokens)
    yield _format_count("singletons", analysis.singletons, analysis.tokens)
    for title, counts in (
        ("Distinct unknown words, by the origin of their best candidate", analysis.by_kind),
        ("Unknown words that are not copied, by length in characters", analysis.by_length),
    ):
        yield f"\n{title}"
        for label, count in counts.items():
            yield _format_count(label, count, sum(counts.values()))
    query_types = next(iter(analysis.hit_rates.values()), {})
    yield f"\n{'Hit rates for those':22}" + "".join(f"{name:>10}" for name in query_types)
    for resource, rates in analysis.hit_rates.items():
        yield f"  {resource:20}" + "".join(f"{rate:10.1%}" for rate in rates.values())


def run_analyze(arguments: Namespace) -> None:
    """Write statistics on the unknown words of the input that `arguments` names."""
    with _open_optional_model(arguments) as model, _open_filter(arguments, model) as moses_filter:
        batches = read_input_batches(arguments.input, arguments.encoding)
        lines = [line for batch in batches for line in batch]
        references = None
        if arguments.reference:
            references = read_lines(arguments.reference, arguments.encoding)
        analysis = hybridmt.analyze(moses_filter, lines, references)
    with open_output(arguments.output, overwrite=arguments.overwrite) as stream:
        if arguments.json:
            write_lines(stream, [json.dumps(asdict(analysis), indent=1)])
        else:
            write_lines(stream, _format_analysis(analysis))
