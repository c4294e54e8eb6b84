"""Tests of repairing the placeholders in an external engine's output."""

import pytest
from support.terms import build_language_model, create_term

from hybridmt.terms.repair import repair_placeholders

SOURCE = "das ventil öffnet die pumpe".split()
VALVE = create_term(1, 2, {"valve": 1.0})
PUMP = create_term(4, 5, {"pump": 1.0})
EXPECTED_TEMPLATE = ["the", VALVE, "opens", "the", PUMP]


@pytest.fixture(scope="module")
def lm(tmp_path_factory):
    sentences = ["the valve opens the pump".split()] * 5
    return build_language_model(tmp_path_factory.mktemp("lm"), sentences)


@pytest.mark.parametrize(
    ("line", "expected_repairs"),
    [
        ("the <T1> opens the <T2>", []),
        ("the < t 1 > opens the &lt; T2 &gt;", []),
        ("the T1 opens the<T2>", []),
        ("the <T1> opens <T1> the <T2>", ["doubled <T1>"]),
        ("the <T1> opens the <T7>", ["invented <T7>", "lost <T2>"]),
        ("the valve opens the <T2>", ["lost <T1>"]),
        ("the opens the <T2>", ["lost <T1>"]),
    ],
)
def test_each_term_occurs_once_after_repair(lm, line, expected_repairs):
    result = repair_placeholders(line, SOURCE, [VALVE, PUMP], lm)
    assert result.template == EXPECTED_TEMPLATE
    assert result.repairs == expected_repairs


def test_text_that_resembles_a_placeholder_is_kept_if_it_is_in_the_source(lm):
    source = ["T1", "&lt;", "T2", "&gt;"]
    assert repair_placeholders(" ".join(source), source, [], lm).template == source
