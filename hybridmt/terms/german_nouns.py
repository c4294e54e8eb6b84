"""The declension and the gender of a German noun, inferred from its forms in the dictionary.

The dictionary has no grammatical tags, but a paradigm shows its genitive and its plural, and these
and the noun's suffix restrict its gender.
"""

from enum import IntEnum
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from hybridmt.terms.german_gender_lists import MASCULINE_NOUNS, NEUTER_NOUNS
from hybridmt.terms.morphology import load_morphology
from hybridmt.terms.word_classes import get_general_frequency
from hybridmt.text.patterns import compile_lazily

_FEMININE_SUFFIX = compile_lazily(r"(?:.{3}ung|[hk]eit|schaft|[stgx]ion|tät|[ae]nz|erei)$")
_LIKELY_FEMININE = compile_lazily(r"(?:[ay]|(?<![eE]nd)e|[ei]k|ur|ei|is|ion)$")
_NEUTER_SUFFIX = compile_lazily(
    r"(?:[^aeious]chen|lein|[^a]um|ment|nis|ma|.{2}[^lr]ing|gramm|skop)$"
)
_MASCULINE_SUFFIX = compile_lazily(r"(?:[ts]or|ling|[^ae]us|ig|eur)$")
_WEAK_SUFFIX = compile_lazily(r".{3}(?:[ae]nt|[^wh]and|ist|[^at]at|graph|graf|oge|[^e]it)$")
_LIKELY_NEUTER = compile_lazily(
    r"^Ge|(?:[^e]il|al|at|ett?|ol|yl|[^e]in|id|[oü]|em|om|on|[^e]ut|ar|ie?v|ier|[^n]kt|ichen|mittel|werk|zeug)$"
)
_LONG_GENITIVE = compile_lazily(r"(?:[sßxz]|sch)$|^[^aeiouäöü]*[aeiouäöü]+[^aeiouäöü]+$")
"""A noun that ends in a sibilant or has one syllable, and so prefers the genitive in -es."""
_UNMARKED_PLURAL = compile_lazily(r"(?:e[lnr]n?|lein|^Ge.*e)$")
_ENGLISH_GERUND = compile_lazily(r"(?:(?<!ind)e|[aou])Ring$")
_MAX_SAMPLED_COMPOUNDS = 400
_MIN_HEAD_CHARACTERS = 4
_MIN_FREQUENCY_RATIO = 5
_RARE_WORD_FREQUENCY = 1e-6
"""The frequency below which the list of general words omits a word."""
_CACHE_SIZE = 1 << 14


class Case(IntEnum):
    """A grammatical case. The values index the rows of paradigms."""

    NOMINATIVE = 0
    ACCUSATIVE = 1
    DATIVE = 2
    GENITIVE = 3


class Gender(IntEnum):
    """A gender in the singular, or the plural, in which the genders agree alike."""

    MASCULINE = 0
    FEMININE = 1
    NEUTER = 2
    PLURAL = 3


class GermanNoun(NamedTuple):
    """A noun's forms in the order of `Case`, and its possible `genders`, the likeliest first."""

    singular: tuple[str, ...]
    """Empty for a noun that has only a plural."""
    plural: tuple[str, ...]
    genders: tuple[Gender, ...]

    def get_form(self, gender: Gender, case: Case) -> str:
        """Return the form for `case`, in the plural if `gender` is `Gender.PLURAL`."""
        return (self.plural if gender is Gender.PLURAL else self.singular)[case]


