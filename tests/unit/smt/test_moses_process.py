"""The external decoder, with shell scripts in the place of Moses."""

import pytest

from hybridmt.errors import HybridMTError
from hybridmt.smt.decoder import Derivation, PhraseAlignment
from hybridmt.smt.moses_process import MosesProcess, find_working_directory
from hybridmt.text.spans import Span


def create_process(directory, script, name="moses"):
    program = directory / name
    program.write_text(f'#!/bin/sh\necho "$@" > arguments\ncat > input\n{script}\n')
    program.chmod(0o755)
    return MosesProcess(str(program), directory / "moses.ini", directory, threads=2)


def test_segmentation_becomes_phrases_and_links(tmp_path):
    process = create_process(tmp_path, "echo 'x |1-2| y z |0-0| '")
    phrases = [
        PhraseAlignment(Span(1, 3), Span(0, 1), False),
        PhraseAlignment(Span(0, 1), Span(1, 3), False),
    ]
    expected = Derivation(["x", "y", "z"], phrases, [(1, 0), (2, 0), (0, 1), (0, 2)])
    assert process.translate_sentences([["a", "b", "c"]]) == [expected]


@pytest.mark.parametrize(
    ("name", "attributes"),
    [("moses", 'translation="x||y" prob="0.75||0.25"'), ("moses2", 'translation="x" prob="0.75"')],
)
def test_constraints_are_passed_as_markup_of_the_program_dialect(tmp_path, name, attributes):
    process = create_process(tmp_path, "echo 'x |0-1| '", name)
    process.translate_sentences([["a", "b"]], [{Span(0, 2): [(["x"], 0.75), (["y"], 0.25)]}])
    assert (tmp_path / "input").read_text() == f"<term {attributes}>a b</term>\n"
    expected_arguments = f"-f {tmp_path}/moses.ini -t -threads 2 -v 0 -xml-input exclusive\n"
    assert (tmp_path / "arguments").read_text() == expected_arguments


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo 'out of memory' >&2; exit 3", r"status 3 \(out of memory\)"),
        ("true", "printed 0 lines for 1 input lines"),
        ("echo 'x |0-0|'", "does not cover the input 'a b'"),
        ("echo 'x |1-1|'", "does not cover"),
        ("echo 'x |0-1| y |1-1|'", "does not cover"),
    ],
)
def test_invalid_output_is_reported(tmp_path, script, message):
    with pytest.raises(HybridMTError, match=message):
        create_process(tmp_path, script).translate_sentences([["a", "b"]])


def test_working_directory_is_the_one_where_relative_paths_resolve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ini_path = tmp_path / "model/moses.ini"
    ini_path.parent.mkdir()
    ini_path.write_text("[feature]\nDistortion\nPhraseDictionaryCompact path=tables/phrases\n")
    assert find_working_directory(ini_path) == ini_path.parent
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/phrases.minphr").touch()
    assert find_working_directory(ini_path) == tmp_path
