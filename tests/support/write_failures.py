"""Ways to make writes fail that also work for the root user."""

import errno
import os
import resource
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def limit_file_size(max_bytes):
    """Make a write beyond `max_bytes` of any file fail with EFBIG, as it would on a full disk."""
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, original_limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)


def forbid_new_directories(monkeypatch, parent, error_number=errno.EROFS):
    """Make the creation of any directory under `parent` fail with `error_number`."""
    original_mkdir = os.mkdir

    def create_directory(path, *arguments, **keywords):
        if Path(path).is_relative_to(parent) and not Path(path).exists():
            raise OSError(error_number, os.strerror(error_number), os.fspath(path))
        original_mkdir(path, *arguments, **keywords)

    monkeypatch.setattr(os, "mkdir", create_directory)
