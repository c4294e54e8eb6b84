"""Networks and training checkpoints as safetensors files, with JSON metadata."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import save
from torch import Tensor

from hybridmt.nmt.backend.network import TensorNetwork
from hybridmt.nmt.backend.random_state import SkipRandomInit
from hybridmt.nmt.model.weight_files import (
    ATTRIBUTE_BY_KEY,
    CONFIG_KEY,
    KEY_BY_ATTRIBUTE,
    METADATA_KEY,
    read_arrays,
    read_network,
    rename_arrays,
)
from hybridmt.nmt.training_plan import NetworkConfig, TrainingPlan, TrainingState
from hybridmt.storage.atomic import open_atomic_output
from hybridmt.storage.json_files import create_corruption_error

StateDict = dict[str, Tensor]
"""A network's weights by attribute path."""


class TrainingCheckpoint(NamedTuple):
    """Everything that is needed to resume training."""

    plan: TrainingPlan
    state: TrainingState
    optimizer_state: dict[str, Tensor]
    """`Optimizer.state`, which includes the current weights."""
    best_weights: list[StateDict]
    """The weights for each of `state.best_dev_losses`."""


def save_network(path: Path, config: NetworkConfig, weights: StateDict) -> None:
    """Atomically write the `weights` of a network with `config` to `path`."""
    tensors = rename_arrays(weights, KEY_BY_ATTRIBUTE)
    save_tensors(path, tensors, {CONFIG_KEY: config.to_json()})


def load_network(path: Path, device: torch.device) -> TensorNetwork:
    """Load the network at `path` onto `device`, in evaluation mode, drawing no random numbers.

    Raises `ModelError` if the file is missing or corrupt.
    """
    config, weights = read_network(path, "pt")
    try:
        with SkipRandomInit():
            network = TensorNetwork(config)
        network.module.load_state_dict(weights)
    except (TypeError, RuntimeError):
        raise create_corruption_error(path) from None
    network.module.eval()
    return network.move_to(device)


def save_checkpoint(path: Path, checkpoint: TrainingCheckpoint) -> None:
    """Atomically write `checkpoint` to `path`."""
    tensors = dict(checkpoint.optimizer_state)
    for rank, weights in enumerate(checkpoint.best_weights):
        for key, weight in rename_arrays(weights, KEY_BY_ATTRIBUTE).items():
            tensors[f"best{rank}.{key}"] = weight
    metadata = {"plan": checkpoint.plan.to_json(), "position": checkpoint.state.to_json()}
    save_tensors(path, tensors, metadata)


def load_checkpoint(path: Path) -> TrainingCheckpoint:
    """Read the training checkpoint at `path`. Raises `ModelError` if it is missing or corrupt."""
    tensors, metadata = read_arrays(path, "pt")
    try:
        plan = TrainingPlan.from_json(metadata["plan"])
        state = TrainingState.from_json(metadata["position"])
    except (KeyError, TypeError):
        raise create_corruption_error(path) from None
    best_weights = []
    for rank in range(len(state.best_dev_losses)):
        prefix = f"best{rank}."
        keys = [key for key in tensors if key.startswith(prefix)]
        weights = {key.removeprefix(prefix): tensors.pop(key) for key in keys}
        best_weights.append(rename_arrays(weights, ATTRIBUTE_BY_KEY))
    return TrainingCheckpoint(plan, state, tensors, best_weights)


def save_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, Any]) -> None:
    """Atomically write `tensors` and the JSON object `metadata` to `path`."""
    with open_atomic_output(path) as file:
        file.write(save(tensors, {METADATA_KEY: json.dumps(metadata)}))
