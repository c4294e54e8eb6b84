"""Finds the terms of a sentence and drafts a phrase-based translation, for the `hybrid` network."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from hybridmt._native.lattice import DraftWord, annotate_words
from hybridmt.lm.model import LanguageModel
from hybridmt.memory.phrases import (
    RetainedWord,
    SentenceMatch,
    SentenceMatches,
    list_retained_words,
)
from hybridmt.oov.pretranslation import PreTranslator
from hybridmt.resources.loader import ModelResources
from hybridmt.runtime.settings import Runtime
from hybridmt.smt.decoder import Derivation, PhraseTranslator
from hybridmt.systems.components import (
    create_phrase_translator,
    create_pretranslator,
    create_term_finder,
)
from hybridmt.systems.settings import SpeedPreset
from hybridmt.systems.steered_decoder import SteeredDecoder
from hybridmt.terms.candidates import is_protected
from hybridmt.terms.finder import TermFinder
from hybridmt.terms.scoring import Phrase, softmax_scores
from hybridmt.terms.types import (
    UNCHANGED_ORIGINS,
    Origin,
    Term,
    TermConstraints,
    create_copy_term,
    remove_overlaps,
)
from hybridmt.text.corpus import Sentences
from hybridmt.text.token_types import TokenType, classify_token, is_word

_MIN_ALTERNATIVE_PROBABILITY = 0.04
_MIN_STORED_SIMILARITY = 0.6
_MAX_CACHED_WORDS = 1 << 16


class Draft(NamedTuple):
    """The terms of a source sentence, and the words of its phrase-based translation."""

    terms: list[Term]
    words: list[DraftWord]
    stored_words: Sequence[RetainedWord] = ()
    """The reusable words of a near match's translation."""


class DraftGenerator:
    """Drafts translations with `decoder`, scored by `language_model`.

    `term_finder` and `pretranslator` supply the terms. Each word of a draft carries up to
    `alternative_count` other translations of its source word.
    """

    def __init__(
        self,
        term_finder: TermFinder,
        pretranslator: PreTranslator,
        decoder: PhraseTranslator,
        language_model: LanguageModel,
        alternative_count: int,
    ) -> None:
        self._term_finder = term_finder
        self._pretranslator = pretranslator
        self._decoder = SteeredDecoder(decoder)
        self._language_model = language_model
        self._alternative_count = alternative_count
        self._should_copy = lru_cache(_MAX_CACHED_WORDS)(self._should_copy_uncached)
        self._find_alternatives = lru_cache(_MAX_CACHED_WORDS)(self._find_alternatives_uncached)

    def generate_drafts(
        self, sentences: Sentences, constraints: TermConstraints, matches: SentenceMatches = ()
    ) -> list[Draft]:
        """Return a draft for each of `sentences`, whose required terms are in `constraints`.

        A sentence's `matches` steer its decoding.
        """
        sentence_terms = []
        marked_terms = []
        for words, required_terms, rare_terms, oov_terms in zip(
            sentences,
            constraints,
            self._term_finder.find_terms(sentences, constraints),
            self._pretranslator.find_terms(sentences),
            strict=True,
        ):
            forced_copies = [
                create_copy_term(words, index)
                for index, word in enumerate(words)
                if self._should_copy(word)
            ]
            forced_copies += [
                replace(term, is_forced=True)
                for term in rare_terms
                if _is_untranslatable_word(term, words)
            ]
            terms = remove_overlaps([*required_terms, *forced_copies, *rare_terms, *oov_terms])
            sentence_terms.append(terms)
            copied_terms = filter(_has_only_copy_candidate, rare_terms)
            marked_terms.append(remove_overlaps([*required_terms, *copied_terms, *oov_terms]))
        derivations = self._decoder.translate_sentences(sentences, marked_terms, matches)
        draft_words = map(self._annotate_words, sentences, derivations)
        stored_words = map(_list_stored_words, sentences, matches or [()] * len(sentences))
        return list(map(Draft, sentence_terms, draft_words, stored_words))

    def _should_copy_uncached(self, word: str) -> bool:
        """Return whether `word` is a literal, or a rare token of a class that is seldom changed."""
        statistics = self._term_finder.statistics
        candidate_finder = self._term_finder.candidate_finder
        if is_protected(word):
            return word not in statistics.reworded_literals
        if statistics.source.in_vocabulary[statistics.source.get_word_id(word)]:
            return False
        if classify_token(word) is TokenType.SYMBOL:
            return candidate_finder.find_candidates((word,))[0].origin in UNCHANGED_ORIGINS
        return is_word(word) and candidate_finder.should_copy(word)

    def _find_alternatives_uncached(self, word: str) -> list[tuple[Phrase, float]]:
        """Return the likely translations of `word` with their probabilities, unless a stop word."""
        statistics = self._term_finder.statistics.source
        if statistics.is_stop_word[statistics.get_word_id(word)]:
            return []
        scores = self._term_finder.candidate_finder.lookup_translations((word,))
        return [
            (phrase, probability)
            for phrase, probability in softmax_scores(scores).items()
            if probability >= _MIN_ALTERNATIVE_PROBABILITY
        ]

    def _annotate_words(self, source: Sequence[str], derivation: Derivation) -> list[DraftWord]:
        """Return the words of `derivation` with their links, LM scores and alternatives."""
        lm_scores = self._language_model.score_words(derivation.words)
        return annotate_words(
            source, derivation, lm_scores, self._find_alternatives, self._alternative_count
        )


def create_draft_generator(
    resources: ModelResources, runtime: Runtime, preset: SpeedPreset
) -> DraftGenerator:
    """Return the generator for the model with `resources`, with the draft settings of `preset`."""
    return DraftGenerator(
        create_term_finder(resources),
        create_pretranslator(resources),
        create_phrase_translator(resources, runtime, preset.draft_settings),
        resources.language_model,
        preset.alternative_count,
    )


def _list_stored_words(
    tokens: Sequence[str], matches: Sequence[SentenceMatch]
) -> list[RetainedWord]:
    """Return the words that the best of `matches` offers for `tokens`, if it is a near match."""
    if not matches or matches[0].similarity < _MIN_STORED_SIMILARITY:
        return []
    return list_retained_words(tokens, matches[0].pair)


def _has_only_copy_candidate(term: Term) -> bool:
    return len(term.candidates) == 1 and term.candidates[0].origin is Origin.COPY


def _is_untranslatable_word(term: Term, words: Sequence[str]) -> bool:
    """Return whether `term` is one alphabetic word with no translation but itself.

    A network would drop or garble such a word.
    """
    start, stop = term.span
    if stop - start != 1 or classify_token(words[start]) is not TokenType.WORD:
        return False
    return all(candidate.origin in UNCHANGED_ORIGINS for candidate in term.candidates)
