"""Word alignments, as rows of (source, target) indices with one offset per sentence."""

import numpy as np
from numpy.typing import NDArray

def parse_links(data: bytes) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Return the link count of each line of `data`, and the links, up to a malformed line."""

def format_links(offsets: NDArray[np.int64], links: NDArray[np.int32]) -> bytes:
    """Return the alignment `offsets`, `links` as one line of source-target pairs per sentence."""

def symmetrize_links(
    forward_offsets: NDArray[np.int64],
    forward_links: NDArray[np.int32],
    reverse_offsets: NDArray[np.int64],
    reverse_links: NDArray[np.int32],
    start_from_union: bool,
    neighbor_count: int,
    final_unaligned_count: int,
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Symmetrize two alignments, and return (offsets, links).

    Starts from their intersection unless `start_from_union`, grows into `neighbor_count` (0, 4 or
    8) neighbors, and adds the links with at least `final_unaligned_count` unaligned words (0 skips
    that step).
    """
