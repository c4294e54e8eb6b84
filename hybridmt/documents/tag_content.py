"""Aligns the content of a paired tag by translating it alone, where word alignment is unreliable.

This needs no data but the translation system, so it also serves a model without a phrase table.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex
from rapidfuzz import fuzz

from hybridmt._native.word_linker import POSITIONAL_LINK_WEIGHT
from hybridmt.documents.chunks import AlignedChunk, TranslateLines
from hybridmt.documents.word_alignment import AlignedWord
from hybridmt.formats.documents.protocol import TaggedText, iterate_tags
from hybridmt.text.spans import Span
from hybridmt.text.token_types import UNSPACED_SCRIPT_CLASS
from hybridmt.translation.results import Translation

_MAX_CONTENT_CHARACTERS = 120
_MAX_CHUNK_WORDS = 400  # Each tag scans its whole chunk, so longer chunks would cost too much.
_MIN_ALIGNED_FRACTION = 0.5
_MIN_SIMILARITY = 70
_MIN_PARTIAL_MATCH_CHARACTERS = 4
_DISTANCE_PENALTY = 30  # For the length of the whole chunk, in points of similarity.
_WORD_PATTERN = regex.compile(rf"(?V1){UNSPACED_SCRIPT_CLASS}+|[\w--{UNSPACED_SCRIPT_CLASS}]+")


class _Query(NamedTuple):
    """The `text` of a tag at `span` of the source, which lies in `chunk`."""

    chunk: AlignedChunk
    span: Span
    text: str


def align_tag_contents(
    segments: Sequence[tuple[TaggedText, Sequence[AlignedChunk]]],
    translate_lines: TranslateLines,
) -> None:
    """Correct the words of the chunks in `segments`, for each tag that is mostly unaligned.

    `translate_lines` translates the contents of all such tags in one batch.
    """
    queries = [query for source, chunks in segments for query in _list_queries(source, chunks)]
    if not queries:
        return
    texts = list(dict.fromkeys(query.text for query in queries))
    results = dict(zip(texts, translate_lines(texts), strict=True))
    for query in queries:
        result = results[query.text]
        if isinstance(result, Translation):
            _link_similar_words(query, _WORD_PATTERN.findall(result.translation.lower()))


def _list_queries(source: TaggedText, chunks: Sequence[AlignedChunk]) -> Iterator[_Query]:
    """Yield the short paired tags of `source` that lack reliable links, parents first."""
    remaining_chunks = (chunk for chunk in chunks if chunk.words)
    chunk = next(remaining_chunks, None)
    for tag in iterate_tags(source.tags) if chunk else ():
        text = source.text[tag.start : tag.stop]
        content = text.strip()
        if not tag.is_paired or not 0 < len(content) <= _MAX_CONTENT_CHARACTERS:
            continue
        span = Span(0, len(content)).shift_by(tag.start + text.index(content))
        while chunk and chunk.source_span.stop <= span.start:
            chunk = next(remaining_chunks, None)
        if not (chunk and chunk.words and len(chunk.words) <= _MAX_CHUNK_WORDS):
            continue
        if span == chunk.source_span or not chunk.source_span.contains(span):
            continue
        reliable_spans = {
            word.source_span
            for word in chunk.words
            if word.source_span
            and word.weight > POSITIONAL_LINK_WEIGHT
            and word.source_span.overlaps(span)
        }
        aligned_length = sum(stop - start for start, stop in reliable_spans)
        if aligned_length < _MIN_ALIGNED_FRACTION * sum(map(str.isalnum, content)):
            yield _Query(chunk, span, content)


def _link_similar_words(query: _Query, translated_words: Sequence[str]) -> None:
    """Link the words of the chunk that resemble `translated_words` to the span of `query`."""
    chunk, span, _ = query
    words = chunk.words
    assert words
    texts = [chunk.translation[slice(*word.target_span)].lower() for word in words]
    chunk_start, chunk_stop = chunk.source_span
    expected_index = len(words) * (span.start - chunk_start) / (chunk_stop - chunk_start)
    indices: list[int] = []
    # The longest word is the most distinctive, and the others must be near it.
    for translated_word in sorted(translated_words, key=len, reverse=True):
        scores = [
            (similarity - _DISTANCE_PENALTY * abs(index - expected_index) / len(words), index)
            for index, text in enumerate(texts)
            if (not indices or abs(index - expected_index) <= len(translated_words))
            and (similarity := _measure_similarity(translated_word, text)) >= _MIN_SIMILARITY
        ]
        if not scores:
            continue
        _, best_index = max(scores)
        if not indices:
            expected_index = best_index
        indices.append(best_index)
        if not translated_word.isascii() and len(texts[best_index]) < len(translated_word):
            # The tokenizer may have divided a run of Chinese or Japanese characters.
            for step in (-1, 1):
                index = best_index + step
                while 0 <= index < len(texts) and _is_unspaced_part(texts[index], translated_word):
                    indices.append(index)
                    index += step
    if not indices:
        return
    for index, word in enumerate(words):
        is_inside = bool(word.source_span and word.source_span.overlaps(span))
        is_positional = word.weight <= POSITIONAL_LINK_WEIGHT
        if index in indices and (is_positional or not is_inside):
            words[index] = AlignedWord(word.target_span, span)
        elif is_inside and is_positional and len(indices) >= len(translated_words):
            words[index] = AlignedWord(word.target_span, None)


def _is_unspaced_part(text: str, translated_word: str) -> bool:
    return text in translated_word and bool(regex.match(UNSPACED_SCRIPT_CLASS, text))


def _measure_similarity(translated_word: str, text: str) -> float:
    """Return the similarity of two words from 0 to 100. One may be a compound of the other."""
    similarity = fuzz.ratio(translated_word, text)
    shorter, longer = sorted((translated_word, text), key=len)
    if shorter in longer and (
        len(shorter) >= _MIN_PARTIAL_MATCH_CHARACTERS or _is_unspaced_part(shorter, longer)
    ):
        return _MIN_SIMILARITY + similarity * (1 - _MIN_SIMILARITY / 100)
    return similarity
