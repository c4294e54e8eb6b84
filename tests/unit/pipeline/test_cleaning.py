"""Grouping, merging and cleaning of corpus files. The samples are model-written."""

import pytest
from support.toy import write_parallel_files

from hybridmt import InputError
from hybridmt.pipeline.cleaning import (
    DROPPED_FILE,
    get_merged_corpus_paths,
    group_corpus_files,
    merge_corpora,
)

LANGUAGES = ("de", "en")


def read_merged_texts(directory):
    return [path.read_text("utf-8") for path in get_merged_corpus_paths(directory)]


def test_plain_files_are_paired_and_bilingual_files_stand_alone():
    groups = group_corpus_files(["a.de", "memory.tmx", "a.en", "b.tsv"])
    assert groups == [("a.de", "a.en"), ["memory.tmx"], ["b.tsv"]]


def test_unpaired_plain_file_is_rejected():
    with pytest.raises(InputError, match=r"a\.de has no paired file"):
        group_corpus_files(["a.de", "memory.tmx"])


@pytest.mark.parametrize("suffix", ["html", "json", "md", "xml", "pdf", "rst"])
def test_structured_files_are_not_a_plain_pair(suffix):
    with pytest.raises(InputError, match=rf"de\.{suffix} is .*, but train expects plain text"):
        group_corpus_files([f"de.{suffix}", f"en.{suffix}"], LANGUAGES)


@pytest.mark.parametrize(
    ("name", "languages"),
    [("a.pl", None), ("a.ts", None), ("a.rst", ("rst", "en")), ("a.mo", ("mo", "en"))],
)
def test_language_code_suffix_is_plain_text(name, languages):
    assert group_corpus_files([name, "a.en"], languages) == [(name, "a.en")]


@pytest.mark.parametrize(
    ("pair", "expected_reason"),
    [
        (("Rohr", "pipe"), "a repeat"),
        (("Hebel", ""), "a side is blank or missing"),
        (("a" * 3001, "b" * 3001), "longer than a paragraph"),
        (("This was never translated",) * 2, "the translation is a copy of the source"),
        (("Ja", "y" * 29), "the sides are of very different lengths"),
        (("这是中文", "Chinese"), "a side is in the wrong script"),
    ],
)
def test_defective_pair_is_dropped_with_reason(tmp_path, pair, expected_reason):
    paths = write_parallel_files(tmp_path, "a", [("Rohr", "pipe"), pair])
    merge_corpora(tmp_path, [paths], LANGUAGES, "utf-8")
    assert read_merged_texts(tmp_path) == ["Rohr\n", "pipe\n"]
    dropped_rows = (tmp_path / DROPPED_FILE).read_text("utf-8").splitlines()[1:]
    assert dropped_rows == ["\t".join([str(paths[0]), "2", expected_reason, *pair])]


def test_files_with_undetermined_languages_keep_both_texts(tmp_path):
    paths = write_parallel_files(tmp_path, "a", [("Rohr", "pipe")])
    (tmp_path / "b.tsv").write_text("Hebel\tlever\n")
    merge_corpora(tmp_path, [paths, [tmp_path / "b.tsv"]], ("und", "und"), "utf-8")
    assert read_merged_texts(tmp_path) == ["Rohr\nHebel\n", "pipe\nlever\n"]


def test_corpus_without_usable_pair_is_rejected(tmp_path):
    paths = write_parallel_files(tmp_path, "a", [("Rohr", "")])
    with pytest.raises(InputError, match=r"no pair in .*a\.de is usable; 1: a side is blank"):
        merge_corpora(tmp_path, [paths], LANGUAGES, "utf-8")
