"""Estimates how long a training run will take.

Each stage has a cost on one core of a reference machine. A short probe measures how much slower
or faster this machine is, with as many threads as the run will use.
"""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from hybridmt._native.suffixes import sort_suffixes
from hybridmt.nmt.engine import detect_device
from hybridmt.nmt.training_plan import NetworkConfig, choose_plan
from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.folds import choose_fold_count
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.pipeline.stage_graph import StageGraph
from hybridmt.pipeline.stages.drafts import choose_shard_count
from hybridmt.pipeline.stages.network import NetworkSchedule, define_network_stage
from hybridmt.pipeline.stages.pretrained import (
    DEFAULT_FINE_TUNING_EPOCHS,
    estimate_training_seconds,
)
from hybridmt.pipeline.stages.subwords import choose_merge_count
from hybridmt.smt.align import estimate_alignment_seconds
from hybridmt.systems.registry import ADAPTED_SYSTEM_NAME, SYSTEMS


class _Cost(NamedTuple):
    """The time for each token on one reference core, and the fraction that threads can share."""

    seconds_per_token: float
    parallel_fraction: float = 0.0

    def estimate_seconds(self, token_count: float, threads: int) -> float:
        """Return the time for `token_count` tokens on `threads` reference cores (Amdahl's law)."""
        serial_fraction = 1 - self.parallel_fraction
        seconds = self.seconds_per_token * token_count
        return seconds * (serial_fraction + self.parallel_fraction / threads)


# By the name of a stage, for the mean token count of the corpus's two sides.
_STAGE_COSTS = {
    "memory": _Cost(3.0e-6),
    "terms": _Cost(0.5e-6),
    "table": _Cost(2.6e-6, 0.6),
    "lm": _Cost(0.9e-6),
    "guesses": _Cost(1.2e-6),
    "subwords": _Cost(0.7e-6),
}
_ALIGNMENT_PARALLEL_FRACTION = 0.92
_FOLD_MODEL_COST = _Cost(3.5e-6)
_FOLD_FIXED_SECONDS = 0.5
_DRAFT_COST = _Cost(42e-6, 1.0)
# For the source tokens of the dev set.
_TUNING_COST = _Cost(600e-6, 0.85)
_PHRASE_BASED_SCORING_COST = _Cost(150e-6, 0.6)
_NETWORK_SCORING_COST = _Cost(800e-6, 0.6)

_NETWORK_FIXED_SECONDS = 5.0
_MIN_SECONDS_PER_UPDATE = 0.03
_UPDATE_OVERHEAD_FACTOR = 1.4  # for padding, validation and element-wise operations
_SUBWORDS_PER_TOKEN = 1.3

_PROBE_TOKENS = 500_000
_PROBE_REPETITIONS = 15
_PROBE_REFERENCE_SECONDS = 0.3
_MIN_PROBED_SECONDS = 15
"""A shorter estimate is not worth the probe."""
_MINUTES_FORMAT_THRESHOLD_SECONDS = 175
"""A shorter duration is shown in seconds."""


