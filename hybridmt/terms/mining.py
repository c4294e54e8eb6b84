"""Finds the terms of a corpus: the noun phrases that are more frequent in it than in general text.

A phrase's score is the product of these factors:

- the logarithm of its number of complete occurrences, which excludes those inside longer terms;
- its specificity, the squared logarithm of the ratio of its frequency to that in general text;
- its score as a noun phrase;
- its cohesion, which is low if a modifier such as "current" mostly occurs with other nouns;
- its lower branching entropy, up to one bit, which is low for a fragment of a longer term.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridmt.ngrams.index import NgramIndex
from hybridmt.terms.corpus_statistics import BoolMask
from hybridmt.terms.lemmatized_corpus import LemmatizedCorpus
from hybridmt.terms.noun_phrases import FloatArray, NounPhraseModel
from hybridmt.terms.word_classes import WordClass, get_general_frequency
from hybridmt.text.corpus import IdArray
from hybridmt.text.languages import is_unspaced_language
from hybridmt.text.token_types import TokenType, classify_token

MAX_TERM_TOKENS = 5
MIN_NOUN_SCORE = 0.3

_MIN_ALPHABETIC_CHARACTERS = 3
_MIN_UNSPACED_CHARACTERS = 2
_MIN_GENERAL_FREQUENCY = 1e-6  # the frequency lists omit rarer words
# The general frequency of a phrase is estimated as this fraction of that of its rarest word.
_PHRASE_FREQUENCY_FRACTION = 0.03
_MAX_SPECIFICITY = 2.5  # a base-10 logarithm
_FULL_COHESION_FRACTION = 0.3  # of a modifier's occurrences: those in the phrase
_PROPER_NAME_FACTOR = 0.5
_FIXED_CONTEXT_FACTOR = (
    0.4  # for a complete phrase that always has the same neighbor, such as "the"
)


class MinedTerm(NamedTuple):
    """A phrase of `length` tokens, with its corpus statistics. Entropies are in bits."""

    positions: IdArray
    """The sorted starts of its occurrences, in any inflected form, in the corpus's token array."""
    length: int
    left_entropy: float
    right_entropy: float
    score: float


def mine_terms(corpus: LemmatizedCorpus, min_count: int) -> list[MinedTerm]:
    """Return the terms that occur at least `min_count` times in `corpus`, by descending score."""
    miner = _TermMiner(corpus)
    lengths = range(1, MAX_TERM_TOKENS + 1)
    terms = (term for length in lengths for term in miner.find_terms(length, min_count))
    return sorted(terms, key=lambda term: -term.score)


