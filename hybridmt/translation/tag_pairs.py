"""Keeps a pair of inline tags around the translation of the few words that it encloses."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from hybridmt.text.patterns import compile_lazily
from hybridmt.text.processor import TextProcessor
from hybridmt.text.spans import Span
from hybridmt.text.tokenizer import get_surface_form
from hybridmt.translation.concatenation import move_target_text, replace_target_text
from hybridmt.translation.results import TermReport, Translation
from hybridmt.translation.target_words import TranslationPredicate, list_target_words

OPENING_TAG = compile_lazily(r"<[^\W\d][^<>]*(?<!/)>")
CLOSING_TAG = compile_lazily(r"</[^<>]+>")
_STRAY_SPACES = compile_lazily(r"^ +| +(?= |[.,]?$|[.,] )")
"""What a moved tag leaves behind."""
_MAX_CONTENT_WORDS = 4
"""The translation of a longer content need not be contiguous."""
_MAX_INSERTED_WORDS = 2
"""The translation of the content may have this many more words."""


def enclose_tag_content(
    translation: Translation, processor: TextProcessor, is_translation: TranslationPredicate
) -> Translation:
    """Move each pair of tags in `translation` that lacks its content to that content's translation.

    The tags must be terms, in the order of the source. `processor` tokenizes both texts.
    """
    for opening_index, closing_index in _find_innermost_pairs(translation.terms):
        opening, closing = translation.terms[opening_index], translation.terms[closing_index]
        content = translation.source[opening.source_span.stop : closing.source_span.start]
        tokens = map(get_surface_form, processor.tokenize_source(content).surface_tokens)
        source_words = [token for token in tokens if token[:1].isalnum()]
        if not 0 < len(source_words) <= _MAX_CONTENT_WORDS:
            continue
        target_words = _list_untagged_words(translation, processor)
        enclosure = Span(opening.target_span.start, closing.target_span.stop)
        span = _find_content(source_words, target_words, enclosure, is_translation)
        if span:
            translation = _move_tags(translation, opening_index, closing_index, span)
    return translation


def _is_tag(term: TermReport) -> bool:
    return bool(OPENING_TAG.fullmatch(term.source) or CLOSING_TAG.fullmatch(term.source))


def _find_innermost_pairs(terms: Sequence[TermReport]) -> Iterator[tuple[int, int]]:
    """Yield the indices of each opening tag in `terms` and the closing tag that follows it."""
    tag_indices = [index for index, term in enumerate(terms) if _is_tag(term)]
    for first, second in pairwise(tag_indices):
        if OPENING_TAG.fullmatch(terms[first].source) and CLOSING_TAG.fullmatch(
            terms[second].source
        ):
            yield first, second


def _list_untagged_words(
    translation: Translation, processor: TextProcessor
) -> list[tuple[str, Span]]:
    """Return the words of the output of `translation` that are no part of a tag, with spans."""
    characters = list(translation.translation)
    for term in filter(_is_tag, translation.terms):
        characters[slice(*term.target_span)] = " " * len(term.target)
    words = list_target_words("".join(characters), processor)
    return [(word, span) for word, span in words if word[:1].isalnum()]


def _find_content(
    source_words: Sequence[str],
    target_words: Sequence[tuple[str, Span]],
    enclosure: Span,
    is_translation: TranslationPredicate,
) -> Span | None:
    """Return the span of the `target_words` for `source_words`; None if `enclosure` will do.

    An empty `enclosure` gets the nearest word if no translation is recognized.
    """

    def measure_distance(index: int) -> int:
        start, stop = target_words[index][1]
        return max(start - enclosure.stop + 1, enclosure.start - stop + 1, 0)

    all_indices = range(len(target_words))
    indices = []
    for source_word in source_words:
        matches = [i for i in all_indices if is_translation(source_word, target_words[i][0])]
        if matches:
            indices.append(min(matches, key=measure_distance))
    if any(measure_distance(index) == 0 for index in indices or all_indices) or not target_words:
        return None
    if not indices or max(indices) - min(indices) >= len(source_words) + _MAX_INSERTED_WORDS:
        indices = [min(indices or all_indices, key=measure_distance)]
    return Span(target_words[min(indices)][1].start, target_words[max(indices)][1].stop)


def _move_tags(
    translation: Translation, opening_index: int, closing_index: int, span: Span
) -> Translation:
    """Move the two tags to the ends of `span`, unless they would then cross another tag."""
    opening, closing = translation.terms[opening_index], translation.terms[closing_index]
    path = Span(
        min(span.start, opening.target_span.start), max(span.stop, closing.target_span.stop)
    )
    crossed_tags = [
        term for term in translation.terms if _is_tag(term) and path.overlaps(term.target_span)
    ]
    if crossed_tags != [opening, closing]:
        return translation
    # The tag that moves first must not shift the destination of the other.
    if span.start >= closing.target_span.stop:
        moves = [(closing_index, span.stop), (opening_index, span.start - len(closing.target))]
    else:
        moves = [(opening_index, span.start), (closing_index, span.stop + len(opening.target))]
    for index, offset in moves:
        translation = move_target_text(translation, index, offset)
    for match in reversed(list(_STRAY_SPACES.finditer(translation.translation))):
        translation = replace_target_text(translation, Span(*match.span()), "")
    return translation
