"""Dropout that is fast on a CPU."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_MASK_POOL_SIZE = 1 << 22


class PooledDropout(nn.Module):
    """Dropout whose CPU masks are random slices of one precomputed pool.

    On a CPU, drawing a new mask costs more than computing a layer.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self._mask_pool = torch.empty(0)

    def forward(self, inputs: Tensor) -> Tensor:
        """In training, zero each element of `inputs` with probability `rate`; rescale the rest."""
        if not (self.training and self.rate):
            return inputs
        size = inputs.numel()
        if inputs.is_cuda or 2 * size > _MASK_POOL_SIZE:
            return functional.dropout(inputs, self.rate)
        if not len(self._mask_pool):
            samples = torch.rand(_MASK_POOL_SIZE, generator=torch.Generator().manual_seed(0))
            self._mask_pool = ((samples >= self.rate) / (1 - self.rate)).to(inputs.dtype)
        start = int(torch.randint(_MASK_POOL_SIZE - size, ()))
        return inputs * self._mask_pool[start : start + size].view_as(inputs)
