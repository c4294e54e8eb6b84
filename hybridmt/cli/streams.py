"""The input and output of commands: files, or stdin and stdout."""

import io
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import cast

from hybridmt.storage.files import decode_text_blocks, read_text_blocks, split_lines
from hybridmt.storage.outputs import open_protected_output

_PIPE_BUFFER_BYTES = 1 << 20


def is_standard_stream(path: str | None) -> bool:
    """Return whether `path` stands for stdin or stdout."""
    return path is None or path == "-"


def prepare_stdin() -> io.BufferedIOBase:
    """Return the binary stdin. On Linux, a pipe is enlarged so that it delivers larger batches."""
    stdin = cast(io.BufferedIOBase, sys.stdin.buffer)
    with suppress(ImportError, OSError):
        from fcntl import F_SETPIPE_SZ, fcntl

        fcntl(stdin, F_SETPIPE_SZ, _PIPE_BUFFER_BYTES)
    return stdin


def get_stdout() -> io.BufferedIOBase:
    """Return the binary stdout."""
    return cast(io.BufferedIOBase, sys.stdout.buffer)


def read_input_batches(path: str | None, encoding: str = "utf-8") -> Iterator[list[str]]:
    """Decode `path`, or stdin for None or "-", with `encoding`, into batches of available lines."""
    if path is None or is_standard_stream(path):
        return map(split_lines, decode_text_blocks(prepare_stdin(), "stdin", encoding))
    return map(split_lines, read_text_blocks(path, encoding))


def open_output(
    path: str | None, *, overwrite: bool = False
) -> AbstractContextManager[io.BufferedIOBase]:
    """Open `path`, or stdout for None or "-", for writing bytes.

    A file appears only once it is complete, and replaces a user's file only with `overwrite`.
    """
    if path is None or is_standard_stream(path):
        return nullcontext(get_stdout())
    return open_protected_output(path, overwrite=overwrite)


def write_lines(stream: io.BufferedIOBase, lines: Iterable[str]) -> None:
    """Write `lines` to `stream` in UTF-8, each with a line feed, and flush it."""
    stream.write("".join(line + "\n" for line in lines).encode())
    stream.flush()


def transform_input_lines(
    arguments: Namespace,
    transform: Callable[[list[str], int], Iterable[str]],
    check_complete: Callable[[], None] | None = None,
) -> None:
    """Write `transform(lines, first_line_number)` for each batch of the command's input.

    `arguments` has the values of `add_input_output_arguments`. `check_complete` is called at the
    end of the input; if it raises, no output file is created.
    """
    first_line_number = 1
    with open_output(arguments.output, overwrite=arguments.overwrite) as stream:
        for lines in read_input_batches(arguments.input, arguments.encoding):
            write_lines(stream, transform(lines, first_line_number))
            first_line_number += len(lines)
        if check_complete is not None:
            check_complete()
