"""Runs a pretrained network step by step, for beam search."""

from functools import partial

import torch
from torch import Tensor

from hybridmt.nmt.arrays.native import NativeOps
from hybridmt.nmt.arrays.protocol import Array, ArrayOps
from hybridmt.nmt.backend.pretrained.native_decoder import NativeDecoder
from hybridmt.nmt.backend.pretrained.network import (
    PretrainedNetwork,
    create_cross_attention,
    create_self_attention,
)
from hybridmt.nmt.backend.tensor_ops import TensorOps
from hybridmt.nmt.model.batch import SourceBatch
from hybridmt.nmt.model.layers import CacheShape
from hybridmt.nmt.search.beam import StepDecoder
from hybridmt.nmt.search_options import SearchOptions


class PretrainedSearchModel:
    """The `SearchModel` of `network`. On a CPU, the search itself runs on NumPy arrays."""

    supports_graphs = False

    def __init__(self, network: PretrainedNetwork) -> None:
        self._network = network
        device = network.device
        self.ops = NativeOps() if device.type == "cpu" else TensorOps(device)
        config = network.config
        self.cache_width = 2 * config.decoder_layers * config.head_count * config.head_size

    def start_search(
        self, source: SourceBatch, cache_shape: CacheShape, options: SearchOptions
    ) -> StepDecoder:
        """See `SearchModel.start_search`."""
        if self._network.output_layer:  # the network is quantized
            return NativeDecoder(self._network, source, cache_shape)
        source = SourceBatch(torch.as_tensor(source.token_ids), None)
        return PretrainedDecoder(self._network, self.ops, source, cache_shape)


class PretrainedDecoder:
    """The `StepDecoder` of `network` for the batch `source`, with the arrays of `ops`.

    The hypotheses of a sentence share one cache, with a slot for each of them at each step. A mask
    gives the slots of each one's ancestors, so that reordering copies no keys or values, and the
    history that hypotheses have in common is read once.
    """

    def __init__(
        self,
        network: PretrainedNetwork,
        ops: ArrayOps,
        source: SourceBatch,
        cache_shape: CacheShape,
    ) -> None:
        self._network = network
        self._ops = ops
        config = network.config
        self.shortlist_size = config.vocabulary_size
        self._beam_size = cache_shape.beam_size
        self._memories = network.project_memory(network.encode_source(source.token_ids))
        self._memory_bias = network.compute_memory_bias(source.token_ids)
        slot_count = (cache_shape.max_length + len(config.decoder_prefix)) * self._beam_size
        self._caches = [
            memory.new_empty(len(memory), slot_count, memory.shape[2]) for memory in self._memories
        ]
        self._slot_positions = torch.arange(slot_count, device=network.device) // self._beam_size
        self._is_ancestor = torch.zeros(
            len(source.token_ids),
            self._beam_size,
            slot_count,
            dtype=torch.bool,
            device=network.device,
        )
        self._used_slot_count = 0

    def score_next_tokens(self, latest_ids: Array) -> Array:
        """See `StepDecoder.score_next_tokens`. The first call reads the network's own prefix."""
        latest_ids = torch.as_tensor(latest_ids)
        if self._used_slot_count:
            states = self._decode_step(latest_ids)
        else:
            for token_id in self._network.config.decoder_prefix:
                states = self._decode_step(torch.full_like(latest_ids, token_id))
        logits = self._network.compute_logits(states)
        return self._ops.compute_log_softmax(logits if self._ops.is_gpu else logits.numpy())

    def _decode_step(self, token_ids: Tensor) -> Tensor:
        start = self._used_slot_count
        self._used_slot_count = stop = start + self._beam_size
        self._is_ancestor[..., start:stop].diagonal(dim1=1, dim2=2).fill_(True)
        position = self._slot_positions[start : start + 1]
        bias = self._network.decoder.compute_bias(
            self._is_ancestor[..., :stop], position, self._slot_positions[:stop]
        )

        def update_cache(cache: Tensor, keys_and_values: Tensor) -> Tensor:
            cache[:, start:stop] = keys_and_values
            return cache[:, :stop]

        attentions = [
            (
                create_self_attention(bias, partial(update_cache, cache)),
                create_cross_attention(memory, self._memory_bias),
            )
            for cache, memory in zip(self._caches, self._memories, strict=True)
        ]
        return self._network.decode_tokens(token_ids, position, attentions)

    def reorder_hypotheses(self, parent_rows: Array) -> None:
        """See `DecoderState.reorder_hypotheses`."""
        self._is_ancestor = self._is_ancestor.flatten(0, 1)[parent_rows].view_as(self._is_ancestor)

    def select_sentences(self, sentence_indices: Array, hypothesis_rows: Array) -> None:
        """See `DecoderState.select_sentences`."""
        sentence_indices = torch.as_tensor(sentence_indices)
        head_count = self._network.config.head_count
        heads = torch.arange(head_count, device=sentence_indices.device)
        rows = (sentence_indices[:, None] * head_count + heads).flatten()
        self._is_ancestor = self._is_ancestor[sentence_indices]
        self._memory_bias = self._memory_bias[rows]
        self._memories = [memory.index_select(0, rows) for memory in self._memories]
        used_slots = slice(self._used_slot_count)
        for index, cache in enumerate(self._caches):
            self._caches[index] = cache.new_empty(len(rows), *cache.shape[1:])
            self._caches[index][:, used_slots] = cache[rows, used_slots]
