"""A model directory that is being trained: what in it is hybridmt's, and how it is published.

The manifest is replaced last, so a run that fails leaves the previous model intact. A stage is
removed only if a manifest or the ownership file records it, and no open `Model` still uses it.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hybridmt.errors import InputError, ModelError
from hybridmt.pipeline.settings import TrainSettings
from hybridmt.pipeline.settings_file import format_settings, parse_settings, read_settings
from hybridmt.resources import layout
from hybridmt.resources.manifest import STAGE_DIRECTORY_PATTERN, Manifest, read_manifest
from hybridmt.storage.atomic import create_atomically, open_atomic_output
from hybridmt.storage.checksums import CHECKSUMS_FILE
from hybridmt.storage.files import PathLike
from hybridmt.storage.json_files import read_json, write_json
from hybridmt.storage.locks import exclude_readers, lock_directory
from hybridmt.storage.temporary import remove_abandoned_directories


class ModelDirectory:
    """The directory at `path`, whose writer's lock this process holds."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.previous_manifest: Manifest | None = None
        if (path / layout.MANIFEST_FILE).exists():
            self.previous_manifest = read_manifest(path)
        ownership: dict[str, Any] = {}
        with suppress(ModelError):
            ownership = read_json(path / layout.OWNERSHIP_FILE)
        self._recorded_settings: str | None = ownership.get("settings")
        recorded_names = filter(STAGE_DIRECTORY_PATTERN.fullmatch, ownership.get("stages", ()))
        self._managed_stages = set(recorded_names)
        if self.previous_manifest:
            self._managed_stages.update(self.previous_manifest.stages.values())
        self._initial_stages = frozenset(self._managed_stages)

    def read_previous_settings(self) -> TrainSettings | None:
        """Return the settings of the run that published the previous model, if they are known."""
        settings_path = self.path / layout.SETTINGS_FILE
        if self._recorded_settings is not None:
            return parse_settings(self._recorded_settings, settings_path)
        if self.previous_manifest and settings_path.exists():
            return read_settings(settings_path)
        return None

    def register_stage(self, directory_name: str) -> None:
        """Record that hybridmt creates `directory_name`, so that a later run may remove it."""
        self._managed_stages.add(directory_name)
        self._write_ownership_file()

    def remove_new_stages(self) -> None:
        """Remove the stages that this run has created."""
        self._remove_stages(self._managed_stages - self._initial_stages)

    def publish(self, manifest: Manifest, input_paths: Iterable[PathLike]) -> None:
        """Make `manifest` the current model, and remove the stages that it does not use.

        A stage that holds one of the run's `input_paths` is kept.
        """
        # The previous stages are recorded before the manifest that names them is replaced.
        self._write_ownership_file()
        with create_atomically(self.path / layout.MANIFEST_FILE) as temporary_path:
            write_json(temporary_path, manifest.to_json())
        unused_stages = self._managed_stages - set(manifest.stages.values())
        for input_path in input_paths:
            for ancestor in Path(input_path).resolve().parents:
                unused_stages.discard(ancestor.name)
        self._remove_stages(unused_stages)
        remove_abandoned_directories(self.path)

    def record_settings(self, settings: TrainSettings, config_path: PathLike | None) -> bool:
        """Record `settings` for later runs, and return whether settings.toml now holds them.

        That file is left alone if a user wrote or edited it, or if it is `config_path`.
        """
        path = self.path / layout.SETTINGS_FILE
        text = format_settings(settings)
        is_config = config_path is not None and path.resolve() == Path(config_path).resolve()
        if not path.exists() or (not is_config and self._is_generated_settings_file(path)):
            with open_atomic_output(path) as stream:
                stream.write(text.encode())
        self._recorded_settings = text
        self._write_ownership_file()
        return path.read_bytes() == text.encode()

    def _is_generated_settings_file(self, path: Path) -> bool:
        """Return whether `path` holds exactly what the previous run wrote."""
        expected_text = self._recorded_settings
        if expected_text is None and self.previous_manifest:
            # A model without an ownership file: its settings are ours if they are in our layout.
            with suppress(InputError):
                expected_text = format_settings(read_settings(path))
        return expected_text is not None and path.read_bytes() == expected_text.encode()

    def _remove_stages(self, directory_names: Iterable[str]) -> None:
        """Remove those of the stages `directory_names` that no open model uses."""
        for name in directory_names:
            with exclude_readers(self.path / name / CHECKSUMS_FILE) as is_unused:
                if is_unused:
                    shutil.rmtree(self.path / f"{name}{layout.PARTIAL_SUFFIX}", ignore_errors=True)
                    remove_stage_files(self.path / name)
                    self._managed_stages.discard(name)
        self._write_ownership_file()

    def _write_ownership_file(self) -> None:
        record = {"stages": sorted(self._managed_stages), "settings": self._recorded_settings}
        with create_atomically(self.path / layout.OWNERSHIP_FILE) as temporary_path:
            write_json(temporary_path, record)


@contextmanager
def open_model_directory(path: PathLike) -> Iterator[ModelDirectory]:
    """Create the directory `path` if necessary, and lock it against other training runs."""
    with lock_directory(Path(path)):
        yield ModelDirectory(Path(path))


def remove_stage_files(directory: Path) -> None:
    """Remove the files that the checksums of the stage in `directory` list, and empty directories.

    Any file that a user has added stays, and so does the target of a symbolic link.
    """
    if directory.is_symlink():
        directory.unlink()
        return
    file_names = {CHECKSUMS_FILE}
    with suppress(ModelError, KeyError, TypeError):
        file_names.update(read_json(directory / CHECKSUMS_FILE)["files"])
    for parent, _, names in os.walk(directory, topdown=False):
        for name in names:
            path = Path(parent, name)
            if path.relative_to(directory).as_posix() in file_names:
                path.unlink()
        with suppress(OSError):
            Path(parent).rmdir()
