"""Joins and edits translations, keeping the spans of their terms and failures valid."""

from collections.abc import Iterable
from dataclasses import replace

from hybridmt.text.spans import Span
from hybridmt.translation.results import Translation


def concatenate_translations(
    source: str, pieces: Iterable[str | tuple[int, Translation]]
) -> Translation:
    """Return the translation of `source` that consists of `pieces`.

    A piece is literal text, or the offset of a substring of `source` with its translation.
    """
    texts = []
    length = 0
    terms = []
    failures = []
    for piece in pieces:
        if isinstance(piece, str):
            text = piece
        else:
            offset, translation = piece
            text = translation.translation
            for term in translation.terms:
                source_span = term.source_span.shift_by(offset)
                target_span = term.target_span.shift_by(length)
                terms.append(replace(term, source_span=source_span, target_span=target_span))
            for failure in translation.failed_checks:
                failure_span = failure.source_span and failure.source_span.shift_by(offset)
                failures.append(replace(failure, source_span=failure_span))
        texts.append(text)
        length += len(text)
    return Translation(source, "".join(texts), terms, failed_checks=failures)


def replace_target_text(translation: Translation, span: Span, text: str) -> Translation:
    """Return `translation` with `text` in place of `span` of its output.

    A term that overlaps `span` then covers `text`. An insertion at its edge stays outside it.
    """
    output = translation.translation[: span.start] + text + translation.translation[span.stop :]
    shift = len(output) - len(translation.translation)
    terms = []
    for term in translation.terms:
        start, stop = term.target_span
        if stop <= span.start:
            terms.append(term)
            continue
        if start >= span.stop:
            new_span = Span(start + shift, stop + shift)
        else:
            new_span = Span(min(start, span.start), max(stop, span.stop) + shift)
        terms.append(replace(term, target=output[slice(*new_span)], target_span=new_span))
    return replace(translation, translation=output, terms=terms)


def move_target_text(translation: Translation, term_index: int, offset: int) -> Translation:
    """Return `translation` with the term at `term_index` moved to `offset` of its output."""
    term = translation.terms[term_index]
    if offset >= term.target_span.stop:
        offset -= len(term.target)
    translation = replace_target_text(translation, term.target_span, "")
    translation = replace_target_text(translation, Span(offset, offset), term.target)
    terms = list(translation.terms)
    terms[term_index] = replace(term, target_span=Span(offset, offset + len(term.target)))
    return replace(translation, terms=terms)
