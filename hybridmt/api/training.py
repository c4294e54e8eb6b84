"""Trains a model."""

from collections.abc import Sequence
from pathlib import Path

from hybridmt.api.model import Model
from hybridmt.errors import InputError
from hybridmt.pipeline.settings import TrainSettings
from hybridmt.pipeline.training import run_training
from hybridmt.progress import SILENT_PROGRESS, Progress
from hybridmt.runtime.settings import Runtime
from hybridmt.storage.files import PathLike


def train(
    *files: PathLike,
    directory: PathLike | None = None,
    dev: Sequence[PathLike] | None = None,
    settings: TrainSettings | None = None,
    runtime: Runtime | None = None,
    progress: Progress = SILENT_PROGRESS,
    overwrite: bool = False,
    config_path: PathLike | None = None,
) -> Model:
    """Train on `files` into `directory`, reusing its finished stages, and return the model.

    If `directory` is not given, it is the last positional argument. `files` and `dev` are
    bilingual files, or plain text files with each source before its translation. Without `dev`,
    some pairs are held out. `settings` says what to train, `runtime` what to run on, and
    `progress` receives notes and tasks. `config_path` names the file that `settings` came from,
    which is never replaced.

    Raises `InputError` before any training if the run would discard a trained network or replace
    the model's corpus, unless `overwrite` is true.
    """
    if directory is None:
        if not files:
            raise InputError("train() needs the corpus files and then the model directory")
        directory = files[-1]
        files = files[:-1]
    if Path(directory).is_file():
        raise InputError(f"the model directory {directory} is a file; name a directory")
    runtime = runtime or Runtime()
    run_training(
        files,
        [dev] if isinstance(dev, str | Path) else dev or (),
        Path(directory),
        settings or TrainSettings(),
        runtime,
        progress,
        overwrite=overwrite,
        config_path=config_path,
    )
    return Model(directory, runtime)
