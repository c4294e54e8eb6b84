"""Parses and formats Moses's text phrase tables and reordering tables.

A phrase table line is `source ||| target ||| scores ||| links ||| counts`, where the last two
fields are optional. A reordering table line is `source ||| target ||| scores`.
"""

import numpy as np

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport int64_t
from libc.string cimport memcmp
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.string cimport string, to_string
from libcpp.vector cimport vector

from hybridmt._native.common cimport word_t
from hybridmt._native.fields cimport (
    ByteRange, append_float, get_byte_range, parse_float, parse_link, read_line, read_word
)
from hybridmt._native.strings cimport StringInterner
from hybridmt._native.table cimport (
    MAX_PHRASE_LENGTH, NO_REORDERING_ROW, BlockCursor, EntryHeader, PhraseBlockReader,
    PhraseBlockWriter, TableEntry,
)

cdef enum:
    SCORE_PRECISION = 6  # significant digits, as in Moses's output
    COUNTS_PER_ENTRY = 3  # target, source and pair
    SEPARATOR_SIZE = 3  # of `|||`


cdef bint read_field_word(ByteRange* unread, ByteRange* word) noexcept nogil:
    """Consume one word of `unread` into `word`. Return False at `|||` and at the end.

    As in Moses, `|||` needs no spaces around it.
    """
    if not read_word(unread, word):
        return False
    cdef const char* character = word.start
    while word.stop - character >= SEPARATOR_SIZE:
        if character[0] == b"|" and character[1] == b"|" and character[2] == b"|":
            if character == word.start:
                unread.start = word.stop = character + SEPARATOR_SIZE
                return False
            unread.start = word.stop = character
            break
        character += 1
    return True


