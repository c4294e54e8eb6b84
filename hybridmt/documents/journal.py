"""The record of the files that earlier runs wrote to an output directory."""

from pathlib import Path

from hybridmt.storage.checksums import hash_file_bytes

JOURNAL_FILE = ".hybridmt-done"

_INCOMPLETE_OUTPUT_KEY = "failed"


class Journal:
    """The journal of `output_directory`, which the caller must have locked.

    Each line has two hashes. The input key covers the source file, the model and the settings. The
    output hash covers the output's content and `relative_path`, which in every method is the path
    of the source file relative to the source directory.
    """

    def __init__(self, output_directory: Path) -> None:
        self._path = output_directory / JOURNAL_FILE
        text = self._path.read_text("ascii", errors="replace") if self._path.exists() else ""
        self._records = {tuple(line.split()) for line in text.splitlines()}
        self._output_hashes = {record[-1] for record in self._records if record}

    def is_up_to_date(self, relative_path: Path, output_path: Path, input_key: str) -> bool:
        """Return whether `output_path` is the complete, unedited output for `input_key`."""
        return (input_key, _hash_output(relative_path, output_path)) in self._records

    def is_unedited_output(self, relative_path: Path, output_path: Path) -> bool:
        """Return whether `output_path` holds exactly what an earlier run wrote there."""
        return _hash_output(relative_path, output_path) in self._output_hashes

    def record_output(self, relative_path: Path, output_path: Path, input_key: str | None) -> None:
        """Append a record of the content of `output_path`, which may still be a temporary file.

        `input_key` is None if a segment failed, so that the next run translates the file again.
        """
        output_hash = _hash_output(relative_path, output_path)
        with self._path.open("a", encoding="ascii") as file:
            # The newline comes first, so that a truncated record cannot corrupt the next one.
            file.write(f"\n{input_key or _INCOMPLETE_OUTPUT_KEY} {output_hash}")


def _hash_output(relative_path: Path, output_path: Path) -> str | None:
    """Return the output hash, or None if `output_path` is not a regular file."""
    if not output_path.is_file():
        return None
    return hash_file_bytes(output_path, relative_path.as_posix())
