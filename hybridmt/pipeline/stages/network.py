"""The stages that train networks. All networks of a model have one size and update count."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hybridmt.errors import InputError
from hybridmt.nmt import engine
from hybridmt.nmt.dataset import MAX_TRAINING_SENTENCE_TOKENS, ParallelDataset
from hybridmt.nmt.training_plan import NetworkConfig, TrainingPlan, choose_plan
from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.settings import TrainSettings
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.pipeline.stage_graph import StageGraph
from hybridmt.pipeline.stages.drafts import define_drafts_stage, load_drafts
from hybridmt.pipeline.system_trainers import SYSTEM_TRAINERS
from hybridmt.pipeline.time_budget import TimeBudget
from hybridmt.progress import ProgressCallback
from hybridmt.resources import layout
from hybridmt.resources.corpus import TokenizedCorpus
from hybridmt.resources.loader import ModelResources
from hybridmt.storage.json_files import read_json, write_json
from hybridmt.systems.encodings.protocol import SequenceEncoding, build_parallel_dataset
from hybridmt.systems.factory import SystemFactory
from hybridmt.systems.registry import SYSTEMS
from hybridmt.systems.settings import BEST_PRESET, TunedParameters
from hybridmt.terms.corpus_statistics import BoolMask
from hybridmt.text.corpus import Corpus
from hybridmt.translation.segmentation import MAX_SENTENCE_TOKENS

_MAX_VALIDATION_PAIRS = 400
# The time that training leaves for tuning and scoring on the dev set.
_SCORING_FIXED_SECONDS = 5
_SCORING_SECONDS_PER_TOKEN = 1e-3
_SCORING_SEARCH_PASSES = 3


@dataclass(frozen=True)
class NetworkSchedule:
    """How much a network is trained, as far as the settings leave that open."""

    budget: TimeBudget = field(default_factory=TimeBudget)
    reference_directory: Path | None = None
    """The stage of a network whose size and update count this one takes over."""
    dev_token_count: int = 0
    """The number of source tokens that must be translated within `budget` after training."""


def define_network_stage(
    context: TrainingContext, graph: StageGraph, name: str, schedule: NetworkSchedule
) -> Stage:
    """Return the stage that trains the network of the system `name` by `schedule`.

    A trained network stays valid with other dictionaries, decoder weights and schedules, so those
    are not among its inputs.
    """
    settings = context.settings
    stages = dict(graph.dev_stages)
    data_stages = [stages["terms"], stages["table"]]
    if SYSTEMS[name].uses_subwords:
        stages["subwords"] = graph.subwords_stage
        data_stages.append(graph.subwords_stage)

    def build(directory: Path, _: ProgressCallback) -> None:
        _train_network(context, stages, name, schedule, directory)

    explicit_values = settings.network.get_explicit_values()
    inputs = [data_stages, settings.minutes, settings.epochs, settings.seed, explicit_values]
    return Stage(name, inputs, build, prerequisites=list(stages.values()))


def is_comparable_network(directory: Path, settings: TrainSettings) -> bool:
    """Return whether the network in `directory` was trained with the network `settings`."""
    record = read_json(directory / layout.TRAINING_RECORD_FILE)
    has_same_epochs = settings.epochs in (None, record["plan"]["epochs"])
    return has_same_epochs and record["asked"] == settings.network.get_explicit_values()


def _train_network(
    context: TrainingContext,
    stages: Mapping[str, Stage],
    name: str,
    schedule: NetworkSchedule,
    directory: Path,
) -> None:
    """Write the vocabulary, the network and the training record of `name` to `directory`."""
    runtime = context.runtime
    device = engine.detect_device(runtime.device, runtime.threads)
    stage_directories = {key: context.cache.get_path(stage) for key, stage in stages.items()}
    resources = ModelResources(stage_directories | {name: directory})
    if not (
        _has_trainable_length(*context.corpus.load_corpora()) & ~context.corpus.is_held_out
    ).any():
        raise InputError(f"every pair has over {MAX_SENTENCE_TOKENS} tokens; give single sentences")
    write_vocabulary = SYSTEM_TRAINERS[name].write_vocabulary
    if write_vocabulary:
        write_vocabulary(directory, resources)
    encoding = SystemFactory(resources, runtime).load_encoding(name, TunedParameters())
    if SYSTEMS[name].uses_drafts:
        seconds = schedule.budget.allot_drafting_seconds(device.is_gpu)
        pairs = load_drafts(
            context.cache.build_stage(define_drafts_stage(context, stages, seconds))
        )
    else:
        pairs = encoding.encode_corpus(resources.load_aligned_corpus())
    if not len(pairs.trainable_indices):
        raise InputError(
            f"every pair has over {MAX_TRAINING_SENTENCE_TOKENS} subwords; give single sentences"
        )

    vocabulary = encoding.joint_vocabulary
    base_config = NetworkConfig(
        len(vocabulary.vocabulary), vocabulary.output_size, uses_hints=SYSTEMS[name].uses_drafts
    )
    pair_length = float(pairs.pair_lengths[pairs.trainable_indices].mean())
    if schedule.reference_directory:
        reference_record = read_json(schedule.reference_directory / layout.TRAINING_RECORD_FILE)
        plan = _adapt_reference_plan(reference_record, base_config, pair_length)
    else:
        seconds = max(schedule.budget.remaining_seconds, engine.MIN_TRAINING_SECONDS)
        plan = choose_plan(
            base_config,
            int(pairs.target.lengths[pairs.trainable_indices].sum()),
            context.settings.network,
            flop_budget=device.training_flops_per_second * seconds,
            epochs=context.settings.epochs,
            is_gpu=device.is_gpu,
            process_count=engine.join_process_group(),
        )
    checkpoint_path = directory / layout.CHECKPOINT_FILE
    plan = engine.resolve_plan(plan, checkpoint_path)
    validation_pairs = _encode_validation_pairs(context.corpus, encoding) or pairs
    scoring_seconds = _estimate_scoring_seconds(plan.config, device, schedule.dev_token_count)

    context.progress.note(f"{name}: {_describe_plan(plan, device)}")
    with context.progress.task(f"Training {name}") as report_progress:
        result = engine.train_network(
            plan,
            pairs,
            validation_pairs,
            network_path=directory / layout.NETWORK_FILE,
            checkpoint_path=checkpoint_path,
            seed=context.settings.seed,
            device=runtime.device,
            threads=runtime.threads,
            deadline=schedule.budget.deadline - scoring_seconds,
            report_progress=report_progress,
        )
    if schedule.reference_directory and result.state.update_count < (plan.updates or 0):
        context.progress.note(
            f"{name}: time ran out after {result.state.update_count:,} updates, so a comparison"
            " would be unfair to it; give more --minutes."
        )
    record = {
        "plan": result.plan.to_json(),
        "dev_perplexity": math.exp(result.dev_loss),
        "pair_length": pair_length,
        "asked": context.settings.network.get_explicit_values(),
    }
    write_json(directory / layout.TRAINING_RECORD_FILE, record | result.state.to_json())
    checkpoint_path.unlink(missing_ok=True)


def _has_trainable_length(source: Corpus, target: Corpus) -> BoolMask:
    is_source_short = source.sentence_lengths <= MAX_SENTENCE_TOKENS
    return is_source_short & (target.sentence_lengths <= MAX_TRAINING_SENTENCE_TOKENS)


def _adapt_reference_plan(
    record: dict[str, Any], base_config: NetworkConfig, pair_length: float
) -> TrainingPlan:
    """Return the plan of the training `record`, for the vocabulary of `base_config`.

    Its batches hold as many pairs as the reference's did, given the mean `pair_length` here.
    """
    plan = TrainingPlan.from_json(record["plan"])
    config = replace(
        plan.config,
        vocabulary_size=base_config.vocabulary_size,
        output_size=base_config.output_size,
        uses_hints=base_config.uses_hints,
    )
    batch_tokens = round(plan.batch_tokens * pair_length / record["pair_length"])
    return replace(plan, config=config, batch_tokens=batch_tokens, updates=record["steps"])


def _encode_validation_pairs(
    corpus: TokenizedCorpus, encoding: SequenceEncoding
) -> ParallelDataset | None:
    """Return an even sample of the dev set of `corpus`, or None if all its pairs are too long."""
    source, target = corpus.load_dev_corpora()
    is_selected = _has_trainable_length(source, target)
    step = is_selected.sum() // _MAX_VALIDATION_PAIRS + 1
    is_selected &= np.cumsum(is_selected) % step == 0
    if not is_selected.any():
        return None
    sentences = list(source.select_sentences(is_selected))
    sources = encoding.encode_sources(sentences, [()] * len(sentences))
    return build_parallel_dataset(encoding, sources, list(target.select_sentences(is_selected)))


def _estimate_scoring_seconds(
    config: NetworkConfig, device: engine.DeviceInfo, token_count: int
) -> float:
    """Return the time to tune and score a network of `config` on `token_count` dev tokens."""
    step_seconds = config.count_forward_flops(config.output_size) / device.search_flops_per_second
    search_seconds = _SCORING_SEARCH_PASSES * BEST_PRESET.beam_size * step_seconds
    return _SCORING_FIXED_SECONDS + token_count * (_SCORING_SECONDS_PER_TOKEN + search_seconds)


def _describe_plan(plan: TrainingPlan, device: engine.DeviceInfo) -> str:
    config = plan.config
    updates = f", for {plan.updates:,} updates" if plan.updates else ""
    return (
        f"{config.encoder_layers}+{config.decoder_layers} {config.arch} layers,"
        f" {config.width} wide, with {config.output_size:,} outputs,"
        f" on {device.name} in {device.dtype_name}{updates}."
    )
