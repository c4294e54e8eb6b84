"""Indexing of Moses text tables, with irregular, invalid and corrupt input."""

import gzip
import random

import pytest

from hybridmt.errors import InputError, ModelError
from hybridmt.formats.phrase_table import PhraseTable, index_text_table

UNSORTED_TABLE = """a ||| x ||| 0.1 0.2 0.3 0.4 ||| 0-0
b c ||| y z ||| 1 1 1 1
a ||| w ||| 1 1 0.5 1 ||| ||| 2 4 2
"""
TABLE_WITH_BOM_AND_CRLF = "\ufeff" + UNSORTED_TABLE.replace("\n", "\r\n\r\n").rstrip()


@pytest.mark.parametrize("text", [UNSORTED_TABLE, TABLE_WITH_BOM_AND_CRLF])
def test_unsorted_table_with_optional_fields_is_indexed(tmp_path, text):
    (tmp_path / "table.gz").write_bytes(gzip.compress(text.encode()))
    table = index_text_table(tmp_path / "table.gz", tmp_path / "index")
    assert [(entry.target, entry.counts, entry.links) for entry in table.find_entries(["a"])] == [
        (("w",), (2, 4, 2), ()),
        (("x",), (0, 0, 0), ((0, 0),)),
    ]
    assert table.find_entries(["b"]) == []
    assert len(table.find_entries(["b", "c"])) == 1


@pytest.mark.parametrize(
    "line",
    [
        "no fields",
        "a ||| b",
        "a ||| b ||| 1 1 1",
        "a ||| b ||| 1 1 1 x",
        "a ||| b ||| 1 1 1 nan",
        "a ||| b ||| 1 1 1 -1",
        "a ||| b ||| 1 1 1 1 ||| 0-1",
    ],
)
def test_invalid_line_is_reported_with_its_number(tmp_path, line):
    (tmp_path / "table").write_text(UNSORTED_TABLE + line + "\n")
    with pytest.raises(InputError, match="table, line 4: "):
        index_text_table(tmp_path / "table", tmp_path / "index")
    assert not (tmp_path / "index").exists()


def test_lines_are_skipped_and_split_as_in_moses(tmp_path):
    (tmp_path / "table").write_text(
        " ||| skipped ||| 1 1\na|||x y|||0.5|||0-1|||n/a 3\n||| skipped\n| ||| | ||| 1\n"
    )
    table = index_text_table(tmp_path / "table", tmp_path / "index")
    (entry,) = table.find_entries(["a"])
    assert (entry.target, entry.scores, entry.counts) == (("x", "y"), (0.5,), (0, 3, 0))
    assert table.find_entries(["|"])[0].target == ("|",)
    assert "skipped" not in table.vocabulary.words


def test_corrupt_index_raises_model_error_and_never_crashes(tmp_path):
    (tmp_path / "table").write_text(UNSORTED_TABLE)
    index_text_table(tmp_path / "table", tmp_path / "index")
    rng = random.Random(1)
    error_count = 0
    for _ in range(300):
        path = tmp_path / "index" / rng.choice(["cells.bin", "starts.bin", "slots.bin"])
        original = path.read_bytes()
        offset = rng.randrange(len(original))
        path.write_bytes(original[:offset] + rng.randbytes(1) + original[offset + 1 :])
        try:
            table = PhraseTable(tmp_path / "index")
            table.find_entries(["a"])
            table.find_entries(["b", "c"])
        except ModelError:
            error_count += 1
        path.write_bytes(original)
    assert error_count > 0
