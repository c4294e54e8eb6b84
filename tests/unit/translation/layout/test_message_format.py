"""ICU plural and select arguments. The samples are model-written."""

import pytest
from support.layout import assemble_line, list_part_texts


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("{n, plural, offset:1 =0 {None} one{One} other {# pages}}", ["None", "One", "# pages"]),
        ("Found {n,plural,one{a {kind}} other{many}} here", ["Found", "a {kind}", "many", "here"]),
        (
            "{g, select, f {{n, plural, one {Her} other {Hers}}} other {Its}}",
            ["Her", "Hers", "Its"],
        ),
        ("{n, selectordinal, other {Use '{' now}}", ["Use '{' now"]),
    ],
)
def test_only_messages_are_translated(line, expected):
    assert list_part_texts(line) == expected


@pytest.mark.parametrize("line", ["{n, plural, one {Page}", "{n, plural, one {A} b}", "{n, date}"])
def test_malformed_or_simple_argument_is_not_split(line):
    assert list_part_texts(line) == [line]


@pytest.mark.parametrize("output", ["# Seiten", "Seiten"])
def test_number_sign_survives(output):
    line = "{n, plural, one {One page} other {# pages}}"
    expected = "{n, plural, one {Eine Seite} other {# Seiten}}"
    assert assemble_line(line, ["Eine Seite", output]) == expected
