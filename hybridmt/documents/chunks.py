"""The chunks of a segment, which are the ranges of text between its breaks, and their alignment.

All offsets and spans are in characters.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import regex

from hybridmt.documents.word_alignment import AlignedWord
from hybridmt.formats.documents.protocol import TaggedText, iterate_tags
from hybridmt.text.spans import Span
from hybridmt.translation.layout.message_format import find_skeleton_spans
from hybridmt.translation.results import SegmentResult, Translation

TranslateLines = Callable[[Sequence[str]], Sequence[SegmentResult]]
AlignWords = Callable[[Translation], Sequence[AlignedWord]]

# A no-break space in a number, or next to French punctuation, belongs to the language's own format.
_PRESERVED_SPACE_PATTERN = re.compile(
    r"(?<![\s«])(?!(?<=\d)\s\d)(?:[^\S\n\t]{2,}+|[\xa0\u2007\u202f])(?![\s:;!?»])"
)
_SENTENCE_END_PATTERN = regex.compile(r"[.!?](?<=(?:\p{Ll}{4}|[)}]).) (?=\p{Lu})")
_MAX_LENGTH_RATIO = 1.5


@dataclass
class AlignedChunk:
    """The chunk at `source_span` of a segment, with its `translation`."""

    source_span: Span
    translation: str
    words: list[AlignedWord] | None = None
    """With spans in the segment and in `translation`. None if no tag needs the alignment."""


def find_chunk_spans(source: TaggedText) -> list[Span]:
    """Return the nonblank ranges between the breaks of `source`, without outer whitespace."""
    spans = []
    offsets = sorted({0, *source.breaks, len(source.text)})
    for start, stop in pairwise(offsets):
        text = source.text[start:stop]
        if stripped_text := text.lstrip():
            spans.append(Span(stop - len(stripped_text), start + len(text.rstrip())))
    return spans


def find_preserved_spaces(source: TaggedText, chunk_span: Span) -> list[Span]:
    """Return the spaces within `chunk_span` of `source` that its translation has to repeat."""
    if not source.preserves_spaces:
        return []
    matches = _PRESERVED_SPACE_PATTERN.finditer(source.text, *chunk_span)
    return [Span(*match.span()) for match in matches]


def align_chunks(
    source: TaggedText, translations: Sequence[Translation], align_words: AlignWords
) -> list[AlignedChunk]:
    """Return the chunks of `source`, each with its item of `translations`.

    `align_words` is called only for a chunk that has a tag boundary or a preserved space inside,
    and whose translation differs from it. Such a chunk is first divided into its
    sentences, or into the branches of an ICU message, if possible.
    """
    spans = find_chunk_spans(source)
    if not (source.tags or source.preserves_spaces):
        return [
            AlignedChunk(span, translation.translation)
            for span, translation in zip(spans, translations, strict=True)
        ]
    boundaries = sorted(
        offset
        for tag in iterate_tags(source.tags)
        for offset in (tag.start - 1 if tag.follows_word else tag.start, tag.stop)
    )

    def needs_alignment(span: Span) -> bool:
        has_boundary = bisect_right(boundaries, span.start) < bisect_left(boundaries, span.stop)
        return has_boundary or bool(find_preserved_spaces(source, span))

    chunks = []
    for chunk_span, chunk_translation in zip(spans, translations, strict=True):
        parts = [(chunk_span, chunk_translation)]
        if needs_alignment(chunk_span):
            parts = _split_chunk(chunk_span, chunk_translation)
        for span, translation in parts:
            words = None
            if needs_alignment(span) and translation.translation != source.text[slice(*span)]:
                words = _shift_source_spans(align_words(translation), span.start)
            chunks.append(AlignedChunk(span, translation.translation, words))
    return chunks


def _shift_source_spans(words: Sequence[AlignedWord], offset: int) -> list[AlignedWord]:
    if not offset:
        return list(words)
    return [
        AlignedWord(target_span, source_span and source_span.shift_by(offset), is_copy, weight)
        for target_span, source_span, is_copy, weight in words
    ]


def _split_chunk(span: Span, translation: Translation) -> list[tuple[Span, Translation]]:
    """Return the parts of the chunk at `span`, each with its part of `translation`."""
    source, target = translation.source, translation.translation
    span_pairs = _pair_icu_messages(source, target) or _pair_sentences(source, target)
    if not span_pairs or len(source) != span.stop - span.start:
        return [(span, translation)]
    terms = sorted(translation.terms, key=lambda term: term.source_span)
    term_starts = [term.source_span.start for term in terms]
    parts = []
    for source_span, target_span in span_pairs:
        start_index, stop_index = (bisect_left(term_starts, offset) for offset in source_span)
        part_terms = [
            replace(
                term,
                source_span=term.source_span.shift_by(-source_span.start),
                target_span=term.target_span.shift_by(-target_span.start),
            )
            for term in terms[start_index:stop_index]
        ]
        part = Translation(source[slice(*source_span)], target[slice(*target_span)], part_terms)
        parts.append((source_span.shift_by(span.start), part))
    return parts


def _pair_icu_messages(source: str, target: str) -> list[tuple[Span, Span]]:
    """Return the spans of each branch of a plural or select argument in `source` and `target`."""
    texts = source, target
    skeletons = list(map(find_skeleton_spans, texts))
    syntax, target_syntax = (
        [text[start:stop] for start, stop in spans]
        for text, spans in zip(texts, skeletons, strict=True)
    )
    if not syntax or syntax != target_syntax:
        return []
    source_spans, target_spans = (
        [
            Span(left.stop, right.start)
            for left, right in pairwise([Span(0, 0), *spans, Span(len(text), len(text))])
        ]
        for text, spans in zip(texts, skeletons, strict=True)
    )
    pairs = [
        (source_span, target_span)
        for source_span, target_span in zip(source_spans, target_spans, strict=True)
        if source_span.start < source_span.stop or target_span.start < target_span.stop
    ]
    return pairs if all(span.start < span.stop for span, _ in pairs) else []


def _pair_sentences(source: str, target: str) -> list[tuple[Span, Span]]:
    """Return the spans of each sentence in `source` and `target`, if there are several.

    The result is empty unless both have the same number of sentences, of similar lengths.
    """
    source_spans = _find_sentences(source)
    if len(source_spans) == 1 or len(target_spans := _find_sentences(target)) != len(source_spans):
        return []
    pairs = list(zip(source_spans, target_spans, strict=True))
    mean_ratio = len(target) / len(source)
    for source_span, target_span in pairs:
        ratio = (target_span.stop - target_span.start) / (source_span.stop - source_span.start)
        if not 1 / _MAX_LENGTH_RATIO < ratio / mean_ratio < _MAX_LENGTH_RATIO:
            return []
    return pairs


def _find_sentences(text: str) -> list[Span]:
    """Return the spans of the evident sentences of `text`, which one space each separates."""
    spaces = [match.start() + 1 for match in _SENTENCE_END_PATTERN.finditer(text)]
    return [Span(start + 1, stop) for start, stop in pairwise([-1, *spaces, len(text)])]
