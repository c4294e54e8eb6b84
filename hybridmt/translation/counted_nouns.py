"""Keeps a number, as in "5 columns", before the noun that it counts."""

from collections.abc import Sequence

from hybridmt.text.patterns import compile_lazily
from hybridmt.text.processor import TextProcessor
from hybridmt.text.spans import Span
from hybridmt.text.tokenizer import get_surface_form
from hybridmt.translation.checks.lexicon import Lexicon
from hybridmt.translation.concatenation import move_target_text, replace_target_text
from hybridmt.translation.protection.types import ProtectedSpan, SpanKind
from hybridmt.translation.results import Translation
from hybridmt.translation.target_words import list_target_words

_PLAIN_NUMBER = compile_lazily(r"\d++(?:[.,]\d++)*+")
_NEXT_WORD = compile_lazily(r" ?[个個]?([^\W\d_]++)(?![-'’])")
_PREVIOUS_WORD = compile_lazily(r"(?:\A|(?P<word>[^\W\d_]++) ?|[,;:(，；：、（] ?)\Z")
_ORDINAL_PREFIX = "第"
_MAX_CONTEXT_CHARACTERS = 30
_MAX_NOUN_PHRASE_TOKENS = 3
"""The noun may be this far behind its number, as in "5 new blank columns"."""


def attach_counts(
    translation: Translation,
    protected_spans: Sequence[ProtectedSpan],
    processor: TextProcessor,
    lexicon: Lexicon,
) -> Translation:
    """Move each stray number of `protected_spans` in `translation` before the noun that it counts.

    `processor` tokenizes both texts, and `lexicon` recognizes the noun's translation. A number
    stays where it is unless both it and that translation, without a number, occur exactly once.
    """
    source = translation.source
    for (start, stop), target, kind, _ in protected_spans:
        if kind is not SpanKind.NUMBER or not _PLAIN_NUMBER.fullmatch(target):
            continue
        following = _NEXT_WORD.match(source, stop)
        preceding = _PREVIOUS_WORD.search(source[max(start - _MAX_CONTEXT_CHARACTERS, 0) : start])
        if not following or not preceding or preceding[0].rstrip().endswith(_ORDINAL_PREFIX):
            continue
        noun = get_surface_form(processor.tokenize_source(following[1]).surface_tokens[0])
        if not lexicon.is_source_content_word(noun.lower()):
            continue
        next_words = translation.translation.partition(f"{target} ")[2].split(" ", 1)
        if lexicon.is_translation(noun, next_words[0]):  # the usual case, without tokenization
            continue
        words = list_target_words(translation.translation, processor)
        tokens = [word for word, _ in words]
        if tokens.count(target) != 1:
            continue
        index = tokens.index(target)
        # A number behind the translation of the preceding word may be its label, as in "row 8".
        label = processor.tokenize_source(preceding["word"] or "").tokens[-1:]
        if index and label and lexicon.is_translation(label[0], tokens[index - 1]):
            continue
        noun_index = _find_uncounted_noun(tokens, index, noun, lexicon)
        if noun_index is not None:
            translation = _move_number(translation, words[index][1], words[noun_index][1].start)
    return translation


def _find_uncounted_noun(
    tokens: Sequence[str], number_index: int, noun: str, lexicon: Lexicon
) -> int | None:
    """Return the index of the only translation of `noun` in `tokens` that follows no number.

    Returns None if the number at `number_index` already precedes a translation of `noun`.
    """
    indices = []
    for index, token in enumerate(tokens):
        if lexicon.is_translation(noun, token):
            if 0 < index - number_index <= _MAX_NOUN_PHRASE_TOKENS:
                return None
            if not (index and tokens[index - 1][0].isdecimal()):
                indices.append(index)
    return indices[0] if len(indices) == 1 else None


def _move_number(translation: Translation, span: Span, offset: int) -> Translation:
    """Move the number at `span` of the output, and one adjacent space, to the word at `offset`."""
    text = translation.translation
    if not span.start or text[span.start - 1] != " " or not offset:
        return translation  # The case of the first word would have to change.
    number = text[slice(*span)]
    term_spans = [term.target_span for term in translation.terms]
    if any(term_span.start < offset < term_span.stop for term_span in term_spans):
        return translation
    translation = replace_target_text(translation, Span(span.start - 1, span.start), "")
    offset -= offset > span.start
    translation = replace_target_text(translation, Span(offset, offset), " ")
    if span in term_spans:
        return move_target_text(translation, term_spans.index(span), offset)
    old_span = span if offset < span.start else span.shift_by(-1)
    for edit in sorted([(old_span, ""), (Span(offset, offset), number)], reverse=True):
        translation = replace_target_text(translation, *edit)
    return translation
