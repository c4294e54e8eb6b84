"""Finds the tags, quotes and brackets that enclose a whole text or whole sentences of it."""

import re
from typing import NamedTuple

from hybridmt.text.abbreviations import is_abbreviation
from hybridmt.text.paired_marks import match_marks_in_text
from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span

_END_MARKS = ".!?。！？"
_CONTEXT_CHARACTERS = 24
"""The number of characters on either side of a pair that decide whether it is a sentence."""
_FINAL_PUNCTUATION = compile_lazily(rf"[{_END_MARKS}:;,]{{0,3}}\Z")
_SENTENCE_END = compile_lazily(r"(?:(?<![\w.])(?P<word>\w{2,})[.!?]\s+|[。！？]\s*)\Z")
_SENTENCE_START = compile_lazily(r"\s*+(?P<character>[\w\"“„«»「『(（])")
_MAY_HAVE_ENCLOSURE = compile_lazily(rf"[{_END_MARKS}]\s?[\"”“»«」』)）\]]")
_OPENING_CHARACTERS = frozenset('"“„«»「『(（[【《')
_SINGLE_QUOTED_TEXT = compile_lazily(r"(?:'(?:[^']|(?<=\w)'(?=\w))++'|‘(?:[^‘’]|’(?=\w))++’)")
_OPENING_TAG = compile_lazily(r"<(?P<name>[A-Za-z][\w:-]*+)(?:\s[^<>]*+)?>")
_CODE_ELEMENTS = frozenset("code kbd pre samp script style tt var".split())


class Enclosure(NamedTuple):
    """An opening and a closing delimiter."""

    opener: Span
    closer: Span


def find_enclosures(text: str) -> list[Enclosure]:
    """Return the outermost enclosures of all of `text`, or of whole sentences of it, in order.

    `text` is not empty and has no outer spaces. Punctuation may follow an enclosure of all of it.
    """
    if text[0] == "<" and (element := _find_enclosing_element(text)):
        return [element]
    if text[0] in "'‘":
        match = _SINGLE_QUOTED_TEXT.match(text)
        if match and _FINAL_PUNCTUATION.match(text, match.end()):
            return [_create_enclosure(text, 0, match.end() - 1)]
    if text[0] not in _OPENING_CHARACTERS and not _MAY_HAVE_ENCLOSURE.search(text):
        return []
    enclosures = []
    previous_stop = 0  # of the last enclosure
    outer_stop = 0  # of the last outermost pair
    for opening_index, closing_index in sorted(match_marks_in_text(text).pairs):
        if opening_index < outer_stop:
            continue
        outer_stop = closing_index + 1
        # Lenticular brackets hold a heading, which the text follows without a separator.
        is_whole = opening_index == 0 and (
            text[0] == "【" or _FINAL_PUNCTUATION.match(text, outer_stop)
        )
        if is_whole or (
            _starts_sentence(text, opening_index, previous_stop)
            and _ends_sentence(text, closing_index)
        ):
            enclosures.append(_create_enclosure(text, opening_index, closing_index))
            previous_stop = outer_stop
    return enclosures


def _create_enclosure(text: str, opening_index: int, closing_index: int) -> Enclosure:
    """Return the enclosure of the marks at the two indices, each with the spaces inside it."""
    content = text[opening_index + 1 : closing_index]
    start = closing_index - len(content.lstrip())
    stop = start + len(content.strip())
    return Enclosure(Span(opening_index, start), Span(stop, closing_index + 1))


def _starts_sentence(text: str, opening_index: int, previous_stop: int) -> bool:
    """Return whether a sentence end, or `previous_stop`, precedes `opening_index` of `text`."""
    context_start = max(previous_stop, opening_index - _CONTEXT_CHARACTERS)
    context = text[context_start:opening_index]
    if not context.strip():
        return context_start == previous_stop
    match = _SENTENCE_END.search(context)
    return match is not None and not is_abbreviation(match["word"] or "")


def _ends_sentence(text: str, closing_index: int) -> bool:
    """Return whether the mark at `closing_index` of `text` closes a complete sentence."""
    content_end = text[max(closing_index - _CONTEXT_CHARACTERS, 0) : closing_index].rstrip()
    if not content_end.endswith(tuple(_END_MARKS)) or content_end.endswith(".."):
        return False
    if closing_index + 1 == len(text):
        return True
    match = _SENTENCE_START.match(text, closing_index + 1)
    if match is None:
        return False
    # A Japanese particle continues the sentence, as a lower-case word does.
    return not (match["character"].islower() or "ぁ" <= match[0] <= "ん")


def _find_enclosing_element(text: str) -> Enclosure | None:
    """Return the tags of the HTML element that is all of `text`, unless its content is code."""
    opening_tag = _OPENING_TAG.match(text)
    if opening_tag is None or opening_tag["name"].lower() in _CODE_ELEMENTS:
        return None
    depth = 0
    for tag in re.finditer(rf"<(/?){opening_tag['name']}(?:\s[^<>]*+)?>", text, re.IGNORECASE):
        depth += -1 if tag[1] else 1
        if depth == 0:
            is_whole = _FINAL_PUNCTUATION.match(text, tag.end())
            return Enclosure(Span(*opening_tag.span()), Span(*tag.span())) if is_whole else None
    return None
