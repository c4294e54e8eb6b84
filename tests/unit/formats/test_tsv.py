"""Tests of splitting tab-separated text into rows."""

import csv
import io
import random

import pytest

from hybridmt.formats.tsv import split_tsv_rows


def split_text(text):
    return list(split_tsv_rows(text.removesuffix("\n").split("\n")))


@pytest.mark.parametrize(
    ("text", "expected_rows"),
    [
        ('"a\tb"\tc\nd\te', [(1, ["a\tb", "c"]), (2, ["d", "e"])]),
        ('a\t"b\n\nc"\nd\te', [(1, ["a", "b\n\nc"]), (4, ["d", "e"])]),
        ('"a\n\tb"\t"c\n\t""d"""', [(1, ["a\n\tb", 'c\n\t"d"'])]),
        ('"a ""b"""\t"c" d', [(1, ['a "b"', '"c" d'])]),
    ],
)
def test_quoted_cell_keeps_tabs_and_line_breaks(text, expected_rows):
    assert split_text(text) == expected_rows


@pytest.mark.parametrize(
    "text",
    [
        '"Zoll\t"inch\na\tb',
        '"Zoll\tinch"',
        '"never closed\tb\nc\td',
        '"Stop.\t„Halt.\nNow."\tJetzt.“',
        'Halt.\t"Stop.\nSofort.\tAt once.\nJetzt.\tNow."',
    ],
)
def test_unmatched_quotes_in_complete_rows_are_text(text):
    assert split_text(text) == list(enumerate((line.split("\t") for line in text.split("\n")), 1))


@pytest.mark.parametrize("separator", ["\t", "\n"])
def test_rows_written_by_the_csv_module_round_trip(separator):
    rng = random.Random(1)
    rows = [
        ["".join(rng.choices(["a", " b", '"', separator], k=rng.randint(1, 6))) for _ in range(2)]
        for _ in range(500)
    ]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter="\t", lineterminator="\n").writerows(rows)
    assert [cells for _, cells in split_text(buffer.getvalue())] == rows
