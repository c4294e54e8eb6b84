"""Finds the candidate translations of a term, trying the cheapest, most reliable sources first."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Protocol

from hybridmt.terms.corpus_statistics import get_copy_class
from hybridmt.terms.scoring import (
    MAX_CANDIDATES,
    Phrase,
    ScoredPhrases,
    TableLookup,
    compose_translations,
    softmax_scores,
)
from hybridmt.terms.types import Candidate, Origin
from hybridmt.text.patterns import compile_regex_lazily
from hybridmt.text.token_types import TokenType, classify_token, is_word
from hybridmt.text.variants import (
    TO_SIMPLIFIED,
    TO_TRADITIONAL,
    generate_morphological_variants,
    generate_orthographic_variants,
    make_match_key,
)

PhraseDistribution = dict[Phrase, tuple[float, Origin]]
"""Translations, each with its probability and its origin."""

WeightedTranslations = tuple[ScoredPhrases, float]
"""The translations that one method proposes for a term, and the method's interpolation weight."""

_MIN_CANDIDATE_PROBABILITY = 0.002
_DICTIONARY_PSEUDO_COUNT = 20  # the occurrence count that a dictionary entry is equivalent to

_MIN_COPY_CANDIDATE_PROBABILITY = 0.05  # to add the source itself to the candidates
_MIN_INTENDED_COPY_PROBABILITY = 0.5  # below this, a term with no translation is UNTRANSLATED
_MIN_COPY_ONLY_RATE = 0.9  # from this copy rate on, OOV translation is not attempted

_MAX_COMPOSED_TOKENS = 20
_SEGMENT_COST = 1.5
_INVERSION_COST = 2.5
_COMPOSITION_WEIGHT = 3.0  # of composition from words; composition from characters has 1

_COMMON_TRADITIONAL_WORDS = "這個為來時對會於與將後從"
_HYPHENATED_WORD = compile_regex_lazily(r"(?=.*\p{L}{4})[\p{L}\p{N}]+(?:-[\p{L}\p{N}]+)+")


class OovTranslator(Protocol):
    """Translates words that are in neither the phrase table nor a dictionary."""

    def translate_oov(
        self, word: str, overrides: Mapping[Origin, WeightedTranslations]
    ) -> PhraseDistribution:
        """Return the translations of `word`.

        `overrides` holds the caller's proposals. They are interpolated with the translator's
        proposals, and replace those that have the same origin.
        """


def is_protected(token: str) -> bool:
    """Return whether `token` is always copied, as identifiers, numbers and URLs are.

    A hyphenated compound such as "3D-Objekt" is a word, and is not protected.
    """
    return classify_token(token) is TokenType.LITERAL and not _is_hyphenated_word(token)


def _is_hyphenated_word(token: str) -> bool:
    return "-" in token and bool(_HYPHENATED_WORD.fullmatch(token))


def _to_distribution(origin: Origin, scores: ScoredPhrases) -> PhraseDistribution:
    probabilities = softmax_scores(scores)
    return {phrase: (probability, origin) for phrase, probability in probabilities.items()}


