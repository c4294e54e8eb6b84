"""Searches with a network that runs in PyTorch: within its memory, and on a GPU as CUDA graphs."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hybridmt.errors import HybridMTError
from hybridmt.nmt.backend.cuda_graphs import GraphCapturer, StepFunction, get_thread_capturer
from hybridmt.nmt.backend.threads import set_local_thread_count
from hybridmt.nmt.dataset import IndexArray, SourceDataset
from hybridmt.nmt.model.batch import SourceBatch
from hybridmt.nmt.search.batches import map_in_threads, plan_batches, restore_order, search_batch
from hybridmt.nmt.search.beam import BeamSearch, SearchModel
from hybridmt.nmt.search_options import SearchOptions, SearchResult

_MAX_GPU_SEARCH_TOKENS = 200_000  # the size of a batch, for a beam size of 1
_GPU_BYTES_PER_TOKEN = 400_000  # of total memory; a network of width 384 uses a fifth of that
_GPU_COMPACTION_FRACTION = 0.5  # finished sentences are removed once at most this many are active
_STEPS_PER_POLL = 4


def search_in_pytorch(
    network: SearchModel,
    sources: SourceDataset,
    options: SearchOptions,
    capturer: GraphCapturer | None = None,
) -> list[SearchResult]:
    """Return the best output of `network` under `options` for each sentence of `sources`.

    With a `capturer`, which on a GPU defaults to the calling thread's, steps replay as graphs.
    """
    device = network.ops.device
    batch_tokens = None
    if network.ops.is_gpu:
        if network.supports_graphs:
            capturer = capturer or get_thread_capturer(device)
        memory_bytes = torch.cuda.get_device_properties(device).total_memory
        batch_tokens = min(memory_bytes // _GPU_BYTES_PER_TOKEN, _MAX_GPU_SEARCH_TOKENS)
    batches = plan_batches(network, sources, options, batch_tokens)
    search = partial(_search_within_memory, network, sources, options, capturer)
    threads = 1 if capturer or network.ops.is_gpu else torch.get_num_threads()
    return restore_order(batches, map_in_threads(search, batches, threads, set_local_thread_count))


@torch.inference_mode()
def _search_within_memory(
    network: SearchModel,
    sources: SourceDataset,
    options: SearchOptions,
    capturer: GraphCapturer | None,
    indices: IndexArray,
) -> list[SearchResult]:
    """Search the `sources` at `indices`, halving the batch whenever memory runs out."""
    # A single sentence cannot be split, but may fit once the graphs have been freed.
    attempt_count = 1 if len(indices) > 1 else 2
    for _ in range(attempt_count):
        with suppress(torch.OutOfMemoryError):
            if capturer:
                return _search_with_graphs(network, sources, options, capturer, indices)
            return search_batch(network, sources, options, indices)
        if capturer:
            capturer.release_memory()
    if len(indices) == 1:
        raise HybridMTError(
            f"device {network.ops.device} has too little free memory to search one sentence with"
            f" beam size {options.beam_size}; use a smaller --beam, or --device cpu"
        )
    results = []
    for half in np.array_split(indices, 2):
        results += _search_within_memory(network, sources, options, capturer, half)
    return results


def _search_with_graphs(
    network: SearchModel,
    sources: SourceDataset,
    options: SearchOptions,
    capturer: GraphCapturer,
    indices: IndexArray,
) -> list[SearchResult]:
    batch = SourceBatch.from_dataset(sources, indices, network.ops)
    beam = BeamSearch(network, batch, options, is_static=True)
    _run_graph_steps(beam, capturer)
    return beam.collect_results()


def _run_graph_steps(beam: BeamSearch, capturer: GraphCapturer) -> None:
    """Step `beam` until all its sentences are finished, by replaying graphs of `capturer`.

    Each poll reads the copy of `is_active` that the previous poll started, so the device never
    waits for the host.
    """
    replay: StepFunction | None = None
    pending_copy: Callable[[], Tensor] | None = None
    for step_count in range(1, beam.max_steps + 1):
        if replay:
            replay()
        else:
            replay = capturer.capture_step(beam.run_step)
        if step_count % _STEPS_PER_POLL:
            continue
        previous_copy = pending_copy
        pending_copy = capturer.start_host_copy(beam.is_active)
        if previous_copy is None:
            continue
        active_indices = previous_copy().nonzero()[:, 0]
        if not len(active_indices):
            return
        if len(active_indices) <= _GPU_COMPACTION_FRACTION * len(beam.is_active):
            beam.select_sentences(active_indices.to(beam.is_active.device, non_blocking=True))
            replay = None
            pending_copy = None
