"""The stages of the phrase-based model: `table`, `lm` and `smt`."""

from collections.abc import Mapping
from pathlib import Path

from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.progress import ProgressCallback
from hybridmt.resources.layout import LANGUAGE_MODEL_FILE, SMT_MODEL_FILE
from hybridmt.smt.from_ini import build_untuned_model
from hybridmt.smt.model import SmtModel
from hybridmt.smt.phrases import DEFAULT_DISCOUNT, extract_phrase_table
from hybridmt.smt.training import train_language_model
from hybridmt.smt.tuning import tune


def define_table_stages(
    context: TrainingContext, alignment_stage: Stage, with_held_out: bool
) -> dict[str, Stage]:
    """Return the stages "table" and "lm", which include the dev pairs only `with_held_out`."""

    def build_table(directory: Path, report_progress: ProgressCallback) -> None:
        corpus = context.load_aligned_corpus(alignment_stage, with_held_out=with_held_out)
        extract_phrase_table(
            corpus,
            directory,
            discount=DEFAULT_DISCOUNT,
            threads=context.runtime.threads,
            report_progress=report_progress,
        )

    def build_language_model(directory: Path, _: ProgressCallback) -> None:
        target = context.corpus.load_corpora()[1]
        if not with_held_out:
            target = target.select_sentences(~context.corpus.is_held_out)
        train_language_model(target, directory / LANGUAGE_MODEL_FILE)

    table_inputs = [alignment_stage, with_held_out, DEFAULT_DISCOUNT]
    lm_inputs = [context.text_stage, with_held_out]
    return {
        "table": Stage("table", table_inputs, build_table, "Extracting phrases"),
        "lm": Stage("lm", lm_inputs, build_language_model, "Estimating the language model"),
    }


def define_tuning_stage(context: TrainingContext, table_stages: Mapping[str, Stage]) -> Stage:
    """Return the `smt` stage whose weights are tuned on the dev set with `table_stages`.

    The time limit is not among its inputs: a later run reuses the weights whatever its limit.
    """
    settings = context.settings

    def build(directory: Path, report_progress: ProgressCallback) -> None:
        result = tune(
            build_untuned_model(*_get_model_files(context, table_stages)),
            *context.corpus.load_dev_corpora(),
            timeout_seconds=context.budget.allot_smt_tuning_seconds(settings.trains_networks),
            threads=context.runtime.threads,
            seed=settings.seed,
            report_progress=report_progress,
        )
        result.model.save(directory / SMT_MODEL_FILE)

    return Stage("smt", [table_stages["table"], table_stages["lm"], settings.seed], build, "Tuning")


def define_final_smt_stage(
    context: TrainingContext, tuning_stage: Stage, table_stages: Mapping[str, Stage]
) -> Stage:
    """Return the `smt` stage that applies the weights of `tuning_stage` to `table_stages`."""

    def build(directory: Path, _: ProgressCallback) -> None:
        model = SmtModel.load(context.cache.get_path(tuning_stage) / SMT_MODEL_FILE)
        model.with_files(*_get_model_files(context, table_stages)).save(directory / SMT_MODEL_FILE)

    return Stage("smt", [tuning_stage], build)


def _get_model_files(context: TrainingContext, stages: Mapping[str, Stage]) -> tuple[Path, Path]:
    """Return the paths of the phrase table and of the language model in `stages`."""
    language_model_path = context.cache.get_path(stages["lm"]) / LANGUAGE_MODEL_FILE
    return context.cache.get_path(stages["table"]), language_model_path
