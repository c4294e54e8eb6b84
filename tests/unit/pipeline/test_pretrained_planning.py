import math

import numpy as np
import pytest
from support.paths import STORED_MODEL_DIRECTORY

import hybridmt
from hybridmt.pipeline.pair_splitting import split_pair
from hybridmt.pipeline.settings_defaults import add_pretrained_systems
from hybridmt.pipeline.stages.pretrained_score import tune_steering
from hybridmt.resources.manifest import SystemRecord
from hybridmt.translation.pretrained.evidence import SteeringParameters


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, {"smt", "smt-markup", "base", "pretrained"}),
        ({"systems": ("hybrid",)}, {"hybrid", "base", "pretrained"}),
        ({"systems": ("pretrained",)}, {"base", "pretrained"}),
        ({"systems": ("base",)}, {"base"}),
    ],
)
def test_base_implies_its_systems(fields, expected):
    settings = hybridmt.TrainSettings(languages=("en-US", "de"), base="auto", **fields)
    settings = add_pretrained_systems(settings)
    assert (set(settings.systems), settings.base) == (expected, "Helsinki-NLP/opus-mt-en-de")


def test_nothing_is_downloaded_without_a_base():
    with pytest.raises(hybridmt.InputError, match="needs --base"):
        add_pretrained_systems(hybridmt.TrainSettings(("pretrained",)))


def tune(compute_bleu, base_bleu):
    def score_parameters(parameters):
        return SystemRecord(compute_bleu(parameters), "", parameters.to_json())

    record = tune_steering(score_parameters, base_bleu, 0.5, math.inf)
    return SteeringParameters(**record.tuned_parameters)


def test_weight_changes_only_for_a_clear_gain():
    default = SteeringParameters()
    tuned = tune(lambda item: 30 + 20 * item.draft_weight + 0.1 * item.term_weight, 10)
    assert (tuned.draft_weight, tuned.term_weight) == (
        2 * default.draft_weight,
        default.term_weight,
    )


def test_adaptation_that_is_worse_than_the_base_is_discarded():
    assert not tune(lambda item: 20 if item.is_adapted else 26, 25).is_adapted
    tuned = tune(lambda item: 25 - item.is_adapted - bool(item.draft_weight), 25)
    assert (tuned.is_adapted, tuned.draft_weight) == (False, 0)


@pytest.mark.parametrize("is_monotonic", [True, False])
def test_long_pair_is_cut_only_where_the_alignment_allows(is_monotonic):
    processor = hybridmt.load(STORED_MODEL_DIRECTORY).resources.text_processor
    source = " ".join(["das Ventil hier das Rohr prüft,"] * 20)
    target = " ".join(["the valve here checks the pipe,"] * 20)
    positions = np.arange(140)
    links = np.c_[positions, positions if is_monotonic else positions[::-1]]
    pieces = list(split_pair(source, target, links, processor))
    assert tuple(map(" ".join, zip(*pieces, strict=True))) == (source, target)
    assert (len(pieces) > 1) == is_monotonic
    assert all(left.count(",") == right.count(",") for left, right in pieces)
