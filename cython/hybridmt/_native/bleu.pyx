"""The sufficient statistics of BLEU (Papineni et al. 2002)."""

import numpy as np

from libc.stdint cimport int32_t, uint8_t
from libcpp.vector cimport vector

from hybridmt._native.common cimport BOUNDARY, check_corpus, word_t


def count_matches(
    const word_t[::1] hypotheses, const word_t[::1] references, const int32_t[::1] reference_starts
):
    """Return one row of BLEU counts per hypothesis, in the layout that bleu.pxd describes.

    `hypotheses` and `references` are corpora. `reference_starts[i]` is the position in
    `references` of the reference of hypothesis i.
    """
    check_corpus(hypotheses)
    check_corpus(references)
    counts_array = np.zeros((reference_starts.shape[0], <int>BLEU_COLUMN_COUNT), np.int32)
    cdef int32_t[:, ::1] counts = counts_array
    # In both kinds of bit mask, bit n represents the (n + 1)-gram that starts at one position.
    cdef vector[uint8_t] matched_masks  # one per reference position
    cdef int unmatched_mask  # of the current hypothesis position
    cdef const word_t* reference
    cdef Py_ssize_t row, position = 1
    cdef int j, n, reference_length
    with nogil:
        for row in range(reference_starts.shape[0]):
            if position >= hypotheses.shape[0]:
                raise ValueError(f"hypotheses has {row} sentences, fewer than reference_starts")
            if not 0 < reference_starts[row] < references.shape[0]:
                raise ValueError(f"reference_starts[{row}] is out of range for references")
            reference = &references[reference_starts[row]]
            reference_length = 0
            while reference[reference_length] != BOUNDARY:
                reference_length += 1
            counts[row, <int>REFERENCE_LENGTH_COLUMN] = reference_length
            matched_masks.assign(reference_length, 0)
            while hypotheses[position] != BOUNDARY:
                n = 0
                while n < MAX_NGRAM_ORDER and hypotheses[position + n] != BOUNDARY:
                    counts[row, FIRST_TOTAL_COLUMN + n] += 1
                    n += 1
                unmatched_mask = (1 << n) - 1
                for j in range(reference_length):
                    n = 0
                    while unmatched_mask >> n and reference[j + n] == hypotheses[position + n]:
                        if ((unmatched_mask & ~matched_masks[j]) >> n) & 1:
                            matched_masks[j] |= 1 << n
                            unmatched_mask ^= 1 << n
                            counts[row, n] += 1
                        n += 1
                position += 1
            position += 1
    return counts_array
