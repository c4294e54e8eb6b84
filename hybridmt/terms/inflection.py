"""Lists the forms of a glossary's translation that can render a form of its source term."""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import takewhile

from hybridmt.terms.german_nouns import Gender
from hybridmt.terms.german_phrases import (
    ADJECTIVE_ENDINGS,
    analyze_verb,
    find_attributive_stem,
    find_degree_stem,
    parse_noun_phrase,
)
from hybridmt.terms.morphology import Morphology, load_morphology
from hybridmt.text.patterns import compile_lazily

MAX_ALTERNATIVES = 12
"""The most forms of a term among which a system chooses."""

_MAX_INFLECTED_WORDS = 5
_SENTENCE = compile_lazily(r"\w{3}[.!?。]$")
_ENGLISH_PLURAL = compile_lazily(r"(?:s|men|dren|eet|eeth|ice|eese|a|ae|i)$")
_ENGLISH_POSTMODIFIER = compile_lazily(r" (?:of|for|in|on|to|with) | \(")
_ENGLISH_MASS_NOUN = compile_lazily(r"(?i)(?:ware|information|equipment|feedback|knowledge|data)$")
_ENGLISH_TO = compile_lazily(r"\b[Tt]o $")
_GERMAN_ADJECTIVES = r"(?:[a-zäöüß]{3,}e[nrs]? )*$"
_GERMAN_SINGULAR_DETERMINER = compile_lazily(
    rf"\b(?i:das|de[ms]|k?ein|eine[mns]|[ai]m|vom|zum|beim|(?:dies|jed)e[ms]) {_GERMAN_ADJECTIVES}"
)
_GERMAN_PLURAL_DETERMINER = compile_lazily(
    rf"\b(?i:die|diese|keine|aller?|beider?|mehrerer?|vieler?|zwei|drei) {_GERMAN_ADJECTIVES}"
)
_ROMANCE_LANGUAGES = frozenset({"ca", "es", "fr", "gl", "it", "pt"})
_IBERIAN_VERB_ENDINGS = {
    "ar": ("a e an ando", "ado ada ados adas"),
    "er": ("e a en iendo", "ido ida idos idas"),
    "ir": ("e a en iendo", "ido ida idos idas"),
}
_ROMANCE_VERB_ENDINGS = {
    "es": _IBERIAN_VERB_ENDINGS,
    "gl": _IBERIAN_VERB_ENDINGS,
    "fr": {
        "er": ("ez e ent ant", "é ée és ées"),
        "ir": ("issez it issent ez e ent", "i ie is ies u ue us ues"),
        "re": ("ez ent ant", "u ue us ues t te ts tes"),
    },
    "it": {
        "are": ("a ano ate ando", "ato ata ati ate"),
        "ere": ("e i ono ete endo", "uto uta uti ute"),
        "ire": ("isce isci e i endo", "ito ita iti ite"),
    },
}
"""By language and infinitive, the endings of the finite forms in manuals, and of participles."""
_HEAD_FINAL_LANGUAGES = frozenset({"da", "hu", "nl", "sv", "tr"})
"""The languages other than English and German in which a phrase inflects at its last word."""
_MAX_FUNCTION_WORD_CHARACTERS = 3
_MAX_ROMANCE_NOMINAL_FORMS = 6
_CACHE_SIZE = 1 << 15


class SourceForm(Enum):
    """The grammatical form of a term in a source text."""

    BASE = auto()
    """The singular of a noun, or the infinitive of an English verb."""
    PLURAL = auto()
    """The plural of a noun, or the third person of an English verb."""
    NOUN = auto()
    """A noun that may be singular or plural."""
    INFINITIVE = auto()
    """An English base form after "to", which may also be a noun."""
    PAST = auto()
    GERUND = auto()
    COMPARATIVE = auto()
    SUPERLATIVE = auto()
    UNKNOWN = auto()
    """The language or the word does not show it."""


_DEGREE_FORMS = (SourceForm.COMPARATIVE, SourceForm.SUPERLATIVE)
_AMBIGUOUS_FORMS = (SourceForm.NOUN, SourceForm.UNKNOWN)


@lru_cache(maxsize=_CACHE_SIZE)
def classify_source_form(text: str, language: str) -> SourceForm:
    """Return the form of the term `text`, which is in `language`."""
    morphology = load_morphology(language)
    if morphology.language == "en":
        return _classify_english_form(text, morphology)
    if morphology.language == "de":
        phrase = parse_noun_phrase(text)
        if phrase is None:
            return SourceForm.UNKNOWN
        if phrase.may_be_singular == phrase.may_be_plural:
            return SourceForm.NOUN
        return SourceForm.PLURAL if phrase.may_be_plural else SourceForm.BASE
    if morphology.language in _ROMANCE_LANGUAGES and morphology.has_dictionary:
        forms = morphology.list_forms(morphology.get_lemma(head := text.split()[0].lower()))
        if len(forms) == 2:
            return SourceForm.BASE if head == forms[0] else SourceForm.PLURAL
    return SourceForm.UNKNOWN


