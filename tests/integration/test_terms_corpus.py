"""Tests of term mining and of dictionaries, on a model-written corpus with one multiword term."""

import itertools
import random
import re

import pytest
from support.toy import write_parallel_files

import hybridmt
from hybridmt.cli.main import main
from hybridmt.formats.glossaries import read_glossary_entries

TERM_ENTRY = ("rotes ventil", "red valve", "force")


@pytest.fixture(scope="module")
def term_corpus_paths(tmp_path_factory):
    """900 sentence pairs that start with "=". Every twelfth has the term, in a random context."""
    rng = random.Random(1)
    context_words = ["".join(letters) for letters in itertools.product("bcdfg", "aeiou", "lmnr")]
    pairs = []
    for index in range(900):
        left, right = rng.choice(context_words), rng.choice(context_words)
        source_term, target_term = ("rotes ventil ", "red valve ") if index % 12 == 0 else ("", "")
        source = f"= {left} {source_term}{right}" + " und" * 6
        target = f"= {left} {target_term}{right}" + " and" * 6
        pairs.append((source, target))
    return write_parallel_files(tmp_path_factory.mktemp("corpus"), "train", pairs)


@pytest.fixture(scope="module")
def dictionary_model_directory(term_corpus_paths, tmp_path_factory):
    """An `smt-markup` model that was trained with a dictionary entry for "Flansch"."""
    directory = tmp_path_factory.mktemp("dictionary-model")
    (directory / "dictionary").write_text("Flansch\tflange\n")
    options = "--systems", "smt-markup", "--dictionary", directory / "dictionary"
    arguments = "train", *term_corpus_paths, "--model", directory / "model", *options
    assert main(list(map(str, arguments))) == 0
    return directory / "model"


@pytest.fixture
def extra_dictionary_path(tmp_path):
    path = tmp_path / "extra-dictionary"
    path.write_text("Dichtung\tseal\n")
    return path


def test_monolingual_mining_ranks_the_term_first(run_cli, term_corpus_paths):
    rows = run_cli("terms", term_corpus_paths[0], "--limit", 1).stdout.splitlines()
    assert rows[1].startswith("rotes ventil\t75\t")


def test_mined_tsv_is_a_glossary_with_escaped_formulas(run_cli, term_corpus_paths, tmp_path):
    output_path = tmp_path / "glossary"
    assert run_cli("terms", *term_corpus_paths, "-o", output_path).status == 0
    assert read_glossary_entries(output_path)[0] == TERM_ENTRY
    assert output_path.read_text().count("\t'= ") > 10


@pytest.mark.parametrize("name", ["terms.tbx", "terms.xlsx", "terms.csv"])
def test_mined_glossary_has_the_format_of_its_suffix(run_cli, term_corpus_paths, tmp_path, name):
    assert run_cli("terms", *term_corpus_paths, "--limit", 1, "-o", tmp_path / name).status == 0
    assert read_glossary_entries(tmp_path / name) == [TERM_ENTRY]


def test_translation_uses_the_training_dictionary(dictionary_model_directory):
    (translation,) = hybridmt.load(dictionary_model_directory).translate(["Flansch und"])
    assert str(translation) == "Flange and"
    assert translation.terms[0].origin == "dictionary"


def test_markup_uses_both_training_and_extra_dictionaries(
    run_cli, dictionary_model_directory, extra_dictionary_path
):
    options = "--system", "smt-markup", "--dictionary", extra_dictionary_path
    result = run_cli(
        "markup", "--model", dictionary_model_directory, *options, stdin="flansch dichtung"
    )
    assert re.findall('translation="([a-z]+)', result.stdout) == ["flange", "seal"]


def test_markup_with_ini_and_corpus_uses_the_dictionary(
    run_cli, term_corpus_paths, dictionary_model_directory, extra_dictionary_path, tmp_path
):
    ini_path = hybridmt.load(dictionary_model_directory).export(tmp_path / "moses")
    corpus_options = "--corpus", *term_corpus_paths, "--dev", *term_corpus_paths
    options = *corpus_options, "--dictionary", extra_dictionary_path
    assert "seal" in run_cli("markup", "-f", ini_path, *options, stdin="dichtung").stdout
