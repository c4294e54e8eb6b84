"""Tests of adding dictionaries to an OOV index, and of the cache key of the result."""

import pytest
from support.terms import build_language_model

from hybridmt.formats.phrase_table import PhraseTable, index_rows
from hybridmt.oov.ensemble import OovWeights
from hybridmt.oov.index import OovIndex, build_oov_index
from hybridmt.terms.scoring import TableLookup


@pytest.fixture
def index(tmp_path):
    index_rows([("ventil", ("valve",), (1,))], tmp_path / "table")
    table = PhraseTable(tmp_path / "table")
    build_oov_index(tmp_path / "index", table, [("Rohr", "Pipe")])
    lm = build_language_model(tmp_path, [["valve"]])
    return OovIndex(tmp_path / "index", TableLookup(table), lm, OovWeights())


def lookup_targets(index, word):
    translations = index.create_candidate_finder().lookup_translations((word,))
    return [" ".join(target) for target in translations]


def test_added_entries_rank_before_existing_entries(index, tmp_path):
    path = tmp_path / "dictionary.tsv"
    path.write_text("Rohr\ttube\n")
    assert lookup_targets(index.add_dictionaries([path], "utf-8"), "rohr") == ["tube", "pipe"]


def test_languages_select_the_columns_and_are_in_the_cache_key(index, tmp_path):
    path = tmp_path / "dictionary.tsv"
    path.write_text("en\tde\nflange\tFlansch\n")
    german_index = index.add_dictionaries([path], "utf-8", ["de", "en"])
    english_index = index.add_dictionaries([path], "utf-8", ["en", "de"])
    assert lookup_targets(german_index, "flansch") == ["flange"]
    assert lookup_targets(german_index, "flange") == []
    assert lookup_targets(english_index, "flange") == ["flansch"]


def test_encoding_is_in_the_cache_key(index, tmp_path):
    path = tmp_path / "dictionary.tsv"
    path.write_text("Düse\tnozzle\n", encoding="utf-8")
    assert lookup_targets(index.add_dictionaries([path], "latin-1"), "düse") == []
    assert lookup_targets(index.add_dictionaries([path], "utf-8"), "düse") == ["nozzle"]


def test_same_settings_reuse_the_cached_index(index, tmp_path):
    path = tmp_path / "dictionary.tsv"
    path.write_text("Rohr\ttube\n")
    first_index = index.add_dictionaries([path], "utf-8", ["de", "en"])
    second_index = index.add_dictionaries([path], "utf-8", ("de", "en"))
    assert second_index.directory == first_index.directory
