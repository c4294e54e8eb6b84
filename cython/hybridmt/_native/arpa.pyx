"""Parses and formats the n-gram lines of an ARPA file. Probabilities and backoffs are log10."""

from libcpp.string cimport string
from libcpp.vector cimport vector

from hybridmt._native.common cimport copy_to_array, word_t
from hybridmt._native.fields cimport (
    SHORTEST_ROUND_TRIP, ByteRange, append_float, get_byte_range, parse_float, read_line, read_word
)
from hybridmt._native.strings cimport StringInterner


def format_ngrams(
    StringInterner vocabulary not None, const word_t[:, ::1] ngrams,
    const float[::1] probabilities, const float[::1] backoffs, bint with_backoffs,
):
    """Return one ARPA line for each row of `ngrams`, which holds ids of `vocabulary`.

    `probabilities` and `backoffs` have one value per row. The backoff column is written only if
    `with_backoffs` is true.
    """
    if not ngrams.shape[0] == probabilities.shape[0] == backoffs.shape[0]:
        raise ValueError(
            "ngrams, probabilities and backoffs must have equal lengths, got"
            f" {ngrams.shape[0]}, {probabilities.shape[0]} and {backoffs.shape[0]}"
        )
    if not ngrams.shape[1]:
        raise ValueError("ngrams must have at least one column")
    cdef string output
    cdef Py_ssize_t i
    with nogil:
        for i in range(ngrams.shape[0]):
            append_float(output, probabilities[i], SHORTEST_ROUND_TRIP)
            output.push_back(b"\t")
            vocabulary.join_strings(&ngrams[i, 0], ngrams.shape[1], output)
            if with_backoffs:
                output.push_back(b"\t")
                append_float(output, backoffs[i], SHORTEST_ROUND_TRIP)
            output.push_back(b"\n")
    return output


def parse_ngrams(
    bytes data not None, Py_ssize_t offset, StringInterner vocabulary not None, int order
):
    """Parse `data` from byte `offset` up to the first line that is not an n-gram of `order`.

    Returns the word ids as an (n-gram, order) array, the probabilities, the backoffs (0 where
    omitted), and the offset of the first unparsed line. Unigrams are added to `vocabulary`; a
    longer n-gram with an unknown word is invalid.
    """
    if not 0 <= offset <= len(data):
        raise ValueError(f"offset must be from 0 to {len(data)}, got {offset}")
    if order < 1:
        raise ValueError(f"order must be at least 1, got {order}")
    cdef ByteRange unread = get_byte_range(data), line, word
    cdef const char* base = unread.start
    cdef vector[word_t] ngrams
    cdef vector[float] probabilities, backoffs
    cdef float probability = 0, backoff
    cdef word_t word_id = 0
    unread.start += offset
    with nogil:
        while read_line(&unread, &line):
            if not read_word(&line, &word) or not parse_float(word, &probability):
                break
            for _ in range(order):
                word_id = -1
                if not read_word(&line, &word):
                    break
                if order == 1:
                    word_id = vocabulary.intern_string(word.start, word.stop - word.start)
                else:
                    word_id = vocabulary.find_id(word.start, word.stop - word.start)
                if word_id < 0:
                    break
                ngrams.push_back(word_id)
            backoff = 0
            if word_id < 0 or probability > 0:
                break
            if read_word(&line, &word):
                if not parse_float(word, &backoff) or read_word(&line, &word):
                    break
            probabilities.push_back(probability)
            backoffs.push_back(backoff)
            offset = unread.start - base
        ngrams.resize(probabilities.size() * order)  # discards the words of an invalid line
    return (
        copy_to_array(ngrams.data(), ngrams.size(), "int32").reshape(-1, order),
        copy_to_array(probabilities.data(), probabilities.size(), "float32"),
        copy_to_array(backoffs.data(), backoffs.size(), "float32"),
        offset,
    )
