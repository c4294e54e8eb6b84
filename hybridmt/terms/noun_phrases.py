"""Recognizes the noun phrases of a corpus by their determiners, without a trained tagger."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hybridmt.terms.corpus_statistics import BoolMask
from hybridmt.terms.lemmatized_corpus import LemmatizedCorpus
from hybridmt.terms.word_classes import WordClass, get_head_index

FloatArray = NDArray[np.float64]

_MIN_DETERMINER_RATE = 0.1  # of the runs of content words
_MIN_HEAD_FRACTION = 0.25  # of a noun's occurrences: those at the head of a run of content words


class NounPhraseModel:
    """Scores from 0 to 1 how much the phrases of `corpus` behave like noun phrases.

    A noun phrase often has a determiner where it is complete, that is, not part of a longer run of
    content words. All phrases score 1 if determiners are rare, as in Russian or in menu labels.
    """

    def __init__(self, corpus: LemmatizedCorpus) -> None:
        self._corpus = corpus
        self._head_index = get_head_index(corpus.language)
        self._is_determiner: BoolMask = corpus.classes == WordClass.DETERMINER
        self._is_start: BoolMask = ~np.roll(corpus.is_content, 1)
        self._is_end: BoolMask = ~np.roll(corpus.is_content, -1)
        if corpus.language == "de":  # nothing follows the noun in its phrase
            self._is_end |= corpus.classes == WordClass.NOUN
        elif corpus.language not in ("ja", "zh"):  # the word before a determiner is often a verb
            self._is_end &= ~np.roll(self._is_determiner, -1) | (self._head_index == 0)
        run_count = int(np.sum(corpus.is_content & self._is_start))
        determiner_count = np.sum(corpus.is_content & self.find_determined_phrases(1))
        self._determiner_rate = determiner_count / max(run_count, 1)

    def find_complete_phrases(self, length: int) -> BoolMask:
        """Return, for each token, whether the `length` tokens from it are a complete phrase."""
        return self._is_start & np.roll(self._is_end, 1 - length)

    def find_determined_phrases(self, length: int) -> BoolMask:
        """Return, for each token, whether the `length` tokens from it have a determiner."""
        return np.roll(self._is_determiner, -length if self._corpus.language == "ja" else 1)

    def score_phrases(
        self, determined_counts: NDArray[np.intp], complete_counts: NDArray[np.intp]
    ) -> FloatArray:
        """Return the smoothed determiner rate of each phrase, relative to that of the corpus.

        `complete_counts` are the complete occurrences of the phrases, and `determined_counts` are
        those of them that have a determiner.
        """
        if self._determiner_rate < _MIN_DETERMINER_RATE:
            return np.ones(len(complete_counts))
        scores: FloatArray = (determined_counts / self._determiner_rate + 1) / (complete_counts + 2)
        return scores.clip(max=1)

    @cached_property
    def token_scores(self) -> FloatArray:
        """For each token, the score of its word as a noun."""
        classes, lemma_ids = self._corpus.classes, self._corpus.lemmas.tokens
        is_complete = self.find_complete_phrases(1)
        is_determined = is_complete & self.find_determined_phrases(1)
        lemma_count = len(self._corpus.lemmas.vocabulary)
        lemma_scores = self.score_phrases(
            np.bincount(lemma_ids[is_determined], minlength=lemma_count),
            np.bincount(lemma_ids[is_complete], minlength=lemma_count),
        )
        return np.where(
            classes == WordClass.CONTENT, lemma_scores[lemma_ids], classes >= WordClass.NOUN
        )

    def score_heads(self, positions: NDArray[np.intp]) -> FloatArray:
        """Return the noun score of the head of each phrase, which is a row of `positions`."""
        scores = self._single_word_scores if positions.shape[1] == 1 else self.token_scores
        return scores[positions[:, self._head_index]]

    @cached_property
    def _single_word_scores(self) -> FloatArray:
        """The `token_scores`, reduced for a word that mostly modifies others, as "viral" does."""
        if self._determiner_rate < _MIN_DETERMINER_RATE:
            return self.token_scores
        lemmas = self._corpus.lemmas
        is_head = self._is_start if self._head_index == 0 else self._is_end
        head_counts = np.bincount(lemmas.tokens[is_head], minlength=len(lemmas.vocabulary))
        factors = (head_counts / _MIN_HEAD_FRACTION + 1) / (lemmas.word_counts + 1)
        is_unknown = self._corpus.classes == WordClass.CONTENT
        return self.token_scores * np.where(is_unknown, factors.clip(max=1)[lemmas.tokens], 1.0)
