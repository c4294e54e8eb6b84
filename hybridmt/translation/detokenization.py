"""Joins the hypotheses for a segment's sentences into text, with a report on each term."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hybridmt.terms.confidence import compute_confidence, list_review_flags
from hybridmt.terms.types import UNCHANGED_ORIGINS, AlignedTerm, Hypothesis
from hybridmt.text.offsets import to_character_spans
from hybridmt.text.processor import TextProcessor, TokenizedSentence
from hybridmt.text.spans import Span
from hybridmt.text.tokenizer import SPACE_MARKER, join_surface_tokens
from hybridmt.translation.protocol import SourceSegment
from hybridmt.translation.results import TermReport, Translation

_CONFIDENCE_DIGITS = 3


class LocatedTerm(NamedTuple):
    """A translated term, with its token spans in the whole segment."""

    aligned: AlignedTerm
    source_span: Span
    target_span: Span


def build_translation(
    processor: TextProcessor,
    segment: SourceSegment,
    source: TokenizedSentence,
    hypotheses: Iterable[tuple[Span, Hypothesis]],
) -> Translation:
    """Return the translation of `segment`, whose tokens are `source`.

    `hypotheses` pairs each sentence's span in `source` with its hypothesis. `processor` restores
    case and spacing.
    """
    text = segment.text
    tokens: list[str] = []
    terms = []
    for sentence_span, hypothesis in hypotheses:
        for aligned in hypothesis.terms:
            source_span = aligned.term.span.shift_by(sentence_span.start)
            terms.append(
                LocatedTerm(aligned, source_span, aligned.target_span.shift_by(len(tokens)))
            )
        tokens += hypothesis.tokens
    surface_tokens = _restore_surface_tokens(
        processor, tokens, source, terms, segment.is_continuation
    )
    translation = join_surface_tokens(surface_tokens)
    reports = report_terms(
        processor, (text, source.surface_tokens), (translation, surface_tokens), terms
    )
    return Translation(text, translation, reports)


def report_terms(
    processor: TextProcessor,
    source: tuple[str, list[str]],
    target: tuple[str, list[str]],
    terms: Sequence[LocatedTerm],
) -> list[TermReport]:
    """Return a report on each of `terms`.

    `source` and `target` are each a text with its surface tokens.
    """
    source_spans = to_character_spans(*source, [term.source_span for term in terms])
    target_spans = to_character_spans(*target, [term.target_span for term in terms])
    reports = []
    for term, source_span, target_span in zip(terms, source_spans, target_spans, strict=True):
        source_text = join_surface_tokens(source[1][slice(*term.source_span)])
        reports.append(
            TermReport(
                source=source_text,
                target=target[0][target_span.start : target_span.stop],
                origin=term.aligned.candidate.origin.value,
                alternatives=_list_alternatives(processor, term.aligned, source_text),
                source_span=source_span,
                target_span=target_span,
                confidence=round(compute_confidence(term.aligned), _CONFIDENCE_DIGITS),
                check=list_review_flags(term.aligned),
            )
        )
    return reports


def _restore_surface_tokens(
    processor: TextProcessor,
    tokens: list[str],
    source: TokenizedSentence,
    terms: list[LocatedTerm],
    is_continuation: bool,
) -> list[str]:
    """Return a surface token for each of `tokens`.

    A copied term keeps the source's spelling, and a user's translation is written as it was given.
    """
    copied_tokens: dict[int, str] = {}
    for aligned, (source_start, source_stop), (start, stop) in terms:
        has_same_length = stop - start == source_stop - source_start
        if has_same_length and aligned.candidate.origin in UNCHANGED_ORIGINS:
            copied_tokens.update(enumerate(source.surface_tokens[source_start:source_stop], start))
    surface_tokens = processor.restore_surface_tokens(
        tokens, source, copied_tokens, is_continuation=is_continuation
    )
    for aligned, _, (start, stop) in terms:
        surface_form = aligned.candidate.surface_form
        if surface_form:
            if surface_tokens[start].startswith(SPACE_MARKER):
                surface_form = SPACE_MARKER + surface_form
            # Empty tokens fill the rest of the span, so that all indices stay valid.
            surface_tokens[start:stop] = [surface_form] + [""] * (stop - start - 1)
    return surface_tokens


def _list_alternatives(
    processor: TextProcessor, aligned: AlignedTerm, source_text: str
) -> list[str]:
    """Return the text of each candidate of `aligned` that was not chosen."""
    alternatives = []
    for candidate in aligned.term.candidates:
        if candidate.target == aligned.candidate.target:
            continue
        if candidate.origin in UNCHANGED_ORIGINS:
            alternatives.append(source_text)
        else:
            text = candidate.surface_form or processor.detokenize_phrase(candidate.target)
            alternatives.append(text)
    return alternatives
