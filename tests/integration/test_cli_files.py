"""The files that commands read and write, with the stored model."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.paths import DATA_DIRECTORY
from support.toy import generate_toy_pairs, write_parallel_files

import hybridmt

STORED_MODEL = DATA_DIRECTORY / "format1" / "model"
PAIRS = list(generate_toy_pairs(10, 2))
EDITED_CONTENT = b"Edited by the user.\n"

# Each command line, with one of the files that it writes.
WRITING_COMMANDS = {
    "translate --model m --system smt -i test.de -o out": "out",
    "tokenize --model m -i test.de -o out": "out",
    "detokenize --model m -i tokens.en -o out": "out",
    "mark --model m -i test.de --terms out": "out",
    "mark --model m --corpus out.de out.en": "out.en",
    "restore --model m --terms empty -i empty --jsonl -o out": "out",
    "markup --model m -i tokens.de -o out": "out",
    "fill --model m -i tokens.en -o out": "out",
    "analyze --model m -i tokens.de -o out": "out",
    "terms test.de -o out.tsv": "out.tsv",
    "terms test.de -o out.tbx": "out.tbx",
    "export --model m --out out": "out/moses.ini",
    "tune tokens.de tokens.en -f exported/moses.ini --rounds 1 -o out": "out",
    "compare --model m test.de test.en --systems smt --out out": "out/outputs/smt.txt",
    "align tokens.de tokens.en --threads 1 -o out": "out",
    "symmetrize links links -o out": "out",
    "phrases tokens.de tokens.en links --out out": "out/lex.f2e",
    "lm tokens.en -o out": "out",
    "entropy tokens.en -i tokens.en --save index -o out": "out",
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """A directory with the inputs of `WRITING_COMMANDS`."""
    shutil.copytree(STORED_MODEL, tmp_path / "m")
    write_parallel_files(tmp_path, "test", PAIRS)
    tokenized_pairs = [[text.lower().replace(".", " .") for text in pair] for pair in PAIRS]
    write_parallel_files(tmp_path, "tokens", tokenized_pairs)
    (tmp_path / "links").write_text("0-0 1-1\n" * len(PAIRS))
    (tmp_path / "empty").touch()
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("command_line", "output_name"), WRITING_COMMANDS.items())
def test_output_is_replaced_unless_edited_and_then_only_with_overwrite(
    run_cli, command_line, output_name
):
    arguments = command_line.split()
    if arguments[0] == "tune":
        run_cli("export", "--model", "m", "--out", "exported")
    output_path = Path(output_name)
    assert run_cli(*arguments).status == 0
    expected_content = output_path.read_bytes()
    assert run_cli(*arguments).status == 0

    output_path.write_bytes(EDITED_CONTENT)
    output_path.chmod(0o640)
    result = run_cli(*arguments)
    assert result.status == 1
    assert "--overwrite" in result.stderr
    assert output_path.read_bytes() == EDITED_CONTENT

    assert run_cli(*arguments, "--overwrite").status == 0
    assert output_path.read_bytes() == expected_content
    assert output_path.stat().st_mode & 0o777 == 0o640


def test_output_beside_the_model_files_is_repeatable(run_cli):
    for _ in range(2):
        assert run_cli("tokenize", "--model", "m", "-i", "test.de", "-o", "m/out").status == 0
    assert Path("m/out").read_text("utf-8") == Path("tokens.de").read_text("utf-8")


def test_mark_streams_into_restore_and_is_repeatable():
    program = [sys.executable, "-m", "hybridmt"]
    options = ["--model", "m", "--terms", "terms.jsonl"]
    pipe = subprocess.PIPE
    for code in ("Q123", "Q456"):
        with (
            subprocess.Popen([*program, "mark", *options], stdin=pipe, stdout=pipe) as mark,
            subprocess.Popen(
                [*program, "restore", *options], stdin=mark.stdout, stdout=pipe
            ) as restore,
        ):
            mark.stdin.write(f"Das {code} hier das Rohr prüft.\n".encode())
            mark.stdin.flush()
            restored_line = restore.stdout.readline().decode()  # The input is still open.
            mark.stdin.close()
        assert code in restored_line
        assert (mark.returncode, restore.returncode) == (0, 0)


GLOSSARY_COMMANDS = [
    "translate --model m --system smt --glossary glossary.tsv",
    "markup --model m --glossary glossary.tsv",
    "fill --model m --dictionary glossary.tsv",
]


@pytest.mark.parametrize("command_line", GLOSSARY_COMMANDS)
def test_glossary_encoding_can_differ_from_the_input_encoding(run_cli, command_line):
    Path("glossary.tsv").write_text("stößel\ttappet\n", "latin-1")
    arguments = command_line.split()
    assert "--glossary-encoding" in run_cli(*arguments, stdin="stößel\n").stderr
    result = run_cli(*arguments, "--glossary-encoding", "latin-1", stdin="stößel\n")
    assert "tappet" in result.stdout.lower()


@pytest.mark.parametrize("command_line", GLOSSARY_COMMANDS)
def test_glossary_encoding_defaults_to_the_input_encoding(run_cli, command_line):
    Path("glossary.tsv").write_text("stößel\ttappet\n", "latin-1")
    stdin = "stößel\n".encode("latin-1")
    result = run_cli(*command_line.split(), "--encoding", "latin-1", stdin=stdin)
    assert "tappet" in result.stdout.lower()


def test_commands_close_their_model(run_cli, monkeypatch):
    closed_models = []
    close_model = hybridmt.Model.close

    def record_close(model):
        closed_models.append(model)
        close_model(model)

    monkeypatch.setattr(hybridmt.Model, "close", record_close)
    for command_line in WRITING_COMMANDS:
        if "--model" in command_line:
            shutil.rmtree("out", ignore_errors=True)
            Path("out").unlink(missing_ok=True)
            closed_models.clear()
            assert run_cli(*command_line.split()).status == 0
            assert closed_models, command_line
