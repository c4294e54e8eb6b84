"""Atomic creation and replacement: an output appears at its path only once it is complete."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hybridmt.errors import InputError
from hybridmt.storage.files import PathLike, describe_write_errors, open_binary
from hybridmt.storage.temporary import create_temporary_directory

_ACL_ATTRIBUTE = "system.posix_acl_access"
_UNCHANGED_ID = -1


def is_special_file(path: PathLike) -> bool:
    """Return whether `path` is a device, pipe or socket, which cannot be replaced."""
    path = Path(path)
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def create_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path for a file or directory that replaces `path` if the block succeeds.

    Missing parent directories are created, and a symbolic link is followed. The result gets the
    permissions of what it replaces; until then, only this user can access it. A non-empty directory
    is replaced only if it contains nothing but an array store of the same kind as the new one, and
    InputError is raised otherwise. If `path` is a device or a pipe, it is yielded itself.
    """
    with describe_write_errors(path):
        if is_special_file(path):
            yield Path(path)
            return
        destination = Path(os.path.realpath(path))
        with create_temporary_directory(destination.parent) as directory:
            # A link's own name is used, because its suffix selects the compression.
            name = Path(path).name if Path(path).is_symlink() else destination.name
            temporary_path = directory / name
            yield temporary_path
            _replace_path(temporary_path, destination)


@contextmanager
def open_atomic_output(path: PathLike) -> Iterator[io.BufferedIOBase]:
    """Yield a binary stream whose content replaces `path` as in `create_atomically`.

    A name ending in .gz or .xz selects compression.
    """
    require_file_path(path)
    with create_atomically(path) as temporary_path, open_binary(temporary_path, "wb") as stream:
        yield stream


def require_file_path(path: PathLike) -> None:
    """Raise InputError if the output `path` is a directory, which a file cannot replace."""
    if Path(path).is_dir():
        raise InputError(f"the output {path} is a directory; specify a file name")


def _replace_path(temporary_path: Path, destination: Path) -> None:
    """Rename `temporary_path` to `destination`, keeping the permissions of what it replaces."""
    if destination.exists() and destination.is_dir() == temporary_path.is_dir():
        _copy_permissions(destination, temporary_path)
    if temporary_path.is_dir() and destination.is_dir() and any(destination.iterdir()):
        from hybridmt.storage.array_store import is_replaceable_store

        if not is_replaceable_store(destination, temporary_path):
            raise InputError(
                f"{destination} contains other files than an earlier output of this kind;"
                " specify a new directory"
            )
        for new_file in temporary_path.iterdir():
            if (destination / new_file.name).exists():
                _copy_permissions(destination / new_file.name, new_file)
        destination.rename(temporary_path.with_name(f"{temporary_path.name}.replaced"))
    temporary_path.replace(destination)


def _copy_permissions(source: Path, destination: Path) -> None:
    """Copy the owner, group, ACL and mode of `source` to `destination`, as far as is permitted."""
    status = source.stat()
    mode = stat.S_IMODE(status.st_mode)
    with suppress(OSError):
        os.chown(destination, _UNCHANGED_ID, status.st_gid)
    with suppress(OSError):
        os.chown(destination, status.st_uid, _UNCHANGED_ID)
    if destination.stat().st_gid != status.st_gid:
        # Members of the new group get no more access than they had as "others".
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    with suppress(OSError, AttributeError):  # extended attributes exist only on Linux
        os.setxattr(destination, _ACL_ATTRIBUTE, os.getxattr(source, _ACL_ATTRIBUTE))
    with suppress(OSError):  # FAT and some network file systems have no modes
        destination.chmod(mode)
