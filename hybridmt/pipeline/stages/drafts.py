"""The stage `drafts`: the training data of `hybrid`, with hints as noisy as those for new text.

A draft made with a phrase table that contains the sentence itself is nearly perfect, so the
network would learn to over-rely on drafts. They are therefore produced by cross-validation: each
fold is drafted with a table, language model and OOV index that are built from the other folds.
"""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.nmt.dataset import ParallelDataset, RaggedArray, SourceDataset
from hybridmt.nmt.engine import detect_device
from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.folds import Fold, choose_fold_count
from hybridmt.pipeline.glossary_simulation import simulate_glossary
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.progress import ProgressCallback, ignore_progress
from hybridmt.resources.corpus import TokenizedCorpus
from hybridmt.resources.layout import SMT_MODEL_FILE
from hybridmt.resources.loader import ModelResources
from hybridmt.runtime.garbage_collection import pause_gc
from hybridmt.runtime.process_pool import map_in_processes
from hybridmt.runtime.settings import Runtime
from hybridmt.storage.array_store import ArrayStore, ArrayStoreWriter
from hybridmt.storage.temporary import create_temporary_directory
from hybridmt.systems.encodings.draft import Draft, DraftGenerator, create_draft_generator
from hybridmt.systems.encodings.hint_lattice import HINT_PLACEHOLDER_NAMES, HintLatticeEncoder
from hybridmt.systems.encodings.vocabularies import load_subword_encoder
from hybridmt.systems.settings import TRAINING_PRESET
from hybridmt.terms.alignment import locate_terms
from hybridmt.terms.types import Term
from hybridmt.text.corpus import Sentences
from hybridmt.translation.segmentation import MAX_SENTENCE_TOKENS

_CHUNK_SENTENCES = 1000
_MIN_SHARD_SENTENCES = 2000
"""A fold is not split into smaller shards, since each one starts with empty caches."""
_MAX_SHARD_SENTENCES = 100_000
"""The limit on the pairs that a worker holds in memory."""
_MAX_OVERTIME_FRACTION = 1 / 3
"""A shard drafts for as long as it waited for its tables, up to this fraction of the time limit."""
_SHARED_STAGES = ("text", "alignment", "terms", "subwords", "guess-weights", "smt")
_ARRAY_NAMES = ("symbols", "hints", "target")

_Chunk = list[RaggedArray]
"""An array for each of `_ARRAY_NAMES`, with a row for each sentence."""


def define_drafts_stage(
    context: TrainingContext, stages: Mapping[str, Stage], time_limit_seconds: float
) -> Stage:
    """Return the stage that drafts the corpus with the weights and statistics of `stages`.

    Drafting stops after about `time_limit_seconds`. A network on a GPU then gets the remaining
    pairs without drafts. On a CPU it does not, since it has no time to read more than was drafted.
    """
    settings = context.settings
    runtime = context.runtime

    def build(directory: Path, report_progress: ProgressCallback) -> None:
        with create_temporary_directory(directory) as temporary_directory:
            drafter = _FoldDrafter(
                {name: context.cache.get_path(stages[name]) for name in _SHARED_STAGES},
                temporary_directory,
                uses_tuned_weights=settings.moses_ini is None,
                seed=settings.seed,
                time_limit_seconds=time_limit_seconds,
                start_time=time.time(),
                keeps_undrafted_pairs=detect_device(runtime.device, runtime.threads).is_gpu,
            )
            _save_chunks(directory, drafter.draft_all_folds(runtime.threads, report_progress))

    inputs = [[stages[name] for name in _SHARED_STAGES], settings.minutes, settings.seed]
    return Stage("drafts", inputs, build, "Drafting the corpus")


def load_drafts(directory: Path) -> ParallelDataset:
    """Return the training data in the `drafts` stage at `directory`."""
    source_ids, hints, target_ids = _load_chunk(directory)
    return ParallelDataset(SourceDataset(source_ids, hints), target_ids)


