"""The stored form of a phrase-based model."""

import json

import pytest
from support.paths import DATA_DIRECTORY

from hybridmt.errors import ModelError
from hybridmt.smt.from_ini import build_untuned_model
from hybridmt.smt.model import PHRASE_TABLE, SmtModel


def test_json_record_has_the_format_1_keys_in_order():
    path = min((DATA_DIRECTORY / "format1/model").glob("smt-*/smt.json"))
    record = json.loads(path.read_text())
    del record["format"]
    assert json.dumps(SmtModel.from_json(record).to_json()) == json.dumps(record)


def test_saved_paths_follow_a_moved_directory(tmp_path):
    old_directory = tmp_path / "old"
    old_directory.mkdir()
    model = build_untuned_model(old_directory / "table", old_directory / "lm.bin")
    model.save(old_directory / "smt.json")
    new_directory = old_directory.rename(tmp_path / "new")
    loaded_model = SmtModel.load(new_directory / "smt.json")
    assert loaded_model.get_features(PHRASE_TABLE)[0].path == str(new_directory / "table")
    assert loaded_model == model.with_files(new_directory / "table", new_directory / "lm.bin")


def test_record_with_a_missing_key_is_reported_as_corrupt(tmp_path):
    (tmp_path / "smt.json").write_text('{"format": 1, "features": [{"kind": "Distortion"}]}')
    with pytest.raises(ModelError, match=r"smt\.json is missing or corrupt"):
        SmtModel.load(tmp_path / "smt.json")
