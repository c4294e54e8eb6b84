"""The stages `base` and `pretrained`: a public model, and its weights after fine-tuning."""

import math
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from hybridmt.errors import InputError
from hybridmt.nmt import engine, pretrained_engine
from hybridmt.nmt.dataset import ParallelDataset
from hybridmt.nmt.pretrained_config import PretrainedConfig
from hybridmt.nmt.training_plan import TrainingPlan
from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.fine_tuning_data import encode_pairs, read_training_pairs
from hybridmt.pipeline.settings import TrainSettings
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.pipeline.stage_graph import StageGraph
from hybridmt.pipeline.time_budget import TimeBudget
from hybridmt.progress import ProgressCallback
from hybridmt.resources import layout
from hybridmt.storage.checksums import hash_file_bytes
from hybridmt.storage.json_files import write_json
from hybridmt.systems.base_names import list_base_files, resolve_base_name
from hybridmt.systems.registry import ADAPTED_SYSTEM_NAME, BASE_SYSTEM_NAME
from hybridmt.translation.pretrained.vocabulary import BaseVocabulary

_LEARNING_RATE = 2e-3
"""Relative to the size of each tensor's values."""
DEFAULT_FINE_TUNING_EPOCHS = 6
_CPU_BATCH_TOKENS = 512
_GPU_BATCH_TOKENS = 2048
_DROPOUT = 0.1
_MAX_CPU_TRAINED_WEIGHTS = 60e6
_MAX_GPU_TRAINED_WEIGHTS = 320e6
_FROZEN_ENCODER_FRACTION = 0.5
_TRAINING_FLOPS_PER_WEIGHT = 6.0
"""For one target word, with its source."""
_ENCODING_MARGIN = 1.5
"""Of a large corpus, this many times as much is encoded as the time limit should allow."""
_MAX_VALIDATION_TOKENS = 1200
_SEARCH_FLOPS_PER_WEIGHT = 6.0
"""For one source token, with the default beam."""
_PRETRAINED_SETTINGS = ("batch_tokens", "dropout", "learning_rate", "updates")


def define_base_stage(settings: TrainSettings) -> Stage:
    """Return the stage that downloads or reads `settings.base`, and converts it."""
    languages = settings.languages or ()
    name = resolve_base_name(str(settings.base), languages)

    def build(directory: Path, _: ProgressCallback) -> None:
        pretrained_engine.import_base(name, languages, directory, directory / layout.NETWORK_FILE)

    identity = list(map(hash_file_bytes, list_base_files(name))) or name
    return Stage(BASE_SYSTEM_NAME, [identity, languages], build, f"Importing {name}")


def estimate_search_seconds(context: TrainingContext) -> float:
    """Return the time in which the base of the run `context` translates one source token."""
    weight_count = _read_base_config(context).count_weights()
    device = engine.detect_device(context.runtime.device, context.runtime.threads)
    return _SEARCH_FLOPS_PER_WEIGHT * weight_count / device.search_flops_per_second


def estimate_training_seconds(context: TrainingContext) -> float:
    """Return the time in which the base of the run `context` is trained on one target word."""
    weight_count = _read_base_config(context).count_weights()
    device = engine.detect_device(context.runtime.device, context.runtime.threads)
    return _TRAINING_FLOPS_PER_WEIGHT * weight_count / device.training_flops_per_second


def _read_base_config(context: TrainingContext) -> PretrainedConfig:
    directory = context.cache.build_stage(define_base_stage(context.settings))
    return pretrained_engine.read_base_config(directory / layout.NETWORK_FILE)


def define_fine_tuning_stage(
    context: TrainingContext, graph: StageGraph, budget: TimeBudget
) -> Stage:
    """Return the stage that fine-tunes the run's base on its corpus, within `budget`."""
    settings = context.settings
    base_stage = define_base_stage(settings)
    alignment_stage = graph.final_stages["alignment"]

    def build(directory: Path, _: ProgressCallback) -> None:
        _fine_tune(context, context.cache.get_path(base_stage), alignment_stage, budget, directory)

    inputs = [base_stage, alignment_stage, settings.minutes, settings.epochs, settings.seed]
    return Stage(ADAPTED_SYSTEM_NAME, [*inputs, _get_explicit_values(settings)], build)


def _get_explicit_values(settings: TrainSettings) -> dict[str, object]:
    """Return the network settings that apply to fine-tuning, as far as `settings` gives them."""
    values = settings.network.get_explicit_values()
    return {name: values[name] for name in _PRETRAINED_SETTINGS if name in values}


