"""Predicts the spaces between tokens, from conventions and from the target corpus.

Predictions depend on spacing classes: each symbol and clitic is its own class, and the class of any
other token is its type, such as "<word>". Class names are stored in model files.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

from hybridmt.text.escaping import escape_text, unescape_text
from hybridmt.text.languages import get_primary_language, is_unspaced_language
from hybridmt.text.paired_marks import QUOTES, match_marks
from hybridmt.text.token_types import TokenType, classify_token
from hybridmt.text.tokenizer import SPACE_MARKER, get_surface_form, to_model_token

_STRAIGHT_QUOTES = frozenset({"&quot;", "&apos;", "`"})
_QUOTE_BY_TOKEN = {escape_text(quote): quote for quote in QUOTES}
_CLASS_BY_TYPE = {
    token_type: f"<{token_type}>"
    for token_type in (TokenType.WORD, TokenType.LITERAL, TokenType.UNSPACED)
}
_WORD_CLASS = _CLASS_BY_TYPE[TokenType.WORD]
_SPACED_CLASSES = (_WORD_CLASS, _CLASS_BY_TYPE[TokenType.LITERAL])
_PERCENT_SUFFIXES = frozenset("ig ige igem igen iger iges".split())  # as in German "50%ige"
_UNSPACED_CLASS = _CLASS_BY_TYPE[TokenType.UNSPACED]
_OPENING_CATEGORIES = ("Ps", "Pi")  # Unicode's opening brackets and initial quotes
_CLOSING_CATEGORIES = ("Pe", "Pf")  # Unicode's closing brackets and final quotes
_MIN_EXCEPTION_COUNT = 3


@dataclass(frozen=True)
class SpacingModel:
    """The spacing conventions, and a corpus's exceptions to them."""

    exceptions: dict[str, bool] = field(default_factory=dict)
    """Maps two spacing classes, joined by a space, to whether a space separates such tokens."""

    def to_json(self) -> dict[str, Any]:
        """Return the exceptions under their format-1 key."""
        return {"exceptions": self.exceptions}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "SpacingModel":
        """Build a model from a `record` that `to_json` returned."""
        return cls(record["exceptions"])

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[str]]) -> "SpacingModel":
        """Estimate a model from `sentences` of surface tokens."""
        space_counts: defaultdict[tuple[str, str], Counter[bool]] = defaultdict(Counter)
        for surface_tokens in sentences:
            classes = _get_spacing_classes(list(map(to_model_token, surface_tokens)))
            for class_pair, right_token in zip(pairwise(classes), surface_tokens[1:], strict=True):
                space_counts[class_pair][right_token.startswith(SPACE_MARKER)] += 1
        exceptions = {}
        for (left_class, right_class), counts in space_counts.items():
            convention = _has_space_by_convention(left_class, right_class)
            exception_count = counts[not convention]
            if exception_count >= _MIN_EXCEPTION_COUNT and exception_count > counts[convention]:
                exceptions[f"{left_class} {right_class}"] = not convention
        return cls(exceptions)

    def predict_spaces(
        self, tokens: Sequence[str], source_surface_tokens: Sequence[str], language: str
    ) -> list[bool]:
        """Return whether a space precedes each of `tokens`, which are in `language`.

        Two tokens that are also adjacent in `source_surface_tokens` keep their spacing there, so
        `f(x, y)` and `pH < 7` are reproduced exactly. A symbol that has a space on both sides in
        the source is separated from the words next to it.
        """
        if not tokens:
            return []
        source_tokens = list(map(to_model_token, source_surface_tokens))
        classes = _get_spacing_classes(tokens)
        keys: Sequence[str] = tokens
        source_keys = source_tokens
        if not _QUOTE_BY_TOKEN.keys().isdisjoint(tokens):
            roles = _find_quote_roles(tokens)
            for index, role in roles.items():
                if _is_spaced_as_straight_quote(tokens[index], language):
                    classes[index] = '"' + role
            source_roles = _find_quote_roles(source_tokens)
            if roles and source_roles:
                # An opening quote must not take the spacing of a closing one in the source.
                keys = _append_roles(tokens, roles)
                source_keys = _append_roles(source_tokens, source_roles)
        space_flags = [False, *map(self._has_space_cached, classes, classes[1:])]
        for index in _find_symbol_spaces(tokens, classes, source_surface_tokens):
            space_flags[index] = True
        if b"\1\1" in bytes(map(set(source_keys).__contains__, keys)):  # two adjacent shared keys
            right_tokens = dict(zip(pairwise(source_keys), source_surface_tokens[1:], strict=True))
            for index, bigram in enumerate(pairwise(keys), 1):
                if bigram in right_tokens:
                    space_flags[index] = right_tokens[bigram].startswith(SPACE_MARKER)
        return space_flags

    def _has_space(self, left_class: str, right_class: str) -> bool:
        convention = _has_space_by_convention(left_class, right_class)
        return self.exceptions.get(f"{left_class} {right_class}", convention)

    @cached_property
    def _has_space_cached(self) -> Callable[[str, str], bool]:
        return lru_cache(maxsize=1 << 12)(self._has_space)