class CandidateFinder:
    """Finds candidates in a phrase table, else in a dictionary, else by OOV translation.

    `table_lookup` and `dictionary_lookup` read the first two; the dictionary's source phrases are
    results of `make_match_key`. `copy_rates` holds, for each `get_copy_class`, the probability that
    a rare word is copied. `oov_translator` handles words with no entry, and `is_chinese` enables
    the conversion between traditional and simplified characters.

    `find_candidates(source)` returns at least one candidate for the phrase `source`, the most
    probable first. Its results are cached.
    """

    def __init__(
        self,
        table_lookup: TableLookup,
        copy_rates: dict[str, float],
        dictionary_lookup: TableLookup | None = None,
        oov_translator: OovTranslator | None = None,
        *,
        is_chinese: bool = False,
    ) -> None:
        self._table_lookup = table_lookup
        self._copy_rates = copy_rates
        self._dictionary_lookup = dictionary_lookup
        self._oov_translator = oov_translator
        self._is_chinese = is_chinese
        self.find_candidates = lru_cache(maxsize=1 << 15)(self._compute_candidates)

    def get_table_count(self, source: Phrase) -> float:
        """Return the occurrence count of `source` according to the phrase table."""
        return self._table_lookup(source)[1]

    def should_copy(self, token: str) -> bool:
        """Return whether the OOV word `token` is to be copied rather than translated."""
        if is_protected(token):
            return True
        is_usually_copied = self._get_copy_rate(token) >= _MIN_COPY_ONLY_RATE
        return is_usually_copied and not self._lookup_dictionary((token,))

    def lookup_translations(self, source: Phrase) -> ScoredPhrases:
        """Return the phrase table's translations of `source`, or else the dictionary's."""
        return self._table_lookup(source)[0] or self._lookup_dictionary(source)

    def _compute_candidates(self, source: Phrase) -> tuple[Candidate, ...]:
        if all(map(is_protected, source)):
            return (Candidate(source, 1.0, Origin.COPY),)
        table_scores, count = self._table_lookup(source)
        translations = _to_distribution(Origin.TABLE, table_scores)
        if not translations:
            translations = _to_distribution(Origin.DICTIONARY, self._lookup_dictionary(source))
            if translations:
                count = _DICTIONARY_PSEUDO_COUNT
        # Copying counts as one additional occurrence of the term.
        copy_probability = min(map(self._get_copy_rate, source)) / (1 + count)
        if not translations and copy_probability < _MIN_COPY_ONLY_RATE:
            translations = self._translate_oov_phrase(source)
        if not translations or list(translations) == [source]:
            is_copy = source in table_scores or copy_probability >= _MIN_INTENDED_COPY_PROBABILITY
            return (Candidate(source, 1.0, Origin.COPY if is_copy else Origin.UNTRANSLATED),)
        return _rank_candidates(source, translations, copy_probability)

    @cached_property
    def _chinese_conversions(self) -> tuple[str, ...]:
        """The conversions that can give a word with an entry. One to traditional loads slowly."""
        if not self._is_chinese:
            return ()
        has_traditional_words = self._dictionary_lookup is not None or any(
            self.get_table_count((word,)) for word in _COMMON_TRADITIONAL_WORDS
        )
        return (TO_SIMPLIFIED, TO_TRADITIONAL) if has_traditional_words else (TO_SIMPLIFIED,)

    def _get_copy_rate(self, token: str) -> float:
        default_rate = 0.0 if classify_token(token) is TokenType.UNSPACED else 1.0
        return self._copy_rates.get(get_copy_class(token), default_rate)

    def _lookup_dictionary(self, source: Phrase) -> ScoredPhrases:
        if self._dictionary_lookup is None:
            return {}
        return self._dictionary_lookup((make_match_key(" ".join(source)),))[0]

    def _lookup_first_variant(self, variants: Iterable[str]) -> ScoredPhrases:
        """Return the translations of the first of `variants` that has any."""
        for variant in variants:
            if scores := self.lookup_translations((variant,)):
                return scores
        return {}

    def _translate_oov_phrase(self, source: Phrase) -> PhraseDistribution:
        """Translate a phrase that has no entry, through its variants, words or characters."""
        word = "".join(source)
        if len(source) > 1:
            if scores := self.lookup_translations((word,)):  # the tokenizer split one word
                return _to_distribution(Origin.VARIANT, scores)
            origin = Origin.COMPOSED
            scores = self._compose_from_words(source)
            weight = _COMPOSITION_WEIGHT
            if any(classify_token(token) is not TokenType.UNSPACED for token in source):
                return _to_distribution(origin, scores)
        else:
            variants = generate_orthographic_variants(word, self._chinese_conversions)
            if scores := self._lookup_first_variant(variants):
                return _to_distribution(Origin.VARIANT, scores)
            if _is_hyphenated_word(word):
                scores = self._compose_from_words(tuple(word.split("-")))
                return _to_distribution(Origin.COMPOSED, scores)
            origin = Origin.VARIANT
            scores = self._lookup_first_variant(generate_morphological_variants(word))
            weight = 1.0
        if self._oov_translator and is_word(word):
            return self._oov_translator.translate_oov(word, {origin: (scores, weight)})
        return _to_distribution(origin, scores)

    def _compose_from_words(self, source: Phrase) -> ScoredPhrases:
        """Translate `source` by concatenating translations of its words and subphrases."""

        def translate_segment(start: int, stop: int) -> ScoredPhrases:
            words = source[start:stop]
            if len(words) > 1:
                return self.lookup_translations(words)
            candidates = self.find_candidates(words)
            return {candidate.target: math.log(candidate.probability) for candidate in candidates}

        if len(source) > _MAX_COMPOSED_TOKENS:
            return {}
        return compose_translations(
            len(source), translate_segment, _SEGMENT_COST, _INVERSION_COST, MAX_CANDIDATES
        )


def _rank_candidates(
    source: Phrase, translations: PhraseDistribution, copy_probability: float
) -> tuple[Candidate, ...]:
    """Interpolate `translations` with a copy of `source`, and return the most probable ones."""
    candidates = {
        target: Candidate(target, (1 - copy_probability) * probability, origin)
        for target, (probability, origin) in translations.items()
    }
    if source in candidates:
        probability = candidates[source].probability + copy_probability
        candidates[source] = Candidate(source, probability, Origin.COPY)
    elif copy_probability >= _MIN_COPY_CANDIDATE_PROBABILITY:
        candidates[source] = Candidate(source, copy_probability, Origin.COPY)
    ranked = sorted(candidates.values(), key=lambda candidate: -candidate.probability)
    alternatives = (
        candidate
        for candidate in ranked[1:MAX_CANDIDATES]
        if candidate.probability >= _MIN_CANDIDATE_PROBABILITY
    )
    return (ranked[0], *alternatives)


def promote_candidate(
    candidates: Sequence[Candidate], promoted: Candidate
) -> tuple[Candidate, ...]:
    """Return `candidates` interpolated with `promoted`, which is ranked first.

    The probabilities of `candidates` are scaled by `1 - promoted.probability`. A candidate with
    the same target is merged into `promoted`, and keeps its origin if it is a copy.
    """
    remaining = {candidate.target: candidate for candidate in candidates}
    duplicate = remaining.pop(promoted.target, None)
    scale = 1 - promoted.probability
    probability = promoted.probability
    origin = promoted.origin
    if duplicate:
        probability += scale * duplicate.probability
        if duplicate.origin is Origin.COPY:
            origin = Origin.COPY
    return (
        Candidate(promoted.target, probability, origin, promoted.surface_form),
        *(other.replace_probability(scale * other.probability) for other in remaining.values()),
    )
