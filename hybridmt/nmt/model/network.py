"""The complete network, with a teacher-forced pass for training and a decoder step for search."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridmt.nmt.arrays.protocol import Array, ArrayOps, Layer
from hybridmt.nmt.dataset import IndexArray, ParallelDataset, batch_by_length
from hybridmt.nmt.model.batch import SourceBatch
from hybridmt.nmt.model.decoder import BatchDecoder, IncrementalDecoder
from hybridmt.nmt.model.layers import (
    CacheShape,
    EncoderDecoder,
    LayerFactory,
    compute_padding_bias,
)
from hybridmt.nmt.model.pointer import CONTEXT_LENGTH, HintPointer
from hybridmt.nmt.model.transformer import Transformer
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.training_plan import NetworkConfig
from hybridmt.nmt.vocabulary import EOS_ID, PAD_ID, PLACEHOLDER_IDS

_MAX_CPU_SCORING_TOKENS = 1_000
_MAX_GPU_SCORING_TOKENS = 16_000


class CopyPredictions(NamedTuple):
    """The pointer's logits for each target token, and which hints equal that token."""

    logits: Array  # (tokens, hints)
    is_correct: Array  # (tokens, hints)


class Predictions(NamedTuple):
    """The decoder's outputs for the target tokens of a batch, before the output layer."""

    states: Array  # (tokens, width)
    target_ids: Array  # (tokens,)
    copy: CopyPredictions | None


def is_placeholder(token_ids: Array) -> Array:
    """Return a mask of the `token_ids` that are in `PLACEHOLDER_IDS`."""
    return (token_ids >= PLACEHOLDER_IDS.start) & (token_ids < PLACEHOLDER_IDS.stop)


def map_to_embedding_rows(token_ids: Array, config: NetworkConfig) -> Array:
    """Return the embedding rows of `token_ids`; if `config.uses_hints`, placeholders share one."""
    if not config.uses_hints:
        return token_ids
    return token_ids - is_placeholder(token_ids) * (token_ids - PLACEHOLDER_IDS.start)


