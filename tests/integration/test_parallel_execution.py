"""Worker processes, the GPU pipeline and a Dask cluster give what one process does."""

import json
import subprocess
import sys

import psutil
import pytest
from distributed import LocalCluster
from support.paths import STORED_MODEL_DIRECTORY
from support.toy import generate_toy_pairs

import hybridmt

GLOSSARY = hybridmt.Glossary([("Rohr", "tube")])
LINES = [line for source, _ in generate_toy_pairs(100, 3) for line in (source, "")]
OVERLONG_LINE = "a" * 200_001
PARALLELISM_THRESHOLDS = [
    "translation.executors._MIN_PARALLEL_BYTES",
    "api.model._MIN_PARALLEL_MARKING_BYTES",
    "api.model._MIN_PARALLEL_TOKENIZING_BYTES",
    "filters.moses.MIN_PARALLEL_BYTES",
    "filters.moses._MIN_PARALLEL_FILL_BYTES",
    "filters.oov_analysis._MIN_PARALLEL_WORDS",
]


@pytest.fixture(autouse=True)
def eager_parallelism(monkeypatch):
    for name in PARALLELISM_THRESHOLDS:
        monkeypatch.setattr(f"hybridmt.{name}", 1)


def load_model(threads):
    return hybridmt.load(STORED_MODEL_DIRECTORY, hybridmt.Runtime(threads=threads))


def list_workers(model):
    return [psutil.Process(pid) for pid in model._pool._pool._executor._processes]


def run_all_operations(model):
    with pytest.raises(hybridmt.InputError, match="200,000"):
        model.translate([*LINES, OVERLONG_LINE])
    tokens = model.tokenize(LINES)
    marked = model.mark(LINES)
    with model.filter() as moses_filter:
        with pytest.raises(hybridmt.InputError, match="line 201"):
            moses_filter.markup([*tokens, "<n>"])
        return [
            model.translate(LINES, "hybrid", glossary=GLOSSARY),
            model.restore(map(str, marked), marked),
            model.detokenize(tokens, LINES),
            moses_filter.markup(tokens, glossary=GLOSSARY),
            moses_filter.fill(tokens),
            hybridmt.analyze(moses_filter, tokens),
        ]


@pytest.mark.skipif(sys.platform != "linux", reason="forks only on Linux")
def test_forks_give_the_output_of_one_process_without_importing_pytorch():
    script = """
import json, os, sys, hybridmt
fork_events = []
os.register_at_fork(after_in_parent=lambda: fork_events.append(None))
model = hybridmt.load(sys.argv[1], hybridmt.Runtime("cpu", threads=2))
translations = model.translate(json.load(sys.stdin), "hybrid", use_model_memory=False)
print(json.dumps([len(fork_events), "torch" in sys.modules, list(map(str, translations))]))
"""
    lines = LINES * 2
    output = subprocess.check_output(
        [sys.executable, "-c", script, STORED_MODEL_DIRECTORY], input=json.dumps(lines), text=True
    )
    with hybridmt.load(STORED_MODEL_DIRECTORY, hybridmt.Runtime("cpu", threads=1)) as model:
        expected = list(map(str, model.translate(lines, "hybrid", use_model_memory=False)))
    assert json.loads(output) == [1, False, expected]


def test_workers_give_the_output_of_one_process():
    with load_model(1) as serial_model, load_model(2) as parallel_model:
        assert run_all_operations(parallel_model) == run_all_operations(serial_model)
        workers = list_workers(parallel_model)
        assert len(workers) == 2
    assert not any(worker.is_running() for worker in workers)


@pytest.mark.parametrize("system", ["hybrid", "placeholder"])
def test_gpu_pipeline_gives_the_same_output_from_workers_without_torch(monkeypatch, system):
    lines = [*LINES, *[""] * 30]
    options = {"glossary": GLOSSARY, "flow": "table"}
    expected = load_model(1).translate(lines, system, **options)
    monkeypatch.setattr("hybridmt.translation.executors._MAX_LINES_PER_JOB", 12)
    monkeypatch.setattr("hybridmt.systems.neural.NeuralSystem.uses_gpu", True)
    with load_model(2) as model:
        with pytest.raises(hybridmt.InputError, match="200,000"):
            model.translate([*lines, OVERLONG_LINE], system, flow="table")
        assert model.translate(lines, system, **options) == expected
        for worker in list_workers(model):
            assert not any("libtorch" in mapping.path for mapping in worker.memory_maps())


def test_cluster_gives_the_output_of_one_process(run_cli, tmp_path):
    (tmp_path / "glossary").write_text("Rohr\ttube\n")
    text = "".join(f"{line}\n" for line in LINES)
    options = "--model", STORED_MODEL_DIRECTORY, "--glossary", tmp_path / "glossary", "--threads", 1
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **addresses) as cluster:
        scheduler = "--scheduler", cluster.scheduler_address
        for command in (("translate", "--system", "smt", *options), ("markup", *options)):
            expected = run_cli(*command, stdin=text).stdout
            assert "tube" in expected
            assert run_cli(*command, *scheduler, stdin=text).stdout == expected
        assert "line 201" in run_cli("markup", *options, *scheduler, stdin=text + "<n>").stderr
