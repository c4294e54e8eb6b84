"""A word-aligned parallel corpus, indexed by both languages, and its lexical probabilities."""

import numpy as np

cimport cython
from libc.math cimport nearbyint
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from hybridmt._native.common cimport BOUNDARY, check_corpus, copy_to_array, word_t

cdef enum:
    SOURCE_COLUMN = 0
    TARGET_COLUMN = 1
    NULL_WORD = 0  # the translation of an unaligned word
    # Moses writes lexical probabilities with seven decimals, and scores phrases from that file.
    ROUNDING_SCALE = 10_000_000


cdef int index_links(
    const int32_t[:, ::1] links, int column, int32_t token_count,
    vector[int32_t]& link_offsets, vector[int32_t]& linked_positions,
) except -1 nogil:
    """Fill the two vectors of a LinkedCorpus, by a stable counting sort of `links` on `column`."""
    cdef Py_ssize_t i
    link_offsets.assign(token_count + 2, 0)
    linked_positions.resize(links.shape[0])
    for i in range(links.shape[0]):
        if not 0 < links[i, column] < token_count:
            raise ValueError(
                f"links[{i}] has position {links[i, column]}, which is out of range for a corpus"
                f" of {token_count} tokens"
            )
        link_offsets[links[i, column] + 2] += 1
    for i in range(2, token_count + 2):
        link_offsets[i] += link_offsets[i - 1]
    for i in range(links.shape[0]):
        linked_positions[link_offsets[links[i, column] + 1]] = links[i, 1 - column]
        link_offsets[links[i, column] + 1] += 1
    return 0


@cython.final
cdef class Bitext:
    """The corpora `source_tokens` and `target_tokens`, with the `links` between them.

    `links` has rows of (source position, target position), sorted by target and then source.
    """

    def __cinit__(
        self, const word_t[::1] source_tokens, const word_t[::1] target_tokens,
        const int32_t[:, ::1] links,
    ):
        check_corpus(source_tokens)
        check_corpus(target_tokens)
        if links.shape[1] != 2:
            raise ValueError(f"links must have 2 columns, got {links.shape[1]}")
        self.source_tokens = source_tokens
        self.target_tokens = target_tokens
        with nogil:
            index_links(
                links, SOURCE_COLUMN, source_tokens.shape[0],
                self.source_link_offsets, self.source_linked_positions,
            )
            index_links(
                links, TARGET_COLUMN, target_tokens.shape[0],
                self.target_link_offsets, self.target_linked_positions,
            )
        self.source = LinkedCorpus(
            &source_tokens[0], source_tokens.shape[0],
            self.source_link_offsets.data(), self.source_linked_positions.data(),
        )
        self.target = LinkedCorpus(
            &target_tokens[0], target_tokens.shape[0],
            self.target_link_offsets.data(), self.target_linked_positions.data(),
        )

    def estimate_lexicon(self):
        """Return the linked word pairs and their relative frequencies.

        The first array has sorted rows of (source id, target id), where id 0 is NULL. The second
        has the corresponding rows of (p(f|e), p(e|f)).
        """
        cdef vector[uint64_t] pair_keys
        cdef vector[double] probabilities
        estimate_pair_probabilities(self, pair_keys, probabilities)
        cdef vector[int32_t] word_pairs
        cdef uint64_t key
        for key in pair_keys:
            word_pairs.push_back(key >> 32)
            word_pairs.push_back(<uint32_t>key)
        return (
            copy_to_array(word_pairs.data(), word_pairs.size(), "int32").reshape(-1, 2),
            copy_to_array(probabilities.data(), probabilities.size(), "float64").reshape(-1, 2),
        )

    def compute_lexical_factors(self):
        """Return the lexical factor of each source position, and that of each target position.

        A factor is the mean probability of the word given each word linked to it, or given NULL.
        A phrase pair contains all links of its words, so its lexical weight (Koehn, Och and Marcu
        2003) is the product of their factors.
        """
        cdef vector[uint64_t] pair_keys
        cdef vector[double] probabilities
        estimate_pair_probabilities(self, pair_keys, probabilities)
        return (
            compute_factors(&self.source, &self.target, SOURCE_COLUMN, pair_keys, probabilities),
            compute_factors(&self.target, &self.source, TARGET_COLUMN, pair_keys, probabilities),
        )


