"""String interning, and other loops over the words or characters of a text."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcmp, memcpy
from libcpp.algorithm cimport lower_bound, upper_bound
from libcpp.pair cimport pair
from libcpp.string cimport string
from libcpp.vector cimport vector

from hybridmt._native.common cimport (
    BOUNDARY, HASH_MULTIPLIER, copy_to_array, count_leading_zeros, count_trailing_zeros,
    hash_bytes, word_t,
)
from hybridmt._native.fields cimport ByteRange, get_byte_range, read_line, read_word

cdef enum:
    INITIAL_SLOT_COUNT = 64
    ASCII_SPACE = 32
    FIRST_NON_ASCII = 128
    # For sizing the short-word cache and the output of `encode_lines` from the input size.
    INPUT_BYTES_PER_CACHE_ENTRY = 32
    MAX_CACHE_INDEX = 32767
    ESTIMATED_BYTES_PER_WORD = 4


cdef inline int pack_short_word(ByteRange line, uint64_t* packed_word) noexcept nogil:
    """Store the first word of `line` in `packed_word`, and return its size in bytes.

    Returns 0 unless the word is shorter than 8 bytes and is followed by a space.
    """
    cdef uint64_t delimiter_flags, byte_ones = 0x0101010101010101ULL
    if line.stop - line.start < 8:
        return 0
    memcpy(packed_word, line.start, 8)
    # The lowest flag is the top bit of the first byte that is a space or a control character.
    delimiter_flags = (packed_word[0] - (ASCII_SPACE + 1) * byte_ones) & ~packed_word[0]
    delimiter_flags &= 0x80 * byte_ones
    cdef int size = count_trailing_zeros(delimiter_flags | (1ULL << 63)) >> 3
    packed_word[0] &= (1ULL << (8 * size)) - 1
    return size if line.start[size] == b" " else 0


cdef inline size_t measure_character(Py_UCS4 character, measure_non_ascii) except? 0:
    if character < FIRST_NON_ASCII:
        return character > ASCII_SPACE
    return measure_non_ascii(character)


def convert_token_spans(str line not None, tokens, token_spans, measure_non_ascii, span_type):
    """Convert `token_spans` over `tokens` to `span_type` tuples of character offsets in `line`.

    Both texts must have the same total length, to which an ASCII space or control character adds
    0, another ASCII character 1, and any other character the result of `measure_non_ascii`.
    """
    cdef vector[size_t] character_ends, token_starts
    cdef size_t start, stop, character_start, character_stop, length = 0
    cdef Py_UCS4 character
    cdef str token
    for character in line:
        length += measure_character(character, measure_non_ascii)
        character_ends.push_back(length)
    length = 0
    for token in tokens:
        token_starts.push_back(length)
        for character in token:
            length += measure_character(character, measure_non_ascii)
    token_starts.push_back(length)
    cdef const size_t* first = character_ends.data()
    cdef const size_t* last = first + character_ends.size()
    spans = []
    create_tuple = tuple.__new__
    for start, stop in token_spans:
        length = token_starts.at(start)
        character_start = character_stop = upper_bound(first, last, length) - first
        if start < stop:
            length = token_starts.at(stop)
            character_stop = lower_bound(first, last, length) - first + 1
        spans.append(
            create_tuple(span_type, (character_start, max(character_start, character_stop)))
        )
    return spans


def count_ids(const word_t[:] ids, size_t id_count):
    """Return how often each id below `id_count` occurs in `ids`, without copying `ids`."""
    cdef vector[int64_t] counts = vector[int64_t](id_count)
    cdef Py_ssize_t i
    with nogil:
        for i in range(ids.shape[0]):
            if <size_t>ids[i] >= id_count:
                raise ValueError(f"the id {ids[i]} is out of range for id_count={id_count}")
            counts[ids[i]] += 1
    return copy_to_array(counts.data(), id_count, "int64")


@cython.final
cdef class StringInterner:
    """A set of strings with consecutive ids from 0, initialized with the distinct `strings`."""

    def __cinit__(self):
        self.offsets.push_back(0)
        self.slots.resize(INITIAL_SLOT_COUNT)

    def __init__(self, strings=()):
        cdef bytes encoded
        for text in strings:
            encoded = text.encode()
            if self.intern_string(encoded, len(encoded)) != self.get_count() - 1:
                raise ValueError(f"strings contains {text!r} twice; its items must be distinct")

    @staticmethod
    def from_lines(str text not None):
        """Return an interner of the distinct lines of `text`, which may be empty."""
        cdef StringInterner interner = StringInterner()
        cdef bytes data = text.encode()
        cdef ByteRange line, unread = get_byte_range(data)
        cdef int32_t line_index = 0
        while read_line(&unread, &line):
            if interner.intern_string(line.start, line.stop - line.start) != line_index:
                raise ValueError(f"line {line_index + 1} of text repeats an earlier one")
            line_index += 1
        return interner

    def __len__(self):
        return self.get_count()

    def get_id(self, str text not None, int32_t unknown_id):
        """Return the id of `text`, or `unknown_id` if it is not interned."""
        cdef bytes encoded = text.encode()
        cdef int32_t string_id = self.find_id(encoded, len(encoded))
        return string_id if string_id >= 0 else unknown_id

    def list_strings(self):
        """Return all strings, ordered by id."""
        return [
            self.buffer.data()[self.offsets[i]:self.offsets[i + 1]].decode()
            for i in range(self.get_count())
        ]

    def encode_lines(self, bytes data not None):
        """Return the ids of the words in `data`, with BOUNDARY after each line.

        Words are separated by spaces, tabs or carriage returns. New words are interned.
        """
        cdef vector[word_t] word_ids
        # The majority of words fit in 64 bits. A direct-mapped cache, keyed by those bits,
        # returns their ids without hashing or comparing strings.
        cdef vector[pair[uint64_t, word_t]] cache
        cdef int cache_bits = 64 - count_leading_zeros(
            min(len(data) // INPUT_BYTES_PER_CACHE_ENTRY, MAX_CACHE_INDEX) | 1
        )
        cdef pair[uint64_t, word_t]* entry
        cdef ByteRange unread = get_byte_range(data), line, word
        cdef uint64_t packed_word = 0
        cdef int word_size
        with nogil:
            cache.resize(1 << cache_bits)
            word_ids.reserve((unread.stop - unread.start) // ESTIMATED_BYTES_PER_WORD)
            while read_line(&unread, &line):
                while True:
                    word_size = pack_short_word(line, &packed_word)
                    if word_size:
                        entry = &cache[(packed_word * HASH_MULTIPLIER) >> (64 - cache_bits)]
                        if entry.first != packed_word:
                            entry.second = self.intern_string(line.start, word_size)
                            entry.first = packed_word
                        word_ids.push_back(entry.second)
                        line.start += word_size + 1
                    elif read_word(&line, &word):
                        word_ids.push_back(self.intern_string(word.start, word.stop - word.start))
                        line.start += line.start < line.stop  # skips the delimiter, if any
                    else:
                        break
                word_ids.push_back(BOUNDARY)
        return copy_to_array(word_ids.data(), word_ids.size(), "int32")

    cdef int32_t get_count(self) noexcept nogil:
        """Return the number of strings."""
        return self.offsets.size() - 1

    cdef ByteRange get_string(self, int32_t string_id) noexcept nogil:
        """Return the bytes of `string_id`. Interning a new string invalidates the range."""
        cdef const char* base = self.buffer.data()
        return ByteRange(base + self.offsets[string_id], base + self.offsets[string_id + 1])

    cdef size_t find_slot(self, const char* data, size_t size, uint64_t hash_tag) noexcept nogil:
        """Return the slot of the string, or the empty slot where it would be inserted.

        `hash_tag` is the high 32 bits of the string's hash.
        """
        cdef size_t mask = self.slots.size() - 1
        cdef size_t slot = hash_tag & mask
        cdef ByteRange stored
        while self.slots[slot]:
            if self.slots[slot] >> 32 == hash_tag:
                stored = self.get_string(<uint32_t>self.slots[slot] - 1)
                if <size_t>(stored.stop - stored.start) == size:
                    if memcmp(stored.start, data, size) == 0:
                        break
            slot = (slot + 1) & mask
        return slot

    cdef int32_t find_id(self, const char* data, size_t size) noexcept nogil:
        """Return the id of the `size` bytes at `data`, or -1 if they are not interned."""
        cdef size_t slot = self.find_slot(data, size, hash_bytes(data, size) >> 32)
        return <int32_t>self.slots[slot] - 1

    cdef int32_t intern_string(self, const char* data, size_t size) except -1 nogil:
        """Return the id of the `size` bytes at `data`, inserting them if they are new."""
        cdef uint64_t entry, hash_tag = hash_bytes(data, size) >> 32
        cdef size_t slot = self.find_slot(data, size, hash_tag)
        cdef vector[uint64_t] new_slots
        if self.slots[slot]:
            return <int32_t>self.slots[slot] - 1
        self.buffer.append(data, size)
        self.offsets.push_back(self.buffer.size())
        self.slots[slot] = (hash_tag << 32) | self.get_count()
        if 2 * <size_t>self.get_count() > self.slots.size():  # rehash above a load factor of 0.5
            new_slots.resize(2 * self.slots.size())
            for entry in self.slots:
                if entry:
                    slot = (entry >> 32) & (new_slots.size() - 1)
                    while new_slots[slot]:
                        slot = (slot + 1) & (new_slots.size() - 1)
                    new_slots[slot] = entry
            self.slots.swap(new_slots)
        return self.get_count() - 1

    cdef int join_strings(self, const int32_t* ids, size_t count, string& output) except -1 nogil:
        """Append the strings of the `count` `ids` to `output`, separated by spaces."""
        cdef ByteRange word
        cdef size_t i
        for i in range(count):
            if not 0 <= ids[i] < self.get_count():
                raise ValueError(f"word id {ids[i]} is out of range for the vocabulary")
            if i:
                output.push_back(b" ")
            word = self.get_string(ids[i])
            output.append(word.start, word.stop - word.start)
        return 0


@cython.boundscheck(True)
def bisect_even_lines(const uint8_t[::1] text, const uint32_t[::1] line_starts, bytes key not None):
    """Return the least i for which line 2 * i of `text` is not less than `key`.

    The even lines must be sorted. `line_starts` has the offset of each line, and of the text's end.
    """
    cdef Py_ssize_t low = 0, high = line_starts.shape[0] // 2, middle, start, length
    cdef int order
    while low < high:
        middle = (low + high) // 2
        start = line_starts[2 * middle]
        length = line_starts[2 * middle + 1] - start - 1
        if length < 0 or start + length >= text.shape[0]:
            raise ValueError(f"line_starts[{2 * middle + 1}] is out of range for the text")
        order = memcmp(&text[start], <const char*>key, min(length, len(key)))
        if order < 0 or (order == 0 and length < len(key)):
            low = middle + 1
        else:
            high = middle
    return low
