"""Maps character positions of a segment to those of its translation."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property

from hybridmt.documents.chunks import AlignedChunk
from hybridmt.documents.word_alignment import AlignedWord
from hybridmt.formats.documents.protocol import TAG_PLACEHOLDER_PATTERN, InlineTag, TaggedText
from hybridmt.text.spans import Span

SpanPredicate = Callable[[Span], bool]

_SEARCH_MARGIN_WORDS = 4
_GAP_SEARCH_CHARACTERS = 60
_UNALIGNED_WORD_SCORE = -0.1
_PLACEHOLDER_WEIGHT = 10.0
"""On the wrong side of a tag, a variable would have to leave its position in the sentence."""
_ALPHANUMERIC_PATTERN = re.compile(r"[^\W_]")
_GAP_PATTERN = re.compile(r"[^\S\n\t]+")


class ProjectionMap:
    """Relates `source` to `target_text`, which joins its `chunks` with the source's whitespace.

    Offsets between chunks, and within a chunk that is its own translation, map exactly.
    """

    def __init__(
        self, source: TaggedText, target_text: str, chunks: Sequence[AlignedChunk]
    ) -> None:
        self._source_text = source.text
        self._target_text = target_text
        self._chunks = []
        self._target_spans: list[Span] = []
        growth = 0
        for chunk in chunks:
            start, stop = chunk.source_span
            if chunk.translation != source.text[start:stop]:
                self._chunks.append(chunk)
                self._target_spans.append(Span(0, len(chunk.translation)).shift_by(start + growth))
                growth += len(chunk.translation) - (stop - start)
        self._chunk_starts = [chunk.source_span.start for chunk in self._chunks]

    def has_words(self, tag: InlineTag) -> bool:
        """Return whether `tag` encloses a letter or a digit."""
        return bool(_ALPHANUMERIC_PATTERN.search(self._source_text, tag.start, tag.stop))

    def is_whitespace(self, tag: InlineTag) -> bool:
        """Return whether `tag` encloses or represents only whitespace."""
        return self._source_text[tag.start : tag.stop].isspace()

    def has_untagged_text(self, tags: Sequence[InlineTag], span: Span) -> bool:
        """Return whether `span` of the source has visible text outside the paired `tags`."""
        start = span.start
        for tag in tags:
            if tag.is_paired:
                if self._source_text[start : tag.start].strip():
                    return True
                start = tag.stop
        return bool(self._source_text[start : span.stop].strip())

    def project_start(self, tag: InlineTag) -> int:
        """Return the target offset that corresponds to the start of `tag`.

        Unless a placeholder or a chunk boundary determines it, this is the start of the next
        source word's translation, or the end of the previous one's if the tag ends that word. A
        tag with `follows_word` stays on its aligned word even at a chunk boundary.
        """
        if tag.placeholder and tag.placeholder in self._placeholder_offsets:
            return self._placeholder_offsets[tag.placeholder]
        exact_offset = self._map_offset(tag.start)
        if exact_offset is not None and not tag.follows_word:
            return exact_offset
        previous_link, next_link = self._find_adjacent_links(tag.start)
        if tag.follows_word and previous_link and previous_link[0].stop == tag.start:
            return previous_link[1].stop
        if exact_offset is not None:
            return exact_offset
        ends_word = tag.follows_word or self._source_text[tag.start : tag.start + 1].isspace()
        if previous_link and (ends_word or not next_link):
            return previous_link[1].stop
        return (
            next_link[1].start if next_link else self._get_bounds(Span(tag.start, tag.start)).start
        )

    def find_content(self, tag: InlineTag, is_available: SpanPredicate) -> Span | None:
        """Return the run of words with the highest positive score for the paired `tag`, if any.

        This is a maximum subarray search over the spans that satisfy `is_available`. A tie goes to
        the run that starts nearest to the projected start of `tag`.
        """
        start, stop = self._map_offset(tag.start), self._map_offset(tag.stop)
        if start is not None and stop is not None and is_available(Span(start, stop)):
            return Span(start, stop) if start < stop else None
        if self.is_whitespace(tag):
            return None
        tag_span = Span(tag.start, tag.stop)
        expected_start = self.project_start(tag)
        best_run: tuple[float, int, Span] | None = None
        run_start = None
        run_score = 0.0
        for word in self._list_candidate_words(tag_span, expected_start):
            span = _get_tagged_part(word, tag_span)
            if not is_available(span):
                run_start = None
                continue
            if run_start is None or run_score <= 0 or not is_available(Span(run_start, span.stop)):
                run_start = span.start
                run_score = 0.0
            run_score += self._score_word(word, tag_span)
            run = (run_score, -abs(run_start - expected_start), Span(run_start, span.stop))
            if run_score > 0 and (best_run is None or run > best_run):
                best_run = run
        return best_run[2] if best_run else None

    def find_nearest_word(self, tag: InlineTag, is_available: SpanPredicate) -> Span | None:
        """Return the word that satisfies `is_available` and best replaces the content of `tag`.

        It is near the projected start of `tag`, and preferably not aligned to other text. It is a
        punctuation mark if the content has no word.
        """
        expected_start = self.project_start(tag)
        words = self._list_candidate_words(Span(tag.start, tag.stop), expected_start)
        expected_index = bisect_left(words, expected_start, key=lambda word: word.target_span.start)
        has_words = self.has_words(tag)
        costs = [
            (abs(index - expected_index + 0.25) + 3 * word.weight * bool(word.source_span), span)
            for index, word in enumerate(words)
            if is_available(span := word.target_span)
            and bool(_ALPHANUMERIC_PATTERN.search(self._target_text, *span)) == has_words
            and not TAG_PLACEHOLDER_PATTERN.search(self._target_text, *span)
        ]
        return min(costs)[1] if costs else None

    def find_gap(self, space: Span, is_available: SpanPredicate) -> Span | None:
        """Return the target whitespace for the source's `space`, among those `is_available`."""
        start, stop = self._map_offset(space.start), self._map_offset(space.stop)
        if start is not None and stop is not None:
            return Span(start, stop) if is_available(Span(start, stop)) else None
        previous_link, next_link = self._find_adjacent_links(space.start)
        bounds = self._get_bounds(space)
        previous_stop = previous_link[1].stop if previous_link else bounds.start
        next_start = next_link[1].start if next_link else previous_stop
        gaps = [
            Span(*match.span())
            for offset in {previous_stop, next_start}
            for match in _GAP_PATTERN.finditer(
                self._target_text,
                max(offset - _GAP_SEARCH_CHARACTERS, bounds.start),
                min(offset + _GAP_SEARCH_CHARACTERS, bounds.stop),
            )
        ]
        return min(
            filter(is_available, gaps),
            key=lambda gap: min(
                (abs(gap.start - previous_stop), 0, gap), (abs(gap.stop - next_start), 1, gap)
            ),
            default=None,
        )

    def divide_span(self, span: Span, *, takes_first_word: bool) -> tuple[Span, Span] | None:
        """Divide the target `span` before its last word, or with `takes_first_word` its second.

        A single word, such as a compound, is divided in the middle. None if that is impossible.
        """
        gaps = [
            match
            for match in _GAP_PATTERN.finditer(self._target_text, *span)
            if span.start < match.start() and match.end() < span.stop
        ]
        if gaps:
            gap = gaps[0 if takes_first_word else -1]
            return Span(span.start, gap.start()), Span(gap.end(), span.stop)
        middle = (span.start + span.stop) // 2
        if middle == span.start or not self._target_text[middle - 1 : middle + 1].isalpha():
            return None
        return Span(span.start, middle), Span(middle, span.stop)

    def extend_within_chunks(self, span: Span, limits: Span) -> Span:
        """Extend the target `span` up to `limits`, but not beyond the chunks that it is in."""
        start, stop = span
        for offset in (span.start, span.stop - 1):
            index = bisect_right(self._target_spans, offset, key=lambda item: item.start) - 1
            if index >= 0 and offset < self._target_spans[index].stop:
                start = min(start, max(self._target_spans[index].start, limits.start))
                stop = max(stop, min(self._target_spans[index].stop, limits.stop))
        # The spaces that separate it from a sibling stay outside, where a space code can get them.
        start = span.start - len(self._target_text[start : span.start].lstrip())
        return Span(start, span.stop + len(self._target_text[span.stop : stop].rstrip()))

    @cached_property
    def _placeholder_offsets(self) -> dict[str, int]:
        matches = TAG_PLACEHOLDER_PATTERN.finditer(self._target_text)
        return {match[0]: match.start() for match in matches}

    @cached_property
    def _words(self) -> list[AlignedWord]:
        """The words of all chunks in target order. Text that needs no alignment is one word."""
        words = []
        previous_source_stop = previous_target_stop = 0

        def append_copied_text(source_stop: int) -> None:
            source_span = Span(previous_source_stop, source_stop)
            shift = previous_target_stop - previous_source_stop
            for match in re.compile(r"\S+").finditer(self._source_text, *source_span):
                span = Span(*match.span())
                words.append(AlignedWord(span.shift_by(shift), span, is_copy=True))

        for chunk, target_span in zip(self._chunks, self._target_spans, strict=True):
            append_copied_text(chunk.source_span.start)
            if chunk.words is None:
                words.append(AlignedWord(target_span, chunk.source_span))
            elif target_span.start == 0:
                words += chunk.words
            else:
                words += [
                    word._replace(target_span=word.target_span.shift_by(target_span.start))
                    for word in chunk.words
                ]
            previous_source_stop, previous_target_stop = chunk.source_span.stop, target_span.stop
        append_copied_text(len(self._source_text))
        return words

    @cached_property
    def _links(self) -> list[tuple[Span, Span]]:
        """The source and target span of each aligned word, in source order."""
        return sorted(
            (word.source_span, word.target_span) for word in self._words if word.source_span
        )

    def _map_offset(self, offset: int) -> int | None:
        """Return the target offset for the source `offset`; None if it needs the alignment."""
        index = bisect_left(self._chunk_starts, offset) - 1
        if index < 0:
            return offset
        distance = offset - self._chunks[index].source_span.stop
        return self._target_spans[index].stop + distance if distance >= 0 else None

    def _get_bounds(self, span: Span) -> Span:
        """Return the target range of the source `span`, widened to the chunks that it touches."""
        start, stop = self._map_offset(span.start), self._map_offset(span.stop)
        if start is None:
            start = self._target_spans[bisect_left(self._chunk_starts, span.start) - 1].start
        if stop is None:
            stop = self._target_spans[bisect_left(self._chunk_starts, span.stop) - 1].stop
        return Span(start, stop)

    def _find_link_index(self, offset: int) -> int:
        """Return the index of the first link whose source starts at or after `offset`."""
        return bisect_left(self._links, ((offset,),))

    def _find_adjacent_links(
        self, offset: int
    ) -> tuple[tuple[Span, Span] | None, tuple[Span, Span] | None]:
        """Return the last link before the source `offset` and the next one, if in its chunk."""
        index = self._find_link_index(offset)
        bounds = self._get_bounds(Span(max(offset - 1, 0), offset))
        previous_link, next_link = (
            self._links[link_index]
            if 0 <= link_index < len(self._links) and bounds.overlaps(self._links[link_index][1])
            else None
            for link_index in (index - 1, index)
        )
        return previous_link, next_link

    def _list_candidate_words(self, tag_span: Span, expected_start: int) -> list[AlignedWord]:
        """Return a range of words with `expected_start` and those aligned into `tag_span`."""
        start_index, stop_index = map(self._find_link_index, tag_span)
        links = self._links[max(start_index - _SEARCH_MARGIN_WORDS, 0) : stop_index]
        offsets = [expected_start, *(target_span.start for _, target_span in links)]
        first_index, last_index = (
            bisect_left(self._words, ((offset,),)) for offset in (min(offsets), max(offsets))
        )
        bounds = self._get_bounds(tag_span)
        words = self._words[
            max(first_index - _SEARCH_MARGIN_WORDS, 0) : last_index + _SEARCH_MARGIN_WORDS
        ]
        return [word for word in words if bounds.overlaps(word.target_span)]

    def _score_word(self, word: AlignedWord, tag_span: Span) -> float:
        """Return how much `word` speaks for a target span of `tag_span`, or against it."""
        if word.source_span is None:
            return _UNALIGNED_WORD_SCORE
        is_placeholder = TAG_PLACEHOLDER_PATTERN.fullmatch(self._target_text, *word.target_span)
        weight = _PLACEHOLDER_WEIGHT if is_placeholder else word.weight
        return weight if word.source_span.overlaps(tag_span) else -weight


def _get_tagged_part(word: AlignedWord, tag_span: Span) -> Span:
    """Return the target span of `word`, narrowed to the source range `tag_span` if it is a copy.

    This preserves a tag within a word, as in H<sub>2</sub>O.
    """
    target_span, source_span, is_copy, _ = word
    if not (is_copy and source_span and source_span.overlaps(tag_span)):
        return target_span
    overlap = Span(max(tag_span.start, source_span.start), min(tag_span.stop, source_span.stop))
    tagged_part = overlap.shift_by(target_span.start - source_span.start)
    return tagged_part if target_span.contains(tagged_part) else target_span
