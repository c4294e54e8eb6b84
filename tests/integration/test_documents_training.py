"""Training from several corpus files of different types. The samples are model-written."""

import pytest
from support.toy import generate_toy_pairs, write_parallel_files

from hybridmt.formats.spreadsheets import write_rows

TMX = """<tmx version="1.4"><header srclang="de"/><body>
<tu><tuv xml:lang="de"><seg>Öffne das Ventil</seg></tuv>
<tuv xml:lang="en"><seg>Open the valve</seg></tuv></tu>
<tu><tuv xml:lang="de"><seg>Zoll</seg></tuv><tuv xml:lang="en"><seg>inch</seg></tuv></tu>
<tu><tuv xml:lang="de"><seg>Allein</seg></tuv></tu></body></tmx>"""
VALID_PAIRS = list(dict.fromkeys(generate_toy_pairs(40, 1)))
DEFECTIVE_PAIRS = [
    VALID_PAIRS[0],
    ("This was never translated", "This was never translated"),
    ("Ja", "Yes " * 20),
    ("这是中文", "Chinese"),
    ("=A1", ""),
]


@pytest.fixture
def train_arguments(tmp_path):
    write_rows(tmp_path / "a.xlsx", [*VALID_PAIRS[:20], *DEFECTIVE_PAIRS])
    (tmp_path / "b.tmx").write_text(TMX, "utf-8")
    plain_paths = write_parallel_files(tmp_path, "c", VALID_PAIRS[20:])
    options = ["--model", tmp_path / "m", "--systems", "smt", "--dev-file", tmp_path / "b.tmx"]
    return ["train", tmp_path / "a.xlsx", tmp_path / "b.tmx", *plain_paths, *options]


def test_training_merges_files_and_lists_dropped_pairs(run_cli, train_arguments, tmp_path):
    result = run_cli(*train_arguments)
    assert result.status == 0, result.stderr
    assert f"{len(VALID_PAIRS) + 2} pairs" in result.stderr
    assert "Dropped 2: a side is blank" in result.stderr
    assert result.stderr.count("Dropped 1") == 5
    (dropped_path,) = (tmp_path / "m").glob("corpus-*/dropped.tsv")
    expected_row = f"{tmp_path / 'a.xlsx'}\t25\ta side is blank or missing\t'=A1\t\n"
    assert expected_row in dropped_path.read_text("utf-8")


def test_second_training_reuses_every_stage(run_cli, train_arguments):
    assert "done in" in run_cli(*train_arguments).stderr
    assert "done in" not in run_cli(*train_arguments).stderr


def test_pair_of_structured_files_is_rejected_before_any_work(run_cli, tmp_path):
    paths = tmp_path / "de.html", tmp_path / "en.html"
    for path in paths:
        path.write_text("<p>Rohr</p>\n")
    result = run_cli("train", *paths, "--model", tmp_path / "m")
    assert result.status == 1
    assert "de.html is an HTML document" in result.stderr
    assert not (tmp_path / "m").exists()