@lru_cache(maxsize=1 << 17)
def _get_spacing_class(token: str) -> str:
    return _CLASS_BY_TYPE.get(classify_token(token)) or unescape_text(token)


def _get_spacing_classes(tokens: Sequence[str]) -> list[str]:
    """Return the spacing class of each of `tokens`.

    Straight quotes alternately open and close, which a suffix "(" or ")" records.
    """
    classes = list(map(_get_spacing_class, tokens))
    for quote in _STRAIGHT_QUOTES.intersection(tokens):
        is_open = False
        for index, token in enumerate(tokens):
            if token == quote:
                classes[index] += ")" if is_open else "("
                is_open = not is_open
    return classes


def _find_quote_roles(tokens: Sequence[str]) -> dict[int, str]:
    """Map the index of each quote in `tokens` to "(" or ")". Returns {} if one is unmatched."""
    pairs, unmatched = match_marks(
        (index, _QUOTE_BY_TOKEN[token])
        for index, token in enumerate(tokens)
        if token in _QUOTE_BY_TOKEN
    )
    if unmatched:
        return {}
    return {index: role for pair in pairs for index, role in zip(pair, "()", strict=True)}


def _append_roles(tokens: Sequence[str], roles: Mapping[int, str]) -> list[str]:
    return [token + roles.get(index, "") for index, token in enumerate(tokens)]


def _is_spaced_as_straight_quote(quote: str, language: str) -> bool:
    """Return whether `quote` has a space outside its pair, and none inside, in `language`."""
    language = get_primary_language(language)
    if is_unspaced_language(language) or _is_full_width(quote):
        return False
    return language != "fr" or quote not in "«»"


@lru_cache(maxsize=1 << 12)
def _is_standalone_symbol(spacing_class: str) -> bool:
    """Return whether `spacing_class` is a symbol whose spacing does not depend on the language."""
    if len(spacing_class) > 1 and any(map(str.isalpha, spacing_class)):
        return False
    first_character = spacing_class[0]
    category = unicodedata.category(first_character)
    return category in ("Sm", "So", "Pd") or first_character in "&*/#@•·§"


def _find_symbol_spaces(
    tokens: Sequence[str], classes: Sequence[str], source_surface_tokens: Sequence[str]
) -> Iterator[int]:
    """Yield the indices of `tokens` that need a space between a symbol and a word.

    These spaces override a corpus's exceptions, which often stem from code, such as "%lu" or "a=b".
    """
    if "%" in classes:
        for index in range(2, len(tokens)):
            follows_percentage = tokens[index - 1] == "%" and tokens[index - 2][-1:].isdigit()
            is_word = classes[index] == _WORD_CLASS and tokens[index] not in _PERCENT_SUFFIXES
            if follows_percentage and is_word:
                yield index
    symbols = {
        symbol
        for symbol in filter(_is_standalone_symbol, set(classes))
        if SPACE_MARKER + symbol in source_surface_tokens
    }
    if not symbols:
        return
    spaced_symbols: set[str] = set()
    attached_symbols: set[str] = set()
    for token, next_token in pairwise([*source_surface_tokens, SPACE_MARKER]):
        is_spaced = token.startswith(SPACE_MARKER) and next_token.startswith(SPACE_MARKER)
        (spaced_symbols if is_spaced else attached_symbols).add(get_surface_form(token))
    symbols &= spaced_symbols - attached_symbols
    if "–" in classes or classes.count("-") > source_surface_tokens.count(SPACE_MARKER + "-"):
        symbols.discard("-")  # It may be a suspended hyphen, as in German "ein- oder ausblenden".
    for index, (left_class, right_class) in enumerate(pairwise(classes), 1):
        if (left_class in symbols and right_class in _SPACED_CLASSES) or (
            right_class in symbols and left_class in _SPACED_CLASSES
        ):
            yield index


def _is_full_width(spacing_class: str) -> bool:
    """Return whether `spacing_class` is a full-width character other than an emoji."""
    return (
        len(spacing_class) == 1
        and unicodedata.east_asian_width(spacing_class) in "WF"
        and unicodedata.category(spacing_class) != "So"
    )


def _has_space_by_convention(left_class: str, right_class: str) -> bool:
    """Return whether a space conventionally separates `left_class` from `right_class`."""
    if _is_full_width(left_class) or _is_full_width(right_class):
        return False
    if left_class == right_class == _UNSPACED_CLASS:
        return False
    if unicodedata.category(left_class[-1]) in _OPENING_CATEGORIES or left_class[-1] in "/'’¿¡$":
        return False
    if unicodedata.category(right_class[-1]) in _CLOSING_CATEGORIES:
        return False
    is_trailing_punctuation = not right_class.strip("/.,;:!?%…")
    is_clitic = right_class[0] in "'’" and right_class[-1].isalpha()
    return not (is_trailing_punctuation or is_clitic)
