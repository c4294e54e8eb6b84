"""Word alignment by Gibbs sampling of an HMM with fertility (Östling and Tiedemann 2016)."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.aligner import MAX_SENTENCE_TOKENS, GibbsAligner
from hybridmt.formats.alignment import Alignment
from hybridmt.progress import ProgressCallback, ignore_progress
from hybridmt.runtime.process_pool import count_usable_cores
from hybridmt.text.corpus import Corpus

_BATCH_COUNT = 32
"""The number of times that the counts are updated in a pass over the corpus."""
_MIN_WORD_PAIRS_PER_THREAD = 50_000
"""A thread's least share of a batch, in pairs of a source and a target token."""
_JOBS_PER_THREAD = 4
_MAX_WARMUP_TOKENS = 12_000_000
"""The first passes use a sample of this size, which also bounds their still dense lexicon."""
_SINGLE_SCHEDULE_TOKENS = 4_000_000
"""A smaller corpus repeats each pass, by the square root of the ratio."""
_MAX_REPETITIONS = 6
# The cost of a pass.
_SECONDS_PER_WORD_PAIR = 5e-9
_SECONDS_PER_TOKEN = 3.6e-7


class SamplingPass(NamedTuple):
    """The settings of one pass over the corpus."""

    lexical_prior: float = 0.01
    """The Dirichlet prior of each word pair."""
    unaligned_weight: float = 0.2
    """The prior odds that a token has no link."""
    agreement_weight: float = 8.0
    """The factor on the probability of a link that the other direction has."""
    sweep_count: int = 2
    """How many times each link is resampled."""
    uses_jumps: bool = True
    uses_fertility: bool = True
    is_final: bool = False
    """Whether to select the links with the highest marginals, and leave the counts unchanged."""


_IBM1_PASSES = [
    SamplingPass(prior, unaligned_weight=0.45, sweep_count=1, uses_jumps=False)
    for prior in (0.1, 0.03, 0.01)
]
_HMM_PASSES = [SamplingPass(uses_fertility=False)] * 2
_WARMUP_PASSES = [*_IBM1_PASSES, *_HMM_PASSES, SamplingPass()]
_MAIN_PASSES = [SamplingPass()] * 2
# Phrase extraction gains from more links, and symmetrization from directions that differ.
_FINAL_PASS = SamplingPass(
    unaligned_weight=0.04, agreement_weight=3.0, sweep_count=6, is_final=True
)


def align_corpus(
    source: Corpus,
    target: Corpus,
    seed: int = 1,
    *,
    threads: int | None = None,
    report_progress: ProgressCallback = ignore_progress,
) -> tuple[Alignment, Alignment]:
    """Align `source` with `target`, and return the forward and the reverse alignment.

    A target word has at most one forward link, and a source word at most one reverse link; see
    `symmetrize_alignments`. A pair with an empty side, or one of over `MAX_SENTENCE_TOKENS`, gets
    no links. `seed` seeds the sampler. `threads` limits the number of cores (None for all) and does
    not affect the links. `report_progress` receives the completed fraction after each batch.
    """
    identical_ids = target.vocabulary.encode_words(source.vocabulary.words)
    aligner = GibbsAligner(source.tokens, target.tokens, identical_ids)
    word_pair_counts = source.sentence_lengths * target.sentence_lengths
    schedule = _plan_passes(source, target)
    pass_seeds = np.random.SeedSequence(seed).generate_state(len(schedule)).tolist()
    total_count = sum(len(pass_sentences) for _, pass_sentences in schedule)
    completed_count = 0
    max_threads = threads or count_usable_cores()
    with ThreadPoolExecutor(max_threads) as pool:
        for (settings, pass_sentences), pass_seed in zip(schedule, pass_seeds, strict=True):
            # Interleaved, so that the similar sentences of one document see each other's links.
            for batch_index in range(min(_BATCH_COUNT, len(pass_sentences))):
                batch = pass_sentences[batch_index::_BATCH_COUNT].copy()
                useful_threads = int(word_pair_counts[batch].sum()) // _MIN_WORD_PAIRS_PER_THREAD
                thread_count = min(max(useful_threads, 1), max_threads)
                _sample_batch(aligner, batch, settings, pass_seed, pool, thread_count)
                completed_count += len(batch)
                report_progress(completed_count / total_count, "")
    return Alignment(*aligner.get_alignment(True)), Alignment(*aligner.get_alignment(False))


def estimate_alignment_seconds(source: Corpus, target: Corpus) -> float:
    """Return the time that `align_corpus` needs for `source` and `target` on one typical core."""
    source_lengths, target_lengths = source.sentence_lengths, target.sentence_lengths
    seconds = _SECONDS_PER_WORD_PAIR * source_lengths * target_lengths
    seconds += _SECONDS_PER_TOKEN * (source_lengths + target_lengths)
    return float(sum(seconds[sentences].sum() for _, sentences in _plan_passes(source, target)))


def _plan_passes(source: Corpus, target: Corpus) -> list[tuple[SamplingPass, NDArray[np.int64]]]:
    """Return each pass over `source` and `target`, with the indices of the pairs that it visits."""
    lengths = np.c_[source.sentence_lengths, target.sentence_lengths]
    sentences = np.flatnonzero(((lengths > 0) & (lengths <= MAX_SENTENCE_TOKENS)).all(axis=1))
    token_count = int(lengths[sentences].sum())
    if token_count == 0:
        return []
    repetitions = round(math.sqrt(_SINGLE_SCHEDULE_TOKENS / token_count))
    repetitions = min(max(repetitions, 1), _MAX_REPETITIONS)
    sample = sentences[:: math.ceil(token_count / _MAX_WARMUP_TOKENS)]
    passes = [(settings, sample) for settings in _WARMUP_PASSES]
    passes += [(settings, sentences) for settings in _MAIN_PASSES]
    return [*(item for item in passes for _ in range(repetitions)), (_FINAL_PASS, sentences)]


def _sample_batch(
    aligner: GibbsAligner,
    batch: NDArray[np.int64],
    settings: SamplingPass,
    seed: int,
    pool: ThreadPoolExecutor,
    thread_count: int,
) -> None:
    """Resample and count the links of the pairs `batch`, on `thread_count` threads of `pool`."""
    map_jobs = pool.map if thread_count > 1 else map
    parts = np.array_split(batch, thread_count * _JOBS_PER_THREAD if thread_count > 1 else 1)
    list(map_jobs(partial(aligner.sample_links, settings=settings._asdict(), seed=seed), parts))
    if not settings.is_final:
        count_shard = partial(aligner.count_word_pairs, batch, shard_count=thread_count)
        list(map_jobs(count_shard, range(thread_count)))
        list(map_jobs(partial(aligner.count_positions, batch), (False, True)))
