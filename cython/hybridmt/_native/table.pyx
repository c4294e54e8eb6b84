"""Writes and reads the binary phrase table, whose layout table.pxd describes."""

import numpy as np

cimport cython
from libc.math cimport log
from libc.stdint cimport UINT64_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy
from libcpp.algorithm cimport partial_sort, sort
from libcpp.pair cimport pair
from libcpp.string cimport string
from libcpp.vector cimport vector

from hybridmt._native.common cimport copy_to_array, count_leading_zeros, hash_bytes, word_t
from hybridmt._native.fields cimport ByteRange
from hybridmt._native.strings cimport StringInterner

from hybridmt.errors import ModelError

cdef enum:
    CELL_BYTES = 4
    # The cells before a block's source text.
    SOURCE_SIZE_CELL = 0
    ENTRY_COUNT_CELL = 1
    BLOCK_HEADER_CELLS = 2

cdef double MIN_PROBABILITY = 1e-12


cdef inline size_t count_cells(size_t byte_count) noexcept nogil:
    """Return the number of cells that hold `byte_count` bytes."""
    return (byte_count + CELL_BYTES - 1) // CELL_BYTES


cdef int append_bytes(vector[uint32_t]& cells, const void* data, size_t size) except -1 nogil:
    """Append the `size` bytes at `data` to `cells`, zero-padded to a whole cell."""
    cdef size_t start = cells.size()
    if size:
        cells.resize(start + count_cells(size))
        memcpy(&cells[start], data, size)
    return 0


@cython.final
cdef class PhraseBlockWriter:
    """Serializes blocks whose entries have `score_count` scores and ids of `target_vocabulary`.

    Calling `drain_cells` after each batch of blocks bounds the size of the cell buffer.
    """

    def __cinit__(self, StringInterner target_vocabulary not None, int score_count):
        self.target_vocabulary = target_vocabulary
        self.score_count = score_count
        self.reordering_interner = StringInterner()

    def drain_cells(self, bint is_finished):
        """Remove and return the buffered cells.

        Unless `is_finished` is true, the last block stays buffered, since it can still grow.
        """
        cdef size_t cell_count = self.cells.size() if is_finished else self.current_block_offset
        cells = copy_to_array(self.cells.data(), cell_count, "uint32")
        self.cells.erase(self.cells.begin(), self.cells.begin() + cell_count)
        self.drained_cell_count += cell_count
        self.current_block_offset = 0
        return cells

    def get_block_offsets(self):
        """Return the index of each block's first cell in the complete table."""
        return copy_to_array(self.block_offsets.data(), self.block_offsets.size(), "int64")

    def get_reordering_scores(self):
        """Return the distinct rows of reordering scores, concatenated into one flat array."""
        return np.frombuffer(<bytes>self.reordering_interner.buffer, np.float32)

    cdef int begin_block(self, const string& source) except -1 nogil:
        """Start an empty block for the phrase `source`."""
        self.current_block_offset = self.cells.size()
        self.block_offsets.push_back(self.drained_cell_count + self.current_block_offset)
        self.cells.push_back(source.size())
        self.cells.push_back(0)
        return append_bytes(self.cells, source.data(), source.size())

    cdef int add_entry(
        self, EntryHeader header, const float* scores, const word_t* target_ids,
        const string& link_code,
    ) except -1 nogil:
        """Append an entry to the current block. `header.link_code_size` is set here."""
        header.link_code_size = link_code.size()
        self.cells[self.current_block_offset + ENTRY_COUNT_CELL] += 1
        append_bytes(self.cells, &header, sizeof(EntryHeader))
        append_bytes(self.cells, scores, self.score_count * sizeof(float))
        append_bytes(self.cells, target_ids, header.target_length * sizeof(word_t))
        return append_bytes(self.cells, link_code.data(), link_code.size())


cdef int raise_corrupt_table() except -1 nogil:
    raise ModelError("a phrase table index is corrupt; delete it and build it again")


