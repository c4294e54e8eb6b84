"""The entry points of the `hybridmt` and `hybridmt-moses` commands."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType

from hybridmt.cli.command_table import COMMAND_GROUPS, COMMANDS, Command, MosesCommand
from hybridmt.errors import HybridMTError, IncompleteError
from hybridmt.runtime.garbage_collection import enable_gc_tuning, freeze_startup_objects

EXIT_SUCCESS = 0
EXIT_FAILURE = 1
EXIT_INCOMPLETE = 3
# As in a shell, these are 128 plus the signal number.
EXIT_SIGINT = 130
EXIT_SIGPIPE = 141
EXIT_SIGTERM = 143


class _TerminationRequest(KeyboardInterrupt):
    """Raised on SIGTERM, so that the same cleanup runs as after SIGINT."""


class _HelpFormatter(argparse.ArgumentDefaultsHelpFormatter):
    """Shows each option's default value unless it is None, a Boolean or an empty list."""

    def _get_help_string(self, action: argparse.Action) -> str | None:
        if action.default is None or isinstance(action.default, bool) or action.default == []:
            return action.help
        return super()._get_help_string(action)


def _format_command_list() -> str:
    """Return the commands and their summaries, under a heading for each group."""
    name_width = max(map(len, COMMANDS))
    lines = []
    for heading, commands in COMMAND_GROUPS.items():
        lines.append(f"{heading}:")
        lines.extend(f"  {command.name:{name_width}}  {command.summary}" for command in commands)
        lines.append("")
    lines.append("Run 'hybridmt COMMAND --help' for the options of a command.")
    return "\n".join(lines)


def build_parser(command_name: str | None) -> argparse.ArgumentParser:
    """Return the top-level parser, with the arguments of the command `command_name` only."""
    parser = argparse.ArgumentParser(
        prog="hybridmt",
        description="Machine translation for technical text.",
        epilog=_format_command_list(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    subparsers = parser.add_subparsers(
        required=True, metavar="COMMAND", help="one of the commands below"
    )
    for command in COMMANDS.values():
        subparser = subparsers.add_parser(
            command.name, description=command.summary, formatter_class=_HelpFormatter
        )
        if command.name == command_name and isinstance(command, Command):
            add_arguments, run_command = command.load_functions()
            add_arguments(subparser)
            subparser.set_defaults(command_name=command.name, run_command=run_command)
    return parser


def _dispatch_command(command_line: Sequence[str]) -> None:
    """Parse `command_line`, which excludes the program name, and run the command that it names."""
    command_name = command_line[0] if command_line else None
    if command_name == MosesCommand.name:
        from hybridmt.cli.commands.moses import run_moses

        run_moses(command_line[1:])
    elif list(command_line) == ["--version"]:
        from importlib.metadata import version

        print("hybridmt", version("hybridmt"))
    else:
        with freeze_startup_objects():
            arguments = build_parser(command_name).parse_args(command_line)
        # Imported after parsing, so that `hybridmt --help` does not load the storage modules.
        from hybridmt.cli.file_arguments import check_file_arguments

        check_file_arguments(arguments.command_name, arguments)
        arguments.run_command(arguments)


def _raise_termination_request(signal_number: int, frame: FrameType | None) -> None:
    # timeout(1) signals both the process and its group. The second must not abort the cleanup.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise _TerminationRequest


@contextmanager
def _handle_sigterm() -> Iterator[None]:
    """Turn SIGTERM into `_TerminationRequest` in the block, then restore the previous handler."""
    with ExitStack() as stack:
        with suppress(ValueError):  # Only the main thread can set a signal handler.
            previous_handler = signal.signal(signal.SIGTERM, _raise_termination_request)
            stack.callback(signal.signal, signal.SIGTERM, previous_handler)
        yield


def _configure_process() -> None:
    """Apply the process-wide settings that suit a process that runs only one command."""
    # NumPy's matrix products are small here, and idle BLAS threads would busy-wait on the cores
    # that the worker threads need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    enable_gc_tuning()


def main(command_line: Sequence[str] | None = None) -> int:
    """Run `command_line`, which excludes the program name, and return the exit status.

    If it is None, `sys.argv[1:]` is run, and the process is configured as belonging to hybridmt.
    """
    if command_line is None:
        _configure_process()
        command_line = sys.argv[1:]
    try:
        with _handle_sigterm():
            _dispatch_command(command_line)
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes stdout on exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_SIGPIPE
    except _TerminationRequest:
        return EXIT_SIGTERM
    except KeyboardInterrupt:
        return EXIT_SIGINT
    except HybridMTError as error:
        print(f"hybridmt: {error}", file=sys.stderr)
        return EXIT_INCOMPLETE if isinstance(error, IncompleteError) else EXIT_FAILURE
    except OSError as error:
        location = f"{error.filename}: " if error.filename else ""
        print(f"hybridmt: {location}{error.strerror or error}", file=sys.stderr)
        return EXIT_FAILURE
    return EXIT_SUCCESS


def moses_main() -> int:
    """Run `hybridmt moses` with the process's arguments and return the exit status."""
    _configure_process()
    return main([MosesCommand.name, *sys.argv[1:]])