def describe_expected_duration(
    context: TrainingContext, graph: StageGraph, memory_stage: Stage
) -> str:
    """Return a sentence on the time that the run `context` needs from now on.

    It counts `memory_stage`, the stages of `graph` and the networks, unless they exist already.
    """
    settings = context.settings
    threads = context.runtime.threads
    source, target = context.corpus.load_corpora()
    token_count = (len(source.tokens) + len(target.tokens)) / 2
    dev_token_count = len(context.corpus.load_dev_corpora()[0].tokens)

    def is_missing(stage: Stage) -> bool:
        return not context.cache.get_path(stage).is_dir()

    network_names = [
        name
        for name in settings.network_names
        if is_missing(define_network_stage(context, graph, name, NetworkSchedule()))
    ]
    stages = [memory_stage, *graph.final_stages.values()]
    if is_missing(graph.dev_stages["smt"]) or network_names:
        stages += graph.dev_stages.values()
    if any(SYSTEMS[name].uses_subwords for name in network_names):
        stages.append(graph.subwords_stage)
    table_seconds = sum(
        _STAGE_COSTS[stage.name].estimate_seconds(token_count, threads)
        for stage in {stage.directory_name: stage for stage in stages}.values()
        if stage.name in _STAGE_COSTS and is_missing(stage)
    )
    if settings.alignment is None and is_missing(graph.final_stages["alignment"]):
        cost = _Cost(estimate_alignment_seconds(source, target), _ALIGNMENT_PARALLEL_FRACTION)
        table_seconds += cost.estimate_seconds(1, threads)

    cpu_seconds = table_seconds
    if is_missing(graph.dev_stages["smt"]):
        scored_count = sum(not SYSTEMS[name].is_neural for name in settings.systems)
        cpu_seconds += _TUNING_COST.estimate_seconds(dev_token_count, threads)
        cpu_seconds += _PHRASE_BASED_SCORING_COST.estimate_seconds(
            scored_count * dev_token_count, threads
        )
    device_seconds = 0.0
    for name in network_names:
        device_seconds += _estimate_update_seconds(context, name, len(target.tokens))
        cpu_seconds += _NETWORK_FIXED_SECONDS
        cpu_seconds += _NETWORK_SCORING_COST.estimate_seconds(dev_token_count, threads)
        if SYSTEMS[name].uses_drafts:
            cpu_seconds += _estimate_drafting_seconds(len(target), token_count, threads)
    if ADAPTED_SYSTEM_NAME in settings.systems:
        epochs = settings.epochs or DEFAULT_FINE_TUNING_EPOCHS
        device_seconds += epochs * len(target.tokens) * estimate_training_seconds(context)
    if device_seconds and not detect_device(context.runtime.device, threads).is_gpu:
        cpu_seconds += device_seconds
        device_seconds = 0.0

    slowdown = measure_slowdown(threads) if cpu_seconds >= _MIN_PROBED_SECONDS else 1.0
    seconds = min(cpu_seconds * slowdown + device_seconds, context.budget.remaining_seconds)
    # The tables are always completed, even beyond the time limit.
    seconds = max(seconds, table_seconds * slowdown)
    # A network stops early once it no longer improves on the dev set.
    bound = "up to " if settings.trains_networks else ""
    return f"This will take {bound}about {format_duration(seconds)}."


def format_duration(seconds: float) -> str:
    """Return `seconds` as a rounded number of seconds or of minutes, with the unit."""
    if seconds < _MINUTES_FORMAT_THRESHOLD_SECONDS:
        return f"{max(round(seconds / 5), 1) * 5} seconds"
    return f"{round(seconds / 60):,} minutes"


def measure_slowdown(threads: int) -> float:
    """Return the time that each of `threads` busy threads needs for a second of reference work.

    This includes the effects of other processes, of CPU quotas and of shared cores.
    """
    word_ids = np.random.default_rng(0).zipf(1.3, _PROBE_TOKENS) % (_PROBE_TOKENS // 10)
    tokens = np.r_[0, word_ids, 0].astype(np.int32)

    def run_probe(_: int) -> None:
        for _ in range(_PROBE_REPETITIONS):
            sort_suffixes(tokens, 5)

    start_time = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(run_probe, range(threads)))
    return (time.perf_counter() - start_time) / _PROBE_REFERENCE_SECONDS


def _estimate_drafting_seconds(pair_count: int, token_count: float, threads: int) -> float:
    """Return the time to draft `pair_count` pairs of `token_count` tokens on `threads` cores."""
    fold_count = choose_fold_count(int(token_count))
    model_tokens = token_count * (fold_count - 1) / fold_count
    model_seconds = _FOLD_FIXED_SECONDS + _FOLD_MODEL_COST.estimate_seconds(model_tokens, 1)
    worker_count = min(threads, fold_count * choose_shard_count(pair_count, fold_count, threads))
    round_count = math.ceil(fold_count / threads)
    return round_count * model_seconds + _DRAFT_COST.estimate_seconds(token_count, worker_count)


def _estimate_update_seconds(context: TrainingContext, name: str, token_count: int) -> float:
    """Return the time for the updates of the system `name` on `token_count` target tokens."""
    settings = context.settings
    device = detect_device(context.runtime.device, context.runtime.threads)
    vocabulary_size = choose_merge_count(token_count)
    if SYSTEMS[name].uses_subwords:
        token_count = round(token_count * _SUBWORDS_PER_TOKEN)
    plan = choose_plan(
        NetworkConfig(vocabulary_size, vocabulary_size, uses_hints=SYSTEMS[name].uses_drafts),
        token_count,
        settings.network,
        flop_budget=device.training_flops_per_second * settings.time_limit_seconds,
        epochs=settings.epochs,
        is_gpu=device.is_gpu,
    )
    update_count = plan.updates or plan.epochs * token_count / plan.batch_tokens
    update_flops = plan.batch_tokens * plan.config.count_training_flops(plan.samples)
    update_seconds = _MIN_SECONDS_PER_UPDATE + update_flops / device.training_flops_per_second
    return _UPDATE_OVERHEAD_FACTOR * update_count * update_seconds
