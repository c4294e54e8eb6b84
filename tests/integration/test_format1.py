"""Artifacts that were stored in format version 1 open whole."""

import json
import shutil

import pytest
from support.paths import DATA_DIRECTORY

import hybridmt

FIXTURE = DATA_DIRECTORY / "format1"
MODEL = FIXTURE / "model"
EXPECTED_TRANSLATIONS = json.loads((FIXTURE / "translations.json").read_text("utf-8"))


@pytest.mark.parametrize("system", EXPECTED_TRANSLATIONS)
def test_model_gives_the_recorded_translations(run_cli, system):
    result = run_cli(
        "translate", "--model", MODEL, "--system", system, "--jsonl", "-i", FIXTURE / "test.de"
    )
    assert list(map(json.loads, result.stdout.splitlines())) == EXPECTED_TRANSLATIONS[system]


def test_model_reports_its_systems_and_training():
    model = hybridmt.load(MODEL)
    assert len(model.systems) == 7
    assert model.languages == ["de", "en"]
    assert model.training("hybrid") == {
        "symbols": 163,
        "outputs": 147,
        "encoder_layers": 1,
        "decoder_layers": 1,
        "width": 32,
        "expansion": 4,
        "arch": "transformer",
        "hinted": True,
        "pairs_seen": 9779,
        "updates": 400,
        "seconds": 18,
    }


def test_term_file_restores_terms(run_cli):
    engine_output = "<T2> <T1>\nthe <T1>\n<T1> <T2>\nthe pump\n"
    result = run_cli(
        "restore", "--model", MODEL, "--terms", FIXTURE / "terms.jsonl", stdin=engine_output
    )
    assert result.stdout == "Z77 flange\nThe Handle\nX123 sealing\nThe pump\n"


def test_mark_writes_the_recorded_term_file(run_cli, tmp_path):
    options = "--glossary", FIXTURE / "glossary.tsv", "-i", FIXTURE / "test.de"
    run_cli("mark", "--model", MODEL, "--terms", tmp_path / "terms.jsonl", *options)
    assert (tmp_path / "terms.jsonl").read_bytes() == (FIXTURE / "terms.jsonl").read_bytes()


def test_saved_index_gives_entropies(run_cli):
    result = run_cli("entropy", FIXTURE / "index", stdin="hier das\n")
    assert result.stdout == "hier das\t4\t2.000000\t2.000000\n"


def test_judging_key_scores_its_sheet(tmp_path):
    header, *rows = (FIXTURE / "sheet.tsv").read_text("utf-8").splitlines()
    judged_rows = [row + ("1" if "<unk>" in row else "5") for row in rows]
    (tmp_path / "sheet.tsv").write_text("\n".join([header, *judged_rows]), "utf-8")
    systems = hybridmt.tally(FIXTURE / "judging.key", [tmp_path / "sheet.tsv"])["systems"]
    assert (systems["smt"]["score"], systems["nmt"]["score"]) == (5, 3)


def test_training_again_reuses_every_stage_but_the_scores(run_cli, tmp_path):
    directory = shutil.copytree(MODEL, tmp_path / "model")
    options = "--model", directory, "--config", MODEL / "settings.toml"
    assert run_cli("train", FIXTURE / "train.de", FIXTURE / "train.en", *options).status == 0
    for stage in MODEL.iterdir():
        if stage.is_dir() and "-score-" not in stage.name:
            checksums = (directory / stage.name / "checksums.json").read_bytes()
            assert checksums == (stage / "checksums.json").read_bytes()
