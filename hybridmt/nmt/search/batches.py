"""Searches any number of sentences, in batches of similar lengths."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

from hybridmt.nmt.dataset import IndexArray, SourceDataset, batch_by_length
from hybridmt.nmt.model.batch import SourceBatch
from hybridmt.nmt.search.beam import BeamSearch, SearchModel
from hybridmt.nmt.search_options import SearchOptions, SearchResult

_MAX_CONCURRENT_BATCHES = 4  # more threads would wait for the GIL
_MAX_CPU_SEARCH_TOKENS = 10_000  # the size of a batch, for a beam size of 1
_TYPICAL_CACHE_WIDTH = 3072  # a wider cache gets proportionally smaller batches
_SENTENCE_OVERHEAD_TOKENS = 4  # each step costs a row of logits, however short the sentence
_HINTS_PER_TOKEN = 6  # this many hints cost as much as one source token
# Finished sentences are removed from a batch once at most this fraction is active.
_COMPACTION_FRACTION = 0.8
_WIDE_COMPACTION_FRACTION = 0.9  # a step of a wide network costs much more than a compaction


def search_sentences(
    network: SearchModel, sources: SourceDataset, options: SearchOptions, threads: int = 1
) -> list[SearchResult]:
    """Return the best output of `network` under `options` for each sentence of `sources`.

    It runs on a CPU, with up to `threads` concurrent batches.
    """
    batches = plan_batches(network, sources, options)
    search = partial(search_batch, network, sources, options)
    return restore_order(batches, map_in_threads(search, batches, threads))


def plan_batches(
    network: SearchModel,
    sources: SourceDataset,
    options: SearchOptions,
    batch_tokens: int | None = None,
) -> list[IndexArray]:
    """Return the indices of `sources` in batches for `network` and `options`, longest first.

    `batch_tokens` is their size for a beam size of 1, and by default suits a CPU.
    """
    batch_tokens = (batch_tokens or _MAX_CPU_SEARCH_TOKENS) * _TYPICAL_CACHE_WIDTH
    batch_tokens //= max(network.cache_width, _TYPICAL_CACHE_WIDTH)
    lengths = sources.token_ids.lengths + _SENTENCE_OVERHEAD_TOKENS
    if sources.hints is not None:
        lengths = lengths + sources.hints.lengths // _HINTS_PER_TOKEN
    return batch_by_length(lengths, int(batch_tokens / options.beam_size**0.5))[::-1]


def map_in_threads(
    search: Callable[[IndexArray], list[SearchResult]],
    batches: list[IndexArray],
    threads: int,
    initialize_worker: Callable[[int], None] = lambda _: None,
) -> list[list[SearchResult]]:
    """Apply `search` to `batches` concurrently, since one step is too small to parallelize well.

    Each worker thread first calls `initialize_worker` with its share of the `threads` cores.
    """
    worker_count = min(threads, len(batches), _MAX_CONCURRENT_BATCHES)
    if worker_count < 2:
        return list(map(search, batches))
    initializer = partial(initialize_worker, threads // worker_count)
    with ThreadPoolExecutor(worker_count, initializer=initializer) as pool:
        return list(pool.map(search, batches))


def restore_order(
    batches: list[IndexArray], batch_results: Iterable[list[SearchResult]]
) -> list[SearchResult]:
    """Return the `batch_results` of `batches` in the order of the sentences."""
    results = dict(zip(chain(*batches), chain(*batch_results), strict=True))
    return [results[index] for index in range(len(results))]


def search_batch(
    network: SearchModel, sources: SourceDataset, options: SearchOptions, indices: IndexArray
) -> list[SearchResult]:
    """Search the `sources` at `indices` with `network` and `options`, as one batch."""
    ops = network.ops
    is_wide = network.cache_width > _TYPICAL_CACHE_WIDTH
    compaction_fraction = _WIDE_COMPACTION_FRACTION if is_wide else _COMPACTION_FRACTION
    with ops.enter_inference_mode():
        batch = SourceBatch.from_dataset(sources, indices, ops)
        beam = BeamSearch(network, batch, options, is_static=False)
        while len(active_indices := ops.xp.where(beam.is_active)[0]):
            if len(active_indices) <= compaction_fraction * len(beam.is_active):
                beam.select_sentences(active_indices)
            beam.run_step()
        return beam.collect_results()
