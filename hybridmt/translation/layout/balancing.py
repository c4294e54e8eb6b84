"""Repairs the unmatched quotes and brackets of a translation whose source has none."""

import re

from hybridmt.terms.types import Origin
from hybridmt.text.paired_marks import (
    CLOSERS_BY_OPENER,
    MARK_PATTERN,
    OPENERS_BY_CLOSER,
    QUOTES,
    match_marks_in_text,
)
from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span, mask_spans
from hybridmt.translation.concatenation import replace_target_text
from hybridmt.translation.results import Translation

_EXACT_ORIGINS = (Origin.GLOSSARY, Origin.COPY)
_MAX_REPAIR_COUNT = 8
_MAX_PAIR_COUNT = 64
_WORD = compile_lazily(r"\S+")
_TRAILING_PUNCTUATION = ".,;:!?。，；：！？ "
_CLAUSE_BOUNDARY = compile_lazily(r"[，。；：！？]|" + f"[{re.escape(''.join(OPENERS_BY_CLOSER))}]")


def balance_marks(translation: Translation) -> Translation:
    """Return `translation` without unmatched quotes and brackets, if its source is balanced.

    Two unmatched quotes become a pair. Another unmatched mark gets a counterpart if the output
    has fewer pairs of its kind than the source, and the position is known; otherwise it is deleted.
    A mark inside a glossary term or copied text, such as a tag, takes no part.
    """
    if not MARK_PATTERN.search(translation.translation):
        return translation
    for _ in range(_MAX_REPAIR_COUNT):
        output = translation.translation
        exact_terms = [term for term in translation.terms if term.origin in _EXACT_ORIGINS]
        pairs, unmatched = match_marks_in_text(
            mask_spans(output, (term.target_span for term in exact_terms), "x")
        )
        if not unmatched:
            break
        source_pairs, source_unmatched = match_marks_in_text(
            mask_spans(translation.source, (term.source_span for term in exact_terms), "x")
        )
        if source_unmatched:
            break
        index = unmatched[0]
        is_quote = output[index] in QUOTES
        contents = _list_contents(translation.source, source_pairs, is_quote)
        output_contents = _list_contents(output, pairs, is_quote)
        missing_contents = [content for content in contents if content not in output_contents]
        edit = _pair_quotes(output, unmatched)
        if edit is None and len(output_contents) < len(contents):
            complete_pair = _enclose_copied_content if output[index] == '"' else _add_counterpart
            edit = complete_pair(output, index, missing_contents or contents)
        translation = replace_target_text(translation, *(edit or _delete_mark(output, index)))
    return translation


def _list_contents(text: str, pairs: list[tuple[int, int]], is_quote: bool) -> list[str]:
    """Return the content of the last `pairs` of `text` that are quotes, or else brackets."""
    selected_pairs = [pair for pair in pairs if (text[pair[0]] in QUOTES) == is_quote]
    return [text[start + 1 : stop] for start, stop in selected_pairs[-_MAX_PAIR_COUNT:]]


def _pair_quotes(output: str, unmatched: list[int]) -> tuple[Span, str] | None:
    """Return the edit that makes the second of the `unmatched` marks close the first quote."""
    if len(unmatched) < 2:
        return None
    first_index, second_index = unmatched[:2]
    opener = output[first_index]
    mark = output[second_index]
    if opener not in QUOTES or mark not in QUOTES or not _is_opening(output, first_index):
        return None
    if mark in CLOSERS_BY_OPENER[opener] or _is_opening(output, second_index):
        return None
    return Span(second_index, second_index + 1), CLOSERS_BY_OPENER[opener][0]


def _is_opening(output: str, index: int) -> bool:
    """Return whether the mark at `index` of `output` opens. Spacing decides an ambiguous quote."""
    mark = output[index]
    if mark not in CLOSERS_BY_OPENER or not OPENERS_BY_CLOSER[mark]:
        return mark in CLOSERS_BY_OPENER
    next_character = output[index + 1 : index + 2]
    return next_character not in _TRAILING_PUNCTUATION + ")"


def _enclose_copied_content(
    output: str, index: int, contents: list[str]
) -> tuple[Span, str] | None:
    """Return the edit that quotes one of `contents` next to the straight quote at `index`, if any.

    The spacing of an unmatched straight quote is a guess, and does not show whether it opens.
    """
    left_context = output[:index].removesuffix(" ")
    for content in filter(None, contents):
        if output.startswith(content, index + 1):
            return Span(index, index + 1 + len(content)), f'"{content}"'
        if left_context.endswith(content):
            space = " " if output[index + 1 : index + 2].isalnum() else ""
            return Span(len(left_context) - len(content), index + 1), f'"{content}"{space}'
    return None


def _add_counterpart(output: str, index: int, contents: list[str]) -> tuple[Span, str] | None:
    """Return the edit that completes the mark at `index` of `output`, or None if it is empty.

    The pair encloses one of the source's `contents` if that is next to the mark, and otherwise as
    many words as the first of them, up to the nearest other mark.
    """
    mark = output[index]
    word_count = max(len(contents[0].split()), 1)
    if _is_opening(output, index):
        context = _CLAUSE_BOUNDARY.split(output[index + 1 :], maxsplit=1)[0]
        lengths = [len(content) for content in contents if context.startswith(content)]
        stops = [word.end() for word in _WORD.finditer(context)][:word_count]
        words = context[: max(stops, default=0)].rstrip(_TRAILING_PUNCTUATION)
        length = max(lengths, default=len(words))
        position = index + 1 + length
        counterpart = CLOSERS_BY_OPENER[mark][0]
    else:
        context = _CLAUSE_BOUNDARY.split(output[:index])[-1]
        lengths = [len(content) for content in contents if context.endswith(content)]
        starts = [word.start() for word in _WORD.finditer(context)][-word_count:]
        length = max(lengths, default=len(context) - min(starts, default=len(context)))
        position = index - length
        counterpart = OPENERS_BY_CLOSER[mark][0]
    return (Span(position, position), counterpart) if length else None


def _delete_mark(output: str, index: int) -> tuple[Span, str]:
    """Return the edit that deletes the mark at `index` of `output`, and a space that it leaves."""
    previous_character = output[index - 1 : index]
    next_character = output[index + 1 : index + 2]
    if previous_character == " " and next_character in _TRAILING_PUNCTUATION:
        return Span(index - 1, index + 1), ""
    if not previous_character and next_character == " ":
        return Span(index, index + 2), ""
    return Span(index, index + 1), ""
