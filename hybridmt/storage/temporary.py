"""Temporary directories that a later run removes if their owner was killed.

Each one has a marker file, which contains the directory's name and on which the owner holds an
exclusive `flock`. The kernel releases that lock when the owner dies, so a directory with a valid,
unlocked marker is abandoned. A directory without a valid marker is never removed.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from hybridmt.storage.files import PathLike, describe_write_errors

_PREFIX = ".unfinished-hybridmt-"
_MARKER_NAME = "owner.lock"
_CONTENTS_NAME = "contents"
_MAX_REMEMBERED_PARENTS = 4096


@contextmanager
def create_temporary_directory(parent: PathLike | None = None) -> Iterator[Path]:
    """Yield an empty directory that only this user can access, and remove it afterward.

    It is created under `parent`, which is created if necessary, or under the system's temporary
    directory if `parent` is None. A process's first call for a `parent` also removes the abandoned
    temporary directories there. Write errors name `parent`, not the temporary directory.
    """
    variable = "TMPDIR" if parent is None else None
    parent = Path(tempfile.gettempdir() if parent is None else parent).absolute()
    with ExitStack() as cleanup:
        with describe_write_errors(parent, variable=variable):
            root = _create_root(parent)
            cleanup.callback(shutil.rmtree, root, ignore_errors=True)
            marker = cleanup.enter_context((root / _MARKER_NAME).open("xb", buffering=0))
            # On a file system without locks the marker stays empty, and thus invalid.
            if _lock_marker(marker.fileno()):
                marker.write(_format_marker(root))
            contents = root / _CONTENTS_NAME
            contents.mkdir()
            # The contents go before the marker, so that an interrupted removal can be resumed.
            cleanup.callback(shutil.rmtree, contents, ignore_errors=True)
        with describe_write_errors(parent, variable=variable, temporary_directory=root):
            yield contents


def remove_abandoned_directories(parent: PathLike) -> None:
    """Remove this user's temporary directories directly under `parent` whose owner has died.

    A `parent` that cannot be listed and a directory that cannot be removed are ignored.
    """
    with suppress(OSError), os.scandir(parent) as entries:
        for entry in entries:
            if entry.name.startswith(_PREFIX) and entry.is_dir(follow_symlinks=False):
                with suppress(OSError):
                    _remove_if_abandoned(Path(entry.path))


@lru_cache(maxsize=_MAX_REMEMBERED_PARENTS)
def _remove_abandoned_directories_once(parent: Path) -> None:
    """Scan `parent` once per process, since a batch may write thousands of files into it."""
    remove_abandoned_directories(parent)


def _remove_if_abandoned(root: Path) -> None:
    """Remove `root` if its marker is valid. Raises OSError if the marker is missing or locked."""
    if root.stat().st_uid != os.geteuid():
        return
    expected = _format_marker(root)
    with (root / _MARKER_NAME).open("r+b", buffering=0) as marker:
        fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if marker.read(len(expected)) != expected:
            return
        shutil.rmtree(root / _CONTENTS_NAME, ignore_errors=True)
    shutil.rmtree(root)


def _create_root(parent: Path) -> Path:
    """Create a uniquely named directory of mode 0700 under `parent`."""
    parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_directories_once(parent)
    try:
        return Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(parent)) from None


def _lock_marker(descriptor: int) -> bool:
    """Lock the file `descriptor` exclusively. Return False if the file system has no locks."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError:
        return False
    return True


def _format_marker(root: Path) -> bytes:
    """Return the marker's content. It names `root`, so renaming the directory invalidates it."""
    return b"hybridmt temporary directory " + os.fsencode(root.name) + b"\n"