def choose_fine_tuning_plan(
    config: PretrainedConfig, settings: TrainSettings, is_gpu: bool
) -> TrainingPlan:
    """Return the plan for the network `config`, which freezes as many layers as memory requires.

    On a CPU it also freezes the lower encoder layers, which gain least for their time.
    """
    max_weights = _MAX_GPU_TRAINED_WEIGHTS if is_gpu else _MAX_CPU_TRAINED_WEIGHTS
    layer_weights = config.count_layer_weights()
    affordable_count = sum(total <= max_weights for total in accumulate(reversed(layer_weights)))
    min_frozen = 0 if is_gpu else int(_FROZEN_ENCODER_FRACTION * config.encoder_layers)
    plan = TrainingPlan(
        config.to_network_config(),
        settings.epochs or DEFAULT_FINE_TUNING_EPOCHS,
        _GPU_BATCH_TOKENS if is_gpu else _CPU_BATCH_TOKENS,
        _DROPOUT,
        learning_rate=_LEARNING_RATE,
        label_smoothing=0.0,
        weight_decay=0.0,
        optimizer="adam",
        frozen_layers=max(len(layer_weights) - max(affordable_count, 1), min_frozen),
    )
    return replace(plan, **_get_explicit_values(settings))  # type: ignore[arg-type]


def _encode_validation_pairs(
    context: TrainingContext, vocabulary: BaseVocabulary, config: PretrainedConfig
) -> ParallelDataset:
    """Return an even sample of the dev set, of about `_MAX_VALIDATION_TOKENS` tokens."""
    step = len(context.corpus.load_dev_corpora()[1].tokens) // _MAX_VALIDATION_TOKENS + 1
    pairs = list(zip(*context.corpus.read_dev_lines(), strict=True))
    return encode_pairs(pairs[::step], vocabulary, config.max_positions)


def _fine_tune(
    context: TrainingContext,
    base_directory: Path,
    alignment_stage: Stage,
    budget: TimeBudget,
    directory: Path,
) -> None:
    """Write the weights that fine-tuning changes, and the training record, to `directory`."""
    runtime = context.runtime
    settings = context.settings
    device = engine.detect_device(runtime.device, runtime.threads)
    base_path = base_directory / layout.NETWORK_FILE
    config = pretrained_engine.read_base_config(base_path)
    vocabulary = BaseVocabulary(pretrained_engine.load_base_tokenizer(base_directory))
    affordable_token_count = settings.time_limit_seconds / estimate_training_seconds(context)
    raw_pairs = read_training_pairs(
        context.training_text,
        context.corpus,
        context.load_aligned_corpus(alignment_stage, with_held_out=True),
        _ENCODING_MARGIN * engine.join_process_group() * affordable_token_count,
        settings.seed,
    )
    pairs = encode_pairs(raw_pairs, vocabulary, config.max_positions)
    if not len(pairs.source):
        raise InputError(
            "the base model's vocabulary can spell no target sentence of the corpus; correct"
            " --langs, or choose another --base"
        )
    validation_pairs = _encode_validation_pairs(context, vocabulary, config)
    plan = choose_fine_tuning_plan(config, settings, device.is_gpu)
    layer_count = config.encoder_layers + config.decoder_layers
    context.progress.note(
        f"{ADAPTED_SYSTEM_NAME}: {layer_count - (plan.frozen_layers or 0)} of {layer_count}"
        f" {config.family} layers, on {len(pairs.source):,} sentences, on {device.name}."
    )
    checkpoint_path = directory / layout.CHECKPOINT_FILE
    with context.progress.task(f"Training {ADAPTED_SYSTEM_NAME}") as report_progress:
        result = pretrained_engine.fine_tune_network(
            plan,
            pairs,
            validation_pairs if len(validation_pairs.source) else pairs,
            base_path=base_path,
            adapted_path=directory / layout.NETWORK_FILE,
            checkpoint_path=checkpoint_path,
            seed=settings.seed,
            device=runtime.device,
            threads=runtime.threads,
            deadline=budget.deadline,
            report_progress=report_progress,
        )
    record = {"plan": result.plan.to_json(), "dev_perplexity": math.exp(result.dev_loss)}
    write_json(directory / layout.TRAINING_RECORD_FILE, record | result.state.to_json())
    checkpoint_path.unlink(missing_ok=True)
