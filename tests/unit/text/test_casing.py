"""The case of a translation's first word."""

import pytest

from hybridmt.text.casing import CasingModel


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("A pump", "eine pumpe", "Eine"),
        ("a pump", "eine pumpe", "eine"),
        ("Run pip", "pip ausführen", "pip"),
    ],
)
def test_capital_of_the_source_outranks_a_learned_lower_case_start(source, target, expected):
    model = CasingModel(initial_forms={"eine": "eine", "pip": "pip"})
    assert model.restore_case(target.split(), source.split(), {})[0] == expected
