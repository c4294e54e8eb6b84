"""Tests of how the Moses filters handle unusual lines, with the stored format-1 model."""

import pytest
from support.paths import DATA_DIRECTORY

import hybridmt

# Every character other than the newline at which `str.splitlines` splits, and some odd spaces.
UNUSUAL_WHITESPACE = "\r\x0b\x0c\x1c\x1d\x1e\x85\u2028\u2029\t\x00\xa0\u2003\u3000"
GLOSSARY = hybridmt.Glossary({"rohr": "tube"})


@pytest.fixture(scope="module")
def moses_filter():
    runtime = hybridmt.Runtime(threads=1)
    model = hybridmt.load(DATA_DIRECTORY / "format1" / "model", runtime)
    with model.filter() as moses_filter:
        yield moses_filter


@pytest.mark.parametrize("line", ["das\nrohr", "das rohr\n", "\n"])
@pytest.mark.parametrize(
    "process_lines", [hybridmt.MosesFilter.markup, hybridmt.MosesFilter.fill, hybridmt.analyze]
)
def test_line_with_newline_is_rejected_with_its_number(moses_filter, process_lines, line):
    with pytest.raises(hybridmt.InputError, match=r"^line 2 contains a newline"):
        process_lines(moses_filter, ["das rohr", line])


def test_reference_with_newline_is_rejected_with_its_number(moses_filter):
    with pytest.raises(hybridmt.InputError, match=r"^reference 1 contains a newline"):
        hybridmt.analyze(moses_filter, ["das rohr"], ["the\npipe"])


@pytest.mark.parametrize("line", ["das\nrohr", "das <n> rohr"])
def test_markup_errors_count_from_first_line_number(moses_filter, line):
    with pytest.raises(hybridmt.InputError, match=r"^line 101\b"):
        moses_filter.markup(["das rohr", line], first_line_number=100)


@pytest.mark.parametrize("separator", UNUSUAL_WHITESPACE)
def test_unusual_whitespace_separates_words_within_a_line(moses_filter, separator):
    line = f"das{separator}rohr"
    (marked_line,) = moses_filter.markup([line], glossary=GLOSSARY)
    assert marked_line.split() == 'das <term translation="tube" prob="1">rohr</term>'.split()
    assert moses_filter.fill([line]) == ["the pipe"]
    assert hybridmt.analyze(moses_filter, [line]).tokens == 2
