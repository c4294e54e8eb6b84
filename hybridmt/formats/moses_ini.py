"""Moses's configuration file, moses.ini: sections of lines, including `feature` and `weight`."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files
from itertools import filterfalse
from pathlib import Path

from hybridmt.errors import InputError
from hybridmt.formats.moses_binarized import (
    BINARIZED_TABLE_KINDS,
    DEFAULT_PHRASE_TABLE_NAME,
    DEFAULT_REORDERING_TABLE_NAME,
    find_text_tables,
    get_text_table_path,
    is_binarized,
    split_text_table,
)
from hybridmt.formats.moses_encoding import is_utf8_file, read_model_lines
from hybridmt.formats.moses_factors import DEFAULT_FACTOR_DELIMITER, UNFACTORED, FactorFormat
from hybridmt.formats.moses_legacy_ini import (
    LEGACY_SECTIONS,
    LEGACY_WEIGHT_SECTIONS,
    convert_legacy_weights,
    list_legacy_features,
    name_legacy_features,
)
from hybridmt.storage.files import PathLike

TABLE_FILE_KINDS = ("PhraseDictionaryMemory", *BINARIZED_TABLE_KINDS)
"""The kinds of phrase table features that have a file."""
COUNT_MODEL_KIND = "PhraseDictionaryMultiModelCounts"
MULTI_MODEL_KINDS = ("PhraseDictionaryMultiModel", COUNT_MODEL_KIND)
"""The kinds of phrase table features that combine other tables."""
TABLE_KINDS = (*TABLE_FILE_KINDS, *MULTI_MODEL_KINDS)
LANGUAGE_MODEL_KINDS = ("KENLM", "SRILM", "IRSTLM")
FACTOR_ARGUMENTS = ("factor", "input-factor", "output-factor")
TEXT_PATH_ARGUMENT = "text-path"
"""The argument in which `MosesIni.with_text_tables` records a feature's text file."""

_REORDERING_KIND = "LexicalReordering"

FeatureWeights = dict[str, list[float]]
"""The weights of each feature function, by its name."""


def read_template(name: str) -> str:
    """Return the text of the file `name` in the package `hybridmt.moses_config`."""
    return files("hybridmt.moses_config").joinpath(name).read_text(encoding="utf-8")


@dataclass(frozen=True)
class FeatureLine:
    """One line of the `feature` section, such as `KENLM name=LM0 path=lm.bin order=5`."""

    kind: str
    name: str
    arguments: dict[str, str]
    """The line's key=value pairs, except `name`."""
    location: str
    """The file and line number, for error messages."""

    @property
    def has_surface_factor(self) -> bool:
        """Whether factor 0 is among the feature's input factors and among its output factors."""
        return all("0" in (self.get_list(key) or ["0"]) for key in FACTOR_ARGUMENTS)

    def get_integer(self, key: str, default: int) -> int:
        """Return the integer argument `key`, or `default` if it is absent."""
        return parse_integer(self.arguments.get(key, str(default)), self.location)

    def get_list(self, key: str) -> list[str]:
        """Return the comma-separated items of the argument `key`; none if it is absent."""
        return [item for item in self.arguments.get(key, "").split(",") if item]


def parse_integer(text: str, location: str) -> int:
    """Convert `text` to an integer. `location` is its file and line, for the error message."""
    if not re.fullmatch(r"-?[0-9]{1,9}", text):
        raise InputError(f"{location}: expected an integer, got {text!r}")
    return int(text)


def parse_weights(text: str, location: str) -> FeatureWeights:
    """Parse `text` of the form `Name= 0.1 0.2 Other= 0.3`.

    Raises InputError, prefixed with `location`, for a value that is not a finite number or that
    follows no name.
    """
    weights: FeatureWeights = {}
    current_values: list[float] | None = None
    for token in text.replace("=", "= ").split():
        if token.endswith("="):
            current_values = []
            weights[token.removesuffix("=")] = current_values
            continue
        try:
            value = float(token)
        except ValueError:
            value = math.nan
        if current_values is None or not math.isfinite(value):
            raise InputError(f"{location}: {token!r} is not a weight; write weights as 'LM0= 0.5'")
        current_values.append(value)
    return weights


def format_weights(weights: Mapping[str, Iterable[float]], separator: str = "\n") -> str:
    """Format `weights` as `Name= 0.1 0.2`, with `separator` between the features."""
    return separator.join(
        " ".join([f"{name}=", *map(_format_weight, values)]) for name, values in weights.items()
    )


