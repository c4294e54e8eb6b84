"""Finds emoji, and text in a script that the source language does not use."""

from collections.abc import Iterator
from functools import cached_property

import regex

from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span
from hybridmt.translation.protection.locales import LocaleConventions

# Latin letters, common punctuation and Latin-1 signs need no look-up of the language's scripts.
_COMMON_CHARACTERS = "\x00-¨ª-\xad¯-\u024f\u2000-\u2030"
_NON_LATIN_CHARACTER = compile_lazily(f"[^{_COMMON_CHARACTERS}]")
# Nor do the ideographs and the full-width punctuation of Chinese and Japanese.
_NON_HAN_CHARACTER = compile_lazily(f"[^{_COMMON_CHARACTERS}\u3000-\u3011\u4e00-\u9fff！-～]")
_EMOJI = r"(?:(?=[\p{Extended_Pictographic}\p{Regional_Indicator}]|[0-9#*]\ufe0f?\u20e3)\X)++"


class ForeignTextFinder:
    """Finds text that a translation from `source` into `target` can only copy."""

    def __init__(self, source: LocaleConventions, target: LocaleConventions) -> None:
        self._source = source
        self._target = target

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        scripts = set(self._source.scripts)
        if not scripts:
            return regex.compile(_EMOJI)
        is_target_latin = "Latn" in self._target.scripts and not self._target.has_han_numerals
        if self._source.has_han_numerals or is_target_latin:
            scripts.add("Latn")
        native = "".join(rf"\p{{Script={script}}}" for script in sorted(scripts))
        letter = rf"[\p{{L}}--[{native}\p{{Script=Common}}]]"
        word = rf"{letter}[{letter}\p{{M}}\p{{Lm}}\u200c\u200d]*+"
        # One or two Greek letters are a symbol or a part of one (α, kΩ), not a Greek word.
        greek_symbol = rf"\p{{Greek}}{{1,2}}+(?!{letter})"
        phrase = rf"{word}(?:[ \d,.'’·・、，。-]{{1,8}}+{word})*+"
        return regex.compile(rf"(?={letter})(?!{greek_symbol}){phrase}|{_EMOJI}", regex.V1)

    def find_foreign_text(self, text: str) -> Iterator[Span]:
        """Yield the spans of the emoji and of the runs of foreign words in `text`."""
        trigger = _NON_HAN_CHARACTER if self._source.has_han_numerals else _NON_LATIN_CHARACTER
        if trigger.search(text):
            for match in self._pattern.finditer(text):
                yield Span(*match.span())
