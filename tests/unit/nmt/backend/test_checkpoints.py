"""The format-1 tensor keys. `tensor_keys.json` lists those of the first release.

For each architecture, it maps the key of each optimizer group to the keys of the weights that are
stacked in it, in order.
"""

import json
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from support.networks import CONFIG, CPU, create_random_network, parametrize_config
from support.paths import DATA_DIRECTORY

from hybridmt.errors import ModelError
from hybridmt.nmt.backend.checkpoints import (
    TrainingCheckpoint,
    load_checkpoint,
    load_network,
    save_checkpoint,
    save_network,
)
from hybridmt.nmt.backend.optimizer import Optimizer
from hybridmt.nmt.training_plan import TrainingPlan, TrainingState

RELEASED_GROUPS = json.loads((DATA_DIRECTORY / "format1" / "tensor_keys.json").read_text())
CONFIGS = {
    "transformer": replace(CONFIG, decoder_layers=1),
    "transformer-hints": replace(CONFIG, decoder_layers=1, uses_hints=True),
    "lstm": replace(CONFIG, decoder_layers=1, arch="lstm"),
}


def create_checkpoint(config):
    """Return a checkpoint in which every parameter has different values."""
    network = create_random_network(config)
    for parameter in network.module.parameters():
        torch.nn.init.normal_(parameter)
    plan = TrainingPlan(config, epochs=1, batch_tokens=64, dropout=0)
    optimizer = Optimizer(network.module, torch.float32, plan)
    state = TrainingState(update_count=3, best_dev_losses=[1.5])
    return TrainingCheckpoint(plan, state, optimizer.state, [optimizer.copy_weights()])


@pytest.mark.parametrize("name", CONFIGS)
def test_network_file_has_format_1_keys(tmp_path, name):
    config = CONFIGS[name]
    save_network(tmp_path / "network", config, create_random_network(config).module.state_dict())
    expected_keys = {key for keys in RELEASED_GROUPS[name].values() for key in keys}
    assert set(load_file(tmp_path / "network")) == expected_keys


@pytest.mark.parametrize("name", CONFIGS)
def test_checkpoint_file_has_format_1_keys_and_stacking_order(tmp_path, name):
    save_checkpoint(tmp_path / "checkpoint", create_checkpoint(CONFIGS[name]))
    tensors = load_file(tmp_path / "checkpoint")
    moment_keys = set()
    for group_key, weight_keys in RELEASED_GROUPS[name].items():
        expected_stack = torch.stack([tensors.pop(f"best0.{key}") for key in weight_keys])
        assert torch.equal(tensors.pop(group_key), expected_stack)
        moment_keys.add(f"{group_key}.mean")
        if group_key.startswith("adam"):
            moment_keys.add(f"{group_key}.square")
    assert set(tensors) == moment_keys


@parametrize_config
def test_network_round_trips(tmp_path, config):
    weights = create_random_network(config).module.state_dict()
    save_network(tmp_path / "network", config, weights)
    network = load_network(tmp_path / "network", CPU)
    assert network.config == config
    torch.testing.assert_close(network.module.state_dict(), weights, atol=0, rtol=0)


def test_checkpoint_round_trips(tmp_path):
    checkpoint = create_checkpoint(CONFIGS["transformer-hints"])
    save_checkpoint(tmp_path / "checkpoint", checkpoint)
    loaded = load_checkpoint(tmp_path / "checkpoint")
    assert (loaded.plan, loaded.state) == (checkpoint.plan, checkpoint.state)
    torch.testing.assert_close(loaded.optimizer_state, checkpoint.optimizer_state, atol=0, rtol=0)
    torch.testing.assert_close(loaded.best_weights, checkpoint.best_weights, atol=0, rtol=0)


@parametrize_config
def test_loading_draws_no_random_numbers(tmp_path, config):
    save_network(tmp_path / "network", config, create_random_network(config).module.state_dict())
    expected_state = torch.get_rng_state()
    load_network(tmp_path / "network", CPU)
    assert torch.equal(torch.get_rng_state(), expected_state)


def test_truncated_network_file_raises_model_error(tmp_path):
    path = tmp_path / "network"
    save_network(path, CONFIG, create_random_network(CONFIG).module.state_dict())
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ModelError, match=r"network .* corrupt"):
        load_network(path, CPU)


def test_missing_tensor_raises_model_error(tmp_path):
    weights = create_random_network(CONFIG).module.state_dict()
    del weights["embedding"]
    save_network(tmp_path / "network", CONFIG, weights)
    with pytest.raises(ModelError, match="corrupt"):
        load_network(tmp_path / "network", CPU)
