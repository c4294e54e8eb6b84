"""Keeps a patent's reference numeral, as in "the valve (12)", behind the noun that it labels.

A footnote mark, as in "the note³", is treated alike.
"""

from collections.abc import Sequence

from hybridmt.text.patterns import compile_lazily
from hybridmt.text.processor import TextProcessor
from hybridmt.text.spans import Span
from hybridmt.text.tokenizer import get_surface_form
from hybridmt.translation.concatenation import move_target_text, replace_target_text
from hybridmt.translation.protection.number_reader import FOOTNOTE_MARK_PATTERN
from hybridmt.translation.results import Translation
from hybridmt.translation.target_words import TranslationPredicate, list_target_words

_REFERENCE_NUMERAL = compile_lazily(rf"[(（]\d[^()（）]*[)）]|{FOOTNOTE_MARK_PATTERN}")
_NEXT_WORD = compile_lazily(r" (\w+)")
_MAX_NOUN_CHARACTERS = 60
_MAX_NOUN_PHRASE_TOKENS = 3
"""The noun may be this far before its numeral, as in "vanne de sortie (12)"."""


def attach_reference_numerals(
    translation: Translation,
    processor: TextProcessor,
    is_translation: TranslationPredicate,
) -> Translation:
    """Move each forced reference numeral of `translation` behind the translation of its noun.

    `processor` tokenizes both texts, and `is_translation` tells whether a source word translates
    as a target word. A numeral stays where it is if no unlabeled translation of its noun is found.
    """
    numeral_indices = [
        index
        for index, term in enumerate(translation.terms)
        if _REFERENCE_NUMERAL.fullmatch(term.source)
    ]
    words: list[tuple[str, Span]] = []
    nouns = {
        index: _find_preceding_word(translation, index, processor) for index in numeral_indices
    }
    for index, noun in nouns.items():
        if not noun:
            continue
        words = words or list_target_words(translation.translation, processor)
        numeral_start = translation.terms[index].target_span.start
        noun_spans = [span for word, span in words if is_translation(noun, word)]
        if not noun_spans or _follows_noun(translation, index, words, noun_spans, is_translation):
            continue
        # Only a numeral that belongs to the same word labels it; another has strayed there.
        noun_words = {word for word, span in words if span in noun_spans}
        labeled_starts = [
            translation.terms[other].target_span.start
            for other in numeral_indices
            if other != index and any(is_translation(nouns[other], word) for word in noun_words)
        ]
        unlabeled_spans = [
            span
            for span in noun_spans
            if not any(_ends_with_noun_phrase(words, start, [span]) for start in labeled_starts)
        ]
        if unlabeled_spans:
            nearest_span = min(unlabeled_spans, key=lambda span: abs(span.stop - numeral_start))
            translation = _move_numeral(translation, index, nearest_span.stop)
            words = []
    return translation


def _find_preceding_word(
    translation: Translation, term_index: int, processor: TextProcessor
) -> str:
    """Return the source word before the term at `term_index`; empty if there is none."""
    start = translation.terms[term_index].source_span.start
    context = translation.source[max(start - _MAX_NOUN_CHARACTERS, 0) : start]
    surface_tokens = processor.tokenize_source(context).surface_tokens
    word = get_surface_form(surface_tokens[-1]) if surface_tokens else ""
    return word if word[:1].isalpha() else ""


def _follows_noun(
    translation: Translation,
    term_index: int,
    words: Sequence[tuple[str, Span]],
    noun_spans: Sequence[Span],
    is_translation: TranslationPredicate,
) -> bool:
    """Return whether the numeral at `term_index` follows the phrase of one of `noun_spans`.

    The translation of the source word after the numeral is no part of that phrase.
    """
    numeral = translation.terms[term_index]
    start = numeral.target_span.start
    if not _ends_with_noun_phrase(words, start, noun_spans):
        return False
    last_word, last_span = [(word, span) for word, span in words if span.stop <= start][-1]
    next_word = _NEXT_WORD.match(translation.source, numeral.source_span.stop)
    return last_span in noun_spans or not (next_word and is_translation(next_word[1], last_word))


def _ends_with_noun_phrase(
    words: Sequence[tuple[str, Span]], offset: int, noun_spans: Sequence[Span]
) -> bool:
    """Return whether one of `noun_spans` is among the last few of the `words` before `offset`."""
    preceding_words = [(word, span) for word, span in words if span.stop <= offset]
    for word, span in reversed(preceding_words[-_MAX_NOUN_PHRASE_TOKENS:]):
        if span in noun_spans:
            return True
        if not word[0].isalpha():
            break
    return False


def _move_numeral(translation: Translation, term_index: int, offset: int) -> Translation:
    """Move the term at `term_index`, with any space before it, to `offset` of the output."""
    start = translation.terms[term_index].target_span.start
    has_space = translation.translation[max(start - 1, 0) : start] == " "
    if has_space:
        translation = replace_target_text(translation, Span(start - 1, start), "")
        offset = offset - 1 if offset >= start else offset
    translation = move_target_text(translation, term_index, offset)
    if has_space or start == 0:
        new_start = translation.terms[term_index].target_span.start
        translation = replace_target_text(translation, Span(new_start, new_start), " ")
    if translation.translation.startswith(" "):
        translation = replace_target_text(translation, Span(0, 1), "")
    return translation
