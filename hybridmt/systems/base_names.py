"""Resolves the value of `--base` to a model."""

from collections.abc import Sequence
from pathlib import Path

from hybridmt.text.languages import get_primary_language

AUTOMATIC_BASE = "auto"
_OPUS_MT_NAME = "Helsinki-NLP/opus-mt-{}-{}"


def resolve_base_name(base: str, languages: Sequence[str]) -> str:
    """Return the hub name or the absolute directory that `base` denotes for `languages`."""
    if base == AUTOMATIC_BASE:
        return _OPUS_MT_NAME.format(*map(get_primary_language, languages))
    return str(Path(base).resolve()) if Path(base).is_dir() else base


def list_base_files(name: str) -> list[Path]:
    """Return the files of the resolved base `name`, or none if it is the name of a hub model."""
    return sorted(filter(Path.is_file, Path(name).iterdir())) if Path(name).is_dir() else []