def refine_source_form(form: SourceForm, context: str, language: str) -> SourceForm:
    """Return `form` as narrowed by `context`, the text in `language` that precedes the term."""
    language = load_morphology(language).language
    if language == "en" and form is SourceForm.BASE and _ENGLISH_TO.search(context):
        return SourceForm.INFINITIVE
    if language == "de" and form is SourceForm.NOUN:  # such a noun is never feminine
        if _GERMAN_SINGULAR_DETERMINER.search(context):
            return SourceForm.BASE
        if _GERMAN_PLURAL_DETERMINER.search(context):
            return SourceForm.PLURAL
    return form


def _classify_english_form(text: str, morphology: Morphology) -> SourceForm:
    word = re.split(r"[\s-]+", _ENGLISH_POSTMODIFIER.split(text)[0].strip())[-1]
    if all(lemma.lower() == word.lower() for lemma in morphology.list_base_forms(word)):
        return SourceForm.BASE
    word = word.lower()
    if word.endswith("ing"):
        return SourceForm.GERUND
    if word.endswith(("er", "est")):
        return SourceForm.COMPARATIVE if word.endswith("er") else SourceForm.SUPERLATIVE
    return SourceForm.PLURAL if _ENGLISH_PLURAL.search(word) else SourceForm.PAST


@lru_cache(maxsize=_CACHE_SIZE)
def list_target_forms(
    target: str, language: str, form: SourceForm, *, is_inflected: bool
) -> tuple[str, ...]:
    """Return the forms of `target`, in `language`, for a source term in `form`; the best first.

    `is_inflected` tells whether `form` differs from that of the glossary's entry. The result is
    empty if `form` is that of another part of speech, as "housing" is for "house" and "Haus".
    """
    morphology = load_morphology(language)
    if target.count(" ") >= _MAX_INFLECTED_WORDS or _SENTENCE.search(target):
        return (target,)
    if morphology.language == "de":
        forms = _list_german_forms(target, form, is_inflected)
    else:
        if form is SourceForm.INFINITIVE or not (is_inflected or form in _AMBIGUOUS_FORMS):
            form = SourceForm.BASE
        if morphology.language == "en":
            forms = _list_english_forms(target, form, morphology)
        elif morphology.language in _ROMANCE_LANGUAGES:
            forms = _list_romance_forms(target, form, morphology)
        else:
            forms = _list_untagged_forms(target, form, morphology)
    return tuple(dict.fromkeys(forms))


def is_verbal_form(form: SourceForm) -> bool:
    """Return whether `form` is one that no noun has."""
    return form in (SourceForm.PAST, SourceForm.GERUND, *_DEGREE_FORMS)


def _list_german_forms(target: str, form: SourceForm, is_inflected: bool) -> list[str]:
    if phrase := parse_noun_phrase(target):
        if is_inflected and is_verbal_form(form):
            return []
        if not phrase.is_citation_form:
            return [target]
        singular = phrase.list_forms(phrase.noun.genders) if phrase.noun.singular else []
        plural = phrase.list_forms([Gender.PLURAL])
        is_plural = form is SourceForm.PLURAL and (is_inflected or target in plural)
        if is_plural or not singular or not phrase.may_be_singular:
            return plural if is_inflected else [target, *plural]
        return [target, *singular, *(plural if form in _AMBIGUOUS_FORMS else ())]
    prefix, space, word = target.rpartition(" ")
    if not word.islower():
        return [target]
    forms = [word]
    stem = find_attributive_stem(word)
    verb = analyze_verb(word)
    if verb and (is_inflected or form is not SourceForm.PAST or not stem):
        forms = [verb.infinitive, verb.zu_infinitive, verb.third_person, verb.participle]
        if form is SourceForm.INFINITIVE:
            forms[:2] = verb.zu_infinitive, verb.infinitive
        elif is_inflected and form is SourceForm.PAST:
            forms, stem = [verb.participle, verb.third_person], verb.participle
        elif is_inflected and form is SourceForm.PLURAL:
            forms = [verb.third_person, verb.participle]
        elif is_inflected and form is SourceForm.GERUND:
            stem = verb.infinitive + "d"
    if is_inflected and form in _DEGREE_FORMS:
        stem = find_degree_stem(word, is_superlative=form is SourceForm.SUPERLATIVE)
        forms = [stem] if stem and form is SourceForm.COMPARATIVE else []
    if stem:
        forms += [stem + ending for ending in ADJECTIVE_ENDINGS]
    return [prefix + space + item for item in forms]


