"""Converts terms to Moses XML markup, and to the equivalent input of the embedded decoder."""

from collections.abc import Sequence

from hybridmt.errors import InputError
from hybridmt.formats.moses_xml import (
    CLOSING_TAG,
    MarkedSentence,
    TranslationAlternatives,
    format_opening_tag,
)
from hybridmt.terms.types import Origin, Term
from hybridmt.text.escaping import escape_markup_token
from hybridmt.text.spans import Span

MOSES_DIALECTS = ("moses", "moses2")
_MAX_TAGGED_TOKENS = 20  # Moses ignores a longer tag, and leaves its words untranslated


def require_dialect(dialect: str) -> None:
    """Raise `InputError` unless `dialect` is one of `MOSES_DIALECTS`."""
    if dialect not in MOSES_DIALECTS:
        raise InputError(f"dialect={dialect!r} is not supported; use {' or '.join(MOSES_DIALECTS)}")


def list_alternatives(term: Term, words: Sequence[str]) -> list[tuple[Sequence[str], float]]:
    """Return the translations of `term` that a decoder may choose, with their probabilities.

    A copy takes its spelling from the sentence `words`. An untranslated candidate is omitted.
    """
    return [
        (
            words[slice(*term.span)] if candidate.origin is Origin.COPY else candidate.target,
            candidate.probability,
        )
        for candidate in term.candidates
        if candidate.origin is not Origin.UNTRANSLATED
    ]


def build_decoder_marks(
    terms: Sequence[Term], words: Sequence[str]
) -> dict[Span, TranslationAlternatives]:
    """Return the alternatives for the span of each of `terms` in the sentence `words`."""
    return {term.span: list_alternatives(term, words) for term in terms}


def add_markup(line: str, sentence: MarkedSentence, terms: Sequence[Term], dialect: str) -> str:
    """Return `line` with a tag in `dialect` around each of `terms`.

    `sentence` is the parsed `line`. A term that conflicts with the line's existing markup is
    skipped. Unescaped words that Moses would parse as syntax are escaped.
    """
    words = sentence.words
    character_spans = sentence.character_spans
    replacements = {}
    for index, word in enumerate(words):
        escaped_word = escape_markup_token(word)
        if escaped_word != word:
            replacements[index] = escaped_word

    for term in terms:
        first, last = term.span.start, term.span.stop - 1
        separators = (
            line[character_spans[index].stop : character_spans[index + 1].start]
            for index in range(first, last)
        )
        contains_tag = any(map(str.strip, separators))
        if contains_tag or any(map(term.span.overlaps, sentence.tagged_spans)):
            continue
        alternatives = list_alternatives(term, words)
        if alternatives and last - first < _MAX_TAGGED_TOKENS:
            opening_tag = format_opening_tag(alternatives, dialect)
            replacements[first] = opening_tag + replacements.get(first, words[first])
            replacements[last] = replacements.get(last, words[last]) + CLOSING_TAG

    chunks = []
    offset = 0
    for index in sorted(replacements):
        chunks += [line[offset : character_spans[index].start], replacements[index]]
        offset = character_spans[index].stop
    return "".join(chunks) + line[offset:]
