"""Runs a network's decoder and pointer: on all target positions at once, or step by step."""

from typing import TYPE_CHECKING

from hybridmt.nmt.arrays.protocol import Array
from hybridmt.nmt.model.batch import SourceBatch
from hybridmt.nmt.model.layers import CacheShape, compute_padding_bias
from hybridmt.nmt.model.pointer import CONTEXT_LENGTH, HintMemory, compute_hint_columns
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.vocabulary import EOS_ID

if TYPE_CHECKING:
    from hybridmt.nmt.model.network import Network


class BatchDecoder:
    """The decoder and the pointer for one batch. Its queries are all target positions."""

    def __init__(
        self,
        network: "Network",
        source: SourceBatch,
        memory: Array,
        cache_shape: CacheShape | None = None,
    ) -> None:
        """`memory` holds the states of the tokens of `source`, followed by those of any hints."""
        self._network = network
        self._ops = ops = network.ops
        self._padding_bias = compute_padding_bias(ops, source.token_ids, memory.dtype)
        self._hint_memory: HintMemory | None = None
        if network.pointer is not None and source.hints is not None:
            hint_states = memory[:, source.token_ids.shape[1] :]
            self._hint_memory = HintMemory.from_hints(ops, source.hints, hint_states)
        self._state = network.encoder_decoder.start_decoding(memory, cache_shape)

    def decode_inputs(self, inputs: Array, context_ids: Array) -> tuple[Array, Array | None]:
        """Return the decoder states, and any copy logits, for `inputs` (sentences, queries, width).

        `context_ids` is as `HintPointer` describes.
        """
        pointer = self._network.pointer
        hint_memory = self._hint_memory
        if pointer is None or hint_memory is None:
            return self._run_layers(inputs, self._padding_bias), None
        xp = self._ops.xp
        latest_matches = pointer.match_latest_output(hint_memory, context_ids)
        used_mask = self._accumulate_matches(latest_matches)
        match_features = pointer.compute_match_features(hint_memory, context_ids, used_mask)
        hint_bias = pointer.compute_attention_bias(hint_memory, match_features)
        source_bias_shape = *hint_bias.shape[:2], self._padding_bias.shape[2]
        source_bias = xp.broadcast_to(self._padding_bias, source_bias_shape)
        inputs = inputs + pointer.compute_feedback(hint_memory, latest_matches)
        states = self._run_layers(inputs, xp.concatenate([source_bias, hint_bias], axis=2))
        return states, pointer.compute_copy_logits(hint_memory, match_features, states)

    def _accumulate_matches(self, latest_matches: Array) -> Array:
        """Return the union of `latest_matches` over the positions up to each query."""
        return latest_matches.cumsum(1, dtype=self._ops.xp.int16) > 0

    def _run_layers(self, inputs: Array, memory_bias: Array) -> Array:
        return self._state.decode_inputs(inputs, memory_bias)


class IncrementalDecoder(BatchDecoder):
    """The `StepDecoder` of a `Network`. Its queries are the hypotheses of one position."""

    def __init__(
        self,
        network: "Network",
        source: SourceBatch,
        memory: Array,
        cache_shape: CacheShape,
        options: SearchOptions,
    ) -> None:
        super().__init__(network, source, memory, cache_shape)
        ops = self._ops
        beam_shape = len(source.token_ids), cache_shape.beam_size
        self.shortlist_size = network.config.output_size
        self._context_ids = ops.create_filled((*beam_shape, CONTEXT_LENGTH), EOS_ID)
        self._hint_columns = None
        copy_only_ids: tuple[int, ...] = ()
        if self._hint_memory is not None:
            if options.shortlist_size:
                self.shortlist_size = min(options.shortlist_size, self.shortlist_size)
            hint_ids = self._hint_memory.token_ids
            self._hint_columns = compute_hint_columns(ops, hint_ids, self.shortlist_size)
            self._used_mask = ops.create_filled((*beam_shape, 2, hint_ids.shape[1]), False)
            copy_only_ids = options.copy_only_ids
        self._output_layer = network.create_output_layer(self.shortlist_size, copy_only_ids)

    def _accumulate_matches(self, latest_matches: Array) -> Array:
        self._used_mask |= latest_matches
        return self._used_mask

    def _run_layers(self, inputs: Array, memory_bias: Array) -> Array:
        rows = inputs.reshape(-1, 1, inputs.shape[2])
        return self._state.decode_inputs(rows, memory_bias).reshape(inputs.shape)

    def score_next_tokens(self, latest_ids: Array) -> Array:
        """See `StepDecoder.score_next_tokens`."""
        context_ids = self._context_ids
        context_ids[...] = self._ops.xp.concatenate(
            [latest_ids[..., None], context_ids[..., :-1]], axis=2
        )
        (inputs,) = self._network.embed_tokens(latest_ids)
        states, copy_logits = self.decode_inputs(inputs, context_ids)
        logits = self._output_layer(states)
        return self._ops.compute_log_softmax(logits, copy_logits, self._hint_columns)

    def reorder_hypotheses(self, parent_rows: Array) -> None:
        """See `DecoderState.reorder_hypotheses`."""
        self._state.reorder_hypotheses(parent_rows)
        self._ops.reorder_hypotheses(self._context_ids, parent_rows)
        if self._hint_memory is not None:
            self._ops.reorder_hypotheses(self._used_mask, parent_rows)

    def select_sentences(self, sentence_indices: Array, hypothesis_rows: Array) -> None:
        """See `DecoderState.select_sentences`."""
        self._state.select_sentences(sentence_indices, hypothesis_rows)
        self._context_ids = self._context_ids[sentence_indices]
        self._padding_bias = self._padding_bias[sentence_indices]
        if self._hint_memory is not None and self._hint_columns is not None:
            self._hint_memory = self._hint_memory.select_sentences(sentence_indices)
            self._used_mask = self._used_mask[sentence_indices]
            self._hint_columns = self._hint_columns[sentence_indices]