def _list_english_forms(target: str, form: SourceForm, morphology: Morphology) -> list[str]:
    if form is SourceForm.BASE:
        return [target]
    head_stop = len(_ENGLISH_POSTMODIFIER.split(target)[0])
    prefix, space, head = target[:head_stop].rpartition(" ")
    if not head[-1:].isalpha():
        return [target]
    head_form = _classify_english_form(head, morphology)
    if _ENGLISH_MASS_NOUN.search(head):
        return [target]
    forms = [item for item in morphology.list_forms(head) if item == head or "'" not in item]
    if len(forms) == 1 and not morphology.is_known(head) and not head.endswith("s"):
        forms.append(head + "s")
    plurals = [
        item for item in forms[1:] if _classify_english_form(item, morphology) is SourceForm.PLURAL
    ]
    if head_form is SourceForm.PLURAL:
        forms = [head]
    elif form is SourceForm.PLURAL:
        forms = plurals or [head]
    elif prefix or form is SourceForm.NOUN or head_form is not SourceForm.BASE:
        forms = [head, *plurals]
    else:
        forms = [head, *plurals, *(item for item in forms if item.endswith(("ed", "ing")))]
    return [prefix + space + item + target[head_stop:] for item in forms]


def _list_romance_forms(target: str, form: SourceForm, morphology: Morphology) -> list[str]:
    words = target.split(" ")
    forms = morphology.list_forms(words[0])
    if len(forms) > _MAX_ROMANCE_NOMINAL_FORMS and (
        verb_forms := _list_romance_verb_forms(words[0], form, morphology)
    ):
        return [" ".join([item, *words[1:]]) for item in verb_forms]
    if is_verbal_form(form):
        return []
    if len(words) == 1 and len(forms) > 2 and form is not SourceForm.PLURAL:  # an adjective
        return list(forms)
    # The noun and the adjectives that follow it agree, up to a preposition.
    adjectives = takewhile(lambda word: len(word) > _MAX_FUNCTION_WORD_CHARACTERS, words[1:])
    plurals = [_find_romance_plural(word, morphology) for word in (words[0], *adjectives)]
    plural = " ".join(plurals + words[len(plurals) :])
    return {SourceForm.BASE: [target], SourceForm.PLURAL: [plural]}.get(form, [target, plural])


def _list_romance_verb_forms(word: str, form: SourceForm, morphology: Morphology) -> list[str]:
    """Return the infinitive `word` and those of its common forms that the dictionary has.

    The participles come first if the source term's `form` is `SourceForm.PAST`. The result is empty
    if `word` is no infinitive.
    """
    for suffix, ending_groups in _ROMANCE_VERB_ENDINGS.get(morphology.language, {}).items():
        if word.endswith(suffix):
            stem = word.removesuffix(suffix)
            finite_forms, participles = (
                list(filter(morphology.has_form, (stem + ending for ending in endings.split())))
                for endings in ending_groups
            )
            if form is SourceForm.PAST:
                return [*participles, word, *finite_forms]
            return [word, *finite_forms, *participles]
    return []


def _find_romance_plural(word: str, morphology: Morphology) -> str:
    """Return the plural of the noun or adjective `word`, or `word` if it has none."""
    forms = morphology.list_forms(word)[1:]
    if "'" in word or "’" in word or word.isupper():
        return word
    if morphology.language == "it":
        ending = "e" if word.endswith("a") else "i"
        return next((item for item in forms if item.endswith(ending)), word)
    if not forms and word.endswith(tuple("aeiou")) and not word.endswith("ão"):
        return word + "s"
    plurals = [item for item in forms if item.endswith(("s", "x"))]
    if word.endswith(("s", "x")) and not any(len(item) > len(word) for item in plurals):
        return word
    return min(plurals, key=lambda item: not item.startswith(word), default=word)


def _list_untagged_forms(target: str, form: SourceForm, morphology: Morphology) -> list[str]:
    """Return the forms of `target` in a language for which only the system can tell them apart."""
    prefix, space, head = target.rpartition(" ")
    if prefix and morphology.language not in _HEAD_FINAL_LANGUAGES:
        return [target]
    forms = list(morphology.list_forms(head))
    if len(forms) == 2 and form in (SourceForm.BASE, SourceForm.PLURAL):
        forms = forms[:1] if form is SourceForm.BASE else forms[::-1]
    return [prefix + space + item for item in forms]
