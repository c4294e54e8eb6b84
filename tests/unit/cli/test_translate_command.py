"""What `translate` says about failed checks. The model's translation is scripted."""

import json

import pytest
from support.documents import FLAGGED_WORD, translate_by_rule
from support.paths import STORED_MODEL_DIRECTORY

from hybridmt import Model


@pytest.fixture
def received_options(monkeypatch):
    """The options of each call of `Model.translate_lines`, which translates by rule."""
    calls = []

    def translate_lines(_, lines, options):
        calls.append(options)
        return list(map(translate_by_rule, lines))

    monkeypatch.setattr(Model, "translate_lines", translate_lines)
    return calls


@pytest.fixture
def run_translate(run_cli, received_options):
    def run_command(*arguments, stdin):
        return run_cli("translate", "--model", STORED_MODEL_DIRECTORY, *arguments, stdin=stdin)

    return run_command


def test_failed_checks_are_counted_on_stderr_without_an_error_status(run_translate):
    result = run_translate(stdin=f"Rohr\n{FLAGGED_WORD}\n")
    assert result.status == 0
    assert result.stderr == (
        "Segments that fail a check: 1 of 2 translated (negation 1); --report FILE lists them.\n"
    )


def test_nothing_is_printed_if_all_checks_pass(run_translate):
    assert run_translate(stdin="Rohr\n").stderr == ""


def test_report_lists_the_lines_of_stdin(run_translate, tmp_path):
    run_translate("--report", tmp_path / "r.jsonl", stdin=f"Rohr\n{FLAGGED_WORD}\n")
    entry = json.loads((tmp_path / "r.jsonl").read_text())
    assert (entry["file"], entry["line"]) == ("stdin", 2)


def test_keep_numbers_reaches_the_model(run_translate, received_options):
    run_translate("--keep-numbers", stdin="Rohr\n")
    assert received_options[-1].keep_numbers
