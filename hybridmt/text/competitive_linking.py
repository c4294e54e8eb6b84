"""Greedy one-to-one word alignment from scored candidate links."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

Target = TypeVar("Target", int, str)


def select_links(
    candidates: Iterable[tuple[float, int, Target]], targets: Iterable[Target]
) -> dict[int, Target]:
    """Return the target linked to each source index by competitive linking.

    `candidates` are triples of score, source index and target. They are accepted in descending
    order, so a tie goes to the higher source index. A source index is linked at most once, and a
    target at most as often as it occurs in `targets`, which may be token indices or words.

    Melamed (2000), "Models of Translational Equivalence among Words".
    """
    remaining_counts = Counter(targets)
    links: dict[int, Target] = {}
    for _, source_index, target in sorted(candidates, reverse=True):
        if source_index not in links and remaining_counts[target]:
            links[source_index] = target
            remaining_counts[target] -= 1
    return links
