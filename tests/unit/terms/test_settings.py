"""Tests of the validation of term settings."""

import math

import pytest

from hybridmt import InputError, TermSettings


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("selection", "edge"),
        ("max_term_length", 0),
        ("max_term_length", 21),
        ("vocabulary_size", -1),
        ("stop_words", -1),
        ("entropy_bound", math.nan),
    ],
)
def test_invalid_setting_is_rejected_with_its_name_and_value(name, value):
    with pytest.raises(InputError, match=f"^{name}={value!r} "):
        TermSettings(**{name: value})
