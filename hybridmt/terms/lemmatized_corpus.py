"""A corpus in which the inflected forms of a word share one id, for counting terms."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hybridmt.terms.corpus_statistics import BoolMask
from hybridmt.terms.german_phrases import find_adjective_stem
from hybridmt.terms.morphology import load_morphology
from hybridmt.terms.word_classes import WordClass, create_word_classifier
from hybridmt.text.corpus import Corpus
from hybridmt.text.languages import get_primary_language
from hybridmt.text.tokenizer import get_surface_form

_TITLE_CASE_WEIGHT = 0.25
_MIN_CAPITALIZED_FRACTION = 0.1  # of the tokens of German text that is not lower-cased
_MIN_STEM_CHARACTERS = 4
_S_PLURAL_LANGUAGES = frozenset({"en", "es", "fr", "pt"})
_PLURAL_ENDING = re.compile(r"(?:[sx]|teeth|feet|mice|children|criteria|radii)$")
_GERMAN_PARTICIPLE_ENDING = re.compile(r"(?:(?<=t)|(?<=nd))e[mnrs]?$")
_ROMANCE_LANGUAGES = frozenset({"es", "fr", "it", "pt"})
# The lemmatizer reduces these to words with another meaning: "mean", "donné", "Datum" (date).
_PLURAL_ONLY_NOUN = re.compile(r"means|données|.*daten", re.IGNORECASE)


@dataclass(frozen=True)
class LemmatizedCorpus:
    """Parallel views of a text in the primary `language`, which share their corpus positions."""

    language: str
    surface: Corpus
    """The surface tokens."""
    words: Corpus
    """Each token in the case that its word has inside a sentence."""
    base_forms: dict[str, str]
    """The base form of each content word of `words` that is inflected."""
    lemmas: Corpus
    """The lower-case base form of each token."""
    classes: NDArray[np.int8]
    """The `WordClass` of each token."""

    @classmethod
    def from_surface_corpus(cls, surface: Corpus, language: str) -> "LemmatizedCorpus":
        """Classify and lemmatize the surface tokens of `surface`, a text in `language`."""
        language = get_primary_language(language)
        words = _normalize_case(surface.map_words(get_surface_form), language)
        vocabulary = words.vocabulary.words
        is_capitalized = np.array([word[:1].isupper() for word in vocabulary])
        is_cased = bool(is_capitalized[words.tokens].mean() >= _MIN_CAPITALIZED_FRACTION)
        classes = list(map(create_word_classifier(language, is_cased=is_cased), vocabulary))
        content_words = (
            word
            for word, word_class in zip(vocabulary, classes, strict=True)
            if word_class >= WordClass.CONTENT
        )
        base_forms = find_base_forms(content_words, language)
        lemmas = words.map_words(lambda word: base_forms.get(word, word).lower())
        token_classes = np.array(classes, np.int8)[words.tokens]
        return cls(language, surface, words, base_forms, lemmas, token_classes)

    @cached_property
    def is_content(self) -> BoolMask:
        """Whether each token is a content word."""
        return self.classes >= WordClass.CONTENT


def find_base_forms(words: Iterable[str], language: str) -> dict[str, str]:
    """Return the base form of each of `words`, a vocabulary of `language`, that is inflected.

    A word that is the lemma of another one is a base form: "Spalten" shows that "Spalte" is not a
    form of "Spalt". A plural that the lemmatizer does not know is recognized by its singular.
    """
    lemmas = {word: _lemmatize_word(word, language) for word in words}
    morphology = load_morphology(language)
    base_words = {
        lemma for word, lemma in lemmas.items() if lemma != word and morphology.is_known(word)
    }
    for word, lemma in lemmas.items():
        stem = word.removesuffix("s")
        is_unknown = lemma == word and not morphology.is_known(word)
        if is_unknown and len(stem) >= _MIN_STEM_CHARACTERS and stem in lemmas:
            lemmas[word] = stem
    return {
        word: lemma
        for word, lemma in lemmas.items()
        if lemma != word and morphology.split_compound(word)[1] not in base_words
    }


def _lemmatize_word(word: str, language: str) -> str:
    """Return the lemma of `word` in `language`, with the initial case of `word`.

    A lemma of another part of speech is rejected where the spelling shows it: "bearing" is not
    reduced to "bear", "moule" to "mouler", nor the German noun "Einfügen" to its verb.
    """
    morphology = load_morphology(language)
    if language == "de" and word.islower():
        # The lemmatizer takes "leeren" for a verb, and does not know "stickstoffangereicherten".
        if stem := find_adjective_stem(word):
            return stem
        if not morphology.is_known(word):
            return _GERMAN_PARTICIPLE_ENDING.sub("", word)
    lemma = morphology.get_lemma(word)
    if lemma.lower() == word.lower() or word.isupper() or _PLURAL_ONLY_NOUN.fullmatch(word):
        return word
    if language == "de":
        return lemma if lemma[0].isupper() == word[0].isupper() else word
    if language in _S_PLURAL_LANGUAGES and not _PLURAL_ENDING.search(word):
        return word
    if language == "fr" and (word[:-1] == lemma + "e" or morphology.get_lemma(word[:-1]) == lemma):
        return word[:-1]  # keeps the gender of an adjective
    if language in _ROMANCE_LANGUAGES and len(lemma) > len(word):  # an infinitive
        return word
    return word[0] + lemma[1:] if lemma[0].lower() == word[0].lower() else lemma


def _normalize_case(forms: Corpus, language: str) -> Corpus:
    """Return `forms` with each word in its most frequent spelling after a lower-case word.

    An initial capital counts less, since titles and labels capitalize ordinary words. The exception
    is the `language` German, in which capitals mark nouns.
    """
    spellings = forms.vocabulary.words
    is_lower_case = np.array([spelling.islower() for spelling in spellings])
    inner_tokens = forms.tokens[1:][is_lower_case[forms.tokens[:-1]]]
    tie_breakers = forms.word_counts / (forms.word_counts + 1)
    weights = np.bincount(inner_tokens, minlength=len(spellings)) + tie_breakers
    if language != "de":
        weights[[spelling.istitle() for spelling in spellings]] *= _TITLE_CASE_WEIGHT
    sorted_spellings = forms.vocabulary.decode_ids(np.argsort(weights, kind="stable").tolist())
    spelling_by_key = {spelling.lower(): spelling for spelling in sorted_spellings}
    return forms.map_words(lambda spelling: spelling_by_key[spelling.lower()])
