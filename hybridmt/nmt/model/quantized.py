"""A trained Transformer network for inference on a CPU, with 8-bit linear layers."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from hybridmt._native import products
from hybridmt.nmt.arrays.native import NativeOps, has_int8_instructions, raise_mmap_threshold
from hybridmt.nmt.arrays.protocol import Array, ArrayOps, Layer
from hybridmt.nmt.model.layers import NORM_EPSILON
from hybridmt.nmt.model.network import Network
from hybridmt.nmt.model.weight_files import read_network
from hybridmt.nmt.training_plan import NetworkConfig
from hybridmt.storage.json_files import create_corruption_error

_MAX_CACHED_OUTPUT_LAYERS = 4


@dataclass(frozen=True)
class _StoredLayerFactory:
    """The `LayerFactory` for those of `weights` whose attribute paths start with `prefix`."""

    weights: dict[str, NDArray[np.float32]]
    prefix: str = ""
    ops: ClassVar[ArrayOps] = NativeOps(is_coarse=True)

    def _get_weight(self, name: str, *shape: int) -> NDArray[np.float32]:
        weight = self.weights[self.prefix + name]
        if weight.shape != shape or weight.dtype != np.float32:
            raise ValueError(f"{self.prefix + name} is not a float32 array of shape {shape}")
        return weight

    def apply_dropout(self, values: Array) -> Array:
        return values

    def create_scope(self, name: str | int) -> "_StoredLayerFactory":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def create_linear(
        self, name: str | int, input_size: int, output_size: int, has_bias: bool = False
    ) -> Layer:
        weight = self._get_weight(f"{name}.weight", output_size, input_size)
        bias = self._get_weight(f"{name}.bias", output_size) if has_bias else None
        return self.ops.create_linear(weight, bias)

    def create_norm(self, name: str | int, width: int) -> Layer:
        weight = self._get_weight(f"{name}.weight", width)
        bias = self._get_weight(f"{name}.bias", width)
        return lambda inputs: products.normalize_rows(inputs, weight, bias, NORM_EPSILON)

    def create_embedding(self, name: str, row_count: int, width: int, norm: float = 1) -> Array:
        return self._get_weight(name, row_count, width)

    def create_parameter(self, name: str, initial_values: NDArray[np.float32]) -> Array:
        return self._get_weight(name, *initial_values.shape)


class QuantizedNetwork(Network):
    """The Transformer network of `config` on NumPy arrays, with `weights` by attribute path.

    Raises `KeyError` or `ValueError` if `weights` does not suit `config`.
    """

    def __init__(self, config: NetworkConfig, weights: dict[str, NDArray[np.float32]]) -> None:
        super().__init__(_StoredLayerFactory(weights), config)
        raise_mmap_threshold()
        self._get_output_layer = lru_cache(_MAX_CACHED_OUTPUT_LAYERS)(super().create_output_layer)

    def create_output_layer(self, size: int, excluded_ids: tuple[int, ...] = ()) -> Layer:
        """See `Network.create_output_layer`. The weights are quantized only on the first call."""
        return self._get_output_layer(size, excluded_ids)


def load_quantized_network(path: Path) -> QuantizedNetwork | None:
    """Load the network at `path`; or return None for an LSTM or a CPU without 8-bit instructions.

    Raises `ModelError` if the file is missing or corrupt.
    """
    config, weights = read_network(path, "np")
    if config.arch == "lstm" or not has_int8_instructions():
        return None
    try:
        return QuantizedNetwork(config, weights)
    except (KeyError, TypeError, ValueError):
        raise create_corruption_error(path) from None
