"""Converts Chinese and Japanese dates, such as 2020年3月11日, to the target locale."""

import datetime
import re
from collections.abc import Iterator
from functools import lru_cache

from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span
from hybridmt.translation.protection.han_numerals import HAN_DIGITS, parse_han_numeral
from hybridmt.translation.protection.locales import LocaleConventions

_NUMERAL = rf"[\d{HAN_DIGITS}十]"
_DATE = compile_lazily(
    rf"""
    (?<![\d{HAN_DIGITS}十百千.第])
    (?: (?P<year>[\d{HAN_DIGITS}]{{4}}) \s?年\s? )?
    # The last month of 3～5月 cannot be converted alone.
    (?<!{_NUMERAL}[-–~～〜至到、・])
    (?P<month>{_NUMERAL}{{1,2}}) \s?月 (?![間间龄齢])
    (?: \s? (?P<day>{_NUMERAL}{{1,3}}) \s?[日号號] | 份 )?
    """,
    re.VERBOSE,
)
# What may follow a spelled-out month; before other characters it is part of a word (五月雨).
_MONTH_END = compile_lazily("[初底末中上下的和至到或起以]|[^\u3400-\u9fff]|$")
_LEAP_YEAR = 2000


def find_dates(text: str, language: str, target: LocaleConventions) -> Iterator[tuple[Span, str]]:
    """Yield the span of each valid date in `text`, in `language`, and its form in `target`."""
    for match in _DATE.finditer(text):
        is_spelled_out_month = match[0] == match["month"] + "月" and not match[0][0].isdigit()
        if is_spelled_out_month and not _MONTH_END.match(text, match.end()):
            continue
        date_text = _format_date(match["year"], match["month"], match["day"], language, target)
        if date_text is not None:
            yield Span(*match.span()), date_text


@lru_cache(maxsize=1 << 10)
def _format_date(
    year: str | None, month: str, day: str | None, language: str, target: LocaleConventions
) -> str | None:
    """Return the date with the numerals `year`, `month` and `day`, or None if it is invalid."""
    from babel.dates import format_date, format_skeleton

    fields = []
    for numeral in (year or str(_LEAP_YEAR), month, day or "1"):
        value = numeral if numeral.isdecimal() else parse_han_numeral(numeral, language)
        fields.append(int(value or 0))
    try:
        date = datetime.date(*fields)
    except ValueError:
        return None
    if year and day:
        return format_date(date, "long", locale=target.locale)
    if year or day:
        return format_skeleton("yMMMM" if year else "MMMMd", date, locale=target.locale)
    return format_date(date, "LLLL", locale=target.locale)
