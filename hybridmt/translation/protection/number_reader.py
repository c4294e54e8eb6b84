"""Finds the numbers of a text and reads their values in the text's locale."""

import re
import unicodedata
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import NamedTuple

from hybridmt.text.patterns import compile_lazily
from hybridmt.translation.protection.han_numerals import (
    HAN_DIGITS,
    HAN_NUMERAL_PATTERN,
    parse_han_numeral,
)
from hybridmt.translation.protection.locales import LocaleConventions
from hybridmt.translation.protection.word_lists import RANGE_WORDS

# Latin to Sinhala, Georgian, Ethiopic, extended Latin and Greek with subscripts and letterlike
# symbols, ligatures, full-width forms and mathematical letters. The time that `re` takes to compile
# a class is proportional to its size, so these are listed rather than the CJK ranges excluded.
_SPACED_RANGES = (
    "0-\u0dff\u10a0-\u10ff\u1200-\u139f\u1d00-\u218f\ufb00-\ufb4f０-ｚ\U0001d400-\U0001d7ff"
)
WORD_CHARACTER = rf"(?:(?=[{_SPACED_RANGES}])\w)"
"""Matches a letter, digit or underscore of a script that separates its words with spaces."""
VULGAR_FRACTIONS = "¼-¾⅐-⅞"
SUPERSCRIPT_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
FOOTNOTE_MARK_PATTERN = f"[{SUPERSCRIPT_DIGITS}]++(?:[,˒⁻][{SUPERSCRIPT_DIGITS}]++)*+"

_MAX_NUMBER_LENGTH = 26
"""Longer digit strings exceed the precision of `Decimal` arithmetic, and stay as typed."""
_MAX_RANGE_RATIO = 20
_NUMBER_CHARACTER = compile_lazily(rf"[\d{VULGAR_FRACTIONS}]")
_ASCII_DIGIT = compile_lazily("[0-9]")
_NON_ASCII_FORM = compile_lazily(r"[\d！-～](?<![0-9])")
_GROUP_SPACES = " \xa0\u2009\u202f"
_GROUP_MARKS = compile_lazily(f"[{_GROUP_SPACES}'’٬]")
# Matches after the separator of .5 or ,5.
_BARE_DECIMAL_SEPARATOR = compile_lazily(r"(?<=^[.,])|(?<=[\s(\[=±+−-]\.)|(?<=[^\d][\s(=±+−-],)")
_HAN_DECADE = compile_lazily(
    r"(?P<century>1\d|2[01]|十[七八九]|二十一?) ?世[纪紀] ?"
    r"(?P<decade>[1-9]0|[二三四五六七八九]十)(?= ?年代)"
)
_LEADING_COEFFICIENT = compile_lazily(r"\d[\d.,\s]*|[^万萬亿億兆]+")
_RANGE_GAP = compile_lazily(rf"\s?(?:[-–—~～〜]|{'|'.join(RANGE_WORDS)})\s?")


class NumberToken(NamedTuple):
    """An unsigned number in a text."""

    start: int
    stop: int
    text: str
    """As typed, without a magnitude word."""
    value: Decimal | None
    """None if the number is not valid in the locale."""
    has_magnitude: bool = False
    """Whether `value` includes a magnitude, such as "million" or 万."""

    @property
    def is_spelled_out(self) -> bool:
        """Whether the number is written in Han characters alone."""
        return self.text[0].isalpha() or self.text[0] == "〇"


def normalize_digits(text: str) -> str:
    """Return `text` with ASCII digits, and ASCII forms of full-width characters."""
    return text if text.isascii() else _NON_ASCII_FORM.sub(_convert_to_ascii, text)


def _convert_to_ascii(match: re.Match[str]) -> str:
    """Return the ASCII form of the digit or the full-width character of `match`."""
    if match[0].isdecimal():
        return str(unicodedata.decimal(match[0]))
    return unicodedata.normalize("NFKC", match[0])


@lru_cache(maxsize=1 << 12)
def parse_number(
    text: str, decimal_separator: str, has_indian_grouping: bool = False
) -> Decimal | None:
    """Return the value of the digits and separators in `text`, or None if they are not valid.

    Of the period and the comma, the one that is not `decimal_separator` separates groups, as do
    spaces and apostrophes.
    """
    if len(text) > _MAX_NUMBER_LENGTH:
        return None
    if len(text) == 1 and not text.isdecimal():
        numerator, denominator = unicodedata.normalize("NFKD", text).split("⁄")
        return Decimal(numerator) / Decimal(denominator)
    group_separator = "," if decimal_separator == "." else "."
    text = _GROUP_MARKS.sub(group_separator, normalize_digits(text))
    integer_part, separator, decimals = text.replace("٫", decimal_separator).partition(
        decimal_separator
    )
    first_group, *groups = integer_part.split(group_separator)
    if groups:
        inner_sizes = (2, 3) if has_indian_grouping else (3,)
        if (
            not 0 < len(first_group) <= 3
            or first_group[0] == "0"
            or len(groups[-1]) != 3
            or any(len(group) not in inner_sizes for group in groups)
        ):
            return None
    if separator and not decimals.isdecimal():
        return None
    return Decimal(f"{first_group}{''.join(groups)}.{decimals}")


