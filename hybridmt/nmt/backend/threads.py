"""Limits PyTorch's intra-op threads for the calling thread only.

`torch.set_num_threads` sets two values: the count of the calling thread, and the process-wide
default that any other thread adopts when it first uses PyTorch. Saving and restoring the count
is therefore not enough when several threads call the library: one would adopt another's
temporary limit, and later restore it as the default.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock, Thread

import torch

MAX_THREADS = 16
"""More threads only contend with each other on matrices of this size."""

_default_count_lock = Lock()
"""Held while the process-wide default is temporarily changed, or may be adopted."""


@contextmanager
def limit_threads(threads: int | None) -> Iterator[None]:
    """Use at most `threads` intra-op threads within the block; None keeps the current count.

    Under torchrun, `threads` is divided among the processes of this machine.
    """
    with _default_count_lock:
        previous_count = torch.get_num_threads()
    if threads:
        local_process_count = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        set_local_thread_count(min(max(threads // local_process_count, 1), MAX_THREADS))
    try:
        yield
    finally:
        set_local_thread_count(previous_count)


def set_local_thread_count(thread_count: int) -> None:
    """Set the calling thread's count to `thread_count`, and preserve the process-wide default."""
    with _default_count_lock:
        if torch.get_num_threads() == thread_count:
            return
        # Only a new thread can read the default, or set it without changing this thread's count.
        default_counts: list[int] = []
        _run_in_new_thread(lambda: default_counts.append(torch.get_num_threads()))
        torch.set_num_threads(thread_count)
        if default_counts[0] != thread_count:
            _run_in_new_thread(lambda: torch.set_num_threads(default_counts[0]))


def _run_in_new_thread(function: Callable[[], None]) -> None:
    thread = Thread(target=function)
    thread.start()
    thread.join()
