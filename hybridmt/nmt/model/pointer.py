"""A pointer network over hints: candidate target tokens that accompany the source.

Hints bypass the encoder. Each is represented by its token, its neighbors and the encoder state
of its source token. The decoder receives features that mark the hints that continue its latest
output, so it can follow a phrase without first learning how. Copying and generating share one
softmax (Gu et al. 2016).
"""

from typing import NamedTuple

import numpy as np

from hybridmt.nmt.arrays.protocol import Array, ArrayOps
from hybridmt.nmt.dataset import (
    HINT_LABEL_COUNT,
    PREVIOUS_INDEX_COLUMN,
    ROLE_LABEL_COLUMN,
    SCORE_LABEL_COLUMN,
    SOURCE_INDEX_COLUMN,
    TOKEN_ID_COLUMN,
)
from hybridmt.nmt.model.layers import LayerFactory, compute_padding_bias
from hybridmt.nmt.training_plan import NetworkConfig
from hybridmt.nmt.vocabulary import EOS_ID, PAD_ID

CONTEXT_LENGTH = 3
"""The number of latest output tokens that are compared with a hint's predecessors."""

_INITIAL_MATCH_BIASES = (0.7, 0.7, 0.4, 0.3, 0.3, -0.3, -0.4)  # one for each match feature
_MATCH_FEATURE_COUNT = len(_INITIAL_MATCH_BIASES)
_BIAS_SCALE = 3.0  # raises the effective learning rate of the biases, for short training runs
_BIGRAM_FEEDBACK_WEIGHT = 8  # added to the weight of 1 that a unigram match has
_INITIAL_LABEL_NORM = 0.5
_MAX_POSITION_TIMESCALE = 1000
_LEAKY_RELU_SLOPE = 0.5


def compute_hint_columns(ops: ArrayOps, hint_ids: Array, shortlist_size: int) -> Array:
    """Return the score column (sentences, 1, hints) of each of `hint_ids` (sentences, hints).

    An id below `shortlist_size` is its own column. Any other has the column `shortlist_size` plus
    the index of the first hint with that id.
    """
    ids = ops.cast(hint_ids, ops.xp.int32)  # a contiguous copy, which compares much faster
    first_indices = (ids[..., None] == ids[:, None]).view(ops.xp.uint8).argmax(2)
    columns = ops.xp.where(hint_ids < shortlist_size, hint_ids, shortlist_size + first_indices)
    return columns[:, None]


class HintMemory(NamedTuple):
    """The encoded hints of a batch."""

    token_ids: Array  # (sentences, hints)
    predecessor_ids: Array  # (sentences, CONTEXT_LENGTH, hints), nearest first
    states: Array  # (sentences, hints, width)
    padding_bias: Array  # (sentences, 1, hints)

    @classmethod
    def from_hints(cls, ops: ArrayOps, hints: Array, states: Array) -> "HintMemory":
        """Build the memory from `hints` (sentences, hints, fields) and their `states`."""
        token_ids = hints[..., TOKEN_ID_COLUMN]
        previous_indices = hints[..., PREVIOUS_INDEX_COLUMN] + 1  # after a leading EOS
        sentence_indices = ops.create_range(0, len(hints))[:, None]
        id_rows = [token_ids]
        for _ in range(CONTEXT_LENGTH):
            padded_ids = ops.pad_positions(id_rows[-1], 1, 0, EOS_ID)
            id_rows.append(padded_ids[sentence_indices, previous_indices])
        ids = ops.xp.stack(id_rows, axis=1)
        return cls(
            ids[:, 0], ids[:, 1:], states, compute_padding_bias(ops, token_ids, states.dtype)
        )

    def select_sentences(self, sentence_indices: Array) -> "HintMemory":
        """Return the memory of the sentences at `sentence_indices`."""
        return HintMemory(*(values[sentence_indices] for values in self))


