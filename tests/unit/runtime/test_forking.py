"""Each scenario runs in a new interpreter, since a test runner's threads rule out forking."""

import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks only on Linux")

PRELUDE = """
import os, signal, threading, time
from multiprocessing import active_children
from hybridmt.runtime.forking import can_fork, limit_thread_count, map_shards_in_forks
PARENT_PID = os.getpid()
def describe_rows(rows):
    return [(row, os.getpid() == PARENT_PID, limit_thread_count(8), can_fork()) for row in rows]
"""


def run_scenario(script):
    """Return the output of `script`, after which no fork and no thread limit may remain."""
    epilogue = "\nassert not active_children() and limit_thread_count(8) == 8"
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script) + epilogue]
    process = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout.splitlines()


def test_shards_keep_their_order_use_one_thread_and_repeat_no_buffered_output():
    output = run_scenario("""
        print(can_fork())
        print(map_shards_in_forks(describe_rows, range(7), 3))
    """)
    assert output == ["True", str([(row, row % 3 == 0, 1, False) for row in range(7)])]


def test_parent_takes_the_shards_of_refused_forks():
    output = run_scenario("""
        def refuse_fork():
            raise BlockingIOError
        os.fork = refuse_fork
        print(map_shards_in_forks(describe_rows, range(3), 2))
    """)
    assert output == [str([(row, True, 1, False) for row in range(3)])]


def test_failure_of_any_shard_is_raised_and_ends_all_forks():
    output = run_scenario("""
        def interrupt_parent():
            raise KeyboardInterrupt("interrupted")
        def kill_fork():
            os.kill(os.getpid(), signal.SIGKILL)
        for actions in ([list, lambda: 1 // 0], [list, kill_fork], [interrupt_parent]):
            rows = [*actions, lambda: time.sleep(600)]
            try:
                map_shards_in_forks(lambda shard: [shard[0]()], rows, len(rows))
            except BaseException as error:
                print(type(error).__name__)
    """)
    assert output == ["ZeroDivisionError", "HybridMTError", "KeyboardInterrupt"]


def test_another_thread_rules_out_forking():
    script = (
        "threading.Thread(target=time.sleep, args=[600], daemon=True).start(); print(can_fork())"
    )
    assert run_scenario(script) == ["False"]
