"""Finds the protected spans of a source text in its translation."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from hybridmt.text.letter_case import to_lower_case
from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span
from hybridmt.translation.protection.number_reader import SUPERSCRIPT_DIGITS, WORD_CHARACTER
from hybridmt.translation.protection.syntax import find_syntax
from hybridmt.translation.protection.types import ProtectedSpan, SpanKind
from hybridmt.translation.results import Check, CheckFailure, quote_excerpt

# These match where a text may start or stop: not inside a word, and not inside a number.
_START_BOUNDARY = compile_lazily(
    rf"(?!(?<={WORD_CHARACTER}){WORD_CHARACTER})(?!(?<=\d[.,])\d)"
    rf"|(?<![{SUPERSCRIPT_DIGITS}])(?=[{SUPERSCRIPT_DIGITS}])"  # a footnote mark
)
_STOP_BOUNDARY = compile_lazily(
    rf"(?!(?<={WORD_CHARACTER}){WORD_CHARACTER})(?!(?<=\d)[.,]\d)"
    # A plural or an ordinal ending: CPUs, 15th
    rf"|(?:(?<=[A-Z])(?<=\w\w)s|(?<=\d)(?:st|nd|rd|th|s|er|e))(?!{WORD_CHARACTER})"
)


def create_failure(template: str, text: str, source_span: Span | None = None) -> CheckFailure:
    """Return a protected-span failure whose message is `template` with `text` quoted at {}."""
    return CheckFailure(Check.PROTECTED_SPAN, template.format(quote_excerpt(text)), source_span)


def _find_occurrences(target: str, text: str, translation: str) -> Iterator[Span]:
    """Yield the spans of `target` in `text` that are at word boundaries in `translation`.

    `text` is `translation`, or its lower-case form.
    """
    start = text.find(target)
    while start >= 0:
        stop = start + len(target)
        if _START_BOUNDARY.match(translation, start) and _STOP_BOUNDARY.match(translation, stop):
            yield Span(start, stop)
        start = text.find(target, stop)


def locate_spans(spans: Sequence[ProtectedSpan], translation: str) -> list[Span | None]:
    """Return the occurrence in `translation` of the target of each of `spans`, or None.

    An occurrence is a whole word or a part of a hyphenated compound, and serves one span. One in
    the exact case is preferred to one in another case, and a longer target to one inside it.
    """
    locations: list[Span | None] = [None] * len(spans)
    is_used = bytearray(len(translation))
    pending = sorted(range(len(spans)), key=lambda index: -len(spans[index].target))
    for ignores_case in (False, True):
        text = to_lower_case(translation) if ignores_case else translation
        occurrences: dict[str, Iterator[Span]] = {}
        for index in pending:
            target = spans[index].target
            if ignores_case:
                target = to_lower_case(target)
            if target not in occurrences:
                occurrences[target] = _find_occurrences(target, text, translation)
            for start, stop in occurrences[target]:
                if not any(is_used[start:stop]):
                    is_used[start:stop] = b"\x01" * (stop - start)
                    locations[index] = Span(start, stop)
                    break
        pending = [index for index in pending if locations[index] is None]
        if not pending:
            break
    return locations


def check_symbols(spans: Sequence[ProtectedSpan], translation: str) -> list[CheckFailure]:
    """Return a failure for each symbol or foreign text of `spans` that `translation` lacks.

    One occurrence serves all mentions of a symbol, since a translation may use a pronoun; but each
    mention of a version or section number needs its own.
    """
    failures = []
    counts: dict[str, int] = {}
    for span, target, kind, _ in spans:
        if kind not in (SpanKind.SYMBOL, SpanKind.FOREIGN_TEXT):
            continue
        if target not in counts:
            counts[target] = len(list(_find_occurrences(target, translation, translation)))
            counts[target] += _count_letter_names(target, translation)
        if counts[target] <= 0:
            failures.append(create_failure("{} is missing or changed.", target, span))
        if target.replace(".", "").isdecimal():
            counts[target] -= 1
    return failures


def _count_letter_names(symbol: str, translation: str) -> int:
    """Return how often `translation` spells out `symbol`, if that is a Greek letter such as α."""
    if len(symbol) > 1 or not "α" <= symbol <= "ω":
        return 0
    name = unicodedata.name(symbol).split()[-1].lower().replace("lamda", "lambda")
    return len(re.findall(rf"(?i)\b{name}\b", translation))


def check_placeholders(
    source: str, spans: Sequence[ProtectedSpan], translation: str
) -> list[CheckFailure]:
    """Return the failures for placeholders that `translation` lacks, adds or reorders.

    Only the order of printf placeholders without a position matters.
    """
    translation_matches = find_syntax(translation)
    placeholders = spans and [span for span in spans if span.kind is SpanKind.PLACEHOLDER]
    if not (placeholders or translation_matches):
        return []
    source_matches = find_syntax(source)
    failures = []
    available = Counter(match[0] for match in translation_matches)
    for span, target, _, _ in placeholders:
        available[target] -= 1
        if available[target] < 0:
            failures.append(
                create_failure("The placeholder {} is missing or changed.", target, span)
            )
    surplus = Counter(match[0] for match in translation_matches)
    surplus.subtract(match[0] for match in source_matches)
    for text in +surplus:
        if text == "#" and text not in source:  # a number sign, not the ICU placeholder
            continue
        failures.append(create_failure("The translation has an extra placeholder {}.", text))
    if not failures:
        expected_order, actual_order = (
            [match[0] for match in matches if match["sequential"]]
            for matches in (source_matches, translation_matches)
        )
        if expected_order != actual_order:
            message = "The placeholders {} are in another order, so they get the wrong arguments."
            failures.append(create_failure(message, " ".join(expected_order)))
    return failures
