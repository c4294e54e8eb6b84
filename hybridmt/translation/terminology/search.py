"""Locates the translations of glossary terms, and forbidden ones, in a target text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex

from hybridmt.terms.german_nouns import get_combining_form
from hybridmt.terms.german_phrases import analyze_verb, parse_noun_phrase
from hybridmt.terms.matching import TermMatcher
from hybridmt.terms.morphology import load_morphology
from hybridmt.text.letter_case import to_lower_case
from hybridmt.text.spans import Span
from hybridmt.translation.protocol import TextConstraint
from hybridmt.translation.terminology.neighbors import extend_to_words

_CASED_PAIR = regex.compile(r"\p{Cased}{2}")
_MAX_AFFIX_CHARACTERS = 2
_MIN_CONSTITUENT_CHARACTERS = 4
_MIN_FORBIDDEN_CONSTITUENT_CHARACTERS = 5
_CACHE_SIZE = 1 << 12


def locate_terms(
    source: str, target: str, constraints: Sequence[TextConstraint], language: str
) -> list[Span | None]:
    """Return the span of `target`, in `language`, that translates each of `constraints`, or None.

    `constraints` refer to `source`. Case, spacing and width are ignored, and a term may be part of
    a compound. Constraints with the same translations need one occurrence each.
    """
    if not constraints:
        return []
    folded_characters = [_fold_text(character, language) for character in target]
    folded_target = "".join(folded_characters)
    indices = [index for index, folded in enumerate(folded_characters) for _ in folded]
    is_german = load_morphology(language).language == "de"

    def iterate_spans(forms: tuple[str, ...], is_inflectable: bool) -> Iterator[Span]:
        starts = set()
        for match in _compile_forms(forms, language).finditer(folded_target):
            span = Span(indices[match.start()], indices[match.end() - 1] + 1)
            if not is_inflectable or _is_word_or_constituent(target, span, forms, language):
                starts.add(span.start)
                yield span
        if is_inflectable and is_german:
            matches = _compile_german_variants(forms).finditer(target)
            yield from (Span(*match.span()) for match in matches if match.start() not in starts)

    occurrences: dict[tuple[str, ...], Iterator[Span]] = {}
    spans = []
    for constraint in constraints:
        copy = (source[slice(*constraint.span)],) if constraint.is_forced else ()
        forms = constraint.translations or copy
        if forms not in occurrences:
            occurrences[forms] = iterate_spans(forms, constraint.is_inflectable)
        spans.append(next(occurrences[forms], None))
    return spans


def locate_forbidden_words(
    target: str, constraint: TextConstraint, language: str, exempt_spans: Sequence[Span] = ()
) -> list[Span]:
    """Return the spans of `target`, outside `exempt_spans`, that `constraint` forbids.

    If `constraint` has no translation, a compound may also be one, and so its parts count too. The
    spans are sorted, and do not overlap.
    """
    if not constraint.forbidden:
        return []
    matcher = _create_matcher(constraint.forbidden, language)
    spans = [occurrence.span for occurrence in matcher.find_occurrences(target)]
    if not constraint.translations and load_morphology(language).has_solid_compounds:
        for word in constraint.forbidden:
            if len(word) >= _MIN_FORBIDDEN_CONSTITUENT_CHARACTERS:
                pattern = rf"(?i)\b{re.escape(word)}(?=\w{{4}})|(?<=\w{{3}}){re.escape(word)}\b"
                spans += [Span(*match.span()) for match in re.finditer(pattern, target)]
    forbidden_spans: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.stop)):
        is_exempt = any(exempt.contains(span) for exempt in exempt_spans)
        if not is_exempt and not any(map(span.overlaps, forbidden_spans[-1:])):
            forbidden_spans.append(span)
    return forbidden_spans


@lru_cache(maxsize=_CACHE_SIZE)
def _create_matcher(forms: tuple[str, ...], language: str) -> TermMatcher:
    return TermMatcher(forms, language, matches_inflections=False)


@lru_cache(maxsize=_CACHE_SIZE)
def _fold_text(text: str, language: str) -> str:
    """Return `text` without the differences of case, spacing and width."""
    return "".join(to_lower_case(unicodedata.normalize("NFKC", text), language).casefold().split())


@lru_cache(maxsize=_CACHE_SIZE)
def _compile_forms(forms: tuple[str, ...], language: str) -> re.Pattern[str]:
    """Return a pattern for any of `forms` in folded text; the longest matches first."""
    folded_forms = filter(None, (_fold_text(form, language) for form in forms))
    patterns = map(re.escape, sorted(folded_forms, key=len, reverse=True))
    return re.compile("|".join(patterns) or "(?!)")


def _is_word_or_constituent(text: str, span: Span, forms: Sequence[str], language: str) -> bool:
    """Return whether `span` of `text`, which spells one of `forms`, is no part of another word.

    In German, "Rand" is not in "Umrandung", nor "Versuch" in "versuchen".
    """
    morphology = load_morphology(language)
    starts_word = span.start == 0 or not _CASED_PAIR.match(text, span.start - 1)
    if morphology.language != "de":
        return starts_word or morphology.has_solid_compounds
    is_noun = all(form.rpartition(" ")[2][0].isupper() for form in forms)
    if not is_noun:
        return starts_word
    word_start, word_stop = extend_to_words(text, span)
    modifier = text[word_start : span.start].rpartition("-")[2]
    rest = text[span.stop : word_stop].partition("-")[0]
    if modifier:
        is_valid_start = len(modifier) > _MAX_AFFIX_CHARACTERS
    else:
        is_valid_start = any(map(str.isupper, text[slice(*span)]))
    is_derived = len(rest) == _MAX_AFFIX_CHARACTERS + 1 and not morphology.has_form(rest.title())
    return is_valid_start and not is_derived


@lru_cache(maxsize=_CACHE_SIZE)
def _compile_german_variants(forms: tuple[str, ...]) -> re.Pattern[str]:
    """Return a pattern for any of `forms` at the start of a compound, or as a separated verb."""
    patterns = []
    for form in forms:
        if " " in form:
            continue
        if phrase := parse_noun_phrase(form):
            lemma = (phrase.noun.singular or phrase.noun.plural)[0]
            for modifier in (get_combining_form(form), lemma.removesuffix("e")):
                if len(modifier) >= _MIN_CONSTITUENT_CHARACTERS:
                    patterns.append(rf"\b{re.escape(modifier)}(?=-|(?!ung)\w{{4}})")
        elif (verb := analyze_verb(load_morphology("de").get_lemma(form))) and verb.prefix:
            stem = re.escape(form.removeprefix(verb.prefix))
            patterns.append(
                rf"\b(?i:{stem})(?= (?:[^;]{{0,200}} )?{verb.prefix}(?:[^\w ]| und| oder|\Z))"
            )
    return re.compile("|".join(dict.fromkeys(patterns)) or "(?!)")
