"""The queue through which concurrent requests share one model on one thread."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self, TypeVar

_Result = TypeVar("_Result")

# A batch is sized to take this long, which bounds the time for which a long text delays the others.
_TARGET_BATCH_SECONDS = 1.0
_MIN_BATCH_CHARACTERS = 4_000
_MAX_BATCH_CHARACTERS = 100_000
# After a batch, the thread waits for its clients' next requests, for this fraction of its duration.
_COLLECTION_FRACTION = 0.25
_MAX_COLLECTION_SECONDS = 0.1
_IDLE_INTERVAL_SECONDS = 1.0


@dataclass(eq=False)
class _Job:
    """The items of one request, and the results of those that have been processed."""

    function: Callable[..., Sequence[Any]]
    arguments: tuple[object, ...]
    items: Sequence[Any]
    sizes: Sequence[int]
    results: list[Any] = field(default_factory=list)
    future: Future[list[Any]] = field(default_factory=Future)

    def take_items(self, max_size: int) -> tuple[Sequence[Any], int]:
        """Return the next items up to a total of `max_size`, but at least one, and their size."""
        start = stop = len(self.results)
        total_size = 0
        while stop < len(self.items):
            size = self.sizes[stop] + 1
            if stop > start and total_size + size > max_size:
                break
            total_size += size
            stop += 1
        return self.items[start:stop], total_size


_Batch = list[tuple[_Job, Sequence[Any]]]


class BatchQueue:
    """Runs submitted jobs on one thread, and merges waiting jobs into batches.

    The thread calls `prepare` before each batch, and once a second while idle. It runs for the
    duration of a `with` block, at whose end it completes the remaining jobs.
    """

    def __init__(self, prepare: Callable[[], None] = lambda: None) -> None:
        self._prepare = prepare
        self._jobs = deque[_Job]()
        self._condition = threading.Condition()
        self._wakeup_job_count = 1
        self._is_closed = False
        self._batch_characters = _MIN_BATCH_CHARACTERS
        self._thread = threading.Thread(target=self._process_jobs, name="model", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._condition:
            self._is_closed = True
            self._condition.notify()
        self._thread.join()

    def submit_items(
        self,
        function: Callable[..., Sequence[_Result]],
        items: Sequence[object],
        sizes: Sequence[int],
        *arguments: object,
    ) -> Future[list[_Result]]:
        """Schedule `function(items, *arguments)`, which returns a result for each item.

        Jobs with an equal `function` and equal `arguments` share a call. `sizes` has each item's
        character count; a large job is divided among several calls, and other jobs run in between.
        Cancelling the future drops the remaining items.
        """
        job = _Job(function, arguments, items, sizes)
        with self._condition:
            if self._is_closed:
                job.future.cancel()
            else:
                self._jobs.append(job)
                if len(self._jobs) >= self._wakeup_job_count:
                    self._condition.notify()
        return job.future

    def submit_call(self, function: Callable[[], object]) -> Future[list[object]]:
        """Schedule `function()`, which is not batched. The future's list holds its result."""
        return self.submit_items(lambda _: [function()], [None], [0])

    def acquire_model(self) -> Callable[[], None]:
        """Wait for a turn in the queue, and suspend its thread so the caller can use the model.

        Returns the function that resumes the thread.
        """
        is_suspended, is_released = threading.Event(), threading.Event()

        def suspend_thread() -> None:
            is_suspended.set()
            is_released.wait()

        future = self.submit_call(suspend_thread)
        future.add_done_callback(lambda _: is_suspended.set())  # if the queue is closed
        is_suspended.wait()
        return is_released.set

    def _process_jobs(self) -> None:
        while self._wait_for_jobs(1, _IDLE_INTERVAL_SECONDS):
            self._prepare()
            batch, size = self._take_batch()
            if not batch:
                continue
            start_time = time.monotonic()
            self._run_batch(batch)
            seconds = max(time.monotonic() - start_time, 1e-6)
            if 2 * size >= self._batch_characters:
                estimate = min(int(size * _TARGET_BATCH_SECONDS / seconds), 4 * size)
                self._batch_characters = min(
                    max(estimate, _MIN_BATCH_CHARACTERS), _MAX_BATCH_CHARACTERS
                )
            finished_jobs = [job for job, _ in batch if len(job.results) == len(job.items)]
            with self._condition:
                self._jobs.extend(job for job, _ in batch if job not in finished_jobs)
                waiting_job_count = len(self._jobs)
            for job in finished_jobs:
                with suppress(InvalidStateError):  # The job has failed or was cancelled.
                    job.future.set_result(job.results)
            if size > len(batch):  # The batch had text, unlike a job of `submit_call`.
                timeout = min(_COLLECTION_FRACTION * seconds, _MAX_COLLECTION_SECONDS)
                self._wait_for_jobs(waiting_job_count + len(finished_jobs), timeout)

    def _wait_for_jobs(self, job_count: int, timeout: float) -> bool:
        """Wait up to `timeout` seconds for `job_count` jobs. Return False if closed and empty."""
        with self._condition:
            self._wakeup_job_count = job_count
            self._condition.wait_for(
                lambda: self._is_closed or len(self._jobs) >= job_count, timeout
            )
            return bool(self._jobs) or not self._is_closed

    def _take_batch(self) -> tuple[_Batch, int]:
        """Remove the oldest job and those that can share its call; return their items and size."""
        with self._condition:
            jobs = [job for job in self._jobs if not job.future.done()]
            batch: _Batch = []
            total_size = 0
            self._jobs.clear()
            for job in jobs:
                is_compatible = (job.function, job.arguments) == (
                    jobs[0].function,
                    jobs[0].arguments,
                )
                if is_compatible and total_size < self._batch_characters:
                    items, size = job.take_items(self._batch_characters - total_size)
                    batch.append((job, items))
                    total_size += size
                else:
                    self._jobs.append(job)
        return batch, total_size

    def _run_batch(self, batch: _Batch) -> None:
        """Append the results of `batch` to its jobs. An exception fails only the job at fault."""
        first_job = batch[0][0]
        all_items = [item for _, items in batch for item in items]
        try:
            results = iter(first_job.function(all_items, *first_job.arguments))
        except Exception as error:
            if len(batch) == 1:
                with suppress(InvalidStateError):
                    first_job.future.set_exception(error)
            else:
                for entry in batch:
                    self._run_batch([entry])
        else:
            for job, items in batch:
                job.results += islice(results, len(items))
