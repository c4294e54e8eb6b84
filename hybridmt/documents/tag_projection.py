"""Projection of a segment's inline tags onto its translation, through a word alignment.

All offsets and spans are in characters.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from hybridmt.documents.chunks import AlignedChunk, AlignWords, align_chunks, find_preserved_spaces
from hybridmt.documents.projection_map import ProjectionMap
from hybridmt.formats.documents.protocol import InlineTag, TaggedText, iterate_tags
from hybridmt.text.spans import Span
from hybridmt.translation.results import Translation


def project_tags(
    source: TaggedText, translations: Sequence[Translation], align_words: AlignWords
) -> TaggedText:
    """Return the translation of `source`, with all its tags in their original nesting.

    `translations` has one item for each chunk of `source`. See `align_chunks` for `align_words`.
    """
    return assemble_target(source, align_chunks(source, translations, align_words))


def assemble_target(source: TaggedText, chunks: Sequence[AlignedChunk]) -> TaggedText:
    """Join the translated `chunks` of `source` with its whitespace, and add its tags."""
    pieces = []
    previous_stop = 0
    for chunk in chunks:
        pieces += [source.text[previous_stop : chunk.source_span.start], chunk.translation]
        previous_stop = chunk.source_span.stop
    text = "".join(pieces) + source.text[previous_stop:]
    if text == source.text:
        return TaggedText(text, list(source.tags), line_number=source.line_number)
    if not (source.tags or source.preserves_spaces):
        return TaggedText(text, [], line_number=source.line_number)
    projection = ProjectionMap(source, text, chunks)
    tags = _project_siblings(projection, source.tags, Span(0, len(source.text)), Span(0, len(text)))
    target = TaggedText(text, tags, line_number=source.line_number)
    replacements = _separate_missing_variables(source, target)
    for chunk in chunks:
        for space in find_preserved_spaces(source, chunk.source_span) if chunk.words else ():
            if gap := projection.find_gap(space, lambda span: span not in replacements):
                replacements[gap] = source.text[space.start : space.stop]
    return _replace_gaps(target, replacements) if replacements else target


def _separate_missing_variables(source: TaggedText, target: TaggedText) -> dict[Span, str]:
    """Return the replacements that put a space between a variable and a word that it touches.

    This concerns the variables that follow or precede a space in `source`, and whose placeholder
    the text of `target` lacks, as a stored translation does.
    """
    text = target.text
    spaced_ids = {
        tag.tag_id
        for tag in iterate_tags(source.tags)
        if tag.placeholder.strip() and " " in source.text[max(tag.start - 1, 0) : tag.stop + 1]
    }
    replacements = {}
    for tag in iterate_tags(target.tags) if spaced_ids else ():
        offset = tag.start
        if tag.tag_id not in spaced_ids or " " not in text or text.startswith("{", offset):
            continue
        if text[offset : offset + 1].isalnum():
            replacements[Span(offset, offset + 1)] = " " + text[offset]
        elif text[offset - 1 : offset].isalnum():
            replacements[Span(offset - 1, offset)] = text[offset - 1] + " "
    return replacements


def _project_siblings(
    projection: ProjectionMap, tags: Sequence[InlineTag], source_span: Span, target_span: Span
) -> list[InlineTag]:
    """Return `tags`, which lie in `source_span`, at disjoint spans within `target_span`.

    The result is in target order.
    """
    if not tags:
        return []
    layout = _SiblingLayout(projection, target_span)
    layout.assign_paired_tags(tags)
    layout.fill_gaps(tags, source_span)
    layout.assign_remaining_tags(tags)
    projected_tags = []
    for tag in sorted(tags, key=lambda tag: layout.spans[tag.tag_id]):
        span = layout.spans[tag.tag_id]
        children = _project_siblings(projection, tag.children, Span(tag.start, tag.stop), span)
        projected_tags.append(replace(tag, start=span.start, stop=span.stop, children=children))
    return projected_tags


class _SiblingLayout:
    """Assigns disjoint target spans within `parent_span` to sibling tags, using `projection`."""

    def __init__(self, projection: ProjectionMap, parent_span: Span) -> None:
        self.spans: dict[int, Span] = {}
        """By `tag_id`."""
        self._projection = projection
        self._parent_span = parent_span
        self._occupied_spans: list[Span] = []
        self._tag_ids: dict[Span, int] = {}

    def assign_paired_tags(self, tags: Sequence[InlineTag]) -> None:
        """Give each paired tag in `tags` the words that translate its content, or else a near one.

        Shorter tags go first, since a long one loses less by giving up a word at its edge.
        """
        projection = self._projection
        unaligned_tags = []
        paired_tags = [tag for tag in tags if tag.is_paired and tag.start < tag.stop]
        source_starts = {tag.tag_id: tag.start for tag in paired_tags}
        for tag in sorted(paired_tags, key=lambda tag: tag.stop - tag.start):
            if span := projection.find_content(tag, self._is_available):
                self._occupy_span(tag.tag_id, span)
            elif not projection.is_whitespace(tag):
                unaligned_tags.append(tag)
        for tag in unaligned_tags:
            if span := projection.find_nearest_word(tag, self._is_available):
                self._occupy_span(tag.tag_id, span)
            elif projection.has_words(tag):
                self._divide_sibling(tag, source_starts)

    def fill_gaps(self, tags: Sequence[InlineTag], source_span: Span) -> None:
        """Extend the paired `tags` over all words, if they leave none of `source_span` untagged."""
        projection = self._projection
        if not self._occupied_spans or projection.has_untagged_text(tags, source_span):
            return
        spans = self._occupied_spans
        stops = [span.start for span in spans[1:]] + [self._parent_span.stop]
        self._occupied_spans = []
        tag_ids, self._tag_ids = self._tag_ids, {}
        previous_stop = self._parent_span.start
        for span, stop in zip(spans, stops, strict=True):
            span_with_gaps = projection.extend_within_chunks(span, Span(previous_stop, stop))
            self._occupy_span(tag_ids[span], span_with_gaps)
            previous_stop = span_with_gaps.stop

    def assign_remaining_tags(self, tags: Sequence[InlineTag]) -> None:
        """Give each of `tags` that has no span yet a space if it stands for one, or an offset."""
        projection = self._projection
        for tag in tags:
            if tag.tag_id in self.spans or not projection.is_whitespace(tag):
                continue
            if gap := projection.find_gap(Span(tag.start, tag.stop), self._is_available):
                self._occupy_span(tag.tag_id, gap)
        # Formatting codes keep their order, since one may close what another opened.
        previous_code_offset = self._parent_span.start
        for tag in tags:
            if tag.tag_id in self.spans:
                continue
            is_movable = tag.placeholder or tag.follows_word
            min_offset = self._parent_span.start if is_movable else previous_code_offset
            offset = min(max(projection.project_start(tag), min_offset), self._parent_span.stop)
            offset = max(offset, self._get_occupied_stop(offset))
            self.spans[tag.tag_id] = Span(offset, offset)
            if not is_movable:
                previous_code_offset = offset

    def _occupy_span(self, tag_id: int, span: Span) -> None:
        self.spans[tag_id] = span
        self._tag_ids[span] = tag_id
        insort(self._occupied_spans, span)

    def _get_occupied_stop(self, offset: int) -> int:
        """Return the end of the last occupied span that starts before `offset`, or 0."""
        index = bisect_left(self._occupied_spans, (offset,))
        return self._occupied_spans[index - 1].stop if index else 0

    def _is_available(self, span: Span) -> bool:
        return self._parent_span.contains(span) and self._get_occupied_stop(span.stop) <= span.start

    def _divide_sibling(self, tag: InlineTag, source_starts: dict[int, int]) -> None:
        """Give `tag` a part of the span of the sibling that holds its projected position.

        `source_starts` has the source offset of each sibling, by `tag_id`.
        """
        offset = self._projection.project_start(tag)
        if not self._occupied_spans:
            return
        index = max(bisect_right(self._occupied_spans, offset, key=lambda span: span.start) - 1, 0)
        span = self._occupied_spans[index]
        sibling_id = self._tag_ids[span]
        is_first = tag.start < source_starts[sibling_id]
        if parts := self._projection.divide_span(span, takes_first_word=is_first):
            del self._occupied_spans[index], self._tag_ids[span]
            tag_ids = (tag.tag_id, sibling_id) if is_first else (sibling_id, tag.tag_id)
            for tag_id, part in zip(tag_ids, parts, strict=True):
                self._occupy_span(tag_id, part)


def _replace_gaps(target: TaggedText, replacements: dict[Span, str]) -> TaggedText:
    """Return `target` with each of its disjoint spans in `replacements` replaced by the value."""
    gaps = sorted(replacements)
    stops = [gap.stop for gap in gaps]
    growths = (len(replacements[gap]) - (gap.stop - gap.start) for gap in gaps)
    shifts = list(accumulate(growths, initial=0))
    pieces = [
        target.text[previous_stop : gap.start] + replacements[gap]
        for previous_stop, gap in zip([0, *stops], gaps, strict=False)
    ]

    def shift_tags(tags: Sequence[InlineTag]) -> list[InlineTag]:
        return [
            replace(
                tag,
                start=tag.start + shifts[bisect_right(stops, tag.start)],
                stop=tag.stop + shifts[bisect_right(stops, tag.stop)],
                children=shift_tags(tag.children),
            )
            for tag in tags
        ]

    text = "".join(pieces) + target.text[stops[-1] :]
    return replace(target, text=text, tags=shift_tags(target.tags))
