"""Tests of OOV translation and of the filter commands, with a user's own Moses model.

Opening the filter trains its character models. The sample languages are model-written.
"""

import itertools
import json
import multiprocessing
import re
import shutil

import pytest
from support.terms import MOSES_INI, write_moses_model

import hybridmt
from hybridmt.cli.main import main
from hybridmt.terms.types import Origin

MODIFIERS = {"油": "oil", "水": "water", "气": "gas", "热": "heat", "电": "power", "风": "wind"}
HEADS = {"阀": "valve", "泵": "pump", "管": "pipe", "表": "meter", "箱": "tank", "塔": "tower"}
SYLLABLES = {"カ": "ka", "マ": "ma", "ト": "to", "リ": "ri", "ネ": "ne", "ソ": "so"}
TRANSLATIONS = {
    **{
        modifier + head: f"{MODIFIERS[modifier]} {HEADS[head]}"
        for modifier, head in itertools.product(MODIFIERS, HEADS)
        if modifier + head != "油泵"
    },
    "检查": "check",
    "档案": "archive",
    "治疗": "treat",
    "数据库": "database",
    "库": "library",
    "检查 螺丝": "check screws",
    "ventil": "valve",
    "sicherheit": "safety",
    "v1.2": "wrong",
    "schrauben": "screws",
}
MARKUP_INPUT = '检查 油泵 x86 饕餮\n\n检查  螺丝\n<n translation="mine">油泵</n> 数据 库\n'
ANALYSIS_INPUT = "检查 油泵 x86\n检查 螺丝\n档案 饕餮 油泵\n"


@pytest.fixture(scope="module")
def ini_path(tmp_path_factory):
    return write_moses_model(tmp_path_factory.mktemp("model"), TRANSLATIONS)


@pytest.fixture(scope="module")
def candidate_finder(ini_path):
    copy_rates = {"word": 0.01, "literal-": 0.01}
    return hybridmt.open_filter(ini_path).oov_index.create_candidate_finder(copy_rates)


@pytest.fixture(scope="module")
def japanese_candidate_finder(tmp_path_factory):
    names = ["".join(kana) for kana in itertools.product(SYLLABLES, repeat=3)]
    translations = {name: "".join(map(SYLLABLES.get, name)) for name in names[::2]}
    ini_path = write_moses_model(tmp_path_factory.mktemp("japanese"), translations)
    return hybridmt.open_filter(ini_path).pretranslator.candidate_finder


@pytest.mark.parametrize(
    ("source", "expected_target", "expected_origins"),
    [
        ("检查", "check", ["table"]),
        ("油泵", "oil pump", ["composed", "decoded"]),
        ("油泵阀", "oil pump valve", ["composed", "decoded"]),
        ("螺丝", "screws", ["composed", "decoded"]),
        ("sicherheitsventil", "safety valve", ["composed"]),
        ("3d-sicherheit", "3d safety", ["composed"]),
        ("sicherheit 油阀", "safety oil valve", ["composed"]),
        ("Ventil", "valve", ["variant"]),
        ("ｖｅｎｔｉｌ", "valve", ["variant"]),
        ("檔案", "archive", ["variant"]),
        ("疗治", "treat", ["variant"]),
        ("schraube", "screws", ["variant"]),
        ("数据 库", "database", ["variant"]),
        ("v1.2", "v1.2", ["copy"]),
        ("饕餮", "饕餮", ["untranslated"]),
    ],
)
def test_first_candidate_has_expected_target_and_origin(
    candidate_finder, source, expected_target, expected_origins
):
    candidates = candidate_finder.find_candidates(tuple(source.split()))
    assert " ".join(candidates[0].target) == expected_target
    assert candidates[0].origin in expected_origins
    assert 0.8 < sum(candidate.probability for candidate in candidates) < 1.001


@pytest.mark.parametrize(
    ("word", "expected_target", "expected_origin"),
    [
        ("ソネリトマ", "soneritoma", Origin.TRANSLITERATED),
        ("鎌", "kama", Origin.TRANSLITERATED),
        ("森", "森", Origin.UNTRANSLATED),
    ],
)
def test_word_is_transliterated_if_its_reading_has_known_syllables(
    japanese_candidate_finder, word, expected_target, expected_origin
):
    candidate = japanese_candidate_finder.find_candidates((word,))[0]
    assert (candidate.target, candidate.origin) == ((expected_target,), expected_origin)


