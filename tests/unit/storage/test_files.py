import errno
import gzip
import lzma
import os
import pickle

import pytest

from hybridmt.errors import InputError
from hybridmt.storage.files import describe_write_errors, get_format_suffix, read_lines

LINES = ["één\rtwee\u2028drie\x85\x0c", "", "last"]
TEXT = "\n".join(LINES)


@pytest.mark.parametrize(
    ("name", "data", "encoding"),
    [
        ("text", TEXT.encode(), "utf-8"),
        ("text", (TEXT + "\n").replace("\n", "\r\n").encode("utf-8-sig"), "utf-8"),
        ("text", TEXT.encode("utf-16"), "utf-16"),
        ("text.gz", gzip.compress(TEXT.encode()), "utf-8"),
        ("text.xz", lzma.compress(TEXT.encode()), "utf-8"),
    ],
    # Explicit ids, because gzip data contains a timestamp and xdist workers must agree on the ids.
    ids=["plain", "windows", "utf-16", "gzip", "xz"],
)
def test_only_line_feed_ends_a_line(tmp_path, name, data, encoding):
    (tmp_path / name).write_bytes(data)
    assert read_lines(tmp_path / name, encoding) == LINES


def test_decoding_error_names_file_line_and_option(tmp_path):
    (tmp_path / "text").write_bytes(b"good\n" * 300_000 + "Tür\n".encode("latin-1"))
    with pytest.raises(InputError, match=r"text, line 300001: .*--encoding"):
        read_lines(tmp_path / "text")


def test_unknown_encoding_is_rejected(tmp_path):
    (tmp_path / "text").write_text("line\n")
    with pytest.raises(InputError, match=r"'utf-9' is not a known encoding.*--encoding"):
        read_lines(tmp_path / "text", "utf-9")


def test_truncated_archive_is_rejected(tmp_path):
    (tmp_path / "text.gz").write_bytes(gzip.compress(b"text\n" * 100)[:-12])
    with pytest.raises(InputError, match="decompress"):
        read_lines(tmp_path / "text.gz")


@pytest.mark.parametrize(
    ("name", "expected"), [("a.TMX", ".tmx"), ("a.csv.gz", ".csv"), ("a.xz", ""), ("a", "")]
)
def test_format_suffix_ignores_case_and_compression(name, expected):
    assert get_format_suffix(name) == expected


@pytest.mark.parametrize(
    ("error_number", "file_name", "remedy"),
    [
        (errno.ENOSPC, None, "free disk space, or choose another path"),
        (errno.EDQUOT, "model/stage/file", "free disk space, or choose another path"),
        (errno.EROFS, "model/stage", "make it writable, or choose another path"),
        (errno.EACCES, ".", "make it writable, or choose another path"),
    ],
)
def test_write_error_names_path_and_remedy(tmp_path, error_number, file_name, remedy):
    with pytest.raises(OSError) as raised, describe_write_errors(tmp_path / "model"):
        raise OSError(error_number, "cause", file_name and str(tmp_path / file_name))
    error = pickle.loads(pickle.dumps(raised.value))  # as it arrives from a worker process
    assert error.errno == error_number
    assert error.filename == str(tmp_path / "model")
    assert error.strerror == f"cannot write ({os.strerror(error_number)}); {remedy}"


def test_nested_write_error_states_remedy_once(tmp_path):
    with (
        pytest.raises(OSError) as raised,
        describe_write_errors(tmp_path),
        describe_write_errors(tmp_path / "stage"),
    ):
        raise OSError(errno.ENOSPC, "cause")
    assert raised.value.filename == str(tmp_path)
    assert raised.value.strerror.count("free disk space") == 1


@pytest.mark.parametrize(
    ("error_number", "file_name"), [(errno.EACCES, "corpus"), (errno.ENOENT, "model/file")]
)
def test_unrelated_error_passes_through(tmp_path, error_number, file_name):
    error = OSError(error_number, "cause", str(tmp_path / file_name))
    with pytest.raises(OSError) as raised, describe_write_errors(tmp_path / "model"):
        raise error
    assert raised.value is error
