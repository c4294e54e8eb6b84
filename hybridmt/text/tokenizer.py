"""Splits raw text into tokens, keeping identifiers, numbers, URLs and formulas intact.

One pattern serves every language, so `os.path.join` is the same token on both sides of a corpus.
Only runs of Chinese or Japanese characters go to a word segmenter.

A surface token has its original case and records whether a space preceded it. A model token is the
lower-case, escaped form that models are trained on.
"""

import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import chain

import regex

from hybridmt.errors import require_extra
from hybridmt.text.characters import normalize_text, remove_invisible_characters
from hybridmt.text.escaping import escape_text
from hybridmt.text.languages import get_primary_language
from hybridmt.text.patterns import compile_lazily, compile_regex_lazily
from hybridmt.text.token_types import UNSPACED_SCRIPT_CLASS, is_spaced_letters

SPACE_MARKER = "\x01"
"""The prefix of a surface token that follows a space. Normalized text never has this character."""

_LETTER = rf"[[\p{{L}}\p{{M}}]--{UNSPACED_SCRIPT_CLASS}]"
_WORD_CHAR = rf"[[\p{{L}}\p{{M}}\p{{N}}_\u200c\u200d]--{UNSPACED_SCRIPT_CLASS}]"
_URL_CHAR = r"[!#-&*-;=?-Z_a-z~]"

_PROCLITIC = rf"{_LETTER}++['’](?={_LETTER})"  # l' in l'eau
_ENCLITIC = rf"(?<={_WORD_CHAR})['’]{_LETTER}++"  # 's in user's
_PROCLITIC_LANGUAGES = frozenset({"ca", "fr", "it"})

# `Tokenizer` replaces CLITIC with the language's clitic pattern.
_TOKEN_TEMPLATE = rf"""
    # URL
    (?:[A-Za-z]{{2,10}}://|www\.) (?:{_URL_CHAR}|\({_URL_CHAR}*+\))+ (?<![.,;:!?])
    # Dotted abbreviation: e.g.
  | (?:{_LETTER}\.){{2,6}} (?!{_WORD_CHAR})
    # Format placeholder: %s %1 {{name}}
  | (?: %(?:\(\w++\))?\.?\d*+[sdrf] | (?<!\d)%\d ) (?!{_WORD_CHAR})
  | \{{{_WORD_CHAR}*+\}}
  | CLITIC
    # Word or literal, with an optional prefix: /etc $HOME --all -1
  | (?: (?<!{_WORD_CHAR}|[-)\]"'%.])
        (?: (?<path_root>[.~]{{0,2}}/) | [$@\#\\.] | (?:--?|\*\*?)(?={_LETTER}) )
      | (?<![^(\[=,:（：，]) [-−+](?=\d)
    )?
    {_WORD_CHAR}++
    # Its continuations: os.path 1,234 close() a[0] Ca(OH)2
    (?: (?: [-.@^=+*\\/] | :: | -> | (?<=\d)[,:](?=\d) | (?<=\b[A-Za-z]):\\ ) {_WORD_CHAR}++
      | \(\) | \[-?{_WORD_CHAR}*+\] | \({_WORD_CHAR}++\)\d{_WORD_CHAR}*+
    )*+
    # Its optional suffix: /etc/ C++ C#
    (?(path_root)/?)
    (?: (?:\+\+|(?<=\b[A-Za-z])\#) (?!{_WORD_CHAR}) )?
    # Chinese or Japanese text
  | (?<unspaced_run>{UNSPACED_SCRIPT_CLASS}[{UNSPACED_SCRIPT_CLASS}\p{{M}}]*+)
    # Operator, repeated symbol, or any other grapheme
  | [-+:<>!=]= | [-=]> | (?<symbol>[-.*<>|=+/:&—…])\g<symbol>*+ | \X
"""
# Words such as and/or, which are not a path.
_SLASH_SEPARATED_WORDS = compile_regex_lazily(rf"(?V1)(?:{_LETTER}|-)+(?:/(?:{_LETTER}|-)+)+")
# Full-width digits and letters, and half-width katakana.
_WIDTH_VARIANTS = compile_lazily("[０-９Ａ-Ｚａ-ｚ\uff61-\uff9f]+")


