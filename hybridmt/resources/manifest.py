"""The manifest, model.json, which names the stages and systems of one version of a model."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hybridmt.errors import ModelError
from hybridmt.resources.layout import MANIFEST_FILE
from hybridmt.storage.checksums import CHECKSUMS_FILE
from hybridmt.storage.json_files import create_corruption_error, read_json
from hybridmt.storage.locks import ReadLease

STAGE_DIRECTORY_PATTERN = re.compile(r"[a-z-]+-[0-9a-f]{12}")


@dataclass(frozen=True)
class SystemRecord:
    """A trained system's result on the dev set."""

    dev_bleu: float
    signature: str
    """The sacreBLEU signature of `dev_bleu`."""
    tuned_parameters: dict[str, Any]
    """The parameters that were tuned on the dev set, as JSON."""

    def to_json(self) -> dict[str, Any]:
        """Return the record with its format-1 keys."""
        return {
            "dev_bleu": self.dev_bleu,
            "signature": self.signature,
            "settings": self.tuned_parameters,
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "SystemRecord":
        """Build the record from a `record` with the keys of `to_json`."""
        return cls(float(record["dev_bleu"]), record["signature"], dict(record["settings"]))


@dataclass(frozen=True)
class Manifest:
    """The content of model.json."""

    languages: list[str]
    stages: dict[str, str]
    """The directory name of each stage."""
    systems: dict[str, SystemRecord]
    dev_line_count: int
    """The number of lines, spread evenly over the dev set, on which the systems were scored."""

    def to_json(self) -> dict[str, Any]:
        """Return the manifest with its format-1 keys."""
        return {
            "languages": self.languages,
            "stages": self.stages,
            "systems": {name: record.to_json() for name, record in self.systems.items()},
            "dev_lines": self.dev_line_count,
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Manifest":
        """Build the manifest from a `record` with the keys of `to_json`."""
        systems = {name: SystemRecord.from_json(row) for name, row in record["systems"].items()}
        return cls(record["languages"], record["stages"], systems, record["dev_lines"])

    def get_tuned_parameters(self, system_name: str) -> dict[str, Any]:
        """Return the tuned parameters of `system_name`; empty if the model lacks that system."""
        record = self.systems.get(system_name)
        return record.tuned_parameters if record else {}


def read_manifest(directory: Path) -> Manifest:
    """Read the manifest of `directory`. Raises `ModelError` if it is missing or corrupt."""
    path = directory / MANIFEST_FILE
    if not path.is_file():
        raise ModelError(f"{directory} holds no finished model; make one with 'hybridmt train'")
    try:
        manifest = Manifest.from_json(read_json(path))
        has_valid_stages = all(map(STAGE_DIRECTORY_PATTERN.fullmatch, manifest.stages.values()))
    except (TypeError, AttributeError, KeyError, ValueError):
        raise create_corruption_error(path) from None
    if not (manifest.systems and has_valid_stages):
        raise create_corruption_error(path)
    return manifest


@dataclass(frozen=True)
class ModelVersion:
    """One version of the model in the absolute path `directory`. It can be sent to workers."""

    directory: Path
    manifest: Manifest

    @property
    def stage_directories(self) -> dict[str, Path]:
        """The directory of each stage."""
        return {name: self.directory / stage for name, stage in self.manifest.stages.items()}

    def acquire_lease(self) -> ReadLease:
        """Return a lease that keeps training from removing this version's stages."""
        return ReadLease(path / CHECKSUMS_FILE for path in self.stage_directories.values())


def lease_current_version(directory: Path) -> tuple[ModelVersion, ReadLease]:
    """Return the version of the model that `directory` now holds, and a lease on its stages."""
    while True:
        version = ModelVersion(directory.resolve(), read_manifest(directory))
        lease = version.acquire_lease()
        # A run that published in between may have removed stages before they were leased.
        if read_manifest(version.directory).stages == version.manifest.stages:
            return version, lease
