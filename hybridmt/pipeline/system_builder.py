"""Builds the requested systems on top of the shared stages, and scores every system on dev."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.model_directory import ModelDirectory
from hybridmt.pipeline.parameter_tuning import sample_evenly
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.pipeline.stage_graph import StageGraph
from hybridmt.pipeline.stages.dev_score import define_score_stage
from hybridmt.pipeline.stages.network import (
    NetworkSchedule,
    define_network_stage,
    is_comparable_network,
)
from hybridmt.pipeline.stages.oov import define_singleton_stage
from hybridmt.pipeline.stages.pretrained import (
    define_base_stage,
    define_fine_tuning_stage,
    estimate_search_seconds,
)
from hybridmt.pipeline.stages.pretrained_score import (
    SCORING_PASS_COUNT,
    define_pretrained_score_stage,
)
from hybridmt.pipeline.time_budget import (
    TimeBudget,
    count_affordable_base_lines,
    count_affordable_dev_lines,
)
from hybridmt.resources.layout import SCORE_FILE
from hybridmt.resources.manifest import SystemRecord
from hybridmt.storage.json_files import read_json
from hybridmt.systems.registry import (
    ADAPTED_SYSTEM_NAME,
    BASE_SYSTEM_NAME,
    NEURAL_SYSTEM_NAMES,
    PRETRAINED_SYSTEM_NAMES,
    SYSTEMS,
)


class SystemBuilder:
    """Builds the systems of the run `context` on `graph`, in `model_directory`.

    `retained_systems` are systems of the previous model that stay although they were not requested.
    """

    def __init__(
        self,
        context: TrainingContext,
        graph: StageGraph,
        model_directory: ModelDirectory,
        retained_systems: Sequence[str],
    ) -> None:
        self._context = context
        self._graph = graph
        self._retained_systems = retained_systems
        self._previous_manifest = previous = model_directory.previous_manifest
        self._retained_networks = {
            name: model_directory.path / previous.stages[name]
            for name in NEURAL_SYSTEM_NAMES
            if previous and name in retained_systems
        }
        self._retained_pretrained_stages = {
            name: model_directory.path / previous.stages[name]
            for name in PRETRAINED_SYSTEM_NAMES
            if previous and name in retained_systems
        }
        self._dev_source, _ = context.corpus.load_dev_corpora()
        settings = context.settings
        affordable_line_count = count_affordable_dev_lines(
            settings.time_limit_seconds, len(settings.network_names)
        )
        self.dev_line_count = min(len(self._dev_source), affordable_line_count)
        """The number of dev lines on which each system is scored."""
        if settings.base:
            self.dev_line_count = min(self.dev_line_count, self._count_base_dev_lines())
        if previous and (self._retained_networks or self._retained_pretrained_stages):
            # The scores of retained networks are comparable only with others on the same lines.
            self.dev_line_count = previous.dev_line_count
        self.stage_directories: dict[str, Path] = {}
        """The stages of the systems built so far, and of their scores."""
        self.records: dict[str, SystemRecord] = {}

    def build_systems(self) -> None:
        """Build and score all systems, filling `stage_directories` and `records`."""
        context = self._context
        names = {*context.settings.systems, *self._retained_systems}
        if any(SYSTEMS[name].uses_subwords for name in names):
            subwords_directory = context.cache.build_stage(self._graph.subwords_stage)
            self.stage_directories["subwords"] = subwords_directory
        self.stage_directories |= self._retained_networks
        for name, spec in SYSTEMS.items():
            if name not in names or name in context.settings.network_names or spec.is_pretrained:
                continue
            if spec.uses_pretranslation:
                stage = define_singleton_stage(context, self._graph.final_stages["alignment"])
                self.stage_directories[name] = context.cache.build_stage(stage)
            self._score_system(name, context.budget)
        self._build_pretrained_systems()
        self._train_networks()

    def _count_base_dev_lines(self) -> int:
        """Return the number of dev lines that the run can afford to translate with its base."""
        context = self._context
        line_seconds = estimate_search_seconds(context) * self._dev_source.sentence_lengths.mean()
        return count_affordable_base_lines(context.settings.time_limit_seconds, line_seconds)

    def _count_scored_tokens(self) -> int:
        is_scored = sample_evenly(len(self._dev_source), self.dev_line_count)
        return int(self._dev_source.sentence_lengths[is_scored].sum())

    def _build_pretrained_systems(self) -> None:
        """Import and fine-tune the base as requested, and score the systems that run on it."""
        context = self._context
        settings = context.settings
        self.stage_directories |= self._retained_pretrained_stages
        budget = context.budget.allot_network_budget(
            [ADAPTED_SYSTEM_NAME, *settings.network_names], has_reference=False
        )
        if settings.base:
            base_stage = define_base_stage(settings)
            self.stage_directories[BASE_SYSTEM_NAME] = context.cache.build_stage(base_stage)
        if ADAPTED_SYSTEM_NAME in settings.systems:
            pass_seconds = self._count_scored_tokens() * estimate_search_seconds(context)
            training_budget = budget.reserve_scoring_seconds(SCORING_PASS_COUNT * pass_seconds)
            stage = define_fine_tuning_stage(context, self._graph, training_budget)
            self.stage_directories[ADAPTED_SYSTEM_NAME] = context.cache.build_stage(stage)
        for name in PRETRAINED_SYSTEM_NAMES:
            if name in self.stage_directories:
                base_record = self.records.get(BASE_SYSTEM_NAME)
                base_bleu = base_record.dev_bleu if base_record else 0.0
                define_stage = partial(define_pretrained_score_stage, base_bleu=base_bleu)
                self._score_system(name, budget, define_stage)

    def _train_networks(self) -> None:
        """Train the requested networks. The first sets the size and the updates of the others."""
        context = self._context

        def is_untrained(name: str) -> bool:
            stage = define_network_stage(context, self._graph, name, NetworkSchedule())
            return not context.cache.get_path(stage).is_dir()

        names = sorted(context.settings.network_names, key=is_untrained)
        reference_directory = self._find_retained_reference()
        # An added system takes the time that it needs to match the reference.
        is_unlimited = reference_directory and not context.settings.minutes
        total_budget = TimeBudget() if is_unlimited else context.budget
        dev_token_count = self._count_scored_tokens()
        for index, name in enumerate(names):
            budget = total_budget.allot_network_budget(names[index:], bool(reference_directory))
            schedule = NetworkSchedule(budget, reference_directory, dev_token_count)
            stage = define_network_stage(context, self._graph, name, schedule)
            self.stage_directories[name] = context.cache.build_stage(stage)
            self._score_system(name, budget)
            reference_directory = reference_directory or self.stage_directories[name]

    def _find_retained_reference(self) -> Path | None:
        """Return a retained network that the requested ones match, if they are all new."""
        settings = self._context.settings
        previous = self._previous_manifest
        if previous is None or not previous.systems.keys().isdisjoint(settings.network_names):
            return None
        for directory in self._retained_networks.values():
            if is_comparable_network(directory, settings):
                return directory
        return None

    def _score_system(
        self, name: str, budget: TimeBudget, define_stage: Callable[..., Stage] = define_score_stage
    ) -> None:
        stage = define_stage(
            self._context,
            self._graph.dev_stages,
            self.stage_directories,
            name,
            self.dev_line_count,
            budget.deadline,
        )
        directory = self._context.cache.build_stage(stage)
        self.stage_directories[stage.name] = directory
        self.records[name] = SystemRecord.from_json(read_json(directory / SCORE_FILE))
        self._context.progress.note(f"{name}: dev BLEU {self.records[name].dev_bleu:.1f}")
