"""Connects the stages that all systems share."""

from dataclasses import dataclass
from pathlib import Path

from hybridmt.formats.moses_ini import MosesIni
from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.pipeline.stages.alignment import define_alignment_stage
from hybridmt.pipeline.stages.moses_import import define_external_smt_stage, define_imported_stages
from hybridmt.pipeline.stages.oov import (
    define_oov_index_stage,
    define_oov_weights_stage,
    read_dictionary_entries,
)
from hybridmt.pipeline.stages.phrase_model import (
    define_final_smt_stage,
    define_table_stages,
    define_tuning_stage,
)
from hybridmt.pipeline.stages.subwords import define_subwords_stage
from hybridmt.pipeline.stages.terms import define_terms_stage


@dataclass(frozen=True)
class StageGraph:
    """The shared stages by name, each dictionary in the order of building."""

    final_stages: dict[str, Stage]
    """The stages of the published model, whose tables include the held-out pairs."""
    dev_stages: dict[str, Stage]
    """The stages for tuning and scoring, whose tables lack the held-out pairs.

    Those tables are not published, so they are built only when something needs them.
    """
    subwords_stage: Stage
    """Built only for the systems that use subwords."""
    has_imported_table: bool


def define_stage_graph(context: TrainingContext) -> StageGraph:
    """Return the shared stages of the run `context`. Only its `text` stage is built."""
    ini_path = context.settings.moses_ini
    alignment = define_alignment_stage(context)
    common = {
        "text": context.text_stage,
        "alignment": alignment,
        "terms": define_terms_stage(context, alignment),
    }
    imported: dict[str, Stage] = {}
    if ini_path is not None and context.runtime.moses_bin is None:
        imported = define_imported_stages(context, MosesIni.read(ini_path))
    elif ini_path is not None:
        imported = {"smt": define_external_smt_stage(Path(ini_path))}
    entries = read_dictionary_entries(context.settings)

    def define_model_stages(with_held_out: bool) -> dict[str, Stage]:
        stages = common | define_table_stages(context, alignment, with_held_out) | imported
        return stages | {"guesses": define_oov_index_stage(context, stages["table"], entries)}

    has_held_out = bool(context.corpus.is_held_out.any())
    final = define_model_stages(with_held_out=True)
    dev = define_model_stages(with_held_out=not has_held_out)
    final["guess-weights"] = dev["guess-weights"] = define_oov_weights_stage(context, dev)
    if not imported:
        dev["smt"] = define_tuning_stage(context, dev)
        if has_held_out:
            final["tuning"] = dev["smt"]
            final["smt"] = define_final_smt_stage(context, dev["smt"], final)
        else:
            final["smt"] = dev["smt"]
    return StageGraph(final, dev, define_subwords_stage(context), "table" in imported)
