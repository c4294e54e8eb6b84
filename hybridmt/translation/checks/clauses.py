"""Splits a sentence at the punctuation and conjunctions that separate clauses."""

import math
from collections.abc import Sequence
from itertools import pairwise

from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span

_CONJUNCTIONS = (
    "and but because wherein whereby whereas while which characteri[sz]ed"
    " und aber wobei sowie et mais tandis pero mientras"
)
_CLAUSE_START = compile_lazily(
    rf"[,;:.!?]\s+|[，；：。！？、]\s*|(?<![,;:]) (?=(?:{'|'.join(_CONJUNCTIONS.split())}) )"
)
_MIN_CLAUSE_BYTES = 16
"""A shorter piece, such as an item of a list, stays with its neighbor."""


def split_clauses(text: str, whole_spans: Sequence[Span] = ()) -> list[Span]:
    """Partition `text` into clauses, without cutting any of `whole_spans`."""
    starts = [0]
    for match in _CLAUSE_START.finditer(text):
        start = match.end()
        neighbors = text[starts[-1] : start], text[start : start + _MIN_CLAUSE_BYTES]
        is_long_enough = all(len(side.encode()) >= _MIN_CLAUSE_BYTES for side in neighbors)
        if is_long_enough and not any(span.start < start < span.stop for span in whole_spans):
            starts.append(start)
    return [Span(*edges) for edges in pairwise([*starts, len(text)])]


def group_clauses(text: str, clauses: Sequence[Span], max_bytes: int) -> list[Span]:
    """Merge the adjacent `clauses` of `text` into groups of about equal size.

    A group exceeds `max_bytes` only if it is a single clause.
    """
    total_bytes = len(text.encode())
    ideal_bytes = total_bytes / math.ceil(total_bytes / max_bytes)
    groups: list[Span] = []
    group_bytes = 0
    for clause in clauses:
        clause_bytes = len(text[clause.start : clause.stop].encode())
        is_closer_to_ideal = group_bytes + clause_bytes / 2 <= ideal_bytes
        if groups and is_closer_to_ideal and group_bytes + clause_bytes <= max_bytes:
            groups[-1] = Span(groups[-1].start, clause.stop)
            group_bytes += clause_bytes
        else:
            groups.append(clause)
            group_bytes = clause_bytes
    return groups
