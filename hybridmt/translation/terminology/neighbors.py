"""Finds the words beside a term, and edits words without losing the spans of terms."""

import re

from rapidfuzz.distance import Prefix

from hybridmt.text.spans import Span
from hybridmt.translation.concatenation import replace_target_text
from hybridmt.translation.protocol import TextConstraint
from hybridmt.translation.results import Translation

IndexedConstraint = tuple[int, TextConstraint]
"""The index of a report among the terms of a translation, and the constraint that it satisfies."""

_WORD = r"(?P<word>[^\W\d_]++(?:-[^\W\d_]++)*+)"
_PREVIOUS_WORD = re.compile(rf"(?<![^\s(]){_WORD}(?P<separator>[ -])\Z")
_NEXT_WORD = re.compile(rf"(?P<separator>[ -]){_WORD}(?![\w/]|\.\w)")
_WORD_BEGINNING = re.compile(r"(?<![\w-])[\w-]*+\Z")
_WORD_END = re.compile(r"[\w-]*+")
_MAX_CONTEXT_CHARACTERS = 64


def search_before(pattern: re.Pattern[str], text: str, offset: int) -> re.Match[str] | None:
    """Return the match of `pattern`, which is anchored at its end, in `text` before `offset`."""
    return pattern.search(text, max(offset - _MAX_CONTEXT_CHARACTERS, 0), offset)


def match_previous_word(text: str, offset: int) -> re.Match[str] | None:
    """Return the groups "word" and "separator", a space or a hyphen, before `offset` of `text`."""
    return search_before(_PREVIOUS_WORD, text, offset)


def match_next_word(text: str, offset: int) -> re.Match[str] | None:
    """Return the groups "separator", a space or a hyphen, and "word" at `offset` of `text`."""
    return _NEXT_WORD.match(text, offset)


def extend_to_words(text: str, span: Span) -> Span:
    """Return `span` of `text`, extended over the compounds that it starts or ends in."""
    beginning = search_before(_WORD_BEGINNING, text, span.start)
    end = _WORD_END.match(text, span.stop)
    return Span(beginning.start() if beginning else span.start, end.end() if end else span.stop)


def replace_ending(translation: Translation, span: Span, text: str) -> Translation:
    """Replace `span` of the output by `text`. Terms in their common prefix keep their spans."""
    written = translation.translation[slice(*span)]
    kept_length = max(min(Prefix.similarity(written, text), len(written) - 1), 0)
    return replace_target_text(
        translation, Span(span.start + kept_length, span.stop), text[kept_length:]
    )
