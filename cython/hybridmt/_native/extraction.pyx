"""Phrase extraction and scoring (Koehn, Och and Marcu 2003), with word-based reordering scores.

The occurrences of a source phrase are adjacent in the source suffix array. Each phrase is therefore
extracted, scored and written in one step, and the list of all extracted pairs is never stored.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libcpp.algorithm cimport nth_element, sort
from libcpp.pair cimport pair
from libcpp.string cimport string
from libcpp.vector cimport vector

from hybridmt._native.bitext cimport (
    Bitext, LinkedCorpus, are_links_within, is_aligned, project_span
)
from hybridmt._native.common cimport BOUNDARY, check_corpus, prefetch, word_t
from hybridmt._native.fields cimport ByteRange
from hybridmt._native.strings cimport StringInterner
from hybridmt._native.table cimport EntryHeader, PhraseBlockWriter

from hybridmt._native.suffixes import sort_suffixes

# The orientations of Moses's msd reordering model.
cdef enum:
    MONOTONE = 0
    SWAP = 1
    DISCONTINUOUS = 2
    ORIENTATION_COUNT = 3

cdef enum:
    SCORE_COUNT = 4  # p(f|e), lex(f|e), p(e|f), lex(e|f)
    REORDERING_SCORE_COUNT = 2 * ORIENTATION_COUNT  # backward, then forward
    MAX_LENGTH = 30  # in words, so that each length has a bit in a length mask
    IS_QUERY = 1  # the bit of a length mask for a position in the query corpus
    PREFETCH_STEP = 4  # in ranks

cdef double ORIENTATION_PSEUDOCOUNT = 0.5

ctypedef pair[int32_t, int32_t] TargetSpan  # (start, length)

# One occurrence of a phrase pair: (target key, (source start, target start)). The target key is
# (target length << 32) | the position of the target phrase's canonical occurrence.
ctypedef pair[uint64_t, pair[int32_t, int32_t]] Occurrence


# One word alignment of a phrase pair, and how many of the pair's occurrences have it.
cdef cppclass AlignmentVote:
    string link_code
    int32_t start  # of the scored phrase, in one of those occurrences
    int32_t count


cdef int encode_links(
    const LinkedCorpus* corpus, int32_t start, int length, int32_t other_start, string& link_code
) except -1 nogil:
    """Set `link_code` to the links of the `length` words at `start`, relative to `other_start`.

    table.pxd describes the encoding. Link codes sort in the same order as Moses's alignments.
    """
    cdef int32_t position, i
    link_code.clear()
    for position in range(start, start + length):
        for i in range(corpus.link_offsets[position], corpus.link_offsets[position + 1]):
            link_code.push_back(corpus.linked_positions[i] - other_start + 1)
        link_code.push_back(0)
    return 0


@cython.final
cdef class PhraseIndex:
    """The occurrences of the phrase pairs of up to `max_length` words in `bitext`.

    `query_tokens`, unless None, is a corpus of source ids to which the table is restricted. The
    table then has the phrases of that corpus, all single words, and the two-word phrases with a
    word that has no entry of its own. This changes no entry.
    """

    cdef Bitext bitext
    cdef int max_length
    cdef bint has_query
    cdef const int32_t[::1] suffix_array  # of the source corpus, followed by the query corpus
    cdef const uint8_t[::1] lcp
    # Per rank: bit n is set if the first n words of the suffix are the source of a phrase pair.
    cdef vector[uint32_t] length_masks
    cdef vector[uint8_t] has_word_block  # per source word
    cdef const double[::1] source_factors, target_factors
    # One cell per target position and phrase length. The cell of a phrase's canonical occurrence,
    # the first in suffix order, holds the negated number of times that the phrase is extracted.
    # The cells of its other occurrences hold the position of the canonical one.
    cdef vector[int32_t] target_cells

    def __cinit__(self, Bitext bitext not None, int max_length, const word_t[::1] query_tokens):
        if not 1 <= max_length <= MAX_LENGTH:
            raise ValueError(f"max_length must be from 1 to {<int>MAX_LENGTH}, got {max_length}")
        self.bitext = bitext
        self.max_length = max_length
        self.has_query = query_tokens is not None
        self.has_word_block.resize(check_corpus(bitext.source_tokens))
        self.source_factors, self.target_factors = bitext.compute_lexical_factors()
        cdef vector[uint32_t] masks_by_position
        self.count_target_phrases(masks_by_position)
        tokens = np.asarray(bitext.source_tokens)
        if self.has_query:
            tokens = np.concatenate([tokens, query_tokens[1:]])
        self.suffix_array, self.lcp = sort_suffixes(tokens, max_length)
        cdef Py_ssize_t rank
        with nogil:
            masks_by_position.resize(self.suffix_array.shape[0], IS_QUERY)
            self.length_masks.resize(self.suffix_array.shape[0])
            for rank in range(self.suffix_array.shape[0]):
                self.length_masks[rank] = masks_by_position[self.suffix_array[rank]]

    cdef int select_phrases(
        self, int length, int32_t rank, int64_t stop_rank, vector[int32_t]& ranks,
        vector[size_t]& phrase_starts,
    ) except -1 nogil:
        """Find the table's phrases of `length` words whose first rank is in [rank, stop_rank).

        `ranks` receives their occurrences that are part of a phrase pair. `phrase_starts` receives
        each phrase's first index in `ranks`, followed by the size of `ranks`.
        """
        cdef int32_t start_rank, rank_count = self.suffix_array.shape[0]
        cdef uint32_t mask
        stop_rank = min(stop_rank, rank_count)
        while 0 < rank < stop_rank and self.lcp[rank] >= length:
            rank += 1
        phrase_starts.push_back(0)
        while rank < stop_rank:
            start_rank = rank
            mask = 0
            while rank == start_rank or (rank < rank_count and self.lcp[rank] >= length):
                mask |= self.length_masks[rank]
                if self.length_masks[rank] >> length & 1:
                    ranks.push_back(rank)
                rank += 1
            if ranks.size() == phrase_starts.back():
                continue
            if mask & IS_QUERY or self.is_unrestricted(self.suffix_array[ranks.back()], length):
                phrase_starts.push_back(ranks.size())
            else:
                ranks.resize(phrase_starts.back())
        return 0

    cdef inline bint is_unrestricted(self, int32_t start, int length) noexcept nogil:
        """Return whether the `length` source words at `start` get a block without any query."""
        cdef const word_t* words = self.bitext.source.tokens + start
        if length == 1 or not self.has_query:
            return True
        return length == 2 and not (self.has_word_block[words[0]] and self.has_word_block[words[1]])

    cdef inline int32_t fetch_position(self, vector[int32_t]& ranks, size_t index) noexcept nogil:
        """Return the source position of ranks[index], and prefetch the data of later `ranks`.

        Each step follows one more indirection. GCC would drop a call that only prefetches.
        """
        cdef const LinkedCorpus* source = &self.bitext.source
        cdef const LinkedCorpus* target = &self.bitext.target
        cdef int32_t position
        if index + 4 * PREFETCH_STEP >= ranks.size():
            return self.suffix_array[ranks[index]]
        position = self.suffix_array[ranks[index + 4 * PREFETCH_STEP]]
        prefetch(source.link_offsets + position)
        prefetch(source.tokens + position)
        prefetch(&self.source_factors[position])
        prefetch(&self.source_factors[position] + self.max_length)
        position = self.suffix_array[ranks[index + 3 * PREFETCH_STEP]]
        prefetch(source.linked_positions + source.link_offsets[position])
        position = self.suffix_array[ranks[index + 2 * PREFETCH_STEP]]
        position = source.linked_positions[source.link_offsets[position]]
        prefetch(target.link_offsets + position)
        prefetch(target.tokens + position)
        prefetch(&self.target_factors[position])
        prefetch(self.get_target_cell(position, 1))
        prefetch(self.get_target_cell(position - 1, 1))
        prefetch(self.get_target_cell(position + 1, self.max_length))
        position = self.suffix_array[ranks[index + PREFETCH_STEP]]
        position = source.linked_positions[source.link_offsets[position]]
        prefetch(target.linked_positions + target.link_offsets[position])
        return self.suffix_array[ranks[index]]

    cdef inline int32_t* get_target_cell(self, int32_t start, int length) noexcept nogil:
        return &self.target_cells[<size_t>start * self.max_length + length - 1]

    cdef int find_target_spans(
        self, int32_t source_start, int32_t source_stop, vector[TargetSpan]& target_spans
    ) except -1 nogil:
        """Fill `target_spans` with the spans that are consistent with a source span.

        These are its projection, and every extension of that by adjacent unaligned words.
        """
        cdef const LinkedCorpus* target = &self.bitext.target
        cdef int32_t start = 0, min_stop = 0, stop
        target_spans.clear()
        if not project_span(&self.bitext.source, source_start, source_stop, &start, &min_stop):
            return 0
        if min_stop - start > self.max_length:
            return 0
        if not are_links_within(target, start, min_stop, source_start, source_stop):
            return 0
        while min_stop - start <= self.max_length:
            stop = min_stop
            while stop - start <= self.max_length:
                target_spans.push_back(TargetSpan(start, stop - start))
                if target.tokens[stop] == BOUNDARY or is_aligned(target, stop):
                    break
                stop += 1
            start -= 1
            if target.tokens[start] == BOUNDARY or is_aligned(target, start):
                break
        return 0

    cdef int count_target_phrases(self, vector[uint32_t]& length_masks) except -1:
        """Fill `target_cells`: count extractions per occurrence, then sum them per phrase.

        `length_masks` receives the length mask of each source position. Also fills
        `has_word_block`.
        """
        cdef const int32_t[::1] suffix_array
        cdef const uint8_t[::1] lcp
        suffix_array, lcp = sort_suffixes(self.bitext.target_tokens, self.max_length)
        cdef const LinkedCorpus* source = &self.bitext.source
        cdef vector[TargetSpan] target_spans
        cdef TargetSpan span
        cdef int32_t start, rank, last_rank = suffix_array.shape[0] - 1
        cdef int32_t canonical_starts[MAX_LENGTH + 1]  # per length
        cdef int32_t* cell
        cdef int length
        with nogil:
            self.target_cells.resize(<size_t>suffix_array.shape[0] * self.max_length)
            length_masks.resize(source.token_count)
            for start in range(source.token_count):
                for length in range(1, self.max_length + 1):
                    if source.tokens[start + length - 1] == BOUNDARY:
                        break
                    self.find_target_spans(start, start + length, target_spans)
                    length_masks[start] |= (not target_spans.empty()) << length
                    for span in target_spans:
                        self.get_target_cell(span.first, span.second)[0] -= 1
                self.has_word_block[source.tokens[start]] |= length_masks[start] >> 1 & 1
            for rank in range(last_rank + 1):
                start = suffix_array[min(rank + 4 * PREFETCH_STEP, last_rank)]
                prefetch(self.get_target_cell(start, 1))
                prefetch(self.get_target_cell(start, self.max_length))
                for length in range(1, self.max_length + 1):
                    if lcp[rank] < length:
                        canonical_starts[length] = suffix_array[rank]
                    else:
                        cell = self.get_target_cell(suffix_array[rank], length)
                        self.get_target_cell(canonical_starts[length], length)[0] += cell[0]
                        cell[0] = canonical_starts[length]
        return 0

    cdef bint has_link(self, int32_t target_position, int32_t source_position) noexcept nogil:
        cdef const LinkedCorpus* target = &self.bitext.target
        cdef const int32_t* offsets = target.link_offsets + target_position
        cdef int32_t i
        for i in range(offsets[0], offsets[1]):
            if target.linked_positions[i] == source_position:
                return True
        return False

    cdef int classify_orientation(
        self, int32_t target_position, int32_t monotone_position, int32_t swap_position
    ) noexcept nogil:
        """Return the orientation of a phrase pair toward the adjacent `target_position`.

        `monotone_position` is the adjacent source position on the same side of the phrase, and
        `swap_position` is the one on the opposite side.
        """
        if self.bitext.target.tokens[target_position] == BOUNDARY:
            if self.bitext.source.tokens[monotone_position] == BOUNDARY:
                return MONOTONE
            return DISCONTINUOUS
        cdef bint has_monotone_link = self.has_link(target_position, monotone_position)
        if has_monotone_link == self.has_link(target_position, swap_position):
            return DISCONTINUOUS
        return MONOTONE if has_monotone_link else SWAP


@cython.final
cdef class PhraseBatch:
    """The table's blocks for some phrases of `length` words. Threads can build these concurrently.

    The phrases are those whose first rank in `index` is one of the `rank_count` from `start_rank`.
    `source_vocabulary` maps the source ids to words. `discount` is subtracted from each pair's
    count in the relative frequencies p(f|e) and p(e|f). Unless `entry_limit` is 0, an entry is
    dropped if that many others of its source phrase are more frequent.
    """

    cdef PhraseIndex index
    cdef StringInterner source_vocabulary
    cdef float discount
    cdef size_t entry_limit
    cdef PhraseBlockWriter writer
    cdef vector[size_t] header_offsets  # per entry, in the cells of `writer`
    # Reusable buffers.
    cdef vector[TargetSpan] target_spans
    cdef vector[Occurrence] occurrences
    cdef vector[int32_t] entry_starts  # in `occurrences`
    cdef vector[int32_t] entry_counts
    cdef vector[AlignmentVote] votes
    cdef string source_phrase, link_code

    def __cinit__(
        self, PhraseIndex index not None, StringInterner source_vocabulary not None,
        float discount, size_t entry_limit, int length, int32_t start_rank, int32_t rank_count,
    ):
        if not 1 <= length <= index.max_length:
            raise ValueError(f"length must be from 1 to {index.max_length}, got {length}")
        if start_rank < 0:
            raise ValueError(f"start_rank must be non-negative, got {start_rank}")
        self.index = index
        self.source_vocabulary = source_vocabulary
        self.discount = discount
        self.entry_limit = entry_limit
        self.writer = PhraseBlockWriter(StringInterner(), SCORE_COUNT)
        cdef int64_t stop_rank = <int64_t>start_rank + rank_count
        cdef vector[int32_t] ranks
        cdef vector[size_t] phrase_starts
        cdef size_t i
        with nogil:
            index.select_phrases(length, start_rank, stop_rank, ranks, phrase_starts)
            for i in range(1, phrase_starts.size()):
                self.collect_occurrences(ranks, phrase_starts[i - 1], phrase_starts[i], length)
                self.write_block(length)

    def append_blocks(self, PhraseBlockWriter writer not None):
        """Append the blocks to the table of `writer`."""
        if writer.score_count != SCORE_COUNT:
            raise ValueError(
                f"writer must have score_count={<int>SCORE_COUNT}, got {writer.score_count}"
            )
        cdef vector[int32_t] reordering_rows  # per row of this batch: the row in `writer`
        cdef ByteRange scores
        cdef EntryHeader* header
        cdef size_t offset, first_cell = writer.cells.size()
        cdef int32_t row
        with nogil:
            for row in range(self.writer.reordering_interner.get_count()):
                scores = self.writer.reordering_interner.get_string(row)
                reordering_rows.push_back(writer.reordering_interner.intern_string(
                    scores.start, scores.stop - scores.start
                ))
            writer.cells.insert(
                writer.cells.end(), self.writer.cells.begin(), self.writer.cells.end()
            )
            for offset in self.writer.block_offsets:
                writer.current_block_offset = first_cell + offset
                writer.block_offsets.push_back(writer.drained_cell_count + first_cell + offset)
            for offset in self.header_offsets:
                header = <EntryHeader*>&writer.cells[first_cell + offset]
                header.reordering_row = reordering_rows[header.reordering_row]

    cdef int collect_occurrences(
        self, vector[int32_t]& ranks, size_t start_index, size_t stop_index, int length
    ) except -1 nogil:
        """Fill `occurrences` for the `length`-word phrase at ranks[start_index:stop_index]."""
        cdef TargetSpan span
        cdef Occurrence occurrence
        cdef int32_t canonical_start, source_start
        cdef size_t index
        self.occurrences.clear()
        for index in range(start_index, stop_index):
            source_start = self.index.fetch_position(ranks, index)
            self.index.find_target_spans(source_start, source_start + length, self.target_spans)
            for span in self.target_spans:
                canonical_start = self.index.get_target_cell(span.first, span.second)[0]
                if canonical_start < 0:
                    canonical_start = span.first
                occurrence.first = (<uint64_t>span.second << 32) | canonical_start
                occurrence.second = pair[int32_t, int32_t](source_start, span.first)
                self.occurrences.push_back(occurrence)
        sort(self.occurrences.begin(), self.occurrences.end())
        return 0

    cdef int write_block(self, int length) except -1 nogil:
        """Write the entries of the `length`-word source phrase that has the `occurrences`."""
        cdef int32_t source_start = self.occurrences[0].second.first
        cdef const word_t* words = self.index.bitext.source.tokens + source_start
        cdef int32_t count, min_count = 1
        cdef size_t i
        self.entry_starts.clear()
        for i in range(self.occurrences.size()):
            if i == 0 or self.occurrences[i].first != self.occurrences[i - 1].first:
                self.entry_starts.push_back(i)
        self.entry_starts.push_back(self.occurrences.size())
        if 0 < self.entry_limit < self.entry_starts.size() - 1:
            self.entry_counts.clear()
            for i in range(1, self.entry_starts.size()):
                self.entry_counts.push_back(self.entry_starts[i] - self.entry_starts[i - 1])
            i = self.entry_counts.size() - self.entry_limit
            nth_element(
                self.entry_counts.begin(), self.entry_counts.begin() + i, self.entry_counts.end()
            )
            min_count = self.entry_counts[i]
        self.source_phrase.clear()
        self.source_vocabulary.join_strings(words, length, self.source_phrase)
        self.writer.begin_block(self.source_phrase)
        for i in range(self.entry_starts.size() - 1):
            count = self.entry_starts[i + 1] - self.entry_starts[i]
            if count >= min_count:
                self.write_entry(&self.occurrences[self.entry_starts[i]], count, length)
        return 0

    cdef int write_entry(
        self, const Occurrence* occurrences, size_t count, int source_length
    ) except -1 nogil:
        """Score and write the phrase pair that has these `count` `occurrences`."""
        cdef int target_length = occurrences[0].first >> 32
        cdef int32_t canonical_start = <int32_t>occurrences[0].first
        cdef float scores[SCORE_COUNT]
        cdef float reordering_scores[REORDERING_SCORE_COUNT]
        cdef EntryHeader header
        cdef int32_t before_source, after_source, target_start
        cdef int k, orientation
        cdef size_t i
        for k in range(REORDERING_SCORE_COUNT):
            reordering_scores[k] = ORIENTATION_PSEUDOCOUNT
        for i in range(count):
            before_source = occurrences[i].second.first - 1
            after_source = occurrences[i].second.first + source_length
            target_start = occurrences[i].second.second
            orientation = self.index.classify_orientation(
                target_start - 1, before_source, after_source
            )
            reordering_scores[orientation] += 1
            orientation = self.index.classify_orientation(
                target_start + target_length, after_source, before_source
            )
            reordering_scores[ORIENTATION_COUNT + orientation] += 1
        for k in range(REORDERING_SCORE_COUNT):
            reordering_scores[k] /= count + ORIENTATION_COUNT * ORIENTATION_PSEUDOCOUNT
        header.target_length = target_length
        header.reordering_row = self.writer.reordering_interner.intern_string(
            <const char*>reordering_scores, sizeof(reordering_scores)
        )
        header.target_count = -self.index.get_target_cell(canonical_start, target_length)[0]
        header.source_count = self.occurrences.size()
        header.pair_count = count
        scores[0] = (header.pair_count - self.discount) / header.target_count
        scores[1] = self.compute_lexical_weight(occurrences, count, source_length, False)
        scores[2] = (header.pair_count - self.discount) / header.source_count
        # This call must be the later one: the entry stores the link code of the target words.
        scores[3] = self.compute_lexical_weight(occurrences, count, target_length, True)
        self.header_offsets.push_back(self.writer.cells.size())
        return self.writer.add_entry(
            header, scores, self.index.bitext.target.tokens + canonical_start, self.link_code
        )

    cdef double compute_lexical_weight(
        self, const Occurrence* occurrences, size_t count, int length, bint is_target
    ) except -1 nogil:
        """Return lex(e|f) if `is_target`, else lex(f|e), for the pair's most frequent alignment.

        `length` is the length of the scored phrase. The alignment is stored in `link_code`.
        """
        cdef const LinkedCorpus* corpus = (
            &self.index.bitext.target if is_target else &self.index.bitext.source
        )
        cdef const double* factors = (
            &self.index.target_factors[0] if is_target else &self.index.source_factors[0]
        )
        cdef size_t i, k, vote_count = 0
        cdef int32_t start, other_start, position
        cdef AlignmentVote* best
        cdef double weight = 1
        for i in range(count):
            start, other_start = occurrences[i].second.first, occurrences[i].second.second
            if is_target:
                start, other_start = other_start, start
            if self.votes.size() == vote_count:
                self.votes.resize(vote_count + 1)
            encode_links(corpus, start, length, other_start, self.votes[vote_count].link_code)
            k = 0
            while k < vote_count and self.votes[k].link_code != self.votes[vote_count].link_code:
                k += 1
            if k == vote_count:
                self.votes[k].start = start
                self.votes[k].count = 0
                vote_count += 1
            self.votes[k].count += 1
        best = &self.votes[0]
        for k in range(1, vote_count):
            # Ties are broken in favor of the greatest link code.
            if self.votes[k].count > best.count or (
                self.votes[k].count == best.count and self.votes[k].link_code > best.link_code
            ):
                best = &self.votes[k]
        self.link_code.swap(best.link_code)
        start = best.start
        for position in range(start, start + length):
            weight *= factors[position]
        return weight
