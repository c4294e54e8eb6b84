"""Keeps translated files on disk until their clients have had time to download them."""

import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

from starlette.exceptions import HTTPException

RETENTION_SECONDS = 30 * 60
MAX_STORED_BYTES = 1 << 30
MAX_STORED_FILES = 10_000

_TOKEN_BYTES = 24


class FileStore:
    """Stores each file in its own subdirectory of `directory`, named by an unguessable token."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._entries: dict[str, tuple[Path, int, float]] = {}  # path, size and expiry time

    @contextmanager
    def create_file(self, name: str) -> Iterator[tuple[str, Path]]:
        """Yield a token and a path that ends in `name`; store the file if the block writes it.

        Raises a 429 if the store is full.
        """
        entries = list(self._entries.values())
        stored_bytes = sum(size for _, size, _ in entries)
        if len(entries) >= MAX_STORED_FILES or stored_bytes >= MAX_STORED_BYTES:
            raise HTTPException(
                HTTPStatus.TOO_MANY_REQUESTS,
                "the space for translated files is full until some expire; try again later",
            )
        token = secrets.token_urlsafe(_TOKEN_BYTES)
        path = self._directory / token / name
        path.parent.mkdir()
        try:
            yield token, path
            size = path.stat().st_size
        except BaseException:
            shutil.rmtree(path.parent)
            raise
        self._entries[token] = path, size, time.monotonic() + RETENTION_SECONDS

    def get_path(self, token: str) -> Path:
        """Return the path of the file with `token`. Raises a 404 if there is none."""
        entry = self._entries.get(token)
        if entry is None:
            raise HTTPException(
                HTTPStatus.NOT_FOUND,
                f"there is no such file; files are kept for {RETENTION_SECONDS // 60} minutes",
            )
        return entry[0]

    def remove_expired_files(self) -> None:
        """Remove the files that are older than `RETENTION_SECONDS`."""
        for token, (path, _, expiry_time) in list(self._entries.items()):
            if expiry_time > time.monotonic():
                break
            del self._entries[token]
            shutil.rmtree(path.parent, ignore_errors=True)
