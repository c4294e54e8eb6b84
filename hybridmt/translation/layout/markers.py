"""Recognizes the list marker or the paragraph number at the start of a text."""

import regex

from hybridmt.text.languages import get_primary_language
from hybridmt.text.patterns import compile_regex_lazily

_LABEL = r"(?:\d{1,3}[a-z]?|[A-Za-z]|[ivx]{2,5}|[IVX]{2,5})"
_MARKER = compile_regex_lazily(
    rf"""
    (?: [•◦▪▫■□●○◆◇▶►‣⁃・·※★☆✓✔☐☑①-⒛]
      | (?:[-–—*+]|>{{1,6}}|\#{{1,6}}(?!\ of\b)) (?=\s)
      | \[[ xX]\] (?=\s)
        # Paragraph numbers
      | 【\d{{1,5}}】 | [\[［]\d{{4,5}}[\]］] | \[\d{{1,3}}\] (?=\s++\P{{Ll}})
        # a) (i) （1）
      | \(?{_LABEL}\) (?=[\s\p{{Han}}\p{{Hiragana}}\p{{Katakana}}]|$) | （?{_LABEL}）
        # 2. 1.2. 1、
      | (?<ordinal>\d{{1,3}}\.) (?=\s|\p{{Lo}}) | \d{{1,3}}[．、] (?!\s*+\d)
      | \d{{1,2}}(?:\.\d{{1,2}}){{1,5}}\. (?=\s|$)
        # Section numbers. One with two components may be a decimal, so it needs a title after it.
      | \d{{1,2}}(?:\.\d{{1,2}}){{2,5}} (?=\s++[\p{{Lu}}\p{{Lo}}])
      | [1-9]\d?\.\d{{1,2}} (?=\s++\p{{Lu}}\p{{Ll}}{{3}})
        # A. iv. but not the abbreviations in "z. B." or "E. coli"
      | (?:[A-Za-z]|[ivx]{{2,5}}|[IVX]{{2,5}})\. (?=\s++[\p{{Lu}}\p{{Lo}}](?!\p{{L}}{{0,3}}\.))
    ) \s*+
    """,
    regex.VERBOSE,
)
_FIRST_WORD = compile_regex_lazily(r"^\p{L}*+")

_ORDINAL_PERIOD_LANGUAGES = frozenset("cs da et fi hr hu is lv nb nn no pl sk sl sr tr".split())
"""Languages in which a number and a period before a lower-case word are an ordinal."""
_GERMAN_WORDS_AFTER_ORDINALS = frozenset(
    """januar jänner februar märz april mai juni juli august september oktober november dezember
    auflage ausgabe etage generation geburtstag halbjahr jahrhundert jahrestag klasse liga mal
    obergeschoss ordnung platz preis quartal semester stock weltkrieg und bis oder""".split()
)
"""German capitalizes all nouns, so only the word itself shows that an ordinal precedes it."""


def find_marker_length(text: str, language: str) -> int:
    """Return the length of the marker that starts `text`, with the spaces after it, or 0.

    An ordinal number of `language`, as in German "3. Mai", is not a marker.
    """
    if text[:2].isalpha() and text[0] not in "ivxIVX":
        return 0
    match = _MARKER.match(text)
    if match is None:
        return 0
    if match["ordinal"]:
        next_word = _FIRST_WORD.findall(text[match.end() :])[0]
        if _follows_ordinal(next_word, get_primary_language(language)):
            return 0
    return match.end()


def _follows_ordinal(word: str, language: str) -> bool:
    """Return whether a number and a period before `word` are an ordinal in `language`."""
    if language == "de":
        return word.lower() in _GERMAN_WORDS_AFTER_ORDINALS
    return language in _ORDINAL_PERIOD_LANGUAGES and word.islower()
