"""The stages `SYSTEM-score`: a system's tuned parameters and its BLEU on the dev set."""

from collections.abc import Callable, Mapping
from itertools import compress
from pathlib import Path
from typing import Any

from hybridmt.metrics.corpus_metrics import compute_metric_statistics
from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.parameter_tuning import TuningJob, sample_evenly
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.pipeline.system_trainers import SYSTEM_TRAINERS
from hybridmt.progress import ProgressCallback
from hybridmt.resources.layout import SCORE_FILE
from hybridmt.resources.loader import ModelResources
from hybridmt.resources.manifest import SystemRecord
from hybridmt.storage.json_files import write_json
from hybridmt.systems.factory import SystemFactory
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.protocol import SourceSegment, Translator
from hybridmt.translation.results import SegmentFailure
from hybridmt.translation.segmentation import Segmenter
from hybridmt.translation.token_translator import TokenTranslator

_METRIC = "case-sensitive BLEU"


def define_score_stage(
    context: TrainingContext,
    dev_stages: Mapping[str, Stage],
    system_directories: Mapping[str, Path],
    name: str,
    line_count: int,
    deadline: float,
) -> Stage:
    """Return the stage that tunes the system `name` until `deadline`, and then scores it.

    The system runs on `dev_stages` and on its own, already built `system_directories`. It is
    scored on `line_count` evenly spaced lines of the dev set.
    """

    def create_record(resources: ModelResources) -> SystemRecord:
        factory = SystemFactory(resources, context.runtime)
        job = TuningJob(factory, name, line_count, deadline)
        tuned_parameters = SYSTEM_TRAINERS[name].tune_parameters(job)
        system = factory.create_system(name, tuned_parameters)
        segmenter = Segmenter(resources.text_processor, resources.candidate_finder)
        translator = TokenTranslator(segmenter, lambda _: system)
        return score_dev_set(context, translator, line_count, tuned_parameters)

    return define_record_stage(
        context, dev_stages, system_directories, name, line_count, create_record
    )


def score_dev_set(
    context: TrainingContext,
    translator: Translator,
    line_count: int,
    tuned_parameters: dict[str, Any],
) -> SystemRecord:
    """Return the record of `translator`, with `tuned_parameters`, on `line_count` dev lines."""
    sources, references = context.corpus.read_dev_lines()
    is_scored = sample_evenly(len(sources), line_count)
    results = translator.translate_segments(
        [SourceSegment(line) for line in compress(sources, is_scored)], TranslationOptions()
    )
    outputs = ["" if isinstance(result, SegmentFailure) else str(result) for result in results]
    language = context.corpus.text_processor.target_language
    bleu = compute_metric_statistics(
        "bleu", outputs, list(compress(references, is_scored)), language
    )
    return SystemRecord(round(bleu.score, 2), bleu.signature, tuned_parameters)


def define_record_stage(
    context: TrainingContext,
    dev_stages: Mapping[str, Stage],
    system_directories: Mapping[str, Path],
    name: str,
    line_count: int,
    create_record: Callable[[ModelResources], SystemRecord],
) -> Stage:
    """Return the stage that stores the result of `create_record` for the system `name`.

    The other parameters are those of `define_score_stage`.
    """
    directories = {key: context.cache.get_path(stage) for key, stage in dev_stages.items()}
    directories |= system_directories

    def build(directory: Path, _: ProgressCallback) -> None:
        write_json(directory / SCORE_FILE, create_record(ModelResources(directories)).to_json())

    used_directories = [directories[key] for key in ("terms", "lm", "smt", "guess-weights", name)]
    return Stage(
        f"{name}-score",
        [used_directories, line_count, _METRIC],
        build,
        f"Scoring {name} on dev",
        prerequisites=list(dev_stages.values()),
    )
