import errno
import gzip
import os
import stat
from pathlib import Path

import numpy as np
import pytest
from support.write_failures import forbid_new_directories, limit_file_size

from hybridmt.errors import InputError
from hybridmt.storage.array_store import ArrayStore, ArrayStoreWriter
from hybridmt.storage.atomic import create_atomically, open_atomic_output
from hybridmt.storage.checksums import write_checksums

OTHER_ID = 4321
requires_root = pytest.mark.skipif(os.geteuid() != 0, reason="changes the owner of a file")


@pytest.fixture
def old_file(tmp_path):
    path = tmp_path / "output"
    path.write_text("old")
    return path


def write_output(path, data=b"new"):
    with open_atomic_output(path) as stream:
        stream.write(data)


def write_store(directory, array_names, **metadata):
    with create_atomically(directory) as temporary_directory:
        writer = ArrayStoreWriter(temporary_directory)
        for name in array_names:
            writer.write_array(name, np.arange(3))
        writer.write_header(**metadata)
        write_checksums(temporary_directory)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_failed_write_keeps_old_file(tmp_path, old_file):
    with pytest.raises(KeyError), open_atomic_output(old_file) as stream:
        stream.write(b"new")
        raise KeyError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_output_follows_symlink_and_is_compressed_by_link_name(tmp_path):
    (tmp_path / "link.gz").symlink_to(tmp_path / "real")
    write_output(tmp_path / "link.gz")
    assert (tmp_path / "link.gz").is_symlink()
    assert gzip.decompress((tmp_path / "real").read_bytes()) == b"new"


def test_pipe_is_written_directly(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_output(tmp_path / "pipe")
        assert reader.read() == b"new"
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_replaced_file_keeps_mode(old_file, mode):
    old_file.chmod(mode)
    write_output(old_file)
    assert (old_file.read_text(), get_mode(old_file)) == ("new", mode)


def test_new_file_gets_default_mode(tmp_path, old_file):
    write_output(tmp_path / "new")
    assert get_mode(tmp_path / "new") == get_mode(old_file)


@requires_root
def test_replaced_file_keeps_owner_and_group(old_file):
    os.chown(old_file, OTHER_ID, OTHER_ID)
    write_output(old_file)
    assert (old_file.stat().st_uid, old_file.stat().st_gid) == (OTHER_ID, OTHER_ID)


@requires_root
def test_group_permissions_do_not_pass_to_another_group(old_file, monkeypatch):
    def deny_chown(*arguments):
        raise PermissionError

    os.chown(old_file, OTHER_ID, OTHER_ID)
    old_file.chmod(0o664)
    monkeypatch.setattr(os, "chown", deny_chown)
    write_output(old_file)
    assert get_mode(old_file) == 0o644


def test_unfinished_output_is_private(tmp_path, old_file):
    with create_atomically(old_file) as temporary_path:
        temporary_path.write_text("secret")
        top_directory = tmp_path / temporary_path.relative_to(tmp_path).parts[0]
        assert get_mode(top_directory) == 0o700


def test_file_does_not_replace_directory(tmp_path):
    with pytest.raises(InputError, match="is a directory"):
        write_output(tmp_path)


def test_store_replaces_store_of_same_kind_and_keeps_modes(tmp_path):
    directory = tmp_path / "index"
    write_store(directory, ["first", "second"], max_length=2)
    directory.chmod(0o750)
    (directory / "first.bin").chmod(0o600)
    write_store(directory, ["first"], max_length=1)
    assert ArrayStore(directory).metadata == {"max_length": 1}
    assert not (directory / "second.bin").exists()
    assert (get_mode(directory), get_mode(directory / "first.bin")) == (0o750, 0o600)


@pytest.mark.parametrize("name", ["first.bin", "store.json", "first.bin/notes", "notes"])
def test_directory_of_user_files_is_not_replaced(tmp_path, name):
    path = tmp_path / "index" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(InputError, match="other files"):
        write_store(tmp_path / "index", ["first"])
    assert read_files(tmp_path) == {path: b"mine"}


def test_store_with_added_user_file_is_not_replaced(tmp_path):
    write_store(tmp_path / "index", ["first"])
    (tmp_path / "index" / "second.bin").write_text("mine")
    expected = read_files(tmp_path)
    with pytest.raises(InputError, match="other files"):
        write_store(tmp_path / "index", ["first", "second"])
    assert read_files(tmp_path) == expected


def test_store_of_another_kind_is_not_replaced(tmp_path):
    write_store(tmp_path / "table", ["first"], score_count=4)
    with pytest.raises(InputError, match="other files"):
        write_store(tmp_path / "table", ["first"], max_length=1)
    assert ArrayStore(tmp_path / "table").metadata == {"score_count": 4}


def test_full_disk_names_output_and_keeps_old_file(tmp_path, old_file):
    with pytest.raises(OSError, match="free disk space") as raised, limit_file_size(1000):
        write_output(old_file, bytes(2000))
    assert raised.value.filename == str(old_file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["output", "new/output"])
def test_unwritable_directory_names_output(tmp_path, monkeypatch, name):
    forbid_new_directories(monkeypatch, tmp_path, errno.EACCES)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(PermissionError, match="choose another path") as raised:
        write_output(Path(name))
    assert raised.value.filename == name
