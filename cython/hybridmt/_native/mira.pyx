"""Batch MIRA (Cherry and Foster 2012) over a pool of hypotheses that are grouped by sentence."""

import numpy as np

from libc.math cimport INFINITY, exp, sqrt
from libc.stdint cimport int32_t, int64_t

from hybridmt._native.bleu cimport (
    BLEU_COLUMN_COUNT, FIRST_TOTAL_COLUMN, MAX_NGRAM_ORDER, REFERENCE_LENGTH_COLUMN
)

cdef double BACKGROUND_DECAY = 0.999


cdef inline double compute_gain(const double* background, const int32_t* counts) noexcept nogil:
    """Return the BLEU of `background` + `counts`, multiplied by their reference length.

    That factor makes the effect of one sentence independent of the size of the background.
    """
    cdef double reference_length = (
        background[REFERENCE_LENGTH_COLUMN] + counts[REFERENCE_LENGTH_COLUMN]
    )
    cdef double hypothesis_length = background[FIRST_TOTAL_COLUMN] + counts[FIRST_TOTAL_COLUMN]
    cdef double length_deficit = reference_length / hypothesis_length - 1
    cdef double ngram_total, precision_product = 1
    cdef int n
    for n in range(MAX_NGRAM_ORDER):
        ngram_total = background[FIRST_TOTAL_COLUMN + n] + counts[FIRST_TOTAL_COLUMN + n]
        precision_product *= (background[n] + counts[n]) / ngram_total
    cdef double brevity_penalty = exp(-length_deficit) if length_deficit > 0 else 1.0
    return reference_length * sqrt(sqrt(precision_product)) * brevity_penalty


def run_epoch(
    const int64_t[::1] offsets, const float[:, ::1] features, const int32_t[:, ::1] bleu_counts,
    const int64_t[::1] sentence_order, double[::1] weights, double[::1] background_counts,
    double max_step_size,
):
    """Update `weights` and `background_counts` in place for each sentence in `sentence_order`.

    The hypotheses of sentence i are rows offsets[i]:offsets[i + 1] of `features` and of
    `bleu_counts`. An update adds to `weights` at most `max_step_size` times the features of the
    hope hypothesis (maximum score + BLEU) minus those of the fear hypothesis (maximum score -
    BLEU). Returns the sum of the weight vectors after each sentence, for averaging.
    """
    cdef Py_ssize_t i, k, sentence, row, start, stop, hope_row, fear_row
    cdef Py_ssize_t feature_count = weights.shape[0]
    if features.shape[1] != feature_count or bleu_counts.shape[0] != features.shape[0]:
        raise ValueError(
            f"features has shape ({features.shape[0]}, {features.shape[1]}), but bleu_counts has"
            f" {bleu_counts.shape[0]} rows and there are {feature_count} weights"
        )
    if bleu_counts.shape[1] != BLEU_COLUMN_COUNT or background_counts.shape[0] != BLEU_COLUMN_COUNT:
        raise ValueError(
            f"bleu_counts and background_counts must have {<int>BLEU_COLUMN_COUNT} columns, got"
            f" {bleu_counts.shape[1]} and {background_counts.shape[0]}"
        )
    weight_sums_array = np.zeros(feature_count)
    cdef double[::1] weight_sums = weight_sums_array
    cdef double* background = &background_counts[0]
    cdef double score, gain, hope_objective, fear_objective, loss, squared_norm, difference
    with nogil:
        for i in range(sentence_order.shape[0]):
            sentence = sentence_order[i]
            if not 0 <= sentence < offsets.shape[0] - 1:
                raise ValueError(f"sentence_order[{i}] = {sentence} is out of range for offsets")
            start, stop = offsets[sentence], offsets[sentence + 1]
            if not 0 <= start < stop <= features.shape[0]:
                raise ValueError(
                    f"offsets assigns rows {start}:{stop} to sentence {sentence}; expected a"
                    " non-empty range of the rows of features"
                )
            hope_objective = fear_objective = -INFINITY
            hope_row = fear_row = start
            for row in range(start, stop):
                score = 0
                for k in range(feature_count):
                    score += weights[k] * features[row, k]
                gain = compute_gain(background, &bleu_counts[row, 0])
                if score + gain > hope_objective:
                    hope_objective = score + gain
                    hope_row = row
                if score - gain > fear_objective:
                    fear_objective = score - gain
                    fear_row = row
            loss = (
                compute_gain(background, &bleu_counts[hope_row, 0])
                - compute_gain(background, &bleu_counts[fear_row, 0])
            )
            squared_norm = 0
            for k in range(feature_count):
                difference = features[hope_row, k] - features[fear_row, k]
                loss -= weights[k] * difference
                squared_norm += difference * difference
            for k in range(feature_count):
                if loss > 0 and squared_norm > 0:
                    difference = features[hope_row, k] - features[fear_row, k]
                    weights[k] += min(max_step_size, loss / squared_norm) * difference
                weight_sums[k] += weights[k]
            for k in range(BLEU_COLUMN_COUNT):
                background[k] = BACKGROUND_DECAY * background[k] + bleu_counts[hope_row, k]
    return weight_sums_array
