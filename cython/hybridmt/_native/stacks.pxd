cimport cython
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport abs
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from hybridmt._native.chart cimport Coverage, SentenceChart
from hybridmt._native.common cimport word_t
from hybridmt._native.options cimport (
    DISCONTINUOUS_LEFT, DISCONTINUOUS_RIGHT, MONOTONE, SWAP, OptionCache, RankedOption
)

cdef enum:
    NO_INDEX = -1

# An incoming arc of a node in the search graph: it applies one translation option to the source
# span [start, stop), after the best path to `previous_node`.
cdef struct Arc:
    float score  # of the whole path, excluding the future score
    int32_t previous_node
    int32_t option_id
    int32_t start
    int32_t stop
    int32_t next_arc  # the same node's next arc in StackDecoder.recombined_arcs, or NO_INDEX

# A set of recombined hypotheses, which all have the same scores for every continuation.
cdef struct Node:
    Arc best_arc
    Coverage coverage
    uint64_t key  # the recombination hash in the current stack; a sort key after pruning
    float future_score
    int32_t lm_state

# A node, a source span that can follow it, and the span's options that have not been applied yet.
cdef struct Edge:
    const RankedOption* next_option
    const RankedOption* options_end
    Coverage coverage  # including the span
    float base_score  # the node's score, plus distortion, forward reordering and future scores
    float future_score
    int32_t node_index
    int32_t start
    int32_t length

# The edges that lead to one stack.
cdef struct EdgeQueue:
    vector[Edge] edges
    vector[uint64_t] sort_keys  # of the unpruned edges: (priority, index into `edges`)
    float min_priority  # an edge with a lower priority cannot be within the pop limit


cdef inline Arc create_root_arc() noexcept nogil:
    """Return the arc of the empty hypothesis, which ends at source position 0."""
    return Arc(
        score=0, previous_node=NO_INDEX, option_id=NO_INDEX, start=NO_INDEX, stop=0,
        next_arc=NO_INDEX,
    )


cdef inline int get_orientation(const Arc* previous, int32_t start, int32_t stop) noexcept nogil:
    """Return the orientation of the span [start, stop) relative to the span of `previous`."""
    if start == previous.stop:
        return MONOTONE
    if stop == previous.start:
        return SWAP
    return DISCONTINUOUS_RIGHT if start > previous.stop else DISCONTINUOUS_LEFT


cdef inline int get_distortion(
    const Arc* previous, int32_t first_gap, int32_t start, int32_t stop, bint is_early
) noexcept nogil:
    """Return the distortion of [start, stop) after `previous`, which left a gap at `first_gap`.

    With `is_early`, a forward jump also pays for the jump back that it makes necessary (Moore and
    Quirk 2007).
    """
    if not is_early:
        return abs(start - previous.stop)
    if start == first_gap:
        return 0
    if stop < previous.stop:
        return 2 * (stop - start)
    return 2 * (stop - max(previous.stop, first_gap))


@cython.final
cdef class StackDecoder:
    cdef SentenceChart chart
    cdef OptionCache option_cache
    cdef size_t stack_size, pop_limit, initial_slot_count
    cdef float log_beam_threshold
    cdef bint keep_arcs
    cdef vector[Node] nodes  # the root, then the unpruned nodes of each stack; the goal is last
    cdef vector[Arc] recombined_arcs
    cdef vector[EdgeQueue] edge_queues  # a ring buffer, indexed by the number of covered words
    # The stack that is being filled.
    cdef vector[Node] stack
    cdef vector[Edge] popped_edges  # each at the option to apply, best first
    cdef vector[pair[int32_t, word_t]] lm_queries  # the state and first word of those options
    cdef vector[int32_t] slots  # a hash index of `stack` by Node.key, with linear probing
    cdef vector[uint64_t] survivor_keys  # (score, index into `stack`) of the unpruned nodes
    cdef float pruning_threshold  # on score plus future score
    cdef bint early_distortion  # see get_distortion

    cdef void set_chart(self, SentenceChart chart, bint keep_arcs) noexcept
    cdef int decode_sentence(self, size_t index) except -1 nogil
    cdef bint run_search(self, int32_t distortion_limit) except -1 nogil
    cdef int expand_stack(
        self, size_t first_node, int32_t covered_count, int32_t distortion_limit
    ) except -1 nogil
    cdef int enqueue_edges(
        self, size_t first_node, size_t stop_node, int32_t start, int32_t stop,
        int32_t distortion_limit, EdgeQueue* queue,
    ) except -1 nogil
    cdef int fill_stack(self, EdgeQueue* queue) except -1 nogil
    cdef int apply_popped_edges(self) except -1 nogil
    cdef int apply_next_option(self, const Edge* edge) except -1 nogil
    cdef int insert_node(self, Node* node) except -1 nogil
    cdef int select_survivors(self) except -1 nogil
