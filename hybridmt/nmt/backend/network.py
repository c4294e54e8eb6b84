"""A network whose weights are PyTorch parameters, for training, for a GPU and for an LSTM."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hybridmt.nmt.backend.dropout import PooledDropout
from hybridmt.nmt.backend.lstm import LstmEncoderDecoder
from hybridmt.nmt.backend.tensor_ops import TensorOps
from hybridmt.nmt.model.layers import NORM_EPSILON
from hybridmt.nmt.model.network import Network
from hybridmt.nmt.training_plan import NetworkConfig


@dataclass(frozen=True)
class _ModuleFactory:
    """The `LayerFactory` that initializes new parameters, and registers them in `module`."""

    module: nn.Module
    ops: TensorOps
    dropout: PooledDropout

    def _register_module(self, name: str | int, child: nn.Module) -> nn.Module:
        self.module.add_module(str(name), child)
        return child

    def _register_parameter(self, name: str, values: Tensor) -> nn.Parameter:
        parameter = nn.Parameter(values)
        self.module.register_parameter(name, parameter)
        return parameter

    def apply_dropout(self, values: Tensor) -> Tensor:
        return self.dropout.forward(values)

    def create_scope(self, name: str | int) -> "_ModuleFactory":
        return replace(self, module=self._register_module(name, nn.Module()))

    def create_linear(
        self, name: str | int, input_size: int, output_size: int, has_bias: bool = False
    ) -> nn.Module:
        return self._register_module(name, nn.Linear(input_size, output_size, has_bias))

    def create_norm(self, name: str | int, width: int) -> nn.Module:
        return self._register_module(name, nn.LayerNorm(width, NORM_EPSILON))

    def create_embedding(self, name: str, row_count: int, width: int, norm: float = 1) -> Tensor:
        return self._register_parameter(name, torch.randn(row_count, width) * norm * width**-0.5)

    def create_parameter(self, name: str, initial_values: NDArray[np.float32]) -> Tensor:
        return self._register_parameter(name, torch.from_numpy(initial_values))


class TensorNetwork(Network):
    """A randomly initialized network of `config` on the CPU, to train with `dropout_rate`."""

    def __init__(self, config: NetworkConfig, dropout_rate: float = 0.0) -> None:
        self.module = nn.Module()
        """Holds the parameters under their attribute paths, and the mode of dropout."""
        self.module.dropout = dropout = PooledDropout(dropout_rate)
        factory = _ModuleFactory(self.module, TensorOps(torch.device("cpu")), dropout)

        def create_lstm(*_: object) -> LstmEncoderDecoder:
            self.module.encoder_decoder = lstm = LstmEncoderDecoder(config, dropout)
            return lstm

        if config.arch == "lstm":
            super().__init__(factory, config, create_lstm)
        else:
            super().__init__(factory, config)

    def move_to(self, device: torch.device) -> "TensorNetwork":
        """Move the parameters to `device`, and return this network."""
        self.module.to(device)
        self.ops.device = self.embedding.device
        return self
