"""Reads and writes the weights of a pretrained network."""

from pathlib import Path

import torch

from hybridmt.nmt.backend.checkpoints import StateDict, save_tensors
from hybridmt.nmt.backend.pretrained.network import PretrainedNetwork
from hybridmt.nmt.model.weight_files import read_arrays
from hybridmt.nmt.pretrained_config import PretrainedConfig
from hybridmt.storage.json_files import create_corruption_error


def save_weights(path: Path, config: PretrainedConfig, weights: StateDict) -> None:
    """Atomically write `weights`, all or some of those of a network with `config`, to `path`."""
    tensors = {name: weight.contiguous() for name, weight in weights.items()}
    save_tensors(path, tensors, {"config": config.to_json()})


def load_pretrained_network(base_path: Path, adapted_path: Path | None = None) -> PretrainedNetwork:
    """Load the network at `base_path` onto the CPU, with any weights at `adapted_path` instead.

    It is in evaluation mode. Raises `ModelError` if a file is missing or corrupt.
    """
    weights, metadata = read_arrays(base_path, "pt")
    if adapted_path:
        weights |= read_arrays(adapted_path, "pt")[0]
    try:
        with torch.device("meta"):
            network = PretrainedNetwork(PretrainedConfig.from_json(metadata["config"]))
        network.load_state_dict(weights, assign=True)
    except (KeyError, TypeError, RuntimeError):
        raise create_corruption_error(base_path) from None
    return network.eval().requires_grad_(False)