cdef inline uint64_t pack_word_pair(word_t word, word_t linked_word, int column) noexcept nogil:
    """Return (source id << 32) | target id. `column` is the language of `word`."""
    if column == SOURCE_COLUMN:
        return (<uint64_t>word << 32) | linked_word
    return (<uint64_t>linked_word << 32) | word


cdef int estimate_pair_probabilities(
    Bitext bitext, vector[uint64_t]& pair_keys, vector[double]& probabilities
) except -1:
    """Append the sorted word pairs to `pair_keys`, and their p(f|e), p(e|f) to `probabilities`."""
    cdef vector[int64_t] source_totals = vector[int64_t](check_corpus(bitext.source_tokens))
    cdef vector[int64_t] target_totals = vector[int64_t](check_corpus(bitext.target_tokens))
    cdef const LinkedCorpus* source = &bitext.source
    cdef const LinkedCorpus* target = &bitext.target
    cdef vector[uint64_t] occurrences
    cdef size_t start, stop = 0
    cdef int32_t position, i
    cdef word_t source_word
    cdef uint64_t key
    with nogil:
        for position in range(source.token_count):
            if source.tokens[position] != BOUNDARY and not is_aligned(source, position):
                key = pack_word_pair(source.tokens[position], NULL_WORD, SOURCE_COLUMN)
                occurrences.push_back(key)
        for position in range(target.token_count):
            if target.tokens[position] != BOUNDARY and not is_aligned(target, position):
                key = pack_word_pair(target.tokens[position], NULL_WORD, TARGET_COLUMN)
                occurrences.push_back(key)
            for i in range(target.link_offsets[position], target.link_offsets[position + 1]):
                source_word = source.tokens[target.linked_positions[i]]
                key = pack_word_pair(target.tokens[position], source_word, TARGET_COLUMN)
                occurrences.push_back(key)
        sort(occurrences.begin(), occurrences.end())
        for key in occurrences:
            source_totals[key >> 32] += 1
            target_totals[<uint32_t>key] += 1
        while stop < occurrences.size():
            start = stop
            key = occurrences[start]
            while stop < occurrences.size() and occurrences[stop] == key:
                stop += 1
            pair_keys.push_back(key)
            probabilities.push_back(<double>(stop - start) / target_totals[<uint32_t>key])
            probabilities.push_back(<double>(stop - start) / source_totals[key >> 32])
    return 0


cdef inline size_t find_row(
    const uint64_t* keys, const size_t* bounds, uint64_t key
) noexcept nogil:
    """Return the index of `key` in keys[bounds[0]:bounds[1]], by a branchless binary search."""
    cdef size_t row = bounds[0], count = bounds[1] - row
    while count > 1:
        row += (count // 2) * (keys[row + count // 2] <= key)
        count -= count // 2
    return row


cdef object compute_factors(
    const LinkedCorpus* corpus, const LinkedCorpus* other_corpus, int column,
    vector[uint64_t]& pair_keys, vector[double]& probabilities,
):
    """Return the lexical factor of each position of `corpus`, whose language is `column`."""
    factors_array = np.ones(corpus.token_count)
    cdef double[::1] factors = factors_array
    cdef int32_t position, i, first_link, link_count
    cdef word_t linked_word
    cdef uint64_t key
    cdef double total, probability
    cdef size_t row
    cdef vector[size_t] first_rows  # per source word, and one more: its first row in `pair_keys`
    with nogil:
        for row in range(pair_keys.size()):
            first_rows.resize((pair_keys[row] >> 32) + 1, row)
        first_rows.push_back(pair_keys.size())
        for position in range(corpus.token_count):
            if corpus.tokens[position] == BOUNDARY:
                continue
            first_link = corpus.link_offsets[position]
            link_count = corpus.link_offsets[position + 1] - first_link
            total = 0
            for i in range(max(link_count, 1)):
                linked_word = NULL_WORD
                if link_count:
                    linked_word = other_corpus.tokens[corpus.linked_positions[first_link + i]]
                key = pack_word_pair(corpus.tokens[position], linked_word, column)
                row = find_row(pair_keys.data(), first_rows.data() + (key >> 32), key)
                probability = probabilities[2 * row + column]
                total += nearbyint(probability * <double>ROUNDING_SCALE) / <double>ROUNDING_SCALE
            factors[position] = total / max(link_count, 1)
    return factors_array
