"""Compares the numbers and units of a source text and its translation by value."""

import unicodedata
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import product
from operator import attrgetter

from hybridmt.text.patterns import compile_lazily
from hybridmt.translation.protection.locales import LocaleConventions
from hybridmt.translation.protection.number_reader import (
    WORD_CHARACTER,
    NumberReader,
    NumberToken,
    normalize_digits,
    parse_number,
)
from hybridmt.translation.protection.number_words import count_number_words
from hybridmt.translation.protection.types import ProtectedSpan, SpanKind
from hybridmt.translation.protection.units import get_unit_names, match_unit
from hybridmt.translation.protection.verification import create_failure
from hybridmt.translation.protection.word_lists import RANGE_WORDS
from hybridmt.translation.results import CheckFailure

_DIGITS = compile_lazily(r"\d+")
_DASHES = frozenset("-−–－")
# Matches after a dash that can only be a minus sign.
_MINUS_SIGN = compile_lazily(r"(?<=^[-−])|(?<=[^\d\s%°C]\s[-−])|(?<=[(\[=;][-−])|(?<=[^\d]−)")
_IDENTIFIER_BEFORE = compile_lazily(rf"(?<={WORD_CHARACTER})|(?<=[A-Z]-)|(?<=\{{)")
_RANGE_END = compile_lazily(rf"\s?(?:[-–—~～〜]|{'|'.join(RANGE_WORDS)})\s?[-−+]?\d[\d.,]*+")
# Numbers that commas separate, as in (12,14), 15,15' and 1,2,...
_ITEM_LIST = compile_lazily(
    r"(?<=\()[1-9]\d{0,3}(?:,[1-9]\d{0,3}){1,20}[a-z]?[),;]"
    r"|\d{1,4}(?:,\d{1,4}){1,20}(?:[a-z]?['’′]|, ?(?:\.\.|…))"
)
_HAN_ONE = compile_lazily("(?<=[第之の月])一|一[月日年天]")
_REFERENCE_NUMERAL_SUFFIX = compile_lazily(r"[a-fA-F](?=['’′]*[,;)])")
_NAME_BEFORE = compile_lazily("(?<=[A-Z]-)")  # COVID-18 is a changed fact too.
_ABBREVIATED_YEAR = compile_lazily(r"(?<=\b(?P<century>19|20)\d\d.)\d\d(?![.,]?\d)")  # 2019–20
_DECADE = compile_lazily(r"(?<=\d\d0)s")
_QUALIFIED_PERCENT_SIGN = compile_lazily(r"[^\d,;]{1,12}%")  # 50 Gew.-%
_PAIRING_KEYS: tuple[Callable[["_Mention"], object], ...] = (
    attrgetter("is_optional", "unit"),
    attrgetter("is_optional"),
    lambda _: None,
)
_UNIT_VARIANTS = {"rpm": ("U/min",), "U/min": ("rpm",), "°": ("°C", "°F")}
"""The first end of a range of temperatures often has only the degree sign."""
_MAX_UNIT_NAME_LENGTH = 40
_MAX_SPELLED_OUT_VALUE = 10**12
_MAX_WORD_LOOKUPS = 50
"""The most numbers of a segment that are looked for as words, which keeps the check linear."""


@dataclass(slots=True)
class _Mention:
    """A number in a text, as the check compares it."""

    start: int
    stop: int
    values: list[Decimal]
    """Its possible values, the most probable first."""
    is_optional: bool
    """Whether the other text may lack it."""
    unit: str = ""
    span: ProtectedSpan | None = None
    counterpart: "_Mention | None" = None


