"""A pre-norm Transformer (Vaswani et al. 2017).

It uses multi-query attention (Shazeer 2019), and its only positional information is a relative
position bias (Raffel et al. 2020).
"""

import math

import numpy as np

from hybridmt.nmt.arrays.protocol import Array
from hybridmt.nmt.model.layers import CacheShape, LayerFactory
from hybridmt.nmt.training_plan import NetworkConfig

MAX_RELATIVE_DISTANCE = 8
"""Greater distances are clipped to this value."""

# The initial bias of a head peaks at one distance and falls linearly: (peak distance, slope).
# The list repeats for more than four heads.
_BIDIRECTIONAL_INITIAL_BIASES = ((-1, 1.0), (1, 0.7), (0, 0.2), (0, 0.0))
_CAUSAL_INITIAL_BIASES = ((-1, 1.0), (-1, 0.5), (-1, 0.2), (0, 0.0))
_BIAS_SCALE = 4.0  # raises the effective learning rate of the biases, for short training runs


class RelativePositionBias:
    """A learned attention bias for each head and each distance from query to key."""

    def __init__(self, factory: LayerFactory, head_count: int, is_causal: bool) -> None:
        """If `is_causal`, the bias also masks the keys after each query."""
        self._ops = factory.ops
        self.is_causal = is_causal
        initial_biases = _CAUSAL_INITIAL_BIASES if is_causal else _BIDIRECTIONAL_INITIAL_BIASES
        head_biases = [initial_biases[head % len(initial_biases)] for head in range(head_count)]
        peaks, slopes = np.array(head_biases, np.float32).T
        distances = np.arange(-MAX_RELATIVE_DISTANCE, MAX_RELATIVE_DISTANCE + 1, dtype=np.float32)
        self.embedding = factory.create_parameter(
            "embedding", -abs(distances[:, None] - peaks) * slopes / _BIAS_SCALE
        )

    def __call__(self, query_positions: Array, key_count: int) -> Array:
        """Return the bias (1, queries * heads, `key_count`) for queries at `query_positions`."""
        ops = self._ops
        distances = ops.create_range(0, key_count) - query_positions[:, None]
        clipped_distances = distances.clip(-MAX_RELATIVE_DISTANCE, MAX_RELATIVE_DISTANCE)
        bias = ops.take_rows(self.embedding, clipped_distances + MAX_RELATIVE_DISTANCE)
        if self.is_causal:
            bias = ops.xp.where(distances[..., None] > 0, -math.inf, bias)
        return _BIAS_SCALE * bias.mT.reshape(1, -1, key_count)


class MultiQueryAttention:
    """Attention whose heads share one key and one value per position."""

    def __init__(self, factory: LayerFactory, config: NetworkConfig) -> None:
        width = config.width
        self._ops = factory.ops
        self.query_projection = factory.create_linear("query_projection", width, width)
        self.output_projection = factory.create_linear("output_projection", width, width)
        self.key_value_projection = factory.create_linear(
            "key_value_projection", width, 2 * width // config.head_count
        )

    def __call__(self, inputs: Array, keys_and_values: Array, bias: Array) -> Array:
        """Attend from `inputs` to `keys_and_values`, with `bias` added to the scores.

        `keys_and_values` (batch, length, 2 * head size) is a result of `key_value_projection`.
        Each of its sequences may serve several consecutive sequences of `inputs`.
        """
        head_size = keys_and_values.shape[2] // 2
        # (batch, positions * heads, head size)
        queries = self.query_projection(inputs).reshape(len(keys_and_values), -1, head_size)
        context = self._ops.compute_attention(queries, keys_and_values, bias)
        return self.output_projection(context.reshape(inputs.shape))


class FeedForward:
    """A normalization, followed by two linear layers with a ReLU between them."""

    def __init__(self, factory: LayerFactory, config: NetworkConfig) -> None:
        hidden_size = config.feed_forward_factor * config.width
        self._ops = factory.ops
        self.norm = factory.create_norm(0, config.width)
        self.hidden_projection = factory.create_linear(1, config.width, hidden_size)
        self.output_projection = factory.create_linear(3, hidden_size, config.width)

    def __call__(self, states: Array) -> Array:
        """Transform each vector of `states` (..., width)."""
        hidden = self._ops.apply_relu(self.hidden_projection(self.norm(states)))
        return self.output_projection(hidden)


