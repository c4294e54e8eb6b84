"""Classification of tokens by their characters."""

from enum import StrEnum
from functools import lru_cache

from hybridmt.text.escaping import unescape_text
from hybridmt.text.patterns import compile_regex_lazily

UNSPACED_SCRIPT_CLASS = r"[\p{Han}\p{Hiragana}\p{Katakana}ー〆ｰﾞﾟ]"
"""A `regex` character class for the scripts that are written without spaces."""

_FIRST_UNSPACED_CHARACTER = "\u2e80"
_UNSPACED_CHARACTER = compile_regex_lazily(UNSPACED_SCRIPT_CLASS)
_WORD = compile_regex_lazily(r"[\p{L}\p{M}\u200c\u200d]+(?:[-'’][\p{L}\p{M}]+)*")
_CLITIC = compile_regex_lazily(r"['’]\p{L}+|\p{L}+['’]")
_ALPHANUMERIC_CHARACTER = compile_regex_lazily(r"[\p{L}\p{N}]")


class TokenType(StrEnum):
    """The orthographic type of a token. The values are stored in model files."""

    WORD = "word"  # letters, possibly joined by hyphens or apostrophes
    UNSPACED = "unspaced"  # a Chinese or Japanese word
    LITERAL = "literal"  # an identifier, number, URL or formula
    CLITIC = "clitic"  # such as 's or l'
    SYMBOL = "symbol"  # no letter or digit


_WORD_TYPES = (TokenType.WORD, TokenType.UNSPACED)


def is_spaced_letters(text: str) -> bool:
    """Return True only if `text` consists of letters of scripts that are written with spaces.

    This fast test for the most common kind of word misses some scripts, such as Hangul.
    """
    return text.isalpha() and (text.isascii() or max(text) < _FIRST_UNSPACED_CHARACTER)


@lru_cache(maxsize=1 << 17)
def classify_token(token: str) -> TokenType:
    """Return the type of `token`, which may be escaped."""
    if is_spaced_letters(token):
        return TokenType.WORD
    text = unescape_text(token)
    if _UNSPACED_CHARACTER.search(text):
        return TokenType.UNSPACED
    if _WORD.fullmatch(text):
        return TokenType.WORD
    if _CLITIC.fullmatch(text):
        return TokenType.CLITIC
    return TokenType.LITERAL if _ALPHANUMERIC_CHARACTER.search(text) else TokenType.SYMBOL


def is_word(token: str) -> bool:
    """Return whether `token` is a word of any script, as opposed to a literal, clitic or symbol."""
    return classify_token(token) in _WORD_TYPES
