"""JSON files whose "format" key holds a format version.

Each kind of artifact has its own version, so that one format can change without invalidating files
of the other kinds.
"""

import json
from pathlib import Path
from typing import Any

from hybridmt.errors import ModelError

MODEL_FORMAT_VERSION = 1
"""The version of model directories, array stores and their checksum files."""
CACHE_FORMAT_VERSION = 1
"""The version of build cache entries. It is part of the cache key."""
TERM_FILE_FORMAT_VERSION = 1
"""The version of the term file that `mark` writes and `restore` reads."""
REPORT_FORMAT_VERSION = 1
"""The version of evaluation reports."""
JUDGING_KEY_FORMAT_VERSION = 1
"""The version of the key file of a human evaluation sheet."""


def write_json(path: Path, content: dict[str, Any], version: int = MODEL_FORMAT_VERSION) -> None:
    """Write `content` to `path` as UTF-8 JSON, with the format `version` as its first key."""
    text = json.dumps({"format": version, **content}, ensure_ascii=False, indent=1)
    path.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path, version: int = MODEL_FORMAT_VERSION) -> dict[str, Any]:
    """Return the JSON object in `path`, without its "format" key.

    Raises ModelError if the file is missing or corrupt, or if its format is not `version`.
    """
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        stored_version = content.pop("format")
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        raise create_corruption_error(path) from None
    if stored_version != version:
        raise ModelError(
            f"{path} has format version {stored_version}, but this release reads version"
            f" {version}; upgrade hybridmt"
        )
    return content


def create_corruption_error(path: Path) -> ModelError:
    """Return the error to raise when the stored file `path` is missing or has invalid content."""
    return ModelError(f"{path} is missing or corrupt; restore it from a backup, or build it again")
