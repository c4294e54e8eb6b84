"""The engine respects its thread limit, and leaves the global state of its host unchanged."""

import os
import pickle
import random
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support.networks import (
    CONFIG,
    build_reversal_task,
    build_sources,
    create_random_network,
    generate_rows,
    parametrize_config,
    parametrize_device,
)

from hybridmt.nmt.engine import TensorEngine, detect_device, load_engine, train_network
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.training_plan import TrainingPlan

HOST_THREAD_COUNT = 3
TIMEOUT_SECONDS = 60
SOURCES = build_sources(generate_rows(12))


@pytest.fixture(autouse=True)
def host_thread_count(monkeypatch):
    """Give the host a thread count that differs from every limit in these tests."""
    monkeypatch.setattr("hybridmt.nmt.backend.threads.MAX_THREADS", 16)
    previous_count = torch.get_num_threads()
    torch.set_num_threads(HOST_THREAD_COUNT)
    yield
    torch.set_num_threads(previous_count)


@pytest.fixture
def small_search_batches(monkeypatch):
    monkeypatch.setattr("hybridmt.nmt.search.batches._MAX_CPU_SEARCH_TOKENS", 60)


def get_default_thread_count():
    """Return the count that a new thread of the host gets."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(torch.get_num_threads).result()


def get_global_state():
    return {
        "thread count": torch.get_num_threads(),
        "default thread count": get_default_thread_count(),
        "CPU generator": torch.get_rng_state().tolist(),
        "CUDA generators": [state.tolist() for state in torch.cuda.get_rng_state_all()],
        "NumPy generator": pickle.dumps(np.random.get_state()),  # noqa: NPY002
        "Python generator": random.getstate(),
        "grad mode": (torch.is_grad_enabled(), torch.is_inference_mode_enabled()),
        "default dtype": torch.get_default_dtype(),
        "matmul precision": torch.get_float32_matmul_precision(),
        "warnings filters": list(warnings.filters),
        "environment": dict(os.environ),
    }


def train_briefly(directory, config=CONFIG, **arguments):
    """Make three updates with dropout, and return the path of the network."""
    directory.mkdir(exist_ok=True)
    pairs = build_reversal_task(20, config.uses_hints)
    train_network(
        TrainingPlan(config, epochs=1, batch_tokens=256, dropout=0.1, updates=3),
        pairs,
        pairs,
        network_path=directory / "network",
        checkpoint_path=directory / "checkpoint",
        seed=1,
        **{"device": "cpu", "threads": 1, **arguments},
    )
    return directory / "network"


@parametrize_device
@parametrize_config
def test_entry_points_leave_global_state_unchanged(tmp_path, config, device):
    # On first use PyTorch imports modules, which register their own warnings filters.
    train_briefly(tmp_path / "warm-up", config, device=device)
    torch.manual_seed(1234)
    pairs = build_reversal_task(5, config.uses_hints)
    expected = get_global_state()
    detect_device(device, threads=1)
    assert get_global_state() == expected
    network_path = train_briefly(tmp_path, config, device=device)
    assert get_global_state() == expected
    engine = load_engine(network_path, device, threads=1)
    assert get_global_state() == expected
    engine.search_batch(pairs.source, SearchOptions())
    assert get_global_state() == expected
    engine.score_pairs(pairs)
    assert get_global_state() == expected


def test_interrupted_training_leaves_global_state_unchanged(tmp_path):
    def interrupt_training(fraction, status):
        raise KeyboardInterrupt

    train_briefly(tmp_path / "warm-up")
    expected = get_global_state()
    with pytest.raises(KeyboardInterrupt):
        train_briefly(tmp_path, report_progress=interrupt_training)
    assert get_global_state() == expected


def test_progress_callback_draws_from_the_host_random_sequence(tmp_path):
    torch.manual_seed(7)
    expected = [torch.rand(()) for _ in range(3)]
    torch.manual_seed(7)
    samples = []
    train_briefly(tmp_path, report_progress=lambda *_: samples.append(torch.rand(())))
    assert samples == expected


def test_concurrent_training_runs_match_a_single_run(tmp_path):
    expected = train_briefly(tmp_path / "single").read_bytes()
    with ThreadPoolExecutor(2) as pool:
        paths = list(pool.map(train_briefly, [tmp_path / "first", tmp_path / "second"]))
    assert [path.read_bytes() for path in paths] == [expected, expected]


def create_observed_engine(threads, callback):
    """Return an engine that calls `callback` whenever it encodes a batch."""
    network = create_random_network(CONFIG)
    network.encoder_decoder.encoder_norm.register_forward_pre_hook(lambda *_: callback())
    return TensorEngine(network, threads)


def test_one_thread_computes_only_in_the_calling_thread(small_search_batches):
    observations = set()
    engine = create_observed_engine(
        1, lambda: observations.add((threading.get_ident(), torch.get_num_threads()))
    )
    engine.search_batch(SOURCES, SearchOptions())
    engine.score_pairs(build_reversal_task(5))
    assert observations == {(threading.get_ident(), 1)}


def test_training_respects_thread_limit(tmp_path):
    thread_counts = set()
    train_briefly(tmp_path, report_progress=lambda *_: thread_counts.add(torch.get_num_threads()))
    assert thread_counts == {1}


def test_concurrent_batches_divide_the_threads(small_search_batches):
    thread_counts = set()
    engine = create_observed_engine(2, lambda: thread_counts.add(torch.get_num_threads()))
    expected_state = get_global_state()
    engine.search_batch(SOURCES, SearchOptions())
    assert thread_counts == {1}
    assert get_global_state() == expected_state


def test_concurrent_batches_match_single_thread_results(small_search_batches):
    network = create_random_network(CONFIG)
    expected = TensorEngine(network, threads=1).search_batch(SOURCES, SearchOptions())
    assert TensorEngine(network, threads=2).search_batch(SOURCES, SearchOptions()) == expected


def test_host_thread_started_during_search_gets_the_host_thread_count():
    default_counts = set()
    engine = create_observed_engine(1, lambda: default_counts.add(get_default_thread_count()))
    engine.search_batch(SOURCES, SearchOptions())
    assert default_counts == {HOST_THREAD_COUNT}


def test_one_engine_serves_overlapping_host_threads_with_different_beams():
    all_options = [SearchOptions(beam_size) for beam_size in (1, 2, 5)]
    expected_results = [
        TensorEngine(create_random_network(CONFIG), 1).search_batch(SOURCES, options)
        for options in all_options
    ]
    barrier = threading.Barrier(len(all_options), timeout=TIMEOUT_SECONDS)

    def wait_for_other_threads():
        barrier.wait()

    engine = create_observed_engine(1, wait_for_other_threads)
    expected_state = get_global_state()

    def search_and_get_thread_count(options):
        return engine.search_batch(SOURCES, options), torch.get_num_threads()

    with ThreadPoolExecutor(len(all_options)) as pool:
        outcomes = list(pool.map(search_and_get_thread_count, all_options))
    assert outcomes == [(results, HOST_THREAD_COUNT) for results in expected_results]
    assert get_global_state() == expected_state


def test_speed_estimate_follows_thread_limit():
    one_thread = detect_device("cpu", threads=1)
    two_threads = detect_device("cpu", threads=2)
    assert two_threads.training_flops_per_second > one_thread.training_flops_per_second
    assert two_threads.search_flops_per_second > one_thread.search_flops_per_second


def test_imports_have_no_side_effects():
    script = """
import sys, warnings
import hybridmt.nmt.engine
assert "torch" not in sys.modules
import torch
expected_filters = list(warnings.filters)
import hybridmt.nmt.backend.trainer, hybridmt.nmt.backend.search
assert warnings.filters == expected_filters
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