class TransformerLayer:
    """An encoder layer or, with `has_cross_attention`, a decoder layer."""

    def __init__(
        self, factory: LayerFactory, config: NetworkConfig, has_cross_attention: bool
    ) -> None:
        self._dropout = factory.apply_dropout
        self.self_attention_norm = factory.create_norm("self_attention_norm", config.width)
        self.self_attention = MultiQueryAttention(factory.create_scope("self_attention"), config)
        if has_cross_attention:
            self.cross_attention_norm = factory.create_norm("cross_attention_norm", config.width)
            self.cross_attention = MultiQueryAttention(
                factory.create_scope("cross_attention"), config
            )
        self.feed_forward = FeedForward(factory.create_scope("feed_forward"), config)

    def __call__(
        self,
        states: Array,
        bias: Array,
        memory: tuple[Array, Array] | None = None,
        cache: tuple[Array, Array] | None = None,
    ) -> Array:
        """Transform `states` (batch, positions, width), with `bias` added in self-attention.

        `memory` holds the keys and values for cross-attention, and their bias. `cache` holds the
        cached keys and values of self-attention, and the position at which to store the new ones.
        """
        normalized = self.self_attention_norm(states)
        keys_and_values = self.self_attention.key_value_projection(normalized)
        if cache:
            cached_keys_and_values, position = cache
            cached_keys_and_values[:, position] = keys_and_values
            keys_and_values = cached_keys_and_values
        states = self._dropout(self.self_attention(normalized, keys_and_values, bias)) + states
        if memory:
            normalized = self.cross_attention_norm(states)
            states = self._dropout(self.cross_attention(normalized, *memory)) + states
        return self._dropout(self.feed_forward(states)) + states


class Transformer:
    """The `EncoderDecoder` of a Transformer."""

    def __init__(self, factory: LayerFactory, config: NetworkConfig) -> None:
        def create_layers(name: str, count: int) -> list[TransformerLayer]:
            scope = factory.create_scope(name)
            return [
                TransformerLayer(scope.create_scope(index), config, name == "decoder")
                for index in range(count)
            ]

        self.ops = factory.ops
        self.dropout = factory.apply_dropout
        self.embedding_scale: float = config.width**0.5
        self.encoder = create_layers("encoder", config.encoder_layers)
        self.decoder = create_layers("decoder", config.decoder_layers)
        self.encoder_norm = factory.create_norm("encoder_norm", config.width)
        self.decoder_norm = factory.create_norm("decoder_norm", config.width)
        self.encoder_position_bias = RelativePositionBias(
            factory.create_scope("encoder_position_bias"), config.head_count, is_causal=False
        )
        self.decoder_position_bias = RelativePositionBias(
            factory.create_scope("decoder_position_bias"), config.head_count, is_causal=True
        )

    def encode_inputs(self, inputs: Array, padding_bias: Array) -> Array:
        """See `EncoderDecoder.encode_inputs`."""
        length = inputs.shape[1]
        bias = padding_bias + self.encoder_position_bias(self.ops.create_range(0, length), length)
        states = self.dropout(inputs)
        for layer in self.encoder:
            states = layer(states, bias)
        return self.encoder_norm(states)

    def start_decoding(self, memory: Array, cache_shape: CacheShape | None) -> "TransformerState":
        """See `EncoderDecoder.start_decoding`."""
        return TransformerState(self, memory, cache_shape)


class TransformerState:
    """A `DecoderState` of cached keys and values."""

    def __init__(self, model: Transformer, memory: Array, cache_shape: CacheShape | None) -> None:
        self._model = model
        self._ops = ops = model.ops
        self._layer_memories = [
            layer.cross_attention.key_value_projection(memory) for layer in model.decoder
        ]
        self._caches: list[Array] = []
        if cache_shape:
            row_count = len(memory) * cache_shape.beam_size
            cache_size = row_count, cache_shape.max_length, self._layer_memories[0].shape[2]
            self._caches = [
                ops.xp.zeros(cache_size, dtype=memory.dtype, device=ops.device)
                for _ in self._layer_memories
            ]
            self._position = ops.create_filled((1,), 0)
            # The number of cache positions that a step attends to.
            self._key_count = cache_shape.max_length if cache_shape.is_static else 0

    def decode_inputs(self, inputs: Array, memory_bias: Array) -> Array:
        """See `DecoderState.decode_inputs`."""
        model = self._model
        states = model.dropout(inputs)
        caches: list[tuple[Array, Array] | None] = [None] * len(self._layer_memories)
        if self._caches:
            self._key_count = min(self._key_count + 1, self._caches[0].shape[1])
            position_bias = model.decoder_position_bias(self._position, self._key_count)
            caches = [(cache[:, : self._key_count], self._position) for cache in self._caches]
        else:
            length = inputs.shape[1]
            position_bias = model.decoder_position_bias(self._ops.create_range(0, length), length)
        for layer, memory, cache in zip(model.decoder, self._layer_memories, caches, strict=True):
            states = layer(states, position_bias, (memory, memory_bias), cache)
        if self._caches:
            self._position += 1
        return model.decoder_norm(states)

    def reorder_hypotheses(self, parent_rows: Array) -> None:
        """See `DecoderState.reorder_hypotheses`."""
        for cache in self._caches:
            beams = cache.reshape(len(self._layer_memories[0]), -1, *cache.shape[1:])
            self._ops.reorder_hypotheses(beams[:, :, : self._key_count], parent_rows)

    def select_sentences(self, sentence_indices: Array, hypothesis_rows: Array) -> None:
        """See `DecoderState.select_sentences`."""
        self._layer_memories = [memory[sentence_indices] for memory in self._layer_memories]
        self._caches = [cache[hypothesis_rows] for cache in self._caches]
