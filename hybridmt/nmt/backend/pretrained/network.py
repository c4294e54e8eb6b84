"""One Transformer (Vaswani et al. 2017) that holds the weights of any supported public model."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from hybridmt.nmt.backend.dropout import PooledDropout
from hybridmt.nmt.backend.tensor_ops import TensorOps
from hybridmt.nmt.pretrained_config import PretrainedConfig
from hybridmt.nmt.vocabulary import PAD_ID

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "gelu": functional.gelu,
    "gelu_new": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
    "swish": functional.silu,
}
"""By their names in Hugging Face's configurations."""

MAX_RELATIVE_DISTANCE = 512
"""All greater distances have the bias of this one."""

CacheUpdate = Callable[[Tensor], Tensor]
"""Stores a step's keys and values, and returns those of all steps so far."""
AttentionFunction = Callable[["MultiHeadAttention", Tensor], Tensor]
"""Applies a layer's attention module to its input states. It knows the keys that they may see."""


def _create_norm(config: PretrainedConfig) -> nn.Module:
    norm_type = nn.RMSNorm if config.is_t5_style else nn.LayerNorm
    return norm_type(config.width, config.norm_epsilon)


class MultiHeadAttention(nn.Module):
    """Scaled dot-product attention, in which each head is a sequence of the batch."""

    def __init__(self, config: PretrainedConfig) -> None:
        super().__init__()
        self._head_shape = config.head_count, config.head_size
        inner_size = config.head_count * config.head_size
        has_bias = not config.is_t5_style
        self.query_projection = nn.Linear(config.width, inner_size, has_bias)
        self.key_projection = nn.Linear(config.width, inner_size, has_bias)
        self.value_projection = nn.Linear(config.width, inner_size, has_bias)
        self.output_projection = nn.Linear(inner_size, config.width, has_bias)
        self.compute_attention: Callable[..., Tensor] = TensorOps.compute_attention

    def _split_heads(self, states: Tensor) -> Tensor:
        return states.view(*states.shape[:2], *self._head_shape).transpose(1, 2)

    def project_keys_and_values(self, states: Tensor) -> Tensor:
        """Return the keys and values of `states` (sentences, positions, width)."""
        halves = [
            self._split_heads(self.key_projection(states)),
            self._split_heads(self.value_projection(states)),
        ]
        return torch.cat(halves, 3).flatten(0, 1)

    def attend(self, states: Tensor, keys_and_values: Tensor, bias: Tensor) -> Tensor:
        """Attend from `states` (sentences, queries, width) to `keys_and_values`.

        `bias` (sentences * heads, queries or 1, keys) is added to the scores.
        """
        queries = self._split_heads(self.query_projection(states)).contiguous()
        context = self.compute_attention(queries.flatten(0, 1), keys_and_values, bias)
        outputs: Tensor = self.output_projection(
            context.view_as(queries).transpose(1, 2).flatten(2)
        )
        return outputs


def create_self_attention(
    bias: Tensor, update_cache: CacheUpdate | None = None
) -> AttentionFunction:
    """Return attention, with `bias`, to the input states and to any earlier ones in a cache."""

    def attend_to_self(attention: MultiHeadAttention, states: Tensor) -> Tensor:
        keys_and_values = attention.project_keys_and_values(states)
        if update_cache:
            keys_and_values = update_cache(keys_and_values)
        return attention.attend(states, keys_and_values, bias)

    return attend_to_self


def create_cross_attention(keys_and_values: Tensor, bias: Tensor) -> AttentionFunction:
    """Return attention, with `bias`, to a layer's `keys_and_values` of the source."""
    return lambda attention, states: attention.attend(states, keys_and_values, bias)


