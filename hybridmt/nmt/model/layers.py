"""The interfaces between a network and its parameters, and between it and its layer stacks."""

import math
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hybridmt.nmt.arrays.protocol import Array, ArrayOps, Layer
from hybridmt.nmt.vocabulary import PAD_ID

NORM_EPSILON = 1e-5


class LayerFactory(Protocol):
    """Supplies the layers and parameters of one scope of a network: new, or from stored weights.

    Each has a `name` that is unique in its scope. The order of creation is part of the checkpoint
    format.
    """

    @property
    def ops(self) -> ArrayOps:
        """The operations on the arrays that the layers take."""

    def apply_dropout(self, values: Array) -> Array:
        """Return `values`, with dropout during training."""

    def create_scope(self, name: str | int) -> "LayerFactory":
        """Return the factory for the nested scope `name`."""

    def create_linear(
        self, name: str | int, input_size: int, output_size: int, has_bias: bool = False
    ) -> Layer:
        """Return a linear layer from `input_size` to `output_size`, with a bias if `has_bias`."""

    def create_norm(self, name: str | int, width: int) -> Layer:
        """Return a layer normalization for vectors of `width`."""

    def create_embedding(self, name: str, row_count: int, width: int, norm: float = 1) -> Array:
        """Return a table (`row_count`, `width`), whose rows start random with about `norm`."""

    def create_parameter(self, name: str, initial_values: NDArray[np.float32]) -> Array:
        """Return a parameter that starts as `initial_values`."""


class CacheShape(NamedTuple):
    """The size of the decoder cache that search needs for each sentence."""

    beam_size: int
    max_length: int
    is_static: bool = False
    """Whether every step must run the same kernels on the same arrays, as a CUDA graph does."""


class DecoderState(Protocol):
    """The decoder's memory of a batch's sources and of each hypothesis's prefix.

    Only `select_sentences` replaces its arrays. The other methods modify them in place.
    """

    def decode_inputs(self, inputs: Array, memory_bias: Array) -> Array:
        """Return the states for `inputs`; both are (sentences * hypotheses, positions, width).

        A state with a `CacheShape` takes one position per call, and any other takes all at once.
        `memory_bias` is added to the cross-attention scores. It is (sentences, 1, memory length),
        or has a row for each hypothesis, position and head, in that order.
        """

    def reorder_hypotheses(self, parent_rows: Array) -> None:
        """Make each hypothesis continue its row of the previous step, as `parent_rows` lists."""

    def select_sentences(self, sentence_indices: Array, hypothesis_rows: Array) -> None:
        """Retain only the sentences at `sentence_indices`, and their `hypothesis_rows`."""


class EncoderDecoder(Protocol):
    """The encoder and decoder stacks of a network, without embeddings."""

    embedding_scale: float

    def encode_inputs(self, inputs: Array, padding_bias: Array) -> Array:
        """Return the encoder states for `inputs`; both are (batch, length, width).

        `padding_bias` is a result of `compute_padding_bias`.
        """

    def start_decoding(self, memory: Array, cache_shape: CacheShape | None) -> DecoderState:
        """Return a state that attends to `memory`; it is incremental if `cache_shape` is set."""


def compute_padding_bias(ops: ArrayOps, token_ids: Array, dtype: object) -> Array:
    """Return a bias (sentences, 1, length) in `dtype`: minus infinity where `token_ids` is padding.

    It is 0 elsewhere.
    """
    return ops.cast(ops.xp.where(token_ids == PAD_ID, -math.inf, 0.0), dtype)[:, None]
