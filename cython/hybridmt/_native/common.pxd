# Types and inline functions that all kernels use.
#
# A corpus is one int32 array of word ids. It starts with BOUNDARY, and a BOUNDARY follows every
# sentence, so a scan to the left or right of a word always terminates inside the array.
# A position is an index into a corpus. Ranges given as `start` and `stop` are half-open.

from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint64_t
from libc.string cimport memcpy

ctypedef int32_t word_t

cdef enum:
    BOUNDARY = 0

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil
    # Both are undefined for `bits` == 0.
    int count_trailing_zeros "__builtin_ctzll"(uint64_t bits) noexcept nogil
    int count_leading_zeros "__builtin_clzll"(uint64_t bits) noexcept nogil
    # 2**64 divided by the golden ratio, for multiplicative hashing.
    const uint64_t HASH_MULTIPLIER "0x9e3779b97f4a7c15ULL"


cdef inline object copy_to_array(const void* values, size_t count, str dtype):
    """Copy `count` elements from `values` into a new NumPy array of the matching `dtype`."""
    import numpy
    array = numpy.empty(count, dtype)
    cdef uint8_t[::1] array_bytes = array.view("uint8")
    if count:
        memcpy(&array_bytes[0], values, array_bytes.shape[0])
    return array


cdef inline word_t check_corpus(const word_t[::1] tokens) except -1:
    """Validate the layout of the corpus `tokens`, and return its maximum word id plus one."""
    cdef Py_ssize_t i, token_count = tokens.shape[0]
    cdef word_t min_id = 0, max_id = 0
    if token_count == 0 or tokens[0] != BOUNDARY or tokens[token_count - 1] != BOUNDARY:
        raise ValueError("a corpus must start and end with the boundary id 0")
    if token_count >= INT32_MAX:
        raise ValueError(f"a corpus has {token_count} tokens; the maximum is 2**31 - 2")
    for i in range(token_count):
        min_id = min(min_id, tokens[i])
        max_id = max(max_id, tokens[i])
    if min_id < 0:
        raise ValueError(f"a corpus contains the word id {min_id}; ids must be non-negative")
    return max_id + 1


cdef inline uint64_t hash_bytes(const char* data, size_t size) noexcept nogil:
    """Return Appleby's MurmurHash64A, with seed 0, of the `size` bytes at `data`.

    KenLM's binary format and the phrase table's hash index both depend on this function.
    """
    cdef uint64_t multiplier = 0xc6a4a7935bd1e995ULL
    cdef uint64_t value = size * multiplier
    cdef uint64_t block = 0
    cdef size_t i
    while size >= 8:
        memcpy(&block, data, 8)
        block *= multiplier
        block ^= block >> 47
        value = (value ^ (block * multiplier)) * multiplier
        data += 8
        size -= 8
    if size:
        for i in range(size):
            value ^= <uint64_t><uint8_t>data[i] << (8 * i)
        value *= multiplier
    value = (value ^ (value >> 47)) * multiplier
    return value ^ (value >> 47)
