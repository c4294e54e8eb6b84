"""The stage `alignment`: word links for all training pairs."""

from pathlib import Path

import numpy as np

from hybridmt.formats.alignment import read_alignment
from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.progress import ProgressCallback
from hybridmt.smt.align import align_corpus
from hybridmt.smt.symmetrize import symmetrize_alignments
from hybridmt.storage.checksums import hash_text_file


def define_alignment_stage(context: TrainingContext) -> Stage:
    """Return the stage that aligns the corpus of `context`, or imports the user's links."""
    settings = context.settings
    links_path = settings.alignment

    def build(directory: Path, report_progress: ProgressCallback) -> None:
        source, target = context.corpus.load_corpora()
        if links_path is None:
            forward, reverse = align_corpus(
                source,
                target,
                settings.seed,
                threads=context.runtime.threads,
                report_progress=report_progress,
            )
            alignment = symmetrize_alignments(forward, reverse)
        else:
            is_line_used = context.corpus.is_line_used
            alignment = read_alignment(links_path, settings.encoding).select_sentences(is_line_used)
            line_indices = np.flatnonzero(is_line_used)
            alignment.require_links_in_range(source, target, links_path, line_indices)
        alignment.save(directory)

    origin = hash_text_file(links_path, settings.encoding) if links_path else settings.seed
    return Stage("alignment", [context.text_stage, origin], build, "Aligning words")
