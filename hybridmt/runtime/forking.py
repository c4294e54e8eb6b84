"""Divides one job among forked copies of this process, which end with the job.

A fork starts in milliseconds and inherits the loaded model, so it repays itself on a job of a
fraction of a second. It is safe only on Linux, in a process without other Python threads.
"""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, TypeVar

from hybridmt.runtime.process_pool import create_killed_worker_error, initialize_worker

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

RowT = TypeVar("RowT")
ResultT = TypeVar("ResultT")

_is_sharing_cores = False


def can_fork() -> bool:
    """Return whether `map_shards_in_forks` may be called now."""
    from multiprocessing import current_process

    return (
        sys.platform == "linux"
        and threading.active_count() == 1
        and not _is_sharing_cores
        and not current_process().daemon
    )


def limit_thread_count(threads: int) -> int:
    """Return `threads`, or 1 while the forks of a job occupy the other cores."""
    return 1 if _is_sharing_cores else threads


def map_shards_in_forks(
    function: Callable[[Sequence[RowT]], list[ResultT]], rows: Sequence[RowT], shard_count: int
) -> list[ResultT]:
    """Return `function(rows)`, which has a result for each row, computed in `shard_count` shards.

    This process takes the first shard, so its caches fill, and later forks inherit them. Rows are
    assigned round-robin. Only the results and exceptions of `function` need to be picklable.
    """
    global _is_sharing_cores
    results: list[Any] = [None] * len(rows)
    _is_sharing_cores = True
    try:
        with ExitStack() as stack:
            receivers = {
                index: _start_fork(function, rows[index::shard_count], stack)
                for index in range(1, shard_count)
            }
            for index in range(shard_count):
                receiver = receivers.get(index)
                results[index::shard_count] = (
                    _receive_results(receiver) if receiver else function(rows[index::shard_count])
                )
    finally:
        _is_sharing_cores = False
    return results


def _start_fork(
    function: Callable[[Sequence[RowT]], object], shard: Sequence[RowT], stack: ExitStack
) -> "Connection | None":
    """Start a process that sends `function(shard)`, and is killed when `stack` closes.

    Returns the receiving end, or None if the system refuses another process.
    """
    from multiprocessing import current_process, get_context

    context = get_context("fork")
    parent_pid = current_process().pid
    assert parent_pid is not None
    receiver, sender = context.Pipe(duplex=False)
    stack.enter_context(receiver)

    def send_outcome() -> None:
        initialize_worker(parent_pid)
        try:
            sender.send(function(shard))
        except Exception as error:
            sender.send(error)

    process = context.Process(target=send_outcome, daemon=True)
    with sender:
        try:
            process.start()
        except OSError:
            return None
    stack.callback(process.join)
    stack.callback(process.kill)
    return receiver


def _receive_results(receiver: "Connection") -> Any:
    """Return what a fork sends to `receiver`, or raise it if it is an exception."""
    try:
        outcome = receiver.recv()
    except (EOFError, OSError):
        raise create_killed_worker_error() from None
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