@lru_cache(maxsize=_CACHE_SIZE)
def analyze_noun(word: str) -> GermanNoun:
    """Return the paradigm of which the capitalized `word` is a form.

    A compound has the paradigm of its head. An unknown word declines like a loanword.
    """
    morphology = load_morphology("de")
    modifier, head = morphology.split_compound(word)
    if not word.rpartition("-")[2].istitle():  # an acronym, or a name such as "OpenDocument"
        return _guess_noun(word)
    forms = _list_noun_forms(head)
    if not modifier and not any(form.endswith("s") for form in forms[1:]):
        # The dictionary lists many compounds without their forms, or without the genitive.
        split = next(morphology.iterate_compound_splits(word), ("", word))
        head_forms = _list_noun_forms(split[1])
        has_genitive = not word.endswith("e") and head_forms[0] + "s" in head_forms
        if len(forms) == 1 or (has_genitive and len(split[1]) > _MIN_HEAD_CHARACTERS):
            modifier, forms = split[0], head_forms
    noun = _analyze_paradigm(forms)
    is_joined = modifier and not modifier.endswith("-")

    def add_modifier(head_forms: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(modifier + (form.lower() if is_joined else form) for form in head_forms)

    return GermanNoun(add_modifier(noun.singular), add_modifier(noun.plural), noun.genders)


def _find_listed_gender(lemma: str) -> Gender | None:
    """Return the gender that the lists give to `lemma`, or to its head if it is a compound."""
    splits = load_morphology("de").iterate_compound_splits(lemma)
    # An English word such as "Monitoring" is no compound of "Ring".
    heads = (head for modifier, head in splits if not _ENGLISH_GERUND.search(modifier + head))
    for word in chain([lemma], heads):
        if word in NEUTER_NOUNS or word in MASCULINE_NOUNS:
            return Gender.NEUTER if word in NEUTER_NOUNS else Gender.MASCULINE
    return None


def _list_noun_forms(word: str) -> tuple[str, ...]:
    """Return the lemma of the noun `word`, and then its other forms."""
    morphology = load_morphology("de")
    if not word.istitle() or not morphology.has_form(word):
        return (word,)
    lemma = morphology.get_lemma(word)
    return morphology.list_forms(lemma if lemma[0].isupper() else word)


def _analyze_paradigm(forms: tuple[str, ...]) -> GermanNoun:
    """Return the noun with `forms`, of which the first is the lemma."""
    lemma = forms[0]
    if len(forms) == 1:
        return _guess_noun(lemma)
    suffixes = ("es", "ses", "s") if _LONG_GENITIVE.search(lemma.lower()) else ("s", "es")
    genitive = next((lemma + suffix for suffix in suffixes if lemma + suffix in forms), "")
    is_listed = lemma in NEUTER_NOUNS or lemma in MASCULINE_NOUNS
    if not genitive and (is_listed or lemma.endswith(("tor", "sor"))):
        genitive = lemma + suffixes[0] * (not lemma.endswith("is"))  # the dictionary lacks it
    plural = _find_plural(forms, has_genitive=bool(genitive))
    if genitive and plural == lemma + "s":  # as in "des Tests"
        genitive = plural
    if lemma + "ns" in forms and lemma + "n" in forms:  # as in "des Namens"
        singular = (lemma, lemma + "n", lemma + "n", lemma + "ns")
        return GermanNoun(singular, _decline_plural(lemma + "n"), (Gender.MASCULINE,))
    if plural in (lemma + "n", lemma + "en") and _is_weak_masculine(lemma, genitive):
        return GermanNoun((lemma, *[plural] * 3), _decline_plural(plural), (Gender.MASCULINE,))
    genders = _infer_genders(lemma, genitive, plural)
    genitive = lemma if genders[0] is Gender.FEMININE else genitive or lemma
    return GermanNoun((lemma, lemma, lemma, genitive), _decline_plural(plural), genders)


def _guess_noun(word: str) -> GermanNoun:
    """Return the paradigm of a `word` for which the dictionary has no other form."""
    if _FEMININE_SUFFIX.search(word):
        return GermanNoun((word,) * 4, (word + "en",) * 4, (Gender.FEMININE,))
    is_known = load_morphology("de").has_form(word) and not word.isupper()
    if is_known and word.endswith("en"):
        return GermanNoun((), (word,) * 4, (Gender.PLURAL,))
    has_s_plural = word.endswith(tuple("aiouy")) or load_morphology("de").has_form(word + "s")
    is_invariable = (
        (is_known and not has_s_plural) or word.endswith(("s", "er")) or not word[-1].isalpha()
    )
    plural = word if is_invariable else word + "s"
    genders: tuple[Gender, ...] = (Gender.MASCULINE, Gender.NEUTER, Gender.FEMININE)
    if (listed_gender := _find_listed_gender(word)) is not None:
        genders = (listed_gender,)
    elif _LIKELY_FEMININE.search(word) and is_known:
        genders = genders[::-1]
    elif _LIKELY_NEUTER.search(word) or _NEUTER_SUFFIX.search(word):
        genders = (Gender.NEUTER, Gender.MASCULINE, Gender.FEMININE)
    return GermanNoun((word,) * 4, (plural,) * 4, genders)


def _find_plural(forms: tuple[str, ...], *, has_genitive: bool) -> str:
    """Return the nominative plural among `forms`, of which the first is the lemma."""
    lemma, *other_forms = forms
    datives = [form for form in other_forms if form.endswith("n")]
    irregular_forms = [form for form in other_forms if not form.startswith(lemma)]
    if lemma.endswith("or") and lemma + "en" in forms:
        return lemma + "en"
    # A form with its own dative, as "Blätter" has "Blättern", is certainly a plural.
    plurals = [form[:-1] for form in datives if form[:-1] in other_forms]
    # "Ausdrücke" is commoner than "Ausdrucke", and "Felder" than "Felde".
    plurals.sort(key=lambda form: (form.startswith(lemma), not form.endswith("er")))
    if len(plurals) > 1:  # a rare variant, such as "Örter", yields to a common one
        plurals.sort(key=lambda form: not _get_frequency(form))
    if has_genitive and _UNMARKED_PLURAL.search(lemma):
        is_neuter = _find_listed_gender(lemma) is Gender.NEUTER  # "Läger" is regional
        return lemma if is_neuter else next(iter(plurals + irregular_forms), lemma)
    regular_forms = [lemma + "e"] if lemma + "es" in forms else [lemma + "s"]
    plurals += datives + irregular_forms + [form for form in regular_forms if form in forms]
    plural = next(iter(plurals), lemma)
    return _find_commoner_plural(plural, forms) or plural


def _find_commoner_plural(plural: str, forms: tuple[str, ...]) -> str | None:
    """Return a plural of the noun with `forms` that is commoner than `plural`, if there is one.

    The forms alone cannot tell "Staate, Staaten" from "Jahre, Jahren", or "Tests" from a genitive.
    """
    lemma = forms[0]
    weak_form, loan_form = lemma + "en", lemma + "s"
    morphology = load_morphology("de")
    min_frequency = _MIN_FREQUENCY_RATIO * (_get_frequency(plural) + _RARE_WORD_FREQUENCY)
    is_frequent = weak_form in forms and _get_frequency(weak_form) > min_frequency
    if is_frequent and not morphology.has_form(weak_form.lower()):
        return weak_form
    # The dictionary lists "Typen" only under "Type", which is also a form of "Typ".
    is_shared = lemma + "e" in forms and morphology.get_lemma(weak_form) == lemma + "e"
    if is_shared and plural == loan_form and _get_frequency(weak_form) > _get_frequency(plural):
        is_adjective = morphology.has_form(lemma.lower() + "em")  # as "Objektiv" is
        return lemma + "e" if is_adjective else weak_form
    is_loanword = lemma.endswith("o") and loan_form in forms  # "Kommandos", but "Konten"
    if is_loanword and _get_frequency(loan_form) and not _get_frequency(plural):
        return loan_form
    if loan_form in forms and _LONG_GENITIVE.search(lemma.lower()):
        min_frequency += _MIN_FREQUENCY_RATIO * _get_frequency(lemma + "es")
        if _get_frequency(loan_form) > min_frequency:
            return loan_form
    return None


def _get_frequency(form: str) -> float:
    return get_general_frequency(form, "de")


def _decline_plural(plural: str) -> tuple[str, ...]:
    dative = plural + "n" if plural.endswith(("e", "er", "el")) else plural
    return plural, plural, dative, plural


def _is_weak_masculine(lemma: str, genitive: str) -> bool:
    """Return whether `lemma`, with a plural in -n, is like "Kunde" rather than "Mappe" or "Autor".

    `genitive` is empty if the dictionary has none in -s.
    """
    has_feminine = load_morphology("de").has_form(lemma.removesuffix("e") + "innen")
    is_person = has_feminine and not genitive and not _FEMININE_SUFFIX.search(lemma)
    return is_person or bool(_WEAK_SUFFIX.search(lemma))


def _infer_genders(lemma: str, genitive: str, plural: str) -> tuple[Gender, ...]:
    """Return the possible genders of `lemma`. Its `genitive` is empty if that has no ending."""
    masculine, feminine, neuter = Gender.MASCULINE, Gender.FEMININE, Gender.NEUTER
    has_umlaut = not plural.startswith(lemma) and plural.endswith("e")
    if _FEMININE_SUFFIX.search(lemma) and (not genitive or plural == lemma + "en"):
        return (feminine,)
    if not genitive and (has_umlaut or not lemma.endswith("s")):
        return (feminine,)
    if genitive and (listed_gender := _find_listed_gender(lemma)) is not None:
        return (listed_gender,)
    if _NEUTER_SUFFIX.search(lemma):
        return (neuter,) if genitive else (feminine, neuter)
    if _MASCULINE_SUFFIX.search(lemma) or has_umlaut:
        return (masculine,)
    is_neuter = _LIKELY_NEUTER.search(lemma) or (plural.endswith("er") and plural != lemma)
    genders = (neuter, masculine) if is_neuter or lemma.endswith("e") else (masculine, neuter)
    if genitive and plural not in (genitive, lemma + "n", lemma + "en"):
        return genders
    # The form in -s may be only a plural, or the start of compounds.
    return (feminine, *genders) if _LIKELY_FEMININE.search(lemma) else (*genders, feminine)


@lru_cache(maxsize=_CACHE_SIZE)
def get_combining_form(word: str) -> str:
    """Return the form of the noun `word` that starts a compound, as "Mappen" in "Mappenname".

    It has the commonest linking element among the dictionary's compounds with the head of `word`.
    An unknown word or an acronym gets a hyphen.
    """
    morphology = load_morphology("de")
    noun = analyze_noun(word)
    lemma = (noun.singular or noun.plural)[0]
    _, head = morphology.split_compound(lemma)
    if not head.istitle() or not morphology.has_form(head):
        return lemma + "-"
    if _FEMININE_SUFFIX.search(lemma) and not lemma.endswith(("z", "ei")):
        return lemma + "s"
    if word == noun.plural[0] and not word.startswith(lemma):  # as in "Datenbank"
        return word
    is_weak = lemma.endswith("e") and noun.plural[0] == lemma + "n"
    elements = ("n", "", "ns") if is_weak else ("", "s", "es", "en", "er")
    heads = [head, *(inner_head for _, inner_head in morphology.iterate_compound_splits(head))]
    for head in heads:
        counts = {element: _count_compounds(head + element) for element in elements}
        if any(counts.values()):
            return lemma + max(elements, key=counts.__getitem__)
    is_nominalized_verb = lemma.endswith("en") and morphology.has_form(head.lower())
    return lemma + ("-" if is_nominalized_verb else elements[0])


def _count_compounds(modifier: str) -> int:
    """Return the number of sampled dictionary forms that consist of `modifier` and a noun."""
    morphology = load_morphology("de")
    compounds = islice(morphology.iterate_forms_with_prefix(modifier), _MAX_SAMPLED_COMPOUNDS)
    heads = (compound[len(modifier) :].capitalize() for compound in compounds)
    return sum(len(head) >= _MIN_HEAD_CHARACTERS and morphology.has_form(head) for head in heads)
