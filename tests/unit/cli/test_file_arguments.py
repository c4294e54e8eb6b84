"""The checks on file arguments, for every command that declares any."""

import json
import shutil
from argparse import ArgumentParser
from itertools import combinations, product

import pytest
from support.paths import DATA_DIRECTORY

from hybridmt.cli.command_table import COMMANDS, Command
from hybridmt.cli.file_arguments import FileRole
from hybridmt.cli.main import main

USER_CONTENT = "# The user's work.\n"
INPUT_ROLES = (FileRole.INPUT, FileRole.TEXT_INPUT, FileRole.MOSES_INI_INPUT)
OUTPUT_ROLES = (FileRole.OUTPUT, FileRole.DELEGATED_OUTPUT)


def create_parser(command):
    parser = ArgumentParser()
    add_arguments, _ = command.load_functions()
    add_arguments(parser)
    return parser


PARSERS = {
    name: create_parser(command)
    for name, command in COMMANDS.items()
    if isinstance(command, Command)
}


def get_role(name, action):
    declaration = PARSERS[name].get_default("file_declarations").get(action.dest)
    return declaration.role if declaration else None


def list_actions(name, *roles):
    return [action for action in PARSERS[name]._actions if get_role(name, action) in roles]


def list_commands(*roles):
    """Return the names of the commands that have an argument with one of `roles`."""
    return [name for name in PARSERS if list_actions(name, *roles)]


def are_exclusive(name, *actions):
    groups = PARSERS[name]._mutually_exclusive_groups
    return any(set(actions) <= set(group._group_actions) for group in groups)


def build_command_line(name, paths):
    """Return a command line with `paths`, by action, and any other required argument."""
    parser = PARSERS[name]
    actions = [action for action in parser._actions if action.required or action in paths]
    for group in parser._mutually_exclusive_groups:
        if group.required and not set(group._group_actions) & set(paths):
            actions.append(group._group_actions[0])
    command_line = [name]
    for action in actions:
        if action in paths:
            value = paths[action]
        elif get_role(name, action) is FileRole.MODEL_INPUT:
            value = "model"
        else:
            value = action.choices[0] if action.choices else f"other-{action.dest}"
        command_line += [*action.option_strings[:1], value]
        if action.nargs == 2:
            command_line.append(f"second-{action.dest}")
    return command_line


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """A directory with a user's file and the manifest of a model, which no command can load."""
    (tmp_path / "model").mkdir()
    shutil.copy(DATA_DIRECTORY / "format1/model/model.json", tmp_path / "model")
    (tmp_path / "user.txt").write_text(USER_CONTENT)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    assert (tmp_path / "user.txt").read_text() == USER_CONTENT


@pytest.mark.parametrize("name", PARSERS)
def test_every_path_argument_declares_its_role(name):
    for action in PARSERS[name]._actions:
        is_path = not action.option_strings or any(
            word in str(action.metavar) for word in ("FILE", "DIR", "PATH", "SRC")
        )
        if is_path and action.dest not in ("languages", "xpath", "keep"):
            assert get_role(name, action) is not None, action.dest


def test_every_command_that_writes_has_the_overwrite_option():
    names = [name for name, parser in PARSERS.items() if "--overwrite" in parser.format_usage()]
    assert names == list_commands(*OUTPUT_ROLES)
    assert set(PARSERS) - set(names) == {"serve", "tally", "update"}


@pytest.mark.parametrize("name", list_commands(*OUTPUT_ROLES))
def test_output_that_is_an_input_is_refused_even_with_overwrite(run_cli, name):
    inputs = list_actions(name, *INPUT_ROLES)
    for input_action, output_action in product(inputs, list_actions(name, *OUTPUT_ROLES)):
        paths = {input_action: "user.txt", output_action: "./user.txt"}
        result = run_cli(*build_command_line(name, paths), "--overwrite")
        assert result.status == 1
        assert "is the same file as the input user.txt" in result.stderr


@pytest.mark.parametrize("name", ["mark", "sheets", "entropy"])
def test_two_outputs_at_one_path_are_refused(run_cli, name):
    for actions in combinations(list_actions(name, *OUTPUT_ROLES), 2):
        if not are_exclusive(name, *actions):
            result = run_cli(*build_command_line(name, dict.fromkeys(actions, "new")))
            assert "is the same file as the output new" in result.stderr


def test_both_sides_of_the_marked_corpus_at_one_path_are_refused(run_cli):
    result = run_cli("mark", "--model", "model", "--corpus", "new", "new")
    assert "is the same file as the output new" in result.stderr


@pytest.mark.parametrize("name", list_commands(FileRole.OUTPUT))
def test_existing_user_file_is_refused_before_any_input_is_read(run_cli, name):
    for action in list_actions(name, FileRole.OUTPUT):
        result = run_cli(*build_command_line(name, {action: "user.txt"}))
        assert "user.txt already exists and hybridmt did not write it" in result.stderr


@pytest.mark.parametrize("name", list_commands(FileRole.MODEL_INPUT))
def test_files_of_the_model_are_never_outputs(run_cli, working_directory, name):
    stages = json.loads((working_directory / "model/model.json").read_text())["stages"]
    paths = ["model/model.json", "model/settings.toml", f"model/{stages['lm']}/lm.bin"]
    for action, path in product(list_actions(name, *OUTPUT_ROLES), paths):
        result = run_cli(*build_command_line(name, {action: path}), "--overwrite")
        assert f"the output {path} is" in result.stderr
        assert "the input model/" in result.stderr


@pytest.mark.parametrize("name", list_commands(FileRole.MOSES_INI_INPUT))
def test_files_that_the_ini_names_are_never_outputs(run_cli, working_directory, name):
    (working_directory / "moses.ini").write_text("[feature]\nDistortion\nKENLM path=user.txt\n")
    (ini_action,) = list_actions(name, FileRole.MOSES_INI_INPUT)
    command_line = build_command_line(name, {ini_action: "moses.ini"})
    assert "is the same file as the input" in run_cli(*command_line, "-o", "user.txt").stderr


@pytest.mark.parametrize("name", list_commands(FileRole.TEXT_INPUT))
def test_structured_file_is_refused_where_plain_text_is_expected(run_cli, name):
    for action in list_actions(name, FileRole.TEXT_INPUT):
        result = run_cli(*build_command_line(name, {action: "page.html"}))
        assert f"page.html is an HTML document, but {name} expects plain text" in result.stderr


def test_redirected_stdin_is_an_input(capsys, monkeypatch, working_directory):
    with (working_directory / "user.txt").open() as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        assert main(["tokenize", "--model", "model", "-o", "user.txt", "--overwrite"]) == 1
    assert "is the same file as the input" in capsys.readouterr().err


def test_stdout_appended_to_the_input_is_refused(capsys, monkeypatch, working_directory):
    with (working_directory / "user.txt").open("a") as stdout, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", stdout)
        assert main(["tokenize", "--model", "model", "-i", "user.txt"]) == 1
    assert "is the same file as the input" in capsys.readouterr().err


@pytest.mark.parametrize("path", ["model", "user.txt"])
def test_index_is_not_saved_over_other_files(run_cli, path):
    result = run_cli("entropy", "missing", "--save", path, "--overwrite")
    assert f"--save {path} exists and is not a saved index" in result.stderr
