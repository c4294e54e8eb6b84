"""Derives the form in which a glossary lists a term from the inflected forms in a corpus."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hybridmt.terms.german_nouns import Case, Gender, analyze_noun
from hybridmt.terms.german_phrases import ADJECTIVE_ENDINGS, STRONG_ENDINGS
from hybridmt.terms.lemmatized_corpus import LemmatizedCorpus
from hybridmt.terms.morphology import load_morphology
from hybridmt.terms.word_classes import WordClass, get_head_index
from hybridmt.text.corpus import BOUNDARY_ID, IdArray
from hybridmt.text.tokenizer import SPACE_MARKER, join_surface_tokens

# A word whose base form is rarer than this is listed as it is used, as "Windows" is.
_MIN_BASE_FORM_FRACTION = 0.05

_GERMAN_DETERMINERS = {
    Gender.MASCULINE: "der den dem ein einen einem im am zum vom beim jeder jeden diesen diesem",
    Gender.FEMININE: "der die eine einer zur jede dieser diese keine",
    Gender.NEUTER: "das dem ein einem im am zum vom beim jedes dieses diesem",
}


class CitationForm(NamedTuple):
    """The `text` of a term, and the occurrences from which it derives."""

    text: str
    positions: IdArray


class CitationFormFinder:
    """Finds the citation forms of the terms of `corpus`."""

    def __init__(self, corpus: LemmatizedCorpus) -> None:
        self._corpus = corpus
        self._head_index = get_head_index(corpus.language)

    def find_form(self, positions: IdArray, length: int) -> CitationForm:
        """Return the citation form of the term of `length` tokens that starts at `positions`.

        It derives from the most frequent form with an uninflected head, if there is one.
        """
        corpus = self._corpus
        decode_ids = corpus.words.vocabulary.decode_ids
        word_ids = corpus.words.tokens[positions[:, None] + np.arange(length)]
        variant_counts = Counter(map(tuple, word_ids.tolist()))

        def rank_variant(variant: tuple[int, ...]) -> tuple[bool, int, int]:
            is_inflected = [self._get_base_form(word) != word for word in decode_ids(variant)]
            # An English modifier keeps its number, as in "thousands separator".
            inflected_count = 0 if corpus.language == "en" else sum(is_inflected)
            return is_inflected[self._head_index], inflected_count, -variant_counts[variant]

        variant = min(variant_counts, key=rank_variant)
        positions = positions[(word_ids == variant).all(axis=1)]
        start = int(positions[0])
        classes = corpus.classes[start : start + length].tolist()
        words = self._remove_inflection(decode_ids(variant), classes)
        if corpus.language != "de":  # one form of a word may occur only in titles
            for index, forms in enumerate(zip(*map(decode_ids, variant_counts), strict=True)):
                if words[index].istitle() and any(form.islower() for form in forms):
                    words[index] = words[index].lower()
        spaced_words = [
            SPACE_MARKER + word if token.startswith(SPACE_MARKER) else word
            for word, token in zip(
                words, corpus.surface.get_words(start, start + length), strict=True
            )
        ]
        return CitationForm(join_surface_tokens(spaced_words), positions)

    def _get_base_form(self, word: str) -> str:
        """Return the base form of `word`, or `word` if it is a name or is hardly used in that form.

        Common nouns in English, French and German are always reduced.
        """
        language, words = self._corpus.language, self._corpus.words
        base_form = self._corpus.base_forms.get(word, word)
        if language == "de" or (language in ("en", "fr") and word.islower()):
            return base_form
        word_ids = words.vocabulary.encode_words([base_form, word], unknown_id=BOUNDARY_ID)
        base_count, word_count = words.word_counts[word_ids]
        return base_form if base_count + 1 >= _MIN_BASE_FORM_FRACTION * word_count else word

    def _remove_inflection(self, words: list[str], classes: list[int]) -> list[str]:
        """Return the phrase `words`, whose `WordClass` values are `classes`, in the singular.

        The phrase is unchanged if it is not known how its other words agree with the head.
        """
        language = self._corpus.language
        head = words[self._head_index]
        base_form = self._get_base_form(head)
        if language == "en" or len(words) == 1:
            return [*words[:-1], base_form]
        if language == "de" and set(classes[:-1]) == {WordClass.MODIFIER}:
            ending = STRONG_ENDINGS[self._find_gender(base_form)][Case.NOMINATIVE]
            stems = map(self._get_base_form, words[:-1])
            adjectives = (
                stem + ending if word.removeprefix(stem) in ADJECTIVE_ENDINGS else word
                for word, stem in zip(words, stems, strict=False)
            )
            return [*adjectives, base_form]
        if language == "fr" and base_form != head:
            stop = next((i for i, value in enumerate(classes) if value < WordClass.CONTENT), None)
            agreeing_words = list(map(self._get_base_form, words[:stop]))
            return agreeing_words + words[len(agreeing_words) :]
        return words

    def _find_gender(self, noun: str) -> Gender:
        """Return the gender that fits the most determiners of the German `noun` and its compounds.

        A tie goes to the gender that the forms of `noun` make most likely.
        """
        head = load_morphology("de").split_compound(noun)[1]
        paradigm = analyze_noun(noun)
        if noun not in paradigm.singular and noun in paradigm.plural:
            return Gender.PLURAL

        def count_determiners(gender: Gender) -> int:
            determiners = _GERMAN_DETERMINERS.get(gender, "").split()
            return sum(self._determiner_counts[determiner, head] for determiner in determiners)

        return max([*paradigm.genders, *_GERMAN_DETERMINERS], key=count_determiners)

    @cached_property
    def _determiner_counts(self) -> Counter[tuple[str, str]]:
        """The count of each lower-case German determiner with the compound head of its noun."""
        classes, words = self._corpus.classes, self._corpus.words
        positions = np.flatnonzero(classes == WordClass.DETERMINER)
        non_modifier_positions = np.flatnonzero(classes != WordClass.MODIFIER)
        noun_positions = non_modifier_positions[non_modifier_positions.searchsorted(positions + 1)]
        # In "einen Bild tragenden Körper", the determiner belongs to the second noun.
        is_inner_noun = (np.roll(classes, -1) == WordClass.MODIFIER) & (
            np.roll(classes, -2) == WordClass.NOUN
        )
        is_counted = ~is_inner_noun[noun_positions]
        positions, noun_positions = positions[is_counted], noun_positions[is_counted]
        determiners = words.vocabulary.decode_ids(words.tokens[positions].tolist())
        nouns = words.vocabulary.decode_ids(words.tokens[noun_positions].tolist())
        split_compound = load_morphology("de").split_compound
        return Counter(
            (determiner.lower(), split_compound(noun)[1])
            for determiner, noun in zip(determiners, nouns, strict=True)
        )
