"""A log-linear phrase-based model: its features, with their files and weights."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hybridmt.errors import InputError
from hybridmt.formats.moses_factors import UNFACTORED, FactorFormat
from hybridmt.storage.json_files import create_corruption_error, read_json, write_json

if TYPE_CHECKING:
    from hybridmt.formats.moses_ini import FeatureWeights

# Feature kinds, spelled as in a moses.ini.
UNKNOWN_WORD_PENALTY = "UnknownWordPenalty"
WORD_PENALTY = "WordPenalty"
DISTORTION = "Distortion"
LEXICAL_REORDERING = "LexicalReordering"
PHRASE_TABLE = "PhraseDictionaryMemory"
LANGUAGE_MODEL = "KENLM"

# Indices in the kernel's feature vector; see options.pxd. The scores of the phrase tables and then
# those of the language models follow the reordering scores.
SCALAR_FEATURE_INDICES = {
    UNKNOWN_WORD_PENALTY: 0,
    WORD_PENALTY: 1,
    "PhrasePenalty": 2,
    DISTORTION: 3,
}
_REORDERING_INDICES = range(4, 12)

_NO_COLUMN = -1
_BACKWARD = 0
_FORWARD = 1
_DIRECTIONS = {
    "bidirectional": (_BACKWARD, _FORWARD),
    "backward": (_BACKWARD,),
    "unidirectional": (_BACKWARD,),
    "forward": (_FORWARD,),
}
# Within a direction, the columns for monotone, swap, discontinuous right and discontinuous left.
_ORIENTATION_COLUMNS = {"msd": (0, 1, 2, 2), "mslr": (0, 1, 3, 2), "monotonicity": (0, 1, 1, 1)}
_SUPPORTED_TYPE_COMPONENTS = {*_ORIENTATION_COLUMNS, *_DIRECTIONS, "wbe", "phrase", "fe", "allff"}


def get_reordering_columns(reordering_type: str) -> list[int]:
    """Return the table column of each of the kernel's eight reordering scores, or -1 if none.

    `reordering_type` is a Moses type such as "wbe-msd-bidirectional-fe". The scores are four
    orientations in the backward direction, then four in the forward direction.
    """
    components = reordering_type.split("-")
    orientation_names = [name for name in components if name in _ORIENTATION_COLUMNS]
    if not orientation_names or not _SUPPORTED_TYPE_COMPONENTS.issuperset(components):
        raise InputError(
            f"the reordering type {reordering_type!r} is not supported, only wbe or phrase models"
            " with msd, mslr or monotonicity, conditioned on fe; run a real Moses with --moses-bin"
        )
    orientation_columns = _ORIENTATION_COLUMNS[orientation_names[0]]
    direction_name = next((name for name in components if name in _DIRECTIONS), "backward")
    directions = _DIRECTIONS[direction_name]
    columns_per_direction = max(orientation_columns) + 1
    columns = []
    for direction in (_BACKWARD, _FORWARD):
        if direction in directions:
            offset = directions.index(direction) * columns_per_direction
            columns += [offset + column for column in orientation_columns]
        else:
            columns += [_NO_COLUMN] * len(orientation_columns)
    return columns


@dataclass(frozen=True)
class Feature:
    """A feature function of a Moses `kind`, with a unique `name` and `weights` for its scores."""

    kind: str
    name: str
    weights: list[float]
    path: str = ""
    """The directory of a phrase table or the binary of a language model; otherwise empty."""
    table_limit: int = 0
    """For a phrase table, the maximum number of translations of a phrase; 0 for no limit."""
    reordering_type: str = ""
    """For a lexical reordering model, its Moses type. Its scores are in the phrase tables."""
    is_tunable: bool = True

    @property
    def counts_oov_words(self) -> bool:
        """Whether this is a language model whose second score is the number of its OOV words."""
        return self.kind == LANGUAGE_MODEL and len(self.weights) > 1

    def to_json(self) -> dict[str, Any]:
        """Return the format-1 record. Stage hashes depend on the order of its keys."""
        return {
            "kind": self.kind,
            "name": self.name,
            "weights": list(self.weights),
            "path": self.path,
            "limit": self.table_limit,
            "type": self.reordering_type,
            "tunable": self.is_tunable,
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Feature":
        """Build a feature from a format-1 `record`."""
        return cls(
            kind=record["kind"],
            name=record["name"],
            weights=record["weights"],
            path=record["path"],
            table_limit=record["limit"],
            reordering_type=record["type"],
            is_tunable=record["tunable"],
        )


@dataclass(frozen=True)
class SmtModel:
    """The definition of a phrase-based model. It holds paths; a `Decoder` opens the files."""

    features: list[Feature]
    mapping: list[tuple[int, int]]
    """Pairs of decoding path index and table index, sorted by path. The paths are alternatives."""
    distortion_limit: int
    """The longest jump in source words; negative for no limit."""
    input_format: FactorFormat = UNFACTORED
    """The format of the tokens in Moses input lines. Only their surface forms are translated."""

    def get_features(self, kind: str) -> list[Feature]:
        """Return the features of `kind`, in order."""
        return [feature for feature in self.features if feature.kind == kind]

    @property
    def weights(self) -> "FeatureWeights":
        """The weights of each feature, by name."""
        return {feature.name: feature.weights for feature in self.features}

    @property
    def weight_vector(self) -> NDArray[np.float64]:
        """A new array of all weights, in the order of `features`."""
        return np.array([weight for feature in self.features for weight in feature.weights])

    @cached_property
    def tunable_mask(self) -> NDArray[np.bool_]:
        """For each element of `weight_vector`, whether tuning may change it."""
        return np.array([feature.is_tunable for feature in self.features for _ in feature.weights])

    @property
    def reordering_columns(self) -> list[int]:
        """The result of `get_reordering_columns` for this model; all -1 without reordering."""
        reordering_features = self.get_features(LEXICAL_REORDERING)
        if not reordering_features:
            return [_NO_COLUMN] * len(_REORDERING_INDICES)
        return get_reordering_columns(reordering_features[0].reordering_type)

    def split_vector(self, vector: NDArray[np.float64]) -> "FeatureWeights":
        """Group the values of `vector`, which is ordered like `weight_vector`, by feature name."""
        values = iter(vector.tolist())
        return {feature.name: [next(values) for _ in feature.weights] for feature in self.features}

    def build_projection(self) -> NDArray[np.float64]:
        """Return the 0/1 matrix, of shape (kernel features, weights), between the two layouts.

        Multiplying the kernel's feature vector by it gives the order of `weight_vector`, and sums
        the reordering scores that share a table column.
        """
        tables = self.get_features(PHRASE_TABLE)
        mapped_tables = [tables[table_index] for _, table_index in self.mapping]
        first_rows = {}
        row_count = _REORDERING_INDICES.stop
        for feature in mapped_tables + self.get_features(LANGUAGE_MODEL):
            first_rows[feature.name] = row_count
            row_count += len(feature.weights)

        matrix = np.zeros((row_count, len(self.weight_vector)))
        first_column = 0
        for feature in self.features:
            if feature.kind in SCALAR_FEATURE_INDICES:
                matrix[SCALAR_FEATURE_INDICES[feature.kind], first_column] = 1
            elif feature.kind == LEXICAL_REORDERING:
                for row, column in zip(_REORDERING_INDICES, self.reordering_columns, strict=True):
                    if column != _NO_COLUMN:
                        matrix[row, first_column + column] = 1
            else:
                for offset in range(len(feature.weights)):
                    matrix[first_rows[feature.name] + offset, first_column + offset] = 1
                if feature.counts_oov_words:  # The kernel's score is the negated count.
                    matrix[first_rows[feature.name] + 1, first_column + 1] = -1
            first_column += len(feature.weights)
        return matrix

    def with_weights(self, weights: "FeatureWeights") -> "SmtModel":
        """Return a copy in which the features named in `weights` have those weights."""
        weight_counts = {feature.name: len(feature.weights) for feature in self.features}
        for name, values in weights.items():
            if len(values) != weight_counts.get(name):
                expected = ", ".join(f"{key} ({count})" for key, count in weight_counts.items())
                raise InputError(
                    f"the model has no feature {name} with {len(values)} weights;"
                    f" its features and weight counts are {expected}"
                )
        features = [
            replace(feature, weights=weights.get(feature.name, feature.weights))
            for feature in self.features
        ]
        return replace(self, features=features)

    def with_files(self, table_directory: Path, language_model_path: Path) -> "SmtModel":
        """Return a copy that uses `table_directory` and `language_model_path` as its only files."""
        paths = {PHRASE_TABLE: str(table_directory), LANGUAGE_MODEL: str(language_model_path)}
        features = [replace(feature, path=paths.get(feature.kind, "")) for feature in self.features]
        return replace(self, features=features)

    def to_json(self) -> dict[str, Any]:
        """Return the format-1 record. Stage hashes depend on the order of its keys."""
        return {
            "features": [feature.to_json() for feature in self.features],
            "mapping": list(self.mapping),
            "distortion_limit": self.distortion_limit,
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "SmtModel":
        """Build a model from a format-1 `record`."""
        return cls(
            [Feature.from_json(feature) for feature in record["features"]],
            [(path_index, table_index) for path_index, table_index in record["mapping"]],
            record["distortion_limit"],
        )

    def save(self, path: Path) -> None:
        """Write the model to the JSON file `path`, with relative paths so that it can be moved."""
        model = self._convert_paths(lambda feature_path: os.path.relpath(feature_path, path.parent))
        write_json(path, model.to_json())

    @classmethod
    def load(cls, path: Path) -> "SmtModel":
        """Read the model that `save` wrote to `path`. Raises ModelError if the file is corrupt."""
        record = read_json(path)
        try:
            model = cls.from_json(record)
            return model._convert_paths(lambda feature_path: str(path.parent / feature_path))
        except (KeyError, TypeError, ValueError):
            raise create_corruption_error(path) from None

    def _convert_paths(self, convert_path: Callable[[str], str]) -> "SmtModel":
        """Return a copy with `convert_path` applied to each non-empty feature path."""
        features = [
            replace(feature, path=convert_path(feature.path)) if feature.path else feature
            for feature in self.features
        ]
        return replace(self, features=features)
