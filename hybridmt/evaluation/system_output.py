"""One system's translations of a test set, produced by a model or read from a file."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hybridmt.errors import InputError
from hybridmt.formats.registry import require_plain_text
from hybridmt.storage.files import PathLike, read_lines


@dataclass(frozen=True)
class SystemOutput:
    """The translations of one system."""

    records: list[dict[str, Any]]
    """For each line, its `translation` and, if known, the other keys that `--jsonl` writes."""
    elapsed_seconds: float | None = None
    """The translation time, or None if the output was read from a file."""

    @cached_property
    def hypotheses(self) -> list[str]:
        """The translation of each line."""
        return [record["translation"] for record in self.records]

    def count_repairs(self) -> int | None:
        """Return the number of repaired placeholders, or None if the output reports no terms."""
        if not any(record.get("terms") for record in self.records):
            return None
        repair_count = 0
        for record in self.records:
            if record.get("repairs"):
                repair_count += len(record["repairs"])
            else:
                repair_count += sum("repaired" in term["check"] for term in record.get("terms", ()))
        return repair_count

    def count_term_origins(self) -> Counter[str]:
        """Return how many terms were translated from each origin."""
        return Counter(
            term["origin"] for record in self.records for term in record.get("terms", ())
        )


def read_system_output(path: PathLike, encoding: str, languages: Sequence[str]) -> SystemOutput:
    """Read translations from `path`: JSON Lines if it has the suffix .jsonl, otherwise plain text.

    `encoding` is the file's, and a suffix that is one of the model's `languages` means plain text.
    """
    if ".jsonl" not in Path(path).suffixes:
        require_plain_text(path, "compare --output", languages)
        return SystemOutput([{"translation": line} for line in read_lines(path, encoding)])
    lines = read_lines(path, encoding)
    try:
        output = SystemOutput([json.loads(line) for line in lines])
        is_valid = all(isinstance(hypothesis, str) for hypothesis in output.hypotheses)
        # These raise if a term report is malformed.
        output.count_repairs()
        output.count_term_origins()
    except (ValueError, KeyError, TypeError):
        is_valid = False
    if not is_valid:
        raise InputError(
            f"{path} is not in the format that --jsonl writes;"
            " if it is plain text, change its suffix to .txt"
        )
    return output
