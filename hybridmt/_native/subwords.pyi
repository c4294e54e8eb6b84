"""Applies byte-pair encoding merges to words."""

from collections.abc import Iterable
from typing import final

@final
class MergeTable:
    """The merges in `codes`, the text of a valid codes file.

    If the distinct `vocabulary` has any items, a merge whose result is not among them is reverted.
    A subword that does not end its word has the suffix `continuation_marker`.
    """

    def __new__(
        cls, codes: str, vocabulary: Iterable[str], continuation_marker: str
    ) -> MergeTable: ...
    def segment_word(self, word: str) -> list[str]:
        """Return the subwords of `word`. A word of the vocabulary is not split."""

    def encode_word(self, unknown_id: int, uses_variants: bool, word: str) -> tuple[int, ...]:
        """Return the indices in the vocabulary of the subwords of `word`, or else `unknown_id`.

        With `uses_variants`, a subword that the vocabulary has only in the other position,
        word-final or word-internal, gets the index of that variant.
        """
