"""Applies byte-pair encoding merges to words, as subword-nmt does (Sennrich et al. 2016).

A subword is a range of the word's UTF-8 bytes. The merges see the word followed by `</w>`, which
is a separate symbol in codes of version 0.1, and a part of the last character in version 0.2.
"""

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memchr
from libcpp.string cimport string
from libcpp.vector cimport vector

from hybridmt._native.fields cimport ByteRange, get_byte_range, read_line
from hybridmt._native.strings cimport StringInterner

cdef enum:
    NO_MERGE = 0x7FFFFFFF  # the rank of a pair that has no merge
    UNKNOWN_RANK = -1
    END_OF_WORD_BYTES = 4


cdef inline bint starts_character(char byte) noexcept:
    """Return whether `byte` is not a UTF-8 continuation byte."""
    return (byte & 0xC0) != 0x80


@cython.final
cdef class MergeTable:
    """The merges in `codes`, the text of a valid codes file.

    If `vocabulary` has any items, a merge whose result is not among them is reverted. A subword
    that does not end its word has the suffix `continuation_marker`, there and in results.
    """

    cdef StringInterner pairs  # the lines of `codes`
    cdef vector[int32_t] ranks  # per pair: the index of its first line
    cdef StringInterner merged_symbols
    cdef vector[size_t] left_sizes  # per merged symbol: the bytes of its left part
    cdef StringInterner vocabulary
    cdef string continuation_marker
    cdef bint has_separate_end_symbol

    # The word that is being segmented.
    cdef string text  # with `</w>`
    cdef size_t word_size
    cdef vector[size_t] offsets  # symbol i is text[offsets[i]:offsets[i + 1]]
    cdef vector[int32_t] pair_ranks  # per symbol: the rank of its merge with the next one
    cdef string key

    def __cinit__(self, str codes not None, vocabulary, str continuation_marker not None):
        cdef bytes data = codes.encode()
        cdef ByteRange line, unread = get_byte_range(data)
        cdef vector[ByteRange] lines
        self.pairs = StringInterner()
        self.merged_symbols = StringInterner()
        self.vocabulary = StringInterner(vocabulary)
        self.continuation_marker = continuation_marker.encode()
        self.has_separate_end_symbol = not codes.startswith("#version: 0.2")
        if codes.startswith("#version:"):
            read_line(&unread, &line)
        while read_line(&unread, &line):
            lines.push_back(line)
        # In reverse, so that the first of several merges with one result takes precedence.
        while not lines.empty():
            self.add_merge(lines.back(), lines.size() - 1)
            lines.pop_back()

    cdef int add_merge(self, ByteRange line, int32_t rank) except -1:
        """Add the merge on `line` with `rank`, which is lower than that of all earlier calls."""
        cdef size_t size = line.stop - line.start
        cdef const char* separator = <const char*>memchr(line.start, b" ", size)
        if not separator:
            raise ValueError(f"the merge {line.start[:size].decode()!r} in codes has no space")
        cdef size_t pair_id = self.pairs.intern_string(line.start, size)
        if pair_id < self.ranks.size():
            self.ranks[pair_id] = rank
            return 0
        self.ranks.push_back(rank)
        self.key.assign(line.start, separator - line.start)
        self.key.append(separator + 1, line.stop - separator - 1)
        cdef size_t symbol_id = self.merged_symbols.intern_string(self.key.data(), self.key.size())
        self.left_sizes.resize(self.merged_symbols.get_count())
        self.left_sizes[symbol_id] = separator - line.start
        return 0

    def segment_word(self, str word not None):
        """Return the subwords of `word`. A word of the vocabulary is not split."""
        cdef vector[string] subwords = self.find_subwords(word)
        return [subwords[i].decode() for i in range(subwords.size())]

    def encode_word(self, int32_t unknown_id, bint uses_variants, str word not None):
        """Return the indices in the vocabulary of the subwords of `word`, or else `unknown_id`.

        With `uses_variants`, a subword that the vocabulary has only in the other position,
        word-final or word-internal, gets the index of that variant.
        """
        cdef vector[string] subwords = self.find_subwords(word)
        cdef string* subword
        cdef int32_t subword_id
        cdef list subword_ids = []
        cdef size_t i
        for i in range(subwords.size()):
            subword = &subwords[i]
            subword_id = self.vocabulary.find_id(subword.data(), subword.size())
            if subword_id < 0 and uses_variants:
                if i + 1 < subwords.size():
                    subword.resize(subword.size() - self.continuation_marker.size())
                else:
                    subword.append(self.continuation_marker)
                subword_id = self.vocabulary.find_id(subword.data(), subword.size())
            subword_ids.append(subword_id if subword_id >= 0 else unknown_id)
        return tuple(subword_ids)

    cdef vector[string] find_subwords(self, str word) except *:
        """Return the subwords of `word`. No other thread runs while this uses the buffers."""
        cdef bytes encoded = word.encode()
        cdef vector[string] subwords
        cdef size_t i
        self.text.assign(<const char*>encoded, len(encoded))
        self.word_size = self.text.size()
        if len(word) <= 1 or self.vocabulary.find_id(self.text.data(), self.word_size) >= 0:
            subwords.assign(<size_t>(self.word_size > 0), self.text)
            return subwords
        self.offsets.clear()
        for i in range(self.word_size):
            if starts_character(self.text[i]):
                self.offsets.push_back(i)
        if self.has_separate_end_symbol:
            self.offsets.push_back(self.word_size)
        self.text.append(b"</w>")
        self.offsets.push_back(self.text.size())
        self.pair_ranks.assign(self.offsets.size() - 1, UNKNOWN_RANK)
        while self.apply_best_merge():
            pass
        for i in range(self.offsets.size() - 1):
            if self.offsets[i] < self.word_size:
                self.split_symbol(
                    self.offsets[i], min(self.offsets[i + 1], self.word_size), subwords
                )
        return subwords

    cdef int32_t get_pair_rank(self, size_t index) except -1:
        """Return the rank of the merge of the symbols `index` and `index + 1`, or NO_MERGE."""
        cdef const size_t* offsets = &self.offsets[index]
        self.key.assign(self.text, offsets[0], offsets[1] - offsets[0])
        self.key.push_back(b" ")
        self.key.append(self.text, offsets[1], offsets[2] - offsets[1])
        cdef int32_t pair_id = self.pairs.find_id(self.key.data(), self.key.size())
        return self.ranks[pair_id] if pair_id >= 0 else NO_MERGE

    cdef bint apply_best_merge(self) except -1:
        """Apply the merge of the lowest rank wherever it occurs. Return False if there is none."""
        cdef size_t i, kept_count = 0, symbol_count = self.offsets.size() - 1
        cdef int32_t best_rank = NO_MERGE
        cdef bint is_merged
        self.pair_ranks[symbol_count - 1] = NO_MERGE
        for i in range(symbol_count - 1):
            if self.pair_ranks[i] == UNKNOWN_RANK:
                self.pair_ranks[i] = self.get_pair_rank(i)
            best_rank = min(best_rank, self.pair_ranks[i])
        if best_rank == NO_MERGE:
            return False
        i = 0
        while i < symbol_count:
            is_merged = self.pair_ranks[i] == best_rank
            self.offsets[kept_count] = self.offsets[i]
            self.pair_ranks[kept_count] = UNKNOWN_RANK if is_merged else self.pair_ranks[i]
            if is_merged and kept_count:
                self.pair_ranks[kept_count - 1] = UNKNOWN_RANK
            kept_count += 1
            i += 1 + is_merged
        self.offsets.resize(kept_count)
        self.offsets.push_back(self.text.size())
        return True

    cdef int load_subword(self, size_t start, size_t stop) except -1:
        """Set `key` to the bytes [start, stop) of the word, with the marker unless they end it."""
        self.key.assign(self.text, start, stop - start)
        if stop < self.word_size:
            self.key.append(self.continuation_marker)
        return 0

    cdef bint is_allowed(self, size_t start, size_t stop) except -1:
        """Return whether the vocabulary is empty or has the subword at the bytes [start, stop)."""
        if not self.vocabulary.get_count():
            return True
        self.load_subword(start, stop)
        return self.vocabulary.find_id(self.key.data(), self.key.size()) >= 0

    cdef size_t find_split(self, size_t start, size_t stop) noexcept:
        """Return the offset at which a merge joined the bytes [start, stop) of `text`, or 0."""
        cdef int32_t symbol_id = self.merged_symbols.find_id(self.text.data() + start, stop - start)
        return start + self.left_sizes[symbol_id] if symbol_id >= 0 else 0

    cdef int split_symbol(self, size_t start, size_t stop, vector[string]& subwords) except -1:
        """Append to `subwords` the parts of the bytes [start, stop) of the word.

        Merges are reverted until each part is allowed, or is the result of no merge.
        """
        cdef size_t split = 0
        if not self.is_allowed(start, stop):
            split = self.find_split(start, stop + END_OF_WORD_BYTES * (stop == self.word_size))
            if split == stop:  # the right part is `</w>` alone; subword-nmt emits it as ""
                split = self.find_split(start, stop)
        if start < split < stop:
            self.split_symbol(start, split, subwords)
            return self.split_symbol(split, stop, subwords)
        self.load_subword(start, stop)
        subwords.push_back(self.key)
        return 0
