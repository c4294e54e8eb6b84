"""The ZIP container of a DOCX file (ECMA-376 part 2), and its size limits."""

import io
import os
import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, cast
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from hybridmt.errors import InputError
from hybridmt.formats.documents.protocol import DocumentSource, get_source_name, read_source_blocks
from hybridmt.formats.documents.xml_stream import XmlStreamReader
from hybridmt.storage.files import get_format_suffix

MAX_PACKAGE_MEGABYTES = 1024
"""The limit of the file's size, and of the total size of its decompressed parts."""
MAX_PART_COUNT = 20_000

_CONTENT_TYPES_PART = "[content_types].xml"
_MAX_DIRECTORY_BYTES = 8 << 20
_COMPOUND_FILE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_FLAG = 1

PartRewriter = Callable[[io.BufferedIOBase], None]
"""Writes the new content of a part to a stream."""


class Package:
    """The parts of the open `archive`, which messages call `source_name`."""

    def __init__(self, archive: ZipFile, source_name: str) -> None:
        self.source_name = source_name
        self._archive = archive
        self._validate_members()

    def get_part_size(self, part_name: str) -> int:
        """Return the decompressed size of the part `part_name` in bytes."""
        return self._archive.getinfo(part_name).file_size

    @contextmanager
    def open_xml_part(self, part_name: str, batch_bytes: int = 0) -> Iterator[XmlStreamReader]:
        """Yield a reader of the part `part_name`, whose errors name the file and the part.

        `batch_bytes` is passed to `XmlStreamReader`.
        """
        with self._archive.open(part_name) as stream:
            reader = XmlStreamReader(cast(io.BufferedIOBase, stream), batch_bytes=batch_bytes)
            reader.source_name = f"{self.source_name} ({part_name})"
            yield reader

    def read_content_types(self) -> dict[str, str]:
        """Return the media type of each part by name, in archive order; empty if undeclared."""
        part_names = self._archive.namelist()
        names_by_key = {_normalize_part_name(name): name for name in part_names}
        if _CONTENT_TYPES_PART not in names_by_key:
            return {}
        with self.open_xml_part(names_by_key[_CONTENT_TYPES_PART]) as reader:
            ((root,),) = reader.read_batches(lambda root: [root])
        defaults = {
            entry.get("Extension", "").lower(): entry.get("ContentType", "")
            for entry in root.iterchildren("{*}Default")
        }
        overrides = {
            _normalize_part_name(entry.get("PartName", "")): entry.get("ContentType", "")
            for entry in root.iterchildren("{*}Override")
        }
        return {
            name: overrides.get(key) or defaults.get(key.rpartition(".")[2], "")
            for key, name in names_by_key.items()
            if key != _CONTENT_TYPES_PART
        }

    def write_copy(self, output: io.BufferedIOBase, rewriters: Mapping[str, PartRewriter]) -> None:
        """Write the package to `output`, with each part in `rewriters` written by its function.

        Nothing is written if a part fails, and `output` need not be seekable.
        """
        with TemporaryFile() as buffer:
            with ZipFile(buffer, "w") as copy:
                for member in self._archive.infolist():
                    new_member = ZipInfo(member.filename)
                    new_member.compress_type = member.compress_type
                    with copy.open(new_member, "w") as part_output:
                        if rewrite_part := rewriters.get(member.filename):
                            rewrite_part(cast(io.BufferedIOBase, part_output))
                        else:
                            with self._archive.open(member) as part:
                                shutil.copyfileobj(part, part_output)
            buffer.seek(0)
            shutil.copyfileobj(buffer, output)

    def _validate_members(self) -> None:
        """Check the limits against the ZIP directory. `zipfile` reads no more than it declares."""
        members = self._archive.infolist()
        if len(members) > MAX_PART_COUNT:
            raise InputError(
                f"{self.source_name} has {len(members):,} parts, over the limit of"
                f" {MAX_PART_COUNT:,}; split the document"
            )
        _require_size_within_limit(sum(member.file_size for member in members), self.source_name)
        if len({_normalize_part_name(member.filename) for member in members}) < len(members):
            raise BadZipFile("two parts have the same name")
        for member in members:
            is_encrypted = member.flag_bits & _ENCRYPTED_FLAG
            if is_encrypted or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise BadZipFile(f"{member.filename} is encrypted, or not compressed by Deflate")
            if member.header_offset < 0:
                raise BadZipFile(f"{member.filename} has an invalid offset")


class _DirectoryLimitReader(io.BufferedReader):
    """Refuses a huge ZIP directory before it is parsed. No other read is that large."""

    def read(self, size: int | None = -1) -> bytes:
        if size is not None and size > _MAX_DIRECTORY_BYTES:
            raise BadZipFile(
                f"its directory is too large for the limit of {MAX_PART_COUNT:,} parts"
            )
        return super().read(size)


@contextmanager
def open_package(source: DocumentSource) -> Iterator[Package]:
    """Yield the package in `source`.

    Raises `InputError` if it exceeds a limit, or turns out to be corrupt within the block.
    """
    source_name = get_source_name(source)
    with _open_seekable(source) as stream:
        if stream.read(len(_COMPOUND_FILE_SIGNATURE)) == _COMPOUND_FILE_SIGNATURE:
            raise InputError(
                f"{source_name} is protected by a password, or has the format of Word 97-2003;"
                " save it as DOCX without a password"
            )
        _require_size_within_limit(stream.seek(0, os.SEEK_END), source_name)
        try:
            with (
                _DirectoryLimitReader(io.FileIO(stream.fileno(), closefd=False)) as limited_stream,
                ZipFile(limited_stream) as archive,
            ):
                yield Package(archive, source_name)
        except (BadZipFile, EOFError, NotImplementedError, UnicodeDecodeError, zlib.error) as error:
            raise InputError(
                f"{source_name} cannot be read as DOCX ({str(error) or 'truncated data'}); copy it"
                " again, or open it in a word processor and save it as DOCX"
            ) from None


@contextmanager
def _open_seekable(source: DocumentSource) -> Iterator[IO[bytes]]:
    """Yield `source` as a file. A stream, a pipe or a compressed file is copied first."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if path.is_file() and path.suffix.lower() == get_format_suffix(path):
            with path.open("rb") as stream:
                yield stream
            return
    with TemporaryFile() as copy:
        for block in read_source_blocks(source):
            copy.write(block)
            _require_size_within_limit(copy.tell(), get_source_name(source))
        copy.seek(0)
        yield copy


def _require_size_within_limit(byte_count: int, source_name: str) -> None:
    if byte_count > MAX_PACKAGE_MEGABYTES << 20:
        raise InputError(
            f"{source_name} has over {MAX_PACKAGE_MEGABYTES:,} MB of content, which is the limit"
            " for DOCX; split the document, or compress its images"
        )


def _normalize_part_name(name: str) -> str:
    """Return `name` in the form in which part names are compared."""
    return unquote(name).replace("\\", "/").lstrip("/").lower()
