"""The command table, the top-level help and signal handling."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hybridmt.cli.command_table import COMMAND_GROUPS, COMMANDS
from hybridmt.cli.main import main


def wait_until(condition, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_help_lists_each_command_under_its_group(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    sections = [section.splitlines() for section in capsys.readouterr().out.split("\n\n")]
    listed = {lines[0]: [line.split()[0] for line in lines[1:]] for lines in sections}
    assert len(COMMANDS) == 23
    for heading, commands in COMMAND_GROUPS.items():
        assert listed[f"{heading}:"] == [command.name for command in commands]


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "moses"])
def test_every_command_prints_its_help(capsys, name):
    with pytest.raises(SystemExit) as exit_info:
        main([name, "--help"])
    assert exit_info.value.code == 0
    assert capsys.readouterr().out.startswith(f"usage: hybridmt {name} ")


def test_sigterm_exits_with_143_and_removes_temporary_files(tmp_path):
    output_directory = tmp_path / "output"
    output_directory.mkdir()
    # The command opens its temporary output file, then blocks on reading stdin.
    command = [sys.executable, "-m", "hybridmt", "lm", "/dev/stdin", "-o", output_directory / "lm"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        wait_until(lambda: any(output_directory.rglob("*lm*")))
        process.terminate()
        assert process.wait(timeout=60) == 143
    assert list(output_directory.iterdir()) == []


def test_main_restores_the_signal_handlers(run_cli, tmp_path):
    signals = (signal.SIGTERM, signal.SIGINT)
    expected = [signal.getsignal(number) for number in signals]
    assert run_cli("--version").status == 0
    assert run_cli("lm", tmp_path / "missing").status == 1
    assert [signal.getsignal(number) for number in signals] == expected


def test_main_runs_outside_the_main_thread():
    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(main, ["--version"]).result() == 0


@pytest.mark.parametrize("command_line", [["--help"], ["train", "--help"]], ids=" ".join)
def test_help_imports_no_heavy_dependency(command_line):
    script = (
        "import contextlib, sys\n"
        "from hybridmt.cli.main import main\n"
        f"with contextlib.suppress(SystemExit): main({command_line})\n"
        "names = {'torch', 'numpy', 'lxml', 'fugashi', 'rjieba', 'sacrebleu'}\n"
        "print(sorted(names & set(sys.modules)))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.startswith("usage: hybridmt")
    assert output.endswith("\n[]\n")
