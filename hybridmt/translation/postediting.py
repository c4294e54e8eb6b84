"""Corrects the case, the spacing and the order of protected spans in a system's output."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from hybridmt.terms.types import Origin
from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span
from hybridmt.text.token_types import TokenType, classify_token
from hybridmt.translation.concatenation import move_target_text, replace_target_text
from hybridmt.translation.protection.number_reader import SUPERSCRIPT_DIGITS
from hybridmt.translation.protection.types import ProtectedSpan, SpanKind
from hybridmt.translation.protection.verification import locate_spans
from hybridmt.translation.results import Check, CheckFailure, Translation
from hybridmt.translation.tag_pairs import CLOSING_TAG, OPENING_TAG

_REQUIRED_ORIGINS = (Origin.GLOSSARY, Origin.COPY, Origin.CONVERTED)
_MIN_REPEATED_CHARACTERS = 5
_REPEATED_PHRASE = compile_lazily(
    r"(?<![\w-])(?P<phrase>[^\W\d_]++(?:[ -][^\W\d_]++){0,11}?)"
    r"(?P<repeats>(?: (?P=phrase)(?![\w-]))+)",
    re.IGNORECASE,
)
_UNNUMBERED_FORMAT = compile_lazily(r"%[-+ #0]*\d*(?:\.\d+)?[hlLzjt]*[A-Za-z@]")


def restore_protected_spans(
    translation: Translation, protected_spans: Sequence[ProtectedSpan], adjusts_spaces: bool
) -> Translation:
    """Return `translation` with each of `protected_spans` that it holds in its exact form.

    Tags and printf arguments get the order of the source. With `adjusts_spaces`, a forced span is
    also separated from, or attached to, its neighbors as it is in the source.
    """
    lazy_spans = [protected for protected in protected_spans if not protected.is_eager]
    if lazy_spans:
        translation = _restore_case(translation, protected_spans)
    if len(lazy_spans) == len(protected_spans):
        return translation
    term_indices = {term.source_span: index for index, term in enumerate(translation.terms)}
    forced_spans = {
        term_indices[protected.span]: protected
        for protected in protected_spans
        if protected.is_eager and protected.span in term_indices
    }
    for patterns in ((OPENING_TAG, CLOSING_TAG), (_UNNUMBERED_FORMAT,)):
        ordered_indices = [
            index
            for index, protected in forced_spans.items()
            if any(pattern.fullmatch(protected.target) for pattern in patterns)
        ]
        translation = _restore_order(translation, ordered_indices)
    if adjusts_spaces:
        for index, protected in forced_spans.items():
            translation = _restore_spaces(translation, index, protected)
    return translation


def _restore_case(
    translation: Translation, protected_spans: Sequence[ProtectedSpan]
) -> Translation:
    """Rewrite the occurrences of `protected_spans` that differ from their target only in case."""
    located_spans = locate_spans(protected_spans, translation.translation)
    replacements = [
        (span, protected.target)
        for protected, span in zip(protected_spans, located_spans, strict=True)
        if span and translation.translation[span.start : span.stop] != protected.target
    ]
    for span, target in sorted(replacements, reverse=True):
        translation = replace_target_text(translation, span, target)
    return translation


def _restore_order(translation: Translation, term_indices: Sequence[int]) -> Translation:
    """Exchange the terms at `term_indices` until the output has them in that order."""
    for position, index in enumerate(term_indices):
        terms = translation.terms
        first_index = min(term_indices[position:], key=lambda other: terms[other].target_span)
        if first_index != index:
            translation = move_target_text(translation, index, terms[first_index].target_span.start)
            translation = move_target_text(translation, first_index, terms[index].target_span.stop)
    return translation


def _restore_spaces(
    translation: Translation, term_index: int, protected: ProtectedSpan
) -> Translation:
    """Adjust the spaces on both sides of the term at `term_index`, which is `protected`."""
    source = translation.source
    source_start, source_stop = protected.span
    is_placeholder = protected.kind is SpanKind.PLACEHOLDER
    is_footnote_mark = protected.target[0] in SUPERSCRIPT_DIGITS
    for is_left in (False, True):
        start, stop = translation.terms[term_index].target_span
        text = translation.translation
        if is_left:
            source_neighbor = source[max(source_start - 1, 0) : source_start]
            gap = Span(len(text[:start].rstrip(" ")), start)
            neighbor = text[max(gap.start - 1, 0) : gap.start]
            faces_content = CLOSING_TAG.fullmatch(protected.target)
        else:
            source_neighbor = source[source_stop : source_stop + 1]
            gap = Span(stop, len(text) - len(text[stop:].lstrip(" ")))
            neighbor = text[gap.stop : gap.stop + 1]
            faces_content = OPENING_TAG.fullmatch(protected.target)
        is_attached = _is_spaced_letter(source_neighbor) and _is_spaced_letter(neighbor)
        if (is_footnote_mark and is_left) or (
            is_placeholder and (is_attached or (faces_content and source_neighbor.strip()))
        ):
            translation = replace_target_text(translation, gap, "")
        elif gap.start == gap.stop and _is_spaced_letter(neighbor) and not is_attached:
            translation = replace_target_text(translation, gap, " ")
    return translation


def _is_spaced_letter(character: str) -> bool:
    """Return whether `character` is a digit, or a letter of a script that separates its words."""
    return character.isalnum() and classify_token(character) is not TokenType.UNSPACED


def remove_repetitions(translation: Translation) -> Translation | None:
    """Return `translation` without the direct repeats of a phrase, if it fails that check.

    Returns None if there is none. A repeat with a digit, or in a required term, stays.
    """
    if all(failure.check is not Check.REPETITION for failure in translation.failed_checks):
        return None
    required_spans = [
        term.target_span for term in translation.terms if term.origin in _REQUIRED_ORIGINS
    ]
    shortened = translation
    for match in reversed(list(_REPEATED_PHRASE.finditer(translation.translation))):
        span = Span(*match.span("repeats"))
        # A short word may be doubled on purpose, as in "die die".
        if len(match["phrase"]) >= _MIN_REPEATED_CHARACTERS and not any(
            map(span.overlaps, required_spans)
        ):
            shortened = replace_target_text(shortened, span, "")
    if shortened is translation:
        return None
    has_text = [
        bool(term.target) or not old.target
        for term, old in zip(shortened.terms, translation.terms, strict=True)
    ]
    return replace(shortened, terms=list(compress(shortened.terms, has_text)))


def remove_invented_numbers(translation: Translation) -> Translation:
    """Delete from `translation` each number that a failure reports as extra, if it is a whole word.

    A number beside a lost one is a changed number rather than an invented one, and stays.
    """
    failures = translation.failed_checks
    if any(item.check is Check.PROTECTED_SPAN and item.source_span for item in failures):
        return translation
    remaining_failures = []
    for failure in failures:
        span = _find_invented_number(translation, failure.extra_number)
        if span:
            translation = replace_target_text(translation, span, "")
            message = f'The number "{failure.extra_number}" was removed: the source lacks it.'
            remaining_failures.append(CheckFailure(Check.OMISSION, message))
        else:
            remaining_failures.append(failure)
    return replace(translation, failed_checks=remaining_failures)


def _find_invented_number(translation: Translation, number: str) -> Span | None:
    """Return the span of the word `number` in the output, with one adjacent space, or None."""
    if not number or number in translation.source:
        return None
    word = rf"(?:\d+[./:-])*{re.escape(number)}(?:[./:-]\d+)*s?"
    match = re.search(rf"^{word} | {word}(?=[.,;:]?(?: |$))", translation.translation)
    return Span(*match.span()) if match else None
