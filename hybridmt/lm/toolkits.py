"""Rewrites an ARPA model so that KenLM's queries give the scores of IRSTLM or SRILM in Moses."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hybridmt.formats.arpa import (
    MISSING_UNKNOWN_LOG_PROBABILITY,
    SENTENCE_START,
    UNKNOWN_WORD_ID,
    BackoffModel,
    NgramLevel,
)
from hybridmt.lm.model import LN_10

_IRSTLM_OOV_LOG_PROBABILITY = -7.0
_SRILM_MIN_LOG_PROBABILITY = -100 / LN_10  # Moses's floor, which is a natural log

_WordIds = tuple[int, ...]


def emulate_srilm(model: BackoffModel, order: int) -> BackoffModel:
    """Return `model` without n-grams longer than `order`, and with SRILM's score for an OOV word.

    That score differs from KenLM's only if the file does not list <unk>.
    """
    unigrams, *longer_levels = model.levels[:order]
    is_missing = unigrams.log_probabilities == MISSING_UNKNOWN_LOG_PROBABILITY
    scores = np.where(is_missing, _SRILM_MIN_LOG_PROBABILITY, unigrams.log_probabilities)
    unigrams = replace(unigrams, log_probabilities=scores.astype(np.float32))
    return replace(model, levels=[unigrams, *longer_levels])


def emulate_irstlm(model: BackoffModel) -> BackoffModel:
    """Return `model` with IRSTLM's scores for OOV words and for the first words of a sentence.

    An OOV word has a fixed probability instead of that of <unk>, and a context that is shorter
    than the model's order is padded with <s>.
    """
    levels = [
        _select_rows(level, (level.word_ids != UNKNOWN_WORD_ID).all(axis=1))
        for level in model.levels
    ]
    levels[0] = _append_rows(levels[0], {(UNKNOWN_WORD_ID,): (_IRSTLM_OOV_LOG_PROBABILITY, 0.0)})
    if SENTENCE_START in model.words:
        levels = _merge_padded_ngrams(levels, model.words.index(SENTENCE_START))
    return replace(model, levels=levels)


def _merge_padded_ngrams(levels: list[NgramLevel], start_id: int) -> list[NgramLevel]:
    """Return `levels` with the scores of a fully padded context after a single `start_id`."""
    # For the words after the padding, their (log probability, backoff) by padding length.
    scores_by_words: dict[_WordIds, dict[int, tuple[float, float]]] = defaultdict(dict)
    for level in levels:
        rows = _select_rows(level, level.word_ids[:, 0] == start_id)
        columns = rows.word_ids.tolist(), rows.log_probabilities.tolist(), rows.backoffs.tolist()
        for word_ids, log_probability, backoff in zip(*columns, strict=True):
            padding_length = 1
            while word_ids[padding_length : padding_length + 1] == [start_id]:
                padding_length += 1
            words = tuple(word_ids[padding_length:])
            scores_by_words[words][padding_length] = log_probability, backoff

    def sum_backoffs(words: _WordIds, min_padding_length: int) -> float:
        return sum(
            backoff
            for length, (_, backoff) in scores_by_words.get(words, {}).items()
            if min_padding_length <= length < len(levels) - len(words)
        )

    merged_rows: list[dict[_WordIds, tuple[float, float]]] = [{} for _ in levels]
    for words, scores in scores_by_words.items():
        padding_length = max(scores)
        log_probability, _ = scores[padding_length]
        if words:
            log_probability += sum_backoffs(words[:-1], padding_length + 1)
        merged_scores = min(log_probability, 0.0), sum_backoffs(words, 1)
        merged_rows[len(words)][start_id, *words] = merged_scores
    return [
        _append_rows(_select_rows(level, level.word_ids[:, 0] != start_id), rows)
        for level, rows in zip(levels, merged_rows, strict=True)
    ]


def _select_rows(level: NgramLevel, mask: NDArray[np.bool_]) -> NgramLevel:
    """Return the n-grams of `level` for which `mask` is true."""
    return NgramLevel(level.word_ids[mask], level.log_probabilities[mask], level.backoffs[mask])


def _append_rows(level: NgramLevel, rows: dict[_WordIds, tuple[float, float]]) -> NgramLevel:
    """Return `level` plus `rows`, which maps n-grams to their log probability and backoff."""
    word_ids = np.array(list(rows), np.int32).reshape(-1, level.word_ids.shape[1])
    scores = np.array(list(rows.values()), np.float32).reshape(-1, 2)
    return NgramLevel(
        np.concatenate([level.word_ids, word_ids]),
        np.concatenate([level.log_probabilities, scores[:, 0]]),
        np.concatenate([level.backoffs, scores[:, 1]]),
    )
