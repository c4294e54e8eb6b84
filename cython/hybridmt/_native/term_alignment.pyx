"""Finds the target span of each source term in a word-aligned corpus."""

import numpy as np

from libc.stdint cimport int32_t, uint8_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from hybridmt._native.bitext cimport Bitext, are_links_within, project_span
from hybridmt._native.common cimport BOUNDARY, check_corpus, word_t
from hybridmt._native.strings cimport StringInterner
from hybridmt._native.table cimport (
    BlockCursor, PhraseBlockReader, TableEntry, has_aligned_boundaries
)

# Score multipliers that break ties in favor of the match that the word alignment supports.
cdef double OVERLAP_BONUS = 1.001  # the match overlaps the term's projection
cdef double EXACT_BONUS = 1.002  # the match equals the term's projection
cdef double BONUS_UPPER_BOUND = 2


cdef bint is_span_unused(vector[uint8_t]& is_used, int32_t start, int32_t stop) noexcept nogil:
    while start < stop and not is_used[start]:
        start += 1
    return start == stop


def align_terms(
    Bitext bitext not None, StringInterner source_vocabulary not None,
    PhraseBlockReader table not None, int score_index, const word_t[::1] table_ids,
    const int32_t[:, ::1] terms,
):
    """Return the target span (start, stop) in `bitext` of each row of `terms`.

    A row of `terms` is three corpus positions: source start, source stop and target sentence
    start. A term is aligned to the entry of `table` with the highest score `score_index` that
    occurs in the target sentence. If none occurs, it is aligned to its projection through the
    links, provided that no word in the projection is linked outside the term. Spans overlap in
    neither language: earlier rows have priority, and an unaligned term gets (0, 0).

    `source_vocabulary` maps source ids to words. `table_ids` maps each target id of `bitext` to
    the id in `table`, or to -1.
    """
    if terms.shape[1] != 3:
        raise ValueError(f"terms must have 3 columns, got {terms.shape[1]}")
    if not 0 <= score_index < table.score_count:
        raise ValueError(
            f"score_index must be from 0 to {table.score_count - 1}, got {score_index}"
        )
    cdef word_t vocabulary_size = check_corpus(bitext.target_tokens)
    if table_ids.shape[0] < vocabulary_size:
        raise ValueError(
            f"table_ids has {table_ids.shape[0]} items, but the target vocabulary has"
            f" {vocabulary_size}"
        )
    spans_array = np.zeros((terms.shape[0], 2), np.int32)
    cdef int32_t[:, ::1] spans = spans_array
    cdef vector[uint8_t] is_target_used = vector[uint8_t](bitext.target.token_count)
    cdef vector[uint8_t] is_source_used = vector[uint8_t](bitext.source.token_count)
    cdef const word_t* target_tokens = bitext.target.tokens
    cdef int32_t start, stop, sentence_start, projected_start = 0, projected_stop = 0
    cdef int32_t position, length, k
    cdef double score, best_score
    cdef bint has_projection
    cdef string phrase
    cdef BlockCursor cursor
    cdef TableEntry entry
    cdef Py_ssize_t i
    with nogil:
        for i in range(terms.shape[0]):
            start, stop, sentence_start = terms[i, 0], terms[i, 1], terms[i, 2]
            if not (
                0 < start < stop < bitext.source.token_count
                and 0 < sentence_start < bitext.target.token_count
            ):
                raise ValueError(
                    f"terms[{i}] = ({start}, {stop}, {sentence_start}) is out of range for bitext"
                )
            if not is_span_unused(is_source_used, start, stop):
                continue
            has_projection = project_span(
                &bitext.source, start, stop, &projected_start, &projected_stop
            )
            phrase.clear()
            source_vocabulary.join_strings(bitext.source.tokens + start, stop - start, phrase)
            table.find_block(phrase.data(), phrase.size(), &cursor)
            best_score = 0
            while table.read_entry(&cursor, &entry):
                length = entry.header.target_length
                if not length or entry.scores[score_index] * BONUS_UPPER_BOUND <= best_score:
                    continue
                if not has_aligned_boundaries(entry):
                    continue
                position = sentence_start
                while target_tokens[position] != BOUNDARY:
                    k = 0
                    while (
                        k < length and target_tokens[position + k] != BOUNDARY
                        and not is_target_used[position + k]
                        and table_ids[target_tokens[position + k]] == entry.target_ids[k]
                    ):
                        k += 1
                    if k == length:
                        score = entry.scores[score_index]
                        if position == projected_start and position + length == projected_stop:
                            score *= EXACT_BONUS
                        elif position < projected_stop and projected_start < position + length:
                            score *= OVERLAP_BONUS
                        if score > best_score:
                            best_score = score
                            spans[i, 0], spans[i, 1] = position, position + length
                    position += 1
            if (
                best_score == 0 and has_projection
                and are_links_within(&bitext.target, projected_start, projected_stop, start, stop)
                and is_span_unused(is_target_used, projected_start, projected_stop)
            ):
                spans[i, 0], spans[i, 1] = projected_start, projected_stop
            if spans[i, 1]:
                for position in range(spans[i, 0], spans[i, 1]):
                    is_target_used[position] = True
                for position in range(start, stop):
                    is_source_used[position] = True
    return spans_array
