"""Matches opening and closing brackets and double quotes."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

CLOSERS_BY_QUOTE = {
    '"': '"',
    "“": "”",
    "„": "“”",
    "«": "»",
    "»": "«",
    "「": "」",
    "『": "』",
}
"""The marks that can close each opening quote, the usual one first."""
CLOSERS_BY_BRACKET = {"(": ")）", "（": "）)", "[": "]", "【": "】", "《": "》"}
"""The marks that can close each opening bracket, the usual one first."""
CLOSERS_BY_OPENER = CLOSERS_BY_QUOTE | CLOSERS_BY_BRACKET
QUOTES = frozenset("".join([*CLOSERS_BY_QUOTE, *CLOSERS_BY_QUOTE.values()]))
"""The opening and the closing quotes."""

_MARKS = "".join([*CLOSERS_BY_OPENER, *CLOSERS_BY_OPENER.values()])
MARK_PATTERN = re.compile(f"[{re.escape(_MARKS)}]")
"""Matches any bracket or double quote."""
OPENERS_BY_CLOSER = {
    mark: "".join(opener for opener, closers in CLOSERS_BY_OPENER.items() if mark in closers)
    for mark in _MARKS
}
"""The marks that each mark can close, the usual one first."""


class MarkMatching(NamedTuple):
    """The indices of the marks of a text."""

    pairs: list[tuple[int, int]]
    """The opening and the closing index of each pair, ordered by the closing index."""
    unmatched: list[int]
    """In ascending order."""


def match_marks(indexed_marks: Iterable[tuple[int, str]]) -> MarkMatching:
    """Pair the (index, mark) items of `indexed_marks`, in linear time. Pairs never cross."""
    pairs = []
    unmatched = []
    stack: list[tuple[int, str]] = []
    open_counts: Counter[str] = Counter()
    for index, mark in indexed_marks:
        openers = OPENERS_BY_CLOSER[mark]
        if any(map(open_counts.get, openers)):
            while True:
                opening_index, opener = stack.pop()
                open_counts[opener] -= 1
                if opener in openers:
                    break
                unmatched.append(opening_index)
            pairs.append((opening_index, index))
        elif mark in CLOSERS_BY_OPENER:
            stack.append((index, mark))
            open_counts[mark] += 1
        else:
            unmatched.append(index)
    unmatched += [index for index, _ in stack]
    return MarkMatching(pairs, sorted(unmatched))


def match_marks_in_text(text: str) -> MarkMatching:
    """Pair the brackets and double quotes of `text`, by their character indices."""
    indexed_marks = [(match.start(), match[0]) for match in MARK_PATTERN.finditer(text)]
    return match_marks(indexed_marks) if indexed_marks else MarkMatching([], [])
