"""The native thread that terminates an orphaned process."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import sys, time
from hybridmt._native.watchdog import start_watchdog

start_watchdog(int(sys.argv[1]))
time.sleep(float(sys.argv[2]))
"""


@pytest.mark.parametrize(
    ("is_parent", "sleep_seconds", "expected_status"), [(True, 0.25, 0), (False, 10, 1)]
)
def test_process_exits_only_if_its_parent_differs(is_parent, sleep_seconds, expected_status):
    parent_pid = os.getpid() if is_parent else os.getpid() + 1
    command = [sys.executable, "-c", SCRIPT, str(parent_pid), str(sleep_seconds)]
    result = subprocess.run(command, capture_output=True)
    assert (result.returncode, result.stderr) == (expected_status, b"")
