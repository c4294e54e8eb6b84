"""Counts the words that stand for a number, from the spell-out rules of CLDR."""

import contextlib
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from hybridmt.translation.protection.locales import LocaleConventions
from hybridmt.translation.protection.word_lists import INDEFINITE_ARTICLES, IRREGULAR_NUMBER_WORDS

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

_MIN_COMPOUND_PREFIX_LENGTH = 4
_COMPOUNDING_LANGUAGES = frozenset({"da", "de", "nb", "nl", "sv"})


@cache
def _load_spelling_rules(language: str) -> "RbnfEngine | None":
    """Return the spell-out rules of `language`, or None if CLDR has none."""
    from unicode_rbnf import RbnfEngine

    if language not in RbnfEngine.get_supported_languages():
        return None
    return RbnfEngine.for_language(language)


@lru_cache(maxsize=1 << 10)
def _compile_word_pattern(number: int, conventions: LocaleConventions) -> re.Pattern[str]:
    """Return the pattern of the cardinal, the ordinal and the month name for `number`."""
    from unicode_rbnf import FormatPurpose
    from unicode_rbnf.engine import RbnfError

    words = set(IRREGULAR_NUMBER_WORDS.get(number, "").split())
    rules = _load_spelling_rules(conventions.language)
    if rules is not None:
        for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL):
            # Some languages have no rules for ordinals.
            with contextlib.suppress(RbnfError, ValueError):
                words.update(rules.format_number(number, purpose).text_by_ruleset.values())
    alternatives = [
        rf"{name}\b" for name in map(re.escape, conventions.month_names.get(number, ()))
    ]
    for word in words - INDEFINITE_ARTICLES:
        pattern = "(?:[- ]|[ ]and[ ])".join(map(re.escape, re.split("[- ]", word)))
        starts_compounds = (
            conventions.language in _COMPOUNDING_LANGUAGES
            and number > 1
            and len(word) >= _MIN_COMPOUND_PREFIX_LENGTH
        )
        alternatives.append(f"(?i:{pattern})" + ("" if starts_compounds else r"\b"))
    return re.compile(rf"\b(?:{'|'.join(alternatives) or '(?!)'})")


def count_number_words(number: int, text: str, conventions: LocaleConventions) -> int:
    """Return how often `text` has `number` as a word or a month name, as in "three" or "March"."""
    if conventions.has_han_numerals:
        return 0  # `NumberReader` reads these numerals.
    return len(_compile_word_pattern(number, conventions).findall(text))
