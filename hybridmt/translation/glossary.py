"""Turns a glossary's matches into constraints on raw text, and checks the glossary's direction."""

import re
from collections.abc import Sequence

from hybridmt.errors import InputError
from hybridmt.terms.corpus_statistics import CorpusStatistics
from hybridmt.terms.glossary import Glossary
from hybridmt.terms.morphology import load_morphology
from hybridmt.text.processor import TextProcessor
from hybridmt.text.spans import Span, mask_spans
from hybridmt.translation.layout.accelerators import find_accelerator
from hybridmt.translation.protection.missing_spaces import find_missing_spaces
from hybridmt.translation.protocol import MAX_SEGMENT_CHARACTERS, SourceSegment, TextConstraint

_COLUMN = re.compile(r"[^\t\n]+")
_WORD_JOINER = "\u2060"
_MAX_SAMPLED_ENTRIES = 200
_MIN_DECISIVE_RATIO = 3


def create_segment(line: str, glossary: Glossary | None, processor: TextProcessor) -> SourceSegment:
    """Return `line` with a constraint for each match of `glossary`, in `processor`'s languages.

    Of two overlapping matches, the one that `Glossary.match_text` lists first is kept.
    """
    if glossary is None or len(line) > MAX_SEGMENT_CHARACTERS:
        return SourceSegment(line)
    languages = processor.source_language, processor.target_language
    # In "frame.The", the end mark would make one identifier of both words.
    end_marks = (Span(index - 1, index) for index in find_missing_spaces(line))
    text = mask_spans(line, end_marks, "\n")
    matches = glossary.match_text(text, languages)
    if marks := find_accelerator_marks(line, processor.source_language):
        # An invisible character keeps the offsets, and is ignored inside a word.
        marked_text = mask_spans(text, (Span(mark, mark + 1) for mark in marks), _WORD_JOINER)
        matches = [
            *(match for match in matches if not marks.isdisjoint(range(*match.span))),
            *glossary.match_text(marked_text, languages),
        ]
    constraints = []
    is_covered = bytearray(len(line))
    for span, translations, is_forced, forbidden, is_inflectable in matches:
        if not any(is_covered[span.start : span.stop]):
            is_covered[span.start : span.stop] = b"\1" * (span.stop - span.start)
            constraints.append(
                TextConstraint(
                    span,
                    translations,
                    is_forced,
                    forbidden=forbidden,
                    is_inflectable=is_inflectable,
                )
            )
    return SourceSegment(line, sorted(constraints))


def find_accelerator_marks(line: str, language: str) -> set[int]:
    """Return the index of a mark as in "_Open" or "Fi&le" for each column of `line` with one.

    `language` is that of `line`.
    """
    is_known = load_morphology(language).is_known
    marks = set()
    for column in _COLUMN.finditer(line):
        accelerator = find_accelerator(column[0], is_known)
        if accelerator and column[0][slice(*accelerator.span)] == accelerator.mark:
            marks.add(column.start() + accelerator.span.start)
    return marks


def require_glossary_direction(
    glossary: Glossary,
    languages: Sequence[str],
    processor: TextProcessor,
    statistics: CorpusStatistics,
) -> None:
    """Raise `InputError` if `glossary` translates from the second of `languages` to the first.

    A sample of entries votes by the frequencies of its words in `statistics`.
    """

    def classify_language(text: str) -> int:
        """Return 1 if `text` is in the source language, -1 if in the target, and 0 if unclear."""
        source_tokens = processor.tokenize_source(text).tokens
        target_tokens = processor.tokenize_target(text).tokens
        source_count = min(map(statistics.source.get_word_count, source_tokens), default=0)
        target_count = min(map(statistics.target.get_word_count, target_tokens), default=0)
        if source_count > _MIN_DECISIVE_RATIO * target_count:
            return 1
        return -1 if target_count > _MIN_DECISIVE_RATIO * source_count else 0

    entries = glossary.entries[:: len(glossary.entries) // _MAX_SAMPLED_ENTRIES + 1]
    votes = [classify_language(entry.source) - classify_language(entry.target) for entry in entries]
    has_fully_reversed_entry = -2 in votes
    reversed_count = sum(vote < 0 for vote in votes)
    forward_count = sum(vote > 0 for vote in votes)
    if has_fully_reversed_entry and reversed_count > _MIN_DECISIVE_RATIO * forward_count:
        source_language, target_language = languages
        raise InputError(
            f"the glossary seems to go from {target_language} to {source_language}; swap its"
            f" columns, or put a header with {target_language} and {source_language} above them"
        )
