"""String interning, and other loops over the words or characters of a text."""

from collections.abc import Callable, Iterable
from typing import TypeVar, final

import numpy as np
from numpy.typing import NDArray

_Span = TypeVar("_Span", bound=tuple[int, int])

def convert_token_spans(
    line: str,
    tokens: Iterable[str],
    token_spans: Iterable[tuple[int, int]],
    measure_non_ascii: Callable[[str], int],
    span_type: type[_Span],
) -> list[_Span]:
    """Convert `token_spans` over `tokens` to `span_type` tuples of character offsets in `line`.

    `measure_non_ascii` gives a character's length, whose sum must be equal for both texts.
    """

def count_ids(ids: NDArray[np.int32], id_count: int) -> NDArray[np.intp]:
    """Return how often each id below `id_count` occurs in `ids`, without copying `ids`."""

@final
class StringInterner:
    """A set of strings with consecutive ids from 0, initialized with the distinct `strings`."""

    def __init__(self, strings: Iterable[str] = ()) -> None: ...
    @staticmethod
    def from_lines(text: str) -> StringInterner:
        """Return an interner of the distinct lines of `text`, which may be empty."""

    def __len__(self) -> int: ...
    def get_id(self, text: str, unknown_id: int) -> int:
        """Return the id of `text`, or `unknown_id` if it is not interned."""

    def list_strings(self) -> list[str]:
        """Return all strings, ordered by id."""

    def encode_lines(self, data: bytes) -> NDArray[np.int32]:
        """Return the ids of the words in `data`, with 0 after each line. New words are added."""

def bisect_even_lines(text: memoryview, line_starts: memoryview, key: bytes) -> int:
    """Return the least i for which line 2 * i of `text` is not less than `key`."""
