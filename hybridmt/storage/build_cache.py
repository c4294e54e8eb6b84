"""A cache of directories built from a user's files, valid until one of the files changes.

The cache has a group directory for each combination of kind, source paths and settings. A group
has an entry for each state of the sources. A process holds a shared `flock` on the entries that it
uses, and an outdated entry is removed only if nobody holds one.
"""

import fcntl
import os
import re
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from hybridmt.storage.atomic import create_atomically
from hybridmt.storage.checksums import (
    CHECKSUMS_FILE,
    KEY_HASH_LENGTH,
    get_cache_directory,
    get_file_state,
    has_valid_checksums,
    hash_key,
    write_checksums,
)
from hybridmt.storage.files import describe_write_errors
from hybridmt.storage.json_files import CACHE_FORMAT_VERSION

_ENTRY_NAME = re.compile(f"[0-9a-f]{{{KEY_HASH_LENGTH}}}")
_MAX_READ_LOCKS = 64  # each one uses a file descriptor

_read_locks: dict[Path, int] = {}
"""For each group, the locked descriptor of the entry in use; least recently used first."""
_read_locks_mutex = threading.Lock()


def build_cached_directory(
    kind: str, sources: Sequence[Path], build: Callable[[Path], object], *, settings: object
) -> Path:
    """Return the cache directory that `build` fills from the files `sources`.

    `build` receives an empty directory, and runs only if no intact result is cached. `kind` is a
    label for the type of result. `settings` is everything else that `build` reads, such as the
    encoding and the languages; its `repr` is part of the cache key, so it must be the same in
    every process. Results for earlier states of `sources` are removed unless another process is
    using them.
    """
    group_key: list[object] = [str(path.resolve()) for path in sources]
    if settings != ():
        group_key.append(settings)
    group = get_cache_directory() / f"{kind}-{hash_key(group_key)}"
    entry = group / hash_key([CACHE_FORMAT_VERSION, *map(get_file_state, sources)])
    with describe_write_errors(get_cache_directory(), variable="HYBRIDMT_CACHE"):
        _acquire_read_lock(entry)
        if not has_valid_checksums(entry):
            _build_entry(entry, build)
    return entry


def _build_entry(entry: Path, build: Callable[[Path], object]) -> None:
    """Create `entry` with `build`, unless another process does so first, and read-lock it."""
    from filelock import FileLock  # slow to import

    group = entry.parent
    group.mkdir(parents=True, exist_ok=True)
    with FileLock(group / ".lock"):
        if not has_valid_checksums(entry):
            if entry.exists():
                shutil.rmtree(entry)
            _remove_unused_entries(group)
            with create_atomically(entry) as temporary_path:
                temporary_path.mkdir()
                build(temporary_path)
                write_checksums(temporary_path)
        _acquire_read_lock(entry)


def _acquire_read_lock(entry: Path) -> None:
    """Hold a shared lock on `entry`, if it exists, and release the previous one in its group."""
    with _read_locks_mutex:
        previous_descriptor = _read_locks.pop(entry.parent, None)
        with suppress(OSError):
            descriptor = os.open(entry, os.O_RDONLY)
            _read_locks[entry.parent] = descriptor
            fcntl.flock(descriptor, fcntl.LOCK_SH)
        if previous_descriptor is not None:
            os.close(previous_descriptor)
        if len(_read_locks) > _MAX_READ_LOCKS:
            os.close(_read_locks.pop(next(iter(_read_locks))))


def _remove_unused_entries(group: Path) -> None:
    """Remove the entries of `group` on which no process holds a lock."""
    for entry in group.iterdir():
        if _ENTRY_NAME.fullmatch(entry.name) and (entry / CHECKSUMS_FILE).is_file():
            with suppress(OSError):
                descriptor = os.open(entry, os.O_RDONLY)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(entry)
                finally:
                    os.close(descriptor)
