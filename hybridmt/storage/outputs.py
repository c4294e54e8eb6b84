"""Checks that keep a command from overwriting its inputs, or files that a user wrote or edited.

The hash of each protected output is recorded in the user's cache, keyed by its resolved path. If a
record is missing, the file counts as the user's, so a lost or unwritable cache loses no data.
"""

import hashlib
import io
import os
import stat
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import xxhash

from hybridmt.errors import InputError
from hybridmt.storage.atomic import create_atomically, is_special_file, require_file_path
from hybridmt.storage.checksums import get_cache_directory, hash_key
from hybridmt.storage.files import PathLike, describe_write_errors, open_binary

FileReference = PathLike | int | IO[Any] | io.BufferedIOBase | None
"""A path, a file descriptor or an open file. None and "-" refer to no file."""


def require_distinct_paths(
    outputs: Iterable[FileReference], inputs: Iterable[FileReference]
) -> None:
    """Raise InputError if one of `outputs` is the same file as one of `inputs` or another output.

    Symbolic links, hard links and open files are compared by inode. None, "-", devices, pipes and
    in-memory streams are skipped.
    """
    descriptions = {_identify_file(file): f"the input {_describe_file(file)}" for file in inputs}
    for output in outputs:
        identity = _identify_file(output)
        if identity is None:
            continue
        if identity in descriptions:
            raise InputError(
                f"the output {_describe_file(output)} is the same file as"
                f" {descriptions[identity]}; specify a different output path"
            )
        descriptions[identity] = f"the output {_describe_file(output)}"


def require_replaceable(path: PathLike, *, overwrite: bool) -> None:
    """Raise InputError if writing a file at `path` would destroy a user's content.

    The check passes if `path` is absent, empty, a device or a pipe, if it holds exactly what
    a writer of this module last wrote there, or if `overwrite` is true. A directory never passes.
    """
    path = Path(path)
    require_file_path(path)
    if overwrite or not path.is_file() or path.stat().st_size == 0:
        return
    try:
        recorded_hash = _get_record_path(path).read_bytes()
    except OSError:
        cause = "hybridmt did not write it, or has no record of writing it"
    else:
        if recorded_hash == _hash_content(path):
            return
        cause = "it was edited since hybridmt wrote it"
    raise InputError(
        f"{path} already exists and {cause}; specify a different output path,"
        " or pass --overwrite (overwrite=True in Python) to replace it"
    )


@contextmanager
def create_protected_output(path: PathLike, *, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path for a file that atomically replaces `path` if the block succeeds.

    `require_replaceable(path, overwrite=overwrite)` runs before the block, and again just before
    the replacement, since the user may have saved edits in between. The content's hash is then
    recorded. If `path` is a device or a pipe, it is yielded itself.
    """
    require_replaceable(path, overwrite=overwrite)
    if is_special_file(path):
        with create_atomically(path) as special_path:
            yield special_path
        return
    with create_atomically(path) as temporary_path:
        yield temporary_path
        content_hash = _hash_content(temporary_path)
        require_replaceable(path, overwrite=overwrite)
    _record_hash(path, content_hash)


@contextmanager
def open_protected_output(path: PathLike, *, overwrite: bool) -> Iterator[io.BufferedIOBase]:
    """Yield a binary stream to `path`, which is protected as in `create_protected_output`.

    `overwrite` permits replacing a user's file. A name ending in .gz or .xz selects compression.
    """
    with (
        create_protected_output(path, overwrite=overwrite) as temporary_path,
        open_binary(temporary_path, "wb") as stream,
    ):
        yield stream


@contextmanager
def open_streaming_output(path: PathLike, *, overwrite: bool) -> Iterator[io.BufferedIOBase]:
    """Yield a binary stream to `path` itself, so that another process can read it as it grows.

    `require_replaceable(path, overwrite=overwrite)` runs first. The output is neither atomic nor
    compressed. Its hash is recorded when the block ends, even by an exception.
    """
    path = Path(path)
    require_replaceable(path, overwrite=overwrite)
    with describe_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        stream = path.open("wb")
        try:
            with stream:
                yield stream
        finally:
            if path.is_file():
                _record_hash(path, _hash_content(path))


def _identify_file(file: FileReference) -> Hashable | None:
    """Return the device and inode of `file`, or its resolved path if it does not exist yet.

    Returns None if `file` stores no data that a write could destroy.
    """
    if file is None or file == "-":
        return None
    if isinstance(file, str | os.PathLike):
        try:
            status = Path(file).stat()
        except OSError:
            return os.path.realpath(file)
    else:
        try:
            status = os.fstat(file if isinstance(file, int) else file.fileno())
        except (OSError, ValueError):  # an in-memory or closed stream
            return None
    if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
        return status.st_dev, status.st_ino
    return None


def _describe_file(file: FileReference) -> str:
    """Return the name of `file` for an error message."""
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    name = getattr(file, "name", file)
    if isinstance(name, int):
        return {0: "<stdin>", 1: "<stdout>"}.get(name, f"<file descriptor {name}>")
    return str(name)


def _get_record_path(path: PathLike) -> Path:
    """Return the cache file that holds the hash of what was last written at `path`."""
    return get_cache_directory() / "outputs" / hash_key(os.path.realpath(path))


def _record_hash(path: PathLike, content_hash: bytes) -> None:
    """Record `content_hash` as what was last written at `path`, if the cache is writable."""
    with suppress(OSError):
        record_path = _get_record_path(path)
        record_path.parent.mkdir(parents=True, exist_ok=True)
        record_path.write_bytes(content_hash)


def _hash_content(path: Path) -> bytes:
    """Hash the stored bytes of `path`, without decompressing them."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest().encode()
