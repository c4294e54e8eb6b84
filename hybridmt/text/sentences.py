"""Splits a line into sentences, and a long sentence into clauses, for separate translation."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from hybridmt.text.abbreviations import is_abbreviation, is_unit_abbreviation
from hybridmt.text.spans import Span
from hybridmt.text.tokenizer import SPACE_MARKER, get_surface_form

_CJK_END_MARKS = frozenset("。！？")
_END_MARKS = _CJK_END_MARKS | frozenset(".!?．")
_END_MARK_TOKENS = _END_MARKS | {SPACE_MARKER + mark for mark in _END_MARKS}
_OPENING_BRACKETS = frozenset("(（「『“[【")
_CLOSING_BRACKETS = frozenset(")）」』”]】")
_QUOTES = frozenset(['"', "'", "’", "»", "&quot;", "&#93;"])
_CLAUSE_SEPARATORS = frozenset(",;:、，；：")
_TRAILING_PUNCTUATION = _CLOSING_BRACKETS | _QUOTES | _END_MARKS | _CLAUSE_SEPARATORS
_MAX_ABBREVIATION_CHARACTERS = 4


def split_sentences(
    surface_tokens: Sequence[str], max_length: int, protected_spans: Sequence[Span] = ()
) -> list[Span]:
    """Partition a line's `surface_tokens` into spans of at most `max_length` tokens.

    Every line is split at unambiguous sentence boundaries. A line longer than `max_length` is also
    split at ambiguous ones, and then at clause separators. The period of an abbreviation is no
    boundary. A split inside one of `protected_spans`
    moves to the end of that span, even if the result exceeds `max_length`.
    """
    is_too_long = len(surface_tokens) > max_length
    if not is_too_long and _END_MARK_TOKENS.isdisjoint(surface_tokens[:-1]):
        return [Span(0, len(surface_tokens))] if surface_tokens else []

    forms = list(map(get_surface_form, surface_tokens))
    sentence_starts = [0]
    for mark_index, next_start, is_embedded in _find_boundary_candidates(forms):
        if _is_abbreviation_period(forms, mark_index, next_start):
            continue
        sentence = Span(sentence_starts[-1], next_start)
        if is_too_long or (
            not is_embedded and _is_unambiguous(surface_tokens, sentence, mark_index)
        ):
            sentence_starts.append(next_start)

    protected_stop_by_index = {
        index: stop for start, stop in protected_spans for index in range(start + 1, stop)
    }
    stops = [
        protected_stop_by_index.get(clause_stop, clause_stop)
        for start, stop in pairwise([*sentence_starts, len(forms)])
        for clause_stop in _find_clause_stops(forms, start, stop, max_length)
    ]
    return [Span(start, stop) for start, stop in pairwise([0, *dict.fromkeys(stops)])]


def _find_boundary_candidates(forms: Sequence[str]) -> Iterator[tuple[int, int, bool]]:
    """Yield (end mark index, next sentence start, is embedded) for each end mark in `forms`.

    A mark is embedded if it is inside brackets or a clause separator follows it.
    """
    mark_index = None
    bracket_depth = 0
    for index, form in enumerate(forms):
        if mark_index is not None and form not in _TRAILING_PUNCTUATION:
            has_separator = not _CLAUSE_SEPARATORS.isdisjoint(forms[mark_index:index])
            yield mark_index, index, bracket_depth > 0 or has_separator
            mark_index = None
        if form in _OPENING_BRACKETS:
            bracket_depth += 1
        elif form in _CLOSING_BRACKETS:
            bracket_depth = max(bracket_depth - 1, 0)
        elif mark_index is None and form in _END_MARKS and index > 0:
            mark_index = index


def _is_abbreviation_period(forms: Sequence[str], mark_index: int, next_start: int) -> bool:
    """Return whether the mark at `mark_index` of `forms` only ends an abbreviation or initial."""
    if forms[mark_index] != ".":
        return False
    last_word = forms[mark_index - 1]
    next_word = forms[next_start]
    follows_number = mark_index > 1 and forms[mark_index - 2][-1:].isdigit()
    if follows_number and is_unit_abbreviation(last_word) and next_word.istitle():
        return False
    return len(last_word) == 1 or is_abbreviation(last_word, next_word)


def _is_unambiguous(surface_tokens: Sequence[str], sentence: Span, mark_index: int) -> bool:
    """Return whether the mark at `mark_index` certainly ends `sentence`, a span of tokens."""
    last_word = get_surface_form(surface_tokens[mark_index - 1])
    mark_token = surface_tokens[mark_index]
    next_token = surface_tokens[sentence.stop]
    is_last_token = sentence.stop == mark_index + 1
    if get_surface_form(mark_token) in _CJK_END_MARKS:
        return is_last_token and last_word not in _QUOTES
    may_be_title = last_word.istitle() and len(last_word) <= _MAX_ABBREVIATION_CHARACTERS
    if may_be_title or len(last_word) == 1 or last_word.isdigit():
        return False
    if mark_token.startswith(SPACE_MARKER) or not next_token.startswith(SPACE_MARKER):
        return False
    next_character = get_surface_form(next_token)[0]
    if next_character.isupper():
        return True
    # Without a capital after it, a short word may be an abbreviation that is not in the table,
    # unless the sentence has no initial capital either.
    has_initial_capital = get_surface_form(surface_tokens[sentence.start])[:1].isupper()
    return (
        next_character.isalpha()
        and is_last_token
        and mark_index > sentence.start + 1
        and last_word.isalpha()
        and (len(last_word) >= _MAX_ABBREVIATION_CHARACTERS or not has_initial_capital)
    )


def _find_clause_stops(
    forms: Sequence[str], start: int, stop: int, max_length: int
) -> Iterator[int]:
    """Yield the end index of each part of `forms[start:stop]`, split to fit `max_length`.

    A part that is split off has over a quarter of `max_length` tokens. It ends after the clause
    separator nearest to the middle of the remaining tokens, or at `max_length` if there is none.
    """
    while stop - start > max_length:
        max_stop = start + max_length
        allowed_stops = range(start + max_length // 4 + 1, max_stop + 1)
        candidates = [index for index in allowed_stops if forms[index - 1] in _CLAUSE_SEPARATORS]
        middle = min(max_stop, (start + stop) // 2)
        start = min(candidates, key=lambda index: abs(index - middle), default=max_stop)
        yield start
    yield stop