def test_markup_only_adds_term_tags(run_cli, ini_path):
    output = run_cli("markup", "--moses-ini", ini_path, stdin=MARKUP_INPUT).stdout
    assert re.sub("</?term[^>]*>", "", output) == MARKUP_INPUT
    assert output.count("<term") == 2


def test_decoder_uses_the_markup(run_cli, ini_path):
    marked_text = run_cli("markup", "--moses-ini", ini_path, stdin=MARKUP_INPUT).stdout
    output = run_cli("moses", "-f", ini_path, "-xml-input", "exclusive", stdin=marked_text).stdout
    assert output == "check oil pump x86 饕餮 \n\ncheck screws \nmine database \n"


def test_moses2_markup_has_no_alternatives(run_cli, ini_path):
    output = run_cli("markup", "-f", ini_path, "--dialect", "moses2", stdin=MARKUP_INPUT).stdout
    assert '<term translation="oil pump"' in output
    assert "||" not in output


def test_markup_accepts_features_that_the_decoder_does_not_support(run_cli, ini_path):
    other_ini_path = ini_path.with_name("unsupported.ini")
    other_ini_path.write_text(MOSES_INI.replace("Distortion\n", "OpSequenceModel path=absent\n"))
    assert "oil pump" in run_cli("markup", "-f", other_ini_path, stdin="油泵").stdout


@pytest.mark.parametrize("command", ["markup", "fill", "analyze"])
def test_filters_read_the_text_of_a_binarized_table(run_cli, ini_path, command):
    expected = run_cli(command, "-f", ini_path, stdin="油泵").stdout
    assert expected
    table_name = re.search(r"PhraseDictionaryMemory.* path=(\S+)", MOSES_INI)[1]
    other_ini_path = ini_path.with_name("binarized.ini")
    text = MOSES_INI.replace("Memory", "Compact")
    other_ini_path.write_text(text.replace(f"path={table_name}", f"path={table_name}.minphr"))
    assert run_cli(command, "-f", other_ini_path, stdin="油泵").stdout == expected

    other_ini_path.write_text(text.replace(f"path={table_name}", "path=elsewhere/pt.minphr"))
    error_message = run_cli(command, "-f", other_ini_path).stderr
    feature_name = re.search(r"--text-table (\w+)=FILE", error_message)[1]
    for value in (ini_path.with_name(table_name), f"{feature_name}={table_name}"):
        result = run_cli(command, "-f", other_ini_path, "--text-table", value, stdin="油泵")
        assert result.stdout == expected


@pytest.mark.parametrize("sections", ["", "[input-factors]\n0\n1\n[output-factors]\n0\n1\n"])
def test_filters_keep_factors(ini_path, sections):
    other_ini_path = ini_path.with_name("factored.ini")
    other_ini_path.write_text(sections + MOSES_INI)
    with hybridmt.open_filter(other_ini_path) as moses_filter:
        (line,) = moses_filter.markup(["检查|VV  <wall/> 油泵|NN <|<"], "moses2")
        assert re.sub(r' prob="[^"]*"', "", line) == (
            '检查|VV  <wall/> <term translation="oil pump">油泵|NN</term> &lt;|&lt;'
        )
        assert moses_filter.markup(["检查 | 库"]) == ["检查 &#124; 库"]
        assert moses_filter.fill(["check|VB 油泵|NN"]) == ["check|VB oil|NN pump|NN"]
        assert hybridmt.analyze(moses_filter, ["检查|VV 油泵|NN"]).unknown_tokens == 1


def test_import_of_a_table_in_another_encoding_requires_its_name(run_cli, ini_path, tmp_path):
    directory = shutil.copytree(ini_path.parent, tmp_path / "model")
    table_path = directory / re.search(r"PhraseDictionaryMemory.* path=(\S+)", MOSES_INI)[1]
    table_path.write_bytes(table_path.read_text(encoding="utf-8").encode("gbk"))
    (tmp_path / "source").write_text("ventil\n")
    (tmp_path / "target").write_text("valve\n")
    options = "--tokenized", "--moses-ini", directory / "moses.ini", "--model", tmp_path / "m"
    result = run_cli(
        "train", tmp_path / "source", tmp_path / "target", "--systems", "smt", *options
    )
    assert f"{table_path} is not valid utf-8" in result.stderr