@cython.final
cdef class PhraseBlockReader:
    """Reads a table in place from its arrays, which are usually memory-mapped.

    `cells`, `block_offsets` and `reordering_scores` come from a PhraseBlockWriter with the same
    `target_vocabulary` and `score_count`. `slots` is the hash index that `index_blocks` fills; it
    must be longer than `block_offsets`. Corrupt data raises ModelError when it is read.
    """

    def __cinit__(
        self, const uint32_t[::1] cells, const int64_t[::1] block_offsets,
        const uint32_t[::1] slots, const float[:, ::1] reordering_scores,
        StringInterner target_vocabulary not None, int score_count,
    ):
        if slots.shape[0] <= block_offsets.shape[0] or score_count < 1:
            raise_corrupt_table()
        self.cells = cells
        self.block_offsets = block_offsets
        self.slots = slots
        self.reordering_scores = reordering_scores
        self.target_vocabulary = target_vocabulary
        self.score_count = score_count
        self.block_index_mask = UINT64_MAX >> count_leading_zeros(block_offsets.shape[0] | 1)

    def index_blocks(self, uint32_t[::1] slots, int64_t first_block, int64_t block_count):
        """Insert up to `block_count` blocks, from `first_block` on, into the hash index.

        `slots` is a writable view of the constructor's `slots`. Stops and returns False at a
        source phrase that is already indexed; otherwise returns True.
        """
        if slots.shape[0] != self.slots.shape[0]:
            raise ValueError(f"slots must have {self.slots.shape[0]} items, got {slots.shape[0]}")
        if first_block < 0:
            raise ValueError(f"first_block must be non-negative, got {first_block}")
        cdef int64_t block_index
        cdef int64_t stop_block = min(first_block + block_count, self.block_offsets.shape[0])
        cdef BlockCursor cursor, duplicate_cursor
        cdef uint64_t source_hash
        cdef size_t slot, size
        cdef bint are_sources_distinct = True
        with nogil:
            for block_index in range(first_block, stop_block):
                self.open_block(block_index, &cursor)
                size = cursor.source.stop - cursor.source.start
                if self.find_block(cursor.source.start, size, &duplicate_cursor) >= 0:
                    are_sources_distinct = False
                    break
                source_hash = hash_bytes(cursor.source.start, size)
                slot = get_initial_slot(source_hash, slots.shape[0])
                while slots[slot]:
                    slot = (slot + 1) % slots.shape[0]
                slots[slot] = (<uint32_t>source_hash & ~self.block_index_mask) | (block_index + 1)
        return are_sources_distinct

    def has_source(self, bytes source not None):
        """Return whether the table has a block for `source`: UTF-8 words joined by spaces."""
        cdef BlockCursor cursor
        return self.find_block(source, len(source), &cursor) >= 0

    def list_sources(self, int length, int64_t first_block, int64_t block_count):
        """Return the source phrases of `length` words in `block_count` blocks at `first_block`."""
        cdef int64_t block_index
        cdef int64_t stop_block = min(first_block + block_count, self.block_offsets.shape[0])
        cdef const char* character
        cdef BlockCursor cursor
        cdef int word_count
        sources = []
        for block_index in range(max(first_block, 0), stop_block):
            self.open_block(block_index, &cursor)
            character = cursor.source.start
            word_count = 1
            while character < cursor.source.stop and word_count <= length:
                word_count += character[0] == b" "
                character += 1
            if word_count == length:
                sources.append(cursor.source.start[:character - cursor.source.start].decode())
        return sources

    def get_entries(
        self, bytes source not None, int score_index, int max_entries,
        bint require_aligned_boundaries,
    ):
        """Return up to `max_entries` entries of `source`, by descending score `score_index`.

        Each is (target ids, scores, (target count, source count, pair count), link code).
        `require_aligned_boundaries` excludes entries whose first or last word is unaligned.
        """
        cdef TableEntry entry
        return [
            (
                [entry.target_ids[k] for k in range(entry.header.target_length)],
                tuple([entry.scores[k] for k in range(self.score_count)]),
                (entry.header.target_count, entry.header.source_count, entry.header.pair_count),
                entry.link_code[:entry.header.link_code_size],
            )
            for entry in select_top_entries(
                self, source, score_index, max_entries, require_aligned_boundaries
            )
        ]

    def score_entries(
        self, bytes source not None, int score_index, int max_entries, tuple weights not None,
        Py_ssize_t max_results, is_rejected,
    ):
        """Return the best translations of `source` with their scores, and its occurrence count.

        The entries are those of `get_entries` with aligned boundaries required. A score is the dot
        product of `weights` and the natural logs of an entry's scores. The result maps the words
        of up to `max_results` entries to their scores, best first. It omits empty translations, and
        those that start with another word than a run of letters and for which
        `is_rejected(source, words)` is true. An entry counts as its pair count, or as 1 if the
        table has no counts.
        """
        cdef vector[TableEntry] entries = select_top_entries(
            self, source, score_index, max_entries, True
        )
        cdef vector[pair[double, size_t]] ranking  # (-score, index into `entries`)
        cdef double score, weight, total_count = 0
        cdef size_t i, k
        for i in range(entries.size()):
            score = 0
            for k in range(<size_t>min(len(weights), self.score_count)):
                weight = weights[k]
                score += weight * log(max(<double>entries[i].scores[k], MIN_PROBABILITY))
            ranking.push_back(pair[double, size_t](-score, i))
            total_count += entries[i].header.pair_count or 1
        sort(ranking.begin(), ranking.end())
        cdef dict scores = {}
        cdef tuple words
        for i in range(ranking.size()):
            words = get_target_words(self, entries[ranking[i].second])
            if words and ((<str>words[0]).isalpha() or not is_rejected(source, words)):
                scores[words] = -ranking[i].first
                if len(scores) == max_results:
                    break
        return scores, total_count

    cdef int open_block(self, int64_t block_index, BlockCursor* cursor) except -1 nogil:
        """Point `cursor` at the first entry of block `block_index`, which must be in range."""
        cdef int64_t start = self.block_offsets[block_index]
        if not 0 <= start <= self.cells.shape[0] - BLOCK_HEADER_CELLS:
            raise_corrupt_table()
        cdef const uint32_t* block = &self.cells[start]
        cdef size_t source_size = block[SOURCE_SIZE_CELL]
        if count_cells(source_size) > <size_t>(self.cells.shape[0] - start - BLOCK_HEADER_CELLS):
            raise_corrupt_table()
        cdef const char* source = <const char*>(block + BLOCK_HEADER_CELLS)
        cursor.source = ByteRange(source, source + source_size)
        cursor.next_cell = block + BLOCK_HEADER_CELLS + count_cells(source_size)
        cursor.remaining_count = block[ENTRY_COUNT_CELL]
        return 0

    cdef int64_t find_block(
        self, const char* source, size_t size, BlockCursor* cursor
    ) except -2 nogil:
        """Open the block of the phrase of `size` bytes at `source`, and return its index.

        If there is no such block, returns -1 and leaves `cursor` with no remaining entries.
        """
        cdef uint64_t source_hash = hash_bytes(source, size)
        cdef Py_ssize_t slot = get_initial_slot(source_hash, self.slots.shape[0])
        cdef int64_t block_index
        for _ in range(self.slots.shape[0]):
            if not self.slots[slot]:
                break
            if ((self.slots[slot] ^ <uint32_t>source_hash) & ~self.block_index_mask) == 0:
                block_index = <int64_t>(self.slots[slot] & self.block_index_mask) - 1
                if not 0 <= block_index < self.block_offsets.shape[0]:
                    raise_corrupt_table()
                self.open_block(block_index, cursor)
                if <size_t>(cursor.source.stop - cursor.source.start) == size:
                    if memcmp(cursor.source.start, source, size) == 0:
                        return block_index
            slot = slot + 1 if slot + 1 < self.slots.shape[0] else 0
        cursor.remaining_count = 0
        return -1

    cdef bint read_entry(self, BlockCursor* cursor, TableEntry* entry) except -1 nogil:
        """Read the next entry of `cursor` into `entry`. Return False if there is none.

        The entry's extent and word ids are validated, so callers need no bounds checks.
        """
        if not cursor.remaining_count:
            return False
        cdef size_t available_cells = self.cells.shape[0] - (cursor.next_cell - &self.cells[0])
        cdef size_t entry_cells = count_cells(sizeof(EntryHeader)) + self.score_count
        cdef int i
        if entry_cells > available_cells:
            raise_corrupt_table()
        entry.header = <const EntryHeader*>cursor.next_cell
        entry.scores = <const float*>(entry.header + 1)
        entry.target_ids = <const word_t*>(cursor.next_cell + entry_cells)
        entry.link_code = <const uint8_t*>(entry.target_ids + entry.header.target_length)
        entry_cells += entry.header.target_length + count_cells(entry.header.link_code_size)
        if entry_cells > available_cells:
            raise_corrupt_table()
        for i in range(entry.header.target_length):
            if not 0 <= entry.target_ids[i] < self.target_vocabulary.get_count():
                raise_corrupt_table()
        cursor.next_cell += entry_cells
        cursor.remaining_count -= 1
        return True

    cdef const float* get_reordering_row(self, TableEntry entry) except? NULL nogil:
        """Return the reordering scores of `entry`, or NULL if it has none."""
        if entry.header.reordering_row >= self.reordering_scores.shape[0]:
            raise_corrupt_table()
        if entry.header.reordering_row < 0:
            return NULL
        return &self.reordering_scores[entry.header.reordering_row, 0]


