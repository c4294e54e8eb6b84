"""Muon (Jordan et al. 2024) for a network's hidden matrices and Adam for the rest, or plain SGD.

The network may hold bfloat16 weights; the optimizer holds their float32 master copy. Parameters
of one shape are stacked, so that a Muon update consists of a few large matrix products.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from hybridmt.nmt.training_plan import TrainingPlan

_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_ITERATIONS = 5
_NORM_EPSILON = 1e-7
_MOMENTUM = 0.9
_MUON_UPDATE_RMS = 0.2  # matches the size of Adam's updates (Liu et al. 2025)
_ADAM_SECOND_MOMENT_DECAY = 0.98
_ADAM_EPSILON = 1e-9
_ADAM_RATE_FACTOR = 2.0  # because the rows of an embedding table are rarely updated


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Return `matrices` (count, rows, columns) with all singular values brought close to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize_matrices(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    result: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + _NORM_EPSILON)
    for _ in range(_NEWTON_SCHULZ_ITERATIONS):
        gram = result @ result.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.baddbmm(result, polynomial, result, beta=linear)
    return result


class _ParameterGroup(NamedTuple):
    """The parameters, by attribute path, that have one shape and one update algorithm."""

    algorithm: str
    parameters: dict[str, nn.Parameter]


def _group_parameters(model: nn.Module, plan: TrainingPlan) -> dict[str, _ParameterGroup]:
    """Group the parameters of `model` under their format-1 keys, such as "muon[128, 512]".

    Unless `plan` selects SGD, the matrices of layers use Muon. Vectors use Adam, and so do
    embedding tables, which belong to a plain `nn.Module` and not to a layer.
    """
    groups: dict[str, _ParameterGroup] = {}
    for path, parameter in model.named_parameters():
        owner = model.get_submodule(path.rpartition(".")[0])
        if plan.optimizer == "sgd":
            algorithm = "sgd"
        elif parameter.ndim == 2 and type(owner) is not nn.Module:
            algorithm = "muon"
        else:
            algorithm = "adam"
        key = f"{algorithm}{list(parameter.shape)}"
        groups.setdefault(key, _ParameterGroup(algorithm, {})).parameters[path] = parameter
    return groups


class Optimizer:
    """Holds the master weights, gradients and moments of a model, and updates its parameters."""

    def __init__(self, model: nn.Module, dtype: torch.dtype, plan: TrainingPlan) -> None:
        """Copy the float32 weights of `model`, and convert it to `dtype` to train under `plan`."""
        self._plan = plan
        self._parameters = list(model.parameters())
        self._groups = _group_parameters(model, plan)
        self.state: dict[str, Tensor] = {}
        """The stacked master weights of each group under its KEY, and their first and second
        moments under "KEY.mean" and "KEY.square". Checkpoints store these keys and stacks, so the
        order in which modules create their parameters is part of the file format.
        """
        for key, group in self._groups.items():
            weights = torch.stack([parameter.detach() for parameter in group.parameters.values()])
            self.state[key] = weights
            if group.algorithm != "sgd":
                self.state[f"{key}.mean"] = torch.zeros_like(weights)
            if group.algorithm == "adam":
                self.state[f"{key}.square"] = torch.zeros_like(weights)
        model.to(dtype)
        self.gradients = {
            key: torch.zeros_like(self.state[key], dtype=dtype) for key in self._groups
        }
        """The stacked gradients of each group. Each parameter's `grad` is a view of them."""
        for key, group in self._groups.items():
            gradients = self.gradients[key]
            for parameter, gradient in zip(group.parameters.values(), gradients, strict=True):
                parameter.grad = gradient

    def compute_gradients(self, outputs: list[Tensor], output_gradients: list[Tensor]) -> None:
        """Backpropagate the `output_gradients` of `outputs`, overwriting `gradients` in place."""
        gradients = torch.autograd.grad(outputs, self._parameters, output_gradients)
        torch._foreach_copy_([parameter.grad for parameter in self._parameters], gradients)  # type: ignore[misc]

    def copy_weights(self) -> dict[str, Tensor]:
        """Return a float32 copy of the weights on the CPU, by attribute path."""
        return {
            path: weight.to("cpu", copy=True)
            for key, group in self._groups.items()
            for path, weight in zip(group.parameters, self.state[key], strict=True)
        }

    @torch.no_grad()
    def update_weights(self, learning_rate: float, update_number: int) -> None:
        """Apply `gradients`, which this may overwrite. `update_number` counts from 1."""
        if self._plan.clip_norm:
            nn.utils.clip_grad_norm_(self._parameters, self._plan.clip_norm)
        for key, group in self._groups.items():
            weights = self.state[key]
            gradients = self.gradients[key].float()
            if weights.ndim == 3:  # only matrices decay
                weights.mul_(1 - learning_rate * self._plan.weight_decay)
            if group.algorithm == "sgd":
                weights.add_(gradients, alpha=-learning_rate)
            elif group.algorithm == "muon":
                self._apply_muon(key, gradients, learning_rate)
            else:
                self._apply_adam(key, gradients, learning_rate, update_number)
            torch._foreach_copy_(list(group.parameters.values()), list(weights))

    def _apply_muon(self, key: str, gradients: Tensor, learning_rate: float) -> None:
        weights = self.state[key]
        momentum = self.state[f"{key}.mean"].lerp_(gradients, 1 - _MOMENTUM)
        nesterov_momentum = gradients.lerp_(momentum, _MOMENTUM)
        update = orthogonalize_matrices(nesterov_momentum.to(self.gradients[key].dtype))
        step_size = learning_rate * _MUON_UPDATE_RMS * max(weights.shape[1:]) ** 0.5
        weights.add_(update, alpha=-step_size)

    def _apply_adam(
        self, key: str, gradients: Tensor, learning_rate: float, update_number: int
    ) -> None:
        decay = _ADAM_SECOND_MOMENT_DECAY
        first_moment = self.state[f"{key}.mean"].lerp_(gradients, 1 - _MOMENTUM)
        second_moment = self.state[f"{key}.square"].lerp_(gradients.square_(), 1 - decay)
        bias_correction = (1 - decay**update_number) ** 0.5 / (1 - _MOMENTUM**update_number)
        denominator = torch.sqrt(second_moment, out=gradients).add_(_ADAM_EPSILON)
        step_size = learning_rate * _ADAM_RATE_FACTOR * bias_correction
        self.state[key].addcdiv_(first_moment, denominator, value=-step_size)
