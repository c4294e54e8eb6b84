import pytest
from support.paths import STORED_MODEL_DIRECTORY

import hybridmt
from hybridmt.terms.types import Origin
from hybridmt.text.spans import Span
from hybridmt.translation.checks.checker import create_checker
from hybridmt.translation.protocol import TextConstraint

SOURCE = "Das Ventil hier das Rohr prüft."


@pytest.fixture(scope="module")
def list_failed_checks():
    model = hybridmt.load(STORED_MODEL_DIRECTORY)
    checker = create_checker(model.resources, model.languages)

    def check_pair(source, translation, constraints=(), is_strict=False):
        spans = checker.protector.find_spans(source)
        failures = checker.check_segment(
            source, translation, spans, constraints, is_strict=is_strict
        )
        return [failure.check.value for failure in failures]

    return check_pair


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        (SOURCE, "The valve here checks the pipe.", []),
        (SOURCE, "The valve valve here checks the pipe.", ["repetition"]),
        (SOURCE, "The valve – here valve – here checks the pipe.", ["repetition"]),
        ("Das Ventil prüft prüft.", "The valve checks checks.", []),
        (SOURCE, "The valve here prüft the pipe.", ["untranslated"]),
        ("Hier Ventil - Rohr prüft.", "Here Ventil - Rohr checks.", ["untranslated"]),
        ("Hier Ventil Rohr Pumpe prüft.", "Here Ventil Rohr Pumpe checks.", []),
        (SOURCE, "The valve that that pipe checks.", []),
        ("Hier Ventil Rohr Pumpe prüft.", "Here Ventil pipe pump checks.", []),
        (SOURCE, "The valve here never checks the pipe.", ["negation"]),
        ("Das Rohr hier 3 mm prüft.", "The pipe here checks 3 MM.", ["protected_span"]),
        (SOURCE, "The valve here checks the C10 pipe.", ["protected_span"]),
        (SOURCE, "The valve here checks the H2O pipe.", []),
        ("Das Rohr hier 0,5 prüft.", "The pipe here checks 0.5.", []),
    ],
)
def test_each_fault_fails_its_check(list_failed_checks, source, translation, expected):
    assert list_failed_checks(source, translation) == expected


@pytest.mark.parametrize(
    ("name", "expected"), [("R1a", ["protected_span"]), ("R1", []), ("Pos2", ["protected_span"])]
)
def test_new_identifier_fails_only_if_strict(list_failed_checks, name, expected):
    pair = "Das Ventil R1 hier das Rohr prüft.", f"The valve R1 here checks the {name} pipe."
    assert list_failed_checks(*pair, is_strict=True) == expected
    assert list_failed_checks(*pair) == []


def test_each_glossary_match_needs_its_own_occurrence(list_failed_checks):
    source = "Das Rohr hier das Rohr prüft."
    constraints = [
        TextConstraint(Span(start, start + 4), ("tube",), True, Origin.GLOSSARY)
        for start in (4, 18)
    ]
    assert list_failed_checks(source, "The Tube here checks the tube.", constraints) == []
    assert list_failed_checks(source, "The tube here checks the pipe.", constraints) == ["glossary"]
