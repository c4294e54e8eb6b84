"""Training and decoding against real Moses's results in ../shared/moses-reference."""

import json

import kenlm
import pytest
from support import moses_comparison
from support.moses_comparison import FIELD_SEPARATOR, has_same_scores, parse_scores, remove_scores

from hybridmt.formats.arpa import read_arpa
from hybridmt.formats.kenlm_binary import write_probing_model
from hybridmt.formats.phrase_table import index_text_table
from hybridmt.lm.model import open_scorer
from hybridmt.smt.symmetrize import HEURISTICS
from hybridmt.storage.files import read_lines

QUERY_SUMMARY_LINE_COUNT = 4

# On these XML cases Moses crashes, loses text, or copies markup into the translation.
MALFORMED_CASES = {
    "prob-not-a-number", "prob-count-mismatch", "zone-empty", "placeholder-two-words",
    "raw-quote-in-attribute", "blank-translation", "empty-alternative", "unclosed-tag",
    "close-without-open", "mismatched-names", "crossing-tags", "missing-right-bracket",
}  # fmt: skip
# Moses misreads these cases, and hybridmt follows the markup. Each value is in the translation.
EXPECTED_TEXT_BY_MISREAD_CASE = {
    "span-over-20-words": "long",
    "raw-gt-in-translation": "a > b",
    "raw-pipe-in-translation": "a|b",
    "raw-brackets-in-translation": "[x]",
    "raw-pipe-in-text": "a|b",
    "raw-brackets-in-text": "[x]",
    "raw-lt-in-text": "<",
    "single-quoted-attribute": "sequence",
    "spaces-around-equals": "sequence",
    "attribute-name-suffix": "sequence",
    "empty-translation-then-prob": "new list",
}


@pytest.fixture(scope="module")
def table_directory(moses_reference, tmp_path_factory):
    return moses_comparison.build_tables(moses_reference, "zh", tmp_path_factory.mktemp("tables"))


@pytest.fixture
def decode_input(run_cli, moses_reference):
    """A function that decodes the reference input with some flags and returns the output lines."""

    def run_decoder(*flags):
        paths = ["-f", moses_reference / "moses.ini", "-i", moses_reference / "decode/input.zh"]
        result = run_cli("moses", *paths, *flags)
        assert (result.status, result.stderr) == (0, "")
        return result.stdout.splitlines()

    return run_decoder


@pytest.mark.parametrize("heuristic", [name for name in HEURISTICS if name != "grow-final-and"])
def test_symmetrization_matches_symal(moses_reference, heuristic):
    moses_comparison.assert_symmetrization_matches(moses_reference, heuristic)


@pytest.mark.parametrize("name", ["phrase-table.gz", "reordering-table.gz"])
def test_table_matches_moses(moses_reference, table_directory, name):
    moses_comparison.assert_tables_match(table_directory / name, moses_reference / "model" / name)


@pytest.mark.parametrize("name", ["lex.f2e", "lex.e2f"])
def test_lexical_table_matches_moses(moses_reference, table_directory, name):
    assert read_lines(table_directory / name) == read_lines(moses_reference / "model" / name)


def test_indexed_moses_table_round_trips_to_text(moses_reference, tmp_path):
    phrase_path = moses_reference / "model/phrase-table.gz"
    reordering_path = moses_reference / "model/reordering-table.gz"
    table = index_text_table(phrase_path, tmp_path / "index", reordering_path)
    table.write_text(tmp_path / "phrases", tmp_path / "reordering")
    assert read_lines(tmp_path / "phrases") == read_lines(phrase_path)
    assert read_lines(tmp_path / "reordering") == read_lines(reordering_path)


@pytest.mark.parametrize(("order", "name"), [(3, "3gram.arpa"), (5, "5gram.arpa.gz")])
def test_language_model_matches_lmplz(moses_reference, tmp_path, order, name):
    moses_comparison.assert_language_model_matches(moses_reference, order, name, tmp_path)


