"""Decides what a training run keeps of the model that is already in its directory."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

from hybridmt.errors import InputError
from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.settings import TrainSettings
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.pipeline.stage_graph import StageGraph
from hybridmt.pipeline.stages.corpus import ParallelText
from hybridmt.pipeline.stages.network import NetworkSchedule, define_network_stage
from hybridmt.pipeline.stages.pretrained import define_base_stage, define_fine_tuning_stage
from hybridmt.pipeline.stages.text import define_counts_stage
from hybridmt.pipeline.time_budget import TimeBudget
from hybridmt.resources.corpus import TokenizedCorpus
from hybridmt.resources.layout import MEMORY_STAGE, UPDATES_STAGE
from hybridmt.resources.manifest import Manifest
from hybridmt.storage.checksums import has_valid_checksums
from hybridmt.storage.files import read_lines
from hybridmt.systems.registry import ADAPTED_SYSTEM_NAME, BASE_SYSTEM_NAME, SYSTEMS


@dataclass(frozen=True)
class RetentionPlan:
    """The fate of the existing model. The default is that of an empty directory."""

    retained_systems: list[str] = field(default_factory=list)
    """The systems that the run does not train, and that stay valid."""
    discarded_systems: list[str] = field(default_factory=list)
    """The systems that the run removes, and the networks that it trains anew."""
    replaces_corpus: bool = False
    cause: str = ""
    """What differs from the run that made the existing model."""

    @property
    def discarded_networks(self) -> list[str]:
        """The trained neural systems among `discarded_systems`."""
        names = (name for name in self.discarded_systems if name != BASE_SYSTEM_NAME)
        return [name for name in names if SYSTEMS[name].is_neural]

    def require_no_loss(self, directory: Path, manifest: Manifest) -> None:
        """Raise `InputError` if the corpus or a network of `manifest` in `directory` is lost."""
        losses = []
        if self.replaces_corpus:
            losses.append(f"the {'-'.join(manifest.languages)} corpus and its phrase table")
        for name in self.discarded_networks:
            dev_bleu = manifest.systems[name].dev_bleu
            losses.append(f"the trained network {name} (dev BLEU {dev_bleu:.1f})")
        if losses:
            raise InputError(
                f"this run would discard from {directory} {', '.join(losses)}, because"
                f" {self.cause}; repeat that model's files and options, choose another --model"
                " directory, or give --overwrite"
            )


def plan_retention(
    context: TrainingContext,
    directory: Path,
    manifest: Manifest,
    training_text: ParallelText,
    get_graph: Callable[[], StageGraph],
) -> RetentionPlan:
    """Compare the model `manifest` in `directory` with what the run `context` would build.

    `training_text` is the run's corpus. `get_graph` returns its stages, and is called only if the
    tokenized text is unchanged, so that nothing is built here.
    """

    def is_unchanged(name: str, stage: Stage) -> bool:
        return manifest.stages.get(name) == stage.directory_name

    requested = context.settings.systems
    if not is_unchanged("text", context.text_stage):
        has_same_target = is_unchanged("counts", define_counts_stage(training_text))
        if has_same_target and _has_same_source(directory / manifest.stages["text"], training_text):
            cause = "--dev, --seed, --langs or --tokenized differs"
            return RetentionPlan([], _list_dependent_systems(manifest, requested), False, cause)
        cause = "the training text differs"
        return RetentionPlan([], _list_dependent_systems(manifest, requested), True, cause)
    graph = get_graph()
    if not all(is_unchanged(name, graph.final_stages[name]) for name in ("terms", "table")):
        cause = "the term settings, --seed, --alignment or --moses-ini differ"
        return RetentionPlan([], _list_dependent_systems(manifest, requested), False, cause)
    retained = []
    discarded = []
    has_new_base = context.settings.base is not None and not is_unchanged(
        BASE_SYSTEM_NAME, define_base_stage(context.settings)
    )
    has_new_subwords = not is_unchanged("subwords", graph.subwords_stage)
    for name in manifest.systems:
        spec = SYSTEMS[name]
        if (spec.is_pretrained and has_new_base) or (spec.uses_subwords and has_new_subwords):
            discarded.append(name)
        elif name not in requested:
            retained.append(name)
        elif name == ADAPTED_SYSTEM_NAME:
            if not is_unchanged(name, define_fine_tuning_stage(context, graph, TimeBudget())):
                discarded.append(name)
        elif spec.is_neural and name != BASE_SYSTEM_NAME:
            stage = define_network_stage(context, graph, name, NetworkSchedule())
            if not is_unchanged(name, stage):
                discarded.append(name)
    cause = "--base, --minutes, --epochs, --seed, the subwords or the network settings differ"
    return RetentionPlan(retained, discarded, False, cause)


def differs_only_in_updates(
    manifest: Manifest, memory_stages: dict[str, Stage], original_text_stage: Stage
) -> bool:
    """Return whether a run has the corpus files of the model `manifest`, but other updates.

    `memory_stages` are the run's, and `original_text_stage` is its text without any updates.
    """
    names = {name: stage.directory_name for name, stage in memory_stages.items()}
    has_same_files = (
        manifest.stages.get(MEMORY_STAGE) == names[MEMORY_STAGE]
        or manifest.stages["text"] == original_text_stage.directory_name
    )
    return has_same_files and manifest.stages.get(UPDATES_STAGE) != names.get(UPDATES_STAGE)


def allow_update_changes(
    plan: RetentionPlan, settings: TrainSettings, previous_settings: TrainSettings | None
) -> RetentionPlan:
    """Return `plan` for a run with `settings` for which `differs_only_in_updates` holds.

    Such a run loses no corpus, nor a network that it trains again with `previous_settings`.
    """
    retrained: tuple[str, ...] = ()
    if previous_settings and replace(previous_settings, systems=settings.systems) == settings:
        retrained = settings.systems
    discarded = [name for name in plan.discarded_systems if name not in retrained]
    cause = "the updates change the training text, and --systems or other options differ"
    return RetentionPlan(plan.retained_systems, discarded, False, cause)


def _list_dependent_systems(manifest: Manifest, requested: tuple[str, ...]) -> list[str]:
    """Return the systems of `manifest` that are lost with its tables, given the `requested`."""
    return [name for name in manifest.systems if SYSTEMS[name].is_neural or name not in requested]


def _has_same_source(text_directory: Path, training_text: ParallelText) -> bool:
    """Return whether the source of `training_text` has the tokens stored in `text_directory`."""
    if not has_valid_checksums(text_directory):
        return False
    corpus = TokenizedCorpus(text_directory)
    lines = read_lines(training_text.paths[0], training_text.encoding)
    stored_source, _ = corpus.load_corpora()
    tokenize_source = corpus.text_processor.tokenize_source
    return all(
        tokenize_source(line).tokens == tokens
        for line, tokens in zip(compress(lines, corpus.is_line_used), stored_source, strict=True)
    )
