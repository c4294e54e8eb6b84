cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t

from hybridmt._native.common cimport word_t

cdef enum:
    MAX_ORDER = 6

# The `length` context words that can affect the next word's score, in reverse order, each with the
# backoff of the n-gram that starts with it. Unused elements are 0, so equal states have equal
# bytes.
cdef struct NgramState:
    word_t words[MAX_ORDER - 1]
    int32_t length
    float backoffs[MAX_ORDER - 1]

# Both are log10. The highest order stores no backoff.
cdef struct NgramWeights:
    float probability
    float backoff

# A hash table with linear probing. A bucket is a 64-bit key, 0 if empty, followed by its value.
cdef struct ProbingTable:
    uint8_t* buckets
    uint64_t bucket_count
    size_t bucket_size  # in bytes


cdef class NgramScorer:
    cdef readonly int order

    cdef word_t get_word_id(self, const char* text, size_t size) except -1 nogil
    cdef float score_word(
        self, const NgramState* state, word_t word, NgramState* next_state
    ) except? 1 nogil
    cdef void prefetch_word(self, const NgramState* state, word_t word) noexcept nogil


@cython.final
cdef class ProbingScorer(NgramScorer):
    cdef const uint8_t[::1] memory
    cdef ProbingTable vocabulary
    cdef NgramWeights* unigrams  # indexed by word id
    cdef word_t word_count
    cdef ProbingTable tables[MAX_ORDER + 1]  # indexed by order

    cdef NgramWeights* get_or_insert_weights(self, const word_t* words, int n) except NULL nogil
