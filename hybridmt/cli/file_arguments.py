"""Declares which arguments name files, and checks them all before a command runs.

The check refuses an input of a structured type where plain text is expected, an output that is
also an input or another output, and an existing output that the user wrote or edited.
"""

import os
import sys
from argparse import Action, ArgumentParser, Namespace, _ArgumentGroup
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from hybridmt.cli.streams import is_standard_stream
from hybridmt.errors import InputError
from hybridmt.formats.registry import require_plain_text
from hybridmt.resources.layout import MANIFEST_FILE, SETTINGS_FILE, UPDATES_FILE
from hybridmt.resources.manifest import read_manifest
from hybridmt.storage.outputs import FileReference, require_distinct_paths, require_replaceable


class FileRole(Enum):
    """What a command does with the path that an argument names."""

    INPUT = auto()
    """A file that is read. Its reader checks its type."""
    TEXT_INPUT = auto()
    """A file that is read as plain text."""
    MODEL_INPUT = auto()
    """A model directory. Its own files are inputs; other paths in it may be outputs."""
    MOSES_INI_INPUT = auto()
    """A moses.ini. The tables and language models that it names are inputs too."""
    DELEGATED_INPUT = auto()
    """An input that the API function itself compares with its outputs."""
    OUTPUT = auto()
    """A file that is written."""
    DELEGATED_OUTPUT = auto()
    """A file or directory for which the API function decides what may be replaced."""


_OUTPUT_ROLES = (FileRole.OUTPUT, FileRole.DELEGATED_OUTPUT)


class FileDeclaration(NamedTuple):
    """The `role` of an argument, and whether None and "-" stand for stdin or stdout."""

    role: FileRole
    allows_standard_stream: bool


def add_file_argument(
    parser: ArgumentParser | _ArgumentGroup,
    role: FileRole,
    *flags: str,
    allows_standard_stream: bool = False,
    **options: Any,
) -> Action:
    """Call `parser.add_argument(*flags, **options)`, and declare that its paths have `role`.

    With `allows_standard_stream`, None and "-" stand for stdin or stdout.
    """
    action = parser.add_argument(*flags, **options)
    declarations = parser.get_default("file_declarations") or {}
    declarations[action.dest] = FileDeclaration(role, allows_standard_stream)
    parser.set_defaults(file_declarations=declarations)
    return action


def _list_paths(arguments: Namespace, *roles: FileRole) -> list[str]:
    """Return the paths in those of `arguments` that have one of `roles`."""
    paths = []
    for name, (role, allows_standard_stream) in arguments.file_declarations.items():
        value = getattr(arguments, name)
        if role not in roles or value is None:
            continue
        if isinstance(value, list):
            paths.extend(value)
        elif not (allows_standard_stream and is_standard_stream(value)):
            paths.append(value)
    return paths


def _uses_standard_stream(arguments: Namespace, *roles: FileRole) -> bool:
    """Return whether an argument with one of `roles` stands for stdin or stdout."""
    return any(
        role in roles and allows_standard_stream and is_standard_stream(getattr(arguments, name))
        for name, (role, allows_standard_stream) in arguments.file_declarations.items()
    )


def _list_feature_files(ini_path: str) -> list[Path]:
    """Return the existing tables and language models that the moses.ini at `ini_path` names."""
    from hybridmt.formats.moses_ini import MosesIni

    if not Path(ini_path).is_file():  # Reading a pipe would consume it.
        return []
    ini = MosesIni.read(ini_path)
    paths = []
    for feature in ini.parse_features():
        with suppress(InputError):  # The feature has no file, or its file is missing.
            paths.append(ini.find_feature_file(feature))
    return paths


def _require_outside_directory(output_paths: list[str], directory: Path) -> None:
    """Raise InputError if one of `output_paths` is the input `directory` or is inside it."""
    for path in output_paths:
        if Path(os.path.realpath(path)).is_relative_to(os.path.realpath(directory)):
            raise InputError(
                f"the output {path} is inside the input {directory};"
                " specify a different output path"
            )


def check_file_arguments(command_name: str, arguments: Namespace) -> None:
    """Raise InputError if the files in `arguments` are unsafe for the command `command_name`."""
    output_paths = _list_paths(arguments, *_OUTPUT_ROLES)
    input_paths = _list_paths(
        arguments, FileRole.INPUT, FileRole.TEXT_INPUT, FileRole.MOSES_INI_INPUT
    )
    outputs: list[FileReference] = [*output_paths]
    inputs: list[FileReference] = [*input_paths]
    if _uses_standard_stream(arguments, *_OUTPUT_ROLES):
        outputs.append(sys.stdout)
    if _uses_standard_stream(arguments, FileRole.INPUT, FileRole.TEXT_INPUT):
        inputs.append(sys.stdin)
    input_directories = [path for path in map(Path, input_paths) if path.is_dir()]
    languages = None
    for directory in map(Path, _list_paths(arguments, FileRole.MODEL_INPUT)):
        manifest = read_manifest(directory)
        languages = manifest.languages
        inputs += [directory / MANIFEST_FILE, directory / SETTINGS_FILE, directory / UPDATES_FILE]
        input_directories += [directory / stage for stage in manifest.stages.values()]
    if output_paths:
        for ini_path in _list_paths(arguments, FileRole.MOSES_INI_INPUT):
            inputs += _list_feature_files(ini_path)

    require_distinct_paths(outputs, inputs)
    for directory in input_directories:
        _require_outside_directory(output_paths, directory)
    for path in _list_paths(arguments, FileRole.TEXT_INPUT):
        if not Path(path).is_dir():
            require_plain_text(path, command_name, languages)
    for path in _list_paths(arguments, FileRole.OUTPUT):
        require_replaceable(path, overwrite=arguments.overwrite)