def test_filters_read_a_factored_table_and_write_its_encoding(ini_path, tmp_path):
    directory = shutil.copytree(ini_path.parent, tmp_path / "model")
    table = "检查|VV ||| check|VB ||| 1\n油|NN ||| oil|NN ||| 1\n泵|NN ||| pump|NN ||| 1\n"
    (directory / "factored").write_bytes(table.encode("gbk"))
    feature = (
        "PhraseDictionaryMemory num-features=1 input-factor=0,1 output-factor=0,1 path=factored"
    )
    text = re.sub("PhraseDictionaryMemory .*", feature, MOSES_INI)
    (directory / "moses.ini").write_text(f"[input-factors]\n0\n1\n{text}")
    (directory / "input").write_bytes("检查|VV 油泵|NN\n".encode("gbk"))
    options = "-f", directory / "moses.ini", "-i", directory / "input", "-o", directory / "output"
    assert main(["markup", "--encoding", "gbk", *map(str, options)]) == 0
    output = (directory / "output").read_bytes().decode("gbk")
    assert re.fullmatch(r'检查\|VV <term translation="oil pump[^>]*>油泵\|NN</term>\n', output)


def test_glossary_overrides_dictionary_which_overrides_oov_translation(run_cli, ini_path, tmp_path):
    (tmp_path / "dictionary").write_text("油泵\tLube Unit\n检查\tignored\n", encoding="utf-8")
    (tmp_path / "glossary").write_text('检查油泵\t"Test ""it"" <now>"\n', encoding="utf-8")
    options = "--dictionary", tmp_path / "dictionary", "--glossary", tmp_path / "glossary"
    output = run_cli("markup", "-f", ini_path, *options, stdin="油泵 检查 油泵 检查").stdout
    assert re.sub(' prob="[^"]*"', "", output) == (
        '<term translation="lube unit">油泵</term> '
        '<term translation="Test &quot;it&quot; &lt;now&gt;">检查 油泵</term> 检查\n'
    )


def test_fill_translates_source_words_in_decoder_output(run_cli, ini_path):
    decoder_output = "check UNK油泵 UNKx86 饕餮\ncheck  screws \n"
    output = run_cli("fill", "-f", ini_path, "--prefix", "UNK", stdin=decoder_output).stdout
    assert output == "check oil pump x86 饕餮\ncheck  screws \n"


def test_analysis_matches_hand_calculated_counts(run_cli, ini_path):
    analysis = json.loads(run_cli("analyze", "-f", ini_path, "--json", stdin=ANALYSIS_INPUT).stdout)
    assert analysis["tokens"] == 8
    assert analysis["unknown_tokens"] == 5
    assert analysis["unknown_types"] == 4
    assert analysis["singletons"] == 2
    assert analysis["by_length"] == {"1": 0, "2": 3, "3": 0, "4": 0, "5+": 0}
    assert analysis["by_kind"]["number or identifier"] == 1
    assert analysis["by_kind"]["untranslated"] == 1
    assert analysis["hit_rates"]["table"]["c1* *c2"] == pytest.approx(2 / 3)


def test_analysis_with_references_counts_only_confirmed_hits(run_cli, ini_path, tmp_path):
    (tmp_path / "reference").write_text("check oil\ncheck nails\nx\n")
    options = "--reference", tmp_path / "reference"
    output = run_cli("analyze", "-f", ini_path, *options, stdin=ANALYSIS_INPUT).stdout
    assert "33.3%" in output


def test_closing_the_filter_terminates_its_workers(ini_path, monkeypatch):
    monkeypatch.setattr("hybridmt.filters.moses.MIN_PARALLEL_BYTES", 1)
    with hybridmt.open_filter(ini_path, threads=2) as moses_filter:
        other_processes = set(multiprocessing.active_children())
        moses_filter.markup(["检查 油泵"] * 200)
        workers = set(multiprocessing.active_children()) - other_processes
        assert len(workers) == 2
    assert not any(worker.is_alive() for worker in workers)
