"""Lemmas and inflected forms of words, from the dictionaries and rules of simplemma."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING

from hybridmt.terms.form_dictionary import FormDictionary, load_form_dictionary
from hybridmt.text.languages import get_primary_language
from hybridmt.text.letter_case import capitalize_first_letter, to_lower_case

if TYPE_CHECKING:
    from simplemma.strategies import DefaultStrategy

_DICTIONARY_CODES = {"bs": "hbs", "hr": "hbs", "sr": "hbs"}
# These dictionaries may contain FreeLing data under the GPL or a non-commercial licence.
_UNUSED_DICTIONARIES = frozenset({"ast", "ca", "cy", "nb", "nn", "pt", "sl"})
_STEMMER_CODES = {
    "ca": "ca",
    "eu": "eu",
    "nb": "no",
    "ne": "ne",
    "nn": "no",
    "no": "no",
    "pt": "pt",
    "ta": "ta",
}
"""The languages that have a Snowball stemmer but no dictionary."""
_COMPOUNDING_LANGUAGES = frozenset({"da", "de", "et", "fi", "hu", "is", "lb", "nl", "sv"})
_MIN_CONSTITUENT_CHARACTERS = 3
_MIN_UNVERIFIED_HEAD_CHARACTERS = 4
_MAX_LINKING_CHARACTERS = 2
_MAX_WORD_CHARACTERS = 64
_CACHE_SIZE = 1 << 16


class Morphology:
    """The morphology of the primary language code `language`.

    The dictionary has one lemma for each form, and no parts of speech. In a language without a
    dictionary, every word is unknown and is its own lemma.
    """

    def __init__(self, language: str) -> None:
        self.language = language
        self._dictionary_code = _DICTIONARY_CODES.get(language, language)
        self.has_solid_compounds = language in _COMPOUNDING_LANGUAGES
        self.get_lemma = lru_cache(maxsize=_CACHE_SIZE)(self._find_lemma)
        self.split_compound = lru_cache(maxsize=_CACHE_SIZE)(self._split_compound)

    @cached_property
    def has_dictionary(self) -> bool:
        """Whether the language has a dictionary of word forms."""
        from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

        return self._dictionary_code in SUPPORTED_LANGUAGES - _UNUSED_DICTIONARIES

    @cached_property
    def _dictionary(self) -> FormDictionary:
        return load_form_dictionary(self._dictionary_code)

    @cached_property
    def _lemmatizer(self) -> "DefaultStrategy":
        from simplemma.strategies import DefaultStrategy

        return DefaultStrategy(dictionary_factory=self)

    @cached_property
    def stemmer(self) -> Callable[[str], str] | None:
        """The Snowball stemmer for lower-case words, if the language has one but no dictionary."""
        if self.language not in _STEMMER_CODES:
            return None
        from Stemmer import Stemmer

        stem_word: Callable[[str], str] = Stemmer(_STEMMER_CODES[self.language]).stemWord
        return stem_word

    def get_dictionary(self, lang: str) -> FormDictionary:
        """Return the dictionary, whatever `lang` is. This is simplemma's `DictionaryFactory`."""
        return self._dictionary

    def has_form(self, word: str) -> bool:
        """Return whether the dictionary has `word` in exactly this case."""
        return self.has_dictionary and word in self._dictionary

    def is_known(self, word: str) -> bool:
        """Return whether the dictionary has `word` as it is, in lower case or capitalized."""
        return self._find_spelling(word) is not None

    def list_base_forms(self, word: str) -> list[str]:
        """Return the words of which `word` may be a form; without a dictionary, its stem."""
        lowered = to_lower_case(word, self.language)
        if self.stemmer:
            return [self.stemmer(lowered)]
        lemmas = [self.get_lemma(word)]
        if self.language != "de":  # where a capital tells a noun from a verb
            lemmas.append(self.get_lemma(lowered))
        is_english_plural = self.language == "en" and word.endswith("s") and word[-2:] != "ss"
        if is_english_plural and (lemmas[-1] != lowered or not self.has_form(lowered)):
            # The dictionary lacks new words, and has only one of "base" and "basis" for "bases".
            lemmas += [word[:-1], word.removesuffix("es") + "is"]
        return lemmas

    def list_forms(self, word: str) -> tuple[str, ...]:
        """Return `word`, and then the other forms of its lemma, shortest first.

        If `word` is a lemma itself, as "bearing" is of "bearings", these are its own forms. An
        unknown compound has the forms of its head. All forms start in the case of `word`.
        """
        modifier, head = self.split_compound(word)
        spelling = self._find_spelling(head)
        if spelling is None:
            return (word,)
        forms = self._dictionary.list_forms(spelling)
        if not set(forms) - {spelling}:
            lemma = self._dictionary[spelling]
            forms = [lemma, *self._dictionary.list_forms(lemma)]
        if self.language == "de" and "ß" not in word and "ß" in self._dictionary[spelling]:
            forms += self._dictionary.list_forms(self._dictionary[spelling])
            forms = [form.replace("ß", "ss") for form in forms]
        same_case_forms = (form for form in forms if form[0].isupper() == spelling[0].isupper())
        typed_head = word[len(modifier) :]
        other_forms = [modifier + self._copy_case(form, typed_head) for form in same_case_forms]
        return tuple(dict.fromkeys([word, *sorted(other_forms, key=len)]))

    def iterate_forms_with_prefix(self, prefix: str) -> Iterator[str]:
        """Yield the forms in the dictionary that start with `prefix`, in exactly its case."""
        if self.has_dictionary:
            yield from self._dictionary.iterate_forms_with_prefix(prefix)

    def _find_spelling(self, word: str) -> str | None:
        """Return the case variant of `word` that the dictionary has, or None."""
        lowered = to_lower_case(word, self.language)
        variants = dict.fromkeys([word, lowered, capitalize_first_letter(lowered, self.language)])
        return next(filter(self.has_form, variants), None)

    def _copy_case(self, form: str, model: str) -> str:
        """Return `form` with the prefix that it shares with `model` in the case of `model`."""
        length = 0
        for first, second in zip(form, model, strict=False):
            if to_lower_case(first, self.language) != to_lower_case(second, self.language):
                break
            length += 1
        form = model[:length] + form[length:]
        if model[0].isupper():
            return capitalize_first_letter(form, self.language)
        return to_lower_case(form[0], self.language) + form[1:]

    def _find_lemma(self, word: str) -> str:
        """Return the lemma of `word`, or `word` itself if neither it nor its head is known."""
        if not self.has_dictionary or not 0 < len(word) <= _MAX_WORD_CHARACTERS:
            return word
        modifier, head = self.split_compound(word)
        spelling = self._find_spelling(head)
        if spelling is None:
            return self._lemmatizer.get_lemma(word, self._dictionary_code) or word
        lemma = self._look_up_lemma(spelling)
        return modifier + self._copy_case(lemma, word[len(modifier) :]) if modifier else lemma

    def _look_up_lemma(self, form: str) -> str:
        """Return the lemma of `form`, which is in the dictionary.

        A German noun with forms of its own is a lemma, although the dictionary derives "Pumpe"
        from "Pump". The dictionary also has the former spelling "Prozeß" for "Prozess".
        """
        lemma = self._dictionary[form]
        if self.language != "de":
            return lemma
        if form[0].isupper() and (other_forms := self._dictionary.list_forms(form)):
            # The only form of a plural such as "Regeln" is the genitive of a nominalized verb.
            is_plural = form.endswith("n") and lemma[0].isupper() and other_forms == [form + "s"]
            return lemma if is_plural else form
        return lemma.replace("ß", "ss") if "ss" in form else lemma

    def _split_compound(self, word: str) -> tuple[str, str]:
        """Return the modifier of `word` as typed, and its head in the case of the dictionary.

        The modifier is empty if `word` is in the dictionary or has no known head.
        """
        prefix, hyphen, last_word = word.rpartition("-")
        if hyphen and last_word:
            modifier, head = self.split_compound(last_word)
            return prefix + hyphen + modifier, head
        if self.has_solid_compounds and not self.is_known(word):
            return next(self.iterate_compound_splits(word), ("", word))
        return "", word

    def iterate_compound_splits(self, word: str) -> Iterator[tuple[str, str]]:
        """Yield each modifier and known head of `word`: known modifiers and long heads first."""
        if len(word) > _MAX_WORD_CHARACTERS:
            return
        is_german_noun = self.language == "de" and word[:1].isupper()
        unverified_splits = []
        for index in range(
            _MIN_CONSTITUENT_CHARACTERS, len(word) - _MIN_CONSTITUENT_CHARACTERS + 1
        ):
            modifier, head = word[:index], word[index:]
            head = head.capitalize() if is_german_noun else head
            if not self.has_form(head):
                continue
            stems = [modifier[: index - length] for length in range(_MAX_LINKING_CHARACTERS + 1)]
            if any(
                len(stem) >= _MIN_CONSTITUENT_CHARACTERS and self.is_known(stem) for stem in stems
            ):
                yield modifier, head
            elif len(head) >= _MIN_UNVERIFIED_HEAD_CHARACTERS:
                unverified_splits.append((modifier, head))
        yield from unverified_splits


_get_shared_morphology = cache(Morphology)


def load_morphology(language: str) -> Morphology:
    """Return the morphology for the language code `language`. Its data is loaded on first use."""
    return _get_shared_morphology(get_primary_language(language))
