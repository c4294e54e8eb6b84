"""Advisory locks that keep concurrent processes from disturbing each other's files."""

import fcntl
import os
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hybridmt.errors import ModelError
from hybridmt.storage.files import describe_write_errors


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create `directory` if necessary, and hold its writer's lock during the block.

    Raises `ModelError` at once if another process or thread holds the lock.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(directory / ".lock")
    try:
        with describe_write_errors(directory):
            directory.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0)
    except Timeout:
        raise ModelError(
            f"another run is writing {directory}; wait for it to end, or choose another directory"
        ) from None
    try:
        yield
    finally:
        lock.release()


class ReadLease:
    """Shared locks on `paths`, held until `release`, garbage collection or the process's end.

    A path that cannot be opened or locked is skipped; reading it later reports the cause.
    """

    def __init__(self, paths: Iterable[Path]) -> None:
        descriptors = ExitStack()
        self.release = weakref.finalize(self, descriptors.close)
        for path in paths:
            with suppress(OSError):
                descriptor = os.open(path, os.O_RDONLY)
                descriptors.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_SH)


@contextmanager
def exclude_readers(path: Path) -> Iterator[bool]:
    """Yield whether `path` is free of any `ReadLease`. If so, new leases wait for the block."""
    with ExitStack() as cleanup:
        is_unleased = True
        try:
            # NFS grants an exclusive lock only on a file that is open for writing.
            descriptor = os.open(path, os.O_RDWR if os.access(path, os.W_OK) else os.O_RDONLY)
            cleanup.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            is_unleased = not isinstance(error, BlockingIOError)
        yield is_unleased