class _TermMiner:
    """Scores the phrases of `corpus`. An argument `positions` has a row for each phrase."""

    def __init__(self, corpus: LemmatizedCorpus) -> None:
        self._corpus = corpus
        self._index = NgramIndex.from_corpus(corpus.lemmas, MAX_TERM_TOKENS)
        self._noun_model = NounPhraseModel(corpus)

        words = corpus.words.vocabulary.words
        self._word_lengths = np.array([len(word) for word in words])
        self._is_unspaced = np.array([classify_token(word) is TokenType.UNSPACED for word in words])
        self._is_name = np.array([word != word.lower() for word in words])
        if corpus.language == "de":
            self._is_name = np.array([word[1:] != word[1:].lower() for word in words])
        lemma_ids = np.zeros(len(words), np.int32)
        lemma_ids[corpus.words.tokens] = corpus.lemmas.tokens
        word_frequencies = [get_general_frequency(word, corpus.language) for word in words]
        self._general_frequencies = np.bincount(lemma_ids, word_frequencies)

    def find_terms(self, length: int, min_count: int) -> Iterator[MinedTerm]:
        """Yield the terms of `length` tokens that occur at least `min_count` times."""
        suffix_array, noun_model = self._index.suffix_array, self._noun_model
        ranks = self._find_phrase_ranks(length, min_count)
        positions = suffix_array[ranks][:, None] + np.arange(length)
        is_eligible = self._match_term_pattern(positions)
        ranks, positions = ranks[is_eligible], positions[is_eligible]
        counts, entropies = self._index.look_up_phrases(self._corpus.lemmas.tokens[positions])

        def count_occurrences(start_mask: BoolMask) -> NDArray[np.intp]:
            totals = np.r_[0, np.cumsum(start_mask[suffix_array])]
            occurrence_counts: NDArray[np.intp] = totals[ranks + counts] - totals[ranks]
            return occurrence_counts

        is_complete = noun_model.find_complete_phrases(length)
        complete_counts = count_occurrences(is_complete)
        determined_counts = count_occurrences(
            is_complete & noun_model.find_determined_phrases(length)
        )
        noun_scores = np.sqrt(
            noun_model.score_phrases(determined_counts, complete_counts)
            * noun_model.score_heads(positions)
        )
        # Among other content words, a phrase counts as complete as far as these words vary.
        context_varieties = (entropies.min(axis=1) / np.log2(counts.clip(2))) ** 2
        scores = (
            np.log2(1 + complete_counts + context_varieties * (counts - complete_counts))
            * self._compute_specificity(positions, counts)
            * noun_scores
            * self._compute_cohesion(positions, counts)
            * entropies.min(axis=1).clip(_FIXED_CONTEXT_FACTOR * complete_counts / counts, 1)
        )
        has_name = self._is_name[self._corpus.words.tokens[positions]].any(axis=1)
        scores[has_name] *= _PROPER_NAME_FACTOR
        for row in np.flatnonzero((scores > 0) & (noun_scores >= MIN_NOUN_SCORE)).tolist():
            occurrences = np.sort(suffix_array[ranks[row] : ranks[row] + counts[row]])
            left_entropy, right_entropy = entropies[row].tolist()
            yield MinedTerm(occurrences, length, left_entropy, right_entropy, float(scores[row]))

    def _find_phrase_ranks(self, length: int, min_count: int) -> NDArray[np.intp]:
        """Return the first suffix array rank of each phrase of `length` tokens and `min_count`."""
        tokens, suffix_array = self._corpus.lemmas.tokens, self._index.suffix_array
        is_first = np.zeros(len(suffix_array), bool)
        for offset in range(length):
            is_first |= np.diff(tokens.take(suffix_array + offset, mode="clip"), prepend=-1) != 0
        ranks = np.flatnonzero(is_first)
        is_frequent = np.diff(ranks, append=len(suffix_array)) >= min_count
        return ranks[is_frequent & (suffix_array[ranks] + length <= len(tokens))]

    def _match_term_pattern(self, positions: NDArray[np.intp]) -> BoolMask:
        """Return whether each phrase has the word classes, the script and the length of a term."""
        corpus = self._corpus
        classes, word_ids = corpus.classes[positions], corpus.words.tokens[positions]
        is_content = corpus.is_content[positions]
        is_match: BoolMask = (is_content | (classes == WordClass.LINK)).all(axis=1)
        is_match &= is_content[:, 0] & is_content[:, -1] & (classes[:, 0] != WordClass.SUFFIX)
        if corpus.language == "de":  # a German term of several nouns is written as one word
            is_match &= (classes[:, :-1] != WordClass.NOUN).all(axis=1)
        character_counts = self._word_lengths[word_ids].sum(axis=1)
        if is_unspaced_language(corpus.language):
            is_match &= self._is_unspaced[word_ids].all(axis=1)
            is_match &= character_counts >= _MIN_UNSPACED_CHARACTERS
        else:
            is_match &= character_counts >= _MIN_ALPHABETIC_CHARACTERS
        return is_match

    def _compute_specificity(self, positions: NDArray[np.intp], counts: IdArray) -> FloatArray:
        """Return the specificity of each phrase, given its occurrence count in `counts`."""
        language, lemma_ids = self._corpus.language, self._corpus.lemmas.tokens
        general_frequencies = self._general_frequencies[lemma_ids[positions]].min(axis=1)
        if positions.shape[1] > 1:
            general_frequencies *= _PHRASE_FREQUENCY_FRACTION
        if positions.shape[1] > 1 and is_unspaced_language(language):
            # The segmenter may have split a common word, especially in traditional characters.
            decode_ids = self._corpus.lemmas.vocabulary.decode_ids
            words = ("".join(decode_ids(ids)) for ids in lemma_ids[positions].tolist())
            word_frequencies = [get_general_frequency(word, language) for word in words]
            general_frequencies = np.maximum(general_frequencies, word_frequencies)
        ratios = counts / len(lemma_ids) / np.maximum(general_frequencies, _MIN_GENERAL_FREQUENCY)
        specificities: FloatArray = np.log10(ratios).clip(0, _MAX_SPECIFICITY) ** 2
        return specificities

    def _compute_cohesion(self, positions: NDArray[np.intp], counts: IdArray) -> FloatArray:
        """Return the cohesion of each phrase, given its occurrence count in `counts`."""
        corpus = self._corpus
        fractions = counts[:, None] / corpus.lemmas.word_counts[corpus.lemmas.tokens[positions]]
        word_cohesions = np.maximum(
            self._noun_model.token_scores[positions], fractions / _FULL_COHESION_FRACTION
        )
        cohesions: FloatArray = word_cohesions.min(
            axis=1, where=corpus.is_content[positions], initial=1
        )
        return cohesions
