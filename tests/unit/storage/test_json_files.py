import pytest

from hybridmt.errors import ModelError
from hybridmt.storage.json_files import read_json, write_json


def test_file_is_read_only_with_its_own_version(tmp_path):
    write_json(tmp_path / "report", {"score": 1.5}, 2)
    assert read_json(tmp_path / "report", 2) == {"score": 1.5}
    with pytest.raises(ModelError, match="format version 2, but this release reads version 1"):
        read_json(tmp_path / "report", 1)


@pytest.mark.parametrize("text", ["", "[1]", "3", '{"score": 1}', '{"format": 1'])
def test_invalid_file_is_reported_as_corrupt(tmp_path, text):
    (tmp_path / "report").write_text(text)
    with pytest.raises(ModelError, match="report is missing or corrupt"):
        read_json(tmp_path / "report")
