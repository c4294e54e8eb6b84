"""Translates tagged texts with a translator of plain lines."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from hybridmt.documents.attached_tags import AttachedTagMask
from hybridmt.documents.chunks import AlignWords, TranslateLines, align_chunks, find_chunk_spans
from hybridmt.documents.tag_content import align_tag_contents
from hybridmt.documents.tag_order import has_valid_tag_order, separate_tags
from hybridmt.documents.tag_projection import assemble_target
from hybridmt.formats.documents.protocol import TaggedText
from hybridmt.translation.results import SegmentResult, Translation


class TaggedResult(NamedTuple):
    """The outcome of translating one tagged text."""

    chunk_results: Sequence[SegmentResult]
    target: TaggedText | None
    """None if one of the chunks failed."""


def translate_with_tags(
    texts: Sequence[TaggedText],
    translate_lines: TranslateLines,
    align_words: AlignWords,
    is_source_word: Callable[[str], bool],
) -> list[TaggedResult]:
    """Translate the chunks of `texts` with `translate_lines`, and project the tags onto them.

    See `align_chunks` for `align_words`, and `AttachedTagMask` for `is_source_word`.
    """
    masks = [AttachedTagMask(text, is_source_word) for text in texts]
    sources = [mask.masked_source for mask in masks]
    results = _translate_sources(sources, translate_lines, align_words)
    reordered_indices = [
        index
        for index, (source, (_, target)) in enumerate(zip(sources, results, strict=True))
        if target and not has_valid_tag_order(source, target)
    ]
    if reordered_indices:
        separated_sources = [separate_tags(sources[index]) for index in reordered_indices]
        new_results = _translate_sources(separated_sources, translate_lines, align_words)
        for index, result in zip(reordered_indices, new_results, strict=True):
            results[index] = result
    return [
        TaggedResult(chunk_results, target and mask.restore_fragments(target))
        for mask, (chunk_results, target) in zip(masks, results, strict=True)
    ]


def _translate_sources(
    sources: Sequence[TaggedText], translate_lines: TranslateLines, align_words: AlignWords
) -> list[TaggedResult]:
    """Translate the chunks of all `sources` in one batch, and assemble their targets."""
    chunk_spans = list(map(find_chunk_spans, sources))
    lines = [
        source.text[start:stop]
        for source, spans in zip(sources, chunk_spans, strict=True)
        for start, stop in spans
    ]
    line_results = iter(translate_lines(lines))
    chunk_results = [list(islice(line_results, len(spans))) for spans in chunk_spans]
    segments = {}
    for index, (source, results) in enumerate(zip(sources, chunk_results, strict=True)):
        translations = [result for result in results if isinstance(result, Translation)]
        if len(translations) == len(results):
            segments[index] = source, align_chunks(source, translations, align_words)
    align_tag_contents(list(segments.values()), translate_lines)
    return [
        TaggedResult(results, assemble_target(*segments[index]) if index in segments else None)
        for index, results in enumerate(chunk_results)
    ]
