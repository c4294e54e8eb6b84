"""Combines the word alignments of both directions, as Moses's symal does."""

from typing import NamedTuple

from hybridmt._native.links import symmetrize_links
from hybridmt.errors import InputError
from hybridmt.formats.alignment import Alignment

DEFAULT_HEURISTIC = "grow-diag-final-and"


class _HeuristicParameters(NamedTuple):
    start_from_union: bool = False
    neighbor_count: int = 0
    """The neighbors of a link that the grow step considers: 0, 4, or 8 with the diagonal ones."""
    final_unaligned_count: int = 0
    """How many of a link's words must be unaligned for the final step to add it; 0 skips it."""


_PARAMETERS_BY_HEURISTIC = {
    "intersect": _HeuristicParameters(),
    "union": _HeuristicParameters(start_from_union=True),
    "grow": _HeuristicParameters(neighbor_count=4),
    "grow-diag": _HeuristicParameters(neighbor_count=8),
    "grow-final": _HeuristicParameters(neighbor_count=4, final_unaligned_count=1),
    "grow-final-and": _HeuristicParameters(neighbor_count=4, final_unaligned_count=2),
    "grow-diag-final": _HeuristicParameters(neighbor_count=8, final_unaligned_count=1),
    "grow-diag-final-and": _HeuristicParameters(neighbor_count=8, final_unaligned_count=2),
}
HEURISTICS = (*_PARAMETERS_BY_HEURISTIC, "srctotgt", "tgttosrc")


def symmetrize_alignments(
    forward: Alignment, reverse: Alignment, heuristic: str = DEFAULT_HEURISTIC
) -> Alignment:
    """Combine `forward` and `reverse` with `heuristic` (Koehn, Och and Marcu 2003).

    A target word has at most one link in `forward`, and a source word at most one in `reverse`.
    `heuristic` is one of `HEURISTICS`; "srctotgt" returns `reverse`, and "tgttosrc" `forward`.
    """
    if heuristic not in HEURISTICS:
        raise InputError(
            f"heuristic={heuristic!r} is unknown; specify one of {', '.join(HEURISTICS)}"
        )
    if heuristic == "srctotgt":
        return reverse
    if heuristic == "tgttosrc":
        return forward
    parameters = _PARAMETERS_BY_HEURISTIC[heuristic]
    offsets, links = symmetrize_links(
        forward.offsets, forward.links, reverse.offsets, reverse.links, *parameters
    )
    return Alignment(offsets, links)
