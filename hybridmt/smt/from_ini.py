"""Builds a model from a moses.ini, and rejects any option that the decoder does not implement."""

import re
from dataclasses import replace
from pathlib import Path

from hybridmt.errors import InputError
from hybridmt.formats.moses_encoding import UTF_8
from hybridmt.formats.moses_ini import (
    COUNT_MODEL_KIND,
    FACTOR_ARGUMENTS,
    LANGUAGE_MODEL_KINDS,
    MULTI_MODEL_KINDS,
    TABLE_FILE_KINDS,
    TABLE_KINDS,
    TEXT_PATH_ARGUMENT,
    FeatureLine,
    FeatureWeights,
    MosesIni,
    parse_integer,
    read_template,
)
from hybridmt.formats.moses_legacy_ini import LEGACY_SECTIONS
from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.smt.feature_files import DEFAULT_TABLE_LIMIT, DEFAULT_TABLE_SCORE_COUNT, FeatureFiles
from hybridmt.smt.feature_files import locate_feature_files as locate_feature_files
from hybridmt.smt.model import (
    LANGUAGE_MODEL,
    LEXICAL_REORDERING,
    PHRASE_TABLE,
    SCALAR_FEATURE_INDICES,
    UNKNOWN_WORD_PENALTY,
    Feature,
    SmtModel,
    get_reordering_columns,
)

_MODEL_SECTIONS = (
    "feature",
    "weight",
    "mapping",
    "input-factors",
    "output-factors",
    "factor-delimiter",
    "decoding-graph-backoff",
    "distortion-limit",
)
"""The sections that define the model. Any other section is a decoder flag."""

_UNSUPPORTED_REMEDY = "run a real Moses with --moses-bin"
_COMMON_ARGUMENTS = (*FACTOR_ARGUMENTS, "num-features", "tuneable", "filterable", "verbosity")
_FILE_ARGUMENTS = ("path", TEXT_PATH_ARGUMENT)
_MULTI_MODEL_ARGUMENTS = ("table-limit", "cache-size", "components", "mode", "lambda")
# Arguments that only select how Moses loads or caches a file change no score, and are ignored.
_ARGUMENTS_BY_KIND = {
    **dict.fromkeys(SCALAR_FEATURE_INDICES, ()),
    **dict.fromkeys(TABLE_FILE_KINDS, (*_FILE_ARGUMENTS, "table-limit", "cache-size", "load")),
    **dict.fromkeys(MULTI_MODEL_KINDS, _MULTI_MODEL_ARGUMENTS),
    COUNT_MODEL_KIND: (*_MULTI_MODEL_ARGUMENTS, "target-table", "lex-e2f", "lex-f2e"),
    LEXICAL_REORDERING: (*_FILE_ARGUMENTS, "type", "property-index"),
    **dict.fromkeys(
        LANGUAGE_MODEL_KINDS, (*_FILE_ARGUMENTS, "order", "oov-feature", "lazyken", "load", "dub")
    ),
}
_DECODER_KINDS = {
    **dict.fromkeys(TABLE_KINDS, PHRASE_TABLE),
    **dict.fromkeys(LANGUAGE_MODEL_KINDS, LANGUAGE_MODEL),
}
_FALSE_VALUES = ("false", "no", "0")
_UNLIMITED_DISTORTION = -1
_TRANSLATION_STEP = re.compile(r"(?:(?P<path>[0-9]{1,4})\s+)?T\s+(?P<table>[0-9]{1,4})")


