"""Confidence intervals and p-values by paired bootstrap resampling.

Koehn (2004), "Statistical Significance Tests for Machine Translation Evaluation".
"""

import numpy as np

from hybridmt.metrics.corpus_metrics import FloatArray, MetricStatistics

BOOTSTRAP_SAMPLE_COUNT = 1000

_INTERVAL_PERCENTILES = (2.5, 97.5)


def compute_bootstrap_scores(statistics: MetricStatistics, seed: int) -> FloatArray:
    """Return the score of each bootstrap sample of the sentences in `statistics`.

    The same `seed` draws the same sentences for every system, which makes the samples paired.
    """
    generator = np.random.default_rng(seed)
    sentence_count = len(statistics.rows)
    weights = np.empty((BOOTSTRAP_SAMPLE_COUNT, sentence_count), np.float32)
    for sample_index in range(BOOTSTRAP_SAMPLE_COUNT):
        sentence_indices = generator.integers(sentence_count, size=sentence_count)
        weights[sample_index] = np.bincount(sentence_indices, minlength=sentence_count)
    return statistics.compute_weighted_scores(weights)


def compute_confidence_interval(samples: FloatArray) -> list[float]:
    """Return the bounds of the central 95% of `samples`, rounded to two decimals."""
    return [round(float(bound), 2) for bound in np.percentile(samples, _INTERVAL_PERCENTILES)]


def compute_p_value(difference: float, sampled_differences: FloatArray) -> float:
    """Return the two-sided p-value of the observed score `difference`.

    It is the fraction, with add-one smoothing, of the bootstrap's `sampled_differences` that
    deviate from their mean by at least the magnitude of `difference`.
    """
    is_as_extreme = np.abs(sampled_differences - sampled_differences.mean()) >= abs(difference)
    return (int(is_as_extreme.sum()) + 1) / (len(is_as_extreme) + 1)
