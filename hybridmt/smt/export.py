"""Exports a phrase-based model in Moses's file formats."""

import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from string import Template

from hybridmt.errors import InputError
from hybridmt.formats.moses_ini import format_weights, read_template
from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.lm.model import open_scorer
from hybridmt.smt.model import (
    LANGUAGE_MODEL,
    LEXICAL_REORDERING,
    PHRASE_TABLE,
    UNKNOWN_WORD_PENALTY,
    Feature,
    SmtModel,
)
from hybridmt.storage.files import PathLike
from hybridmt.storage.outputs import create_protected_output
from hybridmt.storage.temporary import create_temporary_directory

_INI_FILE = "moses.ini"
_FILE_NAME_PATTERNS = {
    PHRASE_TABLE: "phrase-table{}.gz",
    LEXICAL_REORDERING: "reordering-table{}.gz",
    LANGUAGE_MODEL: "lm{}.bin",
}


def export_model(
    model: SmtModel, directory: PathLike, *, relative: bool = False, overwrite: bool = False
) -> Path:
    """Write `model` to `directory` as a moses.ini, text tables and KenLM binaries.

    Returns the path of the moses.ini. Its paths are absolute unless `relative` is true, in which
    case Moses must run in `directory`. Unless `overwrite` is true, raises InputError before writing
    anything if one of the files exists and is not the unedited output of an earlier export.
    """
    directory = Path(directory).absolute()
    path_prefix = "" if relative else f"{directory}/"
    if any(character.isspace() or character == "#" for character in path_prefix):
        raise InputError(
            f"a moses.ini cannot refer to the directory {directory};"
            " specify a path without spaces or #"
        )
    file_names = _assign_file_names(model)
    with ExitStack() as stack:
        # Entering checks each output. Exits run in reverse order, so the ini is replaced last.
        temporary_paths = {
            name: stack.enter_context(
                create_protected_output(directory / name, overwrite=overwrite)
            )
            for name in (_INI_FILE, *file_names.values())
        }
        feature_paths = {feature: temporary_paths[name] for feature, name in file_names.items()}
        _write_feature_files(model, feature_paths)
        ini_text = _format_ini(model, file_names, path_prefix)
        temporary_paths[_INI_FILE].write_bytes(ini_text.encode())
    return directory / _INI_FILE


def _assign_file_names(model: SmtModel) -> dict[str, str]:
    """Map the name of each feature of `model` that has a file to the name of its exported file."""
    return {
        feature.name: pattern.format(f".{index}" if index else "")
        for kind, pattern in _FILE_NAME_PATTERNS.items()
        for index, feature in enumerate(model.get_features(kind))
    }


def _write_feature_files(model: SmtModel, paths: Mapping[str, Path]) -> None:
    """Write the tables and language models of `model` to `paths`, keyed by feature name."""
    reordering_features = model.get_features(LEXICAL_REORDERING)
    reordering_path = paths[reordering_features[0].name] if reordering_features else None
    for index, feature in enumerate(model.get_features(PHRASE_TABLE)):
        table = PhraseTable(feature.path)
        if index == 0 or reordering_path is None:
            table.write_text(paths[feature.name], reordering_path)
            continue
        # All tables share one reordering file. Concatenated gzip members are a valid gzip file.
        with create_temporary_directory(reordering_path.parent) as scratch_directory:
            member_path = scratch_directory / reordering_path.name
            table.write_text(paths[feature.name], member_path)
            with member_path.open("rb") as member, reordering_path.open("ab") as output:
                shutil.copyfileobj(member, output)
    for feature in model.get_features(LANGUAGE_MODEL):
        shutil.copyfile(feature.path, paths[feature.name])


def _format_ini(model: SmtModel, file_names: Mapping[str, str], path_prefix: str) -> str:
    """Return the moses.ini of `model`, with `path_prefix` before each of `file_names`."""
    feature_lines = [
        _format_feature_line(feature, path_prefix + file_names.get(feature.name, ""))
        for feature in model.features
    ]
    steps = [f"{path_index} T {table_index}" for path_index, table_index in model.mapping]
    return Template(read_template(_INI_FILE)).substitute(
        mapping="\n".join(steps),
        distortion_limit=model.distortion_limit,
        features="\n".join(feature_lines),
        weights=format_weights(model.weights),
    )


def _format_feature_line(feature: Feature, path: str) -> str:
    """Return the [feature] line of `feature`. `path` is used only if the feature has a file."""
    fields = [feature.kind, f"name={feature.name}"]
    if feature.kind in (PHRASE_TABLE, LEXICAL_REORDERING):
        fields += [f"num-features={len(feature.weights)}", "input-factor=0", "output-factor=0"]
    if feature.kind == PHRASE_TABLE:
        fields += [f"table-limit={feature.table_limit}", f"path={path}"]
    elif feature.kind == LEXICAL_REORDERING:
        fields += [f"type={feature.reordering_type}", f"path={path}"]
    elif feature.kind == LANGUAGE_MODEL:
        fields += ["factor=0", f"order={open_scorer(feature.path).order}", f"path={path}"]
    if feature.counts_oov_words:
        fields += ["num-features=2", "oov-feature=1"]
    if not feature.is_tunable and feature.kind != UNKNOWN_WORD_PENALTY:
        fields.append("tuneable=false")
    return " ".join(fields)
