"""Estimates an n-gram language model from a corpus."""

import numpy as np

from hybridmt._native import kneser_ney
from hybridmt.errors import InputError
from hybridmt.formats.arpa import (
    SENTENCE_END,
    SENTENCE_START,
    UNKNOWN_WORD,
    BackoffModel,
    NgramLevel,
)
from hybridmt.text.corpus import BOUNDARY_ID, Corpus

DEFAULT_LM_ORDER = 5
_MAX_LM_ORDER = 255
_UNKNOWN_ID = 0
_START_ID = 1
_END_ID = 2


def estimate_language_model(corpus: Corpus, order: int = DEFAULT_LM_ORDER) -> BackoffModel:
    """Estimate an interpolated modified Kneser-Ney model of `order` from `corpus`.

    This is the estimate of Chen and Goodman (1998). KenLM's lmplz can differ from it, because
    lmplz puts the raw counts of its last n-grams into the discount statistics.
    """
    if not 1 <= order <= _MAX_LM_ORDER:
        raise InputError(f"the language model order is {order}; use 1 to {_MAX_LM_ORDER}")
    if not corpus.word_counts.any():
        raise InputError("the text has no words; provide tokenized text with one sentence per line")
    estimates, unknown_log_probability = kneser_ney.estimate_ngrams(corpus.tokens, order)

    # The shift frees two ids for <unk> and <s>, and turns each boundary into </s>.
    word_ids = np.r_[corpus.tokens, np.zeros(order, np.int32)]
    word_ids += _END_ID - BOUNDARY_ID
    levels = []
    for length, (positions, log_probabilities, backoffs) in enumerate(estimates, 1):
        ngrams = np.lib.stride_tricks.sliding_window_view(word_ids, length)[positions]
        if length == 1:
            ngrams = np.r_[np.array([[_UNKNOWN_ID], [_START_ID]], np.int32), ngrams]
            added_log_probabilities = np.array([unknown_log_probability, 0], np.float32)
            log_probabilities = np.r_[added_log_probabilities, log_probabilities]
            # The boundary's probability belongs to </s>, and its backoff weight to <s>.
            backoffs = np.r_[np.array([0, backoffs[0], 0], np.float32), backoffs[1:]]
        else:
            ngrams[ngrams[:, 0] == _END_ID, 0] = _START_ID
        levels.append(NgramLevel(ngrams, log_probabilities, backoffs))
    words = [UNKNOWN_WORD, SENTENCE_START, SENTENCE_END, *corpus.vocabulary.words[1:]]
    return BackoffModel(words, levels)
