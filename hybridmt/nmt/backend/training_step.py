"""One parameter update, in a single process or data-parallel across a process group."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from hybridmt.nmt.backend.checkpoints import StateDict
from hybridmt.nmt.backend.cuda_graphs import CudaGraphCache, CudaGraphCapturer, GraphCapturer
from hybridmt.nmt.backend.device import DeviceConfig
from hybridmt.nmt.backend.distributed import ProcessGroup
from hybridmt.nmt.backend.embedding_init import compute_initial_embeddings
from hybridmt.nmt.backend.loss import compute_loss_gradients
from hybridmt.nmt.backend.network import TensorNetwork
from hybridmt.nmt.backend.optimizer import Optimizer
from hybridmt.nmt.backend.random_state import seed_generators
from hybridmt.nmt.dataset import IndexArray, ParallelDataset
from hybridmt.nmt.model.batch import SourceBatch
from hybridmt.nmt.model.network import Predictions
from hybridmt.nmt.training_plan import TrainingPlan


class ShardedStep(ABC):
    """Updates a network on `device`, with each process of `process_group` taking part of a batch.

    `seed` determines all random draws.
    """

    def __init__(self, seed: int, device: torch.device, process_group: ProcessGroup) -> None:
        self._seed = seed
        self._device = device
        self._process_group = process_group

    @property
    @abstractmethod
    def optimizer_state(self) -> dict[str, Tensor]:
        """The trained weights and their moments, from which training can resume."""

    @abstractmethod
    def copy_weights(self) -> StateDict:
        """Return a float32 copy of the trained weights on the CPU."""

    @abstractmethod
    def load_weights(self, weights: StateDict) -> None:
        """Give the network `weights`, like those of `copy_weights`, for scoring."""

    @abstractmethod
    def sum_log_probabilities(self, pairs: ParallelDataset) -> float:
        """Return the total natural log probability of the targets of `pairs`, without dropout."""

    def train_batch(self, indices: IndexArray, learning_rate: float, update_number: int) -> None:
        """Make update `update_number`, counted from 1, on the pairs at `indices`.

        Each process computes the gradients of one shard, and all apply their sum with
        `learning_rate`.
        """
        process_group = self._process_group
        shard = indices[process_group.rank :: process_group.size]
        weight = 1.0
        if not len(shard):  # this process must still contribute gradients, which are zero
            shard = indices[:1]
            weight = 0.0
        # A seed for each update makes a resumed run draw the numbers of an uninterrupted one.
        update_seed = (self._seed + process_group.rank) << 32 | update_number
        with seed_generators(update_seed, self._device):
            gradients = self._compute_gradients(indices, shard, weight)
        process_group.all_reduce(gradients)
        self._update_weights(learning_rate, update_number)

    @abstractmethod
    def _compute_gradients(
        self, indices: IndexArray, shard: IndexArray, weight: float
    ) -> list[Tensor]:
        """Return the gradients for the `shard` of the batch `indices`, times `weight`."""

    @abstractmethod
    def _update_weights(self, learning_rate: float, update_number: int) -> None:
        """Apply the gradients that `_compute_gradients` returned, as they now are."""


StepFactory = Callable[
    [TrainingPlan, ParallelDataset, int, DeviceConfig, ProcessGroup, dict[str, Tensor]], ShardedStep
]
"""Has the parameters of `TrainingStep`, and can be pickled."""


class TrainingStep(ShardedStep):
    """A network with its optimizer, updated one batch at a time."""

    def __init__(
        self,
        plan: TrainingPlan,
        pairs: ParallelDataset,
        seed: int,
        device_config: DeviceConfig,
        process_group: ProcessGroup,
        optimizer_state: dict[str, Tensor] | None = None,
    ) -> None:
        """Create the network of `plan` from `seed`, on `device_config`, to train on `pairs`.

        `optimizer_state`, an earlier `Optimizer.state`, restores the weights and the moments.
        """
        self._plan = plan
        self._pairs = pairs
        super().__init__(seed, device_config.device, process_group)
        with seed_generators(seed, torch.device("cpu")):
            self.network = TensorNetwork(plan.config, plan.dropout)
            if plan.init_range:
                for parameter in self.network.module.parameters():
                    torch.nn.init.uniform_(parameter, -plan.init_range, plan.init_range)
            elif not optimizer_state:
                self.network.embedding.data = compute_initial_embeddings(pairs, plan.config)
        self.network.move_to(device_config.device)
        self.optimizer = Optimizer(self.network.module, device_config.dtype, plan)
        if optimizer_state:
            for key, tensor in self.optimizer.state.items():
                tensor.copy_(optimizer_state[key])
            self.network.module.load_state_dict(self.optimizer.copy_weights())
        self._graph_cache: CudaGraphCache | None = None
        # The LSTM and the sampled softmax read sizes from the device, which a graph cannot do.
        if device_config.is_gpu and plan.config.arch != "lstm" and not plan.samples:
            self.enable_graphs(CudaGraphCapturer(device_config.device))

    def enable_graphs(self, capturer: GraphCapturer) -> None:
        """Run the forward and backward passes as graphs of `capturer`."""

        def run_passes(
            loss_scale: Tensor, target_ids: Tensor, source_ids: Tensor, hints: Tensor | None = None
        ) -> None:
            predictions = self.network.predict_batch(SourceBatch(source_ids, hints), target_ids)
            self._backpropagate_loss(predictions, loss_scale)

        self._graph_cache = CudaGraphCache(run_passes, capturer)

    @property
    def optimizer_state(self) -> dict[str, Tensor]:
        """See `ShardedStep.optimizer_state`."""
        return self.optimizer.state

    def copy_weights(self) -> StateDict:
        """See `ShardedStep.copy_weights`."""
        return self.optimizer.copy_weights()

    def load_weights(self, weights: StateDict) -> None:
        """See `ShardedStep.load_weights`."""
        self.network.module.load_state_dict(weights)

    def sum_log_probabilities(self, pairs: ParallelDataset) -> float:
        """See `ShardedStep.sum_log_probabilities`."""
        self.network.module.eval()
        log_probability = float(self.network.score_pairs(pairs).sum())
        self.network.module.train()
        return log_probability

    def _compute_gradients(
        self, indices: IndexArray, shard: IndexArray, weight: float
    ) -> list[Tensor]:
        # Published learning rates and clipping norms for SGD assume a per-sentence loss.
        is_sgd = self._plan.optimizer == "sgd"
        self._run_passes(shard, weight / (len(indices) if is_sgd else self._plan.batch_tokens))
        return list(self.optimizer.gradients.values())

    def _update_weights(self, learning_rate: float, update_number: int) -> None:
        self.optimizer.update_weights(learning_rate, update_number)

    def _run_passes(self, indices: IndexArray, loss_scale: float) -> None:
        if self._graph_cache is None:
            self._backpropagate_loss(self.network.predict_targets(self._pairs, indices), loss_scale)
            return
        ops = self.network.ops
        scale_tensor = ops.from_numpy(np.array(loss_scale, np.float32))
        target_ids = ops.from_numpy(self._pairs.target.pad_rows(indices))
        source = SourceBatch.from_dataset(self._pairs.source, indices, ops)
        source_tensors = [tensor for tensor in source if tensor is not None]
        self._graph_cache(scale_tensor, target_ids, *source_tensors)

    def _backpropagate_loss(self, predictions: Predictions, loss_scale: Tensor | float) -> None:
        output_weights = self.network.output_weights
        gradients = compute_loss_gradients(
            predictions, output_weights, self._plan.label_smoothing, self._plan.samples
        )
        outputs = [predictions.states, output_weights]
        if predictions.copy is not None:
            outputs.append(predictions.copy.logits)
        scaled_gradients = [gradient.mul_(loss_scale) for gradient in gradients]
        self.optimizer.compute_gradients(outputs, scaled_gradients)


def serve_training_jobs(device_config: DeviceConfig, process_group: ProcessGroup) -> None:
    """Take part, on `device_config`, in each training run of rank 0 of `process_group`.

    Rank 0 broadcasts a job, then the arguments of each `train_batch`, then None. None in place of
    a job ends this function.
    """
    while job := process_group.broadcast():
        create_step, plan, pairs, seed, optimizer_state = job
        step = create_step(plan, pairs, seed, device_config, process_group, optimizer_state)
        while arguments := process_group.broadcast():
            step.train_batch(*arguments)
