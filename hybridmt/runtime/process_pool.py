"""Process pools for work that holds the GIL.

The pools use loky because its workers, unlike those of `multiprocessing`, neither fork nor import
the caller's main module.
"""

import math
import os
import pickle
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache, partial
from itertools import chain, islice
from operator import call
from typing import Any, TypeVar

from hybridmt.errors import HybridMTError, LineError
from hybridmt.runtime.garbage_collection import enable_gc_tuning, freeze_live_objects

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

MAX_REPLICAS = 16
"""The maximum number of worker processes in a `ReplicaPool`."""

_MIN_ROWS_PER_SHARD = 50
_MAX_ROWS_PER_SHARD = 4000
_MAX_PENDING_JOBS_PER_WORKER = 3
_WORKER_IDLE_TIMEOUT_SECONDS = 120
# By default loky restarts a worker whose memory has grown, as it does when a model is loaded.
_WORKER_ENVIRONMENT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}


def count_usable_cores() -> int:
    """Return the number of CPU cores on which this process may run."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def initialize_worker(parent_pid: int) -> None:
    """Prepare a worker process, which exits when the process `parent_pid` does."""
    from hybridmt._native.watchdog import start_watchdog

    start_watchdog(parent_pid)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process handles interrupts
    enable_gc_tuning()


def create_killed_worker_error() -> HybridMTError:
    """Return the error to raise when a worker process has ended without a result."""
    return HybridMTError(
        "a worker process was killed, possibly because the system ran out of memory;"
        " use fewer --threads"
    )


class _ProcessPool:
    """A loky executor with `worker_count` processes, which start with the first job."""

    def __init__(self, worker_count: int) -> None:
        from loky import ProcessPoolExecutor

        self.is_closed = False
        self._worker_count = worker_count
        self._executor = ProcessPoolExecutor(
            worker_count,
            timeout=_WORKER_IDLE_TIMEOUT_SECONDS,
            initializer=initialize_worker,
            initargs=(os.getpid(),),
            env=_WORKER_ENVIRONMENT,
        )

    def map_items(
        self, function: Callable[[ItemT], ResultT], items: Iterable[ItemT]
    ) -> Iterator[ResultT]:
        """Yield `function(item)` for each of `items`, in order and with bounded read-ahead.

        Any exception closes the pool, except a `LineError`, after which callers retry other lines.
        """
        from loky.process_executor import TerminatedWorkerError

        futures = (self._executor.submit(function, item) for item in items)
        try:
            pending = deque(islice(futures, _MAX_PENDING_JOBS_PER_WORKER * self._worker_count))
            while pending:
                yield pending.popleft().result()
                pending.extend(islice(futures, 1))
        except LineError:
            raise
        except TerminatedWorkerError:
            self.close()
            raise create_killed_worker_error() from None
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Kill the worker processes and wait for them to exit."""
        self.is_closed = True
        self._executor.shutdown(kill_workers=True)


def run_in_processes(
    jobs: Sequence[Callable[[], ResultT]], worker_count: int | None = None
) -> list[ResultT]:
    """Call each of the picklable `jobs` in a worker process, and return the results in order.

    At most `worker_count` jobs run concurrently, by default one for each usable core. No job runs
    in the calling process.
    """
    with closing(_ProcessPool(min(len(jobs), worker_count or count_usable_cores()))) as pool:
        return list(pool.map_items(call, jobs))


def map_in_processes(
    function: Callable[[ItemT], ResultT], items: Iterable[ItemT], worker_count: int
) -> Iterator[ResultT]:
    """Yield `function(item)` for each of `items`, in order, using up to `worker_count` processes.

    With only one item or one worker, `function` runs in the calling process.
    """
    remaining_items = iter(items)
    first_items = list(islice(remaining_items, worker_count))
    all_items = chain(first_items, remaining_items)
    if len(first_items) < 2:
        yield from map(function, all_items)
    else:
        with closing(_ProcessPool(len(first_items))) as pool:
            yield from pool.map_items(function, all_items)


@lru_cache(maxsize=1)
def _get_replica(pickled_factory: bytes) -> Any:
    """Return this worker's replica, which the first call creates with `pickled_factory`."""
    return pickle.loads(pickled_factory)()


