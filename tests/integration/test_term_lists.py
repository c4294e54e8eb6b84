"""`terms` on bilingual files. The toy language is model-written."""

import random
from itertools import product

import pytest
from support.bilingual_text import format_tmx, format_tsv
from support.toy import write_parallel_files

import hybridmt
from hybridmt.formats.glossaries import read_glossary_entries
from hybridmt.smt.align import align_corpus


def generate_pairs():
    """Return distinct pairs in which "rotes Ventil" occurs in varied contexts."""
    syllables = ["".join(letters) for letters in product("bcdfg", "aeiou", "lmnr")]
    contexts = random.Random(1).sample(list(product(syllables, repeat=2)), 900)
    pairs = []
    for index, (left, right) in enumerate(contexts):
        source_term, target_term = ("rotes Ventil ", "red valve ") if index % 12 == 0 else ("", "")
        source = f"das {left} {source_term}{right}" + " und" * 6
        target = f"the {left} {target_term}{right}" + " and" * 6
        pairs.append((source, target))
    return pairs


PAIRS = generate_pairs()


@pytest.fixture(scope="module")
def expected_terms(tmp_path_factory):
    """The glossary of `PAIRS` as two plain text files."""
    paths = write_parallel_files(tmp_path_factory.mktemp("terms"), "corpus", PAIRS)
    terms = hybridmt.list_terms(*paths, threads=1)
    assert (terms[0].source, terms[0].target, terms[0].count) == ("rotes Ventil", "red valve", 75)
    return terms


@pytest.mark.parametrize(("name", "format_file"), [("c.tmx", format_tmx), ("c.tsv", format_tsv)])
def test_bilingual_file_gives_the_glossary_of_its_text(expected_terms, tmp_path, name, format_file):
    (tmp_path / name).write_text(format_file(PAIRS), "utf-8")
    assert hybridmt.list_terms(tmp_path / name, languages=["de", "en"], threads=1) == expected_terms


@pytest.mark.parametrize("output_name", ["glossary.tsv", "glossary.tbx"])
def test_command_detects_the_languages_of_a_translation_memory(run_cli, tmp_path, output_name):
    (tmp_path / "memory.tmx").write_text(format_tmx(PAIRS), "utf-8")
    output_path = tmp_path / output_name
    assert run_cli("terms", tmp_path / "memory.tmx", "--limit", 1, "-o", output_path).status == 0
    entries = read_glossary_entries(output_path, languages=["en", "de"])
    assert entries == [("red valve", "rotes Ventil", "force")]


def test_structured_file_is_refused_by_name(run_cli):
    assert "manual.html is an HTML document" in run_cli("terms", "manual.html").stderr


def test_bilingual_file_requires_two_languages(run_cli):
    assert "the input is bilingual" in run_cli("terms", "memory.tmx", "--langs", "de").stderr


@pytest.mark.parametrize(
    ("command", "module_name"), [("terms", "api.terms"), ("align", "pipeline.steps")]
)
def test_thread_count_reaches_the_aligner(run_cli, tmp_path, monkeypatch, command, module_name):
    thread_counts = []

    def record_thread_count(*arguments, threads):
        thread_counts.append(threads)
        return align_corpus(*arguments, threads=threads)

    monkeypatch.setattr(f"hybridmt.{module_name}.align_corpus", record_thread_count)
    paths = write_parallel_files(tmp_path, "corpus", PAIRS[:20])
    assert run_cli(command, *paths, "--threads", 1).status == 0
    assert thread_counts == [1]
