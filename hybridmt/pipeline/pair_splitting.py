"""Cuts a long training pair into the pieces in which such a source would be translated."""

from collections.abc import Iterator

import numpy as np

from hybridmt.text.corpus import IdArray
from hybridmt.text.offsets import locate_tokens
from hybridmt.text.processor import TextProcessor
from hybridmt.text.sentences import split_sentences
from hybridmt.text.tokenizer import get_surface_form
from hybridmt.translation.segmentation import MAX_SENTENCE_TOKENS

_BOUNDARY_MARKS = frozenset(",;:.!?，；：。！？、")
_MAX_CROSSING_FRACTION = 0.15
"""Of the links of a piece, this fraction may cross its end, since some links are wrong."""
_UNPUNCTUATED_CUT_COST = 2.0  # in links
_MAX_LENGTH_DISPROPORTION = 1.6


def split_pair(
    source: str, target: str, links: IdArray, processor: TextProcessor
) -> Iterator[tuple[str, str]]:
    """Yield the pieces of the raw `source` and `target`, whose tokens by `processor` have `links`.

    A cut of the source is skipped if no cut of the target corresponds to it.
    """
    source_tokens = processor.tokenize_source(source).surface_tokens
    target_tokens = processor.tokenize_target(target).surface_tokens
    source_spans = locate_tokens(source, source_tokens)
    target_spans = locate_tokens(target, target_tokens)
    follows_mark = [get_surface_form(token) in _BOUNDARY_MARKS for token in target_tokens]
    cut_costs = np.where([False, *follows_mark], 0.0, _UNPUNCTUATED_CUT_COST)
    length_ratio = len(target_tokens) / len(source_tokens)
    source_start = target_start = source_offset = target_offset = 0
    for source_cut, _ in split_sentences(source_tokens, MAX_SENTENCE_TOKENS)[1:]:
        is_before = links[:, 0] < source_cut
        is_open = (links[:, 0] >= source_start) & (links[:, 1] >= target_start)
        # For each cut of the target, the links that end before it.
        before, after = (
            np.bincount(links[mask & is_open, 1] + 1, minlength=len(cut_costs)).cumsum()
            for mask in (is_before, ~is_before)
        )
        crossing_counts = before[-1] - before + after
        target_cut = int((crossing_counts + cut_costs).argmin())
        proportion = (target_cut - target_start) / (length_ratio * (source_cut - source_start))
        if (
            crossing_counts[target_cut] <= _MAX_CROSSING_FRACTION * before[-1]
            and 1 / _MAX_LENGTH_DISPROPORTION < proportion < _MAX_LENGTH_DISPROPORTION
            and target_cut < len(target_tokens)
        ):
            source_stop = source_spans[source_cut].start
            target_stop = target_spans[target_cut].start
            yield (
                source[source_offset:source_stop].strip(),
                target[target_offset:target_stop].strip(),
            )
            source_start, target_start = source_cut, target_cut
            source_offset, target_offset = source_stop, target_stop
    yield source[source_offset:].strip(), target[target_offset:].strip()
