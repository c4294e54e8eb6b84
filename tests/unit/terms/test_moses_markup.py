"""Tests of writing terms as Moses XML markup."""

import pytest
from support.terms import create_term

from hybridmt.errors import InputError
from hybridmt.formats.moses_xml import parse_markup
from hybridmt.terms.moses_markup import add_markup, require_dialect


def mark_line(line, terms, dialect="moses"):
    return add_markup(line, parse_markup(line), terms, dialect)


def test_markup_preserves_spacing_and_existing_tags():
    terms = [
        create_term(0, 2, {"y z": 0.75, "w": 0.25}),
        create_term(2, 3, {"skipped": 1}),
        create_term(3, 5, {"skipped": 1}),
        create_term(5, 6, {"v": 1}),
    ]
    assert mark_line('a  b <n translation="x">c</n> d <wall/> e\tf', terms) == (
        '<term translation="y z||w" prob="0.75||0.25">a  b</term> <n translation="x">c</n>'
        ' d <wall/> e\t<term translation="v" prob="1">f</term>'
    )


def test_moses2_dialect_has_only_the_first_candidate():
    terms = [create_term(0, 1, {"y z": 0.75, "w": 0.25})]
    assert mark_line("a", terms, "moses2") == '<term translation="y z" prob="0.75">a</term>'


def test_moses_syntax_is_escaped_exactly_once():
    assert mark_line("a < b|c [x] &lt; &", [create_term(1, 2, {"y": 1})]) == (
        'a <term translation="y" prob="1">&lt;</term> b&#124;c &#91;x&#93; &lt; &'
    )


def test_unknown_dialect_is_rejected():
    with pytest.raises(InputError, match="dialect='moses3' is not supported; use moses or moses2"):
        require_dialect("moses3")