class NumberChecker:
    """Checks the numbers of translations from `source` into `target`.

    With `keep_numbers`, a magnitude word of both languages has its value in `source`.
    """

    def __init__(
        self, source: LocaleConventions, target: LocaleConventions, keep_numbers: bool
    ) -> None:
        self._source = source
        self._target = target
        self._source_reader = NumberReader(source)
        self._target_reader = (
            NumberReader(source, target) if keep_numbers else NumberReader(target, source)
        )

    def check_numbers(
        self, source: str, spans: Sequence[ProtectedSpan], translation: str
    ) -> list[CheckFailure]:
        """Return the failures for lost, changed and extra numbers, and for changed units."""
        actual = _read_mentions(translation, self._target_reader, is_source=False)
        if not actual and all(span.kind is not SpanKind.NUMBER for span in spans):
            return []
        expected = _read_mentions(source, self._source_reader, is_source=True)
        _assign_spans(expected, spans)
        _pair_mentions(expected, actual)
        if any(mention.counterpart is None for mention in expected):
            # (12,14) is a list of reference numerals unless it has been paired as a decimal.
            expected = _split_unpaired_lists(source, expected)
            actual = _split_unpaired_lists(translation, actual)
            _assign_spans(expected, spans)
            _pair_mentions(expected, actual)

        normalized_source = normalize_digits(source)
        lost = [each for each in expected if each.counterpart is None and not each.is_optional]
        extra = [
            each
            for each in actual
            if each.counterpart is None
            and (
                not each.is_optional or _is_fact_in_identifier(each, normalized_source, translation)
            )
        ]
        # A lost number beside an extra one is a changed number, whatever words the texts have.
        if not extra:
            lost = _remove_spelled_out(lost, source, self._source, translation, self._target)
        elif not lost:
            extra = _remove_spelled_out(extra, translation, self._target, source, self._source)

        templates = {
            mention.span: "The unit of {} is missing or changed."
            for mention in expected
            if not (mention.is_optional or self._has_unit(mention, translation))
        }
        templates |= {mention.span: "The number {} is missing or changed." for mention in lost}
        failures = [
            create_failure(template, span.target, span.span)
            for span, template in templates.items()
            if span is not None
        ]
        for mention in extra:
            text = translation[mention.start : mention.stop]
            failure = create_failure("The translation has an extra number {}.", text)
            failures.append(replace(failure, extra_number=text))
        return failures

    def _has_unit(self, mention: _Mention, translation: str) -> bool:
        """Return whether the counterpart of `mention`, if any, has its unit or the unit's name."""
        counterpart = mention.counterpart
        if counterpart is None or not mention.unit:
            return True
        if counterpart.unit:
            return _is_same_unit(mention.unit, counterpart.unit)
        # The two ends of a range may share a unit: 1 to 25%.
        range_end = _RANGE_END.match(translation, counterpart.stop)
        position = range_end.end() if range_end else counterpart.stop
        if _is_same_unit(mention.unit, _read_unit(translation, position)):
            return True
        if mention.unit == "%" and (
            _QUALIFIED_PERCENT_SIGN.match(translation, position)
            or translation.endswith(("%", "百分之", "百分之 "), 0, counterpart.start)
        ):
            return True
        following_text = translation[position : position + _MAX_UNIT_NAME_LENGTH]
        names = {name.lower() for name in get_unit_names(mention.unit, self._target)}
        names.discard(mention.unit.lower())
        return following_text.lstrip(" \xa0-").lower().startswith(tuple(names))


def _is_same_unit(expected: str, actual: str) -> bool:
    """Return whether the unit symbol `actual` is `expected`, or another way to write it."""
    return expected == actual or actual in _UNIT_VARIANTS.get(expected, ())


def _is_fact_in_identifier(mention: _Mention, source: str, translation: str) -> bool:
    """Return whether `mention`, which is part of a name in `translation`, must be in `source`.

    A single digit need not be, since it may belong to a word's usual translation, as in "H2O".
    """
    digits = translation[mention.start : mention.stop]
    is_new = len(digits) > 1 and digits.isdecimal() and digits not in source
    return is_new or _NAME_BEFORE.match(translation, mention.start) is not None


def _remove_spelled_out(
    mentions: Sequence[_Mention],
    text: str,
    conventions: LocaleConventions,
    other_text: str,
    other_conventions: LocaleConventions,
) -> list[_Mention]:
    """Return the `mentions` of `text`, except those that `other_text` writes as a word.

    A word does not count if it translates a word of `text`.
    """
    remaining = []
    spare_word_counts: dict[Decimal, int] = {}
    for mention in mentions:
        value = mention.values[0]
        is_new = value not in spare_word_counts and len(spare_word_counts) < _MAX_WORD_LOOKUPS
        if is_new and 0 <= value <= _MAX_SPELLED_OUT_VALUE and value == int(value):
            word_count = count_number_words(int(value), other_text, other_conventions)
            spare_word_counts[value] = word_count - count_number_words(
                int(value), text, conventions
            )
        if spare_word_counts.get(value, 0) > 0:
            spare_word_counts[value] -= 1
        else:
            remaining.append(mention)
    return remaining


