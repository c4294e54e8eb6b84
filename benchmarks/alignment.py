"""Measures the aligner's speed, and its error rate against links that people made.

    python benchmarks/alignment.py SOURCE TARGET LINKS MORE_SOURCE MORE_TARGET

All text is tokenized. LINKS has the sure links of SOURCE and TARGET. MORE_SOURCE and MORE_TARGET
are further training pairs.
"""

import sys
import time
from itertools import chain

import numpy as np

from hybridmt.formats.alignment import read_alignment
from hybridmt.smt.align import align_corpus
from hybridmt.smt.symmetrize import symmetrize_alignments
from hybridmt.storage.files import read_text_blocks
from hybridmt.text.corpus import Corpus


def collect_links(alignment, pair_count):
    """Return the (pair, source, target) links of the first `pair_count` pairs of `alignment`."""
    rows = np.c_[alignment.sentence_indices, alignment.links][: alignment.offsets[pair_count]]
    return set(map(tuple, rows.tolist()))


def main(source_path, target_path, links_path, more_source_path, more_target_path):
    """Print the CPU time of alignment, and the error rate of the symmetrized links."""
    source, target = (
        Corpus.from_text(chain.from_iterable(map(read_text_blocks, paths)))
        for paths in ((source_path, more_source_path), (target_path, more_target_path))
    )
    start_time = time.process_time()
    alignment = symmetrize_alignments(*align_corpus(source, target))
    print(f"{len(source):,} pairs in {time.process_time() - start_time:.1f} CPU s")
    reference = read_alignment(links_path)
    expected, actual = (collect_links(links, len(reference)) for links in (reference, alignment))
    error_rate = 1 - 2 * len(expected & actual) / (len(expected) + len(actual))
    print(f"alignment error rate {error_rate:.1%}")


if __name__ == "__main__":
    if len(sys.argv) != 6:
        sys.exit(__doc__)
    main(*sys.argv[1:])
