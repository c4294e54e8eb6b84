"""Splits a line into literal pieces and translatable parts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hybridmt.terms.corpus_statistics import CorpusStatistics
from hybridmt.text.paired_marks import CLOSERS_BY_OPENER
from hybridmt.text.patterns import compile_lazily
from hybridmt.text.processor import TextProcessor
from hybridmt.text.spans import Span, mask_spans
from hybridmt.translation.layout.accelerators import find_accelerator
from hybridmt.translation.layout.capitals import lower_capitals, may_be_in_capitals
from hybridmt.translation.layout.conventions import PunctuationConverter
from hybridmt.translation.layout.enclosures import find_enclosures
from hybridmt.translation.layout.language_detection import LanguageDetector
from hybridmt.translation.layout.line_layout import LineLayout
from hybridmt.translation.layout.markers import find_marker_length
from hybridmt.translation.layout.message_format import find_skeleton_spans
from hybridmt.translation.layout.text_part import TextPart
from hybridmt.translation.protection.missing_spaces import find_missing_spaces
from hybridmt.translation.protection.number_reader import FOOTNOTE_MARK_PATTERN, SUPERSCRIPT_DIGITS
from hybridmt.translation.protection.types import ProtectedSpan, SpanKind

SpanFinder = Callable[[str], Sequence[ProtectedSpan]]

_MAX_NESTING_DEPTH = 8
"""Limits the markers and enclosures round one part, which keeps parsing linear."""
_LINE_SEPARATORS = "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_LINE_SEPARATOR = compile_lazily(f"[{_LINE_SEPARATORS}]")
_COLUMN_SEPARATOR = compile_lazily(rf"[\t\n]+|(?<=[a-zß-ÿ][.!?]){FOOTNOTE_MARK_PATTERN}(?!\S)")
"""Also matches the footnote mark of a sentence."""
_SEPARATOR_OR_BRACE = compile_lazily(f"[{{\t\n{_LINE_SEPARATORS}{SUPERSCRIPT_DIGITS}]")
_BLOCK_TAG = compile_lazily(
    r"</?(?:blockquote|d[dlt]|div|h[1-6]|li|[ou]l|p|table|t[dhr])(?:\s[^<>]*+)?>"
)
_ALPHANUMERIC_CHARACTER = compile_lazily(r"[^\W_]")


class _Region(NamedTuple):
    """A substring of a line that is still to be parsed."""

    text: str
    start: int
    uncuttable_indices: frozenset[int]
    """The indices of the line that are inside a span which must stay whole."""
    depth: int = 0
    is_icu_message: bool = False

    def slice_text(self, start: int, stop: int | None = None, added_depth: int = 1) -> "_Region":
        """Return the region of `text[start:stop]`, nested `added_depth` levels deeper."""
        return self._replace(
            text=self.text[start:stop], start=self.start + start, depth=self.depth + added_depth
        )

    def can_remove(self, span: Span) -> bool:
        """Return whether `span` of `text` overlaps no span that must stay whole."""
        indices = self.uncuttable_indices
        return not indices or indices.isdisjoint(range(*span.shift_by(self.start)))


class LayoutParser:
    """Parses lines of `source_language` that will be translated to `target_language`.

    A part that satisfies `is_target_language` is literal. `find_protected_spans` gives the spans
    of a text that must stay as typed, and `is_source_word` tells ordinary words from acronyms and
    identifiers.
    """

    def __init__(
        self,
        source_language: str,
        target_language: str,
        is_target_language: Callable[[str], bool],
        find_protected_spans: SpanFinder,
        is_source_word: Callable[[str], bool],
    ) -> None:
        self._source_language = source_language
        self._target_language = target_language
        self._is_target_language = is_target_language
        self._find_protected_spans = find_protected_spans
        self._is_source_word = is_source_word
        self._punctuation = PunctuationConverter(source_language, target_language)

    def parse_line(self, line: str, whole_spans: Sequence[Span] = ()) -> LineLayout:
        """Return the layout of `line`, in which each of `whole_spans` lies inside one part.

        Only ICU syntax is literal even if one of `whole_spans` overlaps it. A line separator other
        than a newline becomes a space, or is dropped at either end.
        """
        if not whole_spans and self._is_single_part(line):
            part = self._create_part(_Region(line, 0, frozenset()))
            return LineLayout(line, [part], self._target_language)
        start = len(line) - len(line.lstrip(_LINE_SEPARATORS))
        text = _LINE_SEPARATOR.sub(" ", line.strip(_LINE_SEPARATORS))
        indices = frozenset(index for span in whole_spans for index in range(*span))
        region = _Region(text, start, indices)
        pieces = [piece for piece in self._parse_columns(region) if piece]
        return LineLayout(line, pieces, self._target_language)

    def _is_single_part(self, line: str) -> bool:
        """Return True only if `line` has no literal piece. This is a fast test for plain lines."""
        return line[:1].isalpha() and not (
            line[-1].isspace()
            or _SEPARATOR_OR_BRACE.search(line)
            or find_marker_length(line, self._source_language)
            or find_enclosures(line)
            or find_missing_spaces(line)
        )

    def _parse_columns(self, region: _Region) -> Iterator[str | TextPart]:
        """Yield the pieces of `region`, split at separators, block tags and ICU syntax."""
        text = region.text
        separators = [Span(*match.span()) for match in _COLUMN_SEPARATOR.finditer(text)]
        skeleton_spans = find_skeleton_spans(text)
        # Block-level tags in a line that does not start with one are cited, as in "Use <p>".
        if _BLOCK_TAG.match(text.lstrip()):
            separators += [Span(*match.span()) for match in _BLOCK_TAG.finditer(text)]
        separators += self._find_missing_spaces(region)
        if skeleton_spans:
            region = region._replace(is_icu_message=True, depth=1)
        if not separators and not skeleton_spans:
            yield from self._parse_region(region)
            return
        position = 0
        for start, stop in sorted([*filter(region.can_remove, separators), *skeleton_spans]):
            if start >= position:
                yield from self._parse_region(region.slice_text(position, start, added_depth=0))
                position = start
            yield text[position:stop] if start < stop else " "
            position = max(position, stop)
        yield from self._parse_region(region.slice_text(position, added_depth=0))

    def _find_missing_spaces(self, region: _Region) -> list[Span]:
        """Return an empty span at each sentence of `region` that no space precedes."""
        indices = find_missing_spaces(region.text)
        if not indices:
            return []
        spans = [protected.span for protected in self._find_protected_spans(region.text)]
        masked_text = mask_spans(region.text, spans, " ")
        return [
            Span(index, index)
            for index in indices
            if masked_text[index - 1] != " " and region.can_remove(Span(index - 1, index))
        ]

    def _parse_region(self, region: _Region) -> Iterator[str | TextPart]:
        """Yield the outer whitespace of `region`, and the pieces of the text between."""
        text = region.text
        if not _ALPHANUMERIC_CHARACTER.search(text):
            yield self._punctuation.convert_width(text) if region.depth else text
            return
        start = len(text) - len(text.lstrip())
        stop = len(text.rstrip())
        if stop - start < len(text):
            region = region.slice_text(start, stop, added_depth=0)
        yield text[:start]
        if region.depth >= _MAX_NESTING_DEPTH:
            yield self._create_part(region)
        else:
            yield from (
                self._parse_marker(region)
                or self._parse_enclosures(region)
                or [self._create_part(region)]
            )
        yield text[stop:]

    def _parse_marker(self, region: _Region) -> list[str | TextPart]:
        """Return the pieces of `region` if it starts with a list marker, and otherwise none."""
        length = (
            0 if region.is_icu_message else find_marker_length(region.text, self._source_language)
        )
        if not length or not region.can_remove(Span(0, length)):
            return []
        marker = region.text[:length]
        if length < len(region.text) and not marker[-1].isspace():
            marker += self._punctuation.separator
        return [marker, *self._parse_region(region.slice_text(length))]

    def _parse_enclosures(self, region: _Region) -> list[str | TextPart]:
        """Return the pieces of `region` if it has enclosures, and otherwise none."""
        text = region.text
        enclosures = find_enclosures(text)
        if not enclosures:
            return []
        protected_indices: set[int] = set()
        if text[0] != "<" or enclosures[0].opener.start > 0:
            for protected in self._find_protected_spans(text):
                if protected.kind is not SpanKind.FOREIGN_TEXT:
                    protected_indices.update(range(*protected.span))
        pieces: list[str | TextPart] = []
        position = 0
        for opener, closer in enclosures:
            if opener.start in protected_indices or closer.stop - 1 in protected_indices:
                continue
            if not (region.can_remove(opener) and region.can_remove(closer)):
                continue
            pieces += self._parse_region(region.slice_text(position, opener.start))
            if opener.start > position and not text[opener.start - 1].isspace():
                pieces.append(self._punctuation.separator)
            opening_text, closing_text = self._punctuation.convert_pair(
                text[slice(*opener)], text[slice(*closer)]
            )
            content = self._parse_region(region.slice_text(opener.stop, closer.start))
            pieces += [opening_text, *content, closing_text]
            position = closer.stop
            next_character = text[position : position + 1]
            if next_character.isalnum() or next_character in CLOSERS_BY_OPENER:
                pieces.append(self._punctuation.separator)
        if pieces:
            pieces += self._parse_region(region.slice_text(position))
        return pieces

    def _create_part(self, region: _Region) -> str | TextPart:
        """Return the part for `region`, or its text if that is already in the target language."""
        source = region.text
        is_continuation = region.depth > 0 and source[0].islower()
        part = TextPart(
            source, source, region.start, is_continuation, is_icu_message=region.is_icu_message
        )
        part = self._lower_capitals(self._remove_accelerator(part, region))
        if self._is_target_language(part.text) and region.can_remove(Span(0, len(source))):
            return source
        return part

    def _remove_accelerator(self, part: TextPart, region: _Region) -> TextPart:
        """Return `part` without its accelerator, unless that is inside code or a whole span."""
        accelerator = find_accelerator(part.source, self._is_source_word)
        if accelerator is None or not region.can_remove(accelerator.span):
            return part
        start, stop = accelerator.span
        text = part.source[:start] + part.source[stop:]
        spans = self._find_protected_spans(text)
        for span, _, kind, _ in spans:
            if kind is SpanKind.PLACEHOLDER and span.start < start < span.stop:
                return part
        removed_indices = tuple(range(start, stop))
        return replace(
            part,
            text=text,
            accelerator=accelerator,
            removed_indices=removed_indices,
            protected_spans=tuple(spans),
        )

    def _lower_capitals(self, part: TextPart) -> TextPart:
        """Return `part` with its text in lower case, if it is in capitals."""
        if not may_be_in_capitals(part.text, self._source_language):
            return part
        spans = self._find_protected_spans(part.text)
        lowered = lower_capitals(part.text, self._source_language, spans, self._is_source_word)
        if lowered is None:
            return part
        removed_indices = list(part.removed_indices)
        for index in lowered.removed_indices:
            follows_accelerator = part.accelerator and index >= part.accelerator.span.start
            removed_indices.append(
                index + len(part.removed_indices) if follows_accelerator else index
            )
        return replace(
            part,
            text=lowered.text,
            is_in_capitals=True,
            protected_spans=tuple(span for span in spans if not _is_word_in_capitals(span)),
            removed_indices=tuple(sorted(removed_indices)),
        )


def _is_word_in_capitals(protected: ProtectedSpan) -> bool:
    """Return whether `protected` may be an ordinary word that was taken for an acronym."""
    return protected.kind is SpanKind.SYMBOL and protected.target.isupper()


def create_layout_parser(
    languages: Sequence[str],
    processor: TextProcessor,
    statistics: CorpusStatistics,
    find_protected_spans: SpanFinder,
    is_source_word: Callable[[str], bool] | None = None,
) -> LayoutParser:
    """Return the parser for a model with these `languages`, `processor` and `statistics`.

    `is_source_word` replaces the corpus in telling an ordinary word from an acronym.
    """
    source_language, target_language = languages
    detector = LanguageDetector(processor, statistics)
    return LayoutParser(
        source_language,
        target_language,
        detector.is_target_language,
        find_protected_spans,
        is_source_word or detector.is_source_word,
    )
