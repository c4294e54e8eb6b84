"""Translation with memories and updates, on a small phrase-based toy model."""

import io
import json
import re
import shlex
import shutil
import subprocess

import pytest
from support.paths import DATA_DIRECTORY, ROOT_DIRECTORY
from support.toy import generate_toy_pairs, write_parallel_files

import hybridmt
from hybridmt.pipeline.retention import RetentionPlan, allow_update_changes

RUNTIME = hybridmt.Runtime(threads=1)
SETTINGS = hybridmt.TrainSettings(("smt",), minutes=0.01)
STORED_PAIR = "Das Rohr ist nicht dicht.", "The PIPE isn’t tight\u00a0!"
TMX = """<tmx version="1.4"><header srclang="de"/><body>
<tu><tuv xml:lang="de"><seg>Das <bpt i="1" x="1">[</bpt>Rohr<ept i="1">]</ept> hat <ph x="2">%</ph>
 und 5 Ventile.</seg></tuv><tuv xml:lang="en"><seg>5 valves and <ph x="2">%</ph> are on <bpt
 i="1" x="1">[</bpt>the pipe<ept i="1">]</ept>.</seg></tuv></tu>
<tu><tuv xml:lang="de"><seg>Hebel<ph type="lb" x="1">;</ph>Rohr</seg></tuv>
 <tuv xml:lang="en"><seg>Arm<ph type="lb" x="1">;</ph>Hose</seg></tuv></tu>
</body></tmx>"""
XLIFF = """<xliff version="1.2"><file source-language="de"><body>
<trans-unit id="1"><source>{}</source></trans-unit></body></file></xliff>"""


@pytest.fixture(scope="module")
def trained_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("memory")
    pairs = [(STORED_PAIR[0], "An older translation."), *generate_toy_pairs(60, 1), STORED_PAIR]
    paths = write_parallel_files(directory, "train", pairs)
    hybridmt.train(*paths, directory / "m", settings=SETTINGS, runtime=RUNTIME).close()
    return directory


@pytest.fixture
def model(trained_directory, tmp_path, monkeypatch):
    """A copy of the model, in the directory m of the working directory, beside its corpus."""
    shutil.copytree(trained_directory, tmp_path, dirs_exist_ok=True)
    (tmp_path / "memory.tmx").write_text(TMX)
    monkeypatch.chdir(tmp_path)
    with hybridmt.load("m", RUNTIME) as model:
        yield model


def translate_line(model, line, **options):
    """Return the translation of `line`, and the kind and origin of its match."""
    (result,) = model.translate([line], **options)
    for term in result.terms:
        assert line[slice(*term.source_span)] == term.source
        assert result.translation[slice(*term.target_span)] == term.target
    match = result.match
    return result.translation, match and match.kind, match and match.origin


def test_corpus_is_the_default_memory(model):
    source, target = STORED_PAIR
    assert translate_line(model, source) == (target, "exact", "corpus")
    assert translate_line(model, f" {source.replace(' ', '  ')}")[:2] == (f" {target}", "exact")
    assert translate_line(model, f"• {source}")[:2] == (f"• {target}", "adapted")
    assert translate_line(model, source, use_model_memory=False)[1] is None


def test_match_that_differs_in_a_negation_is_not_returned(model):
    translation, kind, _ = translate_line(model, "Das Rohr ist dicht.")
    assert kind == "near"
    assert translation != STORED_PAIR[1]


def test_sentences_of_a_paragraph_are_matched_separately(model):
    translation, kind, _ = translate_line(model, f"{STORED_PAIR[0]} Hebel öffnet.")
    assert translation.startswith(f"{STORED_PAIR[1]} Lever")
    assert kind == "near"


