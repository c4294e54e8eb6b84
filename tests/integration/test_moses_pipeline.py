"""Models that are exported to Moses, imported from it, or run by a real Moses."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support.toy import generate_toy_pairs

import hybridmt

EMBEDDED_DECODER = f'"{sys.executable}" -m hybridmt moses "$@"'


def write_shell_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_markup_goes_through_an_exported_model(run_cli, model_directory, tmp_path):
    model_option = "--model", model_directory
    source = "Das Rohrventil hier das X1x prüft.\n\n"
    (tmp_path / "source").write_text(source, encoding="utf-8")
    tokens = run_cli("tokenize", *model_option, stdin=source).stdout
    marked = run_cli("markup", *model_option, stdin=tokens).stdout
    assert "pipe valve" in marked
    assert re.sub("<[^>]*>", "", marked) == tokens
    ini_path = run_cli("export", *model_option, "--out", tmp_path).stdout.strip()
    decoded = run_cli("moses", "-f", ini_path, "-xml-input", "exclusive", stdin=marked).stdout
    result = run_cli("detokenize", *model_option, "--source", tmp_path / "source", stdin=decoded)
    assert re.fullmatch(r"The .*X1x.*\.\n\n", result.stdout)


def test_imported_model_is_copied(run_cli, corpus_paths, model_directory, tmp_path):
    model = hybridmt.load(model_directory)
    options = "--moses-ini", model.export(tmp_path / "moses"), "--systems", "smt"
    assert run_cli("train", *corpus_paths, "--model", tmp_path / "m", *options).status == 0
    shutil.rmtree(tmp_path / "moses")
    lines = [source for source, _ in generate_toy_pairs(10, 3)]
    imported_results = hybridmt.load(tmp_path / "m").translate(lines, "smt")
    assert list(map(str, imported_results)) == list(map(str, model.translate(lines, "smt")))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (f"{EMBEDDED_DECODER} | sed 1d", "1 lines for 2"),
        (f"{EMBEDDED_DECODER} | sort -r", "does not cover"),
        ("echo out of memory >&2; exit 3", "status 3 (out of memory)"),
    ],
    ids=["dropped line", "reordered lines", "crash"],
)
def test_failing_moses_never_shifts_the_output(run_cli, model_directory, tmp_path, script, message):
    options = "--system", "smt", "--moses-bin", write_shell_script(tmp_path / "moses", script)
    result = run_cli("translate", "--model", model_directory, *options, stdin="Kessel\nRohr hier\n")
    assert (result.status, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize("name", ["embedded", "moses", "moses2"])
def test_moses_program_replaces_the_embedded_decoder(
    run_cli, corpus_paths, model_directory, tmp_path, name
):
    if name == "embedded":
        program = write_shell_script(tmp_path / "decoder", EMBEDDED_DECODER)
    elif "MOSES_BIN" in os.environ:
        program = Path(os.environ["MOSES_BIN"], name)
    else:
        pytest.skip("needs MOSES_BIN")
    ini_path = hybridmt.load(model_directory).export(tmp_path / "moses")
    options = "--systems", "smt", "--moses-ini", ini_path, "--moses-bin", program
    assert run_cli("train", *corpus_paths, "--model", tmp_path / "m", *options).status == 0

    def translate(directory, *options):
        text = "Das Rohr hier das Hebel prüft.\n\nKessel\n"
        return run_cli("translate", "--model", directory, "--system", "smt", *options, stdin=text)

    expected = translate(model_directory).stdout
    assert translate(model_directory, "--moses-bin", program).stdout == expected
    assert translate(tmp_path / "m", "--moses-bin", program).stdout == expected
    assert "--moses-bin" in translate(tmp_path / "m").stderr
