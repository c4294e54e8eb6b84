"""The number, date and script conventions of a language, from CLDR through Babel.

Babel is imported when a convention is first needed, and every look-up is cached.
"""

from decimal import Decimal
from functools import cache, cached_property
from typing import TYPE_CHECKING

from hybridmt.text.languages import get_primary_language
from hybridmt.text.patterns import compile_lazily

if TYPE_CHECKING:
    from babel import Locale

_HAN_NUMERAL_LANGUAGES = frozenset({"ja", "yue", "zh"})
_INDIAN_GROUP_SIZES = (3, 2)
_MAX_COEFFICIENT_DECIMALS = 3
# The ISO 15924 codes that stand for several Unicode scripts, or for a variant of one.
_UNICODE_SCRIPTS = {
    "Hans": ("Hani", "Bopo"),
    "Hant": ("Hani", "Bopo"),
    "Jpan": ("Hani", "Hira", "Kana"),
    "Kore": ("Hang", "Hani"),
}
# A compact decimal pattern such as "00 million": its zeros and its magnitude word.
_COMPACT_PATTERN = compile_lazily(r"(0+)\s(\D+)")


class LocaleConventions:
    """The conventions of `language`, a code such as "de", "de-CH" or "zh_TW".

    A language that CLDR does not know has a decimal point, and no scripts or names.
    """

    def __init__(self, language: str) -> None:
        self._code = language
        self.language = get_primary_language(language)
        self.has_han_numerals = self.language in _HAN_NUMERAL_LANGUAGES

    @cached_property
    def locale(self) -> "Locale | None":
        """Babel's locale, or None if CLDR does not know the language."""
        from babel import Locale, UnknownLocaleError

        if self.language == "und":
            return None
        for identifier in (self._code.replace("-", "_"), self.language):
            try:
                return Locale.parse(identifier)
            except (UnknownLocaleError, ValueError):
                continue
        return None

    @cached_property
    def decimal_separator(self) -> str:
        """The decimal separator for ASCII digits."""
        return self.locale.number_symbols["latn"]["decimal"] if self.locale else "."

    @cached_property
    def group_separator(self) -> str:
        """The thousands separator for ASCII digits."""
        return self.locale.number_symbols["latn"]["group"] if self.locale else ","

    @cached_property
    def has_indian_grouping(self) -> bool:
        """Whether digits are grouped as in 12,34,567."""
        if self.locale is None:
            return False
        return bool(self.locale.decimal_formats[None].grouping == _INDIAN_GROUP_SIZES)

    @cached_property
    def has_percent_prefix(self) -> bool:
        """Whether the percent sign precedes its number, as in Turkish."""
        return self.locale is not None and self.locale.percent_formats[None].pattern[0] == "%"

    @cached_property
    def magnitudes(self) -> dict[str, int]:
        """The factor of each magnitude word, such as "million", "Milliarden" or "Mio."."""
        factors: dict[str, int] = {}
        if self.locale is None:
            return factors
        for length in ("short", "long"):
            for patterns in self.locale.compact_decimal_formats[length].values():
                for threshold, pattern in patterns.items():
                    match = _COMPACT_PATTERN.fullmatch(pattern.pattern.replace("'", ""))
                    # A short form without a period, such as M or k, may be a unit symbol.
                    if match and (length == "long" or match[2].endswith(".")):
                        factors[match[2]] = int(threshold) // 10 ** (len(match[1]) - 1)
        return factors

    @cached_property
    def month_names(self) -> dict[int, set[str]]:
        """The full and abbreviated names of each month, by its number from 1 to 12."""
        names: dict[int, set[str]] = {}
        if self.locale is None or self.has_han_numerals:
            return names
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for month, name in self.locale.months[context][width].items():
                    names.setdefault(month, set()).add(name.rstrip("."))
        return names

    @cached_property
    def scripts(self) -> frozenset[str]:
        """The codes of the Unicode scripts in which the language is written."""
        from babel.core import get_global, parse_locale
        from babel.localedata import exists

        if self.locale is None:
            return frozenset()
        likely_locale = get_global("likely_subtags").get(self.locale.language, "und")
        codes = {parse_locale(likely_locale)[2], self.locale.script}
        codes |= {code for code in ("Arab", "Cyrl", "Latn") if exists(f"{self.language}_{code}")}
        return frozenset(
            script for code in codes if code for script in _UNICODE_SCRIPTS.get(code, (code,))
        )

    def format_number(self, value: Decimal, *, is_grouped: bool) -> str:
        """Return `value` with all its decimals, and with thousands separators if `is_grouped`."""
        integer_part, _, decimals = f"{value:f}".partition(".")
        if is_grouped:
            from babel.numbers import format_decimal

            integer_part = format_decimal(int(integer_part), locale=self.locale)
        return integer_part + self.decimal_separator + decimals if decimals else integer_part

    def format_large_number(self, value: Decimal) -> str:
        """Return `value` with a magnitude word ("2 million", "30亿") if that is short and exact.

        Otherwise, returns its grouped digits.
        """
        from babel.numbers import format_compact_decimal

        value = value.normalize()
        smallest_magnitude = 10**4 if self.has_han_numerals else 10**6
        if value >= smallest_magnitude:
            rounded_text, exact_text = (
                format_compact_decimal(
                    value, format_type="long", locale=self.locale, fraction_digits=decimals
                )
                for decimals in (_MAX_COEFFICIENT_DECIMALS, len(value.as_tuple().digits))
            )
            has_magnitude_word = self.has_han_numerals or any(
                rounded_text.endswith(word) for word in self.magnitudes
            )
            if rounded_text == exact_text and has_magnitude_word and rounded_text[0].isdigit():
                return rounded_text
        return self.format_number(value, is_grouped=True)


@cache
def get_conventions(language: str) -> LocaleConventions:
    """Return the shared `LocaleConventions` of `language`."""
    return LocaleConventions(language)
