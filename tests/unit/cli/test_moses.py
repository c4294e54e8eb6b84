"""The interface of `hybridmt moses` and `hybridmt tune`, on a model-written toy model."""

import os
import random
import subprocess
import sys

import pytest

from hybridmt.cli.main import main

TABLE = """haus ||| house ||| 0.8 ||| 0-0
haus ||| home ||| 0.2 ||| 0-0
das ||| the ||| 1 ||| 0-0
nummer ||| number ||| 1 ||| 0-0
"""
INI = """[mapping]
0 T 0
[distortion-limit]
6  # a comment
[feature]
UnknownWordPenalty
Distortion
PhraseDictionaryMemory name=TM num-features=1 path=table input-factor=0
[weight]
Distortion0= 1
TM= 1
"""
OUTPUT_FLAGS = [("-n-best-list", [1]), ("-alignment-output-file", [])]


@pytest.fixture
def ini_path(tmp_path):
    (tmp_path / "table").write_text(TABLE)
    (tmp_path / "moses.ini").write_text(INI)
    return tmp_path / "moses.ini"


@pytest.mark.parametrize(
    ("flags", "line", "expected"),
    [
        ([], "das haus\r\n\n[x] <b>", "the house \n\n[x] <b> \n"),
        (["-t"], "das haus", "the |0-0| house |1-1| \n"),
        (["-print-alignment-info"], "das haus", "the house ||| 0-0 1-1 \n"),
        (["-drop-unknown"], "das neue haus 4b", "the house 4b \n"),
        (["--mark-unknown", "-unknown-word-suffix", "?"], "das neue", "the UNKneue? \n"),
        (["-print-id", "-start-translation-id", 7], "das\nhaus", "7 the \n8 house \n"),
        (["-output-hypo-score"], "haus", "-0.223144 house \n"),
        (["-output-unknowns", "-"], "ein haus dort", "ein dort \nein house dort \n"),
        (["-minphr-memory", "-use-persistent-cache", "false"], "haus", "house \n"),
        (["-n-best-list", "-", 5, "-labeled-n-best-list", "false", "-feature-overwrite",
          "TM table-limit=1"], "haus", "0 ||| house  ||| 0 -0.223144 ||| -0.223144\n"),
        (["-n-best-list", "-", 5, "-max-trans-opt-per-coverage", 1], "haus",
         "0 ||| house  ||| Distortion0= 0 TM= -0.223144 ||| -0.223144\n"),
        (["-weight-overwrite", "TM= -1"], "haus", "home \n"),
        (["-show-weights"], "",
         "Distortion0= 1.000000\nUnknownWordPenalty0 UNTUNEABLE\nTM= 1.000000\n"),
        (["-xml-input", "exclusive"], '<n translation="a||b" prob="0.1||0.2">haus</n>', "b \n"),
        (["-xml-input", "inclusive"], '<n translation="a" prob="0.1">haus</n>', "house \n"),
        (["-xml-input", "constraint"], '<n translation="home" prob="0.1">haus</n>', "home \n"),
        (["-xml-input", "ignore"], '<n translation="a">haus</n>', "house \n"),
        (["-xml-input", "ignore", "-placeholder-factor", 1],
         '<ne entity="4 2">nummer</ne>', "4 2 \n"),
        (["-n-best-list", "-", 5], "haus",
         "0 ||| house  ||| Distortion0= 0 TM= -0.223144 ||| -0.223144\n"
         "0 ||| home  ||| Distortion0= 0 TM= -1.60944 ||| -1.60944\n"),
    ],
)  # fmt: skip
def test_flags_produce_the_expected_output(run_cli, ini_path, flags, line, expected):
    assert run_cli("moses", "-f", ini_path, *flags, stdin=line) == (0, expected, "")


def test_help_lists_short_and_long_names(run_cli):
    result = run_cli("moses", "-help")
    assert result.status == 0
    assert "  -f, -config FILE " in result.stdout
    assert "  -n-best-list FILE N [distinct] " in result.stdout


