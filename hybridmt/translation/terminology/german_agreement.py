"""Makes a German noun phrase agree: its determiner, its adjectives and the form of its noun.

A system writes the article for the word that it expected, so the article may have the wrong gender
or number. It still shows the case, together with the preposition and the position in the clause.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from hybridmt.terms.german_nouns import Case, Gender
from hybridmt.terms.german_phrases import STRONG_ENDINGS, Endings, NounPhrase, find_adjective_stem
from hybridmt.text.letter_case import capitalize_first_letter
from hybridmt.text.spans import Span
from hybridmt.translation.terminology.german_determiners import (
    CASES_BY_PREPOSITION,
    LeftContext,
    contract_article,
    parse_left_context,
)

TextEdit = tuple[Span, str]
"""A span of a text, and its replacement."""

_SUBJECT_INTRODUCERS = frozenset(
    """ist sind war waren wird werden wurde wurden kann muss soll darf wenn falls dass ob weil da
    wobei bis sobald bevor nachdem damit sodass sofern wie . : ; ! ? ( – -""".split()
) | {""}
"""The words after which a noun phrase without a preposition is nominative."""
_LONG_GENITIVE_ENDING = re.compile("es$")
"""Both "des Blatts" and "des Blattes" are right."""
_WORD = re.compile(r"\S+")
_RELATIVE_PRONOUNS = frozenset({"der", "die", "das", "dem", "den", "welche", "welcher", "welches"})


def list_agreement_edits(
    text: str,
    span: Span,
    phrase: NounPhrase,
    genders: Sequence[Gender],
    *,
    is_inflectable: bool,
    is_attribute: bool,
) -> list[TextEdit]:
    """Return the edits, from left to right, that make `phrase` at `span` of `text` agree.

    `genders` are those that `phrase` may have, the likeliest first. `phrase` itself is changed only
    if `is_inflectable`. `is_attribute` says that the source has it after "of", which is a genitive
    after a noun. There are no edits where the context does not show the case.
    """
    context = parse_left_context(text, span.start, has_adjective=bool(phrase.adjective_stems))
    if context.previous == "," and context.determiner_form in _RELATIVE_PRONOUNS:
        return []
    readings = list(product(genders, _list_cases(context, is_attribute)))
    if context.determiner:
        inflect = context.determiner.inflect
        readings = [
            item for item in readings if inflect(*item) == context.determiner_form
        ] or readings
    options = [list(_list_edits(text, span, phrase, context, *item)) for item in readings]
    if not is_inflectable:
        options = [[edit for edit in edits if not span.contains(edit[0])] for edits in options]
    return [] if [] in options else options[0]


def _list_cases(context: LeftContext, is_attribute: bool) -> list[Case]:
    """Return the cases that `context` allows, whatever the gender; the likeliest first."""
    is_subject = context.previous.lower() in _SUBJECT_INTRODUCERS
    has_subject = context.previous == "Sie"
    cases = [Case.NOMINATIVE] if is_subject else [Case.ACCUSATIVE, Case.NOMINATIVE]
    if context.preposition:
        cases = list(CASES_BY_PREPOSITION[context.preposition])
    if not context.determiner:
        return cases if context.preposition or is_subject or has_subject else [*cases, *Case]
    stem, endings, _ = context.determiner
    shown_cases = [
        case
        for case in Case
        if any(stem + endings[gender][case] == context.determiner_form for gender in Gender)
    ]
    if context.preposition and context.determiner_form == "den" and len(cases) > 1:
        return [Case.ACCUSATIVE, Case.DATIVE]
    if context.preposition or (is_subject and Case.NOMINATIVE in shown_cases):
        return [case for case in cases if case in shown_cases] or cases
    if has_subject and len(shown_cases) > 1:
        return [case for case in shown_cases if case is not Case.NOMINATIVE]
    follows_noun = context.previous[:1].isupper()
    if follows_noun and is_attribute and Case.GENITIVE in shown_cases:
        return [Case.GENITIVE]
    order = [Case.GENITIVE] * follows_noun + [*cases, *Case]
    return [case for case in dict.fromkeys(order) if case in shown_cases]


def _list_edits(
    text: str, span: Span, phrase: NounPhrase, context: LeftContext, gender: Gender, case: Case
) -> Iterator[TextEdit]:
    """Yield the changes that put `phrase`, at `span`, and its `context` in `gender` and `case`."""
    endings: Endings = STRONG_ENDINGS
    if context.determiner and context.determiner_word:
        form = context.determiner.inflect(gender, case)
        endings = context.determiner.adjective_endings if form else endings
        start, stop = context.determiner_word.span
        if form != context.determiner_form:
            if context.determiner_word.text.startswith("Ihr"):  # the polite form
                form = form.capitalize()
            if context.preposition_word:
                start = context.preposition_word.span.start
                form = contract_article(context.preposition, form).strip()
            elif not form:
                stop += len(" ")
            if text[start].isupper():
                form = capitalize_first_letter(form, "de")
            yield Span(start, stop), form
    for word, word_span in context.adjectives:
        stem = word[: len(find_adjective_stem(word.lower()) or word)]
        if word != stem + endings[gender][case]:
            yield word_span, stem + endings[gender][case]
    written_words = _WORD.finditer(text, *span)
    for match, word in zip(
        written_words, phrase.inflect(gender, case, endings).split(), strict=True
    ):
        is_genitive_variant = word[0].isupper() and _LONG_GENITIVE_ENDING.sub(
            "s", word
        ) == _LONG_GENITIVE_ENDING.sub("s", match[0])
        if word != match[0] and not is_genitive_variant:
            yield Span(*match.span()), word
