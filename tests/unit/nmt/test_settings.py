import math

import pytest

from hybridmt.errors import InputError
from hybridmt.nmt.settings import NetworkSettings


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("arch", "gru", "transformer or lstm"),
        ("optimizer", "adam", "muon or sgd"),
        ("width", 100, "multiple of 32"),
        ("dropout", 1, "under 1"),
        ("samples", -1, "at least 0"),
        ("updates", 0, "above 0"),
        ("learning_rate", math.inf, "finite"),
    ],
)
def test_invalid_setting_error_names_parameter_value_and_range(name, value, expected):
    with pytest.raises(InputError, match=f"{name}={value!r} .*{expected}"):
        NetworkSettings(**{name: value})


def test_explicit_values_include_zero_and_exclude_none():
    settings = NetworkSettings(samples=0, dropout=0.0)
    assert settings.get_explicit_values() == {"dropout": 0.0, "samples": 0}
