"""The division of a run's time between training and scoring."""

import time

import pytest

from hybridmt.pipeline.time_budget import TimeBudget


@pytest.mark.parametrize(("scoring_seconds", "expected_seconds"), [(100, 900), (5000, 750)])
def test_scoring_never_takes_most_of_the_budget(monkeypatch, scoring_seconds, expected_seconds):
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    training_budget = TimeBudget(1000).reserve_scoring_seconds(scoring_seconds)
    assert training_budget.remaining_seconds == expected_seconds
