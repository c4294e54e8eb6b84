import subprocess
import sys

import pytest
from support.write_failures import forbid_new_directories, limit_file_size

from hybridmt.storage.build_cache import build_cached_directory

READER_SCRIPT = """
import sys
from pathlib import Path
from hybridmt.storage.build_cache import build_cached_directory
print(build_cached_directory("text", [Path(sys.argv[1])], print, settings="utf-8"), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def source_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HYBRIDMT_CACHE", str(tmp_path / "cache"))
    path = tmp_path / "source"
    path.write_text("Tür", "utf-8")
    return path


def build_decoded_copy(source_path, encoding="utf-8"):
    def write_copy(directory):
        (directory / "copy").write_text(source_path.read_text(encoding), "utf-8")

    return build_cached_directory("text", [source_path], write_copy, settings=encoding)


def read_copy(entry):
    return (entry / "copy").read_text("utf-8")


def test_intact_entry_is_reused(source_path):
    entry = build_decoded_copy(source_path)
    assert build_cached_directory("text", [source_path], pytest.fail, settings="utf-8") == entry


def test_settings_are_part_of_key(source_path):
    assert read_copy(build_decoded_copy(source_path, "latin-1")) == "TÃ¼r"
    assert read_copy(build_decoded_copy(source_path, "utf-8")) == "Tür"


def test_changed_source_replaces_entry_but_not_other_directories(source_path):
    old_entry = build_decoded_copy(source_path)
    other_directories = [old_entry.with_name(name) for name in ("notes", "0" * 16)]
    for directory in other_directories:
        directory.mkdir()
    source_path.write_text("Fenster")
    assert read_copy(build_decoded_copy(source_path)) == "Fenster"
    assert not old_entry.exists()
    assert all(directory.is_dir() for directory in other_directories)


def test_corrupt_entry_is_rebuilt(source_path):
    (build_decoded_copy(source_path) / "copy").write_text("corrupt")
    assert read_copy(build_decoded_copy(source_path)) == "Tür"


def test_outdated_entry_is_kept_until_its_reader_exits(source_path):
    old_entry = build_decoded_copy(source_path)
    command = [sys.executable, "-c", READER_SCRIPT, source_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        assert reader.stdout.readline().decode().strip() == str(old_entry)
        source_path.write_text("Fenster")
        build_decoded_copy(source_path)
        assert read_copy(old_entry) == "Tür"
    source_path.write_text("Dach")
    build_decoded_copy(source_path)
    assert not old_entry.exists()


def test_read_only_cache_names_directory_and_variable(tmp_path, source_path, monkeypatch):
    forbid_new_directories(monkeypatch, tmp_path)
    with pytest.raises(OSError, match=r"Read-only file system.*set HYBRIDMT_CACHE") as raised:
        build_decoded_copy(source_path)
    assert raised.value.filename == str(tmp_path / "cache")


def test_full_cache_names_directory_and_variable(tmp_path, source_path):
    source_path.write_text("x" * 2000)
    with (
        pytest.raises(OSError, match="free disk space, or set HYBRIDMT_CACHE") as raised,
        limit_file_size(1000),
    ):
        build_decoded_copy(source_path)
    assert raised.value.filename == str(tmp_path / "cache")
