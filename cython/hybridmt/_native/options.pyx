"""The translation options of source phrases, cached with their context-independent scores."""

cimport cython
from libc.math cimport INFINITY, logf
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libcpp.algorithm cimport pop_heap, push_heap, sort
from libcpp.pair cimport pair
from libcpp.string cimport string
from libcpp.vector cimport vector

from hybridmt._native.common cimport hash_bytes, prefetch, word_t
from hybridmt._native.contexts cimport (
    EMPTY_STATE, LanguageModelAutomaton, Transition, get_transition
)
from hybridmt._native.fields cimport ByteRange, read_word
from hybridmt._native.strings cimport StringInterner
from hybridmt._native.table cimport BlockCursor, PhraseBlockReader, TableEntry, prefetch_slot

cdef float MIN_LOG_PROBABILITY = -100  # as in Moses
cdef size_t NO_TABLE_LIMIT = 2**31
cdef uint8_t SINGLE_LINK_CODE[2]  # the link code of 0-0
SINGLE_LINK_CODE[:] = [1, 0]


cdef inline float compute_clamped_log(float probability) noexcept nogil:
    return max(logf(probability), MIN_LOG_PROBABILITY)


@cython.final
cdef class OptionCache:
    """Looks up, scores and caches translation options. Each thread needs a separate instance.

    `table_specs` holds (table, decoding path, table limit or 0 for no limit); the tables of one
    path must be adjacent. `scorers` are the language models. `weights` has the layout of a feature
    vector (see options.pxd). `reordering_columns` maps each of the eight reordering features to a
    column of the tables' reordering scores, or to -1 for none.
    """

    def __cinit__(self, table_specs, scorers, weights, reordering_columns):
        cdef PhraseBlockReader table
        self.feature_count = TABLE_SCORES
        self.table_objects = tuple([spec[0] for spec in table_specs])
        self.reordering_columns = reordering_columns
        if not self.table_objects:
            raise ValueError("table_specs must contain at least one table")
        if self.reordering_columns.size() != 2 * ORIENTATION_COUNT:
            raise ValueError(f"reordering_columns must have 8 items, got {reordering_columns}")
        for table, decoding_path, table_limit in table_specs:
            if max(reordering_columns) >= table.reordering_scores.shape[1]:
                raise ValueError(
                    f"reordering_columns={reordering_columns} is out of range for a table with"
                    f" {table.reordering_scores.shape[1]} reordering scores"
                )
            self.table_specs.push_back(TableSpec(
                <void*>table, decoding_path, self.feature_count, table_limit or NO_TABLE_LIMIT
            ))
            self.word_id_maps.push_back(vector[word_t](table.target_vocabulary.get_count()))
            self.feature_count += table.score_count
        self.weights = weights
        if self.weights.size() != <size_t>(self.feature_count + len(scorers)):
            raise ValueError(
                f"weights must have {self.feature_count + len(scorers)} items, got {len(weights)}"
            )
        self.language_model = LanguageModelAutomaton(scorers, weights[self.feature_count:])
        self.source_phrases = StringInterner()

    def __len__(self):
        """Return the number of cached options plus the number of cached language model states."""
        return self.options.size() + self.language_model.state_count

    cdef void prefetch_options(self, const char* source, size_t size) noexcept nogil:
        """Start loading the hash slots that `look_up_options(source, size)` reads first."""
        cdef uint64_t source_hash = hash_bytes(source, size)
        cdef size_t i, slot_mask = self.source_phrases.slots.size() - 1
        prefetch(&self.source_phrases.slots[(source_hash >> 32) & slot_mask])
        for i in range(self.table_specs.size()):
            prefetch_slot(<PhraseBlockReader>self.table_specs[i].table, source_hash)

    cdef int look_up_options(
        self, const char* source, size_t size, OptionRange* result
    ) except -1 nogil:
        """Store in `result` the options of the phrase of `size` bytes at `source`.

        They are the union over the decoding paths. Within one path, a translation must occur in
        every table.
        """
        cdef int32_t option_id, phrase_id = self.source_phrases.find_id(source, size)
        if phrase_id >= 0:
            result[0] = self.option_ranges[phrase_id]
            return 0
        cdef vector[int32_t] all_options, path_options, table_options
        cdef pair[float, int32_t] ranked_entry
        cdef TableEntry entry
        cdef size_t i
        cdef bint continues_path = False
        for i in range(self.table_specs.size()):
            self.select_entries(i, source, size)
            table_options.clear()
            for ranked_entry in self.ranking:
                entry = self.entries[ranked_entry.second]
                self.load_target(i, entry)
                if continues_path:
                    for option_id in path_options:
                        if self.has_current_target(option_id):
                            self.set_table_features(option_id, i, entry)
                            table_options.push_back(option_id)
                else:
                    option_id = self.add_option()
                    self.options[option_id].link_code = entry.link_code
                    self.options[option_id].link_code_size = entry.header.link_code_size
                    self.set_table_features(option_id, i, entry)
                    table_options.push_back(option_id)
            path_options.swap(table_options)
            continues_path = (
                i + 1 < self.table_specs.size()
                and self.table_specs[i + 1].decoding_path == self.table_specs[i].decoding_path
            )
            if not continues_path:
                all_options.insert(all_options.end(), path_options.begin(), path_options.end())
        for option_id in all_options:
            self.apply_weights(option_id)
        self.rank_options(all_options, result)
        if result.count:
            self.source_phrases.intern_string(source, size)
            self.option_ranges.push_back(result[0])
        return 0

    cdef int select_entries(
        self, size_t table_index, const char* source, size_t size
    ) except -1 nogil:
        """Select the best entries of `source` in one table, up to its table limit.

        Entries are scored by word penalty, table scores and language models. On return, `ranking`
        holds their (negated score, index into `entries`), best first.
        """
        cdef TableSpec* spec = &self.table_specs[table_index]
        cdef const float* table_weights = &self.weights[spec.feature_offset]
        cdef float score, weight, threshold = -INFINITY
        # Pruning by a partial score is valid only if the language models cannot increase it.
        cdef bint can_prune = True
        cdef BlockCursor cursor
        cdef TableEntry entry
        cdef int k
        for weight in self.language_model.weights:
            can_prune &= weight >= 0
        self.entries.clear()
        self.ranking.clear()
        (<PhraseBlockReader>spec.table).find_block(source, size, &cursor)
        while (<PhraseBlockReader>spec.table).read_entry(&cursor, &entry):
            score = -self.weights[WORD_PENALTY] * entry.header.target_length
            for k in range((<PhraseBlockReader>spec.table).score_count):
                score += table_weights[k] * compute_clamped_log(entry.scores[k])
            if score <= threshold:
                continue
            self.load_target(table_index, entry)
            score += self.language_model.score_phrase(self.current_target, threshold - score)
            if score <= threshold:
                continue
            self.ranking.push_back(pair[float, int32_t](-score, self.entries.size()))
            self.entries.push_back(entry)
            push_heap(self.ranking.begin(), self.ranking.end())
            if self.ranking.size() > spec.table_limit:
                pop_heap(self.ranking.begin(), self.ranking.end())
                self.ranking.pop_back()
                if can_prune:
                    threshold = -self.ranking[0].first
        sort(self.ranking.begin(), self.ranking.end())
        return 0

    cdef int32_t add_synthetic_option(
        self, const string& source, const string& target, bint is_unknown, float log_probability
    ) except -1 nogil:
        """Add an option for an unknown word or for XML markup, and return its id.

        `log_probability` is divided equally among the scores of the first table. If a table
        contains the pair `source`, `target`, the option gets its reordering scores.
        """
        cdef ByteRange word, unread = ByteRange(target.data(), target.data() + target.size())
        cdef BlockCursor cursor
        cdef TableEntry entry
        cdef void* table
        cdef size_t i
        cdef int k, score_count = (<PhraseBlockReader>self.table_specs[0].table).score_count
        self.current_target.clear()
        while read_word(&unread, &word):
            self.current_target.push_back(
                self.language_model.intern_word(word.start, word.stop - word.start)
            )
        cdef int32_t option_id = self.add_option()
        cdef float* features = &self.features[<size_t>option_id * self.feature_count]
        if is_unknown:
            features[UNKNOWN_WORD_PENALTY] = MIN_LOG_PROBABILITY
            self.options[option_id].link_code = SINGLE_LINK_CODE
            # The target is one word, or empty if the unknown word is dropped.
            self.options[option_id].link_code_size = 2 * self.current_target.size()
        for k in range(score_count):
            features[TABLE_SCORES + k] = max(log_probability, MIN_LOG_PROBABILITY) / score_count
        for i in range(self.table_specs.size()):
            table = self.table_specs[i].table
            (<PhraseBlockReader>table).find_block(source.data(), source.size(), &cursor)
            while (<PhraseBlockReader>table).read_entry(&cursor, &entry):
                if entry.header.target_length == self.options[option_id].word_count:
                    self.load_target(i, entry)
                    if self.has_current_target(option_id):
                        self.set_reordering_features(option_id, i, entry)
        self.apply_weights(option_id)
        return option_id

    cdef int rank_options(self, vector[int32_t]& option_ids, OptionRange* result) except -1 nogil:
        """Append `option_ids` to `ranked_options`, sorted once per orientation; set `result`."""
        cdef pair[float, int32_t] item
        cdef TranslationOption* option
        cdef int orientation
        cdef size_t i
        result[0] = OptionRange(self.ranked_options.size(), option_ids.size())
        for orientation in range(ORIENTATION_COUNT):
            self.ranking.clear()
            for i in range(option_ids.size()):
                option = &self.options[option_ids[i]]
                self.ranking.push_back(
                    pair[float, int32_t](-option.estimate - option.backward_scores[orientation], i)
                )
            sort(self.ranking.begin(), self.ranking.end())
            for item in self.ranking:
                self.ranked_options.push_back(RankedOption(-item.first, option_ids[item.second]))
        return 0

    cdef int load_target(self, size_t table_index, TableEntry entry) except -1 nogil:
        """Set `current_target` to the words of `entry`, as ids of `language_model`."""
        cdef word_t* mapped_id
        cdef ByteRange word
        cdef void* table
        cdef int k
        self.current_target.clear()
        for k in range(entry.header.target_length):
            mapped_id = &self.word_id_maps[table_index][entry.target_ids[k]]
            if not mapped_id[0]:
                table = self.table_specs[table_index].table
                word = (<PhraseBlockReader>table).target_vocabulary.get_string(entry.target_ids[k])
                mapped_id[0] = 1 + self.language_model.intern_word(
                    word.start, word.stop - word.start
                )
            self.current_target.push_back(mapped_id[0] - 1)
        return 0

    cdef bint has_current_target(self, int32_t option_id) noexcept nogil:
        """Return whether the words of `option_id` equal `current_target`."""
        cdef const TranslationOption* option = &self.options[option_id]
        cdef size_t k
        if <size_t>option.word_count != self.current_target.size():
            return False
        for k in range(self.current_target.size()):
            if self.target_words[option.first_word + k].id != self.current_target[k]:
                return False
        return True

    cdef int32_t add_option(self) except -1 nogil:
        """Add an option whose words are `current_target`, and return its id.

        Sets its language model score, word penalty and phrase penalty; other features are 0.
        """
        cdef int32_t lm_state = EMPTY_STATE, option_id = self.options.size()
        cdef size_t k, row_offset = <size_t>option_id * self.feature_count
        cdef const Transition* transition
        cdef word_t word
        self.options.resize(option_id + 1)
        cdef TranslationOption* option = &self.options[option_id]
        option.first_word = self.target_words.size()
        option.word_count = self.current_target.size()
        # The first loop stores prefix scores, and the second converts them to suffix scores.
        for word in self.current_target:
            transition = get_transition(self.language_model, lm_state, word)
            lm_state = transition.next_state
            option.lm_score += transition.score
            self.target_words.push_back(TargetWord(word, lm_state, option.lm_score))
        for k in range(option.first_word, self.target_words.size()):
            self.target_words[k].suffix_lm_score = (
                option.lm_score - self.target_words[k].suffix_lm_score
            )
        self.features.resize(row_offset + self.feature_count)
        self.features[row_offset + WORD_PENALTY] = -option.word_count
        self.features[row_offset + PHRASE_PENALTY] = 1
        return option_id

    cdef int set_table_features(
        self, int32_t option_id, size_t table_index, TableEntry entry
    ) except -1 nogil:
        """Set the table and reordering features of `option_id` to the log scores of `entry`."""
        cdef float* features = &self.features[<size_t>option_id * self.feature_count]
        cdef const TableSpec* spec = &self.table_specs[table_index]
        cdef int k
        for k in range((<PhraseBlockReader>spec.table).score_count):
            features[spec.feature_offset + k] = compute_clamped_log(entry.scores[k])
        return self.set_reordering_features(option_id, table_index, entry)

    cdef int set_reordering_features(
        self, int32_t option_id, size_t table_index, TableEntry entry
    ) except -1 nogil:
        """Set the reordering features of `option_id` from `entry`, if that has such scores."""
        cdef void* table = self.table_specs[table_index].table
        cdef const float* row = (<PhraseBlockReader>table).get_reordering_row(entry)
        cdef float* features = &self.features[<size_t>option_id * self.feature_count]
        cdef int k, column
        for k in range(2 * ORIENTATION_COUNT):
            column = self.reordering_columns[k]
            if row and column >= 0:
                features[BACKWARD_REORDERING + k] = compute_clamped_log(row[column])
        return 0

    cdef void apply_weights(self, int32_t option_id) noexcept nogil:
        """Compute the estimate and the weighted reordering scores of `option_id`."""
        cdef TranslationOption* option = &self.options[option_id]
        cdef const float* features = &self.features[<size_t>option_id * self.feature_count]
        cdef int k
        option.estimate = option.lm_score
        for k in range(self.feature_count):
            if BACKWARD_REORDERING <= k < FORWARD_REORDERING:
                option.backward_scores[k - BACKWARD_REORDERING] = self.weights[k] * features[k]
            elif FORWARD_REORDERING <= k < TABLE_SCORES:
                option.forward_scores[k - FORWARD_REORDERING] = self.weights[k] * features[k]
            else:
                option.estimate += self.weights[k] * features[k]
        option.forward_scores_hash = hash_bytes(
            <const char*>option.forward_scores, sizeof(option.forward_scores)
        )
