# A binary phrase table is one array of 32-bit cells, with one block per source phrase:
#
#   block = source size in bytes, entry count, source text, entries
#   entry = EntryHeader, scores (float32), target word ids, link code
#
# The source text and the link code are padded to whole cells. The link code lists, for each target
# word, one byte per linked source word (its index in the phrase plus one), and then a zero byte.
# It is empty if the table has no word alignments.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from hybridmt._native.common cimport prefetch, word_t
from hybridmt._native.fields cimport ByteRange
from hybridmt._native.strings cimport StringInterner

cdef enum:
    MAX_PHRASE_LENGTH = 254  # in words, so that an index fits a byte of the link code
    NO_REORDERING_ROW = -1

cdef struct EntryHeader:
    uint16_t target_length  # in words
    uint16_t link_code_size  # in bytes
    int32_t reordering_row  # in the table's distinct reordering scores, or NO_REORDERING_ROW
    float target_count
    float source_count
    float pair_count

# Pointers to the fields of one entry.
cdef struct TableEntry:
    const EntryHeader* header
    const float* scores
    const word_t* target_ids
    const uint8_t* link_code

# An iterator over the entries of one block.
cdef struct BlockCursor:
    ByteRange source
    const uint32_t* next_cell
    uint32_t remaining_count


cdef inline bint has_aligned_boundaries(TableEntry entry) noexcept nogil:
    """Return whether the first and last target words have links. True if there is no link code."""
    cdef int size = entry.header.link_code_size
    return size < 2 or (entry.link_code[0] != 0 and entry.link_code[size - 2] != 0)


@cython.final
cdef class PhraseBlockWriter:
    cdef readonly StringInterner target_vocabulary
    cdef readonly StringInterner reordering_interner  # interns the bytes of each row of scores
    cdef int score_count
    cdef vector[uint32_t] cells  # not yet drained
    cdef vector[int64_t] block_offsets  # in cells, from the start of the table
    cdef int64_t drained_cell_count
    cdef size_t current_block_offset  # into `cells`

    cdef int begin_block(self, const string& source) except -1 nogil
    cdef int add_entry(
        self, EntryHeader header, const float* scores, const word_t* target_ids,
        const string& link_code,
    ) except -1 nogil


@cython.final
cdef class PhraseBlockReader:
    cdef const uint32_t[::1] cells
    cdef const int64_t[::1] block_offsets
    # A hash index of the source phrases, with linear probing. A slot is 0 if empty. Otherwise the
    # bits of `block_index_mask` hold the block index plus one, and the others are hash bits.
    cdef const uint32_t[::1] slots
    cdef const float[:, ::1] reordering_scores
    cdef StringInterner target_vocabulary
    cdef uint32_t block_index_mask
    cdef readonly int score_count

    cdef int open_block(self, int64_t block_index, BlockCursor* cursor) except -1 nogil
    cdef int64_t find_block(
        self, const char* source, size_t size, BlockCursor* cursor
    ) except -2 nogil
    cdef bint read_entry(self, BlockCursor* cursor, TableEntry* entry) except -1 nogil
    cdef const float* get_reordering_row(self, TableEntry entry) except? NULL nogil


cdef inline size_t get_initial_slot(uint64_t source_hash, size_t slot_count) noexcept nogil:
    """Map the high 32 bits of `source_hash` to [0, slot_count), without a division."""
    return ((source_hash >> 32) * slot_count) >> 32


cdef inline void prefetch_slot(PhraseBlockReader table, uint64_t source_hash) noexcept nogil:
    """Start loading the slot of `table` at which the search for `source_hash` begins."""
    prefetch(&table.slots[get_initial_slot(source_hash, table.slots.shape[0])])


cdef tuple get_target_words(PhraseBlockReader table, TableEntry entry)
cdef vector[TableEntry] select_top_entries(
    PhraseBlockReader table, bytes source, int score_index, int max_entries,
    bint require_aligned_boundaries,
) except *
