import gzip
import io
import os

import pytest
from support.write_failures import forbid_new_directories

from hybridmt.errors import InputError
from hybridmt.storage.outputs import (
    open_protected_output,
    open_streaming_output,
    require_distinct_paths,
    require_replaceable,
)

with_each_writer = pytest.mark.parametrize(
    "open_output", [open_protected_output, open_streaming_output]
)


@pytest.fixture
def user_file(tmp_path):
    path = tmp_path / "document"
    path.write_text("mine")
    return path


def write_output(path, data, open_output=open_protected_output, *, overwrite=False):
    with open_output(path, overwrite=overwrite) as stream:
        stream.write(data)


@pytest.mark.parametrize("create_link", [os.symlink, os.link])
def test_link_to_input_is_rejected(tmp_path, user_file, create_link):
    create_link(user_file, tmp_path / "link")
    with pytest.raises(InputError, match=r"output .*link is the same file as the input .*document"):
        require_distinct_paths([tmp_path / "link"], [user_file])


def test_open_input_file_is_rejected_as_output(user_file):
    with user_file.open() as file:
        for reference in (file, file.fileno()):
            with pytest.raises(InputError, match="same file as the input"):
                require_distinct_paths([user_file], [reference])


def test_two_outputs_with_same_new_path_are_rejected(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="same file as the output new"):
        require_distinct_paths(["new", tmp_path / "new"], [])


def test_distinct_files_devices_and_pipes_are_accepted(tmp_path, user_file):
    os.mkfifo(tmp_path / "pipe")
    skipped = [None, "-", os.devnull, tmp_path / "pipe", io.BytesIO()]
    assert require_distinct_paths([tmp_path / "new", *skipped], [user_file] * 2 + skipped) is None


@with_each_writer
def test_user_file_is_not_replaced(user_file, open_output):
    with pytest.raises(InputError, match=r"document .*hybridmt did not write it.*--overwrite"):
        write_output(user_file, b"new", open_output)
    assert user_file.read_text() == "mine"


@with_each_writer
def test_overwrite_replaces_user_file(user_file, open_output):
    write_output(user_file, b"new", open_output, overwrite=True)
    assert user_file.read_text() == "new"


@with_each_writer
def test_empty_file_and_unedited_output_are_replaced_without_sidecar(tmp_path, open_output):
    (tmp_path / "output").touch()
    write_output(tmp_path / "output", b"first", open_output)
    write_output(tmp_path / "output", b"second", open_output)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["second"]


@with_each_writer
def test_edited_output_is_not_replaced(tmp_path, open_output):
    path = tmp_path / "output"
    write_output(path, b"first", open_output)
    path.write_text("First")
    with pytest.raises(InputError, match=r"output .*edited since.*--overwrite"):
        write_output(path, b"second", open_output)
    assert path.read_text() == "First"


@with_each_writer
def test_pipe_is_written_without_overwrite(tmp_path, open_output):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_output(tmp_path / "pipe", b"data", open_output)
        assert reader.read() == b"data"


def test_edit_saved_during_write_is_kept(tmp_path):
    path = tmp_path / "output"
    write_output(path, b"first")
    with (
        pytest.raises(InputError, match="edited since"),
        open_protected_output(path, overwrite=False) as stream,
    ):
        stream.write(b"second")
        path.write_text("post-edit")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["post-edit"]


def test_record_is_found_through_symlink(tmp_path):
    (tmp_path / "link.gz").symlink_to(tmp_path / "real.gz")
    write_output(tmp_path / "real.gz", b"first")
    write_output(tmp_path / "link.gz", b"second")
    assert gzip.decompress((tmp_path / "real.gz").read_bytes()) == b"second"


def test_directory_is_rejected_even_with_overwrite(tmp_path):
    with pytest.raises(InputError, match="is a directory"):
        require_replaceable(tmp_path, overwrite=True)


def test_unwritable_cache_allows_first_write_only(tmp_path, monkeypatch):
    monkeypatch.setenv("HYBRIDMT_CACHE", str(tmp_path / "cache"))
    forbid_new_directories(monkeypatch, tmp_path / "cache")
    write_output(tmp_path / "output", b"first")
    with pytest.raises(InputError, match="no record"):
        write_output(tmp_path / "output", b"second")
    assert (tmp_path / "output").read_text() == "first"


def test_streaming_output_is_visible_early_and_replaceable_after_failure(tmp_path):
    path = tmp_path / "output"
    with pytest.raises(KeyError), open_streaming_output(path, overwrite=False) as stream:
        stream.write(b"partial")
        stream.flush()
        assert path.read_text() == "partial"
        raise KeyError
    write_output(path, b"complete", open_streaming_output)
    assert path.read_text() == "complete"
