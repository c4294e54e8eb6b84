"""Fixtures that all tests share."""

import io
import lzma
import shutil
from collections import namedtuple
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from support.paths import SHARED_DIRECTORY
from support.toy import CORPUS_SYSTEMS, RARE, generate_toy_pairs, write_parallel_files

import hybridmt
from hybridmt.cli.main import main

CommandResult = namedtuple("CommandResult", "status stdout stderr")


@pytest.fixture(scope="session")
def moses_reference(tmp_path_factory):
    """The directory of real Moses's results on a corpus of manuals, decompressed."""
    source_directory = SHARED_DIRECTORY / "moses-reference"
    if not source_directory.is_dir():
        pytest.skip("needs ../shared/moses-reference")
    directory = tmp_path_factory.mktemp("reference")
    for source_path in filter(Path.is_file, source_directory.rglob("*")):
        path = directory / source_path.relative_to(source_directory)
        path.parent.mkdir(exist_ok=True)
        if path.suffix == ".xz":
            path.with_suffix("").write_bytes(lzma.decompress(source_path.read_bytes()))
        else:
            path.write_bytes(source_path.read_bytes())
    return directory


@pytest.fixture(autouse=True, scope="session")
def cache_directory(tmp_path_factory):
    """A private HYBRIDMT_CACHE, so that tests leave the user's cache alone."""
    directory = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HYBRIDMT_CACHE", str(directory))
        yield directory


@pytest.fixture
def run_cli(capfd, monkeypatch):
    """A function that runs the command line in this process and returns a `CommandResult`."""

    def run_command(*arguments, stdin=""):
        stdin_bytes = stdin if isinstance(stdin, bytes) else stdin.encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin_bytes)))
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        return CommandResult(status, *capfd.readouterr())

    return run_command


@pytest.fixture(autouse=True, scope="session")
def single_torch_thread():
    """Run networks on one thread and train them in float32.

    The networks here are tiny, so more threads only wait for each other. With one precision, a
    toy model is much the same on every CPU.
    """
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hybridmt.nmt.backend.threads.MAX_THREADS", 1)
        for feature in ("avx512_bf16", "amx_tile"):
            patch.setattr(f"torch.cpu._is_{feature}_supported", lambda: False)
        yield


@pytest.fixture(autouse=True, scope="session")
def no_forking():
    """Translate without forks, as under xdist, whose threads rule them out."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hybridmt.translation.executors.can_fork", lambda: False)
        yield


@pytest.fixture(scope="session")
def corpus_paths(tmp_path_factory):
    """The source and target files of a toy corpus with one blank pair and two rare nouns."""
    rare_pairs = [
        (f"Das {source} hier das Rohr prüft.", f"The {target} here checks the pipe.")
        for source, target in RARE.items()
    ]
    pairs = [("", "Blank."), *generate_toy_pairs(700, 1), *rare_pairs]
    return write_parallel_files(tmp_path_factory.mktemp("corpus"), "train", pairs)


@pytest.fixture(scope="session")
def model_directory(corpus_paths, tmp_path_factory, single_torch_thread, worker_id):
    """A copy of a model with all systems, which is trained once for all test processes."""
    run_directory = tmp_path_factory.getbasetemp()
    if worker_id != "master":
        run_directory = run_directory.parent
    trained_directory = run_directory / "trained-model"
    with FileLock(run_directory / "trained-model.lock"):
        if not (trained_directory / "model.json").exists():
            settings = hybridmt.TrainSettings(CORPUS_SYSTEMS, epochs=9)
            hybridmt.train(*corpus_paths, trained_directory, settings=settings)
    return shutil.copytree(trained_directory, tmp_path_factory.mktemp("model") / "copy")


@pytest.fixture(scope="module")
def browser():
    """A headless Chromium, driven by Selenium."""
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--no-sandbox", "--disable-background-networking"):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver
