"""The interface to networks, in NumPy arrays and plain records.

Importing this module does not import PyTorch: a function imports the backend when it needs it.
In every function, `device` is "auto", "cpu", "cuda" or "cuda:N", and `threads` is the maximum
number of CPU threads, or None for the default number. Every call leaves PyTorch's thread
count and the state of its global random generators unchanged.
"""

import ctypes
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hybridmt.nmt.dataset import ParallelDataset, SourceDataset
from hybridmt.nmt.search_options import SearchOptions, SearchResult
from hybridmt.nmt.training_plan import TrainingPlan, TrainingState
from hybridmt.progress import ProgressCallback, ignore_progress
from hybridmt.runtime.forking import limit_thread_count
from hybridmt.runtime.process_pool import count_usable_cores

if TYPE_CHECKING:
    from hybridmt.nmt.model.network import Network

MIN_TRAINING_SECONDS = 5.0
"""`train_network` has at least this time budget, even if its deadline has passed."""

_CUDA_DRIVER_LIBRARY = "libcuda.so.1"
_ROCM_DEVICE = Path("/dev/kfd")


@dataclass(frozen=True)
class DeviceInfo:
    """A compute device, with rough but repeatable estimates of its speed."""

    name: str
    """For example "cpu" or "cuda:1"."""
    dtype_name: str
    """The precision of training: "float32" or "bfloat16"."""
    is_gpu: bool
    training_flops_per_second: float
    search_flops_per_second: float


@dataclass(frozen=True)
class TrainingResult:
    """The outcome of `train_network`."""

    plan: TrainingPlan
    """The plan that was used, which is the checkpoint's if training was resumed."""
    state: TrainingState
    dev_loss: float
    """The cross-entropy of the saved network on the dev set, in nats per target token."""


class NmtEngine:
    """A trained network that serves any search options, from any number of threads."""

    uses_pytorch = False

    def __init__(self, network: "Network", threads: int | None = None) -> None:
        """Wrap `network`, which is in evaluation mode; each call uses at most `threads` threads."""
        self._network = network
        self._threads = threads

    @property
    def is_gpu(self) -> bool:
        """Whether the network is on a CUDA device."""
        return self._network.ops.is_gpu

    @property
    def model_width(self) -> int:
        """The size of the network's embeddings and hidden states."""
        return self._network.config.width

    def search_batch(self, sources: SourceDataset, options: SearchOptions) -> list[SearchResult]:
        """Return the best output under `options` for each sentence of `sources`, in order."""
        from hybridmt.nmt.search.batches import search_sentences

        threads = limit_thread_count(self._threads or count_usable_cores())
        return search_sentences(self._network, sources, options, threads)

    def score_pairs(self, pairs: ParallelDataset) -> NDArray[np.float64]:
        """Return the natural log probability of each target in `pairs`, given its source."""
        return self._network.score_pairs(pairs)


class TensorEngine(NmtEngine):
    """The engine of a network that runs in PyTorch."""

    uses_pytorch = True

    def search_batch(self, sources: SourceDataset, options: SearchOptions) -> list[SearchResult]:
        """See `NmtEngine.search_batch`."""
        from hybridmt.nmt.backend.search import search_in_pytorch
        from hybridmt.nmt.backend.threads import limit_threads

        with limit_threads(self._threads):
            return search_in_pytorch(self._network, sources, options)

    def score_pairs(self, pairs: ParallelDataset) -> NDArray[np.float64]:
        """See `NmtEngine.score_pairs`."""
        from hybridmt.nmt.backend.threads import limit_threads

        with limit_threads(self._threads):
            return super().score_pairs(pairs)


def detect_device(device: str = "auto", threads: int | None = None) -> DeviceInfo:
    """Resolve `device` and estimate its speed with `threads` threads.

    Raises `InputError` if there is no such device.
    """
    from hybridmt.nmt.backend.device import DeviceConfig
    from hybridmt.nmt.backend.threads import limit_threads

    device_config = DeviceConfig.from_name(device)
    with limit_threads(threads):
        return DeviceInfo(
            name=str(device_config.device),
            dtype_name=str(device_config.dtype).removeprefix("torch."),
            is_gpu=device_config.is_gpu,
            training_flops_per_second=device_config.training_flops_per_second,
            search_flops_per_second=device_config.search_flops_per_second,
        )