def load_mecab_parser(output_option: str) -> Callable[[str], str]:
    """Return MeCab's parse function for IPADIC, with an `output_option` such as "-Owakati"."""
    with require_extra("ja"):
        import fugashi
        import ipadic
    tagger = fugashi.GenericTagger(f"{ipadic.MECAB_ARGS} {output_option}")
    parse_text: Callable[[str], str] = tagger.parse
    return parse_text


@cache
def _load_word_segmenter(language: str) -> Callable[[str], list[str]]:
    """Return the function that splits a run of unspaced characters in `language` into words."""
    if language == "ja":
        parse_text = load_mecab_parser("-Owakati")
        return lambda text: parse_text(text).split()
    if language == "zh":
        with require_extra("zh"):
            import rjieba
        # The HMM for unknown words would produce tokens that are in no phrase table.
        return lambda text: rjieba.cut(text, hmm=False)
    return str.split


def get_surface_form(surface_token: str) -> str:
    """Return `surface_token` without its `SPACE_MARKER`."""
    return surface_token.removeprefix(SPACE_MARKER)


@lru_cache(maxsize=1 << 17)
def to_model_token(surface_token: str) -> str:
    """Return `surface_token` in lower case, escaped and without its `SPACE_MARKER`."""
    return escape_text(get_surface_form(surface_token).lower())


class Tokenizer:
    """A reversible tokenizer for raw text in `language`, a code such as "de" or "zh-CN"."""

    def __init__(self, language: str) -> None:
        language = get_primary_language(language)
        self._segment_words = _load_word_segmenter(language)
        clitic_pattern = _PROCLITIC if language in _PROCLITIC_LANGUAGES else _ENCLITIC
        self._token_pattern = compile_regex_lazily(
            _TOKEN_TEMPLATE.replace("CLITIC", clitic_pattern), regex.V1 | regex.VERBOSE
        )
        self._tokenize_chunk = lru_cache(maxsize=1 << 16)(self._tokenize_chunk_uncached)

    def tokenize_line(self, line: str) -> list[str]:
        """Return the surface tokens of `line`; `join_surface_tokens` gives the normalized line."""
        if not line.isascii():
            line = remove_invisible_characters(line)
            line = _WIDTH_VARIANTS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), line)
        return list(chain.from_iterable(map(self._tokenize_chunk, normalize_text(line).split())))

    def _tokenize_chunk_uncached(self, chunk: str) -> tuple[str, ...]:
        """Return the surface tokens of `chunk`, a non-empty string without whitespace."""
        if is_spaced_letters(chunk):
            return (SPACE_MARKER + chunk,)
        # With more than one letter, a word and its period are no abbreviation.
        if len(chunk) > 2 and chunk[-1] in ".,;:" and is_spaced_letters(chunk[:-1]):
            return SPACE_MARKER + chunk[:-1], chunk[-1]
        surface_tokens: list[str] = []
        for match in self._token_pattern.finditer(chunk):
            text = match[0]
            if match["unspaced_run"]:
                surface_tokens += self._segment_words(text)
            elif "/" in text and _SLASH_SEPARATED_WORDS.fullmatch(text):
                surface_tokens += regex.split("(/)", text)
            else:
                surface_tokens.append(text)
        surface_tokens[0] = SPACE_MARKER + surface_tokens[0]
        return tuple(surface_tokens)


def join_surface_tokens(surface_tokens: list[str]) -> str:
    """Concatenate `surface_tokens`, with a space for each `SPACE_MARKER` but a leading one."""
    return "".join(surface_tokens).replace(SPACE_MARKER, " ").lstrip(" ")
