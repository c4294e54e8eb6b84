"""The stages `base-score` and `pretrained-score`, the second of which tunes the steering."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.pipeline.stages.dev_score import define_record_stage, score_dev_set
from hybridmt.resources.loader import ModelResources
from hybridmt.resources.manifest import SystemRecord
from hybridmt.systems.registry import SYSTEMS
from hybridmt.translation.pretrained.evidence import SteeringParameters
from hybridmt.translation.pretrained.loading import PretrainedFactory

SCORING_PASS_COUNT = 5
"""The passes over the dev set for which training leaves time: the base's, and four of tuning."""
_WEIGHT_FACTORS = {"draft_weight": (0.5, 2.0), "term_weight": (2.0, 0.0)}
_MIN_BLEU_GAIN_SCALE = 4.0
"""Divided by the square root of the line count, the gain that is more than noise."""

_Scorer = Callable[[SteeringParameters], SystemRecord]


def define_pretrained_score_stage(
    context: TrainingContext,
    dev_stages: Mapping[str, Stage],
    system_directories: Mapping[str, Path],
    name: str,
    line_count: int,
    deadline: float,
    base_bleu: float,
) -> Stage:
    """Return a stage like that of `define_score_stage`, for a system on a pretrained network.

    The fine-tuned weights are discarded if they score below `base_bleu`, the base's dev BLEU.
    """

    def create_record(resources: ModelResources) -> SystemRecord:
        factory = PretrainedFactory(resources, context.runtime)
        if not SYSTEMS[name].supports_glossary:
            return score_dev_set(context, factory.create_system(name, {}), line_count, {})

        def score_parameters(parameters: SteeringParameters) -> SystemRecord:
            system = factory.create_system(name, parameters.to_json())
            return score_dev_set(context, system, line_count, parameters.to_json())

        min_gain = _MIN_BLEU_GAIN_SCALE / line_count**0.5
        return tune_steering(score_parameters, base_bleu, min_gain, deadline)

    return define_record_stage(
        context, dev_stages, system_directories, name, line_count, create_record
    )


def tune_steering(
    score_parameters: _Scorer, base_bleu: float, min_gain: float, deadline: float
) -> SystemRecord:
    """Return the best record that `score_parameters` gives, by coordinate ascent until `deadline`.

    A weight changes only for `min_gain` BLEU. If the result is below `base_bleu`, the base's own
    weights are tried, with steering and then without.
    """
    start_time = time.monotonic()
    best = SteeringParameters()
    best_record = score_parameters(best)
    last_start_time = deadline - (time.monotonic() - start_time)
    for name, factors in _WEIGHT_FACTORS.items():
        for factor in factors:
            if time.monotonic() > last_start_time:
                break
            trial = replace(best, **{name: factor * getattr(best, name)})
            record = score_parameters(trial)
            if record.dev_bleu >= best_record.dev_bleu + min_gain:
                best, best_record = trial, record
                break
    unadapted = replace(best, is_adapted=False)
    for trial in (unadapted, replace(unadapted, draft_weight=0.0, term_weight=0.0)):
        if best_record.dev_bleu < base_bleu:
            best_record = score_parameters(trial)
    return best_record
