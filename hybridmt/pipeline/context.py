"""What the stages of one training run share."""

from dataclasses import dataclass
from functools import cached_property

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.pipeline.settings import TrainSettings
from hybridmt.pipeline.stage_cache import Stage, StageCache
from hybridmt.pipeline.stages.corpus import ParallelText
from hybridmt.pipeline.time_budget import TimeBudget
from hybridmt.progress import Progress
from hybridmt.resources.corpus import TokenizedCorpus
from hybridmt.runtime.settings import Runtime


@dataclass(frozen=True)
class TrainingContext:
    """The settings and services of a training run, and the stage that holds its corpus."""

    settings: TrainSettings
    runtime: Runtime
    progress: Progress
    budget: TimeBudget
    cache: StageCache
    text_stage: Stage
    training_text: ParallelText

    @cached_property
    def corpus(self) -> TokenizedCorpus:
        """The tokenized corpus, which is built on first use."""
        return TokenizedCorpus(self.cache.build_stage(self.text_stage))

    def load_aligned_corpus(
        self, alignment_stage: Stage, *, with_held_out: bool = False
    ) -> AlignedCorpus:
        """Return the pairs with the links of `alignment_stage`; all only `with_held_out`."""
        directory = self.cache.build_stage(alignment_stage)
        return self.corpus.load_aligned(directory, with_held_out=with_held_out)
