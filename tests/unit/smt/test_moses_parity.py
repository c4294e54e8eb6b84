"""Training and decoding against what real Moses produced; see tests/data/moses/README.md."""

import pytest
from support import moses_comparison
from support.paths import DATA_DIRECTORY

from hybridmt.smt.symmetrize import HEURISTICS
from hybridmt.storage.files import read_lines

MOSES_DIRECTORY = DATA_DIRECTORY / "moses"


@pytest.fixture(scope="module")
def table_directory(tmp_path_factory):
    return moses_comparison.build_tables(MOSES_DIRECTORY, "de", tmp_path_factory.mktemp("tables"))


@pytest.fixture
def decode_file(run_cli):
    """A function that decodes a file with Moses's default search and returns the output lines."""

    def run_decoder(input_name, *flags):
        paths = ["-f", MOSES_DIRECTORY / "moses.ini", "-i", MOSES_DIRECTORY / input_name]
        result = run_cli("moses", *paths, "-search-algorithm", 0, *flags)
        assert (result.status, result.stderr) == (0, "")
        return result.stdout.splitlines()

    return run_decoder


def assert_nbest_lists_match(actual_lines, expected_name):
    expected_lines = read_lines(MOSES_DIRECTORY / expected_name)
    assert expected_lines
    for actual, expected in zip(actual_lines, expected_lines, strict=True):
        assert moses_comparison.remove_scores(actual) == moses_comparison.remove_scores(expected)
        assert moses_comparison.has_same_scores(actual, expected), (actual, expected)


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_symmetrization_matches_symal(heuristic):
    moses_comparison.assert_symmetrization_matches(MOSES_DIRECTORY, heuristic)


@pytest.mark.parametrize("name", ["phrase-table.gz", "reordering-table.gz"])
def test_table_matches_moses(table_directory, name):
    moses_comparison.assert_tables_match(table_directory / name, MOSES_DIRECTORY / "model" / name)


@pytest.mark.parametrize("name", ["lex.f2e", "lex.e2f"])
def test_lexical_table_matches_moses(table_directory, name):
    assert read_lines(table_directory / name) == read_lines(MOSES_DIRECTORY / "model" / name)


@pytest.mark.parametrize(("order", "name"), [(3, "3gram.arpa"), (5, "5gram.arpa.gz")])
def test_language_model_matches_lmplz(tmp_path, order, name):
    moses_comparison.assert_language_model_matches(MOSES_DIRECTORY, order, name, tmp_path)


@pytest.mark.parametrize(
    ("name", "flags"),
    [("1best.txt", []), ("segmentation.txt", ["-t"]), ("mark-unknown.txt", ["-mark-unknown"])],
)
def test_translations_match_moses(decode_file, name, flags):
    assert decode_file("decode/input.de", *flags) == read_lines(MOSES_DIRECTORY / "decode" / name)


def test_alignment_file_matches_moses(decode_file, tmp_path):
    decode_file("decode/input.de", "-alignment-output-file", tmp_path / "alignment")
    expected = read_lines(MOSES_DIRECTORY / "decode/alignment.txt")
    assert read_lines(tmp_path / "alignment") == expected


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("nbest.txt", "5 -include-segmentation-in-n-best -print-alignment-info-in-n-best"),
        ("nbest.distinct.txt", "4 distinct"),
        ("best.monotone.txt", "1 -distortion-limit 0"),
        ("best.drop-unknown.txt", "1 -drop-unknown"),
        ("best.cube.txt", "1 -search-algorithm 1"),
    ],
)
def test_nbest_list_matches_moses(decode_file, name, flags):
    lines = decode_file("decode/input.de", "-n-best-list", "-", *flags.split())
    assert_nbest_lists_match(lines, f"decode/{name}")


@pytest.mark.parametrize(
    ("name", "input_name", "flags"),
    [
        ("exclusive", "input.de", "-xml-input exclusive"),
        ("inclusive", "input.de", "-xml-input inclusive"),
        ("constraint", "input.de", "-xml-input constraint"),
        ("ignore", "input.de", "-xml-input ignore"),
        ("pass-through", "pass-through.de", "-xml-input pass-through"),
        ("placeholders", "placeholders.de", "-xml-input exclusive -placeholder-factor 1"),
    ],
)
def test_xml_input_matches_moses(decode_file, name, input_name, flags):
    lines = decode_file(f"xml/{input_name}", "-n-best-list", "-", 1, *flags.split())
    assert_nbest_lists_match(lines, f"xml/best.{name}.txt")
