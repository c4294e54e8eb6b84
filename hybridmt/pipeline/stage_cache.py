"""Stages of training as values, and the cache that builds them in a model directory.

A stage's directory is named after a hash of its inputs, so training again rebuilds exactly the
stages whose inputs have changed.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hybridmt.pipeline.model_directory import ModelDirectory, remove_stage_files
from hybridmt.progress import Progress, ProgressCallback, ignore_progress
from hybridmt.resources.layout import PARTIAL_SUFFIX
from hybridmt.storage.checksums import has_valid_checksums, write_checksums
from hybridmt.storage.files import describe_write_errors
from hybridmt.storage.json_files import MODEL_FORMAT_VERSION
from hybridmt.storage.temporary import remove_abandoned_directories

_HASH_DIGITS = 12


@dataclass(frozen=True, eq=False)
class Stage:
    """A directory of files, described by what it is built from and how."""

    name: str
    inputs: list[Any]
    """What identifies the result: JSON values, other stages, and paths of existing stages."""
    build: Callable[[Path, ProgressCallback], object]
    """Fills a directory, which may hold what an interrupted call left there."""
    task_name: str | None = None
    """If set, the build is reported as a task of this name."""
    prerequisites: Sequence["Stage"] = ()
    """Further stages that `build` opens, but whose changes do not call for a rebuild."""

    @cached_property
    def directory_name(self) -> str:
        """The name of the stage's directory, which ends in a hash of `inputs`."""
        key = json.dumps([MODEL_FORMAT_VERSION, self.inputs], default=_get_directory_name)
        return f"{self.name}-{hashlib.sha256(key.encode()).hexdigest()[:_HASH_DIGITS]}"


class StageCache:
    """Builds stages in `model_directory`, and reports their tasks to `progress`."""

    def __init__(self, model_directory: ModelDirectory, progress: Progress) -> None:
        self._model_directory = model_directory
        self._progress = progress
        self._verified_paths: set[Path] = set()

    def get_path(self, stage: Stage) -> Path:
        """Return the directory of `stage`, whether or not it has been built."""
        return self._model_directory.path / stage.directory_name

    def build_stage(self, stage: Stage) -> Path:
        """Return the directory of `stage`. If it is missing or corrupt, build it first, after
        the stages that it depends on.
        """
        path = self.get_path(stage)
        if path not in self._verified_paths and not has_valid_checksums(path):
            for dependency in _find_stages([stage.inputs, stage.prerequisites]):
                self.build_stage(dependency)
            with describe_write_errors(self._model_directory.path):
                self._run_build(stage, path)
        self._verified_paths.add(path)
        return path

    def _run_build(self, stage: Stage, path: Path) -> None:
        """Build `stage` in a partial directory, and move the result to `path`."""
        self._model_directory.register_stage(path.name)
        partial_path = path.with_suffix(PARTIAL_SUFFIX)
        partial_path.mkdir(exist_ok=True)
        for parent, _, _ in os.walk(partial_path):
            remove_abandoned_directories(parent)
        task = self._progress.task(stage.task_name) if stage.task_name else None
        with task or nullcontext(ignore_progress) as report_progress:
            stage.build(partial_path, report_progress)
        write_checksums(partial_path)
        remove_stage_files(path)
        if path.exists():  # It holds files of the user's.
            shutil.copytree(partial_path, path, copy_function=os.replace, dirs_exist_ok=True)
            shutil.rmtree(partial_path)
        else:
            partial_path.rename(path)


def _get_directory_name(stage: Stage | Path) -> str:
    return stage.directory_name if isinstance(stage, Stage) else stage.name


def _find_stages(value: object) -> Iterator[Stage]:
    """Yield the stages in `value`, which may be nested lists and tuples."""
    if isinstance(value, Stage):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _find_stages(item)