def load_ini(ini: MosesIni, encoding: str = UTF_8) -> SmtModel:
    """Return the model that `ini` defines, ready for decoding.

    Its text tables and ARPA files are converted to binary on first use, and the results are cached
    until the files change. Those that are not in UTF-8 are read in `encoding`. Raises InputError if
    the decoder does not support the model.
    """
    model = parse_model(ini)
    ini.require_binarized_files()
    paths = locate_feature_files(ini)
    files = FeatureFiles(ini, encoding)
    lines = {line.name: line for line in ini.parse_features()}
    reordering_names = [feature.name for feature in model.get_features(LEXICAL_REORDERING)]
    reordering_score_count = max(model.reordering_columns) + 1
    features = []
    for feature in model.features:
        line = lines[feature.name]
        binary_path = ""
        if feature.kind == PHRASE_TABLE:
            binary_path = str(files.build_table(line, *(paths[name] for name in reordering_names)))
            table = PhraseTable(binary_path)
            files.require_score_count(line, table.score_count, len(feature.weights))
            for name in reordering_names:
                files.require_score_count(
                    lines[name], table.reordering_count, reordering_score_count
                )
        elif feature.kind == LANGUAGE_MODEL:
            binary_path = str(files.build_language_model(line))
        features.append(replace(feature, path=binary_path))
    return replace(model, features=features)


def parse_model(ini: MosesIni) -> SmtModel:
    """Return the model that `ini` defines, with empty paths and without reading its files.

    The components of a multi-model table are not among its features.
    """
    _require_supported_sections(ini)
    weights = ini.parse_feature_weights()
    lines = ini.parse_features()
    features: list[Feature] = []
    for line in lines:
        for feature in features:
            if feature.name == line.name or (
                feature.kind == line.kind and line.kind not in _DECODER_KINDS
            ):
                raise InputError(
                    f"{line.location}: a second {line.name} is not supported; {_UNSUPPORTED_REMEDY}"
                )
        features.append(_parse_feature(line, weights))
    undefined_names = weights.keys() - {feature.name for feature in features}
    if undefined_names:
        raise InputError(
            f"{ini.path}: [weight] has weights for {min(undefined_names)}, which [feature] does not"
            " define; remove them"
        )
    limits = [parse_integer(*entry) for entry in ini.get_entries("distortion-limit")]
    distortion_limit = limits[0] if limits else _UNLIMITED_DISTORTION
    table_names = [line.name for line in lines if line.kind in TABLE_KINDS]
    steps = _parse_mapping(ini, table_names)
    mapped_names = sorted((name for _, name in steps), key=table_names.index)
    return SmtModel(
        [each for each in features if each.kind != PHRASE_TABLE or each.name in mapped_names],
        [(path_index, mapped_names.index(name)) for path_index, name in steps],
        distortion_limit,
        ini.parse_factors("input-factors"),
    )


def list_model_sections(ini: MosesIni) -> tuple[str, ...]:
    """Return the names of the sections that can define the model of `ini`."""
    return _MODEL_SECTIONS + LEGACY_SECTIONS if ini.is_legacy else _MODEL_SECTIONS


def build_untuned_model(table_directory: Path, language_model_path: Path) -> SmtModel:
    """Return a model with the default features and the weights from which tuning starts.

    It uses the phrase table in `table_directory` and the KenLM binary at `language_model_path`.
    """
    ini = MosesIni.parse(read_template("untuned.ini").splitlines(), Path("untuned.ini"))
    return parse_model(ini).with_files(table_directory, language_model_path)


def _require_supported_sections(ini: MosesIni) -> None:
    """Raise InputError if a section of `ini` requires factored output or backoff between tables."""
    if ini.get_values("output-factors") not in ([], ["0"]):
        raise InputError(
            f"{ini.path}: [output-factors] defines a factored model, which is not supported;"
            f" {_UNSUPPORTED_REMEDY}"
        )
    if set(ini.get_values("decoding-graph-backoff")) - {"0"}:
        raise InputError(
            f"{ini.path}: [decoding-graph-backoff] is supported only with 0; {_UNSUPPORTED_REMEDY}"
        )
    if "feature" not in ini.sections and not ini.is_legacy:
        raise InputError(
            f"{ini.path} has no [feature] or [ttable-file] section; check that it is a moses.ini"
        )


