"""Replaces the numbers, identifiers and placeholders of a stored translation."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hybridmt.text.languages import is_unspaced_language
from hybridmt.text.spans import Span
from hybridmt.translation.protection.locales import get_conventions
from hybridmt.translation.protection.types import ProtectedSpan, SpanKind
from hybridmt.translation.protection.verification import locate_spans

_NUMERAL = re.compile(r"\d+(?:[.,]\d+|[\u00a0\u202f’]\d{3}(?!\d))*")
_ORDINAL_ENDING = re.compile(r"(?:st|nd|rd|th|er|re|e)\b")
_LABEL_BEFORE = re.compile(r"(?:\w [A-Z]\w*\.?|^\w+\.?|[(\[#])\s?\Z")
_WORD_AFTER = re.compile(r"\s[^\W\d]")
_CONTEXT_CHARACTERS = 30


class SpanChange(NamedTuple):
    """A protected span of a stored source, `old`, and the one that takes its place, `new`."""

    old: ProtectedSpan
    old_text: str
    """The source text of `old`."""
    new: ProtectedSpan


class _Value(NamedTuple):
    """One numeral or one whole span, with the `forms` in which a stored target may have it."""

    forms: tuple[str, ...]
    new_text: str
    starts_source: bool

    @property
    def is_changed(self) -> bool:
        """Whether the new source has another value here."""
        return self.new_text != self.forms[0]


def replace_protected_spans(
    target: str, changes: Sequence[SpanChange], languages: Sequence[str]
) -> str | None:
    """Return `target` with `changes`, which list all spans of its source in order, changed or not.

    Returns None unless each changed value is located beyond doubt, and the grammar of the second
    of `languages` does not depend on it.
    """
    values = [value for change in changes for value in _split_values(change)]
    spans = _locate_values(values, target)
    if spans is None:
        return None
    if not _is_assignment_certain(values, spans, languages):
        return None
    edits = []
    for value, span in zip(values, spans, strict=True):
        if value.is_changed:
            if span is None or _changes_grammar(value, target, span, languages):
                return None
            edits.append((span, value.new_text))
    for (start, stop), text in sorted(edits, reverse=True):
        target = target[:start] + text + target[stop:]
    return target


def _split_values(change: SpanChange) -> Iterator[_Value]:
    """Yield the numerals of `change` if nothing else in it changes, and otherwise all of it.

    A translator may have written "5 mm" as "5-mm-", or a range with other punctuation.
    """
    old, old_text, new = change
    starts_source = old.span.start == 0
    has_same_frame = _NUMERAL.split(old.target) == _NUMERAL.split(new.target)
    if old.kind is not SpanKind.NUMBER or not has_same_frame or not _NUMERAL.search(old.target):
        yield _Value((old.target, old_text), new.target, starts_source)
        return
    old_numerals = _NUMERAL.findall(old.target)
    has_typed_order = re.sub(r"\D", "", old_text) == re.sub(r"\D", "", old.target)
    typed_numerals = _NUMERAL.findall(old_text)
    if not has_typed_order or len(typed_numerals) != len(old_numerals):
        typed_numerals = old_numerals
    for *forms, new_text in zip(
        old_numerals, typed_numerals, _NUMERAL.findall(new.target), strict=True
    ):
        yield _Value(tuple(forms), new_text, starts_source)


def _locate_values(values: Sequence[_Value], target: str) -> list[Span | None] | None:
    """Return the span in `target` of each of `values`, or None for one that it lacks.

    The whole result is None if `target` has a changed value more often than `values` does.
    """

    def locate_texts(texts: Sequence[str]) -> list[Span | None]:
        spans = locate_spans(
            [ProtectedSpan(Span(0, 0), text, SpanKind.SYMBOL, True) for text in texts], target
        )
        return [
            span if span and target[slice(*span)] == text else None
            for span, text in zip(spans, texts, strict=True)
        ]

    texts = [
        next((form for form in value.forms if form in target), value.forms[0]) for value in values
    ]
    changed_texts = {text for text, value in zip(texts, values, strict=True) if value.is_changed}
    spans = locate_texts([*texts, *sorted(changed_texts)])
    return None if any(spans[len(texts) :]) else spans[: len(texts)]


def _is_assignment_certain(
    values: Sequence[_Value], spans: Sequence[Span | None], languages: Sequence[str]
) -> bool:
    """Return whether equal `values` that change differently are assigned to `spans` correctly.

    They are assigned in order. That holds for the number of a claim or a list item, and otherwise
    if all values have the source's order and both `languages` or neither are Chinese or Japanese.
    """
    new_texts = defaultdict[str, set[str]](set)
    for value in values:
        new_texts[value.forms[0]].add(value.new_text)
    ambiguous = [
        (value, span)
        for value, span in zip(values, spans, strict=True)
        if len(new_texts[value.forms[0]]) > 1
    ]
    if not all(span for _, span in ambiguous):
        return False
    inner_counts = Counter(
        value.forms[0]
        for value, span in ambiguous
        if not (value.starts_source and span and span.start == 0)
    )
    if max(inner_counts.values(), default=0) <= 1:
        return True
    located_spans = list(filter(None, spans))
    is_same_type = len(set(map(is_unspaced_language, languages))) == 1
    return is_same_type and located_spans == sorted(located_spans)


def _changes_grammar(value: _Value, target: str, span: Span, languages: Sequence[str]) -> bool:
    """Return whether the words after `span` of `target` may have to change with the number `value`.

    That is so for an ordinal ending, and for a count whose plural category changes in the target
    language only: if it changed in the source too, the source's words would show it.
    """
    if not value.new_text[-1:].isdecimal():
        return False
    if _ORDINAL_ENDING.match(target, span.stop):
        return True
    if not (value.forms[0].isdecimal() and value.new_text.isdecimal()):
        return False
    before = target[max(span.start - _CONTEXT_CHARACTERS, 0) : span.start]
    if not _WORD_AFTER.match(target, span.stop) or _LABEL_BEFORE.search(before):
        return False
    changes_in_source, changes_in_target = (
        (locale := get_conventions(language).locale) is not None
        and locale.plural_form(int(value.forms[0][-9:]))
        != locale.plural_form(int(value.new_text[-9:]))
        for language in languages
    )
    return changes_in_target and not changes_in_source
