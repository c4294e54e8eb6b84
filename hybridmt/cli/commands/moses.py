"""The `moses` command: the embedded decoder with the command line of the Moses program."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from hybridmt.cli.commands.moses_flags import MosesFlags, format_usage
from hybridmt.cli.streams import open_output, read_input_batches
from hybridmt.errors import InputError
from hybridmt.formats.moses_encoding import (
    BYTE_ENCODING,
    ESCAPED_BYTE,
    decode_bytes,
    encode_text,
    is_utf8_name,
)
from hybridmt.formats.moses_ini import MosesIni, parse_weights
from hybridmt.runtime.process_pool import count_usable_cores
from hybridmt.server.settings import ServerSettings
from hybridmt.smt.decoder import Decoder
from hybridmt.smt.from_ini import load_ini, locate_feature_files, parse_model
from hybridmt.smt.model import PHRASE_TABLE, SmtModel
from hybridmt.smt.moses_text import OutputStyle, decode_lines, sort_in_moses_order
from hybridmt.smt.settings import DecoderSettings
from hybridmt.storage.files import open_binary
from hybridmt.storage.outputs import require_distinct_paths

# Moses's defaults, which replace those of DecoderSettings if any of the search flags is specified.
_MOSES_STACK_SIZE = 200
_MOSES_POP_LIMIT = 1000
_SEARCH_FLAGS = ("search-algorithm", "stack", "cube-pruning-pop-limit")

_MOSES_MBR_SIZE = 200
_NO_POP_LIMIT = 0
_MAX_THREADS = 1024
_STANDARD_STREAM = "-"


def run_moses(arguments: Sequence[str]) -> None:
    """Translate the input as `moses` would with the command-line `arguments`."""
    flags = MosesFlags.from_arguments(arguments)
    if "help" in flags.values:
        print(format_usage())
        return
    ini_path = flags.get_string("config")
    if not ini_path:
        raise InputError("no model is specified; pass -f moses.ini, or -help to list the flags")
    ini = MosesIni.read(ini_path)
    flags = flags.with_ini_defaults(ini)
    ini = ini.with_feature_arguments(" ".join(flags.values.get("feature-overwrite", ())).split())
    ini = ini.with_text_tables(flags.values.get("text-table", ()))
    weight_text = " ".join(flags.values.get("weight-overwrite", ()))
    weights = parse_weights(weight_text, "-weight-overwrite")
    # This rejects an unsupported model or invalid weights before any table is indexed.
    parsed_model = parse_model(ini).with_weights(weights)
    if flags.is_enabled("show-weights"):
        _print_weights(parsed_model, ini)
        return

    n_best_path, n_best, distinct = flags.get_value("n-best-list", _parse_n_best, ("", 1, False))
    settings = _build_settings(flags, n_best, distinct)
    style = _build_output_style(flags)
    threads = flags.get_value("threads", _parse_threads, 1)
    verbosity = flags.get_integer("verbose", 0)
    encoding = flags.get_string("encoding") or "utf-8"
    input_path = flags.get_string("input-file") or _STANDARD_STREAM
    input_name = "stdin" if input_path == _STANDARD_STREAM else input_path
    output_paths = _get_output_paths(flags, n_best_path)
    input_file = sys.stdin if input_path == _STANDARD_STREAM else input_path
    require_distinct_paths(
        output_paths.values(), [input_file, ini.path, *locate_feature_files(ini).values()]
    )

    def load_model() -> SmtModel:
        model = load_ini(ini, encoding).with_weights(weights)
        return _cap_table_limits(model, flags.get_integer("max-trans-opt-per-coverage", 0))

    if flags.is_enabled("server"):
        # Imported on use, so that decoding does not load the server's modules.
        from hybridmt.cli.commands.serve import serve_decoder

        host = flags.get_string("server-host", ServerSettings.host)
        port = flags.get_integer("server-port", ServerSettings.port)
        serve_decoder(load_model, settings, style, threads, host, port)
        return
    decoder = Decoder(load_model(), settings, threads)
    first_line_index = flags.get_integer("start-translation-id", 0)
    with ExitStack() as stack:
        # As in Moses, existing files are replaced, which mert-moses.pl relies on. They are flushed
        # after each line, so that a pipeline can read them incrementally.
        streams = {}
        for attribute, path in output_paths.items():
            output = open_output(path) if path == _STANDARD_STREAM else open_binary(path, "wb")
            streams[attribute] = stack.enter_context(output)
        line_count = 0
        for lines in _read_input(input_path, input_name, encoding, ini):
            for result in decode_lines(
                decoder, lines, style, first_line_index=line_count, input_name=input_name
            ):
                numbered_result = replace(result, line_index=first_line_index + result.line_index)
                for attribute, stream in streams.items():
                    stream.write(encode_text(getattr(numbered_result, attribute)))
                    stream.flush()
                if verbosity > 0:
                    sys.stderr.write(result.log_entry)
            line_count += len(lines)


def _read_input(path: str, name: str, encoding: str, ini: MosesIni) -> Iterator[list[str]]:
    """Yield batches of the lines of the input `path` in `encoding`. Errors call it `name`.

    Under UTF-8, invalid bytes are escaped, so that they match the same bytes in a table. They are
    an error if all of the tables of `ini` are in UTF-8.
    """
    if not is_utf8_name(encoding):
        yield from read_input_batches(path, encoding)
        return
    accepts_bytes = False
    line_count = 0
    for batch in read_input_batches(path, BYTE_ENCODING):
        lines: list[str] = []
        for line in batch:
            data = line.encode(BYTE_ENCODING)
            text = decode_bytes(data)
            line_count += 1
            if not accepts_bytes and ESCAPED_BYTE.search(text):
                accepts_bytes = ini.find_non_utf8_table() is not None
                if not accepts_bytes:
                    yield lines
                    raise InputError(
                        f"{name}, line {line_count}: not valid utf-8, as the phrase tables are;"
                        " specify the input's encoding with --encoding"
                    )
            lines.append(text)
        yield lines


def _cap_table_limits(model: SmtModel, max_limit: int) -> SmtModel:
    """Return `model` with no table limit above `max_limit`, unless that is 0."""
    features = [
        replace(feature, table_limit=min(feature.table_limit or max_limit, max_limit))
        if feature.kind == PHRASE_TABLE and max_limit > 0
        else feature
        for feature in model.features
    ]
    return replace(model, features=features)


def _print_weights(model: SmtModel, ini: MosesIni) -> None:
    """Print the weights of `model` in the format of Moses's -show-weights.

    The components in `ini` are listed too, so that mert-moses.pl keeps their weights.
    """
    for feature in sort_in_moses_order(model.features):
        if feature.is_tunable:
            print(f"{feature.name}=", *(f"{weight:.6f}" for weight in feature.weights))
        else:
            print(f"{feature.name} UNTUNEABLE")
    for name in ini.list_component_names():
        if name not in model.weights:
            print(f"{name} UNTUNEABLE")


def _get_output_paths(flags: MosesFlags, n_best_path: str) -> dict[str, str]:
    """Map each requested `DecodedLine` attribute to its output path, in the order of writing.

    The translation comes last, so that the files are complete for any line that a reader of stdout
    has received. An n-best list on stdout replaces the translation.
    """
    paths = {
        "alignment": flags.get_string("alignment-output-file"),
        "unknown_words": flags.get_string("output-unknowns"),
        "n_best": n_best_path,
    }
    if n_best_path != _STANDARD_STREAM:
        paths["translation"] = _STANDARD_STREAM
    return {attribute: path for attribute, path in paths.items() if path}


def _parse_n_best(path: str, size: str, mode: str = "") -> tuple[str, int, bool]:
    """Parse the values of -n-best-list into the path, the size and whether it is distinct."""
    if mode not in ("", "distinct"):
        raise ValueError(mode)
    return path, int(size), mode == "distinct"


def _parse_threads(value: str) -> int:
    """Parse the `value` of -threads, which is a count or "all"."""
    if value == "all":
        return count_usable_cores()
    thread_count = int(value)
    if not 1 <= thread_count <= _MAX_THREADS:
        raise ValueError(value)
    return thread_count


def _get_search_limits(flags: MosesFlags) -> tuple[int, int]:
    """Return the stack size and the pop limit that `flags` select."""
    if flags.values.keys().isdisjoint(_SEARCH_FLAGS):
        return DecoderSettings.stack_size, DecoderSettings.pop_limit
    cube_pop_limit = flags.get_integer("cube-pruning-pop-limit", _MOSES_POP_LIMIT)
    if cube_pop_limit < 1:
        raise InputError(f"-cube-pruning-pop-limit is {cube_pop_limit}; specify 1 or more")
    pop_limit_by_algorithm = {"0": _NO_POP_LIMIT, "1": cube_pop_limit}
    default_algorithm = "1" if "cube-pruning-pop-limit" in flags.values else "0"
    pop_limit = flags.get_value(
        "search-algorithm",
        lambda algorithm: pop_limit_by_algorithm[algorithm],
        pop_limit_by_algorithm[default_algorithm],
    )
    return flags.get_integer("stack", _MOSES_STACK_SIZE), pop_limit


def _build_settings(flags: MosesFlags, n_best: int, distinct: bool) -> DecoderSettings:
    """Return the decoder settings for `flags`, with `n_best` and `distinct` from -n-best-list."""
    input_type = flags.get_string("inputtype", "0")
    if input_type != "0":
        raise InputError(
            f"-inputtype {input_type} is not supported, only 0 (plain text); run a real Moses"
        )
    defaults = DecoderSettings()
    stack_size, pop_limit = _get_search_limits(flags)
    uses_mbr = flags.is_enabled("minimum-bayes-risk")
    return DecoderSettings(
        stack_size=stack_size,
        pop_limit=pop_limit,
        beam_threshold=flags.get_float("beam-threshold", defaults.beam_threshold),
        distortion_limit=flags.get_integer("distortion-limit", -1),
        max_phrase_length=flags.get_integer("max-phrase-length", defaults.max_phrase_length),
        drop_unknown=flags.is_enabled("drop-unknown"),
        xml_input=flags.get_string("xml-input") or defaults.xml_input,
        placeholders=flags.get_integer("placeholder-factor", -1) >= 0,
        n_best=n_best,
        distinct=distinct,
        n_best_factor=flags.get_integer("n-best-factor", defaults.n_best_factor),
        early_distortion=flags.is_enabled("early-distortion-cost"),
        monotone_at_punctuation=flags.is_enabled("monotone-at-punctuation"),
        mbr_size=flags.get_integer("mbr-size", _MOSES_MBR_SIZE) if uses_mbr else 0,
        mbr_scale=flags.get_float("mbr-scale", defaults.mbr_scale),
    )


def _build_output_style(flags: MosesFlags) -> OutputStyle:
    """Return the output annotations that `flags` select."""
    marks_unknown = flags.is_enabled("mark-unknown")
    unknown_prefix = flags.get_string("unknown-word-prefix", "UNK")
    unknown_suffix = flags.get_string("unknown-word-suffix")
    return OutputStyle(
        segmentation=flags.is_enabled("report-segmentation"),
        alignment=flags.is_enabled("print-alignment-info"),
        unknown_prefix=unknown_prefix if marks_unknown else "",
        unknown_suffix=unknown_suffix if marks_unknown else "",
        n_best_segmentation=flags.is_enabled("include-segmentation-in-n-best"),
        n_best_alignment=flags.is_enabled("print-alignment-info-in-n-best"),
        n_best_labels=flags.is_enabled("labeled-n-best-list", default=True),
        line_index=flags.is_enabled("print-id"),
        score=flags.is_enabled("output-hypo-score"),
    )