def _require_supported_feature(line: FeatureLine) -> None:
    """Raise InputError if the decoder does not implement the kind or an argument of `line`."""
    if line.kind not in _ARGUMENTS_BY_KIND:
        raise InputError(
            f"{line.location}: the feature {line.kind} is not supported; {_UNSUPPORTED_REMEDY}"
        )
    for key, value in line.arguments.items():
        if key in FACTOR_ARGUMENTS and value != "0":
            raise InputError(
                f"{line.location}: {key}={value} defines a factored model, which is not supported;"
                f" {_UNSUPPORTED_REMEDY}"
            )
        if key not in _COMMON_ARGUMENTS and key not in _ARGUMENTS_BY_KIND[line.kind]:
            raise InputError(
                f"{line.location}: {key}= is not supported for {line.kind}; {_UNSUPPORTED_REMEDY}"
            )


def _require_supported_mode(line: FeatureLine) -> None:
    """Raise InputError if the multi-model `line` has a mode or a size that is not implemented."""
    modes = (
        ("instance_weighting", "interpolate") if line.kind == COUNT_MODEL_KIND else ("interpolate",)
    )
    if line.arguments.get("mode", modes[0]) not in modes:
        raise InputError(f"{line.location}: {line.kind} supports only mode={' or '.join(modes)}")
    score_count = line.get_integer("num-features", DEFAULT_TABLE_SCORE_COUNT)
    if line.kind == COUNT_MODEL_KIND and score_count != DEFAULT_TABLE_SCORE_COUNT:
        raise InputError(f"{line.location}: {line.kind} has 4 scores, not {score_count}")


def _parse_feature(line: FeatureLine, weights: FeatureWeights) -> Feature:
    """Build the feature of `line` with its entry in `weights`, which defaults to 1 if untunable."""
    _require_supported_feature(line)
    if line.kind in MULTI_MODEL_KINDS:
        _require_supported_mode(line)
    kind = _DECODER_KINDS.get(line.kind, line.kind)
    arguments = line.arguments
    reordering_type = arguments.get("type", "")
    score_count = 1
    table_limit = 0
    if kind == LEXICAL_REORDERING:
        score_count = max(get_reordering_columns(reordering_type)) + 1
    elif kind == PHRASE_TABLE:
        score_count = line.get_integer("num-features", DEFAULT_TABLE_SCORE_COUNT)
        table_limit = max(line.get_integer("table-limit", DEFAULT_TABLE_LIMIT), 0)
    elif arguments.get("oov-feature", "0") not in _FALSE_VALUES:
        score_count = 2
    is_fixed = kind == UNKNOWN_WORD_PENALTY or arguments.get("tuneable") in _FALSE_VALUES
    feature_weights = weights.get(line.name, [1.0] * score_count if is_fixed else [])
    if len(feature_weights) != score_count or score_count < 1:
        raise InputError(
            f"{line.location}: {line.name} has {score_count} scores but {len(feature_weights)}"
            f" weights; specify one weight per score under [weight], as '{line.name}= ...'"
        )
    return Feature(
        kind,
        line.name,
        feature_weights,
        table_limit=table_limit,
        reordering_type=reordering_type,
        is_tunable=not is_fixed,
    )


def _parse_mapping(ini: MosesIni, table_names: list[str]) -> list[tuple[int, str]]:
    """Return the [mapping] of `ini` as (decoding path index, table name), sorted by path.

    It must use each of `table_names` once, unless that is a component of a multi-model table.
    """
    steps = []
    for text, location in ini.get_entries("mapping"):
        match = _TRANSLATION_STEP.fullmatch(text)
        if not match:
            raise InputError(
                f"{location}: {text!r} is not supported, only translation steps such as '0 T 0';"
                f" {_UNSUPPORTED_REMEDY}"
            )
        steps.append((int(match["path"] or 0), int(match["table"])))
    steps = steps or [(0, 0)]
    names = {table_names[index] for _, index in steps if index < len(table_names)}
    if len(names) != len(steps) or not names.union(ini.list_component_names()) >= set(table_names):
        raise InputError(
            f"{ini.path}: [mapping] must use each of the {len(table_names)} phrase tables exactly"
            " once, and [feature] must define at least one"
        )
    steps.sort(key=lambda step: step[0])
    return [(path_index, table_names[table_index]) for path_index, table_index in steps]
