"""The training loop: learning-rate schedule, validation, early stopping and checkpoints."""

import math
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

import numpy as np
import torch

from hybridmt.errors import HybridMTError
from hybridmt.nmt.backend.checkpoints import (
    StateDict,
    TrainingCheckpoint,
    load_checkpoint,
    save_checkpoint,
)
from hybridmt.nmt.backend.device import DeviceConfig
from hybridmt.nmt.backend.distributed import ProcessGroup
from hybridmt.nmt.backend.training_step import StepFactory, TrainingStep
from hybridmt.nmt.dataset import IndexArray, ParallelDataset
from hybridmt.nmt.training_plan import TrainingPlan, TrainingState
from hybridmt.progress import ProgressCallback, ignore_progress

_WARMUP_FRACTION = 0.04
_VALIDATION_COUNT = 16
_CHECKPOINT_INTERVAL_SECONDS = 120
_MIN_BUDGET_SECONDS = 1e-9  # prevents a division by zero
_MAX_AVERAGED_CHECKPOINTS = 4
# After this many validations without improvement, the schedule is shortened so that it ends within
# this fraction of the updates so far.
_MAX_STALLED_VALIDATIONS = 4
_COOLDOWN_FRACTION = 0.25


@dataclass(frozen=True)
class TrainedNetwork:
    """The final weights of a run, with their dev loss in nats per target token."""

    plan: TrainingPlan
    weights: StateDict
    dev_loss: float
    state: TrainingState


def compute_learning_rate(plan: TrainingPlan, schedule_fraction: float) -> float:
    """Return the learning rate of `plan` when `schedule_fraction` of its schedule is complete."""
    if plan.halve_after:
        epoch_number = int(schedule_fraction * plan.epochs) + 1
        return plan.learning_rate * 0.5 ** max(epoch_number - plan.halve_after, 0)
    warmup_factor = schedule_fraction / _WARMUP_FRACTION
    decay_factor = (1 - schedule_fraction) / (1 - _WARMUP_FRACTION)
    return plan.learning_rate * min(warmup_factor, decay_factor)


