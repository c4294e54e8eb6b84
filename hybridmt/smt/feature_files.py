"""Converts the files of a moses.ini's features to the decoder's binary formats, in the cache."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hybridmt.errors import InputError
from hybridmt.formats import kenlm_binary
from hybridmt.formats.arpa import read_arpa
from hybridmt.formats.moses_encoding import UTF_8, is_utf8_name, read_model_lines
from hybridmt.formats.moses_factors import UNFACTORED, FactorFormat
from hybridmt.formats.moses_ini import (
    COUNT_MODEL_KIND,
    LANGUAGE_MODEL_KINDS,
    MULTI_MODEL_KINDS,
    TABLE_FILE_KINDS,
    FeatureLine,
    MosesIni,
)
from hybridmt.formats.moses_xml import split_words
from hybridmt.formats.phrase_table import PhraseTable, PhraseTableEntry, index_text_table
from hybridmt.lm.model import LN_10, open_scorer
from hybridmt.lm.toolkits import emulate_irstlm, emulate_srilm
from hybridmt.smt import multi_model
from hybridmt.smt.model import LEXICAL_REORDERING, WORD_PENALTY
from hybridmt.storage.build_cache import build_cached_directory
from hybridmt.storage.temporary import create_temporary_directory

DEFAULT_TABLE_LIMIT = 20
DEFAULT_TABLE_SCORE_COUNT = 4

_CACHED_LM_FILE = "lm.bin"
_LEXICON_ARGUMENTS = ("lex-e2f", "lex-f2e")
_COUNT_TABLE_SCORE_COUNT = 3
_MIN_PROBABILITY = math.exp(-100)  # Moses's floor


def locate_feature_files(ini: MosesIni) -> dict[str, Path]:
    """Map the name of each table and language model in `ini` to its file, which must exist.

    The lexical count files of a multi-model feature have keys such as "Name lex-e2f 0".
    """
    paths = {}
    for line in ini.parse_features():
        if line.kind in (*TABLE_FILE_KINDS, LEXICAL_REORDERING, *LANGUAGE_MODEL_KINDS):
            paths[line.name] = ini.find_feature_file(line)
        for key in _LEXICON_ARGUMENTS:
            for index, name in enumerate(line.get_list(key)):
                paths[f"{line.name} {key} {index}"] = ini.find_file(name, line.location)
    return paths


@dataclass(frozen=True)
class FeatureFiles:
    """Builds the binary files of the features of `ini`, once for each state of their sources.

    `encoding` is that of the text files that are not in UTF-8; see `read_model_blocks`.
    """

    ini: MosesIni
    encoding: str = UTF_8

    def build_table(self, line: FeatureLine, reordering_path: Path | None = None) -> Path:
        """Return the directory with the memory-mapped form of the phrase table feature `line`.

        The scores of the text table at `reordering_path`, if any, are stored in it too. A factored
        table is reduced to its surface forms.
        """
        sources = self.list_table_sources(line)

        def index_tables(directory: Path) -> None:
            lines = self._generate_table_lines(line)
            if lines is None:
                index_text_table(sources[0], directory, reordering_path, self.encoding)
                return
            with create_temporary_directory(directory.parent) as temporary_directory:
                text_path = temporary_directory / "phrase-table"
                with text_path.open("w", encoding=UTF_8, newline="") as file:
                    file.writelines(lines)
                index_text_table(text_path, directory, reordering_path, self.encoding)

        return build_cached_directory(
            "table",
            sources if reordering_path is None else [*sources, reordering_path],
            index_tables,
            settings=self.get_table_settings(line),
        )

    def list_table_sources(self, line: FeatureLine) -> list[Path]:
        """Return the files that the phrase table of `line` depends on, with a text table first."""
        if line.kind not in MULTI_MODEL_KINDS:
            return [self.ini.find_feature_file(line)]
        first_component, *_ = self.ini.find_components(line, "components")
        return [
            self.ini.find_feature_file(first_component),
            *locate_feature_files(self.ini).values(),
        ]

    def get_table_settings(self, line: FeatureLine) -> tuple[object, ...]:
        """Return what the phrase table of `line` depends on besides `list_table_sources`."""
        settings: tuple[object, ...] = ()
        if line.kind in MULTI_MODEL_KINDS:
            features = [(other.kind, other.arguments) for other in self.ini.parse_features()]
            weights = None if line.kind == COUNT_MODEL_KIND else self.ini.parse_feature_weights()
            settings = line.name, features, weights
        elif self.ini.parse_table_factors(line) != (UNFACTORED, UNFACTORED):
            settings = self.ini.parse_table_factors(line)
        return *settings, *self._encoding_settings

    def build_language_model(self, line: FeatureLine) -> Path:
        """Return a KenLM binary that gives the scores of the language model feature `line`."""
        path = self.ini.find_feature_file(line)
        is_binary = kenlm_binary.is_kenlm_binary(path)
        if is_binary and kenlm_binary.has_utf8_vocabulary(path):
            return path
        order = line.get_integer("order", kenlm_binary.MAX_ORDER)

        def convert_model(directory: Path) -> None:
            if is_binary:
                kenlm_binary.recode_vocabulary(path, directory / _CACHED_LM_FILE, self.encoding)
                return
            model = read_arpa(path, self.encoding, clamp_probabilities=line.kind != "KENLM")
            if line.kind == "IRSTLM":
                model = emulate_irstlm(model)
            elif line.kind == "SRILM":
                model = emulate_srilm(model, max(order, 1))
            kenlm_binary.write_probing_model(model, directory / _CACHED_LM_FILE)

        settings = (line.kind, order) if line.kind == "SRILM" else (line.kind,)
        directory = build_cached_directory(
            "lm", [path], convert_model, settings=(*settings, *self._encoding_settings)
        )
        return directory / _CACHED_LM_FILE

    def open_table(self, line: FeatureLine, score_count: int) -> PhraseTable:
        """Open the table of `line`. Raises InputError unless it has `score_count` scores."""
        table = PhraseTable(self.build_table(line))
        self.require_score_count(line, table.score_count, score_count)
        return table

    def require_score_count(
        self, line: FeatureLine, actual_count: int, expected_count: int
    ) -> None:
        """Raise InputError if the table of `line` has `actual_count != expected_count` scores."""
        if actual_count != expected_count:
            raise InputError(
                f"{self.ini.find_feature_file(line)} has {actual_count} scores per line but"
                f" {self.ini.path} expects {expected_count}; correct the feature's num-features"
                " or type"
            )

    @cached_property
    def _encoding_settings(self) -> tuple[str, ...]:
        return () if is_utf8_name(self.encoding) else (self.encoding,)

    def _generate_table_lines(self, line: FeatureLine) -> Iterable[str] | None:
        """Return the text table lines of the feature `line`; None if they are its file's lines."""
        if line.kind == COUNT_MODEL_KIND:
            return self._combine_counts(line)
        if line.kind in MULTI_MODEL_KINDS:
            return self._interpolate_components(line)
        formats = self.ini.parse_table_factors(line)
        if formats == (UNFACTORED, UNFACTORED):
            return None
        lines = read_model_lines(self.ini.find_feature_file(line), self.encoding)
        return (_remove_factors(text, *formats) for text in lines)

    def _interpolate_components(self, line: FeatureLine) -> Iterable[str]:
        """Return the text table lines of the PhraseDictionaryMultiModel feature `line`."""
        score_count = line.get_integer("num-features", DEFAULT_TABLE_SCORE_COUNT)
        components = self.ini.find_components(line, "components")
        tables = [self.open_table(component, score_count) for component in components]
        selectors = [
            self._create_selector(line, component, table)
            for component, table in zip(components, tables, strict=True)
        ]
        weights = _parse_component_weights(line, score_count, len(components))
        return multi_model.interpolate_tables(tables, selectors, weights)

    def _create_selector(
        self, line: FeatureLine, component: FeatureLine, table: PhraseTable
    ) -> multi_model.EntrySelector:
        """Return a function that applies the table limits of `line` and `component` to `table`.

        As in Moses, it ranks by the component's scores, the word penalty and the language models.
        """
        limits = [
            each.get_integer("table-limit", DEFAULT_TABLE_LIMIT) for each in (line, component)
        ]
        limit = min((value for value in limits if value > 0), default=None)
        weights = self.ini.parse_feature_weights()
        table_weights = weights.get(component.name, [1.0] * table.score_count)
        word_weight = 0.0
        weighted_scorers = []
        for other in self.ini.parse_features():
            if other.kind == WORD_PENALTY:
                word_weight = weights.get(other.name, [1.0])[0]
            elif other.kind in LANGUAGE_MODEL_KINDS:
                scorer = open_scorer(self.build_language_model(other))
                weighted_scorers.append((weights.get(other.name, [1.0])[0] * LN_10, scorer))

        def score_entry(entry: PhraseTableEntry) -> float:
            score = -word_weight * len(entry.target)
            for weight, probability in zip(table_weights, entry.scores, strict=False):
                score += weight * math.log(max(probability, _MIN_PROBABILITY))
            for weight, scorer in weighted_scorers:
                score += weight * sum(scorer.score_words(entry.target))
            return score

        def select_entries(source: Sequence[str]) -> list[PhraseTableEntry]:
            entries = table.find_entries(source)
            if limit is None or len(entries) <= limit:
                return entries
            return sorted(entries, key=score_entry, reverse=True)[:limit]

        return select_entries

    def _combine_counts(self, line: FeatureLine) -> Iterable[str]:
        """Return the text table lines of the PhraseDictionaryMultiModelCounts feature `line`."""
        components = self.ini.find_components(line, "components")
        for key in ("target-table", *_LEXICON_ARGUMENTS):
            if len(line.get_list(key)) != len(components):
                raise InputError(
                    f"{line.location}: {key}= must list one item for each of the"
                    f" {len(components)} components"
                )
        inverse_lexicons, direct_lexicons = (
            [self._read_lexicon(name, line.location) for name in line.get_list(key)]
            for key in _LEXICON_ARGUMENTS
        )
        combination = multi_model.CountCombination(
            [self.open_table(table, 1) for table in self.ini.find_components(line, "target-table")],
            inverse_lexicons,
            direct_lexicons,
            _parse_component_weights(line, DEFAULT_TABLE_SCORE_COUNT, len(components)),
            is_interpolated=line.arguments.get("mode") == "interpolate",
        )
        tables = [self.open_table(table, _COUNT_TABLE_SCORE_COUNT) for table in components]
        return multi_model.combine_count_tables(tables, combination)

    def _read_lexicon(self, name: str, location: str) -> multi_model.LexicalCounts:
        """Read the lexical count file `name`, which the ini names at `location`."""
        lines = read_model_lines(self.ini.find_file(name, location), self.encoding)
        return multi_model.LexicalCounts.parse(lines)


def _parse_component_weights(
    line: FeatureLine, score_count: int, component_count: int
) -> list[list[float]]:
    """Return the `lambda` argument of `line` as a row of component weights for each score."""
    try:
        values = [float(text) for text in line.get_list("lambda")] or [1.0] * component_count
    except ValueError:
        values = []
    if len(values) == component_count:
        values *= score_count
    rows = [
        values[start : start + component_count] for start in range(0, len(values), component_count)
    ]
    has_valid_values = all(0 <= value < math.inf for value in values) and all(map(any, rows))
    if len(values) != score_count * component_count or not has_valid_values:
        raise InputError(
            f"{line.location}: lambda= must list {component_count} or"
            f" {score_count * component_count} non-negative weights, not all 0 for any score"
        )
    return rows


def _remove_factors(line: str, source_format: FactorFormat, target_format: FactorFormat) -> str:
    """Return the text table `line`, plus a newline, with only the surface form of each word."""
    fields = line.split("|||")
    for index, factor_format in enumerate((source_format, target_format)[: len(fields)]):
        fields[index] = " ".join(map(factor_format.get_surface, split_words(fields[index])))
    return " ||| ".join(fields) + "\n"
