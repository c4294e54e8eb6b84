"""The wording of the time estimate."""

import pytest

from hybridmt.pipeline.duration_estimate import format_duration


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(-3, "5 seconds"), (88, "90 seconds"), (175, "3 minutes"), (90_000, "1,500 minutes")],
)
def test_duration_is_rounded_to_a_useful_unit(seconds, expected):
    assert format_duration(seconds) == expected
