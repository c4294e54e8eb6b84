"""The forms of a German term: a noun phrase, an adjective or a verb."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from hybridmt.terms.german_nouns import Case, Gender, GermanNoun, analyze_noun
from hybridmt.terms.morphology import load_morphology

Endings = tuple[tuple[str, ...], ...]
"""An ending for each `Gender` and `Case`."""


def parse_endings(text: str) -> Endings:
    """Parse `text`, which has a comma after each gender and "-" for no ending."""
    return tuple(tuple(ending.strip("-") for ending in row.split()) for row in text.split(","))


STRONG_ENDINGS = parse_endings("er en em en, e e er er, es es em en, e e en er")
WEAK_ENDINGS = parse_endings("e en en en, e e en en, e e en en, en en en en")
MIXED_ENDINGS = parse_endings("er en en en, e e en en, es es en en, en en en en")
ADJECTIVE_ENDINGS = ("e", "en", "er", "es", "em")

_ADJECTIVE_ENDING = re.compile("e[mnrs]?$")
_LAST_STEM_VOWEL = re.compile("[ae](?=u?[^aeiouäöü]*$)")
_STEM_WITH_LONG_ENDING = re.compile("(?:[dt]|(?:[^aeiouäöülrhmn]|ch)[mn])$")
_CHANGED_VOWELS = {"e": ("i", "ie"), "a": ("ä",)}
_MIN_STEM_CHARACTERS = 3
_CACHE_SIZE = 1 << 14


class NounPhrase(NamedTuple):
    """A term such as "relativer Bezug auf Zellen", split into what inflects and the `tail`."""

    adjective_stems: tuple[str, ...]
    noun: GermanNoun
    written_noun: str
    tail: str

    def inflect(self, gender: Gender, case: Case, endings: Endings) -> str:
        """Return the phrase in `gender` and `case`, with adjectives that have `endings`."""
        adjectives = [stem + endings[gender][case] for stem in self.adjective_stems]
        return " ".join([*adjectives, self.noun.get_form(gender, case)]) + self.tail

    def list_forms(self, genders: Sequence[Gender]) -> list[str]:
        """Return the distinct forms for `genders`, starting with the strong nominative."""
        forms = (
            self.inflect(gender, case, endings)
            for gender in genders
            for case in Case
            for endings in (STRONG_ENDINGS, WEAK_ENDINGS)
        )
        return list(dict.fromkeys(forms))

    @property
    def is_citation_form(self) -> bool:
        """Whether the noun as written is a nominative, as it is unless it was misanalyzed."""
        return self.written_noun in (*self.noun.singular[:1], self.noun.plural[0])

    @property
    def may_be_singular(self) -> bool:
        """Whether the noun as written is a singular form."""
        return self.written_noun in self.noun.singular or not self.may_be_plural

    @property
    def may_be_plural(self) -> bool:
        """Whether the noun as written is a plural form."""
        return self.written_noun in self.noun.plural


class VerbForms(NamedTuple):
    """The forms of a verb that technical text uses."""

    infinitive: str
    third_person: str
    participle: str
    zu_infinitive: str
    """Differs from `infinitive` only for a separable verb, as in "hinzuzufügen"."""
    prefix: str
    """The separable prefix, if any."""


@lru_cache(maxsize=_CACHE_SIZE)
def find_adjective_stem(word: str) -> str | None:
    """Return the stem of `word` if it is an adjective with an ending, and otherwise None."""
    stem = _ADJECTIVE_ENDING.sub("", word)
    if stem == word or len(stem) < _MIN_STEM_CHARACTERS:
        return None
    morphology = load_morphology("de")
    has_form = morphology.has_form
    head = stem.lower()
    if not has_form(head):
        head = morphology.split_compound(head + "e")[1][:-1]
    is_adjective = has_form(head + "em") or (has_form(head + "er") and has_form(head + "es"))
    return stem if is_adjective else None


def find_attributive_stem(word: str) -> str | None:
    """Return the stem to which the adjective `word` adds endings, as "dunkl" for "dunkel"."""
    candidates = [word + "e", re.sub("e([lr])$", r"\1e", word), word]
    if find_adjective_stem(word) == load_morphology("de").get_lemma(word):  # as in "relativer"
        candidates.reverse()
    return next(filter(None, map(find_adjective_stem, candidates)), None)


def find_degree_stem(word: str, *, is_superlative: bool) -> str | None:
    """Return the comparative or superlative stem of `word`: "älter" or "ältest" for "alt"."""
    suffixes = ("sten", "ßten") if is_superlative else ("eren",)
    forms = load_morphology("de").list_forms(word)
    stems = (form.removesuffix("en") for form in forms if form.endswith(suffixes))
    return next((stem for stem in stems if stem != word), None)


@lru_cache(maxsize=_CACHE_SIZE)
def parse_noun_phrase(text: str) -> NounPhrase | None:
    """Return `text` as adjectives, a noun and a tail, or None if it is a name or no noun phrase."""
    words = text.split(" ")
    stems: list[str] = []
    for word, next_word in pairwise(words):
        may_be_adjective = word[:1].islower() or (not stems and next_word[:1].isupper())
        if not (may_be_adjective and (stem := find_adjective_stem(word))):
            break
        stems.append(stem)
    noun, *tail = words[len(stems) :]
    if not noun.rpartition("-")[2][:1].isupper() or (tail and tail[0][:1].isupper()):
        return None
    return NounPhrase(tuple(stems), analyze_noun(noun), noun, " ".join(["", *tail]))


@lru_cache(maxsize=_CACHE_SIZE)
def analyze_verb(word: str) -> VerbForms | None:
    """Return the forms of `word` if it is an infinitive, and otherwise None."""
    morphology = load_morphology("de")
    if not word.islower() or not word.endswith("n"):
        return None
    forms = morphology.list_forms(word)
    stem = word.removesuffix("n").removesuffix("e")
    stems = [stem]
    if (vowel := _LAST_STEM_VOWEL.search(stem)) and not {stem + "te", stem + "ete"} & set(forms):
        start, stop = vowel.span()
        stems[:0] = [stem[:start] + changed + stem[stop:] for changed in _CHANGED_VOWELS[vowel[0]]]
    regular_ending = "et" if _STEM_WITH_LONG_ENDING.search(stem) else "t"
    third_persons = [changed + ending for changed in stems[:-1] for ending in ("t", "")]
    third_persons.append(stem + regular_ending)
    third_person = next((form for form in third_persons if form in forms and form[-1] == "t"), None)
    if third_person is None:
        return None
    participles = [
        form
        for form in (*forms[1:], word)
        if form.endswith(("t", "en"))
        and (form.count("ge") > word.count("ge") or morphology.has_form(form + "em"))
    ]
    prefixes = (word[:index] for index in range(len(word) - 4, 1, -1))  # "hinzu", not "hin"
    prefix = next((item for item in prefixes if f"{item}zu{word[len(item) :]}" in forms), "")
    zu_infinitive = f"{prefix}zu{word[len(prefix) :]}" if prefix else word
    return VerbForms(
        word, third_person, next(iter(participles), third_person), zu_infinitive, prefix
    )