def test_glossary_outranks_the_memory(model):
    model.update(pairs=[("Das Ventil hat 5 Stufen.", "It’s 5 stages for a valve.")])
    glossary = hybridmt.Glossary({"Ventil": "outlet", "Düse": "nozzle"})
    for line, expected in [
        ("Das Ventil hat 5 Stufen.", "It’s 5 stages for an outlet."),
        ("Das  Düse hat 7 Stufen.", "It’s 7 stages for a nozzle."),
    ]:
        assert translate_line(model, line, glossary=glossary) == (expected, "adapted", "update 1")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_files_as_windows_saves_them_are_a_memory(model, tmp_path, encoding):
    (tmp_path / "tm.de").write_bytes("\r\nTu\u0308r\u00a0auf ".encode(encoding))
    (tmp_path / "tm.en").write_bytes("Blank\r\nOpen up\r\n".encode(encoding))
    options = {"memories": ["tm.de", "tm.en"], "memory_encoding": encoding.removesuffix("-sig")}
    assert translate_line(model, "Tür auf", **options) == ("Open up", "exact", "tm.de")


def test_memory_file_outranks_updates_and_is_read_again_when_changed(model, tmp_path):
    model.update(pairs=[(STORED_PAIR[0], "Not updated.")])
    for target in ("Not first.", "Not second."):
        (tmp_path / "tm.tsv").write_text(f"{STORED_PAIR[0]}\t{target}\n")
        result = translate_line(model, STORED_PAIR[0], memories=["tm.tsv"])
        assert result == (target, "exact", "tm.tsv")


@pytest.mark.parametrize(
    ("source", "expected", "kind"),
    [
        (
            'Das <g id="a">Rohr</g> hat <x id="b"/> und 5 Ventile. ',
            '5 valves and <x id="b"/> are on <g id="a">the pipe</g>. ',
            "exact",
        ),
        (
            'Das <g id="a">Rohr</g> hat <x id="b"/> und 120 Ventile.',
            '120 valves and <x id="b"/> are on <g id="a">the pipe</g>.',
            "adapted",
        ),
        (
            'Das Rohr hat und <g id="a">5</g> Ventile.',
            '<g id="a">5</g> valves and are on',
            "adapted",
        ),
        ('Hebel<x id="a" ctype="lb"/>Rohr', 'Arm<x id="a" ctype="lb"/>Hose', "exact"),
    ],
)
def test_document_gets_stored_tags_and_reports_the_match(model, tmp_path, source, expected, kind):
    settings = hybridmt.FileSettings(format="xliff", memories=["memory.tmx"], report="report")
    output = io.BytesIO()
    document = io.BytesIO(XLIFF.format(source).encode())
    summary = hybridmt.translate_files(model, document, output, settings)
    assert re.search("<target[^>]*>(.*)</target>", output.getvalue().decode())[1].startswith(
        expected
    )
    assert summary.match_counts == {kind: 1}
    assert json.loads((tmp_path / "report").read_text())["match"]["kind"] == kind


def test_update_reaches_an_open_model_and_can_be_undone(model, run_cli, tmp_path):
    source, target = STORED_PAIR
    assert translate_line(model, source)[0] == target
    (tmp_path / "edits.tsv").write_text(f"{source}\tNot sealed.\nLeer\t\n")
    assert "Skipped 1: a side is blank" in run_cli("update", "--model", "m", "edits.tsv").stderr
    assert translate_line(model, source) == ("Not sealed.", "exact", "update 1")
    number, _, pair_count, path = run_cli("update", "--model", "m", "--list").stdout.split()
    assert (number, pair_count, path) == ("1", "1", str(tmp_path / "edits.tsv"))
    assert run_cli("update", "--model", "m", "--undo").status == 0
    assert translate_line(model, source)[0] == target


@pytest.mark.parametrize("system", ["smt", "hybrid"])
def test_new_term_of_an_update_is_used_in_another_sentence(tmp_path, system):
    with hybridmt.load(shutil.copytree(DATA_DIRECTORY / "format1/model", tmp_path / "m")) as model:
        model.update(pairs=[("Das Zahnrad hier das Rohr prüft.", "The cog here checks the pipe.")])
        (result,) = model.translate(["Das Hebel hier das Zahnrad öffnet."], system)
    assert re.findall(r"\bcog\b", result.translation) == ["cog"]
    assert ("Zahnrad", "cog", "memory") in [(t.source, t.target, t.origin) for t in result.terms]


