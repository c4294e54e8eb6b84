"""The systems `pretrained` and `base`, through training, the command line and the API."""

import json
import shutil

import pytest
from distributed import LocalCluster
from support.base_models import write_base_model
from support.torchrun import run_under_torchrun
from support.toy import generate_toy_pairs, write_parallel_files

import hybridmt
from hybridmt.nmt import pretrained_engine
from hybridmt.nmt.backend import trainer

RUNTIME = hybridmt.Runtime(threads=1)
SOURCE = "Das Ventil hier das Rohr prüft."


@pytest.fixture(scope="module")
def base_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("base")
    write_base_model("marian", directory)
    return directory


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    pairs = [pair for pair in generate_toy_pairs(600, 1) if not any(map(str.isdigit, pair[0]))]
    return write_parallel_files(tmp_path_factory.mktemp("corpus"), "train", pairs)


def train_model(paths, directory, base_directory, updates, **options):
    network = hybridmt.NetworkSettings(
        updates=updates, learning_rate=0.15, dropout=0.0, batch_tokens=256
    )
    settings = hybridmt.TrainSettings(("smt",), base=str(base_directory), network=network)
    return hybridmt.train(*paths, directory, settings=settings, runtime=RUNTIME, **options)


@pytest.fixture(scope="module")
def model(paths, base_directory, tmp_path_factory):
    """A fine-tuned model, whose base no longer exists where it was read."""
    base_copy = shutil.copytree(base_directory, tmp_path_factory.mktemp("copy") / "base")
    model = train_model(paths, tmp_path_factory.mktemp("model"), base_copy, 250)
    shutil.rmtree(base_copy)
    return model


def test_fine_tuning_learns_the_corpus_and_leaves_the_base(model):
    assert model.systems["pretrained"] > 60 > 5 > model.systems["base"]
    assert model.training("pretrained")["updates"] == 250
    assert model.training("base") == {}


def test_terms_and_spans_outside_the_vocabulary_are_guaranteed(model):
    glossary = hybridmt.Glossary([("Rohr", "düct™")])
    lines = [SOURCE, "Das {name} hier 0,5 mm prüft.", "Das 阀门 hier das Hebel prüft."]
    results = model.translate(lines, "pretrained", glossary=glossary)
    for result, texts in zip(results, (["düct™"], ["{name}", "0.5 mm"], ["阀门"]), strict=True):
        for text in texts:
            assert result.translation.count(text) == 1, result
        for term in result.terms:
            assert result.translation[slice(*term.target_span)] == term.target


def test_line_beyond_the_networks_positions_is_translated_whole(model):
    codes = [f"({number})" for number in range(100, 160)]
    line = " ".join(f"Ventilrohrhebelpumpenkessel {code}" for code in codes)
    (result,) = model.translate([line], "pretrained", speed="fast")
    assert [code for code in codes if code not in result.translation] == []


def test_compare_shows_the_untouched_base(model, tmp_path):
    test_paths = write_parallel_files(tmp_path, "test", list(generate_toy_pairs(3, 5)))
    assert list(hybridmt.compare(model, *test_paths)["systems"]) == ["smt", "base", "pretrained"]


def test_cluster_gives_the_output_of_one_process(model, run_cli, tmp_path):
    (tmp_path / "terms.tsv").write_text("Rohr\tdüct™\n", encoding="utf-8")
    text = f"{SOURCE}\n\nDas {{name}} hier 0,5 mm prüft.\n" * 2
    command = "translate", "--model", model.directory, "--system", "pretrained", "--jsonl"
    command += "--glossary", tmp_path / "terms.tsv", "--threads", 1, "--no-memory"
    expected = run_cli(*command, stdin=text).stdout
    assert "düct™" in json.loads(expected.splitlines()[0])["translation"]
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    # A worker thread receives the same serialized task as a process, without importing PyTorch.
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **addresses) as cluster:
        result = run_cli(*command, "--scheduler", cluster.scheduler_address, stdin=text)
    assert result.stdout == expected


def test_other_training_keeps_the_adapted_network_unless_told(
    model, paths, base_directory, tmp_path
):
    directory = shutil.copytree(model.directory, tmp_path / "copy")
    with pytest.raises(hybridmt.InputError, match="trained network pretrained"):
        train_model(paths, directory, base_directory, 3)
    settings = hybridmt.TrainSettings(("smt-markup",))
    retrained = hybridmt.train(*paths, directory, settings=settings, runtime=RUNTIME)
    assert retrained.systems["pretrained"] == model.systems["pretrained"]


