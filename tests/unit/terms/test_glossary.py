"""Tests of constructing a glossary and matching its entries."""

from pathlib import Path

import pytest

from hybridmt import Glossary, InputError
from hybridmt.terms.types import remove_overlaps


def test_entries_match_literally_as_whole_tokens_and_longest_first():
    sources = ["C++", "T1", "into", "a b", "b c d", "R&D", "<unk>"]
    glossary = Glossary((source, str(index)) for index, source in enumerate(sources))
    words = "c + + T10 t1 in to a b c d r &amp; d &lt; unk &gt; C".split()
    terms = remove_overlaps(glossary.find_matches(words))
    assert [(term.span, term.candidates[0].target) for term in terms] == [
        ((0, 3), ("0",)),
        ((4, 5), ("1",)),
        ((8, 11), ("4",)),
        ((11, 14), ("5",)),
        ((14, 17), ("6",)),
    ]


@pytest.mark.parametrize(
    "entries",
    [{"单元": "cell"}, [("单元", "cell")], [["单元", "cell", "force"]], {"单元": "cell"}.items()],
)
def test_mapping_and_rows_give_the_same_entry(entries):
    glossary = Glossary(entries)
    assert glossary.entries == [("单元", "cell", "force")]
    (term,) = glossary.find_matches(["单", "单元"])
    assert (term.span, term.candidates[0].target) == ((1, 2), ("cell",))


@pytest.mark.parametrize("entries", ["glossary.tsv", b"ab", Path("glossary.tsv"), None])
def test_argument_that_is_not_a_collection_is_rejected(entries):
    with pytest.raises(InputError, match=r"is not a collection of glossary entries.*Glossary.read"):
        Glossary(entries)


@pytest.mark.parametrize(
    "entry",
    [
        "单元",
        ("单元",),
        ("单元", "cell", "force", "note"),
        ("单元", None),
        ("单元", ["cell", "unit"]),
        {"source": "单元", "target": "cell"},
        {"单元", "cell"},
        7,
    ],
)
def test_malformed_entry_is_rejected_with_its_number(entry):
    with pytest.raises(InputError, match=r"glossary entry 2 is .*; expected the strings"):
        Glossary([("阀", "valve"), entry])


def test_unknown_use_is_rejected():
    with pytest.raises(InputError, match="has the use 'maybe'; expected one of force, suggest"):
        Glossary([("单元", "cell", "maybe")])
