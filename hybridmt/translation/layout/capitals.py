"""Converts text in capitals to lower case for translation, and its translation to capitals."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from hybridmt.text.languages import is_unspaced_language
from hybridmt.text.letter_case import to_lower_case, to_upper_case
from hybridmt.text.patterns import compile_regex_lazily
from hybridmt.text.spans import Span
from hybridmt.text.token_types import UNSPACED_SCRIPT_CLASS
from hybridmt.translation.protection.types import ProtectedSpan, SpanKind
from hybridmt.translation.results import Translation

_MAX_ACRONYM_CHARACTERS = 5
_CAPITALS = compile_regex_lazily(r"\p{Lu}\p{Lu}")
_NON_CAPITAL = compile_regex_lazily(r"(?V1)[[\p{Ll}\p{Lo}]--ß]")
_LONG_LOWER_CASE_RUN = compile_regex_lazily(r"\p{Ll}{5}")
_UNCASED_LETTER = compile_regex_lazily(UNSPACED_SCRIPT_CLASS)
_CODE_CHARACTER = compile_regex_lazily(r"[`<{%$&/\\@_]|\.\p{Ll}")
_WORD = compile_regex_lazily(r"(?<![\w.\\])\p{L}[\p{L}\p{M}]*+(?:['’-][\p{L}\p{M}]++)*+(?!\w|\.\w)")
_FOLLOWING_WORD = compile_regex_lazily(r" \p{L}{3}")
_MASK_CHARACTER = "\0"


class LoweredText(NamedTuple):
    """Text in capitals, converted to lower case."""

    text: str
    removed_indices: list[int]
    """The index in the original of the second S of each SS that became ß."""


def may_be_in_capitals(text: str, language: str) -> bool:
    """Return False if `text`, in `language`, is certainly not in capitals. This is fast."""
    rest = text[1:]
    if rest == rest.lower() or not _CAPITALS.search(text):
        return False
    if _CODE_CHARACTER.search(text):
        return True
    has_native_word = is_unspaced_language(language) and _UNCASED_LETTER.search(text)
    return not (has_native_word or _LONG_LOWER_CASE_RUN.search(text))


def lower_capitals(
    text: str,
    language: str,
    protected_spans: Sequence[ProtectedSpan],
    is_source_word: Callable[[str], bool],
) -> LoweredText | None:
    """Return `text` with its ordinary words in lower case, or None if it is not in capitals.

    Only `protected_spans` may have lower-case letters. They stay as typed, as do acronyms, which
    are the short words that fail `is_source_word`. Text of only acronyms is not in capitals.
    """
    masked_characters = list(text)
    for (start, stop), _, kind, _ in protected_spans:
        span_text = text[start:stop]
        if not (kind is SpanKind.SYMBOL and span_text.isupper() and _WORD.fullmatch(span_text)):
            masked_characters[start:stop] = _MASK_CHARACTER * (stop - start)
    masked_text = "".join(masked_characters)
    if _NON_CAPITAL.search(masked_text):
        return None
    words = list(_WORD.finditer(masked_text))
    has_several_letters = len({word[0] for word in words if len(word[0]) == 1}) > 1
    characters = list(text)
    has_ordinary_word = False
    for match in words:
        word = to_lower_case(match[0], language)
        # A letter is a label, as in "TERMINAL A", unless it is positioned like an article.
        if len(word) == 1 and (
            has_several_letters or not _FOLLOWING_WORD.match(masked_text, match.end())
        ):
            continue
        spelling = list(word)
        if "ss" in word and not is_source_word(word):
            spelling = _restore_sharp_s(word, is_source_word)
        if len(word) > _MAX_ACRONYM_CHARACTERS or is_source_word("".join(spelling)):
            characters[match.start() : match.end()] = spelling
            has_ordinary_word = has_ordinary_word or len(word) > 1
    if not has_ordinary_word:
        return None
    removed_indices = [index for index, character in enumerate(characters) if not character]
    return LoweredText("".join(characters), removed_indices)


def _restore_sharp_s(word: str, is_source_word: Callable[[str], bool]) -> list[str]:
    """Return the characters of `word`, with "ß" and "" for an "ss" if that gives a source word."""
    for index in (word.find("ss"), word.rfind("ss")):
        spelling = [*word[:index], "ß", "", *word[index + 2 :]]
        if is_source_word("".join(spelling)):
            return spelling
    return list(word)


def convert_to_capitals(
    translation: Translation, language: str, protected_spans: Sequence[Span]
) -> Translation:
    """Return `translation` in the capitals of `language`, except for its `protected_spans`."""
    output = translation.translation
    characters = [to_upper_case(character, language) for character in output]
    for start, stop in protected_spans:
        characters[start:stop] = output[start:stop]
    offsets = list(accumulate(map(len, characters), initial=0))
    output = "".join(characters)
    terms = []
    for term in translation.terms:
        span = Span(offsets[term.target_span.start], offsets[term.target_span.stop])
        terms.append(replace(term, target=output[slice(*span)], target_span=span))
    return replace(translation, translation=output, terms=terms)
