"""Converts the moses.ini format from before 2013 to the lines of `[feature]` and `[weight]`.

That format has a section for each kind of file, such as `[ttable-file]`, and an unlabeled list of
weights for each, such as `[weight-t]`. Features get the names and the order that Moses gives them.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hybridmt.errors import InputError

SectionReader = Callable[[str], list[tuple[str, str]]]
"""Returns the text and the location of each line of the named section."""

LEGACY_WEIGHT_SECTIONS = tuple(
    f"weight-{suffix}" for suffix in ("l", "generation", "d", "p", "w", "u", "t")
)
LEGACY_SECTIONS = (
    *LEGACY_WEIGHT_SECTIONS,
    "ttable-file",
    "ttable-limit",
    "lmodel-file",
    "lmodel-dub",
    "lmodel-oov-feature",
    "distortion-file",
    "generation-file",
)

_TABLE_KINDS = {
    "0": "PhraseDictionaryMemory",
    "1": "PhraseDictionaryBinary",
    "2": "PhraseDictionaryOnDisk",
    "12": "PhraseDictionaryCompact",
}
_LANGUAGE_MODEL_KINDS = {"0": "SRILM", "1": "IRSTLM", "8": "KENLM", "9": "KENLM"}

# For each file section, the pattern of a line and its description. Before 2010, a table line had
# no type; it may end in "sparse".
_LINE_FORMATS = {
    "ttable-file": (
        r"(?:([0-9]+) )?([0-9,]+) ([0-9,]+) ([0-9]{1,4}) (\S+)(?: sparse)?",
        "TYPE INPUT-FACTORS OUTPUT-FACTORS SCORE-COUNT FILE",
    ),
    "lmodel-file": (r"([0-9]+) ([0-9,]+) ([0-9]+) (\S+)", "TYPE FACTOR ORDER FILE"),
    "distortion-file": (
        r"([0-9,]+)-([0-9,]+) (\S+) ([0-9]{1,4}) (\S+)",
        "INPUT-OUTPUT TYPE SCORE-COUNT FILE",
    ),
    "generation-file": (
        r"([0-9,]+) ([0-9,]+) ([0-9]{1,4}) (\S+)",
        "INPUT-FACTORS OUTPUT-FACTORS SCORE-COUNT FILE",
    ),
}


@dataclass(frozen=True)
class LegacyFeature:
    """A feature of `kind` with the key=value `arguments`, defined at `location`.

    It takes the next `weight_count` values of `weight_section`.
    """

    kind: str
    arguments: str
    location: str
    weight_section: str
    weight_count: int = 1


def list_legacy_features(get_entries: SectionReader, ini_name: str) -> list[LegacyFeature]:
    """Return the features in the sections that `get_entries` reads from the file `ini_name`."""
    features = list(_list_language_models(get_entries))
    for (source, target, count, path), location in _parse_lines(get_entries, "generation-file"):
        arguments = _format_table_arguments(source, target, count, path)
        features.append(
            LegacyFeature("Generation", arguments, location, "weight-generation", int(count))
        )
    if get_entries("weight-d"):
        features.append(LegacyFeature("Distortion", "", ini_name, "weight-d"))
    for fields, location in _parse_lines(get_entries, "distortion-file"):
        source, target, reordering_type, count, path = fields
        arguments = f"type={reordering_type} {_format_table_arguments(source, target, count, path)}"
        features.append(
            LegacyFeature("LexicalReordering", arguments, location, "weight-d", int(count))
        )
    if get_entries("weight-p"):
        features.append(LegacyFeature("PhrasePenalty", "", ini_name, "weight-p"))
    features.append(LegacyFeature("WordPenalty", "", ini_name, "weight-w"))
    weight_count = 1 if get_entries("weight-u") else 0
    features.append(LegacyFeature("UnknownWordPenalty", "", ini_name, "weight-u", weight_count))
    return features + list(_list_phrase_tables(get_entries))


def name_legacy_features(features: list[LegacyFeature]) -> dict[str, LegacyFeature]:
    """Map the default name of each of `features`, such as KENLM0, to it."""
    kind_counts: Counter[str] = Counter()
    features_by_name = {}
    for feature in features:
        features_by_name[f"{feature.kind}{kind_counts[feature.kind]}"] = feature
        kind_counts[feature.kind] += 1
    return features_by_name


def convert_legacy_weights(get_entries: SectionReader, ini_name: str) -> list[tuple[str, str]]:
    """Return the `[weight]` line and a location for each feature of `list_legacy_features`.

    Raises InputError if a section has more or fewer weights than its features have scores.
    """
    features = name_legacy_features(list_legacy_features(get_entries, ini_name))
    entries = []
    for section in LEGACY_WEIGHT_SECTIONS:
        values = _list_values(get_entries, section)
        location = f"{ini_name}, [{section}]"
        offset = 0
        for name, feature in features.items():
            if feature.weight_section == section and feature.weight_count:
                weights = values[offset : offset + feature.weight_count]
                entries.append((f"{name}= {' '.join(weights)}", location))
                offset += feature.weight_count
        if offset != len(values):
            raise InputError(
                f"{location}: expected {offset} weights, one for each score, found {len(values)}"
            )
    return entries


def _list_values(get_entries: SectionReader, section: str) -> list[str]:
    """Return the whitespace-separated values of `section`."""
    return [value for text, _ in get_entries(section) for value in text.split()]


def _parse_lines(get_entries: SectionReader, section: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield the fields and the location of each line of the file section `section`."""
    pattern, description = _LINE_FORMATS[section]
    for text, location in get_entries(section):
        match = re.fullmatch(pattern, " ".join(text.split()))
        if not match:
            raise InputError(f"{location}: a line of [{section}] must be '{description}'")
        yield match.groups("0"), location


def _format_table_arguments(source: str, target: str, score_count: str, path: str) -> str:
    """Return the arguments of a table at `path` from the factors `source` to `target`."""
    return f"input-factor={source} output-factor={target} num-features={score_count} path={path}"


def _list_language_models(get_entries: SectionReader) -> Iterator[LegacyFeature]:
    """Yield the features of `[lmodel-file]`."""
    oov_flags = iter(_list_values(get_entries, "lmodel-oov-feature"))
    for (type_id, factor, order, path), location in _parse_lines(get_entries, "lmodel-file"):
        kind = _LANGUAGE_MODEL_KINDS.get(type_id, f"LanguageModelType{type_id}")
        arguments = f"factor={factor} order={order} path={path}"
        if next(oov_flags, "0") == "0":
            yield LegacyFeature(kind, arguments, location, "weight-l")
        else:
            yield LegacyFeature(kind, f"{arguments} oov-feature=1", location, "weight-l", 2)


def _list_phrase_tables(get_entries: SectionReader) -> Iterator[LegacyFeature]:
    """Yield the features of `[ttable-file]`. A single `[ttable-limit]` applies to all of them."""
    limits = _list_values(get_entries, "ttable-limit")
    for index, (fields, location) in enumerate(_parse_lines(get_entries, "ttable-file")):
        type_id, source, target, count, path = fields
        arguments = _format_table_arguments(source, target, count, path)
        if limits:
            arguments += f" table-limit={limits[min(index, len(limits) - 1)]}"
        kind = _TABLE_KINDS.get(type_id, f"PhraseDictionaryType{type_id}")
        yield LegacyFeature(kind, arguments, location, "weight-t", int(count))