def test_ini_sections_act_as_flags(run_cli, ini_path):
    ini_path.write_text(INI + "[mark-unknown]\ntrue\n[threads]\nall\n[v]\n1\n")
    expected = 0, "UNKneu \n", "BEST TRANSLATION: neu [1]  [total=-100.000]\n"
    assert run_cli("moses", "-f", ini_path, stdin="neu") == expected


def test_flags_override_ini_sections(run_cli, ini_path):
    ini_path.write_text(INI + "[mark-unknown]\ntrue\n[v]\n1\n")
    result = run_cli("moses", "-f", ini_path, "-mu", "false", "-v", 0, stdin="neu")
    assert result == (0, "neu \n", "")


def test_server_flags_serve_the_model_instead_of_the_input(run_cli, ini_path, monkeypatch):
    calls = []

    def record_call(load_model, settings, style, threads, host, port):
        calls.append((load_model().weights["TM"], settings.xml_input, host, port))

    monkeypatch.setattr("hybridmt.cli.commands.serve.serve_decoder", record_call)
    flags = "--server", "--server-port", 9000, "-xi", "exclusive", "-weight-overwrite", "TM= 2"
    assert run_cli("moses", "-f", ini_path, *flags, stdin="haus") == (0, "", "")
    assert calls == [([2], "exclusive", "127.0.0.1", 9000)]


def assert_rejected(result, message):
    assert (result.status, result.stdout) == (1, "")
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-consensus-decoding"], "-consensus-decoding"),
        (["-search-algorithm", 3], "-search-algorithm"),
        (["-stack", "many"], "-stack"),
        (["-stack", 0], "stack_size=0"),
        (["-cbp", 0], "-cube-pruning-pop-limit is 0"),
        (["-beam-threshold", 2], "-beam-threshold"),
        (["-xml-input", "strict"], "xml_input='strict'"),
        (["-n-best-list", "-", 2, "unique"], "-n-best-list"),
        (["-mbr", "-mbr-scale", "nan"], "-mbr-scale"),
        (["-feature-overwrite", "LM0 order=3"], "no feature 'LM0'"),
        (["-threads", 0], "-threads"),
        (["-inputtype", 2], "-inputtype"),
        (["-weight-overwrite", "LM0= 1"], "LM0"),
    ],
)
def test_invalid_flag_is_rejected_by_name(run_cli, ini_path, flags, message):
    assert_rejected(run_cli("moses", "-f", ini_path, *flags, stdin="haus\n"), message)


@pytest.mark.parametrize(
    ("old_text", "new_text", "message"),
    [
        ("Distortion\n", "OpSequenceModel path=x\n", "line 7: the feature OpSequenceModel"),
        ("PhraseDictionaryMemory", "PhraseDictionaryCompact", "PhraseDictionaryCompact"),
        ("input-factor=0", "input-factor=0,1", "factored"),
        ("0 T 0", "0 T 0\n0 G 0", "line 3"),
        ("[weight]", "[cube-pruning-diversity]\n3\n[weight]", "cube-pruning-diversity"),
        ("Distortion\n", "LexicalReordering type=hier-msd-fe path=table\n", "hier-msd-fe"),
        ("TM= 1", "TM= 1 2", "TM has 1 scores but 2 weights"),
        ("TM= 1", "TM= one", "line 11"),
        ("TM= 1", "TM= 1\nLM0= 1", "weights for LM0"),
        ("path=table", "path=missing", "no file missing"),
    ],
)
def test_unsupported_ini_entry_is_rejected_by_name(run_cli, ini_path, old_text, new_text, message):
    ini_path.write_text(INI.replace(old_text, new_text))
    assert_rejected(run_cli("moses", "-f", ini_path, stdin="haus\n"), message)


def test_table_with_a_different_score_count_is_rejected(run_cli, ini_path):
    ini_path.with_name("table").write_text("haus ||| house ||| 0.8 0.8\n")
    assert_rejected(run_cli("moses", "-f", ini_path, stdin="haus\n"), "has 2 scores per line")