class Trainer:
    """Trains one network within a budget of time and epochs, as rank 0 of any process group."""

    def __init__(
        self,
        plan: TrainingPlan,
        training_pairs: ParallelDataset,
        dev_pairs: ParallelDataset,
        device_config: DeviceConfig,
        checkpoint_path: Path,
        seed: int,
        create_step: StepFactory = TrainingStep,
    ) -> None:
        """Prepare to train under `plan` or, if `checkpoint_path` exists, to resume under its plan.

        `create_step` supplies the network. The other parameters are as in `engine.train_network`.
        """
        self._training_pairs = training_pairs
        self._dev_pairs = dev_pairs
        self._checkpoint_path = checkpoint_path
        self._seed = seed
        if checkpoint_path.exists():
            checkpoint = load_checkpoint(checkpoint_path)
        else:
            checkpoint = TrainingCheckpoint(plan, TrainingState(), {}, [])
        self._plan = checkpoint.plan
        self._state = checkpoint.state
        self._best_weights = checkpoint.best_weights
        self._process_group = ProcessGroup.join()
        self._create_step = create_step
        self._step = create_step(
            self._plan,
            training_pairs,
            seed,
            device_config,
            self._process_group,
            checkpoint.optimizer_state,
        )

    def run_training(
        self, budget_seconds: float = math.inf, report_progress: ProgressCallback = ignore_progress
    ) -> TrainedNetwork:
        """Train until the plan's epochs or `budget_seconds` run out, or the dev loss stalls.

        The schedule follows whichever limit is nearest, so the learning rate always decays fully.
        `report_progress` is called after each update.
        """
        plan = self._plan
        state = self._state
        optimizer_state = {key: tensor.cpu() for key, tensor in self._step.optimizer_state.items()}
        self._process_group.broadcast(
            (self._create_step, plan, self._training_pairs, self._seed, optimizer_state)
        )
        epoch = 0
        batches = self._make_batches(epoch)
        updates_per_epoch = len(batches)
        planned_updates = plan.updates or updates_per_epoch * plan.epochs
        start_time = checkpoint_time = monotonic()
        start_fraction = state.schedule_fraction
        earlier_seconds = state.elapsed_seconds
        if start_fraction and budget_seconds < math.inf:
            # A resumed run advances through the schedule at least as fast as before.
            projected_seconds = earlier_seconds * (1 - start_fraction) / start_fraction
            budget_seconds = min(budget_seconds, projected_seconds)
        budget_seconds = max(budget_seconds, _MIN_BUDGET_SECONDS)
        dev_status = ""
        while state.schedule_fraction < 1:
            current_epoch, batch_index = divmod(state.update_count, updates_per_epoch)
            if current_epoch != epoch:
                epoch = current_epoch
                batches = self._make_batches(epoch)
            state.update_count += 1
            now = monotonic()
            previous_fraction = state.schedule_fraction
            fraction = max(
                start_fraction + (1 - start_fraction) * (now - start_time) / budget_seconds,
                state.update_count / planned_updates,
                previous_fraction + state.min_schedule_increment,
            )
            state.schedule_fraction = fraction = min(fraction, 1)
            learning_rate = compute_learning_rate(plan, (previous_fraction + fraction) / 2)
            self._train_batch(batches[batch_index], learning_rate)
            state.elapsed_seconds = earlier_seconds + monotonic() - start_time
            if int(fraction * _VALIDATION_COUNT) > int(previous_fraction * _VALIDATION_COUNT):
                dev_status = f", dev perplexity {math.exp(self._run_validation()):.1f}"
            if now - checkpoint_time > _CHECKPOINT_INTERVAL_SECONDS:
                self.write_checkpoint()
                checkpoint_time = now
            completed_epochs = state.update_count / updates_per_epoch
            report_progress(fraction, f"epoch {completed_epochs:.1f}{dev_status}")
        self._process_group.broadcast(None)
        return self._average_best_weights()

    def write_checkpoint(self) -> None:
        """Write the current state of training to the checkpoint path."""
        checkpoint = TrainingCheckpoint(
            self._plan, self._state, self._step.optimizer_state, self._best_weights
        )
        save_checkpoint(self._checkpoint_path, checkpoint)

    def _make_batches(self, epoch: int) -> list[IndexArray]:
        rng = np.random.default_rng([self._seed, epoch])
        plan = self._plan
        return self._training_pairs.make_batches(plan.batch_tokens, rng, plan.batch_sentences)

    def _train_batch(self, indices: IndexArray, learning_rate: float) -> None:
        arguments = indices, learning_rate, self._state.update_count
        self._step.train_batch(*self._process_group.broadcast(arguments))
        self._state.token_count += int(self._training_pairs.target.lengths[indices].sum())
        self._state.pair_count += len(indices)

    def _compute_dev_loss(self) -> float:
        log_probability = self._step.sum_log_probabilities(self._dev_pairs)
        if not math.isfinite(log_probability):
            raise HybridMTError(
                f"training diverged: the dev loss is not finite after {self._state.update_count:,}"
                " updates; use another --seed, or a learning_rate below"
                f" {self._plan.learning_rate:g}"
            )
        return -log_probability / len(self._dev_pairs.target.values)

    def _run_validation(self) -> float:
        """Return the dev loss; retain the weights if among the best, and apply early stopping."""
        plan = self._plan
        state = self._state
        loss = self._compute_dev_loss()
        state.dev_losses.append(loss)
        rank = sum(best_loss < loss for best_loss in state.best_dev_losses)
        if rank < _MAX_AVERAGED_CHECKPOINTS:
            state.best_dev_losses.insert(rank, loss)
            self._best_weights.insert(rank, self._step.copy_weights())
            del state.best_dev_losses[_MAX_AVERAGED_CHECKPOINTS:]
            del self._best_weights[_MAX_AVERAGED_CHECKPOINTS:]
        is_stalled = min(state.dev_losses[-_MAX_STALLED_VALIDATIONS:]) > state.best_dev_losses[0]
        has_fixed_schedule = plan.updates or plan.halve_after
        if is_stalled and not has_fixed_schedule and not state.min_schedule_increment:
            cooldown_updates = _COOLDOWN_FRACTION * state.update_count
            state.min_schedule_increment = (1 - state.schedule_fraction) / cooldown_updates
        return loss

    def _average_best_weights(self) -> TrainedNetwork:
        """Return the mean of the k best weights, for the k that minimizes the dev loss."""
        best_weights = self._best_weights
        candidates = [(self._state.best_dev_losses[0], best_weights[0])]
        for count in range(2, len(best_weights) + 1):
            mean_weights = {
                path: torch.stack([weights[path] for weights in best_weights[:count]]).mean(0)
                for path in best_weights[0]
            }
            self._step.load_weights(mean_weights)
            candidates.append((self._compute_dev_loss(), mean_weights))
        dev_loss, weights = min(candidates, key=lambda candidate: candidate[0])
        return TrainedNetwork(self._plan, weights, dev_loss, self._state)
