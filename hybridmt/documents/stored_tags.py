"""Gives a stored translation the inline tags of a document's segment, where the memory has them."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel

from hybridmt.documents.chunks import find_chunk_spans
from hybridmt.formats.documents.protocol import InlineTag, TaggedText, iterate_tags
from hybridmt.memory.entries import extract_line, split_at_breaks
from hybridmt.memory.words import locate_words, normalize_source
from hybridmt.text.spans import Span
from hybridmt.translation.memory.matcher import (
    MAX_INEXACT_SIMILARITY,
    StoredTranslation,
    replace_source,
)
from hybridmt.translation.results import MatchKind, Translation

StoredTarget = tuple[Translation, TaggedText | None]
"""A stored translation, and its form with tags if the memory gives their positions."""


class _Edit(NamedTuple):
    """The `text` that replaces `span` of a stored target."""

    span: Span
    text: str


def find_stored_targets(
    find_stored_translations: Callable[[Sequence[str]], Sequence[StoredTranslation | None]],
    texts: Sequence[TaggedText],
) -> list[StoredTarget | None]:
    """Return the exact or adapted match of each of `texts` that has tags, and None for the others.

    `find_stored_translations` looks up their plain text.
    """
    lines = [extract_line(text) if text.tags else "" for text in texts]
    return [
        stored and _create_target(text, stored)
        for text, stored in zip(texts, find_stored_translations(lines), strict=True)
    ]


def _create_target(source: TaggedText, stored: StoredTranslation) -> StoredTarget | None:
    """Return `stored` as the translation of `source`.

    Returns None if the tags would have to be projected, but `source` has breaks or tags that keep
    their order, which the stored wording may not allow for.
    """
    translation, entry = stored
    target = None
    if entry.tagged_texts:
        target = _transfer_tags(source, *entry.tagged_texts, translation.translation)
    has_ordered_tags = any(tag.keeps_order for tag in iterate_tags(source.tags))
    if target is None and (has_ordered_tags or len(find_chunk_spans(source)) != 1):
        return None
    assert translation.match is not None
    if target and (translation.match.source, translation.translation) == (
        normalize_source(translation.source),
        entry.target,
    ):
        match = replace(translation.match, kind=MatchKind.EXACT, similarity=1.0)
    else:
        similarity = min(translation.match.similarity, MAX_INEXACT_SIMILARITY)
        match = replace(translation.match, kind=MatchKind.ADAPTED, similarity=similarity)
    return replace_source(replace(translation, match=match), source.text.strip()), target


def _transfer_tags(
    source: TaggedText, stored_source: TaggedText, stored_target: TaggedText, translation: str
) -> TaggedText | None:
    """Return `translation`, which is `stored_target` or adapted from it, with the tags of `source`.

    Returns None unless `stored_source` has tags at the same words, and `stored_target` has each of
    those once, nested in the same way. Its other tags are dropped.
    """
    if _describe_tags(source) != _describe_tags(stored_source):
        return None
    stored_tags = list(iterate_tags(stored_source.tags))
    tags = dict(zip((tag.tag_id for tag in stored_tags), iterate_tags(source.tags), strict=True))
    edits = sorted(
        [
            *_list_edits(stored_target, translation),
            *_list_margin_edits(source.text, stored_target.text),
        ]
    )
    if any(first.span.stop > second.span.start for first, second in pairwise(edits)):
        return None
    text = stored_target.text
    for (start, stop), new_text in reversed(edits):
        text = text[:start] + new_text + text[stop:]

    def move_offset(offset: int) -> int:
        return offset + sum(
            len(new_text) - (stop - start)
            for (start, stop), new_text in edits
            if stop <= offset and (start < stop or stop < offset)
        )

    def move_tags(target_tags: Sequence[InlineTag]) -> list[InlineTag]:
        moved_tags = []
        for tag in target_tags:
            children = move_tags(tag.children)
            if tag.tag_id in tags:
                start, stop = move_offset(tag.start), move_offset(tag.stop)
                if not (tag.is_paired or tags[tag.tag_id].is_space):
                    stop = start
                children = [replace(tags[tag.tag_id], start=start, stop=stop, children=children)]
            moved_tags += children
        return moved_tags

    for tag in iterate_tags(stored_target.tags):
        if any(
            start < offset < stop for (start, stop), _ in edits for offset in (tag.start, tag.stop)
        ):
            return None
    target = TaggedText(text, move_tags(stored_target.tags), line_number=source.line_number)
    return target if _describe_nesting(target.tags) == _describe_nesting(source.tags) else None


def _locate_tagged_words(text: TaggedText) -> list[Span]:
    """Return the spans of the words of `text`, other than placeholders. None crosses a break."""
    return [
        span.shift_by(offset)
        for offset, piece in split_at_breaks(text)
        for span in locate_words(piece)
    ]


def _describe_tags(text: TaggedText) -> list[tuple[object, ...]]:
    """Return the kind of each tag of `text` and its position, in words and characters of a word."""
    words = _locate_tagged_words(text)
    stops = [span.stop for span in words]

    def locate_offset(offset: int) -> tuple[int, int]:
        index = bisect_right(stops, offset)
        return index, max(offset - words[index].start, 0) if index < len(words) else 0

    return [
        (tag.is_paired, len(tag.children), locate_offset(tag.start), locate_offset(tag.stop))
        for tag in iterate_tags(text.tags)
    ]


def _describe_nesting(tags: Sequence[InlineTag]) -> list[object]:
    """Return the tree of `tags` without their order, and the order of those that keep it."""
    tree = [(tag.tag_id, tag.is_paired, _describe_nesting(tag.children)) for tag in tags]
    ordered_ids = [tag.tag_id for tag in iterate_tags(tags) if tag.keeps_order]
    return [sorted(tree, key=lambda node: node[0]), ordered_ids]


def _list_edits(stored_target: TaggedText, translation: str) -> list[_Edit]:
    """Return the edits that turn the words of `stored_target` into those of `translation`.

    They also remove its placeholders.
    """
    text = stored_target.text
    old_spans, new_spans = _locate_tagged_words(stored_target), locate_words(translation)
    old_words = [text[slice(*span)] for span in old_spans]
    new_words = [translation[slice(*span)] for span in new_spans]
    edits = []
    old_index = new_index = 0
    for old_start, new_start, size in Indel.opcodes(old_words, new_words).as_matching_blocks():
        if (old_index, new_index) != (old_start, new_start):
            has_both_sides = old_index < old_start and new_index < new_start
            old_span = _get_gap(old_spans, Span(old_index, old_start), len(text), has_both_sides)
            new_span = _get_gap(
                new_spans, Span(new_index, new_start), len(translation), has_both_sides
            )
            edits.append(_Edit(old_span, translation[slice(*new_span)]))
        old_index, new_index = old_start + size, new_start + size
    for tag in iterate_tags(stored_target.tags):
        if not tag.is_paired and stored_target.text[tag.start : tag.stop].strip():
            edits.append(_Edit(Span(tag.start, tag.stop), ""))
    return edits


def _list_margin_edits(source_text: str, target_text: str) -> Iterator[_Edit]:
    """Yield the edits that give `target_text` the outer whitespace of `source_text`."""
    source_start, target_start = (
        len(text) - len(text.lstrip()) for text in (source_text, target_text)
    )
    source_stop, target_stop = (len(text.rstrip()) for text in (source_text, target_text))
    for span, margin in (
        (Span(0, target_start), source_text[:source_start]),
        (Span(target_stop, len(target_text)), source_text[source_stop:]),
    ):
        if margin != target_text[slice(*span)]:
            yield _Edit(span, margin)


def _get_gap(spans: Sequence[Span], words: Span, length: int, is_trimmed: bool) -> Span:
    """Return the characters of `words`, a range of `spans` in a text of `length` characters.

    Unless `is_trimmed`, the whitespace on both sides is included.
    """
    if is_trimmed:
        return Span(spans[words.start].start, spans[words.stop - 1].stop)
    start = spans[words.start - 1].stop if words.start else 0
    return Span(start, spans[words.stop].start if words.stop < len(spans) else length)
