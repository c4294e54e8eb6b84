"""The interface to pretrained networks. The conventions of `hybridmt.nmt.engine` apply."""

import math
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from hybridmt.nmt.dataset import ParallelDataset, SourceDataset
from hybridmt.nmt.engine import MIN_TRAINING_SECONDS, TrainingResult
from hybridmt.nmt.pretrained_config import PretrainedConfig
from hybridmt.nmt.search_options import SearchOptions, SearchResult
from hybridmt.nmt.training_plan import TrainingPlan
from hybridmt.progress import ProgressCallback, ignore_progress

if TYPE_CHECKING:
    from hybridmt.nmt.backend.pretrained.network import PretrainedNetwork


class BaseTokenizer(Protocol):
    """Converts between text and the token ids of a pretrained network."""

    special_ids: frozenset[int]
    """The ids that stand for no text, such as that of an unknown character."""
    source_prefix: list[int]
    source_suffix: list[int]

    def encode_source(self, text: str) -> list[int]:
        """Return the ids of the source `text`, without `source_prefix` and `source_suffix`."""

    def encode_target(self, text: str) -> list[int]:
        """Return the ids of the target `text`, without EOS."""

    def decode_target(self, token_ids: Sequence[int]) -> str:
        """Return the text of `token_ids`."""


class PretrainedEngine:
    """Searches with `network`, which is in evaluation mode, on at most `threads` threads."""

    def __init__(self, network: "PretrainedNetwork", threads: int | None) -> None:
        self._network = network
        self._threads = threads
        self.config: PretrainedConfig = network.config
        self.is_gpu = network.device.type == "cuda"

    def search_batch(self, sources: SourceDataset, options: SearchOptions) -> list[SearchResult]:
        """Return the best output under `options` for each sentence of `sources`, in order."""
        from hybridmt.nmt.backend.pretrained.decoder import PretrainedSearchModel
        from hybridmt.nmt.backend.search import search_in_pytorch
        from hybridmt.nmt.backend.threads import limit_threads

        with limit_threads(self._threads):
            return search_in_pytorch(PretrainedSearchModel(self._network), sources, options)

    def compute_cross_attention(
        self, source_ids: Sequence[int], target_ids: Sequence[int]
    ) -> NDArray[np.float32]:
        """Return the attention of each of `target_ids` to each of the framed `source_ids`."""
        from hybridmt.nmt.backend.pretrained.attention import compute_cross_attention
        from hybridmt.nmt.backend.threads import limit_threads

        with limit_threads(self._threads):
            return compute_cross_attention(self._network, source_ids, target_ids).numpy()


def import_base(name: str, languages: Sequence[str], directory: Path, network_path: Path) -> None:
    """Store the Hugging Face model `name`, a hub name or a directory, to translate `languages`.

    Its tokenizer goes to `directory`, and its network to `network_path`. Raises `InputError` if
    the model cannot be read or used.
    """
    from hybridmt.errors import require_extra

    with require_extra("pretrained", "--base"):
        from hybridmt.nmt.backend.pretrained.hub import import_model

    import_model(name, languages, directory, network_path)


def load_base_tokenizer(directory: Path) -> BaseTokenizer:
    """Load the tokenizer that `import_base` wrote to `directory`."""
    from hybridmt.nmt.backend.pretrained.tokenizer import SubwordTokenizer

    return SubwordTokenizer.load(directory)


def read_base_config(base_path: Path) -> PretrainedConfig:
    """Return the configuration of the network that `import_base` wrote to `base_path`."""
    from hybridmt.nmt.backend.pretrained.weights import load_pretrained_network

    return load_pretrained_network(base_path).config


def load_pretrained_engine(
    base_path: Path,
    adapted_path: Path | None,
    device: str = "auto",
    threads: int | None = None,
    *,
    quantizes: bool = True,
) -> PretrainedEngine:
    """Load the network at `base_path`, with any weights at `adapted_path`, onto `device`.

    On a CPU it computes in 8 bits, if `quantizes` and the CPU has the instructions.
    """
    from hybridmt.nmt.backend.device import DeviceConfig
    from hybridmt.nmt.backend.pretrained import quantization, weights
    from hybridmt.nmt.backend.threads import limit_threads

    with limit_threads(threads):
        device_config = DeviceConfig.from_name(device)
        network = weights.load_pretrained_network(base_path, adapted_path).to(device_config.device)
        if quantizes and not device_config.is_gpu:
            quantization.quantize_layers(network)
            quantization.quantize_output_layer(network)
        return PretrainedEngine(network, threads)


def fine_tune_network(
    plan: TrainingPlan,
    training_pairs: ParallelDataset,
    dev_pairs: ParallelDataset,
    *,
    base_path: Path,
    adapted_path: Path,
    checkpoint_path: Path,
    seed: int,
    device: str = "auto",
    threads: int | None = None,
    deadline: float = math.inf,
    report_progress: ProgressCallback = ignore_progress,
) -> TrainingResult:
    """Fine-tune the network at `base_path`, and write the trained weights to `adapted_path`.

    The other parameters are those of `engine.train_network`.
    """
    from hybridmt.nmt.backend.device import DeviceConfig
    from hybridmt.nmt.backend.pretrained.fine_tuning import FineTuningStep
    from hybridmt.nmt.backend.pretrained.weights import load_pretrained_network, save_weights
    from hybridmt.nmt.backend.threads import limit_threads
    from hybridmt.nmt.backend.trainer import Trainer

    with limit_threads(threads):
        base = load_pretrained_network(base_path)
        trainer = Trainer(
            plan,
            training_pairs,
            dev_pairs,
            DeviceConfig.from_name(device),
            checkpoint_path,
            seed,
            partial(FineTuningStep, base),
        )
        budget_seconds = max(deadline - time.monotonic(), MIN_TRAINING_SECONDS)
        trained = trainer.run_training(budget_seconds, report_progress)
        save_weights(adapted_path, base.config, trained.weights)
    return TrainingResult(trained.plan, trained.state, trained.dev_loss)
