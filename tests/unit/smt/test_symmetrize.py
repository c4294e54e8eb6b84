"""Symmetrization against a direct implementation of each heuristic."""

import itertools

import pytest
from support.samples import generate_links, generate_sentences, get_link_sets

from hybridmt.formats.alignment import Alignment
from hybridmt.smt.symmetrize import HEURISTICS, symmetrize_alignments

ADJACENT_OFFSETS = [(0, -1), (-1, 0), (0, 1), (1, 0)]
DIAGONAL_OFFSETS = [(-1, -1), (1, -1), (-1, 1), (1, 1)]
LINKS_IN_TARGET_ORDER = [
    (source, target) for target, source in itertools.product(range(10), repeat=2)
]


def count_unaligned_words(link, links):
    """Return how many of the two words of `link` have no link in `links`."""
    return sum(all(link[column] != other[column] for other in links) for column in (0, 1))


def symmetrize_naively(forward, reverse, heuristic):
    union = forward | reverse
    trivial_results = {"union": union, "srctotgt": reverse, "tgttosrc": forward}
    if heuristic in trivial_results:
        return trivial_results[heuristic]
    links = forward & reverse
    offsets = ADJACENT_OFFSETS + DIAGONAL_OFFSETS if "diag" in heuristic else ADJACENT_OFFSETS
    is_growing = "grow" in heuristic
    while is_growing:
        is_growing = False
        for source, target in filter(links.__contains__, LINKS_IN_TARGET_ORDER):
            for source_offset, target_offset in offsets:
                neighbor = source + source_offset, target + target_offset
                if neighbor in union and count_unaligned_words(neighbor, links):
                    links.add(neighbor)
                    is_growing = True
    if "final" in heuristic:
        min_unaligned_words = 2 if heuristic.endswith("and") else 1
        for candidates in (forward, reverse):
            for link in filter(candidates.__contains__, LINKS_IN_TARGET_ORDER):
                if count_unaligned_words(link, links) >= min_unaligned_words:
                    links.add(link)
    return links


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_symmetrization_matches_naive_implementation(heuristic):
    sources = generate_sentences(1, 100)
    targets = generate_sentences(2, 100)
    forward = generate_links(3, sources, targets)
    reverse = generate_links(4, sources, targets)
    actual = symmetrize_alignments(
        Alignment.from_links(forward), Alignment.from_links(reverse), heuristic
    )
    expected = [symmetrize_naively(*pair, heuristic) for pair in zip(forward, reverse, strict=True)]
    assert get_link_sets(actual) == expected
