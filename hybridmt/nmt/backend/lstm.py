"""The attention model of Bahdanau et al. (2015), with the deep LSTMs of Long et al. (2016)."""

import warnings
from contextlib import ExitStack

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

from hybridmt.nmt.backend.dropout import PooledDropout
from hybridmt.nmt.model.layers import CacheShape
from hybridmt.nmt.training_plan import NetworkConfig


class LstmEncoderDecoder(nn.Module):
    """A bidirectional encoder and a decoder with additive attention, without embeddings."""

    def __init__(self, config: NetworkConfig, dropout: PooledDropout) -> None:
        super().__init__()
        width = config.width
        self.dropout = dropout
        self.embedding_scale = 1.0
        self.encoder = nn.LSTM(
            width, width, config.encoder_layers, batch_first=True, bidirectional=True
        )
        self.encoder_projection = nn.Linear(2 * width, width)
        self.initial_state_projection = nn.Linear(width, width)
        self.key_projection = nn.Linear(width, width)
        self.query_projection = nn.Linear(width, width)
        self.energy_vector = nn.Parameter(torch.randn(width) * width**-0.5)
        # The first layer receives the attention context as well as the embedding.
        self.decoder = nn.ModuleList(
            nn.LSTMCell(2 * width if layer_index == 0 else width, width)
            for layer_index in range(config.decoder_layers)
        )
        self.output_projection = nn.Linear(3 * width, width)

    def encode_inputs(self, inputs: Tensor, padding_bias: Tensor) -> Tensor:
        """Return the encoder states for `inputs`; both are (batch, length, width).

        `padding_bias` (batch, 1, length) is minus infinity at padding, and otherwise 0.
        """
        lengths = (padding_bias == 0).sum((1, 2)).cpu()
        packed_inputs = pack_padded_sequence(
            self.dropout(inputs), lengths, batch_first=True, enforce_sorted=False
        )
        bidirectional_states, _ = pad_packed_sequence(
            self._run_encoder(packed_inputs), batch_first=True, total_length=inputs.shape[1]
        )
        states: Tensor = self.encoder_projection(self.dropout(bidirectional_states.contiguous()))
        return states

    def _run_encoder(self, inputs: PackedSequence) -> PackedSequence:
        with ExitStack() as stack:
            if inputs.is_cuda and inputs.data.dtype == torch.bfloat16:
                # PyTorch cannot flatten bfloat16 weights for cuDNN in advance. It warns that each
                # call must do so, but that costs little.
                stack.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", "RNN module weights are not part of single")
            outputs: PackedSequence = self.encoder(inputs)[0]
        return outputs

    def start_decoding(self, memory: Tensor, cache_shape: CacheShape | None) -> "LstmState":
        """Return a state that attends to `memory`; it is incremental if `cache_shape` is set."""
        return LstmState(self, memory, cache_shape)


class LstmState:
    """A `DecoderState` of each layer's hidden state and cell state."""

    def __init__(
        self, model: LstmEncoderDecoder, memory: Tensor, cache_shape: CacheShape | None
    ) -> None:
        self._model = model
        self._memory = memory
        self._is_incremental = cache_shape is not None
        self._keys = model.key_projection(memory)
        # At the first position, the backward encoder has read the whole sentence.
        hidden = model.initial_state_projection(memory[:, 0]).tanh()
        hidden = hidden.repeat_interleave(cache_shape.beam_size if cache_shape else 1, 0)
        hidden_and_cell = torch.stack([hidden, torch.zeros_like(hidden)])
        # (layers, 2, sentences * hypotheses, width)
        self._layer_states = hidden_and_cell.repeat(len(model.decoder), 1, 1, 1)

    def _compute_context(self, hidden: Tensor, bias: Tensor) -> Tensor:
        """Return the attention context for `hidden`; both are (sentences * hypotheses, width)."""
        sentence_count, _, width = self._memory.shape
        queries = self._model.query_projection(hidden).view(sentence_count, -1, 1, width)
        scores = (self._keys[:, None] + queries).tanh() @ self._model.energy_vector
        context: Tensor = (scores + bias).softmax(-1) @ self._memory
        return context.view(-1, width)

    def decode_inputs(self, inputs: Tensor, memory_bias: Tensor) -> Tensor:
        """See `DecoderState.decode_inputs`."""
        model = self._model
        length = inputs.shape[1]
        if length > 1:
            biases = memory_bias.expand(-1, length, -1).chunk(length, 1)
        else:
            biases = (memory_bias,)
        features = []
        layer_states = [state.unbind() for state in self._layer_states]
        for embedding, bias in zip(model.dropout(inputs).unbind(1), biases, strict=True):
            context = self._compute_context(layer_states[-1][0], bias)
            activations = torch.cat([embedding, context], 1)
            for index, cell in enumerate(model.decoder):
                layer_states[index] = cell(activations, layer_states[index])
                activations = model.dropout(layer_states[index][0])
            features.append(torch.cat([activations, context, embedding], 1))
        if self._is_incremental:
            self._layer_states.copy_(torch.stack([torch.stack(state) for state in layer_states]))
        outputs: Tensor = model.output_projection(torch.stack(features, 1)).tanh()
        return outputs

    def reorder_hypotheses(self, parent_rows: Tensor) -> None:
        """See `DecoderState.reorder_hypotheses`."""
        self._layer_states.copy_(self._layer_states[:, :, parent_rows])

    def select_sentences(self, sentence_indices: Tensor, hypothesis_rows: Tensor) -> None:
        """See `DecoderState.select_sentences`."""
        self._layer_states = self._layer_states[:, :, hypothesis_rows]
        self._memory = self._memory[sentence_indices]
        self._keys = self._keys[sentence_indices]
