"""Reading plain and compressed files as bytes or text, and reporting write errors."""

import codecs
import errno
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hybridmt.errors import InputError

PathLike = str | os.PathLike[str]
ParallelPaths = tuple[PathLike, PathLike]
"""The source file and the target file of a line-aligned corpus."""

ENCODING_OPTION = "--encoding"

_BLOCK_BYTES = 1 << 20
_MAX_LINE_CHARACTERS = 10_000_000

_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PERMISSION_ERRNOS = (errno.EACCES, errno.EPERM, errno.EROFS)
_PATH_ERRNOS = (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENOTEMPTY, errno.ENAMETOOLONG)


def get_format_suffix(path: PathLike) -> str:
    """Return the lowercase suffix of `path`, ignoring a final .gz or .xz."""
    path = Path(path)
    if path.suffix in (".gz", ".xz"):
        path = path.with_suffix("")
    return path.suffix.lower()


def open_binary(path: PathLike, mode: str = "rb") -> io.BufferedIOBase:
    """Open `path` in `mode` "rb" or "wb", through gzip or xz if it ends in .gz or .xz."""
    match Path(path).suffix:
        case ".gz":
            return gzip.GzipFile(path, mode, compresslevel=1, mtime=0)
        case ".xz":
            return lzma.LZMAFile(path, mode)
    return Path(path).open("rb") if mode == "rb" else Path(path).open("wb")


def read_binary_blocks(path: PathLike, size: int = _BLOCK_BYTES) -> Iterator[bytes]:
    """Yield the decompressed content of `path` in blocks of at most `size` bytes."""
    with open_binary(path) as stream:
        while block := _read_available_bytes(stream, path, size):
            yield block


def _read_available_bytes(stream: io.BufferedIOBase, name: PathLike, size: int) -> bytes:
    """Read up to `size` bytes without waiting for more. `name` identifies `stream` in errors."""
    try:
        return stream.read1(size)
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise InputError(
            f"{name}: cannot decompress ({error}); it is truncated or corrupt, so copy it again"
        ) from None


def decode_text_blocks(
    stream: io.BufferedIOBase,
    name: str,
    encoding: str = "utf-8",
    *,
    encoding_option: str = ENCODING_OPTION,
) -> Iterator[str]:
    """Decode `stream` with `encoding`, and yield blocks of whole lines as soon as they arrive.

    Only a line feed ends a line, and one is appended to a last line that lacks it. A byte order
    mark is dropped. Raises InputError for invalid bytes and for a line of more than 10,000,000
    characters; the message identifies the stream by `name`, and `encoding_option` is the command
    line option that sets its encoding.
    """
    decoder = _create_decoder(encoding, encoding_option)
    line_count = 0
    pending_fragments: list[str] = []  # of the line whose end has not arrived yet
    pending_length = 0
    while True:
        try:
            data = _read_available_bytes(stream, name, _BLOCK_BYTES)
            text = decoder.decode(data, final=not data)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line_count += error.object[: error.start].count(b"\n")
            raise InputError(
                f"{name}, line {line_count + 1}: not valid {encoding};"
                f" specify the file's encoding with {encoding_option}"
            ) from None
        complete_lines, line_feed, fragment = text.rpartition("\n")
        if line_feed:
            line_count += text.count("\n")
            yield "".join([*pending_fragments, complete_lines, line_feed])
            pending_fragments = []
            pending_length = 0
        if fragment:
            pending_fragments.append(fragment)
            pending_length += len(fragment)
            if pending_length > _MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{name}, line {line_count + 1}: the line has over {_MAX_LINE_CHARACTERS:,}"
                    " characters; insert a line feed after each paragraph"
                )
        if not data:
            break
    if pending_fragments:
        yield "".join(pending_fragments) + "\n"


