"""N-gram scoring and KenLM's probing hash tables. All scores are log10."""

from collections.abc import Callable, Iterable, Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from hybridmt._native.strings import StringInterner

@disjoint_base
class NgramScorer:
    """The abstract interface through which the decoder queries a language model."""

    @property
    def order(self) -> int:
        """The maximum n-gram length."""

    def score_words(self, words: Iterable[str]) -> list[float]:
        """Return the score of each of `words` given the words before it. <s> is not added."""

@final
class CallbackScorer(NgramScorer):
    """Calls `score_function`, which maps words to the last word's score and match length."""

    def __new__(
        cls, score_function: Callable[[Sequence[str]], tuple[float, int]], order: int
    ) -> CallbackScorer: ...

@final
class OovScorer(NgramScorer):
    """A unigram model that scores a word 0 if `is_known(word)`, and otherwise `oov_score`."""

    def __new__(cls, is_known: Callable[[str], bool], oov_score: float) -> OovScorer: ...

@final
class ProbingScorer(NgramScorer):
    """Reads and builds, in place, the KenLM probing model in `memory`.

    `sections` holds (byte offset, entry count) for the vocabulary and then for each order.
    """

    def __new__(
        cls, memory: NDArray[np.uint8], sections: Sequence[tuple[int, int]]
    ) -> ProbingScorer: ...
    def add_words(self, vocabulary: StringInterner) -> None:
        """Insert `vocabulary` into writable, zero-filled memory. Word 0 is <unk>."""

    def add_ngrams(
        self,
        ngrams: NDArray[np.int32],
        probabilities: NDArray[np.float32],
        backoffs: NDArray[np.float32],
    ) -> None:
        """Insert the `ngrams` of the next order. Raises OverflowError if a table becomes full."""
