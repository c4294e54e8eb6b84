"""Recovery from corrupt files, killed processes, a full disk, interrupts and closed pipes."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import pytest
from support.paths import DATA_DIRECTORY
from support.toy import generate_toy_pairs, write_parallel_files

import hybridmt

COMMAND = sys.executable, "-m", "hybridmt"
STORED_MODEL_DIRECTORY = DATA_DIRECTORY / "format1" / "model"
LINE = "Das Rohrventil hier das Flansch prüft."
MAX_FILE_BYTES = 20_000
KILL_PATTERNS = "smt-*", "drafts-*.partial/.unf*", "hybrid-*.partial", "hybrid-score-*"


def translate_line(directory, systems):
    model = hybridmt.load(directory)
    return [model.translate([LINE], system) for system in systems]


def truncate_content(content, offset):
    return content[:offset]


def flip_bit(content, offset):
    return content[:offset] + bytes([content[offset] ^ 0x40]) + content[offset + 1 :]


@pytest.mark.parametrize("corrupt_content", [flip_bit, truncate_content])
def test_corrupt_file_is_reported_or_unused(tmp_path, corrupt_content):
    directory = shutil.copytree(STORED_MODEL_DIRECTORY, tmp_path / "model")
    systems = "smt-markup", "hybrid"
    expected = translate_line(directory, systems)
    stage_files = [
        path
        for path in sorted(directory.glob("*/**/*.*"))
        if path.stat().st_size and "-score" not in str(path)
    ]
    rng = random.Random(1)
    reported_count = 0
    for path in rng.sample(stage_files, 30):
        content = path.read_bytes()
        offset = rng.randrange(max(len(content) - 1, 1))  # a final newline is not significant
        path.write_bytes(corrupt_content(content, offset))
        try:
            assert translate_line(directory, systems) == expected
        except hybridmt.ModelError as error:
            expected_path = path.parent if path.name == "checksums.json" else path
            assert str(expected_path) in str(error)
            reported_count += 1
        path.write_bytes(content)
    assert reported_count > 10


def test_retraining_rebuilds_only_the_corrupt_stage(
    run_cli, corpus_paths, model_directory, tmp_path
):
    directory = shutil.copytree(model_directory, tmp_path / "model")
    next(directory.glob("table-*/cells.bin")).write_bytes(b"")
    result = run_cli("train", *corpus_paths, "--model", directory, "--systems", "smt")
    assert result.stderr.count("done in") == 1
    assert translate_line(directory, [None]) == translate_line(model_directory, [None])


def read_model_fingerprint(directory):
    """Return the checksums of each stage, but the weights for the network's, which has timings."""
    fingerprint = {
        path.parent.name: path.read_bytes() for path in directory.glob("*/checksums.json")
    }
    (network_path,) = directory.glob("hybrid-*/network.safetensors")
    fingerprint[network_path.parent.name] = network_path.read_bytes()
    return fingerprint


def test_training_resumed_after_a_full_disk_and_kills_gives_the_same_model(tmp_path):
    config_path = tmp_path / "config.toml"
    config_path.write_text("[network]\nwidth = 32\nupdates = 12\n")
    corpus_paths = write_parallel_files(tmp_path, "train", generate_toy_pairs(120, 1))
    resumed_directory = tmp_path / "resumed"
    reference_directory = tmp_path / "reference"

    def start_training(directory, **options):
        arguments = "--config", config_path, "--threads", "1", "--model", directory
        command = [*COMMAND, "train", *corpus_paths, *arguments]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)

    def assert_exit_status(process, expected_status):
        _, stderr = process.communicate()
        assert "Traceback" not in stderr
        assert process.returncode == expected_status

    limit_file_size = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (MAX_FILE_BYTES,) * 2)
    assert_exit_status(start_training(resumed_directory, preexec_fn=limit_file_size), 1)
    for pattern in KILL_PATTERNS:
        with start_training(resumed_directory, start_new_session=True) as process:
            while not any(resumed_directory.glob(pattern)):
                assert process.poll() is None, f"training ended without creating {pattern}"
                time.sleep(0.02)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    for directory in (resumed_directory, reference_directory):
        assert_exit_status(start_training(directory), 0)
    assert read_model_fingerprint(resumed_directory) == read_model_fingerprint(reference_directory)


@pytest.fixture
def translate_process():
    """A `translate` command that has translated one line and waits for the next."""
    command = [*COMMAND, "translate", "--model", STORED_MODEL_DIRECTORY, "--system", "smt"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # A shell's background job ignores SIGINT, and its children would inherit that.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, bufsize=0, preexec_fn=restore_sigint, **pipes) as process:
        process.stdin.write(b"Rohr\n")
        assert process.stdout.readline() == b"Pipe\n"
        yield process


def test_interrupt_exits_with_130_and_no_message(translate_process):
    translate_process.send_signal(signal.SIGINT)
    assert translate_process.wait(30) == 130
    assert translate_process.stderr.read() == b""


def test_closed_pipe_exits_with_141_and_no_message(translate_process):
    translate_process.stdout.close()
    translate_process.stdin.write(b"Rohr\n")
    assert translate_process.wait(30) == 141
    assert translate_process.stderr.read() == b""
