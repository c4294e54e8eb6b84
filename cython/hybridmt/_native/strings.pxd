cimport cython
from libc.stdint cimport int32_t, uint64_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from hybridmt._native.fields cimport ByteRange


@cython.final
cdef class StringInterner:
    cdef string buffer  # the concatenation of all strings
    cdef vector[size_t] offsets  # string i is buffer[offsets[i]:offsets[i + 1]]
    # A hash table with linear probing, whose size is a power of two. A slot is 0 if empty.
    # Otherwise its high 32 bits are those of the string's hash, and its low 32 bits are id + 1.
    cdef vector[uint64_t] slots

    cdef int32_t get_count(self) noexcept nogil
    cdef ByteRange get_string(self, int32_t string_id) noexcept nogil
    cdef size_t find_slot(self, const char* data, size_t size, uint64_t hash_tag) noexcept nogil
    cdef int32_t find_id(self, const char* data, size_t size) noexcept nogil
    cdef int32_t intern_string(self, const char* data, size_t size) except -1 nogil
    cdef int join_strings(self, const int32_t* ids, size_t count, string& output) except -1 nogil
