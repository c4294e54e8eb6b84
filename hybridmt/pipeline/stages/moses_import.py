"""The stages that copy a user's Moses model into the model directory, or refer to it."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from hybridmt.errors import InputError
from hybridmt.formats.moses_encoding import UTF_8, is_utf8_name
from hybridmt.formats.moses_ini import MULTI_MODEL_KINDS, MosesIni
from hybridmt.formats.phrase_table import PhraseTable
from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.progress import ProgressCallback
from hybridmt.resources import layout
from hybridmt.smt.from_ini import load_ini, locate_feature_files, parse_model
from hybridmt.smt.model import LANGUAGE_MODEL, PHRASE_TABLE
from hybridmt.smt.moses_process import find_working_directory
from hybridmt.storage.checksums import get_file_state
from hybridmt.storage.json_files import write_json

_STAGE_NAMES = {PHRASE_TABLE: "table", LANGUAGE_MODEL: "lm"}
_CONVERTED_KINDS = (*MULTI_MODEL_KINDS, "IRSTLM", "SRILM")
"""The features whose binary form depends on the ini as well as on their files."""
_COVERAGE_SAMPLE_TOKENS = 5000
_MIN_COVERAGE = 0.1
"""The fraction of the corpus's words that a user's phrase table must hold."""


def define_imported_stages(context: TrainingContext, ini: MosesIni) -> dict[str, Stage]:
    """Return the stages that copy the model of `ini`: "smt", and one for each of its files.

    The first table and language model are "table" and "lm"; any others have a number appended.
    """
    model = parse_model(ini)
    encoding = _find_table_encoding(ini, context.settings.encoding)
    # Inputs that would be the same for every UTF-8 model of plain tables and KenLM are omitted,
    # because the stage hashes of stored models do not include them.
    conversion_inputs: list[object] = [] if encoding == UTF_8 else [encoding]
    if any(line.kind in _CONVERTED_KINDS for line in ini.parse_features()):
        conversion_inputs += [ini.get_values("feature"), ini.get_values("weight")]
    file_states = [
        [name, *get_file_state(path)] for name, path in locate_feature_files(ini).items()
    ]

    def copy_feature_file(index: int, directory: Path, _: ProgressCallback) -> None:
        feature = load_ini(ini, encoding).features[index]
        if feature.kind == PHRASE_TABLE:
            shutil.copytree(feature.path, directory, dirs_exist_ok=True)
        else:
            shutil.copyfile(feature.path, directory / layout.LANGUAGE_MODEL_FILE)

    stages: dict[str, Stage] = {}
    features = list(model.features)
    for index, feature in enumerate(model.features):
        if feature.kind not in _STAGE_NAMES:
            continue
        name = _STAGE_NAMES[feature.kind]
        inputs = [feature.name, file_states, *conversion_inputs]
        stage = Stage(name, inputs, partial(copy_feature_file, index))
        stages[f"{name}{len(stages)}" if name in stages else name] = stage
        path = context.cache.get_path(stage)
        if feature.kind == LANGUAGE_MODEL:
            path /= layout.LANGUAGE_MODEL_FILE
        features[index] = replace(feature, path=str(path))

    def write_model(directory: Path, _: ProgressCallback) -> None:
        replace(model, features=features).save(directory / layout.SMT_MODEL_FILE)

    return stages | {"smt": Stage("smt", [model.to_json(), list(stages.values())], write_model)}


def _find_table_encoding(ini: MosesIni, encoding: str) -> str:
    """Return `encoding` if a phrase table of `ini` is not in UTF-8, and otherwise UTF-8.

    Raises `InputError` if there is such a table and `encoding` is UTF-8.
    """
    path = ini.find_non_utf8_table()
    if path is not None and is_utf8_name(encoding):
        raise InputError(f"{path} is not valid utf-8; specify its encoding with --encoding")
    return UTF_8 if path is None else encoding


def define_external_smt_stage(ini_path: Path) -> Stage:
    """Return the `smt` stage that only records `ini_path`, for a real Moses to run."""
    record = {"ini": str(ini_path.absolute()), "directory": str(find_working_directory(ini_path))}

    def build(directory: Path, _: ProgressCallback) -> None:
        write_json(directory / layout.EXTERNAL_MOSES_FILE, record)

    return Stage("smt", [record], build)


def require_table_coverage(context: TrainingContext, stages: Mapping[str, Stage]) -> None:
    """Raise `InputError` if the imported table in `stages` lacks nearly all of the corpus."""
    table = PhraseTable(context.cache.build_stage(stages["table"]))
    source, _ = context.corpus.load_corpora()
    words = set(source.get_words(0, _COVERAGE_SAMPLE_TOKENS)) - {""}
    coverage = sum(map(table.has_source, words)) / len(words)
    if coverage < _MIN_COVERAGE:
        raise InputError(
            f"the table of {context.settings.moses_ini} holds {coverage:.0%} of the first words of"
            " the corpus; give text that is tokenized as that model's was, with --tokenized"
        )
