"""Phrase-based stack decoding (Koehn 2004).

A stack holds the hypotheses that cover a certain number of source words. It is filled from edges,
each of which pairs a hypothesis of an earlier stack with a source span that can follow it. Before
an option is applied, every score is known except for the language model's score across the phrase
boundary. With a pop limit, options are therefore applied best first over all edges, as in cube
pruning (Huang and Chiang 2007).
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport abs
from libc.string cimport memcpy
from libcpp.algorithm cimport make_heap, nth_element, sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from hybridmt._native.chart cimport Coverage, SentenceChart, get_option_range
from hybridmt._native.common cimport HASH_MULTIPLIER, count_trailing_zeros, prefetch, word_t
from hybridmt._native.contexts cimport (
    Transition, get_cache_entry, get_transition, get_transition_key
)
from hybridmt._native.options cimport DISTORTION, OptionRange, TargetWord, TranslationOption

cdef enum:
    MAX_INITIAL_SLOT_COUNT = 1024  # a power of two
    SLOT_HASH_SHIFT = 40  # the high bits of a multiplicative hash are the most uniform

cdef float ROUNDING_MARGIN = 1e-3


cdef inline uint64_t pack_sort_key(float score, uint32_t index) noexcept nogil:
    """Return a key that increases with `score` and, for equal scores, decreases with `index`."""
    cdef uint32_t bits = 0
    memcpy(&bits, &score, sizeof(float))
    # Flipping all bits of a negative float, and the sign bit of any other, preserves the order.
    bits ^= <uint32_t>(<int32_t>bits >> 31) | 0x80000000U
    return (<uint64_t>bits << 32) | <uint32_t>~index


cdef inline uint32_t unpack_index(uint64_t sort_key) noexcept nogil:
    return ~<uint32_t>sort_key


cdef inline uint64_t keep_top_keys(vector[uint64_t]& keys, size_t count) except? 0 nogil:
    """Remove all but the `count` greatest `keys`, and return the minimum remaining key."""
    nth_element(keys.begin(), keys.end() - count, keys.end())
    keys.erase(keys.begin(), keys.end() - count)
    return keys[0]


cdef inline void replace_heap_top(uint64_t* heap, size_t size, uint64_t key) noexcept nogil:
    """Replace the root of the max-heap `heap` with `key`, and sift it down."""
    cdef size_t parent = 0, child = 1
    while child < size:
        # Selects the greater child without a branch.
        child += heap[child + (child + 1 < size)] > heap[child]
        if heap[child] <= key:
            break
        heap[parent] = heap[child]
        parent = child
        child = 2 * child + 1
    heap[parent] = key


cdef inline bint is_ordered_before(const Node& left, const Node& right) noexcept nogil:
    """Order nodes by coverage and then by descending score, independently of any cache state."""
    if left.coverage.first_gap != right.coverage.first_gap:
        return left.coverage.first_gap < right.coverage.first_gap
    if left.coverage.bits != right.coverage.bits:
        return left.coverage.bits < right.coverage.bits
    return left.key > right.key


cdef inline Coverage cover_span(Coverage coverage, int32_t start, int32_t stop) noexcept nogil:
    """Return `coverage` with the words [start, stop) added."""
    cdef uint64_t span_bits = ((1ULL << (stop - start)) - 1) << (start - coverage.first_gap)
    cdef uint64_t bits = coverage.bits | span_bits
    cdef int covered_length = count_trailing_zeros(~bits)
    return Coverage(bits >> covered_length, coverage.first_gap + covered_length)


cdef inline float get_priority(const Edge* edge) noexcept nogil:
    """Return the estimated score, with the future score, of applying the next option of `edge`."""
    return edge.base_score + edge.next_option.priority


cdef inline uint64_t compute_recombination_key(
    const Edge* edge, const TranslationOption* option, int32_t lm_state
) noexcept nogil:
    """Hash everything that later scores depend on, after `option` is applied to `edge`.

    That is the coverage, `lm_state`, the forward reordering scores and the end of the span. The
    start of the span is included only if a swap is possible: the word before it is uncovered.
    """
    cdef int32_t swap_position = NO_INDEX, first_gap = edge.coverage.first_gap
    if edge.start > first_gap and not (edge.coverage.bits >> (edge.start - 1 - first_gap)) & 1:
        swap_position = edge.start
    cdef uint64_t key = (edge.coverage.bits * HASH_MULTIPLIER + first_gap) * HASH_MULTIPLIER
    key = (key ^ ((<uint64_t>lm_state << 32) | option.forward_scores_hash)) * HASH_MULTIPLIER
    key ^= key >> 29
    key ^= (<uint64_t>swap_position << 32) | (edge.start + edge.length)
    return key * HASH_MULTIPLIER


cdef inline void clear_queue(EdgeQueue* queue) noexcept nogil:
    queue.edges.clear()
    queue.sort_keys.clear()
    queue.min_priority = -INFINITY


cdef inline size_t find_slot(
    vector[int32_t]& slots, vector[Node]& stack, uint64_t key
) noexcept nogil:
    """Return the slot of the node with recombination hash `key`, or the empty slot for it."""
    cdef size_t mask = slots.size() - 1
    cdef size_t slot = (key >> SLOT_HASH_SHIFT) & mask
    while slots[slot] != NO_INDEX and stack[slots[slot]].key != key:
        slot = (slot + 1) & mask
    return slot


@cython.final
cdef class StackDecoder:
    """Builds the search graph of one sentence at a time. Each thread needs a separate instance.

    A stack keeps at most `stack_size` hypotheses, and none whose score is below the best score
    plus `log_beam_threshold`, a natural log. At most `pop_limit` options are applied per stack;
    0 means no limit. `early_distortion` selects the distortion cost of Moore and Quirk (2007).
    """

    def __cinit__(
        self, size_t stack_size, size_t pop_limit, float log_beam_threshold,
        bint early_distortion=False,
    ):
        if stack_size < 1:
            raise ValueError(f"stack_size must be at least 1, got {stack_size}")
        if not log_beam_threshold <= 0:
            raise ValueError(f"log_beam_threshold must be at most 0, got {log_beam_threshold}")
        self.stack_size = stack_size
        self.pop_limit = pop_limit
        self.initial_slot_count = MAX_INITIAL_SLOT_COUNT
        while pop_limit and self.initial_slot_count >= 8 * pop_limit:
            self.initial_slot_count //= 2  # still large enough that no stack is rehashed
        self.log_beam_threshold = log_beam_threshold
        self.early_distortion = early_distortion

    def build_search_graph(self, SentenceChart chart not None, bint keep_arcs):
        """Decode the first sentence of `chart`, and retain its graph for `extract_derivations`.

        `keep_arcs` also retains the arcs of recombined hypotheses, which n-best lists require.
        """
        self.set_chart(chart, keep_arcs)
        with nogil:
            self.decode_sentence(0)

    cdef void set_chart(self, SentenceChart chart, bint keep_arcs) noexcept:
        """Set the `chart` and `keep_arcs` for the following calls of `decode_sentence`."""
        self.chart = chart
        self.option_cache = chart.option_cache
        self.keep_arcs = keep_arcs

    cdef int decode_sentence(self, size_t index) except -1 nogil:
        """Build the search graph of the chart's sentence at `index`."""
        self.chart.load_sentence(index)
        # Zones can make every hypothesis impossible to complete. Monotone search cannot fail.
        if not self.run_search(self.chart.distortion_limit):
            self.run_search(0)
        return 0

    cdef bint run_search(self, int32_t distortion_limit) except -1 nogil:
        """Fill each stack in turn. Return whether the last stack has a complete hypothesis."""
        cdef Node root
        cdef size_t i, first_node = 0
        cdef int32_t covered_count
        root.best_arc = create_root_arc()
        root.coverage = Coverage(0, 0)
        root.key = 0
        root.future_score = 0
        root.lm_state = self.option_cache.language_model.start_state
        self.nodes.assign(1, root)
        self.recombined_arcs.clear()
        self.edge_queues.resize(self.chart.max_phrase_length)
        for i in range(self.edge_queues.size()):
            clear_queue(&self.edge_queues[i])
        for covered_count in range(self.chart.word_count):
            self.expand_stack(first_node, covered_count, distortion_limit)
            first_node = self.nodes.size()
            self.fill_stack(&self.edge_queues[(covered_count + 1) % self.chart.max_phrase_length])
        return first_node < self.nodes.size()

    cdef int expand_stack(
        self, size_t first_node, int32_t covered_count, int32_t distortion_limit
    ) except -1 nogil:
        """Enqueue the outgoing edges of nodes[first_node:], which cover `covered_count` words."""
        cdef size_t group_start, group_stop = first_node
        cdef int32_t start, stop, first_gap, start_limit
        cdef int32_t max_length = self.chart.max_phrase_length
        cdef Coverage coverage
        while group_stop < self.nodes.size():
            group_start = group_stop
            coverage = self.nodes[group_start].coverage
            first_gap = coverage.first_gap
            while (
                group_stop < self.nodes.size()
                and self.nodes[group_stop].coverage.first_gap == first_gap
                and self.nodes[group_stop].coverage.bits == coverage.bits
            ):
                group_stop += 1
            start_limit = min(first_gap + max(distortion_limit, 1), self.chart.word_count)
            for start in range(first_gap, start_limit):
                for stop in range(start + 1, min(start + max_length, self.chart.word_count) + 1):
                    if start > first_gap and stop - first_gap > distortion_limit:
                        break  # the jump back to `first_gap` would exceed the limit
                    if (coverage.bits >> (stop - 1 - first_gap)) & 1:
                        break  # the last word of the span is already covered
                    if (
                        get_option_range(self.chart, start, stop).count
                        and self.chart.is_span_allowed(coverage, start, stop)
                    ):
                        self.enqueue_edges(
                            group_start, group_stop, start, stop, distortion_limit,
                            &self.edge_queues[(covered_count + stop - start) % max_length],
                        )
        return 0

    cdef int enqueue_edges(
        self, size_t first_node, size_t stop_node, int32_t start, int32_t stop,
        int32_t distortion_limit, EdgeQueue* queue,
    ) except -1 nogil:
        """Add to `queue` an edge over [start, stop) from each of nodes[first_node:stop_node].

        These nodes must have equal coverage. When `queue` reaches twice `pop_limit` edges, it is
        pruned to the best `pop_limit`.
        """
        cdef OptionRange option_range = get_option_range(self.chart, start, stop)[0]
        cdef const RankedOption* ranked = &self.option_cache.ranked_options[option_range.offset]
        cdef const TranslationOption* options = self.option_cache.options.data()
        cdef float distortion_weight = self.option_cache.weights[DISTORTION]
        cdef const Arc* previous
        cdef int32_t first_gap = self.nodes[first_node].coverage.first_gap
        cdef int orientation, distortion
        cdef size_t node_index
        cdef uint64_t min_key
        cdef Edge edge
        edge.coverage = cover_span(self.nodes[first_node].coverage, start, stop)
        edge.future_score = self.chart.get_future_score(edge.coverage)
        edge.start = start
        edge.length = stop - start
        for node_index in range(first_node, stop_node):
            previous = &self.nodes[node_index].best_arc
            if abs(start - previous.stop) > distortion_limit:
                continue
            distortion = get_distortion(previous, first_gap, start, stop, self.early_distortion)
            orientation = get_orientation(previous, start, stop)
            edge.base_score = previous.score + edge.future_score - distortion_weight * distortion
            if previous.option_id != NO_INDEX:
                edge.base_score += options[previous.option_id].forward_scores[orientation]
            edge.next_option = ranked + orientation * option_range.count
            if get_priority(&edge) < queue.min_priority:
                continue
            edge.options_end = edge.next_option + option_range.count
            edge.node_index = node_index
            queue.sort_keys.push_back(pack_sort_key(get_priority(&edge), queue.edges.size()))
            queue.edges.push_back(edge)
            if queue.sort_keys.size() == 2 * self.pop_limit:
                min_key = keep_top_keys(queue.sort_keys, self.pop_limit)
                queue.min_priority = get_priority(&queue.edges[unpack_index(min_key)])
        return 0

    cdef int fill_stack(self, EdgeQueue* queue) except -1 nogil:
        """Expand the edges in `queue` into one hypothesis stack, and clear `queue`.

        Applies the `pop_limit` best options, or all of them if `pop_limit` is 0. Appends at most
        `stack_size` hypotheses to `nodes`, sorted by coverage vector.
        """
        cdef size_t i, first_node = self.nodes.size(), edge_count = queue.sort_keys.size()
        cdef uint64_t* heap = queue.sort_keys.data()
        cdef uint64_t key
        cdef Edge* edge
        self.stack.clear()
        self.popped_edges.clear()
        self.slots.assign(self.initial_slot_count, NO_INDEX)
        self.pruning_threshold = -INFINITY
        if self.pop_limit:
            make_heap(queue.sort_keys.begin(), queue.sort_keys.end())
            for _ in range(self.pop_limit):
                if not edge_count:
                    break
                edge = &queue.edges[unpack_index(heap[0])]
                self.popped_edges.push_back(edge[0])
                prefetch(&self.option_cache.options[edge.next_option.option_id].first_word)
                edge.next_option += 1
                if edge.next_option < edge.options_end:
                    key = pack_sort_key(get_priority(edge), unpack_index(heap[0]))
                else:
                    edge_count -= 1
                    key = heap[edge_count]
                replace_heap_top(heap, edge_count, key)
            self.apply_popped_edges()
        else:
            for i in range(edge_count):
                edge = &queue.edges[i]
                while edge.next_option < edge.options_end:
                    self.apply_next_option(edge)
                    edge.next_option += 1
        clear_queue(queue)
        self.select_survivors()
        for key in self.survivor_keys:
            self.nodes.push_back(self.stack[unpack_index(key)])
            self.nodes.back().key = key
        sort(self.nodes.begin() + first_node, self.nodes.end(), is_ordered_before)
        return 0

    cdef int apply_popped_edges(self) except -1 nogil:
        """Apply the next option of each of `popped_edges`.

        Scoring an option's first word takes a chain of dependent cache misses. Each link of the
        chain is prefetched for all options at once, so that their misses overlap.
        """
        cdef const TranslationOption* option
        cdef pair[int32_t, word_t] query
        cdef size_t i
        self.lm_queries.clear()
        for i in range(self.popped_edges.size()):
            option = &self.option_cache.options[self.popped_edges[i].next_option.option_id]
            if option.word_count:
                query.first = self.nodes[self.popped_edges[i].node_index].lm_state
                query.second = self.option_cache.target_words[option.first_word].id
                self.lm_queries.push_back(query)
                prefetch(get_cache_entry(
                    self.option_cache.language_model, get_transition_key(query.first, query.second)
                ))
        for query in self.lm_queries:
            self.option_cache.language_model.prefetch_transition(query.first, query.second)
        for i in range(self.popped_edges.size()):
            self.apply_next_option(&self.popped_edges[i])
        return 0

    cdef int apply_next_option(self, const Edge* edge) except -1 nogil:
        """Score the next option of `edge` in context, and insert the hypothesis unless pruned."""
        cdef int32_t option_id = edge.next_option.option_id
        cdef const TranslationOption* option = &self.option_cache.options[option_id]
        cdef const TargetWord* word = self.option_cache.target_words.data() + option.first_word
        cdef const TargetWord* words_end = word + option.word_count
        cdef int32_t lm_state = self.nodes[edge.node_index].lm_state
        cdef float lm_score = 0
        cdef const Transition* transition
        cdef Node node
        while word < words_end:
            transition = get_transition(self.option_cache.language_model, lm_state, word.id)
            lm_score += transition.score
            lm_state = transition.next_state
            if lm_state == word.lm_state:  # the remaining words are independent of the context
                lm_score += word.suffix_lm_score
                lm_state = (words_end - 1).lm_state
                break
            word += 1
        if edge.coverage.first_gap == self.chart.word_count:
            node.key = 0  # all complete hypotheses recombine into the goal node
            if option.word_count:  # as in Moses, </s> is not scored after an empty last phrase
                transition = get_transition(
                    self.option_cache.language_model, lm_state,
                    self.option_cache.language_model.end_word,
                )
                lm_score += transition.score
        else:
            node.key = compute_recombination_key(edge, option, lm_state)
        cdef float total_score = get_priority(edge) + (lm_score - option.lm_score)
        if total_score < self.pruning_threshold:
            return 0
        self.pruning_threshold = max(self.pruning_threshold, total_score + self.log_beam_threshold)
        node.best_arc = Arc(
            score=total_score - edge.future_score, previous_node=edge.node_index,
            option_id=option_id, start=edge.start, stop=edge.start + edge.length, next_arc=NO_INDEX,
        )
        node.coverage = edge.coverage
        node.future_score = edge.future_score
        node.lm_state = lm_state
        return self.insert_node(&node)

    cdef int insert_node(self, Node* node) except -1 nogil:
        """Add `node` to `stack`, or recombine it with the node that has the same key."""
        cdef size_t i, slot = find_slot(self.slots, self.stack, node.key)
        cdef Node* existing
        cdef Arc worse_arc
        if self.slots[slot] == NO_INDEX:
            self.slots[slot] = self.stack.size()
            self.stack.push_back(node[0])
            if 2 * self.stack.size() > self.slots.size():  # rehash above a load factor of 0.5
                self.slots.assign(2 * self.slots.size(), NO_INDEX)
                for i in range(self.stack.size()):
                    self.slots[find_slot(self.slots, self.stack, self.stack[i].key)] = i
                self.select_survivors()  # raises `pruning_threshold`
            return 0
        existing = &self.stack[self.slots[slot]]
        worse_arc = node.best_arc
        if node.best_arc.score > existing.best_arc.score:
            worse_arc = existing.best_arc
            existing.best_arc = node.best_arc
        else:
            worse_arc.next_arc = existing.best_arc.next_arc
        if self.keep_arcs:
            existing.best_arc.next_arc = self.recombined_arcs.size()
            self.recombined_arcs.push_back(worse_arc)
        return 0

    cdef int select_survivors(self) except -1 nogil:
        """Fill `survivor_keys` by threshold and histogram pruning, and raise the threshold."""
        cdef Node* node
        cdef size_t i
        self.survivor_keys.clear()
        for i in range(self.stack.size()):
            node = &self.stack[i]
            # The arc's score had the future score subtracted. Adding it back could round down.
            if node.best_arc.score >= self.pruning_threshold - node.future_score:
                self.survivor_keys.push_back(
                    pack_sort_key(node.best_arc.score + node.future_score, i)
                )
        if self.survivor_keys.size() > self.stack_size:
            node = &self.stack[unpack_index(keep_top_keys(self.survivor_keys, self.stack_size))]
            self.pruning_threshold = max(
                self.pruning_threshold, node.best_arc.score + node.future_score - ROUNDING_MARGIN
            )
        return 0
