"""Replaces a pretrained network's operations with 8-bit and native kernels, for a CPU."""

from functools import partial
from typing import cast

import torch
from torch import Tensor, nn

from hybridmt._native.cached_attention import normalize_by_rms
from hybridmt._native.products import normalize_rows
from hybridmt.nmt.arrays.native import NativeOps, has_int8_instructions
from hybridmt.nmt.arrays.protocol import Layer
from hybridmt.nmt.backend.pretrained.network import MultiHeadAttention, PretrainedNetwork

_NATIVE_OPS = NativeOps()


class NativeLayer(nn.Module):
    """A module for tensors without gradients, which applies `transform_array` to their arrays."""

    def __init__(self, transform_array: Layer) -> None:
        super().__init__()
        self._transform_array = transform_array

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer to the last dimension of the float32 `inputs`."""
        return torch.from_numpy(self._transform_array(inputs.numpy()))


def _create_int8_linear(weight: Tensor, bias: Tensor | None) -> NativeLayer:
    bias_array = None if bias is None else bias.detach().numpy()
    return NativeLayer(_NATIVE_OPS.create_linear(weight.detach().numpy(), bias_array))


def _create_native_norm(norm: nn.LayerNorm | nn.RMSNorm) -> NativeLayer:
    arguments = {name: weight.detach().numpy() for name, weight in norm.named_parameters()}
    normalize = normalize_by_rms if isinstance(norm, nn.RMSNorm) else normalize_rows
    return NativeLayer(partial(normalize, **arguments, epsilon=cast(float, norm.eps)))


def _compute_native_attention(queries: Tensor, keys_and_values: Tensor, bias: Tensor) -> Tensor:
    return torch.from_numpy(
        _NATIVE_OPS.compute_attention(queries.numpy(), keys_and_values.numpy(), bias.numpy())
    )


def quantize_layers(layers: nn.Module) -> None:
    """Replace the operations of `layers`, which are on a CPU, by faster ones without gradients."""
    for module in list(layers.modules()):
        for name, child in list(module.named_children()):
            if isinstance(child, nn.Linear) and has_int8_instructions():
                setattr(module, name, _create_int8_linear(child.weight, child.bias))
            elif isinstance(child, nn.LayerNorm | nn.RMSNorm):
                setattr(module, name, _create_native_norm(child))
        if isinstance(module, MultiHeadAttention):
            module.compute_attention = _compute_native_attention


def quantize_output_layer(network: PretrainedNetwork) -> None:
    """Make `network`, which is on a CPU, compute its logits in 8 bits if that is faster."""
    if has_int8_instructions():
        network.output_layer = _create_int8_linear(network.output_weights, network.output_bias)
