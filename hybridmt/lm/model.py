"""Scores word sequences with an n-gram language model in KenLM's binary format."""

import math
import os
from collections.abc import Hashable, Sequence

import kenlm

from hybridmt._native.language_model import CallbackScorer, NgramScorer, OovScorer
from hybridmt.errors import ModelError
from hybridmt.formats.arpa import SENTENCE_START
from hybridmt.formats.kenlm_binary import open_probing_model
from hybridmt.storage.files import PathLike

LN_10 = math.log(10)
"""The factor that converts KenLM's log10 scores to natural logarithms."""


class LanguageModel:
    """The KenLM binary model at `path`, which is memory-mapped.

    States are hashable, and equal states give every continuation the same score.
    """

    def __init__(self, path: PathLike) -> None:
        config = kenlm.Config()
        config.load_method = kenlm.LoadMethod.LAZY
        config.show_progress = False
        try:
            self._model = kenlm.Model(os.fspath(path), config)
        except OSError as error:
            raise ModelError(f"KenLM cannot read {path}; rebuild the language model") from error
        self.order: int = self._model.order

    def has_word(self, word: str) -> bool:
        """Return whether `word` is in the model's vocabulary."""
        return word in self._model

    def get_start_state(self) -> Hashable:
        """Return the state at the start of a sentence."""
        state: Hashable = kenlm.State()
        self._model.BeginSentenceWrite(state)
        return state

    def get_null_context_state(self) -> Hashable:
        """Return the state that has no preceding words, not even the start of a sentence."""
        state: Hashable = kenlm.State()
        self._model.NullContextWrite(state)
        return state

    def score_continuation(self, state: Hashable, words: Sequence[str]) -> tuple[float, Hashable]:
        """Return the natural log probability of `words` after `state`, and the resulting state."""
        log10_probability = 0.0
        for word in words:
            next_state = kenlm.State()
            log10_probability += self._model.BaseScore(state, word, next_state)
            state = next_state
        return log10_probability * LN_10, state

    def score_words(self, words: Sequence[str]) -> list[tuple[int, float]]:
        """Return the matched n-gram length and the natural log probability of each of `words`.

        `words` start a sentence. The end of the sentence is not scored.
        """
        scores = self._model.full_scores(" ".join(words), eos=False)
        return [(length, log10_probability * LN_10) for log10_probability, length, _ in scores]

    def score_last_word(self, words: Sequence[str]) -> tuple[float, int]:
        """Return the log10 probability of the last of `words`, and the matched n-gram length.

        The other words are the context, which may begin with `SENTENCE_START`.
        """
        state = self.get_null_context_state()
        if len(words) > 1 and words[0] == SENTENCE_START:
            state = self.get_start_state()
            words = words[1:]
        _, state = self.score_continuation(state, words[:-1])
        result = self._model.BaseFullScore(state, words[-1], kenlm.State())
        return result.log_prob, result.ngram_length


def open_scorer(path: PathLike) -> NgramScorer:
    """Open the KenLM binary model at `path` as a scorer for the decoder.

    Native code reads a probing model directly. Any other model type is queried through KenLM.
    """
    if scorer := open_probing_model(path):
        return scorer
    model = LanguageModel(path)
    return CallbackScorer(model.score_last_word, model.order)


def open_oov_scorer(path: PathLike) -> NgramScorer:
    """Return a scorer that gives a natural log of -1 to each word that the model `path` lacks."""
    return OovScorer(LanguageModel(path).has_word, -1 / LN_10)