@cython.final
cdef class TextTableParser:
    """Parses one text table, in chunks of complete lines, into `writer`.

    A malformed line raises ValueError; `line_number` is then its number, counted from 1.
    """

    cdef PhraseBlockWriter writer
    cdef StringInterner target_vocabulary
    cdef readonly int64_t line_number
    cdef readonly int max_source_length  # in words
    cdef string block_source  # the source phrase of the writer's current block
    # The fields of the current line.
    cdef string source, link_code
    cdef int source_length
    cdef vector[word_t] target_ids
    cdef vector[float] numbers
    cdef vector[pair[int, int]] links  # (target index, source index)

    def __cinit__(self, PhraseBlockWriter writer not None):
        self.writer = writer
        self.target_vocabulary = writer.target_vocabulary

    def parse_phrases(self, bytes data not None):
        """Add the phrase table lines in `data`. The next call can continue the last block."""
        cdef ByteRange unread = get_byte_range(data), line
        cdef vector[float] scores
        cdef EntryHeader header
        with nogil:
            while read_line(&unread, &line):
                if not self.read_phrase_pair(&line, True):
                    continue
                self.read_numbers(&line, self.writer.score_count)
                scores.swap(self.numbers)
                self.read_links(&line)
                self.read_counts(&line)
                header = EntryHeader(
                    target_length=self.target_ids.size(), link_code_size=0,
                    reordering_row=NO_REORDERING_ROW, target_count=self.numbers[0],
                    source_count=self.numbers[1], pair_count=self.numbers[2],
                )
                if self.source != self.block_source:
                    self.block_source = self.source
                    self.max_source_length = max(self.max_source_length, self.source_length)
                    self.writer.begin_block(self.source)
                self.writer.add_entry(header, scores.data(), self.target_ids.data(), self.link_code)

    def parse_reordering(
        self, bytes data not None, PhraseBlockReader table not None, int score_count
    ):
        """Attach the reordering table lines in `data` to the matching entries of `table`.

        Each line has `score_count` scores, which are interned in the writer. The cells of `table`
        must be writable. A phrase pair that is not in `table` is ignored.
        """
        cdef ByteRange unread = get_byte_range(data), line
        cdef BlockCursor block_start, cursor
        cdef TableEntry entry
        cdef string block_source
        cdef size_t target_length
        cdef int row
        with nogil:
            while read_line(&unread, &line):
                if not self.read_phrase_pair(&line, False):
                    continue
                self.read_numbers(&line, score_count)
                if self.source != block_source:
                    block_source = self.source
                    table.find_block(self.source.data(), self.source.size(), &block_start)
                    cursor = block_start
                # The two tables usually have the same order, so the search resumes after the
                # previous match and wraps around.
                target_length = self.target_ids.size()
                for _ in range(block_start.remaining_count):
                    if not cursor.remaining_count:
                        cursor = block_start
                    table.read_entry(&cursor, &entry)
                    if entry.header.target_length == target_length and memcmp(
                        entry.target_ids, self.target_ids.data(), target_length * sizeof(word_t)
                    ) == 0:
                        row = self.writer.reordering_interner.intern_string(
                            <const char*>self.numbers.data(), score_count * sizeof(float)
                        )
                        (<EntryHeader*>entry.header).reordering_row = row
                        break

    cdef bint read_phrase_pair(self, ByteRange* line, bint intern_words) except -1 nogil:
        """Consume the source and target fields of `line`. Return False if the source is empty.

        A new target word is interned if `intern_words` is true, and otherwise gets id -1.
        """
        cdef ByteRange word
        cdef word_t word_id
        self.line_number += 1
        self.source.clear()
        self.target_ids.clear()
        self.source_length = 0
        while read_field_word(line, &word):
            if self.source_length:
                self.source.push_back(b" ")
            self.source.append(word.start, word.stop - word.start)
            self.source_length += 1
        if not self.source_length:  # Moses skips such a line
            return False
        while read_field_word(line, &word):
            if intern_words:
                word_id = self.target_vocabulary.intern_string(word.start, word.stop - word.start)
            else:
                word_id = self.target_vocabulary.find_id(word.start, word.stop - word.start)
            self.target_ids.push_back(word_id)
        if word.start == word.stop:
            raise ValueError("expected 'source ||| target ||| scores'")
        if max(<size_t>self.source_length, self.target_ids.size()) > MAX_PHRASE_LENGTH:
            raise ValueError(f"a phrase has more than {<int>MAX_PHRASE_LENGTH} words")
        return True

    cdef int read_numbers(self, ByteRange* line, size_t expected_count) except -1 nogil:
        """Consume a field of `expected_count` non-negative numbers of `line` into `numbers`."""
        cdef ByteRange word
        cdef float value = 0
        self.numbers.clear()
        while read_field_word(line, &word):
            if not parse_float(word, &value) or not isfinite(value) or value < 0:
                with gil:
                    text = word.start[:word.stop - word.start].decode("utf-8", "replace")
                    raise ValueError(f"{text!r} is not a probability or count")
            self.numbers.push_back(value)
        if self.numbers.size() != expected_count:
            raise ValueError(f"expected {expected_count} scores, found {self.numbers.size()}")
        return 0

    cdef int read_counts(self, ByteRange* line) except -1 nogil:
        """Consume the counts field of `line` into `numbers`. A missing or invalid count is 0.

        Moses never reads this field, so tools store other data in it.
        """
        cdef ByteRange word
        cdef float value = 0
        self.numbers.clear()
        while read_field_word(line, &word):
            if not parse_float(word, &value) or not isfinite(value) or value < 0:
                value = 0
            self.numbers.push_back(value)
        self.numbers.resize(COUNTS_PER_ENTRY)
        return 0

    cdef int read_links(self, ByteRange* line) except -1 nogil:
        """Consume the alignment field of `line` into `link_code`."""
        cdef int source = 0, target = 0
        cdef size_t i = 0
        cdef ByteRange word
        self.links.clear()
        self.link_code.clear()
        while read_field_word(line, &word):
            if not parse_link(word, &source, &target):
                raise ValueError("expected links such as 0-1 in the fourth field")
            if source >= self.source_length or target >= <int>self.target_ids.size():
                raise ValueError(f"the link {source}-{target} is out of range for the phrase pair")
            self.links.push_back(pair[int, int](target, source))
        if self.links.empty():
            return 0
        if self.links.size() > MAX_PHRASE_LENGTH * MAX_PHRASE_LENGTH:
            raise ValueError(f"{self.links.size()} links exceed the number of word pairs")
        sort(self.links.begin(), self.links.end())
        for target in range(<int>self.target_ids.size()):
            while i < self.links.size() and self.links[i].first == target:
                self.link_code.push_back(self.links[i].second + 1)
                i += 1
            self.link_code.push_back(0)
        return 0


