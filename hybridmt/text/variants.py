"""Spelling variants and readings of words, and a match key that is independent of tokenization."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from hybridmt.text.characters import normalize_text
from hybridmt.text.escaping import escape_text, unescape_text
from hybridmt.text.patterns import compile_regex_lazily
from hybridmt.text.token_types import UNSPACED_SCRIPT_CLASS, TokenType, classify_token
from hybridmt.text.tokenizer import load_mecab_parser

# The names of OpenCC's conversions.
TO_SIMPLIFIED = "t2s"
TO_TRADITIONAL = "s2t"

_SPACED_ALPHANUMERIC = rf"[[\p{{L}}\p{{N}}]--{UNSPACED_SCRIPT_CLASS}]"
_OPTIONAL_SPACE = compile_regex_lazily(
    rf"(?V1)(?<!{_SPACED_ALPHANUMERIC}) | (?!{_SPACED_ALPHANUMERIC})"
)
_HAN_CHARACTER = compile_regex_lazily(r"\p{Han}")
_KANA_CHARACTER = compile_regex_lazily(r"[\p{Hiragana}\p{Katakana}]")
_KATAKANA_WORD = compile_regex_lazily(r"[\p{Katakana}ー]+")
_LONG_VOWEL_MARK = "ー"
_HIRAGANA_TO_KATAKANA = {
    code_point: code_point + ord("ァ") - ord("ぁ") for code_point in range(ord("ぁ"), ord("ゖ") + 1)
}
_SUFFIXES = ("", "e", "s", "n", "en", "es", "er", "em", "t", "te", "ten", "ed", "ing", "a", "o")
_MIN_STEM_CHARACTERS = 4


def make_match_key(text: str) -> str:
    """Return a key for `text` that ignores case, character width, escaping and tokenization.

    A space is kept only between two letters or digits of scripts that are written with spaces.
    """
    folded_text = unicodedata.normalize("NFKC", normalize_text(unescape_text(text))).lower()
    return escape_text(_OPTIONAL_SPACE.sub("", " ".join(folded_text.split())))


def has_kana(word: str) -> bool:
    """Return whether `word` contains hiragana or katakana."""
    return bool(_KANA_CHARACTER.search(word))


def is_katakana(word: str) -> bool:
    """Return whether `word` consists of katakana and long vowel marks."""
    return bool(_KATAKANA_WORD.fullmatch(word))


@cache
def _load_chinese_converter(conversion: str) -> Callable[[str], str]:
    from opencc import OpenCC

    convert_script: Callable[[str], str] = OpenCC(conversion).convert
    return convert_script


def generate_orthographic_variants(word: str, chinese_conversions: Sequence[str]) -> Iterator[str]:
    """Yield other spellings of `word`, possibly with duplicates and with `word` itself.

    They differ in character width, in case, in a final katakana long vowel mark, or by one of
    `chinese_conversions`: `TO_SIMPLIFIED` and `TO_TRADITIONAL`.
    """
    normalized_word = unicodedata.normalize("NFKC", word)
    yield normalized_word
    yield normalized_word.lower()
    yield normalized_word.capitalize()
    yield normalized_word.upper()
    if chinese_conversions and _HAN_CHARACTER.search(word):
        for conversion in chinese_conversions:
            yield _load_chinese_converter(conversion)(normalized_word)
    if is_katakana(normalized_word):
        if normalized_word.endswith(_LONG_VOWEL_MARK):
            yield normalized_word.removesuffix(_LONG_VOWEL_MARK)
        else:
            yield normalized_word + _LONG_VOWEL_MARK


def generate_morphological_variants(word: str) -> Iterator[str]:
    """Yield likely synonyms of `word`: its two Han characters reversed, or other inflections."""
    if len(word) == 2 and len(_HAN_CHARACTER.findall(word)) == 2:
        yield word[::-1]
    elif classify_token(word) is TokenType.WORD:
        for suffix in _SUFFIXES:
            stem = word.removesuffix(suffix)
            if word.endswith(suffix) and len(stem) >= _MIN_STEM_CHARACTERS:
                yield from (stem + new_suffix for new_suffix in _SUFFIXES if new_suffix != suffix)


@cache
def _load_reading_parser() -> Callable[[str], str]:
    return load_mecab_parser("-Oyomi")


def get_katakana_reading(word: str) -> str | None:
    """Return the katakana reading of the Japanese `word`, or None if MeCab lacks any part of it."""
    reading = word if is_katakana(word) else _load_reading_parser()(word).strip()
    reading = reading.translate(_HIRAGANA_TO_KATAKANA)
    return reading if is_katakana(reading) else None


def romanize_katakana(katakana: str) -> str:
    """Romanize `katakana` by concatenating the syllables in its Unicode character names.

    The result is approximate, but sufficient to distinguish a transliteration from a translation.
    """
    names = (unicodedata.name(character, "") for character in katakana)
    return "".join(name.rpartition(" ")[2].lower() for name in names if "LETTER" in name)
