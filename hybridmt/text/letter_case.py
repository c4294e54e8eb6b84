"""Case conversion that follows a language's rules for the dotted and the dotless i."""

import re

from hybridmt.text.languages import get_primary_language

_DOTLESS_I_LANGUAGES = frozenset({"az", "tr"})
COMBINING_DOT_ABOVE = "\u0307"
# By vowel harmony, this i is the `str.lower` of the capital I in a word such as "Işık".
_LOWERED_DOTLESS_I = re.compile("i[^aeiouöüəı]{1,2}ı")


def has_dotless_i(language: str) -> bool:
    """Return whether `language` pairs i with İ, and ı with I."""
    return get_primary_language(language) in _DOTLESS_I_LANGUAGES


def to_upper_case(text: str, language: str) -> str:
    """Return `text`, which is in `language`, in capitals. The result is longer if it has a ß."""
    if has_dotless_i(language):
        text = text.replace("i", "İ")
    return text.upper()


def to_lower_case(text: str, language: str = "") -> str:
    """Return `text`, which is in `language`, in lower case and with the same length."""
    if language and has_dotless_i(language):
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()


def capitalize_first_letter(word: str, language: str) -> str:
    """Return `word`, which is in `language`, with its first character in title case."""
    if word.startswith("i") and has_dotless_i(language) and not _LOWERED_DOTLESS_I.match(word):
        return "İ" + word[1:].removeprefix(COMBINING_DOT_ABOVE)
    return word[:1].title() + word[1:]


def remove_combining_dots(word: str) -> str:
    """Return `word` without the combining dot that `str.lower` leaves after the i of an İ."""
    if COMBINING_DOT_ABOVE not in word:
        return word
    return word.replace("i" + COMBINING_DOT_ABOVE, "i").replace("I" + COMBINING_DOT_ABOVE, "İ")
