"""Runs a quantized pretrained network step by step, with native attention, for a CPU."""

from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hybridmt._native.cached_attention import attend_to_rows, store_rows
from hybridmt.nmt.arrays.native import NativeOps
from hybridmt.nmt.arrays.protocol import Array
from hybridmt.nmt.backend.pretrained.network import (
    MultiHeadAttention,
    PretrainedNetwork,
)
from hybridmt.nmt.model.batch import SourceBatch
from hybridmt.nmt.model.layers import CacheShape
from hybridmt.nmt.vocabulary import PAD_ID

_OPS = NativeOps()

_Cache = NDArray[np.uint32]


class NativeDecoder:
    """The `StepDecoder` of the quantized `network` for the batch `source`.

    It skips each hypothesis whose latest token is `PAD_ID`. A layer's cache only grows, by a row
    for each token, and a hypothesis lists the rows of its ancestors; so reordering hypotheses and
    removing sentences copy no keys or values.
    """

    def __init__(
        self, network: PretrainedNetwork, source: SourceBatch, cache_shape: CacheShape
    ) -> None:
        self._network = network
        config = network.config
        self.shortlist_size = config.vocabulary_size
        self._beam_size = cache_shape.beam_size
        self._position = 0

        is_token = source.token_ids != PAD_ID
        self._row_count = int(is_token.sum())
        self._source_rows = np.where(is_token, is_token.cumsum().reshape(is_token.shape) - 1, -1)
        max_length = cache_shape.max_length + len(config.decoder_prefix)
        self._ancestor_rows = np.zeros((len(is_token) * self._beam_size, max_length), np.int64)
        shape = self._row_count + self._ancestor_rows.size, config.head_count * config.head_size
        self._caches = [np.empty(shape, np.uint32) for _ in range(config.decoder_layers)]
        self._zero_bias = np.zeros((is_token.shape[1], config.head_count), np.float32)
        self._encode_source(source)

    def _encode_source(self, source: SourceBatch) -> None:
        """Store the keys and values of the tokens of `source` in the first rows of the caches."""
        start = 0
        for _, block in source.split_into_blocks():
            token_ids = torch.from_numpy(block.token_ids)
            states = self._network.encode_source(token_ids)[token_ids != PAD_ID]
            for attention, cache in zip(self._network.cross_attentions, self._caches, strict=True):
                _store_tokens(attention, states, cache[start : start + len(states)])
            start += len(states)

    def score_next_tokens(self, latest_ids: Array) -> Array:
        """See `StepDecoder.score_next_tokens`. The first call reads the network's own prefix.

        A skipped hypothesis gets the scores of another one.
        """
        is_open = latest_ids.ravel() != PAD_ID
        if not self._position:  # the hypotheses of a sentence are still equal
            is_open[:] = np.arange(len(is_open)) % self._beam_size == 0
        hypotheses = np.flatnonzero(is_open)
        if self._position:
            states = self._decode_step(latest_ids.ravel()[hypotheses], hypotheses)
        else:
            for token_id in self._network.config.decoder_prefix:
                states = self._decode_step(np.full(len(hypotheses), token_id), hypotheses)
        scores = _OPS.compute_log_softmax(self._network.compute_logits(states).numpy()[None])[0]
        if len(hypotheses) < len(is_open):
            scores = scores.take(is_open.cumsum() - 1, 0)
        return scores.reshape(*latest_ids.shape, -1)

    def _decode_step(self, token_ids: Array, hypotheses: Array) -> Tensor:
        """Return the final states of `hypotheses`, after they have read their `token_ids`."""
        new_rows = slice(self._row_count, self._row_count + len(hypotheses))
        self._row_count = new_rows.stop
        position = self._position
        self._position += 1
        self._ancestor_rows[hypotheses, position] = np.arange(new_rows.start, new_rows.stop)
        ancestor_rows = self._ancestor_rows[hypotheses, : self._position]
        source_rows = self._source_rows[hypotheses // self._beam_size]
        bias = self._network.decoder.compute_position_bias(torch.arange(-position, 1)).numpy()

        def attend_to_self(cache: _Cache, attention: MultiHeadAttention, states: Tensor) -> Tensor:
            _store_tokens(attention, states, cache[new_rows])
            return _attend(cache, ancestor_rows, bias, attention, states)

        attentions = [
            (partial(attend_to_self, cache), partial(_attend, cache, source_rows, self._zero_bias))
            for cache in self._caches
        ]
        return self._network.decode_tokens(
            torch.from_numpy(token_ids), torch.tensor([position]), attentions
        )

    def reorder_hypotheses(self, parent_rows: Array) -> None:
        """See `DecoderState.reorder_hypotheses`."""
        used_rows = self._ancestor_rows[:, : self._position]
        used_rows[...] = used_rows[parent_rows]

    def select_sentences(self, sentence_indices: Array, hypothesis_rows: Array) -> None:
        """See `DecoderState.select_sentences`."""
        self._source_rows = self._source_rows[sentence_indices]
        self._ancestor_rows = self._ancestor_rows[hypothesis_rows]


def _store_tokens(attention: MultiHeadAttention, states: Tensor, rows: _Cache) -> None:
    """Write the keys and values that `attention` gives `states` to the cache `rows`."""
    keys, values = attention.key_projection(states), attention.value_projection(states)
    store_rows(keys.numpy(), values.numpy(), rows)


def _attend(
    cache: _Cache, row_indices: Array, bias: Array, attention: MultiHeadAttention, states: Tensor
) -> Tensor:
    """Apply `attention` to `states`. The other parameters are those of `attend_to_rows`."""
    context = attend_to_rows(attention.query_projection(states).numpy(), cache, row_indices, bias)
    outputs: Tensor = attention.output_projection(torch.from_numpy(context))
    return outputs