class HintPointer:
    """The layers that encode hints, feed them to the decoder and score them for copying.

    In the methods, `hints` is (sentences, hints, fields of `Hint`), `hint_inputs` is a result of
    `add_label_embeddings`, and `match_features` one of `compute_match_features`. `context_ids`
    (sentences, queries, CONTEXT_LENGTH) has the latest output tokens of each query, latest first.
    """

    def __init__(self, factory: LayerFactory, config: NetworkConfig) -> None:
        width = config.width
        self._ops = factory.ops
        self._dropout = factory.apply_dropout
        self.label_embedding = factory.create_embedding(
            "label_embedding", HINT_LABEL_COUNT, width, _INITIAL_LABEL_NORM
        )
        self.summary_projection = factory.create_linear("summary_projection", width, width)
        self.source_projection = factory.create_linear("source_projection", width, width)
        self.predecessor_projection = factory.create_linear("predecessor_projection", width, width)
        self.successor_projection = factory.create_linear("successor_projection", width, width)
        self.norm = factory.create_norm("norm", width)
        self.query_projection = factory.create_linear("query_projection", width, width)
        self.feedback_projection = factory.create_linear("feedback_projection", width, width)
        self.gate = factory.create_linear("gate", width, _MATCH_FEATURE_COUNT + 1, has_bias=True)
        head_scales = np.linspace(1, 0, config.head_count)
        self.match_bias = factory.create_parameter(
            "match_bias", np.outer(head_scales, _INITIAL_MATCH_BIASES).astype(np.float32).ravel()
        )

    def add_label_embeddings(self, embeddings: Array, hints: Array) -> Array:
        """Return the token `embeddings` of `hints` plus the embeddings of their two labels."""
        scaled_labels = self.label_embedding * embeddings.shape[-1] ** 0.5
        roles = self._ops.take_rows(scaled_labels, hints[..., ROLE_LABEL_COLUMN])
        scores = self._ops.take_rows(scaled_labels, hints[..., SCORE_LABEL_COLUMN])
        return self._dropout(roles + scores + embeddings)

    def annotate_source(self, embeddings: Array, hint_inputs: Array, hints: Array) -> Array:
        """Add to the source `embeddings` a summary of each token's hints.

        This gives the encoder the meaning of a rare word.
        """
        ops = self._ops
        is_hint = hints[..., TOKEN_ID_COLUMN] != PAD_ID
        source_indices = ops.xp.where(is_hint, hints[..., SOURCE_INDEX_COLUMN], -1)
        is_aligned = source_indices[:, None] == ops.create_range(0, embeddings.shape[1])[:, None]
        alignment = ops.cast(is_aligned, hint_inputs.dtype)  # (sentences, length, hints)
        weights = alignment / ops.xp.sqrt(alignment.sum(2, keepdims=True).clip(min=1))
        return self.summary_projection(ops.compute_weighted_sums(weights, hint_inputs)) + embeddings

    def encode_hints(self, hint_inputs: Array, hints: Array, source_states: Array) -> Array:
        """Return `HintMemory.states`, given the encoder's `source_states`."""
        ops = self._ops
        is_hint = ops.cast(hints[..., TOKEN_ID_COLUMN, None] != PAD_ID, hint_inputs.dtype)
        previous_indices = hints[..., PREVIOUS_INDEX_COLUMN] + 1  # after a leading zero vector
        padded_inputs = ops.pad_positions(hint_inputs * is_hint, 1, 1)
        states = hint_inputs + self._compute_position_encoding(hint_inputs)
        projected_source = self.source_projection(source_states)
        states += self._gather_positions(projected_source, hints[..., SOURCE_INDEX_COLUMN])
        states += self.predecessor_projection(
            self._gather_positions(padded_inputs, previous_indices)
        )
        states += self.successor_projection(padded_inputs[:, 2:])
        return self.norm(ops.apply_relu(states, _LEAKY_RELU_SLOPE))

    def _gather_positions(self, vectors: Array, indices: Array) -> Array:
        """Return `vectors[b, indices[b, j]]`, for `vectors` (batch, length, width)."""
        batch_size, length, width = vectors.shape
        offsets = self._ops.create_range(0, batch_size * length, length)[:, None]
        return self._ops.take_rows(vectors.reshape(-1, width), indices + offsets)

    def _compute_position_encoding(self, inputs: Array) -> Array:
        """Return the sinusoidal encoding (length, width) for `inputs` (batch, length, width)."""
        ops = self._ops
        xp = ops.xp
        _, length, width = inputs.shape
        positions = ops.cast(ops.create_range(0, length), xp.float32)
        exponents = xp.linspace(0, 1, width // 2, dtype=xp.float32, device=ops.device)
        angles = positions[:, None] * _MAX_POSITION_TIMESCALE**-exponents
        return ops.cast(xp.concatenate([xp.sin(angles), xp.cos(angles)], axis=1), inputs.dtype)

    def match_latest_output(self, memory: HintMemory, context_ids: Array) -> Array:
        """Return a mask (sentences, queries, 2, hints) of the hints that `context_ids` ends with.

        The first row compares the hint's token, and the second its predecessor as well.
        """
        latest_ids = context_ids[..., :1]
        latest_ids = self._ops.xp.where(latest_ids == EOS_ID, -1, latest_ids)  # matches nothing
        unigram_matches = latest_ids == memory.token_ids[:, None]
        predecessor_matches = context_ids[..., 1:2] == memory.predecessor_ids[:, :1]
        return self._ops.xp.stack([unigram_matches, unigram_matches & predecessor_matches], axis=2)

    def compute_match_features(
        self, memory: HintMemory, context_ids: Array, used_mask: Array
    ) -> Array:
        """Return binary features (sentences * queries, features, hints) for `context_ids`.

        `used_mask` is the union of the results of `match_latest_output` so far.
        """
        first, second, third = (
            context_ids[..., index, None] == memory.predecessor_ids[:, None, index]
            for index in range(CONTEXT_LENGTH)
        )
        after_insertion = context_ids[..., 1:2] == memory.predecessor_ids[:, :1]
        first_two = first & second
        features = [
            first,  # the hint continues the latest token
            first_two,  # the latest two tokens
            first_two & third,  # the latest three tokens
            second,  # the output, if the latest token was a substitution
            after_insertion,  # the output, if the latest token was an insertion
            used_mask[:, :, 0],
            used_mask[:, :, 1],
        ]
        stacked = self._ops.cast(self._ops.xp.stack(features, axis=2), memory.states.dtype)
        return stacked.reshape(-1, *stacked.shape[2:])

    def compute_feedback(self, memory: HintMemory, latest_matches: Array) -> Array:
        """Return a decoder input (sentences, queries, width) from the hints just produced.

        It is a weighted mean of the states in `memory` that `latest_matches`, a result of
        `match_latest_output`, marks.
        """
        matches = self._ops.cast(latest_matches, memory.states.dtype)
        weights = _BIGRAM_FEEDBACK_WEIGHT * matches[:, :, 1] + matches[:, :, 0]
        weights /= weights.sum(2, keepdims=True).clip(min=1)
        return self.feedback_projection(self._ops.compute_weighted_sums(weights, memory.states))

    def compute_attention_bias(self, memory: HintMemory, match_features: Array) -> Array:
        """Return the cross-attention bias (sentences, queries * heads, hints) for `memory`."""
        head_biases = _BIAS_SCALE * self.match_bias.reshape(1, -1, _MATCH_FEATURE_COUNT)
        biases = self._ops.compute_weighted_sums(head_biases, match_features)
        return biases.reshape(len(memory.states), -1, biases.shape[2]) + memory.padding_bias

    def compute_copy_logits(
        self, memory: HintMemory, match_features: Array, decoder_states: Array
    ) -> Array:
        """Return the logits (sentences, queries, hints) of copying each hint in `memory`.

        `decoder_states` is (sentences, queries, width).
        """
        gates = self.gate(decoder_states)
        content_scores = self._ops.compute_attention_scores(
            self.query_projection(decoder_states), memory.states, memory.padding_bias
        )
        feature_weights = gates[..., 1:] + _BIAS_SCALE * self.match_bias[:_MATCH_FEATURE_COUNT]
        match_scores = self._ops.compute_weighted_sums(
            feature_weights.reshape(-1, 1, _MATCH_FEATURE_COUNT), match_features
        )
        match_scores = match_scores.reshape(content_scores.shape)
        return content_scores + match_scores + _BIAS_SCALE * gates[..., :1]
