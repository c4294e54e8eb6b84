"""Training from end to end: small corpora, resuming, settings and mistakes."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from support.torchrun import run_under_torchrun
from support.toy import CORPUS_SYSTEMS, generate_toy_pairs, write_parallel_files
from support.training import TaskRecorder

import hybridmt
from hybridmt.pipeline.model_directory import open_model_directory

SMT_ONLY = hybridmt.TrainSettings(systems=("smt",))


def get_network_size(model, system):
    record = model.training(system)
    return record["arch"], record["encoder_layers"], record["width"], record["updates"]


def test_training_again_reuses_every_stage_and_retains_other_systems(
    run_cli, corpus_paths, model_directory, tmp_path
):
    directory = shutil.copytree(model_directory, tmp_path / "model")
    result = run_cli("train", *corpus_paths, "--model", directory, "--systems", "smt")
    assert "skipped 1 with a blank side" in result.stderr
    assert "done in" not in result.stderr
    assert (directory / "model.json").read_text() == (model_directory / "model.json").read_text()


def test_interrupted_run_leaves_the_old_model_and_resumes(model_directory, tmp_path):
    directory = shutil.copytree(model_directory, tmp_path / "model")
    paths = write_parallel_files(tmp_path, "other", generate_toy_pairs(150, 5))
    options = {"directory": directory, "settings": SMT_ONLY, "overwrite": True}
    with pytest.raises(KeyboardInterrupt):
        hybridmt.train(*paths, progress=TaskRecorder("Tuning"), **options)
    with hybridmt.load(directory) as old_model:
        assert old_model.translate(["Rohr"], "placeholder")
    recorder = TaskRecorder()
    assert list(hybridmt.train(*paths, progress=recorder, **options).systems) == ["smt"]
    assert recorder.task_names[0] == "Tuning"
    assert not list(directory.glob("placeholder*"))


def test_four_lines_train_all_systems(tmp_path):
    pairs = [("Ein Rohr", "A pipe"), ("Ein Ventil", "A valve"), ("Rohr", "Pipe"), ("Ja", "Yes")]
    settings = hybridmt.TrainSettings(CORPUS_SYSTEMS, epochs=2)
    paths = write_parallel_files(tmp_path, "a", pairs)
    model = hybridmt.train(*paths, tmp_path / "m", settings=settings)
    assert str(model.translate(["Ein Ventil"], "smt")[0]) == "A valve"
    assert "valve" in str(model.translate(["Ein Ventil"], "placeholder")[0]).lower()
    assert str(model.translate(["Ein Ventil"])[0]) == "A valve"


def test_score_on_the_training_data_is_labeled(run_cli, tmp_path):
    paths = write_parallel_files(tmp_path, "a", generate_toy_pairs(20, 1))
    result = run_cli("train", *paths, "--model", tmp_path / "m", "--systems", "smt")
    assert "dev BLEU is measured on the training data" in result.stderr


def test_user_links_and_tokens_stay_as_they_are(run_cli, tmp_path):
    paths = write_parallel_files(tmp_path, "a", [("A < b", "Y < X"), ("", "lost"), ("c", "Z.z")])
    (tmp_path / "links").write_text("0-2 1-1 2-0\n\n0-0\n")
    options = "--alignment", tmp_path / "links", "--systems", "smt", "--selection", "paper"
    assert run_cli("train", *paths, "--model", tmp_path / "m", *options).status == 0
    result = run_cli("translate", "--model", tmp_path / "m", stdin="b\nc\n<\n")
    assert result.stdout == "Y\nZ.z\n<\n"


def test_phrase_based_training_and_translation_import_no_torch(tmp_path):
    code = (
        "import sys, hybridmt; settings = hybridmt.TrainSettings(systems=('smt',));"
        "hybridmt.train(*sys.argv[1:], settings=settings).translate(['Rohr']);"
        "print('torch' in sys.modules)"
    )
    paths = write_parallel_files(tmp_path, "a", generate_toy_pairs(20, 1))
    command = [sys.executable, "-c", code, *paths, tmp_path / "m"]
    assert subprocess.check_output(command, text=True) == "False\n"


def test_added_system_inherits_the_recorded_settings(run_cli, tmp_path):
    paths = write_parallel_files(tmp_path, "a", generate_toy_pairs(60, 1))
    directory = tmp_path / "m"
    (tmp_path / "codes").write_text("\ufeff#version: 0.2\r\nd a\r\nda s</w>\r\n\r\n")
    (tmp_path / "c.toml").write_text(
        '\ufeffsystems = ["nmt"]\r\nbpe_codes = "codes"\nepochs = 9\n[terms]\nstop_words = 2\n'
        '[network]\narch = "lstm"\nwidth = 32\n'
    )

    def train(*options):
        return run_cli("train", *paths, "--model", directory, *options)

    assert train("--config", tmp_path / "c.toml", "--epochs", 2).status == 0
    recorded = hybridmt.read_settings(directory / "settings.toml")
    assert (recorded.epochs, recorded.terms.stop_words, recorded.network.width) == (2, 2, 32)
    assert re.search(r"take up to about \d+ seconds", train("--systems", "bpe").stderr)
    model = hybridmt.load(directory)
    assert set(model.systems) == {"nmt", "bpe"}
    assert get_network_size(model, "bpe") == get_network_size(model, "nmt")
    assert "done in" not in train("--systems", "bpe").stderr
    model.export(tmp_path / "out")
    assert (tmp_path / "out/bpe.codes").read_text() == "#version: 0.2\nd a\nda s</w>\n"
    shutil.copy(directory / "settings.toml", tmp_path)
    assert "done in" not in train("--config", tmp_path / "settings.toml").stderr


def test_paper_preset_trains_the_papers_network(run_cli, tmp_path):
    options = "--preset", "paper", "--systems", "placeholder", "--updates", 1
    paths = write_parallel_files(tmp_path, "a", [("Rohr", "Pipe"), ("Ja", "Yes")])
    assert run_cli("train", *paths, "--model", tmp_path / "m", *options).status == 0
    assert get_network_size(hybridmt.load(tmp_path / "m"), "placeholder") == ("lstm", 3, 512, 1)
    (record_path,) = (tmp_path / "m").glob("placeholder-*/training.json")
    plan = json.loads(record_path.read_text())["plan"]
    keys = "batch_sentences", "init_range", "optimizer", "learning_rate", "epochs", "clip_norm"
    assert [plan[key] for key in keys] == [128, 0.06, "sgd", 1, 10, 5]


def test_training_under_torchrun_learns_what_one_process_does(run_cli, tmp_path):
    (tmp_path / "c.toml").write_text("[network]\nwidth = 32\nupdates = 30\ndropout = 0\n")
    paths = write_parallel_files(tmp_path, "a", generate_toy_pairs(100, 1))
    options = *paths, "--config", tmp_path / "c.toml", "--systems", "posunk,nmt", "--device", "cpu"
    run_under_torchrun("train", *options, "--model", tmp_path / "two")
    assert run_cli("train", *options, "--model", tmp_path / "one").status == 0
    single_losses, distributed_losses = (
        json.loads(next((tmp_path / name).glob("nmt-*/training.json")).read_text())["losses"]
        for name in ("one", "two")
    )
    assert distributed_losses == pytest.approx(single_losses, rel=0.05)
    assert distributed_losses[-1] < 0.6 * distributed_losses[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("long.de a.en", "has 2 lines but"),
        ("plain a.en", "--langs"),
        ("missing.de a.en", "missing.de"),
        ("a.de a.en --systems rbmt", "no system 'rbmt'"),
        ("a.de a.en --minutes 0", "--minutes"),
        ("a.de a.en --device tpu", "no device"),
        ("a.de a.en --bpe-codes long.de", "long.de, line 1"),
    ],
)
def test_mistake_gets_one_sentence_and_creates_nothing(
    run_cli, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    write_parallel_files(tmp_path, "a", [("a", "b")])
    (tmp_path / "long.de").write_text("a\nb\n")
    (tmp_path / "plain").write_text("a\n")
    result = run_cli("train", *arguments.split(), "--model", "new")
    assert result.status == 1
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert not (tmp_path / "new").exists()


def test_two_runs_cannot_write_one_directory(run_cli, corpus_paths, tmp_path):
    with open_model_directory(tmp_path):
        assert "another run" in run_cli("train", *corpus_paths, "--model", tmp_path).stderr
