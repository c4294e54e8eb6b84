"""Communication among the processes that torchrun started for data-parallel training."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed

PROCESS_GROUP_TIMEOUT = timedelta(days=7)
"""The workers wait in a broadcast while rank 0 prepares the corpus."""


@dataclass(frozen=True)
class ProcessGroup:
    """This process's `rank` among `size` processes. Rank 0 controls training."""

    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls) -> "ProcessGroup":
        """Return the group that torchrun started, or else a group of this process alone."""
        if "TORCHELASTIC_RUN_ID" not in os.environ or int(os.environ["WORLD_SIZE"]) == 1:
            return cls()
        if not distributed.is_initialized():
            backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
            distributed.init_process_group(backend, timeout=PROCESS_GROUP_TIMEOUT)
        return cls(distributed.get_rank(), distributed.get_world_size())

    def broadcast(self, message: Any = None) -> Any:
        """Return the picklable `message` of rank 0 in every process."""
        messages = [message]
        if self.size > 1:
            distributed.broadcast_object_list(messages, device=torch.device("cpu"))
        return messages[0]

    def all_reduce(self, tensors: Sequence[Tensor]) -> None:
        """Replace each of `tensors`, in place, with its sum over all processes."""
        if self.size == 1:
            return
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        distributed.all_reduce(flat)
        sums = torch.split(flat, [tensor.numel() for tensor in tensors])
        for tensor, flat_sum in zip(tensors, sums, strict=True):
            tensor.copy_(flat_sum.view_as(tensor))

    def close(self) -> None:
        """Wait for all processes, and destroy the group."""
        if self.size > 1:
            distributed.barrier()
            distributed.destroy_process_group()
