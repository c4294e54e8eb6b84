"""Hashes of files and keys, and checksums that detect a corrupt file before a kernel reads it."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import xxhash

from hybridmt.errors import ModelError
from hybridmt.storage.files import (
    ParallelPaths,
    PathLike,
    read_binary_blocks,
    read_text_blocks,
    require_equal_line_counts,
)
from hybridmt.storage.json_files import create_corruption_error, read_json, write_json

CHECKSUMS_FILE = "checksums.json"
KEY_HASH_LENGTH = 16
"""The number of hexadecimal digits that `hash_key` returns."""

_MAX_ALWAYS_VERIFIED_BYTES = 4 << 20


def get_cache_directory() -> Path:
    """Return $HYBRIDMT_CACHE, or else "hybridmt" under $XDG_CACHE_HOME or ~/.cache.

    The directory may not exist yet.
    """
    if configured_directory := os.environ.get("HYBRIDMT_CACHE"):
        return Path(configured_directory)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hybridmt")


def hash_key(value: object) -> str:
    """Return a short hexadecimal hash of `repr(value)`, for use as a file name."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:KEY_HASH_LENGTH]


def hash_file_bytes(path: PathLike, *keys: object) -> str:
    """Return the SHA-256 hash of `repr(keys)` followed by the decompressed bytes of `path`."""
    hasher = hashlib.sha256(repr(keys).encode())
    for block in read_binary_blocks(path):
        hasher.update(block)
    return hasher.hexdigest()


def hash_text_file(path: PathLike, encoding: str) -> tuple[str, int]:
    """Return the SHA-256 hash of the text in `path`, decoded with `encoding`, and its line count.

    The same text has the same hash in any encoding or compression.
    """
    hasher = hashlib.sha256()
    line_count = 0
    for block in read_text_blocks(path, encoding):
        hasher.update(block.encode())
        line_count += block.count("\n")
    return hasher.hexdigest(), line_count


def hash_parallel_files(files: ParallelPaths, encoding: str) -> list[str]:
    """Return the text hashes of the source and target `files`, decoded with `encoding`.

    Raises InputError if their line counts differ.
    """
    source_path, target_path = files
    source_hash, source_line_count = hash_text_file(source_path, encoding)
    target_hash, target_line_count = hash_text_file(target_path, encoding)
    require_equal_line_counts(source_path, source_line_count, target_path, target_line_count)
    return [source_hash, target_hash]


def get_file_state(path: Path) -> tuple[int, ...]:
    """Return the size, modification time, status change time and inode of `path`.

    The result changes with the file's content, even if its size and modification time are restored.
    """
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def write_checksums(directory: Path) -> None:
    """Record a checksum of every file under `directory` in its checksums.json."""
    checksums_path = directory / CHECKSUMS_FILE
    checksums = {
        path.relative_to(directory).as_posix(): _compute_checksum(path)
        for path in sorted(directory.rglob("*"))
        if path.is_file() and path != checksums_path
    }
    write_json(checksums_path, {"files": checksums})


def verify_checksums(directory: Path) -> None:
    """Raise ModelError if a file listed in the checksums of `directory` is missing or modified.

    For a directory of more than 4 MiB, a successful verification is recorded in the user's cache,
    and is not repeated until the state of one of the files changes.
    """
    checksums = read_json(directory / CHECKSUMS_FILE).get("files")
    if not isinstance(checksums, dict):
        raise create_corruption_error(directory / CHECKSUMS_FILE)
    for name in checksums:
        if not (directory / name).is_file():
            raise create_corruption_error(directory / name)

    file_states = [get_file_state(directory / name) for name in checksums]
    is_large = sum(size for size, *_ in file_states) > _MAX_ALWAYS_VERIFIED_BYTES
    record_path = get_cache_directory() / "checked" / hash_key([checksums, file_states])
    if is_large and os.access(record_path, os.F_OK):
        return
    for name, expected_checksum in checksums.items():
        if _compute_checksum(directory / name) != expected_checksum:
            raise create_corruption_error(directory / name)
    if is_large:
        with suppress(OSError):
            record_path.parent.mkdir(parents=True, exist_ok=True)
            record_path.touch()


def has_valid_checksums(directory: Path) -> bool:
    """Return whether `directory` exists and passes `verify_checksums`."""
    try:
        verify_checksums(directory)
    except ModelError:
        return False
    return True


def _compute_checksum(path: Path) -> str:
    hasher = xxhash.xxh3_64()
    for block in read_binary_blocks(path):
        hasher.update(block)
    return hasher.hexdigest()