def test_near_match_supplies_its_wording(model):
    model.update(pairs=[("Das Rohr klemmt seit Montag.", "The pipe is stuck since Monday.")])
    result = translate_line(model, "Das Ventil klemmt seit Montag.")
    assert result[1:] == ("near", "update 1")
    assert result[0] == "The valve is stuck since Monday."


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train.en", "train.de"], "specify train.de before train.en"),
        (["memory.tmx", "reversed.tsv"], "seems to go from en to de"),
        (["train.de", "short.en"], "62"),
        (["train.de"], "has no paired file"),
        (["blank.tsv"], "blank.tsv"),
        ([], "specify either the files"),
    ],
)
def test_invalid_update_adds_nothing(model, run_cli, tmp_path, names, message):
    (tmp_path / "reversed.tsv").write_text("The pipe here.\tDas Rohr hier.\n")
    (tmp_path / "short.en").write_text("One line.\n")
    (tmp_path / "blank.tsv").write_text("Das Rohr\t\n")
    result = run_cli("update", "--model", "m", *names)
    assert result.status == 1
    assert message in result.stderr
    assert model.list_updates() == []


def test_update_makes_the_outputs_of_a_directory_out_of_date(model, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("Das Rohr\n")
    hybridmt.translate_files(model, "in", "out")
    assert hybridmt.translate_files(model, "in", "out").resumed_file_count == 1
    model.update(pairs=[("Das Rohr", "The duct")])
    hybridmt.translate_files(model, "in", "out")
    assert (tmp_path / "out/a.txt").read_text() == "The duct\n"


def test_memory_file_is_never_an_output(model):
    settings = hybridmt.FileSettings(memories=["memory.tmx"], overwrite=True)
    with pytest.raises(hybridmt.InputError, match="same file"):
        hybridmt.translate_files(model, "train.de", "memory.tmx", settings)


def test_next_training_includes_the_updates(model):
    model.update(pairs=[("Das Zahnrad hier das Rohr prüft.", "The cog here checks the pipe.")])
    with hybridmt.train("train.de", "train.en", "m", settings=SETTINGS, runtime=RUNTIME) as trained:
        assert "cog" in translate_line(trained, "Das Zahnrad", use_model_memory=False)[0]
        assert len(trained.list_updates()) == 1


def test_updates_let_only_an_identical_run_replace_a_network():
    previous = hybridmt.TrainSettings(("smt", "hybrid"), minutes=60)
    plan = RetentionPlan([], ["hybrid"], replaces_corpus=True)
    for settings, expected in [
        (previous, []),
        (hybridmt.TrainSettings(("smt",), minutes=60), ["hybrid"]),
        (hybridmt.TrainSettings(("smt", "hybrid"), minutes=1), ["hybrid"]),
    ]:
        assert allow_update_changes(plan, settings, previous).discarded_networks == expected


def test_commands_of_the_client_job_page_run(model, run_cli, tmp_path):
    (tmp_path / "job.xlf").write_text(XLIFF.format("Das Rohr"))
    page = (ROOT_DIRECTORY / "docs/client-job.md").read_text("utf-8").replace("\\\n", "")
    for command in "".join(re.findall(r"```sh\n(.*?)```", page, re.S)).splitlines():
        program, *arguments = shlex.split(command)
        if program != "hybridmt":
            subprocess.run(["bash", "-c", command], check=True)
        elif arguments[0] != "train":
            assert run_cli(*arguments).status == 0
    assert "tube" in (tmp_path / "job.en.xlf").read_text()
    assert (tmp_path / "next.en").read_text() == "The tube is stuck.\n"
