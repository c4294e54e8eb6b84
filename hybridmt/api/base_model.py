"""Opens a public translation model as it is, with no corpus and no training."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hybridmt.api.model import Model
from hybridmt.errors import InputError
from hybridmt.progress import SILENT_PROGRESS, Progress
from hybridmt.resources.layout import MANIFEST_FILE
from hybridmt.resources.manifest import SystemRecord, read_manifest
from hybridmt.runtime.settings import Runtime
from hybridmt.storage.build_cache import build_cached_directory
from hybridmt.storage.json_files import write_json
from hybridmt.systems.base_names import list_base_files, resolve_base_name
from hybridmt.systems.registry import ADAPTED_SYSTEM_NAME, BASE_SYSTEM_NAME

_EMPTY_SENTENCE = ".\n"
"""A corpus of this one pair gives tables without any word."""


def load_base(
    base: str,
    languages: Sequence[str],
    runtime: Runtime | None = None,
    progress: Progress = SILENT_PROGRESS,
) -> Model:
    """Open the Hugging Face model `base`, to translate between the two `languages` on `runtime`.

    `base` is a hub name, a directory, or "auto" for the OPUS-MT model of the pair. It is downloaded
    and converted once, into the cache, which is reported to `progress`. The result has the systems
    `pretrained` and `base`. Raises `InputError` if the model cannot be read or lacks a language.
    """
    if isinstance(languages, str) or len(languages) != 2:
        raise InputError("--base needs the source and the target language, as in --langs en de")
    runtime = runtime or Runtime()
    source_language, target_language = languages
    name = resolve_base_name(base, languages)

    def build(directory: Path) -> None:
        with progress.task(f"Importing {name}"):
            _create_model(directory, name, (source_language, target_language), runtime)

    settings = name, source_language, target_language
    directory = build_cached_directory("base", list_base_files(name), build, settings=settings)
    return Model(directory, runtime)


def _create_model(directory: Path, name: str, languages: tuple[str, str], runtime: Runtime) -> None:
    """Write a model directory that holds the base `name` and empty tables to `directory`."""
    from hybridmt.pipeline.settings import TrainSettings
    from hybridmt.pipeline.training import run_training
    from hybridmt.translation.pretrained.evidence import SteeringParameters

    corpus_path = directory / "empty.txt"
    corpus_path.write_text(_EMPTY_SENTENCE)
    settings = TrainSettings((BASE_SYSTEM_NAME,), languages, base=name)
    run_training(
        [corpus_path] * 2,
        (),
        directory,
        settings,
        runtime,
        SILENT_PROGRESS,
        overwrite=False,
        config_path=None,
    )
    manifest = read_manifest(directory)
    systems = {
        ADAPTED_SYSTEM_NAME: SystemRecord(0.0, "", SteeringParameters(is_adapted=False).to_json()),
        BASE_SYSTEM_NAME: SystemRecord(0.0, "", {}),
    }
    write_json(directory / MANIFEST_FILE, replace(manifest, systems=systems).to_json())
