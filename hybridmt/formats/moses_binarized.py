"""Finds the text table from which one of Moses's binarized tables was made."""

import os
import re
from pathlib import Path

from hybridmt.errors import InputError
from hybridmt.storage.files import PathLike, read_binary_blocks

BINARIZED_TABLE_KINDS = (
    "PhraseDictionaryCompact",
    "ProbingPT",
    "PhraseDictionaryOnDisk",
    "PhraseDictionaryBinary",
)

# The names that train-model.perl gives to its tables, without `_TABLE_SUFFIXES`.
DEFAULT_PHRASE_TABLE_NAME = re.compile(r"phrase-table(\.[0-9,]+-[0-9,]+)?")
DEFAULT_REORDERING_TABLE_NAME = re.compile(r"reordering-table(\..*)?")

_BINARIZED_FILE_SUFFIXES = (".minphr", ".minlexr", ".binphr.idx", ".binlexr.idx")
_TABLE_SUFFIXES = re.compile(
    r"([._-](gz|xz|txt|sorted|bin|minphr|minlexr|binphr|probing|ondisk|on-disk|compact))+$"
)
_TEXT_TABLE_START = re.compile(rb"\s*[^\0\n]*\|\|\|[^\0\n]*\|\|\|")
_SAMPLE_BYTES = 1 << 16


def split_text_table(value: PathLike) -> tuple[str, str]:
    """Split `value`, which is "NAME=FILE" or "FILE", into the feature name or "" and the file."""
    text = os.fspath(value)
    name, equals_sign, path = text.partition("=")
    return (name, path) if equals_sign and not Path(text).is_file() else ("", text)


def is_binarized(path: Path) -> bool:
    """Return whether `path`, as a moses.ini spells it, names an existing binarized table."""
    if path.name.endswith(_BINARIZED_FILE_SUFFIXES):
        return path.is_file()
    return path.is_dir() or any(
        Path(f"{path}{suffix}").is_file() for suffix in _BINARIZED_FILE_SUFFIXES
    )


def get_text_table_path(path: Path) -> Path:
    """Return a path at which `find_text_tables` finds the text of the binarized table `path`."""
    return path.parent / f"{_TABLE_SUFFIXES.sub('', path.name)}.txt"


def find_text_tables(path: Path, default_name: re.Pattern[str] | None) -> list[Path]:
    """Return the text tables in the directory of the binarized table `path` that may be its source.

    That is the first one with the same name, apart from suffixes such as .gz and .minphr. If there
    is none, it is one table for each name that matches `default_name`.
    """
    if not path.parent.is_dir():
        return []
    name = _TABLE_SUFFIXES.sub("", path.name)
    tables_by_name: dict[str, Path] = {}
    for sibling in sorted(path.parent.iterdir()):
        sibling_name = _TABLE_SUFFIXES.sub("", sibling.name)
        has_default_name = default_name is not None and default_name.fullmatch(sibling_name)
        if (sibling_name == name or has_default_name) and _is_text_table(sibling):
            tables_by_name.setdefault(sibling_name, sibling)
    return [tables_by_name[name]] if name in tables_by_name else list(tables_by_name.values())


def _is_text_table(path: Path) -> bool:
    """Return whether `path` is a readable file whose first line has at least three fields."""
    try:
        sample = next(read_binary_blocks(path, _SAMPLE_BYTES), b"") if path.is_file() else b""
    except (InputError, OSError):
        return False
    return _TEXT_TABLE_START.match(sample) is not None