class PretrainedLayer(nn.Module):
    """A layer of the encoder or, with `is_decoder`, of the decoder."""

    def __init__(self, config: PretrainedConfig, dropout: PooledDropout, is_decoder: bool) -> None:
        super().__init__()
        hidden_size = config.decoder_hidden_size if is_decoder else config.encoder_hidden_size
        has_bias = not config.is_t5_style
        self._is_pre_norm = config.is_pre_norm
        self._activation = ACTIVATIONS[config.activation]
        self.dropout = dropout
        self.self_attention = MultiHeadAttention(config)
        self.self_attention_norm = _create_norm(config)
        if is_decoder:
            self.cross_attention = MultiHeadAttention(config)
            self.cross_attention_norm = _create_norm(config)
        self.expansion = nn.Linear(config.width, hidden_size, has_bias)
        self.gate = nn.Linear(config.width, hidden_size, has_bias) if config.is_gated else None
        self.contraction = nn.Linear(hidden_size, config.width, has_bias)
        self.feed_forward_norm = _create_norm(config)

    def forward(
        self,
        states: Tensor,
        attend_to_self: AttentionFunction,
        attend_to_source: AttentionFunction | None = None,
    ) -> Tensor:
        """Transform `states` (..., width). Only a decoder has `attend_to_source`."""
        states = self._add_sublayer(
            states, self.self_attention_norm, partial(attend_to_self, self.self_attention)
        )
        if attend_to_source:
            states = self._add_sublayer(
                states, self.cross_attention_norm, partial(attend_to_source, self.cross_attention)
            )
        return self._add_sublayer(states, self.feed_forward_norm, self._feed_forward)

    def _add_sublayer(
        self, states: Tensor, norm: nn.Module, sublayer: Callable[[Tensor], Tensor]
    ) -> Tensor:
        outputs: Tensor = states + self.dropout(
            sublayer(norm(states) if self._is_pre_norm else states)
        )
        if not self._is_pre_norm:
            outputs = norm(outputs)
        return outputs

    def _feed_forward(self, states: Tensor) -> Tensor:
        hidden = self._activation(self.expansion(states))
        outputs: Tensor = self.contraction(hidden * self.gate(states) if self.gate else hidden)
        return outputs


class LayerStack(nn.Module):
    """The encoder or the decoder, as `side` says, without token embeddings."""

    positions: Tensor
    """Embeddings (position, width); in T5's style, attention biases (distance, head)."""

    def __init__(
        self, config: PretrainedConfig, dropout: PooledDropout, side: Literal["encoder", "decoder"]
    ) -> None:
        super().__init__()
        self._config = config
        is_decoder = side == "decoder"
        layer_count = config.decoder_layers if is_decoder else config.encoder_layers
        shape = config.max_positions, config.width
        if config.is_t5_style:
            shape = 2 * MAX_RELATIVE_DISTANCE + 1, config.head_count
        self.register_buffer("positions", torch.empty(shape))
        self.input_norm = _create_norm(config) if config.normalizes_embeddings else nn.Identity()
        self.layers = nn.ModuleList(
            PretrainedLayer(config, dropout, is_decoder) for _ in range(layer_count)
        )
        self.output_norm = _create_norm(config) if config.is_pre_norm else nn.Identity()

    def prepare_inputs(self, embeddings: Tensor, positions: Tensor) -> Tensor:
        """Return the first layer's input for `embeddings` (sentences, queries, width)."""
        if not self._config.is_t5_style:
            embeddings = embeddings + self.positions[positions]
        outputs: Tensor = self.input_norm(embeddings)
        return outputs

    def compute_bias(
        self, is_visible: Tensor, query_positions: Tensor, key_positions: Tensor
    ) -> Tensor:
        """Return the self-attention bias, given `is_visible` (sentences, queries or 1, keys)."""
        bias = self.compute_position_bias(key_positions - query_positions[:, None])
        return torch.where(is_visible[:, None], bias.permute(2, 0, 1), -math.inf).flatten(0, 1)

    def compute_position_bias(self, distances: Tensor) -> Tensor:
        """Return the bias (..., heads) of keys at `distances` after their queries."""
        if not self._config.is_t5_style:
            return self.positions.new_zeros(self._config.head_count).expand(*distances.shape, -1)
        rows = distances.clamp(-MAX_RELATIVE_DISTANCE, MAX_RELATIVE_DISTANCE)
        return self.positions[rows + MAX_RELATIVE_DISTANCE]


