"""The inner loops of the word alignment of one stored pair, for `hybridmt.memory.alignment`."""

import numpy as np

cimport cython
from libc.math cimport pow, sqrt
from libc.stdlib cimport abs
from libcpp.vector cimport vector

from hybridmt._native.table cimport (
    PhraseBlockReader, TableEntry, get_target_words, select_top_entries
)


cdef vector[int] list_links(TableEntry entry) except *:
    """Return the source index and the target index of each link of `entry`, concatenated.

    An entry without links has one from its first source word to each target word.
    """
    cdef vector[int] links
    cdef int i, target_index = 0
    for i in range(entry.header.link_code_size):
        if entry.link_code[i]:
            links.push_back(entry.link_code[i] - 1)
            links.push_back(target_index)
        else:
            target_index += 1
    if links.empty():
        for i in range(entry.header.target_length):
            links.push_back(0)
            links.push_back(i)
    return links


@cython.boundscheck(True)
def score_linked_words(
    PhraseBlockReader table not None, bytes source not None, int score_index, int max_entries,
    int stem_length,
):
    """Return (source index, target word, its stem, score) for the links in entries of `source`.

    The entries are the `max_entries` best by the score at `score_index`. An entry scores the
    geometric mean of that score and its first one, divided by its length. A pair of words has the
    score of its best entry. A stem is the first `stem_length` characters.
    """
    cdef dict scores = {}
    cdef vector[int] links
    cdef TableEntry entry
    cdef tuple words
    cdef double score
    cdef size_t i
    for entry in select_top_entries(table, source, score_index, max_entries, False):
        words = get_target_words(table, entry)
        score = sqrt(<double>entry.scores[0] * entry.scores[score_index]) / len(words)
        links = list_links(entry)
        for i in range(0, links.size(), 2):
            key = links[i], words[links[i + 1]]
            if score > scores.get(key, 0):
                scores[key] = score
    return tuple([
        (index, word, word[:stem_length], best_score)
        for (index, word), best_score in scores.items()
    ])


@cython.boundscheck(True)
def apply_word_scores(
    double[:, ::1] scores, list phrase_words not None, dict positions not None,
    dict stem_positions not None, double weight, double stem_weight,
):
    """Raise the (source token, target token) `scores` to those of `phrase_words`, times `weight`.

    `phrase_words` has a result of `score_linked_words` for the phrase at each source token.
    `positions` lists the target tokens that equal a word, and `stem_positions` those that contain a
    stem, whose score is also multiplied by `stem_weight`.
    """
    cdef Py_ssize_t start, row, column
    cdef double score
    for start, linked_words in enumerate(phrase_words):
        for row, word, stem, score in linked_words:
            row += start
            for column in stem_positions.get(stem, ()):
                scores[row, column] = max(scores[row, column], stem_weight * weight * score)
            for column in positions.get(word, ()):
                scores[row, column] = max(scores[row, column], weight * score)


cdef void normalize_values(double* values, size_t count) noexcept nogil:
    """Scale the `count` `values` so that they sum to 1."""
    cdef double total = 0
    cdef size_t i
    for i in range(count):
        total += values[i]
    for i in range(count):
        values[i] /= total


cdef vector[double] compute_transitions(int state_count, double decay, double floor) except *:
    """Return the matrix of jump probabilities from each state, after a row for the start."""
    cdef vector[double] jump_scores, transitions
    cdef int state, next_state
    for state in range(state_count + 1):
        jump_scores.push_back(pow(decay, state) + floor)
    for state in range(-1, state_count):
        for next_state in range(state_count):
            transitions.push_back(jump_scores[abs(next_state - state - 1)])
        normalize_values(&transitions[(state + 1) * state_count], state_count)
    return transitions


def compute_posteriors(
    const double[:, :] scores, const double[::1] null_scores, double jump_decay, double jump_floor
):
    """Return the probability that the token of each row of `scores` is emitted by each column's.

    This is the forward-backward algorithm for an HMM whose states are the columns. A jump scores
    `jump_floor`, plus `jump_decay` to the power of its distance from the next state. With its item
    of `null_scores`, a token is unaligned and leaves the state unchanged.
    """
    cdef int row, state, other, row_count = scores.shape[0], state_count = scores.shape[1]
    if state_count == 0 or null_scores.shape[0] != row_count:
        raise ValueError(
            f"scores must have a column, and a row for each of the {null_scores.shape[0]}"
            f" null_scores; got {row_count} rows and {state_count} columns"
        )
    posteriors = np.empty((row_count, state_count))
    cdef double[:, ::1] aligned = posteriors
    cdef vector[double] table, totals, predicted, previous, backward, emitted
    cdef const double* transitions
    cdef double total
    table = compute_transitions(state_count, jump_decay, jump_floor)
    transitions = &table[state_count]
    predicted.assign(table.begin(), table.begin() + state_count)
    previous.resize(state_count)
    previous[0] = 1
    for row in range(row_count):
        for state in range(state_count):
            aligned[row, state] = predicted[state] * scores[row, state]
            previous[state] = aligned[row, state] + previous[state] * null_scores[row]
            totals.push_back(previous[state])
        normalize_values(previous.data(), state_count)
        predicted.assign(state_count, 0)
        for state in range(state_count):
            for other in range(state_count):
                predicted[other] += previous[state] * transitions[state * state_count + other]
    backward.assign(state_count, 1)
    emitted.resize(state_count)
    for row in range(row_count - 1, -1, -1):
        total = 0
        for state in range(state_count):
            total += totals[row * state_count + state] * backward[state]
            emitted[state] = scores[row, state] * backward[state]
        for state in range(state_count):
            aligned[row, state] *= backward[state] / total
            backward[state] *= null_scores[row]
            for other in range(state_count):
                backward[state] += transitions[state * state_count + other] * emitted[other]
        normalize_values(backward.data(), state_count)
    return posteriors
