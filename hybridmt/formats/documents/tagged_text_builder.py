"""Builds `TaggedText` from text and inline markup, and decides where the markup separates words."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import regex

from hybridmt.formats.documents.protocol import (
    TAG_PLACEHOLDER_PATTERN,
    InlineTag,
    TaggedText,
    generate_placeholders,
    iterate_tags,
)
from hybridmt.text.token_types import UNSPACED_SCRIPT_CLASS

_CONTEXT_CHARACTERS = 40
"""How much text on each side of a tag is examined."""

_SPECIAL_WHITESPACE_PATTERN = re.compile(r"[\n\xa0\u2007\u202f]|  ")
_PRESERVED_BREAK_PATTERN = re.compile(r"\n| {3,}")
_LINE_END_PATTERN = re.compile(r"(?<![ \t])[ \t]*+\n\s*+")

_ALPHANUMERIC = rf"[[\p{{L}}\p{{N}}]--{UNSPACED_SCRIPT_CLASS}]"
_ALPHANUMERIC_PATTERN = regex.compile(rf"(?V1){_ALPHANUMERIC}")
_SENTENCE_END_PATTERN = re.compile(r"[.!?。！？]\W*$")
_UNSPACED_SENTENCE_END_PATTERN = regex.compile(r"(?r)\p{Ll}{2}[.!?][)\"”“’»]?")
_SENTENCE_START_PATTERN = regex.compile(r"\p{Lu}\p{Ll}*[\s:!]")
_WORD_END_PATTERN = regex.compile(rf"(?V1){_ALPHANUMERIC}|[.,;:!?)\]•–—-]")
_FULL_WIDTH_SENTENCE_ENDS = ("。", "！", "？")


def has_special_whitespace(text: str) -> bool:
    """Return whether `text` has whitespace whose treatment depends on `xml:space`."""
    return bool(_SPECIAL_WHITESPACE_PATTERN.search(text))


class CodeRole(Enum):
    """What an inline element without translatable content does to the text around it."""

    BREAK = auto()  # ends a line or a column
    SPACE = auto()  # separates two words
    FORMATTING = auto()  # has no width
    STANDALONE = auto()  # a placeholder code that may be a variable or a separator
    OBJECT = auto()  # protected text, an entity or an element of another vocabulary


class _OpenTag(NamedTuple):
    tag_id: int
    start: int
    keeps_order: bool
    starts_sentence: bool
    siblings: list[InlineTag]


class TaggedTextBuilder:
    """Receives the pieces of `full_text` in order, and the markup between them.

    With `preserves_spaces`, a line feed or a column gap is a break. Otherwise, a line feed that
    only wraps a sentence becomes a space.
    """

    def __init__(self, full_text: str, preserves_spaces: bool) -> None:
        self._full_text = full_text
        self._preserves_spaces = preserves_spaces
        self._input_offset = 0  # The length of the pieces of `full_text` received so far.
        self._pieces: list[str] = []
        self._length = 0
        self._stripped_length = 0  # The length of the text without trailing whitespace.
        self._ending = ""  # The last characters of the text.
        self._breaks = [0]
        self._tags: list[InlineTag] = []
        self._open_tags: list[_OpenTag] = []
        self._placeholders: Iterator[str] | None = None

    def append_text(self, text: str) -> None:
        """Append `text`, the next piece of `full_text`."""
        input_offset = self._input_offset
        self._input_offset += len(text)
        if self._preserves_spaces:
            matches = _PRESERVED_BREAK_PATTERN.finditer(text)
            self._breaks += [self._length + match.start() for match in matches]
        elif "\n" in text:
            text = _LINE_END_PATTERN.sub(
                lambda match: " " if self._is_line_wrap(match, input_offset) else match[0], text
            )
        self._append_piece(text)

    def open_tag(self, tag_id: int, keeps_order: bool) -> None:
        """Start a paired tag, which has the `InlineTag` fields `tag_id` and `keeps_order`."""
        if self._follows_unspaced_sentence() and _SENTENCE_START_PATTERN.match(self._peek_text()):
            self.add_break()
        starts_sentence = self._stripped_length <= self._breaks[-1]
        self._open_tags.append(
            _OpenTag(tag_id, self._length, keeps_order, starts_sentence, self._tags)
        )
        self._tags = []

    def close_tag(self) -> None:
        """End the innermost open tag, and add a break if it encloses whole sentences."""
        tag_id, start, keeps_order, starts_sentence, siblings = self._open_tags.pop()
        siblings.append(
            InlineTag(tag_id, start, self._length, True, self._tags, keeps_order=keeps_order)
        )
        self._tags = siblings
        next_text = self._peek_text()
        if not next_text or start == self._length:
            return
        if starts_sentence and _SENTENCE_END_PATTERN.search(self._ending[start - self._length :]):
            if not next_text.lstrip()[:1].islower():
                self.add_break()
        elif next_text[0].isupper() and self._follows_unspaced_sentence():
            self.add_break()

    def append_code(self, tag_id: int, role: CodeRole, keeps_order: bool, has_tail: bool) -> None:
        """Append an unpaired tag with `role`, and the `InlineTag` fields `tag_id`, `keeps_order`.

        `has_tail` is whether text follows the tag directly, with no other tag in between.
        """
        start = self._length
        previous_character = self._ending[-1:]
        next_character = self._peek_text()[:1]
        if role is CodeRole.STANDALONE and self._breaks[-1] < start:
            role = _infer_separator(previous_character, next_character) or role
        placeholder = ""
        if role is CodeRole.BREAK:
            self.add_break()
        elif role is CodeRole.SPACE:
            if previous_character.strip() and next_character.strip():
                placeholder = " "
        elif next_character.isupper() and self._follows_unspaced_sentence():
            self.add_break()
        elif role is not CodeRole.FORMATTING and _is_word_position(
            previous_character, next_character if has_tail else ""
        ):
            self._placeholders = self._placeholders or generate_placeholders(self._full_text)
            placeholder = next(self._placeholders)
        self._append_piece(placeholder)
        self._tags.append(
            InlineTag(tag_id, start, self._length, placeholder=placeholder, keeps_order=keeps_order)
        )

    def add_break(self) -> None:
        """End the current sentence."""
        self._breaks.append(self._length)

    def build_text(self, line_number: int) -> TaggedText:
        """Return the text with its tags, as a segment that starts on `line_number`."""
        return TaggedText(
            "".join(self._pieces),
            self._tags,
            self._breaks,
            line_number,
            preserves_spaces=self._preserves_spaces,
        )

    def _append_piece(self, text: str) -> None:
        if stripped_text := text.rstrip():
            self._stripped_length = self._length + len(stripped_text)
        self._pieces.append(text)
        self._length += len(text)
        self._ending = (self._ending + text)[-_CONTEXT_CHARACTERS:]

    def _peek_text(self) -> str:
        """Return the beginning of the text that is still to be appended."""
        return self._full_text[self._input_offset : self._input_offset + _CONTEXT_CHARACTERS]

    def _follows_unspaced_sentence(self) -> bool:
        """Return whether the text so far ends with a sentence, and no space after it."""
        return bool(_UNSPACED_SENTENCE_END_PATTERN.match(self._ending))

    def _is_line_wrap(self, line_end: re.Match[str], input_offset: int) -> bool:
        """Return whether `line_end`, in the piece at `input_offset`, lies within a sentence.

        A short line before an unindented capital is taken to be a line of its own.
        """
        start, stop = input_offset + line_end.start(), input_offset + line_end.end()
        previous_line = self._full_text[max(start - _CONTEXT_CHARACTERS, 0) : start]
        previous_line = previous_line.rpartition("\n")[2]
        next_character = self._full_text[stop : stop + 1]
        if not (previous_line.strip() and next_character.strip()) or line_end[0].count("\n") > 1:
            return False
        if next_character.islower():
            return True
        if _SENTENCE_END_PATTERN.search(previous_line):
            return False
        return not line_end[0].endswith("\n") or len(previous_line) == _CONTEXT_CHARACTERS


def _infer_separator(previous_character: str, next_character: str) -> CodeRole | None:
    """Return how a code of unknown meaning separates the two characters, if it is between words."""
    if not (
        _WORD_END_PATTERN.match(previous_character) and _ALPHANUMERIC_PATTERN.match(next_character)
    ):
        return None
    if next_character.isupper() and not previous_character.isupper() and previous_character != ",":
        return CodeRole.BREAK
    return None if previous_character in "–—-" else CodeRole.SPACE


def _is_word_position(previous_character: str, next_character: str) -> bool:
    """Return whether a code between the two characters acts as a word, such as a variable.

    It is adjacent to text, but not to a letter or digit of a script that separates words by spaces.
    """
    neighbors = previous_character + next_character
    if _ALPHANUMERIC_PATTERN.search(neighbors):
        return False
    return len(neighbors) == 2 or neighbors.isspace()


def to_plain_text(content: TaggedText) -> str:
    """Return the text of `content` without placeholders, with one space for each gap or break."""
    text = content.text
    if not content.tags:
        return " ".join(text.split())
    offsets = sorted({0, *content.breaks, len(text)})
    pieces = [text[start:stop] for start, stop in pairwise(offsets)]
    text = "".join(
        piece if piece.endswith(_FULL_WIDTH_SENTENCE_ENDS) else piece + " " for piece in pieces
    )
    if placeholders := {tag.placeholder for tag in iterate_tags(content.tags) if tag.placeholder}:
        text = TAG_PLACEHOLDER_PATTERN.sub(
            lambda match: " " if match[0] in placeholders else match[0], text
        )
    return " ".join(text.split())