def _create_decoder(encoding: str, encoding_option: str) -> codecs.IncrementalDecoder:
    """Return an incremental decoder for `encoding` that drops a UTF-8 byte order mark."""
    try:
        codec_name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(
            f"{encoding!r} is not a known encoding; specify one such as utf-8 or cp1252"
            f" with {encoding_option}"
        ) from None
    return codecs.getincrementaldecoder("utf-8-sig" if codec_name == "utf-8" else codec_name)()


def read_text_blocks(
    path: PathLike, encoding: str = "utf-8", *, encoding_option: str = ENCODING_OPTION
) -> Iterator[str]:
    """Yield the text of `path` in `encoding` as blocks of whole lines.

    See `decode_text_blocks` for line endings, errors and `encoding_option`.
    """
    with open_binary(path) as stream:
        yield from decode_text_blocks(
            stream, os.fspath(path), encoding, encoding_option=encoding_option
        )


def split_lines(block: str) -> list[str]:
    """Split `block`, which ends in a line feed, into lines without their LF or CRLF."""
    return [line.removesuffix("\r") for line in block.split("\n")[:-1]]


def read_line_batches(path: PathLike, encoding: str, size: int) -> Iterator[list[str]]:
    """Yield the lines of `path` in `encoding`, in batches of at least `size` characters.

    The last batch may be smaller.
    """
    buffer = io.StringIO()
    for block in read_text_blocks(path, encoding):
        buffer.write(block)
        if buffer.tell() >= size:
            yield split_lines(buffer.getvalue())
            buffer = io.StringIO()
    if buffer.tell():
        yield split_lines(buffer.getvalue())


def read_lines(path: PathLike, encoding: str = "utf-8") -> list[str]:
    """Return the lines of `path` in `encoding`, without their line endings."""
    return [line for block in read_text_blocks(path, encoding) for line in split_lines(block)]


def require_equal_line_counts(
    first_path: PathLike, first_line_count: int, second_path: PathLike, second_line_count: int
) -> None:
    """Raise InputError, naming both paths, if `first_line_count != second_line_count`."""
    if first_line_count != second_line_count:
        raise InputError(
            f"{first_path} has {first_line_count:,} lines but {second_path} has"
            f" {second_line_count:,}; the two files must be aligned line by line"
        )


@contextmanager
def describe_write_errors(
    path: PathLike, *, variable: str | None = None, temporary_directory: Path | None = None
) -> Iterator[None]:
    """Re-raise a failure to write at or under `path` as an OSError that names `path` and a remedy.

    The errno, and with it the subclass of OSError, is kept. Errors about other files pass through
    unchanged. `variable` is the environment variable that selects `path`, if there is one. If the
    block writes only to a `temporary_directory`, only errors about that directory are re-raised.
    """
    try:
        yield
    except OSError as error:
        if not _is_write_error(error, temporary_directory or path):
            raise
        remedy = "choose another path"
        if variable is not None:
            remedy = f"set {variable} to another directory"
        if error.errno in _SPACE_ERRNOS:
            remedy = f"free disk space, or {remedy}"
        elif error.errno in _PERMISSION_ERRNOS:
            remedy = f"make it writable, or {remedy}"
        message = f"cannot write ({os.strerror(error.errno or 0)}); {remedy}"
        raise OSError(error.errno, message, os.fspath(path)) from None


def _is_write_error(error: OSError, path: PathLike) -> bool:
    """Return whether `error` is a failure to write `path`, one of its parents or a file in it."""
    if error.errno not in _SPACE_ERRNOS + _PERMISSION_ERRNOS + _PATH_ERRNOS:
        return False
    names = [name for name in (error.filename, error.filename2) if isinstance(name, str | Path)]
    if not names:  # write() and close() report no file name
        return error.errno in _SPACE_ERRNOS
    resolved_path = Path(os.path.realpath(path))
    return any(
        failed_path.is_relative_to(resolved_path) or resolved_path.is_relative_to(failed_path)
        for failed_path in (Path(os.path.realpath(name)) for name in names)
    )