@pytest.mark.parametrize(("flag", "extra_values"), OUTPUT_FLAGS)
@pytest.mark.parametrize("name", ["input", "moses.ini", "table"])
def test_output_file_that_is_an_input_is_rejected(run_cli, ini_path, flag, extra_values, name):
    input_path = ini_path.with_name("input")
    input_path.write_text("haus\n")
    output_path = ini_path.with_name(name)
    original = output_path.read_text()
    result = run_cli("moses", "-f", ini_path, "-i", input_path, flag, output_path, *extra_values)
    assert_rejected(result, f"the output {output_path} is the same file as the input")
    assert output_path.read_text() == original


def test_output_file_that_is_redirected_to_stdin_is_rejected(ini_path, monkeypatch):
    input_path = ini_path.with_name("input")
    input_path.write_text("haus\n")
    with input_path.open() as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        status = main(["moses", "-f", str(ini_path), "-n-best-list", str(input_path), "1"])
    assert (status, input_path.read_text()) == (1, "haus\n")


def test_same_path_for_both_output_files_is_rejected(run_cli, ini_path):
    path = ini_path.with_name("output")
    flags = "-n-best-list", path, 1, "-alignment-output-file", path
    assert_rejected(run_cli("moses", "-f", ini_path, *flags), "the same file as the output")


def test_other_existing_output_file_is_replaced_as_in_moses(run_cli, ini_path):
    path = ini_path.with_name("alignment")
    path.write_text("output of an earlier run\n")
    result = run_cli("moses", "-f", ini_path, "-alignment-output-file", path, stdin="das haus")
    assert (result.status, path.read_text()) == (0, "0-0 1-1 \n")


def test_malformed_markup_stops_at_its_line(run_cli, ini_path):
    text = "das\n<n>haus\ndas\n"
    result = run_cli("moses", "-f", ini_path, "-xml-input", "exclusive", stdin=text)
    assert (result.status, result.stdout) == (1, "the \n")
    assert "stdin, line 2: <n>" in result.stderr


def test_changed_table_is_reindexed_despite_the_same_size_and_mtime(run_cli, ini_path):
    assert run_cli("moses", "-f", ini_path, stdin="haus").stdout == "house \n"
    table_path = ini_path.with_name("table")
    status = table_path.stat()
    table_path.write_text(TABLE.replace("house", "mouse"))
    os.utime(table_path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert run_cli("moses", "-f", ini_path, stdin="haus").stdout == "mouse \n"


@pytest.mark.parametrize("threads", ["1", "2"])
def test_each_line_is_translated_before_the_next_arrives(ini_path, threads):
    command = [sys.executable, "-m", "hybridmt", "moses", "-f", ini_path, "-threads", threads]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        for line, expected in ((b"das\n", b"the \n"), (b"haus\n", b"house \n")):
            process.stdin.write(line)
            assert process.stdout.readline() == expected


def test_tune_updates_the_weights_and_keeps_comments(run_cli, ini_path, tmp_path):
    (tmp_path / "source").write_text("das haus das haus das\n")
    (tmp_path / "reference").write_text("the home the home the\n")
    tuned_path = tmp_path / "tuned.ini"
    dev_paths = tmp_path / "source", tmp_path / "reference"
    assert run_cli("tune", *dev_paths, "-f", ini_path, "-o", tuned_path).status == 0
    assert "# a comment" in tuned_path.read_text()
    assert run_cli("moses", "-f", tuned_path, stdin="das haus").stdout == "the home \n"


def test_random_markup_is_decoded_or_rejected(run_cli, ini_path):
    rng = random.Random(1)
    fragments = [
        "<n", "</n>", ">", "/>", ' translation="x"', ' span="1-2"', ' prob="0"', " das ", "<wall/>",
        "<zone>", "</zone>", "<ne>", "</ne>", '"', '<n translation="y||z">', " haus ",
    ]  # fmt: skip
    statuses = set()
    for _ in range(300):
        line = "".join(rng.choices(fragments, k=rng.randint(1, 6)))
        result = run_cli("moses", "-f", ini_path, "-xml-input", "constraint", stdin=line)
        assert result.stdout.count("\n") == (1 if result.status == 0 else 0)
        statuses.add(result.status)
    assert statuses == {0, 1}