@pytest.mark.parametrize(
    "name", ["3gram.arpa", "3gram.probing.bin", "5gram.arpa.gz", "5gram.trie.bin"]
)
def test_language_model_scores_match_kenlm_query(moses_reference, tmp_path, name):
    path = moses_reference / "lm" / name
    if "arpa" in name:
        write_probing_model(read_arpa(path), tmp_path / "lm.bin")
        path = tmp_path / "lm.bin"
    scorer = open_scorer(path)
    kenlm_model = kenlm.Model(str(path))
    query_lines = read_lines(moses_reference / f"lm/{name.partition('.')[0]}.query.txt")
    for line in query_lines[:-QUERY_SUMMARY_LINE_COUNT]:
        fields = [field.split() for field in line.split("\t")[:-1]]
        words = [word_and_id.rpartition("=")[0] for word_and_id, _, _ in fields]
        expected = [float(log_probability) for _, _, log_probability in fields]
        assert scorer.score_words(["<s>", *words])[1:] == pytest.approx(expected, abs=1e-4)
        assert kenlm_model.score(" ".join(words[:-1])) == pytest.approx(sum(expected), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("wide", "-stack 2000 -beam-threshold 0 -threads 2"),
        ("monotone", "-distortion-limit 0 -search-algorithm 0"),
        ("drop-unknown", "-drop-unknown -search-algorithm 0"),
    ],
)
def test_best_scores_match_moses(decode_input, moses_reference, name, flags):
    actual_lines = decode_input("-n-best-list", "-", 1, *flags.split())
    expected_lines = read_lines(moses_reference / f"decode/best.{name}.txt")
    for actual, expected in zip(actual_lines, expected_lines, strict=True):
        assert parse_scores(actual)[-1] > parse_scores(expected)[-1] - 1e-3
    assert sum(map(has_same_scores, actual_lines, expected_lines)) >= 99


def test_text_outputs_match_moses(decode_input, moses_reference, tmp_path):
    alignment_path = tmp_path / "alignment"
    outputs = {
        "1best.txt": decode_input("-search-algorithm", 0, "-alignment-output-file", alignment_path),
        "alignment.txt": read_lines(alignment_path),
        "segmentation.txt": decode_input("-search-algorithm", 0, "-t"),
    }
    for name, actual_lines in outputs.items():
        pairs = zip(actual_lines, read_lines(moses_reference / "decode" / name), strict=True)
        assert sum(actual == expected for actual, expected in pairs) >= 98, name


def test_nbest_lists_match_moses(decode_input, moses_reference):
    flags = "-search-algorithm 0 -include-segmentation-in-n-best -print-alignment-info-in-n-best"
    actual_lines = decode_input("-n-best-list", "-", 20, *flags.split())
    expected_lines = read_lines(moses_reference / "decode/nbest.txt")
    actual = {remove_scores(line): line for line in actual_lines}
    expected = {remove_scores(line): line for line in expected_lines}
    common_derivations = actual.keys() & expected.keys()
    assert len(common_derivations) > 0.95 * len(expected)
    assert all(has_same_scores(actual[key], expected[key]) for key in common_derivations)


def test_distinct_nbest_lists_match_moses(decode_input, moses_reference):
    actual_lines = decode_input("-t", "-search-algorithm", 0, "-n-best-list", "-", 10, "distinct")
    expected_lines = read_lines(moses_reference / "decode/nbest.distinct.txt")
    actual = set(map(remove_scores, actual_lines))
    expected = set(map(remove_scores, expected_lines))
    assert len(actual & expected) > 0.95 * len(expected)


def is_expected_xml_result(case, result):
    """Return whether the command's `result` is correct for the record `case` of cases.jsonl."""
    name = case["case"]
    mode = case["mode"]
    best_line = result.stdout.partition("\n")[0]
    if name in MALFORMED_CASES and mode != "pass-through":
        return result.status == 1 and "stdin, line 1: " in result.stderr and not result.stdout
    if result.status != 0:
        return False
    if name in EXPECTED_TEXT_BY_MISREAD_CASE:
        return mode != "exclusive" or EXPECTED_TEXT_BY_MISREAD_CASE[name] in best_line
    has_factor_separator = mode == "pass-through" and "|" in case["input"]
    if case["status"] != "ok" or not case["input"] or has_factor_separator:
        return True  # Moses has no comparable result
    expected_line = case["nbest"][0]
    has_same_text = best_line.split(FIELD_SEPARATOR)[1] == expected_line.split(FIELD_SEPARATOR)[1]
    return has_same_scores(best_line, expected_line) and (has_same_text or mode == "pass-through")


def test_xml_cases_match_moses(run_cli, moses_reference):
    failures = []
    for line in read_lines(moses_reference / "xml/cases.jsonl"):
        case = json.loads(line)
        flags = ["-xml-input", case["mode"], *case["options"].split()]
        flags += ["-search-algorithm", 0, "-n-best-list", "-", 3, "distinct"]
        ini_path = moses_reference / "moses.ini"
        result = run_cli("moses", "-f", ini_path, *flags, stdin=case["input"] + "\n")
        if not is_expected_xml_result(case, result):
            failures.append((case["case"], case["mode"], result, case["nbest"][:1]))
    assert not failures
