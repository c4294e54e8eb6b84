"""The table of file types."""

import subprocess
import sys

import pytest

from hybridmt import InputError
from hybridmt.formats import registry


@pytest.mark.parametrize(
    ("path", "languages", "expected_name"),
    [
        ("job.SDLXLIFF", None, "xliff"),
        ("memory.tmx.gz", ("de", "en"), "tmx"),
        ("corpus.tar.gz", None, "archive"),
        ("README", None, "text"),
        ("train.pl", ("de", "en"), "text"),
        ("train.ts", None, "text"),
        ("train.ts", ("und", "und"), "text"),
        ("train.ts", ("ts-ZA", "en"), "text"),
        ("app.ts", ("de", "en"), "qt"),
        ("train.rst", ("en", "rst"), "text"),
        ("index.rst", None, "rst"),
        ("messages.mo", None, "mo"),
        ("train.mo", ("mo", "en"), "text"),
    ],
)
def test_suffix_and_languages_determine_file_type(path, languages, expected_name):
    assert registry.get_file_type(path, languages).name == expected_name


def test_each_suffix_belongs_to_one_type():
    suffixes = [suffix for file_type in registry.FILE_TYPES for suffix in file_type.suffixes]
    assert len(suffixes) == len(set(suffixes))


def test_require_plain_text_names_file_type_and_command():
    registry.require_plain_text("train.de", "tokenize")
    with pytest.raises(InputError, match=r"memory\.tmx is a TMX translation memory, but tokenize"):
        registry.require_plain_text("memory.tmx", "tokenize")


@pytest.mark.parametrize("suffix", ["rst", "mo", "json", "mdx", "tsv", "doc", "srt", "resx"])
def test_type_without_rewriter_is_not_a_document_type(suffix):
    with pytest.raises(InputError, match=rf"a\.{suffix} is .* does not support.*--format text"):
        registry.get_document_type(f"a.{suffix}", ("de", "en"))


def test_import_loads_neither_lxml_nor_numpy():
    program = "import sys, hybridmt.formats.registry; print({'lxml', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
