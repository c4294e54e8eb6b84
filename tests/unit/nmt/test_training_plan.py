import json

import pytest
from support.paths import DATA_DIRECTORY

from hybridmt.nmt.settings import NetworkSettings
from hybridmt.nmt.training_plan import NetworkConfig, TrainingPlan, TrainingState, choose_plan


def choose_width(corpus_tokens, flop_budget, **settings):
    base_config = NetworkConfig(20_000, 10_000)
    plan = choose_plan(
        base_config, corpus_tokens, NetworkSettings(**settings), flop_budget=flop_budget
    )
    return plan.config.width


def test_width_grows_with_corpus_size():
    assert choose_width(10_000, 1e17) < choose_width(2_000_000, 1e17) < choose_width(10**8, 1e18)


def test_width_grows_with_flop_budget():
    assert choose_width(2_000_000, 1e13) < choose_width(2_000_000, 1e16)


def test_explicit_width_overrides_chosen_width():
    assert choose_width(2_000_000, 1e13, width=512) == 512


@pytest.fixture
def released_record():
    (path,) = (DATA_DIRECTORY / "format1" / "model").glob("hybrid-*/training.json")
    return json.loads(path.read_text())


def test_plan_round_trips_with_format_1_keys_in_order(released_record):
    plan = TrainingPlan.from_json(released_record["plan"])
    assert plan.config.uses_hints
    assert json.dumps(plan.to_json()) == json.dumps(released_record["plan"])


def test_state_round_trips_with_format_1_keys_in_order(released_record):
    state = TrainingState.from_json(released_record)
    assert state.update_count == released_record["steps"]
    assert list(state.to_json().items()) == list(released_record.items())[-8:]
