"""Paired bootstrap resampling, checked against sacreBLEU's implementation."""

import numpy as np
import pytest
from sacrebleu.metrics import BLEU
from sacrebleu.significance import PairedTest
from support.samples import generate_sentences

from hybridmt.metrics.corpus_metrics import compute_metric_statistics
from hybridmt.metrics.significance import (
    compute_bootstrap_scores,
    compute_confidence_interval,
    compute_p_value,
)


def generate_lines(seed):
    return [" ".join(words) for words in generate_sentences(seed, 150, 4, 12, 4)]


def test_interval_and_p_value_agree_with_sacrebleu():
    references = generate_lines(3)
    outputs = {"baseline": generate_lines(2), "improved": references[:7] + generate_lines(1)[7:]}
    _, results = PairedTest(list(outputs.items()), {"BLEU": BLEU()}, [references], "bs")()
    expected = results["BLEU"][1]
    baseline = compute_metric_statistics("bleu", outputs["baseline"], references, "en")
    improved = compute_metric_statistics("bleu", outputs["improved"], references, "en")
    samples = compute_bootstrap_scores(improved, seed=1)

    lower_bound, upper_bound = compute_confidence_interval(samples)
    assert (upper_bound - lower_bound) / 2 == pytest.approx(expected.ci, rel=0.2)
    sampled_differences = samples - compute_bootstrap_scores(baseline, seed=1)
    p_value = compute_p_value(improved.score - baseline.score, sampled_differences)
    assert (p_value < 0.05) == (expected.p_value < 0.05)


def test_a_system_compared_with_itself_has_p_value_1():
    statistics = compute_metric_statistics("bleu", generate_lines(2), generate_lines(3), "en")
    differences = compute_bootstrap_scores(statistics, 1) - compute_bootstrap_scores(statistics, 1)
    assert not differences.any()
    assert compute_p_value(0, differences) == 1


def test_p_value_counts_centered_samples_at_least_as_extreme():
    # Centered, the samples are -3, -1, 1 and 3. Two reach 2, which gives (2 + 1) / (4 + 1).
    assert compute_p_value(-2, np.array([7.0, 9.0, 11.0, 13.0])) == 0.6
