"""One update of a pretrained network's upper layers."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hybridmt.nmt.backend.checkpoints import StateDict
from hybridmt.nmt.backend.device import DeviceConfig
from hybridmt.nmt.backend.distributed import ProcessGroup
from hybridmt.nmt.backend.pretrained.network import PretrainedNetwork
from hybridmt.nmt.backend.pretrained.quantization import quantize_layers, quantize_output_layer
from hybridmt.nmt.backend.tensor_ops import TensorOps, copy_to_device
from hybridmt.nmt.backend.training_step import ShardedStep
from hybridmt.nmt.dataset import IndexArray, ParallelDataset, batch_by_length
from hybridmt.nmt.training_plan import TrainingPlan
from hybridmt.nmt.vocabulary import PAD_ID

_ADAM_DECAYS = 0.9, 0.98
_MIN_WEIGHT_SCALE = 0.01
_COMPETITOR_COUNT = 16
"""The gradient of the softmax comes from this many likeliest tokens, and from the target."""
_SCORING_BATCH_TOKENS = 500


class FineTuningStep(ShardedStep):
    """Trains the layers of a copy of `base` above `plan.frozen_layers`, with Adam.

    Each tensor's learning rate is relative to the size of its pretrained values (Shazeer and Stern
    2018), which differs a hundredfold between families. On a CPU, the frozen encoder layers and
    the output layer run in 8 bits. The other parameters are those of `TrainingStep`.
    """

    def __init__(
        self,
        base: PretrainedNetwork,
        plan: TrainingPlan,
        pairs: ParallelDataset,
        seed: int,
        device_config: DeviceConfig,
        process_group: ProcessGroup,
        optimizer_state: dict[str, Tensor] | None = None,
    ) -> None:
        super().__init__(seed, device_config.device, process_group)
        self._plan = plan
        self._pairs = pairs
        self._network = network = copy.deepcopy(base).to(device_config.device).train()
        network.dropout.rate = plan.dropout
        layers = [*network.encoder.layers, *network.decoder.layers]
        for module in (*layers[plan.frozen_layers :], network.decoder.output_norm):
            module.requires_grad_(True)
        if not device_config.is_gpu:
            quantize_layers(network.encoder.layers[: plan.frozen_layers])
            quantize_output_layer(network)
        self._parameters: dict[str, nn.Parameter] = {
            path: weight for path, weight in network.named_parameters() if weight.requires_grad
        }
        groups = [
            {"params": [weight], "scale": max(_compute_rms(weight), _MIN_WEIGHT_SCALE)}
            for weight in self._parameters.values()
        ]
        self._optimizer = torch.optim.Adam(groups, betas=_ADAM_DECAYS, fused=True)
        self._state: dict[str, Tensor] = {}
        for path, weight in self._parameters.items():
            moments = {
                "step": torch.zeros((), device=weight.device),
                "exp_avg": torch.zeros_like(weight),
                "exp_avg_sq": torch.zeros_like(weight),
            }
            self._optimizer.state[weight] = moments
            self._state[path] = weight.detach()
            self._state |= {f"{path}.{name}": tensor for name, tensor in moments.items()}
        for key, tensor in (optimizer_state or {}).items():
            self._state[key].copy_(tensor)

    @property
    def optimizer_state(self) -> dict[str, Tensor]:
        """See `ShardedStep.optimizer_state`."""
        return self._state

    def copy_weights(self) -> StateDict:
        """Return a copy on the CPU of the weights that are trained."""
        return {path: self._state[path].to("cpu", copy=True) for path in self._parameters}

    def load_weights(self, weights: StateDict) -> None:
        """See `ShardedStep.load_weights`."""
        for path, weight in weights.items():
            self._state[path].copy_(weight)

    @torch.no_grad()
    def sum_log_probabilities(self, pairs: ParallelDataset) -> float:
        """See `ShardedStep.sum_log_probabilities`."""
        self._network.eval()
        total = 0.0
        for indices in batch_by_length(pairs.pair_lengths, _SCORING_BATCH_TOKENS):
            states, target_ids = self._predict_targets(pairs, indices)
            logits = self._network.compute_logits(states)
            total -= float(functional.cross_entropy(logits, target_ids, reduction="sum"))
        self._network.train()
        return total

    def _predict_targets(
        self, pairs: ParallelDataset, indices: IndexArray
    ) -> tuple[Tensor, Tensor]:
        """Return the final state and the id of each target token of the `pairs` at `indices`."""
        device = self._network.device
        source_ids = copy_to_device(pairs.source.token_ids.pad_rows(indices), device)
        padded_targets = pairs.target.pad_rows(indices)
        target_ids = copy_to_device(padded_targets, device)
        rows = copy_to_device(np.flatnonzero(padded_targets != PAD_ID), device)
        states = self._network(source_ids, target_ids).flatten(0, 1)
        return states.index_select(0, rows), target_ids.flatten()[rows]

    def _compute_gradients(
        self, indices: IndexArray, shard: IndexArray, weight: float
    ) -> list[Tensor]:
        states, target_ids = self._predict_targets(self._pairs, shard)
        with torch.no_grad():
            state_gradients = self._compute_state_gradients(states.detach(), target_ids)
        self._optimizer.zero_grad()
        states.backward(state_gradients * (weight / self._plan.batch_tokens))  # type: ignore[no-untyped-call]
        return [tensor.grad for tensor in self._parameters.values() if tensor.grad is not None]

    def _compute_state_gradients(self, states: Tensor, target_ids: Tensor) -> Tensor:
        """Return the gradient of the summed cross-entropy for the final `states`.

        It is the expected output embedding less the target's. A trained network puts nearly all
        its probability on a few tokens, so the expectation needs no second matrix product.
        """
        logits = self._network.compute_logits(states)
        targets = target_ids[:, None]
        target_logits = logits.gather(1, targets)
        competitor_logits, competitors = TensorOps(logits.device).select_top_k(
            logits.scatter_(1, targets, -torch.inf), _COMPETITOR_COUNT
        )
        masses = torch.cat([target_logits, competitor_logits], 1).softmax(1)
        masses[:, 0] -= 1
        return functional.embedding_bag(
            torch.cat([targets, competitors], 1),
            self._network.output_weights,
            mode="sum",
            per_sample_weights=masses,
        )

    def _update_weights(self, learning_rate: float, update_number: int) -> None:
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate * group["scale"]
        self._optimizer.step()


def _compute_rms(tensor: Tensor) -> float:
    return float(tensor.detach().square().mean().sqrt())