def _read_decade(match: re.Match[str], language: str) -> NumberToken:
    """Return the year 1930 for a `match` such as "20 世纪 30" before 年代, in `language`."""
    century, decade = (
        int(numeral if numeral.isdecimal() else parse_han_numeral(numeral, language) or 0)
        for numeral in match.groups()
    )
    year = Decimal((century - 1) * 100 + decade)
    return NumberToken(*match.span(), str(year), year)


class NumberReader:
    """Reads numbers by `conventions`, and the magnitudes of the `fallbacks` too."""

    def __init__(self, conventions: LocaleConventions, *fallbacks: LocaleConventions) -> None:
        self.conventions = conventions
        self._all_conventions = (conventions, *fallbacks)
        self._han_language = next(
            (each.language for each in self._all_conventions if each.has_han_numerals), None
        )
        self._trigger = _NUMBER_CHARACTER
        if self._han_language:
            self._trigger = re.compile(rf"[\d{VULGAR_FRACTIONS}{HAN_DIGITS}十百千万萬]")

    @cached_property
    def _number_pattern(self) -> re.Pattern[str]:
        group_marks = "\xa0\u2009\u202f"
        if self.conventions.group_separator in _GROUP_SPACES:
            group_marks += " "
        elif self.conventions.group_separator in "'’":
            group_marks += "'’"
        pattern = rf"""
            [1-9]\d{{0,2}} (?:[{group_marks}]\d{{3}}(?!\d) | [ ]0\d\d(?!\d)){{1,8}}+ (?:[.,]\d++)?
          | \d++ (?: (?:[.,．٫٬] | (?<=[０-９])，(?=[０-９]{{3}})) \d++ )*+
          | [{VULGAR_FRACTIONS}]
        """
        if self._han_language:
            pattern = f"(?P<han>{HAN_NUMERAL_PATTERN})|{pattern}"
        return re.compile(pattern, re.VERBOSE)

    @cached_property
    def _magnitudes(self) -> dict[str, int]:
        factors: dict[str, int] = {}
        for conventions in reversed(self._all_conventions):
            factors |= conventions.magnitudes
        for word, factor in self.conventions.magnitudes.items():
            factors.setdefault(word.capitalize(), factor)
            factors.setdefault(word.upper(), factor)
        return factors

    @cached_property
    def _magnitude_pattern(self) -> re.Pattern[str]:
        words = "|".join(map(re.escape, sorted(self._magnitudes, key=len, reverse=True)))
        return re.compile(rf"\s({words or '(?!)'})(?!{WORD_CHARACTER})")

    def read_numbers(self, text: str) -> list[NumberToken]:
        """Return the numbers of `text` in order, those inside identifiers too."""
        tokens: list[NumberToken] = []
        position = 0
        search_trigger = (_ASCII_DIGIT if text.isascii() else self._trigger).search
        while trigger := search_trigger(text, position):
            match = self._number_pattern.match(text, trigger.start())
            if match is None:
                position = trigger.end()
                continue
            if self._han_language and (decade := _HAN_DECADE.match(text, match.start())):
                token = _read_decade(decade, self._han_language)
            elif match.lastgroup == "han":
                token = self._read_han_numeral(match)
            else:
                token = self._read_digits(match)
            if tokens and token.has_magnitude:
                tokens[-1] = self._share_magnitude(text, tokens[-1], token)
            tokens.append(token)
            position = token.stop
        return tokens

    def _read_han_numeral(self, match: re.Match[str]) -> NumberToken:
        numeral = match[0]
        value = parse_han_numeral(numeral, self._han_language or "")
        has_magnitude = numeral[0].isdigit() or numeral[-1] in "万萬亿億兆"
        return NumberToken(*match.span(), numeral, value, has_magnitude)

    def _read_digits(self, match: re.Match[str]) -> NumberToken:
        """Return the number at `match`, with a leading decimal separator and a magnitude word."""
        text = match.string
        start, stop = match.span()
        if _BARE_DECIMAL_SEPARATOR.match(text, start) and match[0].isdecimal():
            start -= 1
        digits = text[start:stop]
        value = parse_number(
            digits, self.conventions.decimal_separator, self.conventions.has_indian_grouping
        )
        if value is not None and (magnitude := self._magnitude_pattern.match(text, stop)):
            value *= self._magnitudes[magnitude[1]]
            return NumberToken(start, magnitude.end(), digits, value, has_magnitude=True)
        return NumberToken(start, stop, digits, value)

    def _share_magnitude(self, text: str, first: NumberToken, second: NumberToken) -> NumberToken:
        """Return `first`, scaled if it shares the magnitude of `second`, as in "3 to 5 million"."""
        if first.has_magnitude or not first.value or not second.value:
            return first
        digits = _LEADING_COEFFICIENT.match(second.text)
        if digits is None or not _RANGE_GAP.fullmatch(text, first.stop, second.start):
            return first
        if second.is_spelled_out:
            coefficient = parse_han_numeral(digits[0], self._han_language or "")
        else:
            coefficient = parse_number(digits[0].strip(), self.conventions.decimal_separator)
        if coefficient and first.value < coefficient <= first.value * _MAX_RANGE_RATIO:
            return first._replace(
                value=first.value * (second.value / coefficient), has_magnitude=True
            )
        return first
