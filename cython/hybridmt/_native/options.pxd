cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libcpp.pair cimport pair
from libcpp.string cimport string
from libcpp.vector cimport vector

from hybridmt._native.common cimport word_t
from hybridmt._native.contexts cimport LanguageModelAutomaton
from hybridmt._native.strings cimport StringInterner
from hybridmt._native.table cimport TableEntry

# The layout of a feature vector. Each of the two reordering groups has one feature per
# orientation. The scores of each table follow them, and then one feature per language model.
cdef enum:
    UNKNOWN_WORD_PENALTY = 0
    WORD_PENALTY = 1
    PHRASE_PENALTY = 2
    DISTORTION = 3
    BACKWARD_REORDERING = 4  # relative to the previous phrase
    FORWARD_REORDERING = 8  # relative to the next phrase
    TABLE_SCORES = 12

cdef enum:
    MONOTONE = 0
    SWAP = 1
    DISCONTINUOUS_RIGHT = 2
    DISCONTINUOUS_LEFT = 3
    ORIENTATION_COUNT = 4

# A word of a translation option, with the language model results for the option without context.
cdef struct TargetWord:
    word_t id  # in the vocabulary of the LanguageModelAutomaton
    int32_t lm_state  # after this word
    float suffix_lm_score  # of the option's words after this one

# One translation of a source phrase. All scores are weighted.
cdef struct TranslationOption:
    float lm_score  # without context
    float estimate  # `lm_score` plus every feature that is independent of context
    float backward_scores[ORIENTATION_COUNT]
    float forward_scores[ORIENTATION_COUNT]
    uint32_t forward_scores_hash  # for recombination
    int32_t first_word  # an index into OptionCache.target_words
    int32_t word_count
    int32_t link_code_size
    const uint8_t* link_code  # as table.pxd describes

cdef struct RankedOption:
    float priority  # the option's estimate plus its backward score for one orientation
    int32_t option_id

# The options of one source phrase. From index `offset`, OptionCache.ranked_options holds one list
# of `count` options per orientation, each sorted by descending priority.
cdef struct OptionRange:
    int32_t offset
    int32_t count

cdef struct TableSpec:
    void* table  # a borrowed PhraseBlockReader
    int decoding_path
    int feature_offset  # of the table's scores in a feature vector
    size_t table_limit  # the maximum number of options per source phrase


@cython.final
cdef class OptionCache:
    cdef LanguageModelAutomaton language_model
    cdef tuple table_objects  # owns the references that `table_specs` borrows
    cdef vector[TableSpec] table_specs
    cdef vector[float] weights
    cdef vector[int] reordering_columns
    cdef int feature_count  # excluding the language models
    # Per table, maps a target id to the id in `language_model` plus one, or to 0 until first use.
    cdef vector[vector[word_t]] word_id_maps

    cdef vector[TranslationOption] options  # indexed by option id
    cdef vector[float] features  # unweighted; one row of `feature_count` per option
    cdef vector[TargetWord] target_words
    cdef vector[RankedOption] ranked_options
    cdef StringInterner source_phrases
    cdef vector[OptionRange] option_ranges  # indexed by the id in `source_phrases`

    # Reusable buffers.
    cdef vector[word_t] current_target
    cdef vector[TableEntry] entries
    cdef vector[pair[float, int32_t]] ranking  # (negated score, index)

    cdef void prefetch_options(self, const char* source, size_t size) noexcept nogil
    cdef int look_up_options(
        self, const char* source, size_t size, OptionRange* result
    ) except -1 nogil
    cdef int select_entries(
        self, size_t table_index, const char* source, size_t size
    ) except -1 nogil
    cdef int32_t add_synthetic_option(
        self, const string& source, const string& target, bint is_unknown, float log_probability
    ) except -1 nogil
    cdef int rank_options(self, vector[int32_t]& option_ids, OptionRange* result) except -1 nogil
    cdef int load_target(self, size_t table_index, TableEntry entry) except -1 nogil
    cdef bint has_current_target(self, int32_t option_id) noexcept nogil
    cdef int32_t add_option(self) except -1 nogil
    cdef int set_table_features(
        self, int32_t option_id, size_t table_index, TableEntry entry
    ) except -1 nogil
    cdef int set_reordering_features(
        self, int32_t option_id, size_t table_index, TableEntry entry
    ) except -1 nogil
    cdef void apply_weights(self, int32_t option_id) noexcept nogil