def test_interrupted_fine_tuning_resumes_to_the_same_weights(
    model, paths, base_directory, tmp_path, monkeypatch
):
    directories = [shutil.copytree(model.directory, tmp_path / name) for name in "ab"]
    monkeypatch.setattr(trainer, "_CHECKPOINT_INTERVAL_SECONDS", 0)
    fine_tune = pretrained_engine.fine_tune_network
    fractions = []

    def fine_tune_until_half(*arguments, report_progress, **options):
        def interrupt_once(fraction, _):
            fractions.append(fraction)
            if len(fractions) == 3:
                raise KeyboardInterrupt

        return fine_tune(*arguments, report_progress=interrupt_once, **options)

    monkeypatch.setattr(pretrained_engine, "fine_tune_network", fine_tune_until_half)
    monkeypatch.setattr("hybridmt.pipeline.stages.pretrained_score._WEIGHT_FACTORS", {})
    with pytest.raises(KeyboardInterrupt):
        train_model(paths, directories[0], base_directory, 6, overwrite=True)
    weights = []
    for directory in directories:
        resources = train_model(paths, directory, base_directory, 6, overwrite=True).resources
        weights.append(
            (resources.get_stage_path("pretrained") / "network.safetensors").read_bytes()
        )
    assert len(fractions) == 12
    assert weights[0] == weights[1]


def test_two_processes_learn_what_one_does(model, paths, base_directory, tmp_path):
    directories = [shutil.copytree(model.directory, tmp_path / name) for name in "ab"]
    config_path = tmp_path / "settings.toml"
    config_path.write_text("network = {learning_rate = 0.15, dropout = 0.0, batch_tokens = 256}")
    options = (
        f"--systems base,pretrained --updates 6 --threads 1 --overwrite --config {config_path}"
    )
    arguments = ["train", *paths, "--base", base_directory, *options.split(), "--model"]
    run_under_torchrun(*arguments, directories[0])
    train_model(paths, directories[1], base_directory, 6, overwrite=True)
    stages = (hybridmt.load(path).resources.get_stage_path("pretrained") for path in directories)
    first, second = (
        json.loads((stage / "training.json").read_text())["losses"] for stage in stages
    )
    assert first == pytest.approx(second, rel=0.01)
    assert first[-1] < first[0]


def test_base_translates_without_training(run_cli, base_directory, tmp_path):
    (tmp_path / "terms.tsv").write_text("Rohr\tduct\n")
    options = "--base", base_directory, "--langs", "de", "en", "--glossary", tmp_path / "terms.tsv"
    result = run_cli("translate", *options, "--jsonl", "--speed", "fast", stdin=SOURCE)
    terms = json.loads(result.stdout)["terms"]
    assert [(term["source"], term["origin"]) for term in terms] == [("Rohr", "glossary")]


@pytest.mark.parametrize(
    ("config", "languages", "message"),
    [
        ({}, ["fr", "en"], "but not fr-en"),
        ({"model_type": "gpt2"}, ["de", "en"], "of the type 'gpt2'"),
        ({"model_type": "own", "auto_map": {"AutoConfig": "code.Own"}}, ["de", "en"], "be loaded"),
    ],
    ids=["language", "family", "own code"],
)
def test_unusable_base_is_refused(base_directory, tmp_path, config, languages, message):
    directory = shutil.copytree(base_directory, tmp_path / "base")
    (directory / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config_path = directory / "config.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_text()) | config))
    with pytest.raises(hybridmt.InputError, match=message):
        hybridmt.load_base(str(directory), languages, RUNTIME)
    assert not (tmp_path / "ran").exists()


def test_real_t5_uses_a_glossary_term():
    try:
        model = hybridmt.load_base("google-t5/t5-small", ["en", "de"], RUNTIME)
    except hybridmt.InputError as error:
        pytest.skip(f"needs the Hugging Face hub: {error}")
    glossary = hybridmt.Glossary([("plate", "Trägerplatte")])
    results = model.translate(
        ["The plate is not 0.5 mm thick.", "Open the valve."], glossary=glossary
    )
    assert results[0].translation.startswith("Die Trägerplatte ist nicht 0,5 mm")
    assert results[1].translation == "Öffnen Sie das Ventil."
