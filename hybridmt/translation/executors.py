"""Runs a job in this process, in forks of it, in a replica pool, or as a GPU pipeline.

In the GPU pipeline this process only searches, in large batches. The workers, which never import
PyTorch, do all the work before, between and after the searches of each pass.
"""

import math
import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, cast

from hybridmt.nmt.search_options import SearchResult
from hybridmt.runtime.forking import can_fork, limit_thread_count
from hybridmt.runtime.garbage_collection import pause_gc
from hybridmt.runtime.process_pool import MAX_REPLICAS, ReplicaPool, estimate_workload
from hybridmt.systems.encodings.protocol import EncodedSentence
from hybridmt.systems.neural import NeuralSystem
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.protocol import SourceLine, get_line_text
from hybridmt.translation.replica import ModelReplica
from hybridmt.translation.results import SegmentResult
from hybridmt.translation.token_translator import TextSystem

_MIN_PARALLEL_BYTES = 200_000
"""The amount of text for which worker processes repay their start-up time."""
_MIN_FORK_BYTES = 3000
"""The amount of text for which one fork repays its cost."""
_MAX_LINES_PER_JOB = 250
_JOBS_PER_WORKER_AND_SEARCH = 2
"""Less than `ReplicaPool.map_items` submits ahead, so the workers stay busy during a search."""

_Step = tuple[bytes, list[Any]]
"""A job's state and the sources to search; after the last search, the job's results instead.

The worker pickles the state, so that the searching process spends no time on it.
"""


def execute_translation(
    replica: ModelReplica,
    pool: ReplicaPool,
    lines: Sequence[SourceLine],
    options: TranslationOptions,
) -> list[SegmentResult]:
    """Translate `lines` with `options` in `replica`, or with `pool` if the workload is large."""
    system = replica.get_system(options)
    uses_gpu = system.uses_gpu
    if not options.consistent and limit_thread_count(pool.worker_count) > 1:
        pool.record_workload(estimate_workload(map(get_line_text, lines), _MIN_PARALLEL_BYTES))
        if pool.should_parallelize(len(lines)):
            if not uses_gpu:
                return pool.map_shards(ModelReplica.translate_lines, lines, options)
            if isinstance(system, NeuralSystem):
                return _run_gpu_pipeline(replica, pool, lines, options)
    return replica.translate_lines(lines, options)


def count_fork_shards(
    replica: ModelReplica, lines: Sequence[SourceLine], options: TranslationOptions
) -> int:
    """Return among how many forks to divide the job of `lines` and `options`; 1 for no forks.

    They share the system of `replica`, unless it runs in PyTorch or in an external Moses.
    """
    runtime = replica.runtime
    workload = estimate_workload(map(get_line_text, lines), _MIN_FORK_BYTES)
    shard_count = min(int(workload), len(lines), runtime.threads, MAX_REPLICAS)
    if shard_count < 2 or options.consistent or runtime.moses_bin or not can_fork():
        return 1
    system = replica.get_system(options)
    return 1 if isinstance(system, TextSystem) or system.uses_pytorch else shard_count


@pause_gc()
def _run_gpu_pipeline(
    replica: ModelReplica,
    pool: ReplicaPool,
    lines: Sequence[SourceLine],
    options: TranslationOptions,
) -> list[SegmentResult]:
    """Search with the network of `replica`, while the workers of `pool` do all else for `lines`."""
    job_size = min(math.ceil(len(lines) / pool.worker_count), _MAX_LINES_PER_JOB)
    line_groups = (lines[start : start + job_size] for start in range(0, len(lines), job_size))
    steps = pool.map_items(_start_job, line_groups, options)
    batch_job_count = _JOBS_PER_WORKER_AND_SEARCH * pool.worker_count
    for pass_options in replica.get_translator(options).plan_passes(options):
        system = replica.get_system(pass_options)
        if not isinstance(system, NeuralSystem):
            break
        steps = pool.map_items(_resume_job, _search_jobs(system, steps, batch_job_count), options)
    return list(chain.from_iterable(results for _, results in steps))


def _search_jobs(
    system: NeuralSystem, steps: Iterable[_Step], batch_job_count: int
) -> Iterator[tuple[bytes, list[SearchResult]]]:
    """Search the sources of `steps` with `system`, `batch_job_count` jobs at a time."""
    steps = iter(steps)
    while batch := list(islice(steps, batch_job_count)):
        results = iter(system.search_sources([row for _, sources in batch for row in sources]))
        for state, sources in batch:
            yield state, list(islice(results, len(sources)))


@pause_gc()
def _start_job(
    replica: ModelReplica, lines: Sequence[SourceLine], options: TranslationOptions
) -> _Step:
    """Start a job for `lines`, and run it up to its first search."""
    segments = replica.create_segments(lines, options.glossary)
    job = replica.get_translator(options).start_job(segments, options)
    return _prepare_search(replica, job, 0, options)


@pause_gc()
def _resume_job(
    replica: ModelReplica, searched: tuple[bytes, list[SearchResult]], options: TranslationOptions
) -> _Step:
    """Resume the job in `searched` with its search results, and run it up to its next search."""
    state, search_results = searched
    job, pass_index, batch, sources = pickle.loads(state)
    translator = replica.get_translator(options)
    system = cast(NeuralSystem, replica.get_system(translator.plan_passes(options)[pass_index]))
    hypotheses = map(system.build_hypothesis, sources, search_results)
    translator.accept_results(job, replica.token_translator.join_hypotheses(batch, hypotheses))
    return _prepare_search(replica, job, pass_index + 1, options)


def _prepare_search(
    replica: ModelReplica, job: object, pass_index: int, options: TranslationOptions
) -> _Step:
    """Encode the requests of the pass `pass_index` of `job`; or finish it, if no search is left."""
    translator = replica.get_translator(options)
    remaining_passes = translator.plan_passes(options)[pass_index:]
    system = replica.get_system(remaining_passes[0]) if remaining_passes else None
    if not isinstance(system, NeuralSystem):
        for index, pass_options in enumerate(remaining_passes, pass_index):
            translator.run_pass(job, index, pass_options)
        return b"", translator.finish_job(job)
    requests = translator.create_requests(job, pass_index)
    batch = replica.token_translator.split_segments(requests, system)
    sources = []
    if batch.sentences:
        sources = system.encoding.encode_steered_sources(
            batch.sentences, batch.constraints, batch.matches
        )
    batch = batch._replace(matches=[])
    state = pickle.dumps((job, pass_index, batch, [row._replace(hints=b"") for row in sources]))
    return state, [EncodedSentence((), source.token_ids, source.hints) for source in sources]
