"""The merged n-best lists of a tuning run, and batch MIRA over them (Cherry and Foster 2012)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.mira import run_epoch
from hybridmt.metrics.token_bleu import compute_bleu_from_counts
from hybridmt.text.corpus import IdArray

WeightVector = NDArray[np.float64]

# MIRA runs as many epochs as make _TARGET_UPDATES updates, one per sentence, within these bounds.
_TARGET_UPDATES = 30_000
_MIN_EPOCHS = 10
_MAX_EPOCHS = 60
_MAX_STEP_SIZE = 0.01

_MAX_HASH_MULTIPLIER = 2**62
_DISCARDED_HASH_BITS = 16  # the low bits of a multiplicative hash are poorly mixed
_HASH_BITS = 36


@dataclass(frozen=True)
class NBestPool:
    """Hypotheses for a development set, one per row, sorted by sentence.

    Every sentence has at least one hypothesis.
    """

    sentence_indices: NDArray[np.int64]
    features: NDArray[np.float32]
    """Shape (hypotheses, tunable weights)."""
    bleu_counts: IdArray
    """The sufficient statistics for BLEU of each hypothesis."""

    @property
    def offsets(self) -> NDArray[np.int64]:
        """The first row of each sentence, followed by the row count."""
        sentence_count = self.sentence_indices[-1] + 1
        return np.searchsorted(self.sentence_indices, np.arange(sentence_count + 1))

    def merge_with(self, other: "NBestPool") -> "NBestPool":
        """Return a pool with the rows of this pool and of `other`.

        Of the rows of one sentence whose features have the same hash, only the first is kept.
        """
        sentence_indices = np.r_[self.sentence_indices, other.sentence_indices]
        features = np.r_[self.features, other.features]
        bleu_counts = np.r_[self.bleu_counts, other.bleu_counts]
        rng = np.random.default_rng(0)
        multipliers = rng.integers(_MAX_HASH_MULTIPLIER, size=features.shape[1])
        hashes = (features.view(np.uint32) @ multipliers) >> _DISCARDED_HASH_BITS
        keys = (sentence_indices << _HASH_BITS) | (hashes & (2**_HASH_BITS - 1))
        _, rows = np.unique(keys, return_index=True)
        return NBestPool(sentence_indices[rows], features[rows], bleu_counts[rows])

    def compute_bleu(self, rows: NDArray[np.integer]) -> float:
        """Return the corpus BLEU of the hypotheses at `rows`."""
        return float(compute_bleu_from_counts(self.bleu_counts[rows].sum(axis=0)))

    def evaluate_weights(self, weights: WeightVector) -> float:
        """Return the corpus BLEU of each sentence's highest-scoring hypothesis under `weights`."""
        scores = self.features @ weights.astype(np.float32)
        first_rows = self.offsets[:-1]
        max_scores = np.maximum.reduceat(scores, first_rows)
        best_rows = np.flatnonzero(scores == max_scores[self.sentence_indices])
        first_best_rows = best_rows[np.searchsorted(best_rows, first_rows)]
        return self.compute_bleu(first_best_rows)

    def optimize_weights(
        self, initial_weights: WeightVector, rng: np.random.Generator
    ) -> WeightVector:
        """Run MIRA from `initial_weights`, shuffling the sentences with `rng` in each epoch.

        Returns the running mean of the weights at the epoch where that mean has the highest BLEU.
        """
        offsets = self.offsets
        sentence_count = len(offsets) - 1
        epoch_count = min(max(_TARGET_UPDATES // sentence_count, _MIN_EPOCHS), _MAX_EPOCHS)
        weights = initial_weights.copy()
        background_counts = np.ones(self.bleu_counts.shape[1])
        weight_sum = np.zeros(len(weights))
        mean_weights = []
        for epoch in range(1, epoch_count + 1):
            weight_sum += run_epoch(
                offsets,
                self.features,
                self.bleu_counts,
                rng.permutation(sentence_count),
                weights,
                background_counts,
                _MAX_STEP_SIZE,
            )
            mean_weights.append(weight_sum / (epoch * sentence_count))
        return max(mean_weights, key=self.evaluate_weights)