@dataclass(frozen=True)
class MosesIni:
    """A moses.ini, with its original lines, so that it can be rewritten with its comments."""

    path: Path
    lines: Sequence[str]
    sections: dict[str, list[int]]
    """For each section, the indices of its lines that are neither blank nor comments."""
    argument_overrides: dict[str, dict[str, str]] = field(default_factory=dict)
    """For a feature name, the arguments that replace or add to those of its line."""

    @classmethod
    def read(cls, path: PathLike) -> "MosesIni":
        """Read the file `path`. Raises InputError if text precedes its first section."""
        return cls.parse(list(read_model_lines(path)), Path(path))

    @classmethod
    def parse(cls, lines: Sequence[str], path: Path) -> "MosesIni":
        """Split `lines` into sections. `path` is used in errors and to resolve relative paths."""
        sections: dict[str, list[int]] = {}
        current_section: list[int] | None = None
        for index, line in enumerate(lines):
            text = _strip_comment(line)
            if not text:
                continue
            if header := re.fullmatch(r"\[(.*)\]", text):
                current_section = sections.setdefault(header[1], [])
            elif current_section is None:
                raise InputError(
                    f"{path}, line {index + 1}: expected a section such as [feature];"
                    " check that the file is a moses.ini"
                )
            else:
                current_section.append(index)
        return cls(path, lines, sections)

    @property
    def is_legacy(self) -> bool:
        """Whether the file has the format from before 2013."""
        return "ttable-file" in self.sections and "feature" not in self.sections

    def get_entries(self, section: str) -> list[tuple[str, str]]:
        """Return the text, without comments, and the location of each line of `section`.

        For a legacy file, `feature` and `weight` are converted from its sections. mert-moses.pl
        appends a `weight` section to such a file, and its lines come last.
        """
        entries = self._read_section(section)
        if self.is_legacy and section == "feature":
            features = list_legacy_features(self._read_section, str(self.path))
            return [(f"{line.kind} {line.arguments}", line.location) for line in features]
        if self.is_legacy and section == "weight":
            return convert_legacy_weights(self._read_section, str(self.path)) + entries
        return entries

    def get_values(self, section: str) -> list[str]:
        """Return the text of each line of `section`; an empty list if the section is absent."""
        return [text for text, _ in self.get_entries(section)]

    def parse_features(self) -> list[FeatureLine]:
        """Parse the `feature` section. As in Moses, unnamed features are Kind0, Kind1 and so on."""
        features = []
        unnamed_counts: Counter[str] = Counter()
        for text, location in self.get_entries("feature"):
            kind, *fields = text.split()
            arguments = {}
            for token in fields:
                key, equals_sign, value = token.partition("=")
                if not equals_sign:
                    raise InputError(
                        f"{location}: expected key=value, found {token!r};"
                        " a path cannot contain a space"
                    )
                arguments[key] = value
            name = arguments.pop("name", None)
            if name is None:
                name = f"{kind}{unnamed_counts[kind]}"
                unnamed_counts[kind] += 1
            arguments |= self.argument_overrides.get(name, {})
            features.append(FeatureLine(kind, name, arguments, location))
        return features

    def parse_feature_weights(self) -> FeatureWeights:
        """Parse the `weight` section. If a name occurs twice, the last occurrence is used."""
        weights: FeatureWeights = {}
        for text, location in self.get_entries("weight"):
            weights.update(parse_weights(text, location))
        return weights

    def with_feature_arguments(self, fields: Sequence[str]) -> "MosesIni":
        """Return a copy with the arguments in `fields`, such as ["TM0", "table-limit=50"].

        Each key=value applies to the feature name before it, as in Moses's -feature-overwrite.
        """
        names = [feature.name for feature in self.parse_features()]
        overrides = {name: dict(self.argument_overrides.get(name, {})) for name in names}
        name = None
        for text in fields:
            key, equals_sign, value = text.partition("=")
            if equals_sign and name is not None:
                overrides[name][key] = value
            elif text in names:
                name = text
            else:
                raise InputError(
                    f"{self.path} has no feature {text!r}; its features are {', '.join(names)}"
                )
        return replace(self, argument_overrides=overrides)

    def with_text_tables(self, text_tables: Sequence[PathLike]) -> "MosesIni":
        """Return a copy that reads the files `text_tables` instead of its features' own.

        Each is "NAME=FILE" with the name of a feature, or only a file. Files without a name are
        for the phrase tables in order: the binarized ones, if there are any.
        """
        features = self.parse_features()
        named_paths = {}
        unnamed_paths = []
        for name, path in map(split_text_table, text_tables):
            if name:
                named_paths[name] = path
            else:
                unnamed_paths.append(path)
        tables = [line for line in features if line.kind in BINARIZED_TABLE_KINDS]
        tables = tables or [line for line in features if line.kind in TABLE_FILE_KINDS]
        names = [line.name for line in tables if line.name not in named_paths]
        if len(unnamed_paths) > len(names):
            raise InputError(
                f"--text-table {unnamed_paths[-1]}: {self.path} has no further phrase table;"
                " specify the feature, as --text-table NAME=FILE"
            )
        fields = []
        for name, path in (dict(zip(names, unnamed_paths, strict=False)) | named_paths).items():
            fields += [name, f"{TEXT_PATH_ARGUMENT}={path}"]
        return self.with_feature_arguments(fields)

    def find_file(self, name: str, location: str) -> Path:
        """Return the file `name`, with or without .gz, which the ini names at `location`.

        A relative path is resolved against the working directory, as in Moses, and then against
        the directory of the ini. Raises InputError if there is no such file.
        """
        for base_path in self._resolve_path(name):
            for path in (base_path, Path(f"{base_path}.gz")):
                if path.is_file():
                    return path
        raise InputError(f"{location}: there is no file {name}; correct the path")

    def find_feature_file(self, feature: FeatureLine) -> Path:
        """Return the file of `feature`; for a binarized table, the text table beside it.

        Raises InputError, which says what to specify, if there is no such file.
        """
        if TEXT_PATH_ARGUMENT in feature.arguments:
            return self.find_file(feature.arguments[TEXT_PATH_ARGUMENT], "--text-table")
        name = feature.arguments.get("path")
        if feature.kind == _REORDERING_KIND and "property-index" in feature.arguments:
            # moses2 stores the reordering scores in its probing table.
            tables = [line for line in self.parse_features() if line.kind in TABLE_FILE_KINDS]
            table_name = tables[0].arguments.get("path", "") if tables else ""
            paths = [path.parent / "reordering-table" for path in self._resolve_path(table_name)]
            return self._find_text_table(feature, paths)
        if not name:
            raise InputError(f"{feature.location}: {feature.kind} needs path=FILE")
        paths = self._resolve_path(name)
        binarized_paths = list(filter(is_binarized, paths))
        if feature.kind in BINARIZED_TABLE_KINDS:
            return self._find_text_table(feature, binarized_paths or paths)
        if feature.kind == _REORDERING_KIND and binarized_paths:
            return self._find_text_table(feature, binarized_paths)
        return self.find_file(name, feature.location)

    def find_non_utf8_table(self) -> Path | None:
        """Return the first text phrase table that is not in UTF-8, if there is one."""
        tables = (line for line in self.parse_features() if line.kind in TABLE_FILE_KINDS)
        return next(filterfalse(is_utf8_file, map(self.find_feature_file, tables)), None)

    def require_binarized_files(self) -> None:
        """Raise InputError if a binarized phrase table is absent, and no text table is named."""
        for line in self.parse_features():
            name = line.arguments.get("path", "")
            is_required = (
                line.kind in BINARIZED_TABLE_KINDS and TEXT_PATH_ARGUMENT not in line.arguments
            )
            if is_required and not any(map(is_binarized, self._resolve_path(name))):
                raise InputError(
                    f"{line.location}: there is no {line.kind} table at path={name}; correct the"
                    f" path, or specify a text table with --text-table {line.name}=FILE"
                )

    def find_components(self, feature: FeatureLine, key: str) -> list[FeatureLine]:
        """Return the phrase tables that the argument `key` of the multi-model `feature` lists."""
        tables = {
            line.name: line for line in self.parse_features() if line.kind in TABLE_FILE_KINDS
        }
        names = feature.get_list(key)
        if not names or not tables.keys() >= set(names):
            raise InputError(
                f"{feature.location}: {key}= must list the names of phrase tables,"
                f" from {', '.join(tables)}"
            )
        return [tables[name] for name in names]

    def list_component_names(self) -> list[str]:
        """Return the names of the tables that multi-model features combine."""
        return [
            name
            for line in self.parse_features()
            if line.kind in MULTI_MODEL_KINDS
            for key in ("components", "target-table")
            for name in line.get_list(key)
        ]

    def parse_factors(self, section: str) -> FactorFormat:
        """Return the format of the tokens whose factors `section` lists, one on each line."""
        factors = " ".join(self.get_values(section)).split()
        return self._create_factor_format(factors, f"{self.path}, [{section}]")

    def parse_table_factors(self, table: FeatureLine) -> tuple[FactorFormat, FactorFormat]:
        """Return the formats of the source words and of the target words of `table`."""
        return (
            self._create_factor_format(table.get_list("input-factor"), table.location),
            self._create_factor_format(table.get_list("output-factor"), table.location),
        )

    def format_with_weights(self, weights: FeatureWeights) -> str:
        """Return the text of the file, with `weights` in place of those of the same features."""
        weights = weights | {
            name: values
            for name, values in self.parse_feature_weights().items()
            if name not in weights
        }
        texts = {"weight": format_weights(weights)}
        if self.is_legacy:
            features = name_legacy_features(list_legacy_features(self._read_section, ""))
            for section in LEGACY_WEIGHT_SECTIONS:
                texts[section] = "\n".join(
                    _format_weight(value)
                    for name, feature in features.items()
                    if feature.weight_section == section
                    for value in weights.get(name, ())
                )
        lines: list[str | None] = list(self.lines)
        for section, text in texts.items():
            for position, index in enumerate(self.sections.get(section, ())):
                lines[index] = None if position else text
        return "".join(f"{line}\n" for line in lines if line is not None)

    def format_with_files(self, paths: Mapping[str, Path]) -> str:
        """Return the file in the current format, with the text files `paths` by feature name."""
        feature_lines = []
        for line in self.parse_features():
            arguments = {"name": line.name, **line.arguments}
            if line.name in paths:
                arguments[TEXT_PATH_ARGUMENT] = str(paths[line.name].absolute())
            feature_lines.append(" ".join([line.kind, *map("=".join, arguments.items())]))
        sections = {
            name: self.get_values(name)
            for name in (*self.sections, "weight")
            if name not in LEGACY_SECTIONS
        }
        sections["feature"] = feature_lines
        return "".join("\n".join([f"[{name}]", *lines, ""]) for name, lines in sections.items())

    def _read_section(self, section: str) -> list[tuple[str, str]]:
        """Return the text, without comments, and the location of each line of `section`."""
        return [
            (_strip_comment(self.lines[index]), f"{self.path}, line {index + 1}")
            for index in self.sections.get(section, [])
        ]

    def _resolve_path(self, name: str) -> list[Path]:
        """Return `name` relative to the working directory and to the directory of the ini."""
        return [Path(name), self.path.parent / name]

    def _find_text_table(self, feature: FeatureLine, paths: Sequence[Path]) -> Path:
        """Return the text table beside the binarized table of `feature`, at one of `paths`."""
        is_reordering = feature.kind == _REORDERING_KIND
        kinds = (_REORDERING_KIND,) if is_reordering else TABLE_FILE_KINDS
        default_name = None  # With several tables, a default name does not identify one of them.
        if sum(line.kind in kinds for line in self.parse_features()) == 1:
            default_name = (
                DEFAULT_REORDERING_TABLE_NAME if is_reordering else DEFAULT_PHRASE_TABLE_NAME
            )
        candidates = next(
            filter(None, (find_text_tables(path, default_name) for path in paths)), []
        )
        if len(candidates) == 1:
            return candidates[0]
        problem = "no text table with its name lies beside it"
        if candidates:
            problem = f"several text tables lie beside it ({', '.join(map(str, candidates))})"
        raise InputError(
            f"{feature.location}: {feature.name} is a binarized {feature.kind} table, and"
            f" {problem}; put the text table that it was made from at"
            f" {get_text_table_path(paths[-1])} (or with .gz), pass --text-table"
            f" {feature.name}=FILE to a filter or the decoder, or run a real Moses with --moses-bin"
        )

    def _create_factor_format(self, factors: Sequence[str], location: str) -> FactorFormat:
        """Return the format of tokens with the numbered `factors`, as listed at `location`."""
        factors = factors or ["0"]
        if "0" not in factors:
            raise InputError(
                f"{location}: a factored model without factor 0, the surface form, is not supported"
            )
        if len(factors) == 1:
            return UNFACTORED
        delimiters = self.get_values("factor-delimiter") or [DEFAULT_FACTOR_DELIMITER]
        return FactorFormat(len(factors), factors.index("0"), delimiters[0])


def _format_weight(value: float) -> str:
    # Adding 0.0 turns -0.0 into 0.0.
    return f"{value + 0.0:.6g}"


def _strip_comment(line: str) -> str:
    return line.partition("#")[0].strip()
