import errno
import fcntl
import os
import signal
import subprocess
import sys
import tempfile

import pytest
from support.write_failures import limit_file_size

from hybridmt.storage.temporary import create_temporary_directory, remove_abandoned_directories

KILLED_OWNER_SCRIPT = """
import os, signal, sys
from hybridmt.storage.temporary import create_temporary_directory
with create_temporary_directory(sys.argv[1]) as directory:
    (directory / "data").write_text("partial")
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def abandoned_directory(tmp_path):
    """The directory that a killed process left in `tmp_path`."""
    result = subprocess.run([sys.executable, "-c", KILLED_OWNER_SCRIPT, tmp_path])
    assert result.returncode == -signal.SIGKILL
    (directory,) = tmp_path.iterdir()
    return directory


def test_directory_starts_empty_and_is_removed_after_an_exception(tmp_path):
    with pytest.raises(KeyError), create_temporary_directory(tmp_path / "new") as directory:
        assert list(directory.iterdir()) == []
        (directory / "data").write_text("partial")
        raise KeyError
    assert list((tmp_path / "new").iterdir()) == []


def test_next_run_removes_abandoned_directory(tmp_path, abandoned_directory):
    with create_temporary_directory(tmp_path):
        assert not abandoned_directory.exists()


def test_live_directory_is_kept(tmp_path):
    with create_temporary_directory(tmp_path) as directory:
        (directory / "data").write_text("in use")
        remove_abandoned_directories(tmp_path)
        assert (directory / "data").read_text() == "in use"


def test_directories_without_valid_marker_are_kept(tmp_path, abandoned_directory):
    renamed_directory = abandoned_directory.rename(f"{abandoned_directory}-recovered")
    abandoned_directory.mkdir()
    (abandoned_directory / "notes").write_text("mine")
    remove_abandoned_directories(tmp_path)
    assert (abandoned_directory / "notes").read_text() == "mine"
    assert [path.read_text() for path in renamed_directory.rglob("data")] == ["partial"]


def test_directory_is_usable_and_kept_on_file_system_without_locks(tmp_path, monkeypatch):
    def fail_to_lock(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", fail_to_lock)
    with create_temporary_directory(tmp_path) as directory:
        monkeypatch.undo()
        remove_abandoned_directories(tmp_path)
        assert directory.is_dir()


def test_parent_is_listed_once_for_many_directories(tmp_path, monkeypatch):
    listed_paths = []
    original_scandir = os.scandir

    def record_scandir(path):
        listed_paths.append(path)
        return original_scandir(path)

    monkeypatch.setattr(os, "scandir", record_scandir)
    for _ in range(5):
        with create_temporary_directory(tmp_path):
            pass
    assert listed_paths.count(tmp_path) == 1


def test_full_system_directory_names_tmpdir(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with (
        pytest.raises(OSError, match="free disk space, or set TMPDIR") as raised,
        limit_file_size(1000),
        create_temporary_directory() as directory,
    ):
        (directory / "data").write_bytes(bytes(2000))
    assert raised.value.filename == str(tmp_path)
    assert list(tmp_path.iterdir()) == []
