"""Times each feature of translation through the command, the Python API and the server.

    python benchmarks/features.py MODEL SOURCE TARGET TEXT WORK [--only A,B] [--sizes 1,usual,large]

SOURCE and TARGET are the raw corpus of MODEL, and TEXT is other text in the source language. A
large input is ten times the usual one: 2,000 lines, 200 one-line requests, 100,000 pairs, or 100
lines for a pretrained model. MODEL is copied to the directory WORK, where inputs are kept for later
runs. The rows `base` and `pretrained` need --base and --adapted, and translate English to German.

The times of the command and of Python include start-up. That of the server does not: it has
answered one request before, and its start-up has a column of its own.
"""

import argparse
import shlex
import shutil
import time
from pathlib import Path

from feature_cases import SETUP_CODE, define_pair_cases, define_pretrained_cases, define_text_cases
from feature_client import ServerClient
from feature_inputs import InputWriter
from measure import HYBRIDMT, build_python_command, measure_command
from server import get_cpu_seconds, start_server

import hybridmt
from hybridmt.resources.layout import UPDATES_FILE

SIZE_FACTORS = {"usual": 1, "large": 10}
INTERFACES = ("command", "python", "server", "baseline")
SERVER_LIMITS = ["--max-characters", "100000000"]
WARM_UP_LINE = "The server is ready."
HEADINGS = "Feature|Size|Command|MB|Python|Server|Its start|Compared with|Its time|Command / it"


class CaseRunner:
    """Measures cases in `directory`, whose files are in `languages`, as `arguments` specify."""

    def __init__(self, directory, languages, arguments):
        self._directory = directory
        self._languages = languages
        self._arguments = arguments
        self._baseline_seconds = {}

    def measure_case(self, case):
        """Return the cells of the table row for `case`, from "Command" on."""
        cells = dict.fromkeys(HEADINGS.split("|")[2:], "")
        interfaces = self._arguments.interfaces.split(",")
        command_seconds = None
        if case.cli_arguments and "command" in interfaces:
            command = f"{HYBRIDMT} {case.cli_arguments}"
            command_seconds, megabytes = self._measure_command(command, case.setup_command)
            cells |= {"Command": f"{command_seconds:.2f}", "MB": f"{megabytes:.0f}"}
        if case.python_code and "python" in interfaces:
            command = build_python_command(SETUP_CODE + case.python_code)
            cells["Python"] = f"{self._measure_command(command, case.setup_command)[0]:.2f}"
        if case.send_requests and "server" in interfaces:
            start_seconds, seconds = self._measure_server(case)
            cells |= {"Server": f"{seconds:.3f}", "Its start": f"{start_seconds:.2f}"}
        if case.baseline and "baseline" in interfaces:
            name, command = case.baseline
            if command not in self._baseline_seconds:
                self._baseline_seconds[command] = self._measure_command(command)[0]
            seconds = self._baseline_seconds[command]
            cells |= {"Compared with": name, "Its time": f"{seconds:.2f}"}
            if command_seconds:
                cells["Command / it"] = f"{command_seconds / seconds:.2f}"
        return list(cells.values())

    def _reset_state(self, setup_command):
        """Remove the outputs and the updates of earlier runs, and run `setup_command`."""
        (self._directory.parent / "model" / UPDATES_FILE).unlink(missing_ok=True)
        shutil.rmtree(self._directory / "output", ignore_errors=True)
        (self._directory / "output").mkdir()
        if setup_command:
            measure_command(setup_command, self._directory)

    def _measure_command(self, command, setup_command=""):
        """Return the least seconds of several runs of `command`, and its peak megabytes."""
        seconds = []
        for _ in range(self._arguments.runs):
            self._reset_state(setup_command)
            usage = measure_command(f"{command} > /dev/null", self._directory)
            seconds.append(usage.cpu_seconds if self._arguments.cpu else usage.wall_seconds)
        return min(seconds), max(usage.peak_megabytes, usage.total_peak_megabytes)

    def _measure_server(self, case):
        """Return the seconds until a new server responds, and for the requests of `case`."""
        self._reset_state(case.setup_command)
        server_arguments = [*shlex.split(case.server_arguments), *SERVER_LIMITS]
        launch_time = time.perf_counter()
        with start_server(server_arguments, self._directory) as (process, port):

            def read_clock():
                if self._arguments.cpu:
                    return get_cpu_seconds(process)
                return time.perf_counter() - launch_time

            client = ServerClient(port, self._languages, self._directory)
            client.translate_text(WARM_UP_LINE)
            start_seconds = read_clock()
            case.send_requests(client)
            return start_seconds, read_clock() - start_seconds


def parse_arguments():
    """Return the arguments of the command line."""
    parser = argparse.ArgumentParser(usage=__doc__)
    for name in ("model", "source", "target", "text", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--only", default="", help="the names of the rows (default: all)")
    parser.add_argument("--sizes", default="1,usual,large", help="each may also be a number")
    parser.add_argument("--interfaces", default=",".join(INTERFACES), help="the columns to measure")
    parser.add_argument("--system", default="hybrid")
    parser.add_argument("--base", default="", help="a T5 model")
    parser.add_argument("--adapted", type=Path, help="a model that was trained with that base")
    parser.add_argument("--runs", type=int, default=1, help="the fastest run of a command counts")
    parser.add_argument("--cpu", action="store_true", help="report CPU time instead of wall time")
    return parser.parse_args()


def select_cases(arguments, languages):
    """Return the cases that `arguments` select, by name, for a model in `languages`."""
    cases = define_text_cases(arguments.system) | define_pair_cases(arguments.system, languages)
    if arguments.base and arguments.adapted:
        cases |= define_pretrained_cases(arguments.base, arguments.adapted.resolve(), languages)
    names = arguments.only.split(",") if arguments.only else list(cases)
    if unknown_names := [name for name in names if name not in cases]:
        raise SystemExit(f"--only has {unknown_names[0]!r}; expected one of {', '.join(cases)}")
    return {name: cases[name] for name in names}


def main():
    """Print a Markdown table with a row for each selected case and size. Times are in seconds."""
    arguments = parse_arguments()
    if not (arguments.work / "model").exists():
        shutil.copytree(arguments.model, arguments.work / "model")
    languages = hybridmt.load(arguments.model).languages
    corpus_paths = arguments.source, arguments.target
    writer = InputWriter(languages, corpus_paths, arguments.text, arguments.base)
    runners = {}
    print(f"| {HEADINGS.replace('|', ' | ')} |")
    for name, case in select_cases(arguments, languages).items():
        for size_name in arguments.sizes.split(","):
            size = case.usual_size * SIZE_FACTORS.get(size_name, 0) or int(size_name)
            directory = arguments.work / str(size)
            directory.mkdir(exist_ok=True)
            for file_name in ("text.txt", *case.inputs):
                writer.write_input(directory / file_name, size)
            runner = runners.setdefault(size, CaseRunner(directory, languages, arguments))
            print(f"| {name} | {size:,} | {' | '.join(runner.measure_case(case))} |", flush=True)


if __name__ == "__main__":
    main()