def choose_shard_count(pair_count: int, fold_count: int, worker_count: int) -> int:
    """Return the number of shards for each of `fold_count` folds of `pair_count` pairs in all.

    If the corpus is large enough, the shards divide evenly among `worker_count` workers.
    """
    fold_size = pair_count // fold_count
    shard_count = worker_count // math.gcd(worker_count, fold_count)
    shard_count *= math.ceil(fold_size / (shard_count * _MAX_SHARD_SENTENCES))
    return max(min(shard_count, fold_size // _MIN_SHARD_SENTENCES), 1)


@dataclass(frozen=True)
class _Shard:
    """Every `count`th pair of `fold`, from the one at `index`."""

    fold: Fold
    index: int
    count: int
    build_threads: int
    """The number of cores for building the fold's table, while its other shards wait."""


@dataclass(frozen=True)
class _FoldDrafter:
    """Drafts the folds of a corpus. It is sent to the worker processes."""

    stage_directories: Mapping[str, Path]
    temporary_directory: Path
    uses_tuned_weights: bool
    """False for an imported Moses model, whose weights do not fit the folds' features."""
    seed: int
    time_limit_seconds: float
    start_time: float
    """A value of `time.time()`, the clock that all processes have in common."""
    keeps_undrafted_pairs: bool = False
    """Whether the pairs for which time runs out are encoded without drafts, or are dropped."""

    def draft_all_folds(
        self, worker_count: int, report_progress: ProgressCallback = ignore_progress
    ) -> list[_Chunk]:
        """Draft every shard with `worker_count` processes, and call `report_progress` for each."""
        target = TokenizedCorpus(self.stage_directories["text"]).load_corpora()[1]
        fold_count = choose_fold_count(len(target.tokens))
        shard_count = choose_shard_count(len(target), fold_count, worker_count)
        folds = [Fold(i, fold_count, self.temporary_directory / str(i)) for i in range(fold_count)]
        build_threads = max(worker_count // fold_count - 1, 1)
        # The first shards are of different folds, so that their tables are built in parallel.
        shards = [
            _Shard(fold, index, shard_count, build_threads)
            for index, fold in product(range(shard_count), folds)
        ]
        chunks = []
        shard_directories = map_in_processes(self.draft_shard, shards, worker_count)
        for completed_count, shard_directory in enumerate(shard_directories, 1):
            if shard_directory:
                chunks.append(_load_chunk(shard_directory))
            report_progress(completed_count / len(shards), "")
        return chunks

    @pause_gc()
    def draft_shard(self, shard: _Shard) -> Path | None:
        """Encode the pairs of `shard`. Returns the result's directory, or None if it has none."""
        fold = shard.fold
        text = TokenizedCorpus(self.stage_directories["text"])
        corpus = text.load_aligned(self.stage_directories["alignment"], with_held_out=True)
        is_late = (fold.index, shard.index) != (0, 0) and len(corpus.source) > _CHUNK_SENTENCES
        is_late &= time.time() > self.start_time + self.time_limit_seconds
        is_in_shard = fold.select_pairs(~text.is_held_out)
        is_in_shard &= corpus.source.sentence_lengths <= MAX_SENTENCE_TOKENS
        is_in_shard &= np.cumsum(is_in_shard) % shard.count == shard.index
        if not is_in_shard.any() or (is_late and not self.keeps_undrafted_pairs):
            return None
        resources = ModelResources(self.stage_directories)
        generator = None
        wait_start_time = time.time()
        if not is_late:
            tuned_model_path = self.stage_directories["smt"] / SMT_MODEL_FILE
            fold_directories = fold.build_stages(
                corpus,
                ~text.is_held_out,
                tuned_model_path if self.uses_tuned_weights else None,
                shard.build_threads,
            )
            resources = ModelResources({**self.stage_directories, **fold_directories})
            generator = create_draft_generator(resources, Runtime(threads=1), TRAINING_PRESET)
        overtime_seconds = min(
            time.time() - wait_start_time, _MAX_OVERTIME_FRACTION * self.time_limit_seconds
        )
        deadline = max(self.start_time + self.time_limit_seconds, time.time() + overtime_seconds)
        rng = np.random.default_rng([self.seed, fold.index, shard.index])
        shard_corpus = corpus.select_sentences(is_in_shard)
        chunks = list(self._encode_chunks(shard_corpus, resources, generator, deadline, rng))
        shard_directory = self.temporary_directory / f"{fold.index}-{shard.index}"
        _save_chunks(shard_directory, chunks)
        return shard_directory

    def _encode_chunks(
        self,
        corpus: AlignedCorpus,
        resources: ModelResources,
        generator: DraftGenerator | None,
        deadline: float,
        rng: np.random.Generator,
    ) -> Iterator[_Chunk]:
        """Yield the pairs of `corpus` in random order, drafted by `generator` until `deadline`."""
        encoder = HintLatticeEncoder(load_subword_encoder(resources, HINT_PLACEHOLDER_NAMES))
        glossary_terms = simulate_glossary(corpus, resources.corpus_statistics.source, rng)
        pairs = list(zip(corpus.source, corpus.target, glossary_terms, strict=True))
        order = rng.permutation(len(pairs))
        for start in range(0, len(order), _CHUNK_SENTENCES):
            chunk = [pairs[index] for index in order[start : start + _CHUNK_SENTENCES]]
            sources, targets, constraints = zip(*chunk, strict=True)
            if generator and (start == 0 or time.time() <= deadline):
                drafts = generator.generate_drafts(sources, constraints)
            elif self.keeps_undrafted_pairs:
                drafts = [Draft(terms, []) for terms in constraints]
            else:
                return
            yield _encode_pairs(encoder, sources, drafts, targets)


def _encode_pairs(
    encoder: HintLatticeEncoder, sources: Sentences, drafts: Sequence[Draft], targets: Sentences
) -> _Chunk:
    """Return `sources` with the hints of `drafts`, and `targets`, as `encoder` encodes them."""
    source_ids, hint_rows, target_ids = [], [], []
    for source, draft, target in zip(sources, drafts, targets, strict=True):
        terms = _relax_absent_terms(draft.terms, target)
        token_ids, hint_row, terms = encoder.encode_source(source, terms, draft.words)
        source_ids.append(token_ids)
        hint_rows.append(hint_row)
        target_ids.append(encoder.encode_target(target, terms))
    hints = RaggedArray.from_hints(hint_rows)
    return [
        RaggedArray.from_rows_with_eos(source_ids),
        # The last column, the coverage reward, serves only the search.
        RaggedArray(hints.values[:, :-1].copy(), hints.offsets),
        RaggedArray.from_rows_with_eos(target_ids),
    ]


def _relax_absent_terms(terms: Sequence[Term], reference: Sequence[str]) -> list[Term]:
    """Leave a term forced only if `reference` has it, so the network learns to rely on that."""
    forced_targets = [[term.candidates[0].target] if term.is_forced else [] for term in terms]
    spans = locate_terms(forced_targets, reference)
    return [
        term if span else replace(term, is_forced=False)
        for term, span in zip(terms, spans, strict=True)
    ]


def _save_chunks(directory: Path, chunks: Sequence[_Chunk]) -> None:
    """Write the concatenation of `chunks` to `directory`."""
    store = ArrayStoreWriter(directory)
    for name, arrays in zip(_ARRAY_NAMES, zip(*chunks, strict=True), strict=True):
        store.write_array_chunks(name, (array.values for array in arrays))
        lengths = np.concatenate([[0], *(array.lengths for array in arrays)])
        store.write_array(f"{name}_starts", np.cumsum(lengths))
    store.write_header()


def _load_chunk(directory: Path) -> _Chunk:
    store = ArrayStore(directory)
    return [
        RaggedArray(store.map_array(name), store.map_array(f"{name}_starts"))
        for name in _ARRAY_NAMES
    ]
