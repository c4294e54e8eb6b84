"""The review entries of the files in an output directory, which a resumed run reports again."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hybridmt.documents.review_report import EntryWriter, ReviewEntry, encode_json
from hybridmt.storage.atomic import open_atomic_output
from hybridmt.storage.checksums import hash_key
from hybridmt.translation.results import format_json_line

REVIEW_DIRECTORY = ".hybridmt-review"


@dataclass(frozen=True)
class StoredReview:
    """The entries for the source file at `relative_path`, stored under `output_directory`.

    The first line of the stored file is the journal's `input_key`, so the entries of another
    version of the source, model or settings are ignored. Each further line is an entry in JSON.
    """

    output_directory: Path
    relative_path: Path
    input_key: str

    @property
    def _path(self) -> Path:
        return self.output_directory / REVIEW_DIRECTORY / hash_key(self.relative_path.as_posix())

    @property
    def _header(self) -> bytes:
        return f"{self.input_key}\n".encode()

    def is_up_to_date(self) -> bool:
        """Return whether the entries for `input_key` are stored."""
        if not self._path.is_file():
            return False
        with self._path.open("rb") as file:
            return file.readline() == self._header

    def read_entries(self) -> Iterator[ReviewEntry]:
        """Yield the stored entries, or nothing if they are not up to date."""
        if self.is_up_to_date():
            with self._path.open("rb") as file:
                file.readline()
                yield from map(json.loads, file)

    @contextmanager
    def open_writer(self) -> Iterator[EntryWriter]:
        """Yield a function that adds an entry. If the block succeeds, these replace the old."""
        with open_atomic_output(self._path) as stream:
            stream.write(self._header)
            yield lambda entry: stream.write(encode_json(f"{format_json_line(entry)}\n"))
