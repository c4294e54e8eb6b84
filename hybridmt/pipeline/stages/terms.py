"""The stage `terms`: the corpus statistics by which terms are selected."""

from dataclasses import asdict
from pathlib import Path

from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.progress import ProgressCallback
from hybridmt.resources import layout
from hybridmt.storage.json_files import write_json
from hybridmt.terms.boundaries import BoundaryFinder
from hybridmt.terms.corpus_statistics import CorpusStatistics


def define_terms_stage(context: TrainingContext, alignment_stage: Stage) -> Stage:
    """Return the stage that measures branching entropy in the corpus of `alignment_stage`."""
    settings = context.settings.terms

    def build(directory: Path, _: ProgressCallback) -> None:
        corpus = context.load_aligned_corpus(alignment_stage)
        statistics = CorpusStatistics.from_corpus(corpus, settings)
        statistics.save(directory)
        if settings.selection != "paper":
            finder = BoundaryFinder.from_corpus(corpus, statistics.source, settings.entropy_bound)
            finder.save(directory / layout.BOUNDARY_MODEL_DIRECTORY)
        write_json(directory / layout.TERM_SETTINGS_FILE, asdict(settings))

    return Stage("terms", [alignment_stage, asdict(settings)], build, "Measuring entropy")
