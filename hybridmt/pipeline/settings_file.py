"""Reads and writes training settings as TOML."""

import os
import tomllib
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from hybridmt.errors import InputError
from hybridmt.pipeline.settings import TrainSettings
from hybridmt.storage.files import PathLike, read_text_blocks

_PATH_SETTINGS = ("alignment", "moses_ini", "bpe_codes")


def read_settings(path: PathLike) -> TrainSettings:
    """Read the TOML file `path`, whose keys are the fields of `TrainSettings`.

    Paths in it are relative to the file. Raises `InputError` on an unknown key or a bad value.
    """
    return parse_settings("".join(read_text_blocks(path)), Path(path))


def parse_settings(text: str, path: Path) -> TrainSettings:
    """Parse `text` as `read_settings` would if it were the content of `path`."""
    try:
        settings: TrainSettings = _build_record(TrainSettings, tomllib.loads(text))
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"{path}: {error}") from None
    paths: dict[str, Any] = {
        name: path.parent / getattr(settings, name)
        for name in _PATH_SETTINGS
        if getattr(settings, name)
    }
    dictionaries = tuple(path.parent / dictionary for dictionary in settings.dictionaries)
    return replace(settings, dictionaries=dictionaries, **paths)


def format_settings(settings: TrainSettings) -> str:
    """Return `settings` as TOML, with absolute paths and without the values that are None."""
    import tomli_w

    table = _convert_to_table(settings)
    for name in table.keys() & _PATH_SETTINGS:
        table[name] = os.fspath(Path(table[name]).absolute())
    table["dictionaries"] = [os.fspath(Path(path).absolute()) for path in settings.dictionaries]
    return tomli_w.dumps(table)


def _convert_to_table(record: Any) -> dict[str, Any]:
    """Return the fields of the dataclass `record` that are not None, as nested dictionaries."""
    table = {}
    for field in fields(record):
        value = getattr(record, field.name)
        if value is not None:
            table[field.name] = _convert_to_table(value) if is_dataclass(value) else value
    return table


def _build_record(record_type: Any, table: dict[str, Any], key_prefix: str = "") -> Any:
    """Build the dataclass `record_type` from `table`, whose keys start with `key_prefix`."""
    field_types = get_type_hints(record_type)
    values = {}
    for name, value in table.items():
        if name not in field_types:
            raise InputError(
                f"there is no setting {key_prefix}{name}; use {', '.join(field_types)}"
            )
        if is_dataclass(field_types[name]) and isinstance(value, dict):
            values[name] = _build_record(field_types[name], value, f"{name}.")
        elif _has_type(value, field_types[name]):
            values[name] = tuple(value) if isinstance(value, list) else value
        else:
            raise InputError(f"{key_prefix}{name} cannot be {value!r}; see 'hybridmt train --help'")
    return record_type(**values)


def _has_type(value: object, field_type: Any) -> bool:
    """Return whether the TOML `value` suits a field of `field_type`."""
    if isinstance(field_type, UnionType):
        return any(_has_type(value, member) for member in get_args(field_type))
    if get_origin(field_type) is tuple:
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            return False
        return ... in get_args(field_type) or len(value) == len(get_args(field_type))
    return type(value) is field_type or (field_type is float and type(value) is int)
