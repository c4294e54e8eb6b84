"""The edit count of TER."""

from collections.abc import Sequence

def count_edits(hypothesis: Sequence[int], reference: Sequence[int]) -> int:
    """Return the number of edits, including shifts, from `hypothesis` to `reference`."""