class PretrainedNetwork(nn.Module):
    """An encoder-decoder network with `config`. Its embeddings are buffers, and never trained."""

    embedding: Tensor
    output_embedding: Tensor
    output_bias: Tensor
    """Minus infinity for the tokens that are never generated."""

    def __init__(self, config: PretrainedConfig) -> None:
        super().__init__()
        self.config = config
        self.dropout = PooledDropout(0.0)
        self.register_buffer("embedding", torch.empty(config.vocabulary_size, config.width))
        if not config.has_tied_output:
            self.register_buffer("output_embedding", torch.empty_like(self.embedding))
        self.register_buffer("output_bias", torch.empty(config.vocabulary_size))
        self.encoder = LayerStack(config, self.dropout, "encoder")
        self.decoder = LayerStack(config, self.dropout, "decoder")
        self.output_layer: Callable[[Tensor], Tensor] | None = None
        """A faster replacement for `output_weights` and `output_bias`."""

    @property
    def device(self) -> torch.device:
        """The device that holds the weights."""
        return self.embedding.device

    @property
    def output_weights(self) -> Tensor:
        """The output layer (vocabulary size, width)."""
        return self.embedding if self.config.has_tied_output else self.output_embedding

    @property
    def cross_attentions(self) -> list[MultiHeadAttention]:
        """The module of each decoder layer that attends to the source."""
        return [cast(PretrainedLayer, layer).cross_attention for layer in self.decoder.layers]

    def encode_source(self, token_ids: Tensor) -> Tensor:
        """Return the encoder's states for the padded `token_ids` (sentences, length)."""
        positions = torch.arange(token_ids.shape[1], device=self.device)
        states = self.encoder.prepare_inputs(self._embed_tokens(token_ids), positions)
        bias = self.encoder.compute_bias((token_ids != PAD_ID)[:, None], positions, positions)
        for layer in self.encoder.layers:
            states = layer(states, create_self_attention(bias))
        outputs: Tensor = self.encoder.output_norm(states)
        return outputs

    def project_memory(self, source_states: Tensor) -> list[Tensor]:
        """Return each decoder layer's keys and values of the encoder's `source_states`."""
        return [item.project_keys_and_values(source_states) for item in self.cross_attentions]

    def compute_memory_bias(self, source_ids: Tensor) -> Tensor:
        """Return the cross-attention bias that hides the padding of `source_ids`."""
        bias = torch.where(source_ids == PAD_ID, -math.inf, 0.0)[:, None]
        return bias.repeat_interleave(self.config.head_count, 0)

    def decode_tokens(
        self,
        token_ids: Tensor,
        positions: Tensor,
        attentions: Sequence[tuple[AttentionFunction, AttentionFunction]],
    ) -> Tensor:
        """Return the final states for `token_ids` at `positions`.

        `attentions` has each layer's self-attention and cross-attention.
        """
        states = self.decoder.prepare_inputs(self._embed_tokens(token_ids), positions)
        for layer, functions in zip(self.decoder.layers, attentions, strict=True):
            states = layer(states, *functions)
        outputs: Tensor = self.decoder.output_norm(states) * self.config.output_scale
        return outputs

    def forward(self, source_ids: Tensor, target_ids: Tensor) -> Tensor:
        """Return the states that predict `target_ids` (sentences, length), by teacher forcing."""
        prefix = target_ids.new_tensor(self.config.decoder_prefix).expand(len(target_ids), -1)
        input_ids = torch.cat([prefix, target_ids[:, :-1]], 1)
        positions = torch.arange(input_ids.shape[1], device=self.device)
        is_visible = (positions <= positions[:, None]).expand(len(input_ids), -1, -1)
        bias = self.decoder.compute_bias(is_visible, positions, positions)
        memory_bias = self.compute_memory_bias(source_ids)
        attentions = [
            (create_self_attention(bias), create_cross_attention(keys_and_values, memory_bias))
            for keys_and_values in self.project_memory(self.encode_source(source_ids))
        ]
        return self.decode_tokens(input_ids, positions, attentions)[:, prefix.shape[1] - 1 :]

    def compute_logits(self, states: Tensor) -> Tensor:
        """Return the logits of the whole vocabulary for the final `states`."""
        if self.output_layer:
            return self.output_layer(states)
        return functional.linear(states, self.output_weights, self.output_bias)

    def _embed_tokens(self, token_ids: Tensor) -> Tensor:
        return self.embedding[token_ids] * self.config.embedding_scale
