"""Progress reporting for long-running operations. The library itself never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

ProgressCallback = Callable[[float, str], None]
"""Receives the completed fraction of a task, from 0 to 1, and a short status text."""


def ignore_progress(fraction: float, status: str) -> None:
    """A `ProgressCallback` that discards `fraction` and `status`."""


class Progress:
    """A progress listener that displays nothing. Override its methods to display progress."""

    def note(self, message: str) -> None:
        """Receive `message`, one line of information for the user."""

    @contextmanager
    def task(self, name: str) -> Iterator[ProgressCallback]:
        """Enclose the task called `name`, and yield the callback that receives its progress."""
        yield ignore_progress


SILENT_PROGRESS = Progress()
"""The default listener."""
