"""Process pools, with real worker processes.

Jobs are local functions, which loky pickles by value, so workers do not import this module.
"""

import gc
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import psutil
import pytest

from hybridmt.errors import HybridMTError, LineError
from hybridmt.runtime.garbage_collection import pause_gc
from hybridmt.runtime.process_pool import (
    MAX_REPLICAS,
    ReplicaPool,
    estimate_workload,
    map_in_processes,
    run_in_processes,
)

MAX_EXIT_SECONDS = 2
# A PyDLL function runs with the GIL held.
BLOCKED_WORKERS_SCRIPT = """
import ctypes, os
from hybridmt.runtime.process_pool import run_in_processes

def block_with_gil():
    os.write(1, b"started\\n")
    ctypes.PyDLL(None).sleep(60)

run_in_processes([block_with_gil] * 2, 2)
"""


@pytest.fixture
def pool():
    """A pool with one worker, whose replica is its process id."""
    with closing(ReplicaPool(os.getpid, 1)) as replica_pool:
        yield replica_pool


def get_worker_pid(pool):
    (pid,) = pool.map_items(lambda replica, item: replica, [None])
    return pid


def test_map_preserves_order():
    assert list(map_in_processes(str, iter(range(50)), 2)) == list(map(str, range(50)))


@pytest.mark.parametrize(("item_count", "worker_count"), [(1, 2), (3, 1)])
def test_map_uses_the_calling_process_for_one_item_or_worker(item_count, worker_count):
    pids = map_in_processes(lambda item: os.getpid(), range(item_count), worker_count)
    assert list(pids) == [os.getpid()] * item_count


def test_killed_worker_raises_an_error_with_a_remedy():
    with pytest.raises(HybridMTError, match="--threads"):
        run_in_processes([partial(os._exit, 1)])


def test_worker_process_pauses_the_collector():
    def is_gc_enabled_during_pause():
        with pause_gc():
            return gc.isenabled()

    assert run_in_processes([is_gc_enabled_during_pause]) == [False]


@pytest.mark.parametrize(
    ("worker_count", "workloads", "row_count", "expected"),
    [
        (2, [0.5, 0.5], 100, True),
        (2, [0.5, 0.4], 100, False),
        (2, [1], 99, False),
        (1, [1], 100, False),
    ],
)
def test_parallelization_requires_workers_workload_and_rows(
    worker_count, workloads, row_count, expected
):
    pool = ReplicaPool(list, worker_count)
    for workload in workloads:
        pool.record_workload(workload)
    assert [pool.should_parallelize(row_count) for _ in range(3)] == [expected] * 3


def test_worker_count_is_limited():
    assert ReplicaPool(list, MAX_REPLICAS + 1).worker_count == MAX_REPLICAS


def test_workload_is_measured_in_utf8_bytes():
    assert estimate_workload(["ab", "文件"], break_even_bytes=16) == 0.5


def test_rows_move_to_replicas_once_the_workload_suffices():
    def label_rows(instance, rows, offset):
        return [(instance, row + offset) for row in rows]

    with closing(ReplicaPool(partial(str, "replica"), 2)) as pool:
        for expected_label in ("local", "replica"):
            results = pool.process_rows(label_rows, "local", range(101), 7, workload=0.5)
            assert results == [(expected_label, row + 7) for row in range(101)]


def test_close_terminates_the_workers(pool):
    pid = get_worker_pid(pool)
    pool.close()
    assert not psutil.pid_exists(pid)


@pytest.mark.parametrize(("error_type", "keeps_worker"), [(LineError, True), (KeyError, False)])
def test_only_a_line_error_keeps_the_workers(pool, error_type, keeps_worker):
    def raise_error(replica, item):
        raise error_type

    pid = get_worker_pid(pool)
    with pytest.raises(error_type):
        list(pool.map_items(raise_error, [None]))
    assert (get_worker_pid(pool) == pid) is keeps_worker


def test_worker_outlives_the_thread_that_started_it(pool):
    with ThreadPoolExecutor(1) as executor:
        pid = executor.submit(get_worker_pid, pool).result()
    with pytest.raises(psutil.TimeoutExpired):
        psutil.Process(pid).wait(timeout=0.3)
    assert get_worker_pid(pool) == pid


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_workers_holding_the_gil_exit_with_their_parent(signal_number):
    command = [sys.executable, "-c", BLOCKED_WORKERS_SCRIPT]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == [b"started\n"] * 2
        parent.send_signal(signal_number)
        # The pipes close only when both workers and the resource trackers have exited.
        stdout, _ = parent.communicate(timeout=MAX_EXIT_SECONDS)
    assert stdout == b""
    assert parent.returncode == -signal_number