cdef tuple get_target_words(PhraseBlockReader table, TableEntry entry):
    """Return the target words of `entry`, an entry of `table`."""
    cdef ByteRange word
    cdef list words = []
    cdef int i
    for i in range(entry.header.target_length):
        word = table.target_vocabulary.get_string(entry.target_ids[i])
        words.append(word.start[:word.stop - word.start].decode())
    return tuple(words)


cdef vector[TableEntry] select_top_entries(
    PhraseBlockReader table, bytes source, int score_index, int max_entries,
    bint require_aligned_boundaries,
) except *:
    """Return the entries that `get_entries` describes. Equal scores stay in table order."""
    if not 0 <= score_index < table.score_count:
        raise ValueError(
            f"score_index must be from 0 to {table.score_count - 1}, got {score_index}"
        )
    cdef vector[pair[float, size_t]] ranking  # (-score, index into `entries`)
    cdef vector[TableEntry] entries, top_entries
    cdef BlockCursor cursor
    cdef TableEntry entry
    cdef size_t i, top_count
    table.find_block(source, len(source), &cursor)
    while table.read_entry(&cursor, &entry):
        if not require_aligned_boundaries or has_aligned_boundaries(entry):
            ranking.push_back(pair[float, size_t](-entry.scores[score_index], entries.size()))
            entries.push_back(entry)
    top_count = min(ranking.size(), <size_t>max_entries)
    partial_sort(ranking.begin(), ranking.begin() + top_count, ranking.end())
    for i in range(top_count):
        top_entries.push_back(entries[ranking[i].second])
    return top_entries
