cimport cython
from libc.stdint cimport INT32_MAX, int32_t
from libcpp.vector cimport vector

from hybridmt._native.common cimport word_t

# One language of a word-aligned corpus, with its links in compressed sparse row form: position p
# is linked to linked_positions[link_offsets[p]:link_offsets[p + 1]], which are positions in the
# other language's corpus, in ascending order.
cdef struct LinkedCorpus:
    const word_t* tokens
    int32_t token_count
    const int32_t* link_offsets
    const int32_t* linked_positions


cdef inline bint is_aligned(const LinkedCorpus* corpus, int32_t position) noexcept nogil:
    """Return whether the word at `position` has at least one link."""
    return corpus.link_offsets[position + 1] > corpus.link_offsets[position]


cdef inline bint project_span(
    const LinkedCorpus* corpus, int32_t start, int32_t stop,
    int32_t* other_start, int32_t* other_stop,
) noexcept nogil:
    """Compute the minimal span of the other language that covers the links of [start, stop).

    Stores it in `other_start` and `other_stop`. Returns False if the span has no links.
    """
    cdef int32_t i
    other_start[0] = INT32_MAX
    other_stop[0] = 0
    for i in range(corpus.link_offsets[start], corpus.link_offsets[stop]):
        other_start[0] = min(other_start[0], corpus.linked_positions[i])
        other_stop[0] = max(other_stop[0], corpus.linked_positions[i] + 1)
    return other_stop[0] > 0


cdef inline bint are_links_within(
    const LinkedCorpus* corpus, int32_t start, int32_t stop, int32_t other_start, int32_t other_stop
) noexcept nogil:
    """Return whether every link of [start, stop) ends in [other_start, other_stop)."""
    cdef int32_t i
    for i in range(corpus.link_offsets[start], corpus.link_offsets[stop]):
        if not other_start <= corpus.linked_positions[i] < other_stop:
            return False
    return True


@cython.final
cdef class Bitext:
    cdef LinkedCorpus source, target
    # These own the memory that `source` and `target` point to.
    cdef const word_t[::1] source_tokens, target_tokens
    cdef vector[int32_t] source_link_offsets, source_linked_positions
    cdef vector[int32_t] target_link_offsets, target_linked_positions
