"""Helpers that the benchmarks share: measuring a command, and tokenizing a corpus."""

import os
import shlex
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from hybridmt.storage.files import read_lines
from hybridmt.text.tokenizer import Tokenizer, to_model_token

HYBRIDMT = f"{shlex.quote(sys.executable)} -m hybridmt"
BYTES_PER_MEGABYTE = 2**20

_SAMPLING_INTERVAL_SECONDS = 0.25
# A child inherits its parent's peak memory, so a minimal process starts the command.
_LAUNCHER_CODE = """
import os, sys
child_pid = os.spawnvp(os.P_NOWAIT, "bash", ["bash", "-e", "-c", sys.argv[1]])
_, status, usage = os.wait4(child_pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=open(sys.argv[2], "w"))
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class ResourceUsage:
    """The time and memory that a command used. Adding two gives the usage of both in sequence."""

    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float
    """The peak resident memory of the largest process."""
    total_peak_megabytes: float = 0
    """The sampled peak of all processes together, excluding memory-mapped files."""

    def __add__(self, other):
        return ResourceUsage(
            self.wall_seconds + other.wall_seconds,
            self.cpu_seconds + other.cpu_seconds,
            max(self.peak_megabytes, other.peak_megabytes),
        )

    def __str__(self):
        return (
            f"{self.cpu_seconds:8.2f} CPU s {self.wall_seconds:8.2f} s"
            f" {self.peak_megabytes:6.0f} MB"
        )


def measure_command(command, working_directory, label=None, on_memory_sample=None):
    """Run the shell `command` in `working_directory`, and return its `ResourceUsage`.

    The usage is also printed if there is a `label`. `on_memory_sample` is called with each sample
    of the total memory, in megabytes. The command's output is appended to the file `log` in
    `working_directory`. Exits if the command fails.
    """
    log_path = working_directory / "log"
    usage_path = working_directory / "usage"
    launcher = [sys.executable, "-S", "-c", _LAUNCHER_CODE, command, usage_path.name]
    total_peak_megabytes = 0
    start_time = time.monotonic()
    with log_path.open("a") as log:
        process = subprocess.Popen(launcher, cwd=working_directory, stdout=log, stderr=log)
        # Unlike `process.wait` with a timeout, joining a thread does not poll.
        wait_thread = threading.Thread(target=process.wait)
        wait_thread.start()
        while wait_thread.is_alive():
            with suppress(psutil.Error):  # a process may exit while it is being sampled
                megabytes = _sample_descendant_megabytes(process.pid)
                total_peak_megabytes = max(total_peak_megabytes, megabytes)
                if on_memory_sample:
                    on_memory_sample(megabytes)
            wait_thread.join(_SAMPLING_INTERVAL_SECONDS)
    wall_seconds = time.monotonic() - start_time
    if process.returncode:
        sys.exit(f"the command {command!r} failed; see {log_path}")
    cpu_seconds, peak_megabytes = map(float, usage_path.read_text().split())
    usage = ResourceUsage(wall_seconds, cpu_seconds, peak_megabytes, total_peak_megabytes)
    if label:
        print(f"{label:46}{usage}", flush=True)
    return usage


def build_python_command(code):
    """Return a shell command that runs the Python `code` with the current interpreter."""
    return f"{shlex.quote(sys.executable)} -c {shlex.quote(code)}"


def write_lines(path, lines):
    """Write `lines` to `path` in UTF-8, each followed by a newline."""
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def tokenize_file(input_path, language, output_path):
    """Tokenize the raw `language` text at `input_path` into `output_path`, unless that exists."""
    if output_path.exists():
        return
    tokenize_line = Tokenizer(language).tokenize_line
    sentences = map(tokenize_line, read_lines(input_path))
    write_lines(output_path, (" ".join(map(to_model_token, tokens)) for tokens in sentences))


def get_moses_bin_directory():
    """Return the directory that the environment variable MOSES_BIN names. Exits if it is unset."""
    if "MOSES_BIN" not in os.environ:
        sys.exit("MOSES_BIN is not set; set it to the bin directory of a Moses build")
    return Path(os.environ["MOSES_BIN"]).resolve()


def _sample_descendant_megabytes(pid):
    """Return the unshared resident memory of all descendants of the process `pid`."""
    memory_infos = [child.memory_info() for child in psutil.Process(pid).children(recursive=True)]
    return sum(info.rss - info.shared for info in memory_infos) / BYTES_PER_MEGABYTE
