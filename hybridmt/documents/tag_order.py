"""Keeps the tags that a format forbids to reorder in their order, by translating smaller chunks.

Swapping such tags in a finished translation would put each variable in the role of another.
"""

from dataclasses import replace
from itertools import pairwise

import regex

from hybridmt.formats.documents.protocol import TaggedText, iterate_tags

_CLAUSE_END_PATTERN = regex.compile(r"[,;:.!?](?=\s)|[，、；：。]")
_FUNCTION_WORDS_PATTERN = regex.compile(r"(?r)(?:\s\w{1,3}){0,2}\s*")
"""The short words before a variable, typically a preposition and an article, stay in its chunk."""


def has_valid_tag_order(source: TaggedText, target: TaggedText) -> bool:
    """Return whether the tags with `keeps_order` have the order of `source` in `target`.

    No other tag may come between two that were adjacent.
    """
    source_tags = list(iterate_tags(source.tags))
    ordered_ids = [tag.tag_id for tag in source_tags if tag.keeps_order]
    if len(ordered_ids) < 2:
        return True
    target_tags = list(iterate_tags(target.tags))
    if ordered_ids != [tag.tag_id for tag in target_tags if tag.keeps_order]:
        return False
    adjacent_ids = set(pairwise(tag.tag_id for tag in target_tags))
    return all(
        (first.tag_id, second.tag_id) in adjacent_ids
        for first, second in pairwise(source_tags)
        if first.keeps_order and second.keeps_order
    )


def separate_tags(source: TaggedText) -> TaggedText:
    """Return `source` with a break between any two tags, so that no translation reorders them."""
    breaks = list(source.breaks)
    for first, second in pairwise(iterate_tags(source.tags)):
        start = first.start if first.children else first.stop
        gap = source.text[start : second.start]
        clause_ends = [match.end() for match in _CLAUSE_END_PATTERN.finditer(gap)]
        function_words = _FUNCTION_WORDS_PATTERN.match(gap)
        assert function_words is not None
        offset = clause_ends[-1] if clause_ends else function_words.start()
        breaks.append(start + offset)
    return replace(source, breaks=sorted(breaks))
