"""Half-open ranges of tokens or characters."""

from collections.abc import Iterable
from typing import NamedTuple


class Span(NamedTuple):
    """The indices from `start` up to, but excluding, `stop`."""

    start: int
    stop: int

    def shift_by(self, offset: int) -> "Span":
        """Return this span with `offset` added to both ends."""
        return Span(self.start + offset, self.stop + offset) if offset else self

    def contains(self, other: "Span") -> bool:
        """Return whether `other` lies entirely inside this span."""
        return self.start <= other.start and other.stop <= self.stop

    def overlaps(self, other: "Span") -> bool:
        """Return whether this span and `other` each start before the other stops."""
        return self.start < other.stop and other.start < self.stop


def mask_spans(text: str, spans: Iterable[Span], mask_character: str) -> str:
    """Return `text` with `mask_character` for each character of `spans`."""
    pieces = []
    position = 0
    for start, stop in sorted(spans):
        pieces += [text[position:start], mask_character * (stop - max(start, position))]
        position = max(stop, position)
    return "".join(pieces) + text[position:]