class Network:
    """Embeddings, an encoder-decoder, and an optional pointer over hints. It is a `SearchModel`."""

    supports_graphs = True

    def __init__(
        self,
        factory: LayerFactory,
        config: NetworkConfig,
        create_encoder_decoder: Callable[
            [LayerFactory, NetworkConfig], EncoderDecoder
        ] = Transformer,
    ) -> None:
        """Create the network of `config` from the layers of `factory`.

        `create_encoder_decoder` must suit `config.arch`.
        """
        self.config = config
        self.ops: ArrayOps = factory.ops
        self.embedding = factory.create_embedding("embedding", config.vocabulary_size, config.width)
        self.encoder_decoder = create_encoder_decoder(
            factory.create_scope("encoder_decoder"), config
        )
        self._output_embedding = None
        if config.arch == "lstm":
            self._output_embedding = factory.create_embedding(
                "output_embedding", config.output_size, config.width
            )
        self.pointer = None
        if config.uses_hints:
            self.pointer = HintPointer(factory.create_scope("pointer"), config)

    @property
    def cache_width(self) -> int:
        """See `SearchModel.cache_width`."""
        return 2 * self.config.decoder_layers * self.config.width // self.config.head_count

    @property
    def output_weights(self) -> Array:
        """The output layer (output size, width), which a Transformer ties to its embeddings."""
        if self._output_embedding is None:
            return self.embedding[: self.config.output_size]
        return self._output_embedding

    def create_output_layer(self, size: int, excluded_ids: tuple[int, ...] = ()) -> Layer:
        """Return the layer for the logits of the ids below `size`, except `excluded_ids`."""
        weights = self.output_weights[:size]
        if not excluded_ids:
            return self.ops.create_linear(weights)
        bias = np.where(np.isin(np.arange(size), excluded_ids), -math.inf, 0)
        return self.ops.create_linear(
            weights, self.ops.cast(self.ops.from_numpy(bias), weights.dtype)
        )

    def embed_tokens(self, *id_arrays: Array) -> list[Array]:
        """Return the embeddings of each of `id_arrays`."""
        # Each lookup has a gradient as large as the table, so all arrays share one lookup.
        ops = self.ops
        flat_arrays = [token_ids.reshape(-1) for token_ids in id_arrays]
        rows = map_to_embedding_rows(ops.xp.concatenate(flat_arrays), self.config)
        vectors = ops.take_rows(self.embedding, rows) * self.encoder_decoder.embedding_scale
        chunks = ops.split(vectors, list(map(len, flat_arrays)))
        return [
            chunk.reshape(*token_ids.shape, -1)
            for chunk, token_ids in zip(chunks, id_arrays, strict=True)
        ]

    def encode_source(self, source: SourceBatch, embeddings: list[Array]) -> list[Array]:
        """Return the states for each of `source.input_ids`, given their `embeddings`."""
        pointer = self.pointer
        padding_bias = compute_padding_bias(self.ops, source.token_ids, embeddings[0].dtype)
        if pointer is None or source.hints is None:
            return [self.encoder_decoder.encode_inputs(embeddings[0], padding_bias)]
        token_embeddings, hint_embeddings = embeddings
        hint_inputs = pointer.add_label_embeddings(hint_embeddings, source.hints)
        inputs = pointer.annotate_source(token_embeddings, hint_inputs, source.hints)
        states = self.encoder_decoder.encode_inputs(inputs, padding_bias)
        return [states, pointer.encode_hints(hint_inputs, source.hints, states)]

    def start_search(
        self, source: SourceBatch, cache_shape: CacheShape, options: SearchOptions
    ) -> IncrementalDecoder:
        """Encode `source`, and return a decoder for it with `cache_shape` and `options`."""
        if self.ops.is_gpu:
            states = self.encode_source(source, self.embed_tokens(*source.input_ids))
            memory = self.ops.xp.concatenate(states, axis=1)
        else:
            memory = self._encode_in_blocks(source)
        return IncrementalDecoder(self, source, memory, cache_shape, options)

    def _encode_in_blocks(self, source: SourceBatch) -> Array:
        """Return the concatenated results of `encode_source`, computed in cache-sized blocks."""
        lengths = [token_ids.shape[1] for token_ids in source.input_ids]
        shape = len(source.token_ids), sum(lengths), self.config.width
        memory = self.ops.xp.zeros(shape, dtype=self.embedding.dtype)
        for rows, block in source.split_into_blocks():
            block_states = self.encode_source(block, self.embed_tokens(*block.input_ids))
            for start, states in zip((0, lengths[0]), block_states, strict=False):
                memory[rows, start : start + states.shape[1]] = states
        return memory

    def predict_targets(self, pairs: ParallelDataset, indices: IndexArray) -> Predictions:
        """Return the predictions for the target tokens of the `pairs` at `indices`."""
        source = SourceBatch.from_dataset(pairs.source, indices, self.ops)
        padded_targets = pairs.target.pad_rows(indices)
        token_indices = self.ops.from_numpy(np.flatnonzero(padded_targets != PAD_ID))
        return self.predict_batch(source, self.ops.from_numpy(padded_targets), token_indices)

    def predict_batch(
        self, source: SourceBatch, target_ids: Array, token_indices: Array | None = None
    ) -> Predictions:
        """Run the network on `source` and `target_ids` (sentences, length), with teacher forcing.

        The result covers the `token_indices` of the flattened targets. If that is None it covers
        all positions, with zeros at padding, so that its shape does not depend on the data.
        """
        ops = self.ops
        shifted_ids = ops.pad_positions(target_ids, CONTEXT_LENGTH, 0, EOS_ID)
        context_ids = ops.xp.stack(
            [
                shifted_ids[:, CONTEXT_LENGTH - distance : -distance]
                for distance in range(1, CONTEXT_LENGTH + 1)
            ],
            axis=2,
        )
        inputs, *source_embeddings = self.embed_tokens(context_ids[..., 0], *source.input_ids)
        memory = ops.xp.concatenate(self.encode_source(source, source_embeddings), axis=1)
        states, copy_logits = BatchDecoder(self, source, memory).decode_inputs(inputs, context_ids)

        def remove_padding(values: Array) -> Array:
            rows = values.reshape(-1, *values.shape[2:])
            if token_indices is not None:
                return ops.take_rows(rows, token_indices)
            is_token = target_ids.reshape(-1, *[1] * (rows.ndim - 1)) != PAD_ID
            return ops.xp.where(is_token, rows, ops.create_filled((), 0, rows.dtype))

        copy = None
        if copy_logits is not None:
            _, hint_ids = source.input_ids
            is_correct = target_ids[..., None] == hint_ids[:, None]
            copy = CopyPredictions(remove_padding(copy_logits), remove_padding(is_correct))
        return Predictions(remove_padding(states), remove_padding(target_ids), copy)

    def score_pairs(self, pairs: ParallelDataset) -> NDArray[np.float64]:
        """Return the natural log probability of each target in `pairs`, given its source."""
        batch_tokens = _MAX_GPU_SCORING_TOKENS if self.ops.is_gpu else _MAX_CPU_SCORING_TOKENS
        totals = np.zeros(len(pairs.source))
        with self.ops.enter_inference_mode():
            for indices in batch_by_length(pairs.pair_lengths, batch_tokens):
                token_scores = self._score_predictions(self.predict_targets(pairs, indices))
                lengths = pairs.target.lengths[indices]
                totals[indices] = np.add.reduceat(token_scores, np.cumsum(lengths) - lengths)
        return totals

    def _score_predictions(self, predictions: Predictions) -> NDArray[np.float32]:
        """Return the natural log probability of each target token in `predictions`."""
        ops = self.ops
        output_size = self.config.output_size
        logits = self.create_output_layer(output_size)(predictions.states)[:, None]
        target_columns = predictions.target_ids[:, None, None]
        if predictions.copy is None:
            scores = ops.compute_log_softmax(logits)
        else:
            copy_logits, is_correct = (values[:, None] for values in predictions.copy)
            copy_columns = ops.xp.where(is_correct, target_columns, output_size)
            scores = ops.compute_log_softmax(logits, copy_logits, copy_columns)
        return ops.to_numpy(ops.gather_columns(scores, target_columns)).ravel()