def load_engine(path: Path, device: str = "auto", threads: int | None = None) -> NmtEngine:
    """Load the network file at `path` onto `device`, for inference with `threads` threads.

    On a CPU that has 8-bit instructions, a Transformer runs without PyTorch. Raises `ModelError` if
    the file is missing or corrupt.
    """
    if _selects_cpu(device):
        from hybridmt.nmt.model.quantized import load_quantized_network

        if network := load_quantized_network(path):
            return NmtEngine(network, threads)

    from hybridmt.nmt.backend.checkpoints import load_network
    from hybridmt.nmt.backend.device import DeviceConfig
    from hybridmt.nmt.backend.threads import limit_threads

    with limit_threads(threads):
        return TensorEngine(load_network(path, DeviceConfig.from_name(device).device), threads)


def _selects_cpu(device: str) -> bool:
    """Return whether `device` is the CPU. It imports PyTorch only if a GPU driver is installed."""
    if device != "auto":
        return device == "cpu"
    if not _ROCM_DEVICE.exists():
        try:
            ctypes.CDLL(_CUDA_DRIVER_LIBRARY)
        except OSError:
            return True
    return not detect_device(device).is_gpu


def resolve_plan(plan: TrainingPlan, checkpoint_path: Path) -> TrainingPlan:
    """Return the plan that `train_network` uses: that in `checkpoint_path`, or else `plan`."""
    from hybridmt.nmt.backend.checkpoints import load_checkpoint

    return load_checkpoint(checkpoint_path).plan if checkpoint_path.exists() else plan


def train_network(
    plan: TrainingPlan,
    training_pairs: ParallelDataset,
    dev_pairs: ParallelDataset,
    *,
    network_path: Path,
    checkpoint_path: Path,
    seed: int,
    device: str = "auto",
    threads: int | None = None,
    deadline: float = math.inf,
    report_progress: ProgressCallback = ignore_progress,
) -> TrainingResult:
    """Train a network on `training_pairs` as `plan` specifies, and write it to `network_path`.

    `dev_pairs` decides early stopping and checkpoint averaging, and `seed` all random draws.
    Training resumes from `checkpoint_path` if that exists, and writes it periodically; the caller
    deletes it. The learning-rate schedule ends by `deadline`, a value of `time.monotonic()`.
    `report_progress` receives the completed fraction and a status text after each update.
    """
    from hybridmt.nmt.backend.checkpoints import save_network
    from hybridmt.nmt.backend.device import DeviceConfig
    from hybridmt.nmt.backend.threads import limit_threads
    from hybridmt.nmt.backend.trainer import Trainer

    with limit_threads(threads):
        device_config = DeviceConfig.from_name(device)
        trainer = Trainer(plan, training_pairs, dev_pairs, device_config, checkpoint_path, seed)
        budget_seconds = max(deadline - time.monotonic(), MIN_TRAINING_SECONDS)
        trained = trainer.run_training(budget_seconds, report_progress)
        save_network(network_path, trained.plan.config, trained.weights)
    return TrainingResult(trained.plan, trained.state, trained.dev_loss)


def join_process_group() -> int:
    """Join the processes that torchrun started, if not yet joined, and return their number.

    Returns 1 without torchrun.
    """
    from hybridmt.nmt.backend.distributed import ProcessGroup

    return ProcessGroup.join().size


@contextmanager
def lead_process_group() -> Iterator[None]:
    """Join the process group as rank 0, and make the workers return when the block ends.

    If the block raises an exception the workers are not notified; torchrun terminates them.
    """
    from hybridmt.nmt.backend.distributed import ProcessGroup

    process_group = ProcessGroup.join()
    yield
    process_group.broadcast(None)
    process_group.close()


def run_training_worker(device: str = "auto", threads: int | None = None) -> None:
    """Compute gradients for each network that rank 0 trains, until `lead_process_group` ends."""
    from hybridmt.nmt.backend.device import DeviceConfig
    from hybridmt.nmt.backend.distributed import ProcessGroup
    from hybridmt.nmt.backend.threads import limit_threads
    from hybridmt.nmt.backend.training_step import serve_training_jobs

    process_group = ProcessGroup.join()
    with limit_threads(threads):
        serve_training_jobs(DeviceConfig.from_name(device), process_group)
    process_group.close()