def sort_blocks(PhraseBlockReader table not None):
    """Return the block indices of `table` in the bytewise order of their lines, as Moses sorts."""
    cdef vector[pair[string, int64_t]] keys
    cdef BlockCursor cursor
    cdef int64_t i
    block_indices_array = np.empty(table.block_offsets.shape[0], np.int64)
    cdef int64_t[::1] block_indices = block_indices_array
    with nogil:
        keys.resize(block_indices.shape[0])
        for i in range(block_indices.shape[0]):
            table.open_block(i, &cursor)
            keys[i].first.append(cursor.source.start, cursor.source.stop - cursor.source.start)
            keys[i].first.append(b" |||")
            keys[i].second = i
        sort(keys.begin(), keys.end())
        for i in range(block_indices.shape[0]):
            block_indices[i] = keys[i].second
    return block_indices_array


cdef int append_numbers(string& output, const float* numbers, int count) except -1 nogil:
    """Append `count` `numbers` to `output`, each preceded by a space."""
    cdef int i
    for i in range(count):
        output.push_back(b" ")
        append_float(output, numbers[i], SCORE_PRECISION)
    return 0


cdef inline int append_links(string& output, TableEntry entry) except -1 nogil:
    """Append the links of `entry` to `output` as source-target, each preceded by a space."""
    cdef int i, target = 0
    for i in range(entry.header.link_code_size):
        if entry.link_code[i]:
            output.push_back(b" ")
            output.append(to_string(<int>entry.link_code[i] - 1))
            output.push_back(b"-")
            output.append(to_string(target))
        else:
            target += 1
    return 0


def format_blocks(PhraseBlockReader table not None, const int64_t[::1] block_indices):
    """Return the phrase table text and the reordering table text of `block_indices` in `table`.

    The lines of each block are sorted bytewise.
    """
    cdef vector[pair[string, size_t]] prefixes  # ("source ||| target |||", index into `entries`)
    cdef vector[TableEntry] entries
    cdef string phrase_text, reordering_text, prefix
    cdef BlockCursor cursor
    cdef TableEntry entry
    cdef Py_ssize_t i
    cdef size_t k
    with nogil:
        for i in range(block_indices.shape[0]):
            if not 0 <= block_indices[i] < table.block_offsets.shape[0]:
                raise IndexError(f"block index {block_indices[i]} is out of range for table")
            table.open_block(block_indices[i], &cursor)
            prefixes.clear()
            entries.clear()
            while table.read_entry(&cursor, &entry):
                prefix.assign(cursor.source.start, cursor.source.stop - cursor.source.start)
                prefix.append(b" ||| ")
                table.target_vocabulary.join_strings(
                    entry.target_ids, entry.header.target_length, prefix
                )
                prefix.append(b" |||")
                prefixes.push_back(pair[string, size_t](prefix, entries.size()))
                entries.push_back(entry)
            sort(prefixes.begin(), prefixes.end())
            for k in range(prefixes.size()):
                entry = entries[prefixes[k].second]
                phrase_text.append(prefixes[k].first)
                append_numbers(phrase_text, entry.scores, table.score_count)
                phrase_text.append(b" |||")
                append_links(phrase_text, entry)
                phrase_text.append(b" |||")
                append_numbers(phrase_text, &entry.header.target_count, COUNTS_PER_ENTRY)
                phrase_text.append(b" ||| |||\n")
                if entry.header.reordering_row >= 0:
                    reordering_text.append(prefixes[k].first)
                    append_numbers(
                        reordering_text, table.get_reordering_row(entry),
                        table.reordering_scores.shape[1],
                    )
                    reordering_text.push_back(b"\n")
    return phrase_text, reordering_text
