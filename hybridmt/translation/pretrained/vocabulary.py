"""Finds the text that a pretrained network's vocabulary cannot spell, and stand-ins for it."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import count

import regex

from hybridmt.nmt.pretrained_engine import BaseTokenizer
from hybridmt.text.spans import Span
from hybridmt.text.token_types import UNSPACED_SCRIPT_CLASS

_MAX_CACHED_TEXTS = 1 << 16
_MAX_WORD_CHARACTERS = 80
"""A network would garble a longer word, so it is copied."""
_UNIT = regex.compile(rf"(?:(?!{UNSPACED_SCRIPT_CLASS})[\p{{L}}\p{{M}}\p{{N}}])+|\S")
"""A word, or else one character."""
_MEANINGFUL_DECOMPOSITION_TAGS = ("<super>", "<sub>", "<fraction>", "<circle>", "<font>")
"""A tokenizer's Unicode normalization changes the meaning of such characters, as in "r²"."""
_STAND_IN_LETTERS = "XQZYWKJ"
_FIRST_STAND_IN_NUMBER = 11
_FIRST_NUMERIC_STAND_IN = 431
_CONTEXT = "("


class BaseVocabulary:
    """Cached queries about which text `tokenizer` can encode, and in which tokens."""

    def __init__(self, tokenizer: BaseTokenizer) -> None:
        self.tokenizer = tokenizer
        self.encode_phrase = lru_cache(_MAX_CACHED_TEXTS)(tokenizer.encode_target)
        self._is_known_character = lru_cache(_MAX_CACHED_TEXTS)(self._is_known_uncached)

    def can_generate(self, text: str) -> bool:
        """Return whether the network can output exactly `text`."""
        token_ids = self.encode_phrase(text)
        if len(text) > _MAX_WORD_CHARACTERS and " " not in text:
            return False
        is_text = self.tokenizer.special_ids.isdisjoint(token_ids)
        return is_text and self.tokenizer.decode_target(token_ids) == text

    def list_encodings(self, text: str) -> list[list[int]]:
        """Return the token ids of `text` after a space, and those of `text` after punctuation."""
        encodings = [self.encode_phrase(text)]
        context_ids = self.encode_phrase(_CONTEXT)
        attached_ids = self.encode_phrase(_CONTEXT + text)
        if attached_ids[: len(context_ids)] == context_ids:
            encodings.append(attached_ids[len(context_ids) :])
        return encodings

    def is_lower_case_word(self, word: str) -> bool:
        """Return whether the target `word` is usually in lower case.

        A vocabulary spells a commoner form with fewer tokens, and lists commoner tokens first.
        """
        lower_ids, title_ids = map(self.encode_phrase, (word.lower(), word.capitalize()))
        return (len(lower_ids), lower_ids) < (len(title_ids), title_ids)

    def is_source_word(self, word: str) -> bool:
        """Return whether the source `word` is common enough to be one token in lower case."""
        return len(self.tokenizer.encode_source(word.lower())) == 1

    def find_unreadable_spans(self, text: str) -> list[Span]:
        """Return the maximal spans of the source `text` whose words or symbols would be lost."""
        spans: list[Span] = []
        for unit in _UNIT.finditer(text):
            if len(unit[0]) <= _MAX_WORD_CHARACTERS and all(map(self._is_known_character, unit[0])):
                continue
            is_adjacent = spans and spans[-1].stop == unit.start()
            spans.append(Span(spans.pop().start if is_adjacent else unit.start(), unit.end()))
        return spans

    def _is_known_uncached(self, character: str) -> bool:
        if unicodedata.decomposition(character).startswith(_MEANINGFUL_DECOMPOSITION_TAGS):
            return self.can_generate(character)
        return self.tokenizer.special_ids.isdisjoint(self.tokenizer.encode_source(character))


def generate_stand_ins(text: str) -> Iterator[str]:
    """Yield codes, such as X11, that `text` lacks. A network copies one as it does a name."""
    letters = (letter for letter in _STAND_IN_LETTERS if not re.search(rf"(?i){letter}\d\d", text))
    letter = next(letters, _STAND_IN_LETTERS[0])
    codes = (f"{letter}{number}" for number in count(_FIRST_STAND_IN_NUMBER))
    return (code for code in codes if code not in text)


def generate_numeric_stand_ins(text: str) -> Iterator[str]:
    """Yield numbers that `text` lacks, to stand in for the placeholders of counts."""
    numbers = map(str, count(_FIRST_NUMERIC_STAND_IN))
    return (number for number in numbers if number not in text)


def replace_spans(text: str, replacements: list[tuple[Span, str]]) -> str:
    """Return `text` with the sorted `replacements`, each kept apart from an adjacent word."""
    pieces = []
    position = 0
    for (start, stop), replacement in replacements:
        pieces.append(text[position:start])
        is_changed = replacement != text[start:stop]
        left_context = "".join(pieces[-2:])[-1:]
        left_space = " " if is_changed and left_context.isalnum() else ""
        right_space = " " if is_changed and text[stop : stop + 1].isalnum() else ""
        pieces.append(left_space + replacement + right_space)
        position = stop
    return "".join(pieces) + text[position:]
