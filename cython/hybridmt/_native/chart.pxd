cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libcpp.pair cimport pair
from libcpp.string cimport string
from libcpp.vector cimport vector

from hybridmt._native.options cimport OptionCache, OptionRange

cdef enum:
    COVERAGE_BITS = 64
    # Bounds both the distortion limit and the phrase length, so that a Coverage cannot overflow.
    MAX_WINDOW_WORDS = COVERAGE_BITS - 1

# A coverage vector. The translated source words are those before `first_gap`, and `first_gap + i`
# for each set bit i of `bits`. Bit 0 is always clear.
cdef struct Coverage:
    uint64_t bits
    int32_t first_gap

# A translation that XML markup specifies for the source span [start, stop).
cdef struct MarkupOption:
    int32_t start
    int32_t stop
    int32_t option_id

# The input form of a MarkupOption.
cdef struct Markup:
    int32_t start
    int32_t stop
    string target
    float log_probability

# A validated input sentence. `SentenceChart.add_sentence` describes the last four fields.
cdef struct SourceSentence:
    string text  # the source words, each followed by a space
    vector[size_t] word_offsets  # into `text`, and then its size
    vector[Markup] markup
    vector[pair[int32_t, int32_t]] walls
    vector[pair[int32_t, int32_t]] zones
    vector[int32_t] placeholder_positions


@cython.final
cdef class SentenceChart:
    cdef OptionCache option_cache
    cdef int32_t max_table_phrase_length, distortion_limit
    cdef bint drop_unknown, exclusive, constraint
    cdef vector[SourceSentence] sentences

    # The loaded sentence.
    cdef SourceSentence sentence
    cdef int32_t word_count
    cdef int32_t max_phrase_length  # of table options and markup
    cdef vector[OptionRange] option_ranges  # (start, length - 1) matrix; see get_option_range
    cdef vector[MarkupOption] markup_options
    cdef vector[vector[int32_t]] markup_indices  # per word: the `markup_options` that cover it
    cdef vector[uint8_t] is_placeholder  # per word
    cdef vector[int32_t] wall_zones  # per word: the zone of the wall after it, or a sentinel
    cdef vector[int32_t] next_walls  # per word: the next word that a sentence-level wall follows
    # Future scores: the best context-independent score for translating a span.
    cdef vector[float] suffix_scores  # per start, of the span to the end of the sentence
    cdef vector[float] gap_scores  # (start, length) matrix, for lengths 0 to `distortion_limit`

    cdef int load_sentence(self, size_t index) except -1 nogil
    cdef int load_markup(self) except -1 nogil
    cdef size_t get_span_size(self, int32_t start, int32_t stop) noexcept nogil
    cdef void prefetch_options(self, int32_t start) noexcept nogil
    cdef int collect_options(self) except -1 nogil
    cdef bint is_option_allowed(
        self, int32_t option_id, int32_t start, int32_t stop
    ) noexcept nogil
    cdef int compute_future_scores(self) except -1 nogil
    cdef float get_future_score(self, Coverage coverage) noexcept nogil
    cdef bint is_span_allowed(self, Coverage coverage, int32_t start, int32_t stop) noexcept nogil


cdef inline OptionRange* get_option_range(
    SentenceChart chart, int32_t start, int32_t stop
) noexcept nogil:
    """Return the options of [start, stop), which has 1 to `chart.max_phrase_length` words."""
    return &chart.option_ranges[<size_t>start * chart.max_phrase_length + stop - start - 1]
