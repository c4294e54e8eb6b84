"""Converts token spans to character offsets in the original, unnormalized line."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from hybridmt._native.strings import convert_token_spans
from hybridmt.text.characters import normalize_text, remove_invisible_characters
from hybridmt.text.spans import Span


@lru_cache(maxsize=1 << 14)
def _measure_character(character: str) -> int:
    """Return the NFKD length of `character`, or 0 if it is whitespace or invisible.

    The sum of these lengths over a text is invariant under the tokenizer's normalization.
    """
    visible_text = remove_invisible_characters(normalize_text(character)).strip()
    return len(unicodedata.normalize("NFKD", visible_text))


def to_character_spans(
    line: str, surface_tokens: Sequence[str], token_spans: Sequence[tuple[int, int]]
) -> list[Span]:
    """Convert `token_spans` over `surface_tokens` to spans of characters in their `line`."""
    if not token_spans:
        return []
    return convert_token_spans(line, surface_tokens, token_spans, _measure_character, Span)


def locate_tokens(line: str, surface_tokens: Sequence[str]) -> list[Span]:
    """Return the span of characters in `line` of each of its `surface_tokens`."""
    return to_character_spans(line, surface_tokens, list(pairwise(range(len(surface_tokens) + 1))))
