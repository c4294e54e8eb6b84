import gzip
import hashlib

import pytest

from hybridmt.errors import ModelError
from hybridmt.storage.checksums import (
    has_valid_checksums,
    hash_file_bytes,
    hash_text_file,
    verify_checksums,
    write_checksums,
)


def test_text_hash_is_sha256_of_utf8_lines_in_any_encoding_and_compression(tmp_path):
    (tmp_path / "text.gz").write_bytes(gzip.compress("Tür\nTor".encode("utf-16")))
    expected_hash = hashlib.sha256("Tür\nTor\n".encode()).hexdigest()
    assert hash_text_file(tmp_path / "text.gz", "utf-16") == (expected_hash, 2)


def test_byte_hash_covers_keys_and_content(tmp_path):
    (tmp_path / "data").write_bytes(b"\xff")
    assert hash_file_bytes(tmp_path / "data", "key") == hashlib.sha256(b"('key',)\xff").hexdigest()


def test_modified_file_fails_verification(tmp_path):
    (tmp_path / "table").mkdir()
    (tmp_path / "table" / "cells").write_text("abc")
    write_checksums(tmp_path)
    assert has_valid_checksums(tmp_path)
    (tmp_path / "table" / "cells").write_text("abd")
    with pytest.raises(ModelError, match="table/cells is missing or corrupt"):
        verify_checksums(tmp_path)
