"""The search space of one sentence: translation options, future scores and reordering constraints.

Walls and zones are those of Moses's XML input. No word after a wall is translated before all words
before it, and a zone is translated without interruption. A wall inside a zone applies to that zone
only.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libcpp.pair cimport pair
from libcpp.string cimport string
from libcpp.vector cimport vector

from hybridmt._native.common cimport count_trailing_zeros
from hybridmt._native.options cimport OptionCache, OptionRange, TargetWord, TranslationOption

# The sentinel values of `wall_zones`.
cdef enum:
    NO_WALL = -2
    SENTENCE_WALL = -1


cdef inline bint is_covered(Coverage coverage, int32_t position) noexcept nogil:
    cdef int32_t bit = position - coverage.first_gap
    return bit < 0 or (bit < COVERAGE_BITS and (coverage.bits >> bit) & 1)


cdef bint contains_target(OptionCache cache, int32_t outer_id, int32_t inner_id) noexcept nogil:
    """Return whether the words of option `inner_id` occur contiguously in option `outer_id`."""
    cdef const TranslationOption* outer = &cache.options[outer_id]
    cdef const TranslationOption* inner = &cache.options[inner_id]
    cdef const TargetWord* outer_words = cache.target_words.data() + outer.first_word
    cdef const TargetWord* inner_words = cache.target_words.data() + inner.first_word
    cdef int32_t offset, k
    for offset in range(outer.word_count - inner.word_count + 1):
        k = 0
        while k < inner.word_count and outer_words[offset + k].id == inner_words[k].id:
            k += 1
        if k == inner.word_count:
            return True
    return False


@cython.final
cdef class SentenceChart:
    """The options from `option_cache` for each span of up to `max_phrase_length` words.

    The chart holds a batch of sentences, of which the decoder loads one at a time without the GIL.
    `distortion_limit` is at most 63 words. An unknown word is copied to the output; with
    `drop_unknown` it is deleted, unless it contains a digit or is a placeholder.

    With `exclusive`, a span that overlaps markup has no table options. With `constraint`, it keeps
    the table options that cover each marked span completely and contain one of its translations.
    """

    def __cinit__(
        self, OptionCache option_cache not None, int max_phrase_length, int distortion_limit,
        bint drop_unknown, bint exclusive, bint constraint,
    ):
        if max_phrase_length < 1:
            raise ValueError(f"max_phrase_length must be at least 1, got {max_phrase_length}")
        if not 0 <= distortion_limit <= MAX_WINDOW_WORDS:
            raise ValueError(
                f"distortion_limit must be from 0 to {<int>MAX_WINDOW_WORDS},"
                f" got {distortion_limit}"
            )
        self.option_cache = option_cache
        self.max_table_phrase_length = min(max_phrase_length, MAX_WINDOW_WORDS)
        self.distortion_limit = distortion_limit
        self.drop_unknown = drop_unknown
        self.exclusive = exclusive
        self.constraint = constraint

    def add_sentence(self, words, markup, walls, zones, placeholder_positions):
        """Append the sentence `words` to the batch.

        `markup` holds (start, stop, target text, natural log probability). `walls` holds (index of
        the word before the wall, index of its zone or -1), and `zones` holds (start, stop). A table
        option must have a link for each word in `placeholder_positions`.
        """
        cdef SourceSentence sentence
        cdef Py_ssize_t word_count = len(words)
        cdef bytes encoded
        cdef str word
        for start, stop, *_ in (*markup, *zones):
            if not 0 <= start < stop <= word_count:
                raise ValueError(
                    f"the span ({start}, {stop}) in markup or zones is empty or out of range for"
                    f" {word_count} words"
                )
        for position in (*placeholder_positions, *dict(walls)):
            if not 0 <= position < word_count:
                raise ValueError(
                    f"the position {position} in walls or placeholder_positions is out of range"
                    f" for {word_count} words"
                )
        for word in words:
            encoded = word.encode()
            sentence.word_offsets.push_back(sentence.text.size())
            sentence.text.append(<const char*>encoded, len(encoded))
            sentence.text.push_back(b" ")
        sentence.word_offsets.push_back(sentence.text.size())
        for start, stop, target, log_probability in markup:
            sentence.markup.push_back(Markup(start, stop, target.encode(), log_probability))
        sentence.walls = walls
        sentence.zones = zones
        sentence.placeholder_positions = placeholder_positions
        self.sentences.push_back(sentence)

    cdef int load_sentence(self, size_t index) except -1 nogil:
        """Compute the options, future scores and constraints of the sentence at `index`."""
        cdef pair[int32_t, int32_t] wall
        cdef int32_t position
        self.sentence = self.sentences.at(index)
        self.word_count = self.sentence.word_offsets.size() - 1
        self.is_placeholder.assign(self.word_count, False)
        for position in self.sentence.placeholder_positions:
            self.is_placeholder[position] = True
        self.wall_zones.assign(self.word_count, NO_WALL)
        for wall in self.sentence.walls:
            self.wall_zones[wall.first] = wall.second
        self.load_markup()
        self.collect_options()
        return self.compute_future_scores()

    cdef int load_markup(self) except -1 nogil:
        """Fill `markup_options` and `markup_indices`, and set `max_phrase_length`."""
        cdef int32_t position, option_id
        cdef Markup markup
        cdef string source
        self.max_phrase_length = self.max_table_phrase_length
        self.markup_options.clear()
        self.markup_indices.clear()
        self.markup_indices.resize(self.word_count)
        for markup in self.sentence.markup:
            for position in range(markup.start, markup.stop):
                self.markup_indices[position].push_back(self.markup_options.size())
            source.assign(
                self.sentence.text, self.sentence.word_offsets[markup.start],
                self.get_span_size(markup.start, markup.stop),
            )
            option_id = self.option_cache.add_synthetic_option(
                source, markup.target, False, markup.log_probability
            )
            self.markup_options.push_back(MarkupOption(markup.start, markup.stop, option_id))
            self.max_phrase_length = max(
                self.max_phrase_length, min(markup.stop - markup.start, MAX_WINDOW_WORDS)
            )
        return 0

    cdef size_t get_span_size(self, int32_t start, int32_t stop) noexcept nogil:
        """Return the size in bytes of the words [start, stop), excluding the trailing space."""
        return self.sentence.word_offsets[stop] - self.sentence.word_offsets[start] - 1

    cdef void prefetch_options(self, int32_t start) noexcept nogil:
        """Prefetch for the look-up of each span from `start`, which is at most `word_count`."""
        cdef const char* source = self.sentence.text.data() + self.sentence.word_offsets[start]
        cdef int32_t stop
        for stop in range(start + 1, min(start + self.max_phrase_length, self.word_count) + 1):
            self.option_cache.prefetch_options(source, self.get_span_size(start, stop))

    cdef int collect_options(self) except -1 nogil:
        """Fill `option_ranges`. A single word without options gets an unknown-word option."""
        cdef vector[int32_t] option_ids
        cdef int32_t start, stop, i, option_id
        cdef bint has_markup, has_placeholder
        cdef const char* source
        cdef string unknown_word, target
        cdef OptionRange options
        cdef MarkupOption markup
        self.option_ranges.assign(
            <size_t>self.word_count * self.max_phrase_length, OptionRange(0, 0)
        )
        self.prefetch_options(0)
        for start in range(self.word_count):
            self.prefetch_options(start + 1)
            source = self.sentence.text.data() + self.sentence.word_offsets[start]
            has_markup = has_placeholder = False
            for stop in range(start + 1, min(start + self.max_phrase_length, self.word_count) + 1):
                has_markup |= not self.markup_indices[stop - 1].empty()
                has_placeholder |= self.is_placeholder[stop - 1]
                options = OptionRange(0, 0)
                if not (has_markup and self.exclusive):
                    self.option_cache.look_up_options(
                        source, self.get_span_size(start, stop), &options
                    )
                if has_markup or has_placeholder:
                    option_ids.clear()
                    for i in range(options.offset, options.offset + options.count):
                        option_id = self.option_cache.ranked_options[i].option_id
                        if self.is_option_allowed(option_id, start, stop):
                            option_ids.push_back(option_id)
                    for i in self.markup_indices[start]:
                        markup = self.markup_options[i]
                        if markup.start == start and markup.stop == stop:
                            option_ids.push_back(markup.option_id)
                    self.option_cache.rank_options(option_ids, &options)
                if not options.count and stop == start + 1:
                    unknown_word.assign(source, self.get_span_size(start, stop))
                    target = unknown_word
                    if self.drop_unknown and not has_placeholder:
                        if unknown_word.find_first_of(b"0123456789") >= unknown_word.size():
                            target.clear()
                    option_id = self.option_cache.add_synthetic_option(
                        unknown_word, target, True, 0
                    )
                    option_ids.assign(1, option_id)
                    self.option_cache.rank_options(option_ids, &options)
                get_option_range(self, start, stop)[0] = options
        return 0

    cdef bint is_option_allowed(
        self, int32_t option_id, int32_t start, int32_t stop
    ) noexcept nogil:
        """Return whether the table option `option_id` may translate [start, stop).

        It must have a link for each placeholder. With `constraint`, it must also cover each
        overlapping marked span completely, and contain one of that span's translations.
        """
        cdef const TranslationOption* option = &self.option_cache.options[option_id]
        cdef int32_t position, i, j
        cdef MarkupOption markup, alternative
        cdef bint is_satisfied
        for position in range(start, stop):
            is_satisfied = not self.is_placeholder[position]
            for i in range(option.link_code_size):
                is_satisfied |= option.link_code[i] == position - start + 1
            if not is_satisfied:
                return False
            if not self.constraint:
                continue
            for i in self.markup_indices[position]:
                markup = self.markup_options[i]
                if markup.start < start or markup.stop > stop:
                    return False
                is_satisfied = False
                for j in self.markup_indices[position]:
                    alternative = self.markup_options[j]
                    if alternative.start == markup.start and alternative.stop == markup.stop:
                        is_satisfied |= contains_target(
                            self.option_cache, option_id, alternative.option_id
                        )
                if not is_satisfied:
                    return False
        return True

    cdef int compute_future_scores(self) except -1 nogil:
        """Fill `suffix_scores`, `gap_scores` and `next_walls`, from right to left.

        A gap is never longer than the distortion limit, so the time is linear in `word_count`.
        """
        cdef int32_t start, length, rest_length, i, option_id
        cdef int32_t row_size = self.distortion_limit + 1
        cdef float best_score
        cdef float* row
        cdef OptionRange options
        self.suffix_scores.assign(self.word_count + 1, -INFINITY)
        self.gap_scores.assign(<size_t>(self.word_count + 1) * row_size, -INFINITY)
        self.next_walls.assign(self.word_count + 1, self.word_count)
        self.suffix_scores[self.word_count] = 0
        self.gap_scores[<size_t>self.word_count * row_size] = 0
        for start in range(self.word_count - 1, -1, -1):
            self.next_walls[start] = self.next_walls[start + 1]
            if self.wall_zones[start] == SENTENCE_WALL:
                self.next_walls[start] = start
            row = &self.gap_scores[<size_t>start * row_size]
            row[0] = 0
            for length in range(1, min(self.max_phrase_length, self.word_count - start) + 1):
                options = get_option_range(self, start, start + length)[0]
                best_score = -INFINITY
                for i in range(options.offset, options.offset + options.count):
                    option_id = self.option_cache.ranked_options[i].option_id
                    best_score = max(best_score, self.option_cache.options[option_id].estimate)
                self.suffix_scores[start] = max(
                    self.suffix_scores[start], best_score + self.suffix_scores[start + length]
                )
                for rest_length in range(row_size - length):
                    # The row of `start + length` begins `length * row_size` cells later.
                    row[length + rest_length] = max(
                        row[length + rest_length], best_score + row[length * row_size + rest_length]
                    )
        return 0

    cdef float get_future_score(self, Coverage coverage) noexcept nogil:
        """Return the estimated score of translating the words that `coverage` does not cover."""
        cdef uint64_t bits = coverage.bits
        cdef size_t position = coverage.first_gap
        cdef float score = 0
        cdef int gap_length, covered_length
        while bits:
            gap_length = count_trailing_zeros(bits)
            score += self.gap_scores[position * (self.distortion_limit + 1) + gap_length]
            bits >>= gap_length
            position += gap_length
            covered_length = count_trailing_zeros(~bits)
            bits >>= covered_length
            position += covered_length
        return score + self.suffix_scores[position]

    cdef bint is_span_allowed(self, Coverage coverage, int32_t start, int32_t stop) noexcept nogil:
        """Return whether walls and zones permit translating [start, stop) after `coverage`."""
        cdef int32_t zone_start, zone_stop, position, zone_gap, uncovered_count
        cdef int32_t first_gap = coverage.first_gap
        cdef size_t zone_index
        if start == first_gap:
            if not coverage.bits:
                return True
        elif self.next_walls[first_gap] < stop - 1:
            return False
        for zone_index in range(self.sentence.zones.size()):
            zone_start = self.sentence.zones[zone_index].first
            zone_stop = self.sentence.zones[zone_index].second
            if zone_stop <= first_gap or zone_start > first_gap + 2 * MAX_WINDOW_WORDS:
                continue
            zone_gap = zone_stop  # the zone's first uncovered word
            uncovered_count = 0
            for position in range(max(zone_start, first_gap), zone_stop):
                if not is_covered(coverage, position):
                    zone_gap = min(zone_gap, position)
                    uncovered_count += 1
            if stop <= zone_start or start >= zone_stop:
                if 0 < uncovered_count < zone_stop - zone_start:
                    return False  # a partially covered zone must be completed first
            elif start != first_gap and zone_stop - 1 - first_gap >= self.distortion_limit:
                return False  # after the zone, `first_gap` would exceed the distortion limit
            elif zone_start < start and zone_stop < stop:
                if zone_stop - start < uncovered_count:
                    return False  # the span exits the zone without completing it
            elif zone_start < start and zone_gap < start:
                for position in range(zone_gap, stop - 1):
                    if self.wall_zones[position] == <int32_t>zone_index:
                        return False
        return True