def _read_unit(text: str, position: int) -> str:
    """Return the normalized unit symbol after the number that ends at `position`, or "".

    The letter of a reference numeral, such as 12a, is compared as a unit is.
    """
    if suffix := _REFERENCE_NUMERAL_SUFFIX.match(text, position):
        return suffix[0]
    unit = match_unit(text, position)
    if unit is None or _DECADE.match(text, position):
        return ""
    symbol = text[unit[0] : unit[1]].replace("º", "°").replace(" ", "")
    return unicodedata.normalize("NFKC", symbol)


def _read_mentions(text: str, reader: NumberReader, is_source: bool) -> list[_Mention]:
    """Return the numbers of `text`. A list such as 1,2,3 gives one mention for each item."""
    mentions = []
    for token in reader.read_numbers(text):
        values = _get_values(token, is_source)
        if token.is_spelled_out:
            # 一 alone is usually an article or a part of a word.
            is_article = token.text == "一" and not _HAN_ONE.match(text, token.start)
            if values and not is_article:
                unit = _read_unit(text, token.stop)
                mentions.append(_Mention(token.start, token.stop, values, True, unit))
            continue
        is_optional = _IDENTIFIER_BEFORE.match(text, token.start) is not None
        if not values:
            mentions += _split_mention(text, token.start, token.stop, is_optional)
            continue
        if text[token.start - 1 : token.start] in _DASHES:
            negated = [-value for value in values]
            values = negated if _MINUS_SIGN.match(text, token.start) else values + negated
            if years := _ABBREVIATED_YEAR.match(text, token.start):
                values.append(Decimal(years["century"] + token.text))
        unit = _read_unit(text, token.stop)
        mentions.append(_Mention(token.start, token.stop, values, is_optional, unit))
    return mentions


def _split_mention(text: str, start: int, stop: int, is_optional: bool) -> list[_Mention]:
    """Return a mention for each run of digits in `text` from `start` to `stop`."""
    return [
        _Mention(*match.span(), [Decimal(match[0])], is_optional, _read_unit(text, match.end()))
        for match in _DIGITS.finditer(text, start, stop)
    ]


def _split_unpaired_lists(text: str, mentions: Sequence[_Mention]) -> list[_Mention]:
    """Return `mentions`, with the items of each one such as (12,14) that has no counterpart."""
    items = []
    for mention in mentions:
        if mention.counterpart is None and _ITEM_LIST.match(text, mention.start):
            items += _split_mention(text, mention.start, mention.stop, mention.is_optional)
        else:
            items.append(mention)
    return items


def _get_values(token: NumberToken, is_source: bool) -> list[Decimal]:
    """Return the possible values of `token`. A translation may use either decimal separator."""
    values = [] if token.value is None else [token.value]
    if token.has_magnitude or token.text.isalnum() or (is_source and values):
        return values
    for separator in ".,":
        value = parse_number(token.text, separator)
        if value is not None and value not in values:
            values.append(value)
    return values


def _assign_spans(mentions: Sequence[_Mention], spans: Sequence[ProtectedSpan]) -> None:
    """Set the span of each of the source's `mentions`; only those in a number span are required."""
    starts = [span.span.start for span in spans]
    for mention in mentions:
        index = bisect_right(starts, mention.start) - 1
        if index >= 0 and mention.start < spans[index].span.stop:
            mention.span = spans[index]
        mention.is_optional = mention.span is None or mention.span.kind is not SpanKind.NUMBER


def _pair_mentions(expected: Sequence[_Mention], actual: Sequence[_Mention]) -> None:
    """Set the counterparts of the `expected` and `actual` mentions that have equal values.

    Mentions that agree in their unit and in being optional are paired first, so that the 3 of
    "sda3" does not stand for a lost 3. So are the most probable values, so that "3,000" does not.
    """
    for value_count, get_key in product((1, None), _PAIRING_KEYS):
        candidates: defaultdict[tuple[Decimal, object], deque[_Mention]] = defaultdict(deque)
        for mention in actual:
            if mention.counterpart is None:
                for value in mention.values[:value_count]:
                    candidates[value, get_key(mention)].append(mention)
        if not candidates:
            return
        for mention in expected:
            for value in mention.values:
                queue = candidates[value, get_key(mention)]
                while queue and mention.counterpart is None:
                    candidate = queue.popleft()
                    if candidate.counterpart is None:
                        mention.counterpart, candidate.counterpart = candidate, mention
