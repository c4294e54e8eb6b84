cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from hybridmt._native.common cimport HASH_MULTIPLIER, word_t
from hybridmt._native.language_model cimport NgramState
from hybridmt._native.strings cimport StringInterner

cdef enum:
    EMPTY_STATE = 0  # the state with no context words
    TRANSITION_CACHE_BITS = 16

cdef struct Transition:
    uint64_t key  # ((state + 1) << 32) | word, or 0 in an unused cache entry
    float score  # the weighted sum of the models' natural log probabilities
    int32_t next_state

# As in recombination, two states with the same 64-bit hash count as equal.
cdef packed struct StateSlot:
    uint64_t key  # 0 if the slot is empty
    int32_t state


@cython.final
cdef class LanguageModelAutomaton:
    cdef tuple scorer_objects  # owns the references that `scorers` borrows
    cdef vector[void*] scorers  # each is an NgramScorer
    cdef vector[float] weights  # multiplied by ln 10, since scorers return log10
    cdef StringInterner vocabulary
    cdef vector[NgramState] model_states  # (state, model) matrix
    cdef vector[StateSlot] state_slots  # a hash index with linear probing; a power of two
    cdef int32_t state_count
    cdef vector[word_t] model_word_ids  # (word, model) matrix: the word's id in that model
    cdef vector[NgramState] state_buffer
    cdef vector[Transition] transition_cache  # direct-mapped
    cdef int32_t start_state  # the state after <s>
    cdef word_t start_word, end_word

    cdef word_t intern_word(self, const char* text, size_t size) except -1 nogil
    cdef int32_t intern_state(self) except -1 nogil
    cdef void prefetch_transition(self, int32_t state, word_t word) noexcept nogil
    cdef int compute_transition(self, Transition* transition) except -1 nogil
    cdef float score_phrase(self, vector[word_t]& words, float min_score) except? 1 nogil
    cdef double score_sentence(
        self, size_t model, vector[word_t]& words, bint score_end
    ) except? 1 nogil


cdef inline uint64_t get_transition_key(int32_t state, word_t word) noexcept nogil:
    return (<uint64_t>(state + 1) << 32) | <uint32_t>word


cdef inline Transition* get_cache_entry(
    LanguageModelAutomaton automaton, uint64_t key
) noexcept nogil:
    """Return the only entry of the transition cache that can hold `key`."""
    return &automaton.transition_cache[(key * HASH_MULTIPLIER) >> (64 - TRANSITION_CACHE_BITS)]


cdef inline const Transition* get_transition(
    LanguageModelAutomaton automaton, int32_t state, word_t word
) except NULL nogil:
    """Return the transition from `state` on `word`. The pointer is valid until the next call."""
    cdef uint64_t key = get_transition_key(state, word)
    cdef Transition* transition = get_cache_entry(automaton, key)
    if transition.key != key:
        transition.key = key
        automaton.compute_transition(transition)
    return transition
