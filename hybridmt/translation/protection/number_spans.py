"""Finds numbers, ranges and quantities, and writes them in the target locale."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span
from hybridmt.translation.protection.han_numerals import EXCESS_MARKS, is_exact_count
from hybridmt.translation.protection.locales import LocaleConventions
from hybridmt.translation.protection.number_context import is_identifier_number
from hybridmt.translation.protection.number_reader import (
    SUPERSCRIPT_DIGITS,
    WORD_CHARACTER,
    NumberReader,
    NumberToken,
    normalize_digits,
)
from hybridmt.translation.protection.types import ProtectedSpan, SpanKind
from hybridmt.translation.protection.units import match_unit
from hybridmt.translation.protection.word_lists import NUMBER_ABBREVIATIONS, RANGE_WORDS

# What joins the numbers of a range, fraction, time, product or power.
_JOINER = compile_lazily(r"[-‐‑−:：/／⁄^*+x]|--|[eE][-+−]?|\^[-−]|\s?[–—~～〜×±]\s?[-−]?|\sx\s")
_HAN_FRACTION_GAP = compile_lazily(r"\s?分[之の]\s?")
_HAN_PERCENT_PREFIXES = {"百分之": "%", "千分之": "‰"}
_JAPANESE_ARTICLE = compile_lazily(r"[1１]\s?(?:[つ回]|(?:時間|[日週年])に)")  # "a", "once", "per"
_WAVE_DASH = compile_lazily(r"\s?[~～〜]\s?")
# Matches at a number that continues an identifier: H2O, COVID-19, a.1.
_IDENTIFIER_BEFORE = compile_lazily(rf"(?<={WORD_CHARACTER})|(?<={WORD_CHARACTER}[-_./\\)])")
_IDENTIFIER_AFTER = compile_lazily(rf"[._]?{WORD_CHARACTER}")
_WORD_ENDING = compile_lazily(
    rf"(?:st|nd|rd|th|ers?|ern|e|re|ème|te[mnrs]?|[ºªix]|(?<=\d\d0)s|fach\w*|mal)(?!{WORD_CHARACTER})"
)
_PREFIX = compile_lazily(
    rf"(?:(?P<label>\b(?:No|Nos|Nr)\.\s?)|(?P<figure>\b(?:Figs?|FIGS?)\.\s?)"
    rf"|(?<![\w)\]%°.-])[-−+±]|(?<!{WORD_CHARACTER})[−±]"
    rf"|(?<=[^\x00-\u2fff])[-－]|(?P<sign>(?<!\d)%|[-−]?[$€£¥#]))\Z"
)
_MAX_PREFIX_LENGTH = 6
_PREFIX_ENDS = frozenset("-−－+±%$€£¥#.")
_SUPERSCRIPT = compile_lazily(f"⁻?[{SUPERSCRIPT_DIGITS}]+")
_ABBREVIATION_PERIOD = compile_lazily(
    r"(?:(?<=min)|(?<=sec)|(?<=ft)|(?<=oz)|(?<=lb)|(?<=lbs))\.(?= [a-z])"
)
_COMPOUND_HYPHEN = compile_lazily(r"-[^\W\d]")
_COORDINATION = compile_lazily(rf"[,、]?\s?(?:(?:{'|'.join(RANGE_WORDS)}|through|和|と)\s?)?")
_VERSION_LIST = compile_lazily(r"\d+\.\d+(?:/\d+\.\d+)+")
_DOTTED_DATE = compile_lazily(r"[0-3]?\d\.[01]?\d\.(?:19|20)\d\d")
_REFERENCE_NUMERAL = r"[1-9１-９]\d{0,3}+[A-Za-z]?+['’′″]{0,3}+"
_REFERENCE_NUMERALS = compile_lazily(
    rf"[(（](?<![A-Za-z0-9_].){_REFERENCE_NUMERAL}(?:\s?[,;，、–-]\s?{_REFERENCE_NUMERAL})*+[)）]"
)


def find_reference_numerals(text: str) -> Iterator[Span]:
    """Yield the spans of the parenthesized reference numerals in `text`, such as (12a, 14)."""
    for match in _REFERENCE_NUMERALS.finditer(text):
        yield Span(*match.span())


class NumberFinder:
    """Finds the numbers of `source` text, and converts them to `target` unless `keep_numbers`."""

    def __init__(
        self, source: LocaleConventions, target: LocaleConventions, keep_numbers: bool
    ) -> None:
        self._source = source
        self._target = target
        self._keep_numbers = keep_numbers
        self._reader = NumberReader(source)

    @property
    def converts_numbers(self) -> bool:
        """Whether numbers are converted, which needs CLDR data for both languages."""
        return not (self._keep_numbers or None in (self._source.locale, self._target.locale))

    def find_numbers(self, text: str) -> list[ProtectedSpan]:
        """Return the spans of the numeric expressions in `text`, except those in identifiers."""
        spans: list[ProtectedSpan] = []
        all_tokens = self._reader.read_numbers(text)
        if not all_tokens:
            return spans
        for tokens in _group_tokens(text, all_tokens):
            previous = spans[-1] if spans else None
            span = self._create_span(text, tokens, previous)
            if span is not None and (previous is None or previous.span.stop <= span.span.start):
                spans.append(span)
        return spans

    def _create_span(
        self, text: str, tokens: Sequence[NumberToken], previous: ProtectedSpan | None
    ) -> ProtectedSpan | None:
        """Return the span of the expression with `tokens`, or None if it is not to be protected.

        `previous` is the preceding numeric span of `text`.
        """
        start, stop = tokens[0].start, tokens[-1].stop
        if self._source.has_han_numerals:
            if (span := self._create_han_ratio_span(text, tokens)) is not None:
                return span
            if not self._is_han_number(text, tokens) or _JAPANESE_ARTICLE.match(text, start):
                return None
        unit = match_unit(text, stop)
        follows_span = previous is not None and previous.span.stop >= start - 1
        follows_label = text.endswith(("No.", "Nr."), 0, start)
        if _IDENTIFIER_BEFORE.match(text, start) and not (follows_span or follows_label):
            return None
        if unit is not None and _WORD_ENDING.match(text, stop):
            unit = None  # 1990s
        if suffix := _SUPERSCRIPT.match(text, stop):
            stop = suffix.end()
            unit = match_unit(text, stop)
        if unit is not None:
            stop = unit[1] + bool(_ABBREVIATION_PERIOD.match(text, unit[1]))
        elif _IDENTIFIER_AFTER.match(text, stop) and not _WORD_ENDING.match(text, stop):
            return None

        is_identifier = False
        has_separator = not all(token.text.isalnum() or token.has_magnitude for token in tokens)
        if has_separator and unit is None:
            is_identifier = is_identifier_number(text, tokens) or (
                previous is not None
                and _is_dotted_identifier(text, previous)
                and _COORDINATION.fullmatch(text, previous.span.stop, start) is not None
            )
        if is_identifier or not self.converts_numbers:
            target = text[start:stop]
        else:
            target = self._convert_tokens(text, tokens) + text[tokens[-1].stop : stop]
            target = target if self._target.has_han_numerals else target.replace("％", "%")
        start, target = self._add_prefix(text, start, target, previous)

        # An identifier is compared as typed, so it must be one that translators do not respell.
        is_literal = is_identifier and len(tokens) == 1 and target.replace(".", "").isdecimal()
        is_literal = is_literal and not _DOTTED_DATE.fullmatch(target)
        is_single_token = target.replace(".", "").isdecimal() or _COMPOUND_HYPHEN.match(text, stop)
        return ProtectedSpan(
            Span(start, stop),
            target,
            SpanKind.SYMBOL if is_literal else SpanKind.NUMBER,
            is_eager=target != text[start:stop] or not is_single_token or not target.isascii(),
        )

    def _add_prefix(
        self, text: str, start: int, target: str, previous: ProtectedSpan | None
    ) -> tuple[int, str]:
        """Return `start` and `target`, extended by a sign, a currency symbol, "No." or "Fig."."""
        prefix = None
        if not _PREFIX_ENDS.isdisjoint(text[max(start - 2, 0) : start]):
            search_start = max(start - _MAX_PREFIX_LENGTH, previous.span.stop if previous else 0)
            prefix = _PREFIX.search(text, search_start, start)
        if prefix and prefix["figure"] and self._target.has_han_numerals:
            prefix = None  # The word is translated.
        prefix_text = prefix[0] if prefix else ""
        start -= len(prefix_text)
        if prefix and prefix["label"] and self._target.language in NUMBER_ABBREVIATIONS:
            if self._target.language != "en" or prefix_text.startswith("Nr"):
                prefix_text = NUMBER_ABBREVIATIONS[self._target.language] + " "
        elif self.converts_numbers:
            if prefix_text == "%" and self._source.has_percent_prefix:
                prefix_text, target = "", target + "%"
            if not prefix_text and target.endswith("%") and self._target.has_percent_prefix:
                prefix_text, target = "%", target[:-1].rstrip()
            prefix_text = normalize_digits(prefix_text)
        return start, prefix_text + target

    def _is_han_number(self, text: str, tokens: Sequence[NumberToken]) -> bool:
        """Return whether the expression with `tokens` has digits or is an exact count."""
        return any(
            not token.is_spelled_out
            or (token.has_magnitude and len(token.text) == 1)
            or is_exact_count(text, token.start, token.stop, self._source.language)
            for token in tokens
        )

    def _create_han_ratio_span(
        self, text: str, tokens: Sequence[NumberToken]
    ) -> ProtectedSpan | None:
        """Return the span of a percentage (百分之三十) or a fraction (三分之一) at `tokens`."""
        start, stop = tokens[0].start, tokens[-1].stop
        prefix_start = start - 3 - text.endswith(" ", 0, start)
        prefix = text[max(prefix_start, 0) : start].strip()
        if prefix in _HAN_PERCENT_PREFIXES:
            start = prefix_start
            parts = [self._convert_tokens(text, tokens), _HAN_PERCENT_PREFIXES[prefix]]
        elif len(tokens) == 2 and _HAN_FRACTION_GAP.fullmatch(
            text, tokens[0].stop, tokens[1].start
        ):
            parts = [self._convert_token(tokens[1]), "/", self._convert_token(tokens[0])]
        else:
            return None
        target = "".join(parts) if self.converts_numbers else text[start:stop]
        return ProtectedSpan(Span(start, stop), target, SpanKind.NUMBER, is_eager=True)

    def _convert_tokens(self, text: str, tokens: Sequence[NumberToken]) -> str:
        """Return the expression of `text` from the first to the last of `tokens`, converted."""
        if any(token.value is None for token in tokens):
            return text[tokens[0].start : tokens[-1].stop]
        pieces = [self._convert_token(tokens[0])]
        for left, right in pairwise(tokens):
            joiner = text[left.stop : right.start]
            if not self._target.has_han_numerals:
                joiner = normalize_digits(_WAVE_DASH.sub("–", joiner))
            pieces += [joiner, self._convert_token(right)]
        return "".join(pieces)

    def _convert_token(self, token: NumberToken) -> str:
        """Return the number `token` in the target locale."""
        if token.value is None or not self.converts_numbers:
            return token.text
        if token.has_magnitude:
            suffix = "" if set(EXCESS_MARKS).isdisjoint(token.text) else "+"
            return self._target.format_large_number(token.value) + suffix
        if token.is_spelled_out:
            return self._target.format_number(token.value, is_grouped=token.value >= 10_000)
        if token.text.isalnum():
            return normalize_digits(token.text)
        # The integer part is grouped if a separator remains besides the decimal one.
        separator_count = sum(not character.isdecimal() for character in token.text)
        is_grouped = separator_count > (token.value.as_tuple().exponent != 0)
        return self._target.format_number(token.value, is_grouped=is_grouped)


def _group_tokens(text: str, tokens: Sequence[NumberToken]) -> list[list[NumberToken]]:
    """Return the numbers `tokens` of `text`, grouped into expressions such as 3-5 or 1/2."""
    groups: list[list[NumberToken]] = []
    for token in tokens:
        if token.value is None and token.is_spelled_out:
            continue
        if groups and _are_joined(text, groups[-1][-1], token):
            groups[-1].append(token)
        else:
            groups.append([token])
    return groups


def _is_dotted_identifier(text: str, number: ProtectedSpan) -> bool:
    """Return whether the `number` of `text` is a version or a section, or several, as 1.0/1.1."""
    if number.kind is SpanKind.SYMBOL:
        return True
    return number.target == text[slice(*number.span)] and bool(
        _VERSION_LIST.fullmatch(number.target)
    )


def _are_joined(text: str, left: NumberToken, right: NumberToken) -> bool:
    """Return whether the adjacent numbers `left` and `right` belong to one expression."""
    gap = text[left.stop : right.start]
    if _HAN_FRACTION_GAP.fullmatch(gap):
        return True
    if left.is_spelled_out != right.is_spelled_out:
        return False
    if gap in ("", " "):  # 1½
        return not right.text[0].isdecimal() and right.text.isnumeric() and not left.is_spelled_out
    return _JOINER.fullmatch(gap) is not None
