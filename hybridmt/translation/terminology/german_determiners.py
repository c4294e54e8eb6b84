"""German determiners and prepositions, and the words that precede a noun in a sentence."""

import re
from typing import NamedTuple

from hybridmt.terms.german_nouns import Case, Gender
from hybridmt.terms.german_phrases import (
    MIXED_ENDINGS,
    WEAK_ENDINGS,
    Endings,
    find_adjective_stem,
    parse_endings,
)
from hybridmt.text.spans import Span


class Determiner(NamedTuple):
    """A determiner's `stem` and `endings`, and the `adjective_endings` that follow it."""

    stem: str
    endings: Endings
    adjective_endings: Endings

    def inflect(self, gender: Gender, case: Case) -> str:
        """Return the form for `gender` and `case`. The indefinite article has no plural."""
        if gender is Gender.PLURAL:
            stem = {"ein": "", "jed": "all"}.get(self.stem, self.stem)
        else:
            stem = {"all": "jed"}.get(self.stem, self.stem)
        return stem and stem + self.endings[gender][case]


_DEFINITE_ARTICLE = Determiner(
    "d", parse_endings("er en em es, ie ie er er, as as em es, ie ie en er"), WEAK_ENDINGS
)
_DEMONSTRATIVE_ENDINGS = parse_endings("er en em es, e e er er, es es em es, e e en er")
_POSSESSIVE_ENDINGS = parse_endings("- en em es, e e er er, - - em es, e e en er")
_DETERMINERS = [
    _DEFINITE_ARTICLE,
    *(
        Determiner(stem, _DEMONSTRATIVE_ENDINGS, WEAK_ENDINGS)
        for stem in ("dies", "jed", "jen", "welch", "all")
    ),
    *(
        Determiner(stem, _POSSESSIVE_ENDINGS, MIXED_ENDINGS)
        for stem in ("ein", "kein", "mein", "dein", "sein", "ihr", "unser", "irgendein")
    ),
]
_DETERMINERS_BY_FORM = {
    determiner.stem + ending: determiner
    for determiner in _DETERMINERS
    for endings in determiner.endings
    for ending in endings
}
_CONTRACTIONS = {
    "am": ("an", "dem"),
    "beim": ("bei", "dem"),
    "im": ("in", "dem"),
    "vom": ("von", "dem"),
    "zum": ("zu", "dem"),
    "zur": ("zu", "der"),
    "ans": ("an", "das"),
    "ins": ("in", "das"),
}
_CONTRACTED_FORMS = {words: form for form, words in _CONTRACTIONS.items() if words[1] != "das"}
_PREPOSITIONS_BY_CASES = {
    (Case.ACCUSATIVE,): "durch für gegen",
    (Case.DATIVE,): "aus bei gegenüber gemäß mit nach von zu",
    (Case.GENITIVE,): "anhand anstelle aufgrund außerhalb entlang innerhalb mithilfe mittels"
    " oberhalb unterhalb",
    (Case.DATIVE, Case.ACCUSATIVE): "an hinter in neben unter vor zwischen",
    (Case.ACCUSATIVE, Case.DATIVE): "auf über",
}
CASES_BY_PREPOSITION: dict[str, tuple[Case, ...]] = {
    word: cases for cases, words in _PREPOSITIONS_BY_CASES.items() for word in words.split()
}
"""The cases that a preposition governs, the commonest first."""

_TOKEN = re.compile(r"\w+(?:-\w+)*|\S")
_PRESENT_PARTICIPLE = re.compile(r" [a-zäöüß]+[elr]nde[mnrs]? ")
_NUMERAL = re.compile(r"\d+|zwei|drei|vier|fünf|sechs|sieben|acht|neun|zehn|zwölf")
_CONTEXT_CHARACTERS = 120


class Word(NamedTuple):
    """A word of a sentence."""

    text: str
    span: Span


class LeftContext(NamedTuple):
    """The words before a noun: `previous`, `preposition`, `determiner` and `adjectives`."""

    previous: str
    """The word or punctuation before all others; empty at the start of the text."""
    preposition: str
    """In lower case, without a contracted article; empty if there is none."""
    determiner: Determiner | None
    determiner_form: str
    """In lower case; "dem" for "im"."""
    determiner_word: Word | None
    preposition_word: Word | None
    """The same as `determiner_word` if the two are contracted."""
    adjectives: list[Word]


def parse_left_context(text: str, offset: int, *, has_adjective: bool) -> LeftContext:
    """Parse the words of `text` before `offset`, the start of a noun.

    With `has_adjective`, `offset` is the start of an adjective instead.
    """
    matches = _TOKEN.finditer(text, max(offset - _CONTEXT_CHARACTERS, 0), offset)
    words = [Word(match[0], Span(*match.span())) for match in matches]

    def peek_word() -> str:
        """Return the last unparsed word, in lower case unless its capital marks a noun."""
        word = words[-1].text if words else ""
        is_initial = len(words) == 1 or (len(words) > 1 and not words[-2].text[0].isalnum())
        return word.lower() if is_initial or word.startswith("Ihr") else word

    def is_adverb(word: str) -> bool:
        """Return whether `word` stands between a determiner and an adjective, as "sehr" may."""
        follows_determiner = len(words) > 1 and words[-2].text.lower() in _DETERMINERS_BY_FORM
        precedes_adjective = bool(adjectives) or has_adjective
        return follows_determiner and precedes_adjective and word.islower() and word != "paar"

    adjectives: list[Word] = []
    while (word := peek_word()) not in _DETERMINERS_BY_FORM:
        if word == "zu" and _PRESENT_PARTICIPLE.match(text, words[-1].span.stop):
            words.pop()  # as in "die zu druckende Seite"
        elif word in CASES_BY_PREPOSITION:
            break
        elif word[:1].islower() and find_adjective_stem(word):
            adjectives.insert(0, words.pop())
        elif _NUMERAL.fullmatch(word) or is_adverb(word):
            words.pop()
        else:
            break
    preposition, form = _CONTRACTIONS.get(peek_word(), ("", peek_word()))
    determiner = _DETERMINERS_BY_FORM.get(form)
    determiner_word = words.pop() if determiner else None
    preposition_word = determiner_word if preposition else None
    if not preposition and peek_word() in CASES_BY_PREPOSITION:
        preposition, preposition_word = peek_word(), words.pop()
    previous = words[-1].text if words else ""
    return LeftContext(
        previous, preposition, determiner, form, determiner_word, preposition_word, adjectives
    )


def contract_article(preposition: str, article: str) -> str:
    """Return `preposition` followed by `article`, in one word where German contracts them."""
    return _CONTRACTED_FORMS.get((preposition, article), f"{preposition} {article}")
