"""BLEU (Papineni et al. 2002) on tokenized text, fast enough for the inner loop of tuning.

A row of BLEU counts has nine columns: the clipped n-gram matches for n = 1 to 4, the hypothesis's
n-gram totals for n = 1 to 4, and the reference length.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.bleu import count_matches
from hybridmt.text.corpus import Corpus, IdArray

_MATCH_COLUMNS = slice(0, 4)
_TOTAL_COLUMNS = slice(4, 8)
_HYPOTHESIS_LENGTH_COLUMN = 4
_REFERENCE_LENGTH_COLUMN = 8

# Floor smoothing, so that hypotheses with no match of some n-gram order can still be ranked.
_MIN_MATCH_COUNT = 0.1


def compute_bleu_from_counts(counts: NDArray[Any]) -> NDArray[np.float64]:
    """Return BLEU, from 0 to 100, for each row of summed BLEU `counts` with shape (..., 9)."""
    matches = np.maximum(counts[..., _MATCH_COLUMNS], _MIN_MATCH_COUNT)
    precisions = matches / np.maximum(counts[..., _TOTAL_COLUMNS], 1)
    hypothesis_length = np.maximum(counts[..., _HYPOTHESIS_LENGTH_COLUMN], 1)
    reference_length = counts[..., _REFERENCE_LENGTH_COLUMN]
    log_brevity_penalty = np.minimum(1 - reference_length / hypothesis_length, 0)
    mean_log_precision = np.log(precisions).mean(axis=-1)
    scores: NDArray[np.float64] = 100 * np.exp(mean_log_precision + log_brevity_penalty)
    return scores


@dataclass(frozen=True)
class TokenBleuScorer:
    """Scores tokenized hypotheses against `references`, which has one reference per sentence."""

    references: Corpus

    def count_ngram_matches(
        self, hypotheses: Corpus, sentence_indices: NDArray[np.integer]
    ) -> IdArray:
        """Return a row of BLEU counts for each of `hypotheses`.

        Hypothesis i is compared with the reference at index `sentence_indices[i]`.
        """
        vocabulary = self.references.vocabulary
        reference_ids = vocabulary.encode_words(hypotheses.vocabulary.words, len(vocabulary))
        starts = self.references.sentence_starts[sentence_indices].astype(np.int32)
        return count_matches(reference_ids[hypotheses.tokens], self.references.tokens, starts)

    def compute_bleu(self, hypotheses: Sequence[Sequence[str]]) -> float:
        """Return the corpus BLEU of `hypotheses`, which are in the order of the references."""
        sentence_indices = np.arange(len(hypotheses))
        counts = self.count_ngram_matches(Corpus.from_sentences(hypotheses), sentence_indices)
        return float(compute_bleu_from_counts(counts.sum(axis=0)))
