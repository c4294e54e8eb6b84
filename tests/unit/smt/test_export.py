"""Export in Moses's file formats, and its protection of existing files."""

from pathlib import Path

import pytest
from support.random_smt_model import RandomSmtModel
from support.samples import generate_sentences

from hybridmt.errors import InputError
from hybridmt.formats.moses_ini import MosesIni
from hybridmt.smt.decoder import Decoder
from hybridmt.smt.export import export_model
from hybridmt.smt.from_ini import load_ini

FILE_NAMES = [
    "lm.1.bin",
    "lm.bin",
    "moses.ini",
    "phrase-table.1.gz",
    "phrase-table.gz",
    "reordering-table.gz",
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return RandomSmtModel(tmp_path_factory.mktemp("model"), 1).model


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def read_feature_paths(ini_path):
    features = MosesIni.read(ini_path).parse_features()
    return {Path(line.arguments["path"]) for line in features if "path" in line.arguments}


def test_exported_model_gives_the_same_derivations(model, tmp_path):
    exported_model = load_ini(MosesIni.read(export_model(model, tmp_path)))
    sentences = generate_sentences(4, 30, 5, prefix="f")
    expected = Decoder(model).translate_sentences(sentences)
    assert Decoder(exported_model).translate_sentences(sentences) == expected


@pytest.mark.parametrize("relative", [False, True])
def test_ini_refers_to_each_exported_file(model, tmp_path, relative):
    ini_path = export_model(model, tmp_path, relative=relative)
    prefix = Path() if relative else tmp_path
    assert sorted(read_files(tmp_path)) == FILE_NAMES
    expected = {prefix / name for name in FILE_NAMES if name != "moses.ini"}
    assert read_feature_paths(ini_path) == expected


@pytest.mark.parametrize("name", ["my model", "model#1"])
def test_directory_that_an_ini_cannot_name_is_rejected(model, tmp_path, name):
    with pytest.raises(InputError, match="without spaces or #"):
        export_model(model, tmp_path / name)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("name", FILE_NAMES)
def test_user_file_is_rejected_before_anything_is_written(model, tmp_path, name):
    (tmp_path / name).write_text("user content")
    with pytest.raises(InputError, match=f"{name} already exists.*--overwrite"):
        export_model(model, tmp_path)
    assert read_files(tmp_path) == {name: b"user content"}


def test_edited_ini_is_preserved(model, tmp_path):
    ini_path = export_model(model, tmp_path)
    ini_path.write_text(ini_path.read_text() + "[threads]\n4\n")
    expected = read_files(tmp_path)
    with pytest.raises(InputError, match="edited"):
        export_model(model, tmp_path)
    assert read_files(tmp_path) == expected


def test_unedited_export_is_replaced(model, tmp_path):
    export_model(model, tmp_path)
    ini_path = export_model(model.with_weights({"L": [0.125]}), tmp_path)
    assert MosesIni.read(ini_path).parse_feature_weights()["L"] == [0.125]


def test_overwrite_replaces_a_user_file(model, tmp_path):
    (tmp_path / "moses.ini").write_text("user content")
    ini_path = export_model(model, tmp_path, overwrite=True)
    assert MosesIni.read(ini_path).parse_feature_weights() == model.weights


def test_numbered_reordering_table_of_a_user_is_preserved(model, tmp_path):
    (tmp_path / "reordering-table.1.gz").write_text("user content")
    export_model(model, tmp_path)
    assert (tmp_path / "reordering-table.1.gz").read_text() == "user content"
