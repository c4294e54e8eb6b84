"""Runs the training pipeline, from parallel text to a published model directory."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from hybridmt.errors import InputError
from hybridmt.memory.entries import MemoryEntry
from hybridmt.memory.updates import UpdateStore
from hybridmt.pipeline.cleaning import detect_corpus_languages, group_corpus_files, hash_file_group
from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.distributed import lead_workers
from hybridmt.pipeline.duration_estimate import describe_expected_duration
from hybridmt.pipeline.model_directory import ModelDirectory, open_model_directory
from hybridmt.pipeline.retention import (
    RetentionPlan,
    allow_update_changes,
    differs_only_in_updates,
    plan_retention,
)
from hybridmt.pipeline.settings import TrainSettings
from hybridmt.pipeline.settings_defaults import (
    add_pretrained_systems,
    apply_preset,
    inherit_settings,
)
from hybridmt.pipeline.stage_cache import Stage, StageCache
from hybridmt.pipeline.stage_graph import StageGraph, define_stage_graph
from hybridmt.pipeline.stages.corpus import describe_dropped_pairs, prepare_parallel_text
from hybridmt.pipeline.stages.memory import append_updates, define_memory_stage
from hybridmt.pipeline.stages.moses_import import require_table_coverage
from hybridmt.pipeline.stages.pretrained import define_base_stage
from hybridmt.pipeline.stages.text import define_counts_stage, define_text_stage, describe_corpus
from hybridmt.pipeline.system_builder import SystemBuilder
from hybridmt.pipeline.time_budget import TimeBudget
from hybridmt.pipeline.validation import validate_inputs
from hybridmt.progress import Progress
from hybridmt.resources.layout import MEMORY_STAGE, SETTINGS_FILE, UPDATES_STAGE
from hybridmt.resources.manifest import Manifest
from hybridmt.runtime.settings import Runtime
from hybridmt.storage.files import PathLike
from hybridmt.systems.registry import SYSTEM_NAMES, SYSTEMS


def run_training(
    corpus_paths: Sequence[PathLike],
    dev_paths: Sequence[PathLike],
    directory: Path,
    settings: TrainSettings,
    runtime: Runtime,
    progress: Progress,
    *,
    overwrite: bool,
    config_path: PathLike | None,
) -> None:
    """Train on `corpus_paths` and publish the model in `directory`.

    The other parameters are those of `hybridmt.train`; `dev_paths` may be empty.
    """
    start_time = time.monotonic()
    encoding = settings.encoding
    groups = {"corpus": group_corpus_files(corpus_paths, settings.languages)}
    if dev_paths:
        groups["dev"] = group_corpus_files(dev_paths, settings.languages)
    hashes = {name: [hash_file_group(group, encoding) for group in groups[name]] for name in groups}
    languages = settings.languages or detect_corpus_languages(
        groups["corpus"][0], settings.is_pretokenized, encoding
    )
    settings = apply_preset(replace(settings, languages=languages), languages)
    settings = add_pretrained_systems(settings)
    validate_inputs(groups["corpus"], settings, runtime)

    with lead_workers(), open_model_directory(directory) as model_directory:
        settings = _inherit_from_retained_networks(settings, model_directory)
        stage_cache = StageCache(model_directory, progress)
        texts = {
            name: prepare_parallel_text(
                stage_cache, name, groups[name], hashes[name], languages, encoding
            )
            for name in groups
        }
        memory_stages = {
            MEMORY_STAGE: define_memory_stage(
                groups["corpus"], hashes["corpus"], languages, encoding
            )
        }
        original_text = texts["corpus"]
        if updates := _read_updates(directory, settings, progress):
            texts["corpus"], memory_stages[UPDATES_STAGE] = append_updates(
                stage_cache, original_text, updates
            )
        text_stage, original_text_stage = (
            define_text_stage(text, texts.get("dev"), languages, settings, runtime.threads)
            for text in (texts["corpus"], original_text)
        )
        budget = TimeBudget(start_time + settings.time_limit_seconds)
        context = TrainingContext(
            settings, runtime, progress, budget, stage_cache, text_stage, texts["corpus"]
        )
        get_graph = cache(lambda: define_stage_graph(context))

        retention = RetentionPlan()
        previous = model_directory.previous_manifest
        if previous:
            retention = plan_retention(context, directory, previous, texts["corpus"], get_graph)
            if differs_only_in_updates(previous, memory_stages, original_text_stage):
                previous_settings = model_directory.read_previous_settings()
                retention = allow_update_changes(retention, settings, previous_settings)
            if not overwrite:
                try:
                    retention.require_no_loss(directory, previous)
                except InputError:
                    model_directory.remove_new_stages()
                    raise
        if retention.discarded_systems:
            names = ", ".join(retention.discarded_systems)
            progress.note(f"Trained on other data or settings, so discarded at the end: {names}.")

        if settings.base:  # A base that cannot be used is refused before any long step.
            stage_cache.build_stage(define_base_stage(settings))
        text_stages = {"counts": define_counts_stage(texts["corpus"])} | memory_stages
        for name, text in texts.items():
            if text.merge_stage:
                text_stages[name] = text.merge_stage
                for message in describe_dropped_pairs(stage_cache.get_path(text.merge_stage)):
                    progress.note(message)
        progress.note(describe_corpus(context.corpus, bool(dev_paths)))
        progress.note(describe_expected_duration(context, get_graph(), memory_stages[MEMORY_STAGE]))
        manifest = _build_model(context, get_graph(), text_stages, model_directory, retention)

        option_paths = (settings.alignment, settings.bpe_codes, *settings.dictionaries)
        model_directory.publish(manifest, [*corpus_paths, *dev_paths, *filter(None, option_paths)])
        if not model_directory.record_settings(settings, config_path):
            progress.note(
                f"{directory / SETTINGS_FILE} is yours and stays as it is, so it does not hold"
                " all of this run's settings."
            )


def _read_updates(
    directory: Path, settings: TrainSettings, progress: Progress
) -> list[MemoryEntry]:
    """Return the updates of the model in `directory` that a run with `settings` can include."""
    entries = UpdateStore(directory, settings.languages or ()).read_entries()
    if entries and settings.alignment is not None:
        progress.note("The updates are not in --alignment, so they serve only as a memory.")
        return []
    if entries:
        progress.note(f"Pairs from updates: {len(entries):,}.")
    return entries


def _inherit_from_retained_networks(
    settings: TrainSettings, model_directory: ModelDirectory
) -> TrainSettings:
    """Complete `settings` from the previous run's, if it left networks that are not requested."""
    manifest = model_directory.previous_manifest
    other_names = manifest.systems.keys() - settings.systems if manifest else set()
    if not any(SYSTEMS[name].is_neural for name in other_names):
        return settings
    previous_settings = model_directory.read_previous_settings()
    return inherit_settings(settings, previous_settings) if previous_settings else settings


def _build_model(
    context: TrainingContext,
    graph: StageGraph,
    text_stages: dict[str, Stage],
    model_directory: ModelDirectory,
    retention: RetentionPlan,
) -> Manifest:
    """Build `text_stages`, the stages of `graph` and all systems, and return their manifest."""
    if graph.has_imported_table:
        require_table_coverage(context, graph.final_stages)
    stages = text_stages | graph.final_stages
    directories = {name: context.cache.build_stage(stage) for name, stage in stages.items()}
    builder = SystemBuilder(context, graph, model_directory, retention.retained_systems)
    builder.build_systems()
    directories |= builder.stage_directories
    return Manifest(
        list(context.settings.languages or ()),
        {name: directories[name].name for name in sorted(directories)},
        {name: builder.records[name] for name in SYSTEM_NAMES if name in builder.records},
        builder.dev_line_count,
    )
