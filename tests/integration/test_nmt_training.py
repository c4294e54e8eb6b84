"""Training of tiny networks on synthetic tasks."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from support.networks import (
    CONFIG,
    CPU,
    CPU_FLOAT32,
    HINTED_CONFIG,
    WORD_IDS,
    FakeGraphCapturer,
    build_reversal_task,
    build_sources,
    generate_rows,
    parametrize_config,
    parametrize_device,
)

from hybridmt.nmt.backend.device import DeviceConfig
from hybridmt.nmt.backend.distributed import ProcessGroup
from hybridmt.nmt.backend.trainer import Trainer
from hybridmt.nmt.backend.training_step import TrainingStep
from hybridmt.nmt.dataset import ParallelDataset, RaggedArray
from hybridmt.nmt.engine import load_engine, resolve_plan, train_network
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.training_plan import TrainingPlan
from hybridmt.nmt.vocabulary import PLACEHOLDER_IDS

TRANSFORMER_PLAN = TrainingPlan(CONFIG, epochs=12, batch_tokens=256, dropout=0, learning_rate=1e-2)
LSTM_PLAN = replace(TRANSFORMER_PLAN, config=replace(CONFIG, arch="lstm", decoder_layers=1))
SGD_PLAN = replace(
    LSTM_PLAN,
    optimizer="sgd",
    epochs=20,
    learning_rate=0.3,
    clip_norm=5,
    halve_after=17,
    weight_decay=0,
)


def train_engine(directory, plan, training_pairs, dev_pairs, device):
    """Return the result of training, and an engine that was loaded from the saved network."""
    network_path = directory / "network"
    result = train_network(
        plan,
        training_pairs,
        dev_pairs,
        network_path=network_path,
        checkpoint_path=directory / "checkpoint",
        seed=1,
        device=device,
    )
    return result, load_engine(network_path, device)


@parametrize_device
@pytest.mark.parametrize(
    "plan", [TRANSFORMER_PLAN, LSTM_PLAN, SGD_PLAN], ids=["transformer", "lstm", "sgd"]
)
def test_network_learns_to_reverse_sequences(tmp_path, plan, device):
    result, engine = train_engine(
        tmp_path, plan, build_reversal_task(2000), build_reversal_task(50), device
    )
    test_rows = generate_rows(2100, 6)[-100:]
    outputs = engine.search_batch(build_sources(test_rows), SearchOptions())
    correct_count = sum(
        output.token_ids == row[::-1] for row, output in zip(test_rows, outputs, strict=True)
    )
    assert correct_count >= 90
    assert result.dev_loss <= min(result.state.dev_losses)


def build_copy_task(pair_count, seed):
    """Return drafts, and pairs in which only the hints reveal the target, which is the draft."""
    rows = generate_rows(pair_count, 7, [3, 4, *WORD_IDS], seed)
    drafts = [list(dict.fromkeys(row)) for row in rows]
    sources = build_sources([[WORD_IDS.stop]] * pair_count, drafts)
    return drafts, ParallelDataset(sources, RaggedArray.from_rows_with_eos(drafts))


@parametrize_device
def test_network_learns_to_copy_hints_in_40_updates(tmp_path, device):
    _, training_pairs = build_copy_task(1000, seed=1)
    expected, dev_pairs = build_copy_task(50, seed=2)
    plan = TrainingPlan(HINTED_CONFIG, epochs=1, batch_tokens=256, dropout=0, updates=40)
    result, engine = train_engine(tmp_path, plan, training_pairs, dev_pairs, device)
    outputs = engine.search_batch(dev_pairs.source, SearchOptions(placeholder_ids=PLACEHOLDER_IDS))
    assert result.state.update_count == 40
    assert [output.token_ids for output in outputs] == expected


@parametrize_device
@pytest.mark.parametrize("config", [CONFIG, HINTED_CONFIG], ids=["plain", "hints"])
def test_graph_updates_match_eager_updates(config, device):
    plan = TrainingPlan(config, epochs=1, batch_tokens=64, dropout=0, optimizer="sgd")
    pairs = build_reversal_task(40, config.uses_hints)
    graph_device = DeviceConfig(torch.device(device), torch.float32)
    eager_step = TrainingStep(plan, pairs, 1, CPU_FLOAT32, ProcessGroup())
    graph_step = TrainingStep(plan, pairs, 1, graph_device, ProcessGroup())
    if device == "cpu":
        graph_step.enable_graphs(FakeGraphCapturer())
    batches = np.split(np.arange(40), 2) * 3  # each shape is run eagerly, captured and replayed
    for update_number, indices in enumerate(batches, 1):
        for step in (eager_step, graph_step):
            step.train_batch(np.roll(indices, update_number), 0.05, update_number)
    torch.testing.assert_close(
        graph_step.optimizer.copy_weights(), eager_step.optimizer.copy_weights(), atol=1e-4, rtol=0
    )


def create_trainer(plan, checkpoint_path, dtype=torch.float32):
    training_pairs = build_reversal_task(100, plan.config.uses_hints)
    dev_pairs = build_reversal_task(10, plan.config.uses_hints)
    return Trainer(plan, training_pairs, dev_pairs, DeviceConfig(CPU, dtype), checkpoint_path, 1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@parametrize_config
def test_resumed_run_matches_uninterrupted_run(tmp_path, config, dtype):
    plan = TrainingPlan(config, epochs=2, batch_tokens=128, dropout=0.1, samples=2)
    interrupted_trainer = create_trainer(plan, tmp_path / "interrupted", dtype)

    def interrupt_training(fraction, status):
        if fraction > 0.6:
            interrupted_trainer.write_checkpoint()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted_trainer.run_training(report_progress=interrupt_training)
    resumed = create_trainer(plan, tmp_path / "interrupted", dtype).run_training()
    expected = create_trainer(plan, tmp_path / "uninterrupted", dtype).run_training()
    torch.testing.assert_close(resumed.weights, expected.weights, atol=0, rtol=0)


def test_checkpoint_plan_overrides_requested_plan(tmp_path):
    checkpoint_path = tmp_path / "checkpoint"
    stored_plan = replace(TRANSFORMER_PLAN, updates=2)
    assert resolve_plan(LSTM_PLAN, checkpoint_path) == LSTM_PLAN
    create_trainer(stored_plan, checkpoint_path).write_checkpoint()
    assert resolve_plan(LSTM_PLAN, checkpoint_path) == stored_plan
    assert create_trainer(LSTM_PLAN, checkpoint_path).run_training().plan == stored_plan


def test_schedule_completes_within_time_budget(tmp_path, monkeypatch):
    monkeypatch.setattr("hybridmt.nmt.backend.trainer.monotonic", itertools.count().__next__)
    plan = TrainingPlan(CONFIG, epochs=1000, batch_tokens=128, dropout=0)
    fractions = []
    trainer = create_trainer(plan, tmp_path / "checkpoint")
    trained = trainer.run_training(60, lambda fraction, _: fractions.append(fraction))
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert trained.state.elapsed_seconds < 65
