"""Distributes a function of lines over the workers of a Dask cluster."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar
from uuid import uuid4

from hybridmt.errors import HybridMTError, require_extra

ResultT = TypeVar("ResultT")
LineTransform = Callable[[Sequence[str], int], list[ResultT]]
"""Maps lines, and the line number of the first one, to a list of results."""

_MIN_LINES_PER_TASK = 20
_MAX_LINES_PER_TASK = 1000
_TASKS_PER_THREAD = 2
_CONNECT_TIMEOUT_SECONDS = 15
_WORKER_CHECK_INTERVAL_SECONDS = 300

_thread_state = threading.local()


class _OpaqueLines(list[str]):
    """Lines that Dask does not inspect; in a plain list, it would resolve any task key."""


def _run_task(
    transform_id: str,
    factory: Callable[[], LineTransform[ResultT]],
    lines: Sequence[str],
    first_line_number: int,
) -> list[ResultT]:
    """Transform `lines` in a worker thread, which calls `factory` when `transform_id` changes."""
    if getattr(_thread_state, "transform_id", None) != transform_id:
        _thread_state.transform_lines = factory()
        _thread_state.transform_id = transform_id
    transform_lines: LineTransform[ResultT] = _thread_state.transform_lines
    return transform_lines(lines, first_line_number)


@contextmanager
def on_cluster(
    address: str, make: Callable[[], LineTransform[ResultT]]
) -> Iterator[LineTransform[ResultT]]:
    """Yield a function that runs the function `make()` on the Dask cluster at `address`.

    Both functions take lines and the line number of the first, and return their results in order.
    Each worker thread calls the picklable factory `make` once. If a worker is lost, Dask reassigns
    its lines. Raises `HybridMTError` if the scheduler is unreachable or has no workers.
    """
    with require_extra("dask", "a cluster"):
        import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise HybridMTError(
            f"cannot connect to a Dask scheduler at {address}; check the address, or start one"
        ) from None
    transform_id = uuid4().hex

    def transform_lines(lines: Sequence[str], first_line_number: int) -> list[ResultT]:
        thread_count = sum(client.nthreads().values()) or 1
        task_size = len(lines) // (_TASKS_PER_THREAD * thread_count)
        task_size = min(max(task_size, _MIN_LINES_PER_TASK), _MAX_LINES_PER_TASK)
        futures = []
        for start in range(0, len(lines), task_size):
            task_lines = _OpaqueLines(lines[start : start + task_size])
            line_number = first_line_number + start
            futures.append(
                client.submit(_run_task, transform_id, make, task_lines, line_number, pure=False)
            )
        return [result for future in futures for result in wait_for_results(future)]

    def wait_for_results(future: Any) -> list[ResultT]:
        while True:
            try:
                return list(future.result(timeout=_WORKER_CHECK_INTERVAL_SECONDS))
            except TimeoutError:
                if not client.nthreads():
                    raise HybridMTError(
                        f"the Dask cluster at {address} has no workers; start at least one"
                    ) from None
            except distributed.KilledWorker:
                raise HybridMTError(
                    f"several workers of the Dask cluster at {address} died while processing the"
                    " same lines; see their logs"
                ) from None

    with client:
        yield transform_lines
