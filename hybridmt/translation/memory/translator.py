"""Translates lines from the memory where it can, and passes the rest to a system."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from hybridmt.text.languages import is_unspaced_language
from hybridmt.text.offsets import to_character_spans
from hybridmt.text.sentences import split_sentences
from hybridmt.text.spans import Span
from hybridmt.translation.concatenation import concatenate_translations
from hybridmt.translation.layout.markers import find_marker_length
from hybridmt.translation.memory.matcher import (
    MAX_INEXACT_SIMILARITY,
    Lookup,
    MemoryMatcher,
    create_match,
)
from hybridmt.translation.memory.new_terms import relabel_new_terms
from hybridmt.translation.protocol import MAX_SEGMENT_CHARACTERS, LineTranslator, SourceLine
from hybridmt.translation.results import (
    MatchKind,
    MemoryMatch,
    SegmentFailure,
    SegmentResult,
    Translation,
)
from hybridmt.translation.tag_pairs import CLOSING_TAG, OPENING_TAG

_INNER_END_MARK = re.compile(r"[。！？].|[.!?．]\S{0,2}\s")
_MAX_SENTENCE_TOKENS = MAX_SEGMENT_CHARACTERS
"""No sentence is split for its length."""
_MIN_WHOLE_LINE_SIMILARITY = 0.75


class _Piece(NamedTuple):
    """A `span` of a line, and what the memory has for it."""

    span: Span
    lookup: Lookup


@dataclass(frozen=True)
class MemoryTranslator:
    """Decorates `translate_with_system` with the matches of `matcher`.

    It runs in the calling process, so no worker holds a stale memory. `uses_hints` is whether the
    system can be steered by near matches.
    """

    matcher: MemoryMatcher
    translate_with_system: LineTranslator
    uses_hints: bool

    def translate_lines(self, lines: Sequence[SourceLine]) -> list[SegmentResult]:
        """Return a result for each of `lines`. One with its own constraints skips the memory."""
        plans = []
        requests: list[SourceLine] = []
        new_terms = {}  # By the index of the request.
        for line in lines:
            if not isinstance(line, str) and not line.constraints:
                line = line.text
            if not isinstance(line, str) or len(line) > MAX_SEGMENT_CHARACTERS:
                plans.append(("", [_Piece(Span(0, 0), Lookup())]))
                requests.append(line)
                continue
            pieces = self._plan_line(line)
            plans.append((line, pieces))
            for span, (stored, near_matches) in pieces:
                if stored is None:
                    request = self.matcher.create_request(line[slice(*span)], near_matches)
                    new_terms[len(requests)] = request.constraints
                    requests.append(request)
        results = (
            relabel_new_terms(result, new_terms[index])
            if new_terms.get(index) and isinstance(result, Translation)
            else result
            for index, result in enumerate(self.translate_with_system(requests))
        )
        return [
            self._join_pieces(
                line,
                pieces,
                [stored.translation if stored else next(results) for _, (stored, _) in pieces],
            )
            for line, pieces in plans
        ]

    def _plan_line(self, line: str) -> list[_Piece]:
        """Return `line` as one piece, or as its sentences if those have better matches.

        A list marker is left out of the piece if the rest is stored.
        """
        whole_span = Span(0, len(line))
        span = _strip_span(line, whole_span)
        whole = self._look_up(line, span)
        if whole.stored:
            return [_Piece(span, whole)]
        language = self.matcher.aligner.processor.source_language
        if marker_length := find_marker_length(line[slice(*span)], language):
            span = Span(span.start + marker_length, span.stop)
            if (item := self._look_up(line, span)).stored:
                return [_Piece(span, item)]
        sentence_spans = self._split_line(line)
        if len(sentence_spans) > 1:
            pieces = [_Piece(span, self._look_up(line, span)) for span in sentence_spans]
            is_close = any(
                match.similarity >= _MIN_WHOLE_LINE_SIMILARITY for match in whole.near_matches
            )
            if any(
                stored or (near_matches and not is_close) for _, (stored, near_matches) in pieces
            ):
                return pieces
        return [_Piece(whole_span, whole)]

    def _look_up(self, line: str, span: Span) -> Lookup:
        lookup = self.matcher.look_up(line[slice(*span)])
        return lookup if self.uses_hints else Lookup(lookup.stored)

    def _split_line(self, line: str) -> list[Span]:
        """Return the sentences of `line`. Those within one tag or pair of braces stay together."""
        if not _INNER_END_MARK.search(line):
            return []
        surface_tokens = self.matcher.aligner.processor.tokenize_source(line).surface_tokens
        token_spans = split_sentences(surface_tokens, _MAX_SENTENCE_TOKENS)
        starts = [span.start for span in to_character_spans(line, surface_tokens, token_spans[1:])]
        cuts = [0]
        depth = 0
        for start, stop in pairwise([0, *starts]):
            text = line[start:stop]
            depth += len(OPENING_TAG.findall(text)) - len(CLOSING_TAG.findall(text))
            depth += text.count("{") - text.count("}")
            if depth == 0 and line.count("`", cuts[-1], stop) % 2 == 0 and line[stop] != "<":
                cuts.append(stop)
        return [_strip_span(line, Span(*ends)) for ends in pairwise([*cuts, len(line)])]

    def _join_pieces(
        self, line: str, pieces: Sequence[_Piece], results: Sequence[SegmentResult]
    ) -> SegmentResult:
        """Return the result for `line`, given one of `results` for each of its `pieces`."""
        translations = []
        for (_, (_, near_matches)), result in zip(pieces, results, strict=True):
            if isinstance(result, SegmentFailure):
                return replace(result, source=line or result.source)
            if near_matches:
                result = replace(result, match=create_match(MatchKind.NEAR, near_matches[0]))
            translations.append(result)
        if pieces[0].span == Span(0, len(line)):
            return translations[0]
        language = self.matcher.aligner.processor.target_language
        separator = "" if is_unspaced_language(language) else " "
        parts: list[str | tuple[int, Translation]] = []
        previous_stop = 0
        for ((start, stop), _), translation in zip(pieces, translations, strict=True):
            gap = line[previous_stop:start]
            parts += [separator if parts and gap in ("", " ") else gap, (start, translation)]
            previous_stop = stop
        translation = concatenate_translations(line, [*parts, line[previous_stop:]])
        match = _combine_matches(translations, separator)
        if match and match.kind is MatchKind.EXACT and line[: pieces[0].span.start].strip():
            match = replace(match, kind=MatchKind.ADAPTED, similarity=MAX_INEXACT_SIMILARITY)
        return replace(translation, match=match)


def _strip_span(line: str, span: Span) -> Span:
    """Return `span` of `line` without its outer whitespace."""
    text = line[slice(*span)]
    start = span.stop - len(text.lstrip())
    return Span(start, start + len(text.strip()))


def _combine_matches(translations: Sequence[Translation], separator: str) -> MemoryMatch | None:
    """Return the match of a line whose sentences have `translations`, joined by `separator`.

    Its kind is the most distant one, and its similarity the mean, weighted by length. A sentence
    without a match counts as a near match of similarity 0.
    """
    matches = [translation.match for translation in translations if translation.match]
    if not matches:
        return None
    kinds = list(MatchKind)
    kind = max((match.kind for match in matches), key=kinds.index)
    if len(matches) < len(translations):
        kind = MatchKind.NEAR
    matched_length = sum(
        len(item.source) * item.match.similarity for item in translations if item.match
    )
    similarity = round(matched_length / sum(len(item.source) for item in translations), 2)
    return MemoryMatch(
        kind,
        similarity if kind is MatchKind.EXACT else min(similarity, MAX_INEXACT_SIMILARITY),
        ", ".join(dict.fromkeys(match.origin for match in matches)),
        " ".join(match.source for match in matches),
        separator.join(match.target for match in matches),
    )
