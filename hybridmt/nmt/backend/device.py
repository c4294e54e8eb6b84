"""The choice of a compute device and of the precision of training."""

import os
from dataclasses import dataclass

import torch

from hybridmt.errors import InputError
from hybridmt.nmt.arrays.native import raise_mmap_threshold

_MIN_BFLOAT16_CUDA_CAPABILITY = 8
_THREAD_SCALING_EXPONENT = 0.8


@dataclass(frozen=True)
class DeviceConfig:
    """A device, and the precision in which it trains."""

    device: torch.device
    dtype: torch.dtype
    """For training only: in bfloat16, batching would change the result of search."""

    @classmethod
    def from_name(cls, name: str = "auto") -> "DeviceConfig":
        """Resolve `name` ("auto", "cpu", "cuda" or "cuda:N"), with bfloat16 where it is native.

        Raises `InputError` if there is no such device.
        """
        if name == "auto":
            name = "cuda" if torch.cuda.is_available() else "cpu"
        if name == "cuda" and torch.cuda.is_available() and "LOCAL_RANK" in os.environ:
            name = f"cuda:{os.environ['LOCAL_RANK']}"  # under torchrun, one GPU per process
        if name == "cpu":
            raise_mmap_threshold()
            has_bfloat16 = (
                torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
            )
        elif name in ("cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))):
            if not torch.cuda.is_available():
                raise InputError(
                    f"device {name!r} is unavailable: PyTorch finds no CUDA device;"
                    " use --device cpu"
                )
            major_capability, _ = torch.cuda.get_device_capability(name)
            has_bfloat16 = major_capability >= _MIN_BFLOAT16_CUDA_CAPABILITY
        else:
            raise InputError(f"there is no device {name!r}; use auto, cpu, cuda or cuda:N")
        return cls(torch.device(name), torch.bfloat16 if has_bfloat16 else torch.float32)

    @property
    def is_gpu(self) -> bool:
        """Whether the device is a CUDA device."""
        return self.device.type == "cuda"

    @property
    def training_flops_per_second(self) -> float:
        """A rough, repeatable estimate of training speed, which guides the choice of a size."""
        is_bfloat16 = self.dtype == torch.bfloat16
        if self.is_gpu:
            processor_count = torch.cuda.get_device_properties(self.device).multi_processor_count
            return float(processor_count * (6e11 if is_bfloat16 else 1e11))
        return _estimate_thread_speedup() * (2e11 if is_bfloat16 else 6e10)

    @property
    def search_flops_per_second(self) -> float:
        """A rough, repeatable estimate of the speed of float32 search."""
        return 3e12 if self.is_gpu else _estimate_thread_speedup() * 4e10


def _estimate_thread_speedup() -> float:
    """Return the speed with the current number of intra-op threads, relative to one thread."""
    return float(torch.get_num_threads() ** _THREAD_SCALING_EXPONENT)