# Successive jobs get the same argument objects, so caches that are keyed on them stay valid.
_unpickle_arguments = lru_cache(maxsize=1)(pickle.loads)


def _run_replica_job(
    pickled_factory: bytes, function: Callable[..., ResultT], pickled_arguments: bytes, item: Any
) -> ResultT:
    result = function(_get_replica(pickled_factory), item, *_unpickle_arguments(pickled_arguments))
    freeze_live_objects()  # otherwise each of loky's periodic collections traverses them all
    return result


class ReplicaPool:
    """Worker processes that each hold a replica of one object, such as a model.

    Each worker calls the picklable `factory` once to create its replica. There are `worker_count`
    workers, up to `MAX_REPLICAS`, and they start with the first job.
    """

    def __init__(self, factory: Callable[[], object], worker_count: int) -> None:
        self.worker_count = min(worker_count, MAX_REPLICAS)
        self._factory = factory
        self._pool: _ProcessPool | None = None
        self._cumulative_workload = 0.0

    def record_workload(self, workload: float) -> None:
        """Add `workload`, a fraction of the pool's start-up cost, to the cumulative workload."""
        self._cumulative_workload += workload

    def should_parallelize(self, row_count: int) -> bool:
        """Return whether to process `row_count` rows in worker processes.

        Requires at least two workers, a cumulative workload of at least 1.0, enough rows for two
        shards, and a non-daemon calling process, since a daemon cannot have child processes.
        """
        if (
            self.worker_count < 2
            or self._cumulative_workload < 1
            or row_count < 2 * _MIN_ROWS_PER_SHARD
        ):
            return False
        from multiprocessing import current_process  # slow to import

        return not current_process().daemon

    def process_rows(
        self,
        function: Callable[..., list[ResultT]],
        local_instance: object,
        rows: Sequence[object],
        *arguments: object,
        workload: float,
    ) -> list[ResultT]:
        """Return `function(local_instance, rows, *arguments)`, which has a result for each row.

        Records `workload`, and uses the replicas instead if `should_parallelize` is then true.
        """
        self.record_workload(workload)
        if self.should_parallelize(len(rows)):
            return self.map_shards(function, rows, *arguments)
        return function(local_instance, rows, *arguments)

    def map_items(
        self, function: Callable[..., ResultT], items: Iterable[Any], *arguments: object
    ) -> Iterator[ResultT]:
        """Yield `function(replica, item, *arguments)` for each of `items`, in order."""
        if self._pool is None or self._pool.is_closed:
            self._pool = _ProcessPool(self.worker_count)
        run_job = partial(
            _run_replica_job, pickle.dumps(self._factory), function, pickle.dumps(arguments)
        )
        return self._pool.map_items(run_job, items)

    def map_shards(
        self, function: Callable[..., list[ResultT]], rows: Sequence[object], *arguments: object
    ) -> list[ResultT]:
        """Call `function(replica, shard, *arguments)` on shards of `rows`; return results in order.

        `function` returns a result for each row, and `should_parallelize(len(rows))` must be true.
        Rows are assigned round-robin, so that the shards have similar costs.
        """
        shards_per_worker = math.ceil(len(rows) / (self.worker_count * _MAX_ROWS_PER_SHARD))
        shard_count = min(shards_per_worker * self.worker_count, len(rows) // _MIN_ROWS_PER_SHARD)
        shards = (rows[shard_index::shard_count] for shard_index in range(shard_count))
        results: list[Any] = [None] * len(rows)
        for shard_index, shard_results in enumerate(self.map_items(function, shards, *arguments)):
            results[shard_index::shard_count] = shard_results
        return results

    def close(self) -> None:
        """Terminate the worker processes. A later job starts new ones."""
        if self._pool is not None:
            self._pool.close()
            self._pool = None


def estimate_workload(lines: Iterable[str], break_even_bytes: int) -> float:
    """Return the UTF-8 size of `lines` as a fraction of `break_even_bytes`.

    `break_even_bytes` is the size at which a pool saves as much time as it takes to start. Size is
    measured in bytes because the number of bytes per word is similar in all scripts.
    """
    return len("".join(lines).encode(errors="replace")) / break_even_bytes
