"""Word alignment by collapsed Gibbs sampling (Östling and Tiedemann 2016), in both directions.

The model is an HMM with a sparse Dirichlet prior on its lexicon, and a fertility distribution for
each word. Two things depart from the paper. Each direction prefers the links of the other (after
Liang, Taskar and Klein 2006). And the counts change only between batches of sentence pairs, so
that threads can share a batch without affecting the result.

Side 0 is the source and side 1 the target. Each token has one link: a position in the other
side's sentence, UNALIGNED, or UNSAMPLED before its first batch.
"""

cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from hybridmt._native.common cimport (
    BOUNDARY, HASH_MULTIPLIER, check_corpus, copy_to_array, prefetch, word_t
)

cdef enum:
    UNALIGNED = -1
    UNSAMPLED = -2
    MAX_LENGTH = 1000
    ZERO_JUMP = MAX_LENGTH + 1  # the index of the jump width 0
    JUMP_COUNT = 2 * ZERO_JUMP + 1
    MAX_FERTILITY = 7  # higher fertilities are counted as this one
    MIN_ROW_SLOTS = 4

MAX_SENTENCE_TOKENS = MAX_LENGTH

cdef double JUMP_PRIOR = 0.5
cdef float FERTILITY_PRIOR = 2
cdef float EXCESS_FERTILITY_RATIO = 0.01  # for a link beyond MAX_FERTILITY
# Scales the lexical prior's total. Below 1, it lets a rare word take the links of a compound.
cdef float PRIOR_TOTAL_SCALE = 0.03

# `hybridmt.smt.align.SamplingPass` documents the fields.
cdef struct PassSettings:
    float lexical_prior
    float unaligned_weight
    float agreement_weight
    int sweep_count
    bint uses_jumps
    bint uses_fertility
    bint is_final

cdef struct Slot:
    word_t word  # BOUNDARY in an empty slot
    int32_t counts[2]  # of the links of each side


cdef inline uint32_t hash_word(word_t word) noexcept nogil:
    return (<uint64_t>word * HASH_MULTIPLIER) >> 32


cdef inline uint64_t mix_bits(uint64_t value) noexcept nogil:
    """Return the output of SplitMix64 (Steele, Lea and Flood 2014) for the state `value`."""
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL
    return value ^ (value >> 31)


cdef inline size_t get_fertility_index(word_t word, int fertility) noexcept nogil:
    return <size_t>word * (MAX_FERTILITY + 1) + min(fertility, MAX_FERTILITY)


# The link counts of one source word: a hash table of target words, with linear probing.
cdef cppclass CountRow:
    vector[Slot] slots  # the size is a power of two
    size_t used_count


cdef inline Slot* find_slot(CountRow* row, word_t word) noexcept nogil:
    """Return the slot of `row` that has `word`, or the empty slot in which to insert it."""
    cdef Slot* slots = row.slots.data()
    cdef size_t mask = row.slots.size() - 1, index = hash_word(word) & mask
    # One branch for both conditions, since a hit is about as likely as a miss.
    while min(<uint32_t>(slots[index].word ^ word), <uint32_t>slots[index].word):
        index = (index + 1) & mask
    return &slots[index]


cdef int rehash_row(CountRow* row) except -1 nogil:
    """Drop the entries of `row` whose counts are 0, and resize it for the others."""
    cdef vector[Slot] old_slots
    cdef Slot slot
    cdef size_t slot_count = MIN_ROW_SLOTS
    old_slots.swap(row.slots)
    row.used_count = 0
    for slot in old_slots:
        row.used_count += (slot.counts[0] | slot.counts[1]) != 0
    while slot_count < 3 * row.used_count:
        slot_count *= 2
    row.slots.resize(slot_count)
    for slot in old_slots:
        if slot.counts[0] or slot.counts[1]:
            find_slot(row, slot.word)[0] = slot
    return 0


cdef inline int add_count(CountRow* row, word_t word, int side, int increment) except -1 nogil:
    """Add `increment` to the count of links of `side` between the word of `row` and `word`."""
    cdef Slot* slot = find_slot(row, word)
    slot.counts[side] += increment
    if slot.word == BOUNDARY:
        slot.word = word
        row.used_count += 1
        if 2 * row.used_count > row.slots.size():
            rehash_row(row)
    return 0


cdef cppclass Side:
    # One language's tokens, their links, and all counts of those links except by word pair.
    const word_t* tokens
    vector[int32_t] starts  # per sentence, and one more: the position of its first token
    vector[int16_t] counted_links  # per token: the link that the counts include
    vector[int16_t] links  # per token: the latest sample
    vector[int32_t] link_totals  # per word of the other side
    vector[int32_t] fertility_counts  # per word of the other side and fertility
    vector[int32_t] unaligned_counts  # per word
    int64_t unaligned_total
    vector[int64_t] jump_counts  # per width
    vector[float] jump_probabilities
    vector[float] reversed_jump_probabilities

    int get_length(Py_ssize_t sentence) noexcept nogil:
        return starts[sentence + 1] - starts[sentence] - 1

    # Adds `increment` to the counts for the `counted_links` of `sentence`, which point to `other`.
    void count_links(Py_ssize_t sentence, Side* other, int increment) noexcept nogil:
        cdef const word_t* other_words = other.tokens + other.starts[sentence]
        cdef int i, link, previous_link = -1, other_length = other.get_length(sentence)
        cdef int fertilities[MAX_LENGTH]
        cdef int32_t position
        if counted_links[starts[sentence]] == UNSAMPLED:
            return
        for i in range(other_length):
            fertilities[i] = 0
        for position in range(starts[sentence], starts[sentence + 1] - 1):
            link = counted_links[position]
            if link == UNALIGNED:
                unaligned_counts[tokens[position]] += increment
                this.unaligned_total += increment
            else:
                fertilities[link] += 1
                jump_counts[ZERO_JUMP + link - previous_link] += increment
                previous_link = link
        jump_counts[ZERO_JUMP + other_length - previous_link] += increment
        for i in range(other_length):
            link_totals[other_words[i]] += increment * fertilities[i]
            fertility_counts[get_fertility_index(other_words[i], fertilities[i])] += increment

    void estimate_jump_probabilities() noexcept nogil:
        cdef double total = JUMP_COUNT * JUMP_PRIOR
        cdef int i
        for i in range(JUMP_COUNT):
            total += jump_counts[i]
        for i in range(JUMP_COUNT):
            jump_probabilities[i] = (jump_counts[i] + JUMP_PRIOR) / total
            reversed_jump_probabilities[JUMP_COUNT - 1 - i] = jump_probabilities[i]


cdef int initialize_side(
    Side* side, const word_t[::1] tokens, size_t vocabulary_size, size_t other_vocabulary_size
) except -1:
    """Set `side` to the corpus `tokens`, with no links and no counts."""
    cdef Py_ssize_t position
    side.tokens = &tokens[0]
    for position in range(tokens.shape[0]):
        if tokens[position] == BOUNDARY:
            side.starts.push_back(position + 1)
    side.counted_links.resize(tokens.shape[0], UNSAMPLED)
    side.links.resize(tokens.shape[0], UNSAMPLED)
    side.link_totals.resize(other_vocabulary_size)
    side.fertility_counts.resize(other_vocabulary_size * (MAX_FERTILITY + 1))
    side.unaligned_counts.resize(vocabulary_size)
    side.unaligned_total = 0
    side.jump_counts.resize(JUMP_COUNT)
    side.jump_probabilities.resize(JUMP_COUNT)
    side.reversed_jump_probabilities.resize(JUMP_COUNT)
    side.estimate_jump_probabilities()
    return 0


cdef cppclass SentenceState:
    # One side of the pair that a thread is sampling. A row has a value for each position of the
    # other side.
    const Side* side
    const word_t* words
    const int16_t* counted_links
    int16_t* links
    int length
    int distinct_count
    word_t distinct_words[MAX_LENGTH]
    int word_indices[MAX_LENGTH]  # per position: the index in `distinct_words`
    int fertilities[MAX_LENGTH]  # per position: how many of the other side's `links` end here
    int counted_fertilities[MAX_LENGTH]  # the same for `counted_links`
    float fertility_ratios[MAX_LENGTH]  # per position: p(fertility + 1) / p(fertility)
    vector[float] emissions  # per distinct word: a row of p(word | other word)
    vector[float] marginals  # per position: a row, and one more value for UNALIGNED

    void load_sentence(Side* corpus_side, Py_ssize_t sentence) noexcept nogil:
        cdef int32_t start = corpus_side.starts[sentence]
        cdef int i, index
        this.side = corpus_side
        this.words = corpus_side.tokens + start
        this.counted_links = &corpus_side.counted_links[start]
        this.links = &corpus_side.links[start]
        this.length = corpus_side.get_length(sentence)
        this.distinct_count = 0
        for i in range(length):
            distinct_words[distinct_count] = words[i]
            index = 0
            while distinct_words[index] != words[i]:
                index += 1
            word_indices[i] = index
            this.distinct_count += index == distinct_count
            counted_fertilities[i] = 0


cdef inline void update_fertility_ratio(
    SentenceState* state, int position, const int32_t* counts
) noexcept nogil:
    """Estimate the fertility ratio at `position` from `counts`, without that token's own count."""
    cdef int fertility = state.fertilities[position]
    if fertility >= MAX_FERTILITY:
        state.fertility_ratios[position] = EXCESS_FERTILITY_RATIO
        return
    cdef int counted_fertility = min(state.counted_fertilities[position], MAX_FERTILITY)
    if state.counted_links[0] == UNSAMPLED:
        counted_fertility = -1
    counts += get_fertility_index(state.words[position], fertility)
    state.fertility_ratios[position] = (
        (counts[1] - (counted_fertility == fertility + 1) + FERTILITY_PRIOR)
        / (counts[0] - (counted_fertility == fertility) + FERTILITY_PRIOR)
    )


cdef cppclass PairSampler:
    # A thread's working memory for sampling one sentence pair at a time.
    SentenceState states[2]
    vector[Slot] pair_counts  # per distinct source word and distinct target word
    PassSettings settings
    uint64_t random_state

    # Fills `pair_counts` with the counts in `rows`, minus those of the pair itself.
    int load_pair_counts(CountRow* rows) except -1 nogil:
        cdef SentenceState* source = &states[0]
        cdef SentenceState* target = &states[1]
        cdef int i, j, width = target.distinct_count
        cdef CountRow* row
        pair_counts.resize(source.distinct_count * width)
        for i in range(source.distinct_count):
            prefetch(&rows[source.distinct_words[i]])
        for i in range(source.distinct_count):
            row = &rows[source.distinct_words[i]]
            for j in range(width):
                prefetch(&row.slots[hash_word(target.distinct_words[j]) & (row.slots.size() - 1)])
        for i in range(source.distinct_count):
            row = &rows[source.distinct_words[i]]
            for j in range(width):
                pair_counts[i * width + j] = find_slot(row, target.distinct_words[j])[0]
        for i in range(source.length):
            j = source.counted_links[i]
            if j >= 0:
                pair_counts[source.word_indices[i] * width + target.word_indices[j]].counts[0] -= 1
                target.counted_fertilities[j] += 1
        for j in range(target.length):
            i = target.counted_links[j]
            if i >= 0:
                pair_counts[source.word_indices[i] * width + target.word_indices[j]].counts[1] -= 1
                source.counted_fertilities[i] += 1
        return 0

    # Computes the `emissions` of the side `side_index` from `pair_counts`.
    int compute_emissions(int side_index) except -1 nogil:
        cdef SentenceState* state = &states[side_index]
        cdef SentenceState* other = &states[1 - side_index]
        cdef int stride = 1 if side_index else other.distinct_count
        cdef int other_stride = state.distinct_count if side_index else 1
        cdef float inverse_total, prior = settings.lexical_prior
        cdef size_t vocabulary_size = state.side.unaligned_counts.size()
        cdef float prior_total = prior * (1 + PRIOR_TOTAL_SCALE * vocabulary_size)
        cdef const Slot* slots
        cdef int i, k
        state.emissions.resize(state.distinct_count * other.length)
        for i in range(other.length):
            inverse_total = 1 / (
                state.side.link_totals[other.words[i]] - other.counted_fertilities[i] + prior_total
            )
            slots = &pair_counts[other.word_indices[i] * other_stride]
            for k in range(state.distinct_count):
                state.emissions[k * other.length + i] = (
                    (slots[k * stride].counts[side_index] + prior) * inverse_total
                )
        return 0

    # Returns an index up to `last_index`, drawn in proportion to `weights`, and their `total`.
    int draw_index(const float* weights, int last_index, float* total) noexcept nogil:
        cdef float cumulative_weights[MAX_LENGTH + 1]
        cdef float threshold, cumulative_weight = 0
        cdef int i, index = 0
        for i in range(last_index + 1):
            cumulative_weight += weights[i]
            cumulative_weights[i] = cumulative_weight
        this.random_state += HASH_MULTIPLIER
        threshold = <int32_t>(mix_bits(random_state) >> 40) * cumulative_weight / (1 << 24)
        for i in range(last_index):
            index += cumulative_weights[i] <= threshold
        total[0] = cumulative_weight
        return index

    # Resamples each link of the side `side_index` once, given all other links.
    void sweep_links(int side_index, bint uses_jumps) noexcept nogil:
        cdef SentenceState* state = &states[side_index]
        cdef SentenceState* other = &states[1 - side_index]
        cdef const Side* side = state.side
        cdef const int32_t* fertility_counts = side.fertility_counts.const_data()
        cdef int16_t* links = state.links
        cdef bint uses_fertility = uses_jumps and settings.uses_fertility
        cdef int i, j, link, width = other.length, previous_link = -1, next_link = width
        cdef int next_links[MAX_LENGTH]
        cdef float weights[MAX_LENGTH + 1]  # a row, and one more value for UNALIGNED
        cdef const float* emissions
        cdef const float* jumps_in
        cdef const float* jumps_out
        cdef float* marginals
        cdef float total = 0, prior = settings.lexical_prior, agreement = settings.agreement_weight
        cdef float unaligned_scale = settings.unaligned_weight / (
            side.unaligned_total + prior * side.unaligned_counts.size()
        )
        for i in range(width):
            other.fertilities[i] = 0
            other.fertility_ratios[i] = 1
        for j in range(state.length - 1, -1, -1):
            next_links[j] = next_link
            if links[j] >= 0:
                next_link = links[j]
                other.fertilities[next_link] += 1
        if uses_fertility:
            for i in range(width):
                update_fertility_ratio(other, i, fertility_counts)
        for j in range(state.length):
            if uses_fertility and links[j] >= 0:
                other.fertilities[links[j]] -= 1
                update_fertility_ratio(other, links[j], fertility_counts)
            emissions = &state.emissions[state.word_indices[j] * width]
            for i in range(width):
                weights[i] = emissions[i] * (agreement if other.links[i] == j else <float>1)
            weights[width] = unaligned_scale * (
                side.unaligned_counts[state.words[j]] - (state.counted_links[j] == UNALIGNED)
                + prior
            )
            if uses_jumps:
                jumps_in = &side.jump_probabilities[ZERO_JUMP - previous_link]
                jumps_out = &side.reversed_jump_probabilities[ZERO_JUMP - next_links[j]]
                weights[width] *= jumps_in[next_links[j]]
                for i in range(width):
                    weights[i] *= jumps_in[i] * jumps_out[i] * other.fertility_ratios[i]
            link = draw_index(weights, width, &total)
            if settings.is_final:
                marginals = &state.marginals[j * (width + 1)]
                total = 1 / total
                for i in range(width + 1):
                    marginals[i] += weights[i] * total
            if link == width:
                links[j] = UNALIGNED
                continue
            links[j] = previous_link = link
            if uses_fertility:
                other.fertilities[link] += 1
                update_fertility_ratio(other, link, fertility_counts)

    # Sets each link of the side `side_index` to the one with the highest marginal probability.
    void select_best_links(int side_index) noexcept nogil:
        cdef SentenceState* state = &states[side_index]
        cdef int i, j, best_link, width = states[1 - side_index].length
        cdef const float* marginals
        for j in range(state.length):
            marginals = &state.marginals[j * (width + 1)]
            best_link = 0
            for i in range(1, width + 1):
                if marginals[i] > marginals[best_link]:
                    best_link = i
            state.links[j] = UNALIGNED if best_link == width else best_link

    # Resamples the links of the pair `sentence` of the two `sides`, given the counts in `rows`.
    int sample_pair(Side* sides, CountRow* rows, Py_ssize_t sentence) except -1 nogil:
        cdef int side, _
        for side in range(2):
            states[side].load_sentence(&sides[side], sentence)
        load_pair_counts(rows)
        for side in range(2):
            compute_emissions(side)
            if settings.is_final:
                states[side].marginals.clear()
                states[side].marginals.resize(states[side].length * (states[1 - side].length + 1))
            if settings.uses_jumps and states[side].links[0] == UNSAMPLED:
                sweep_links(side, False)
        for _ in range(settings.sweep_count):
            for side in range(2):
                sweep_links(side, settings.uses_jumps)
        if settings.is_final:
            for side in range(2):
                select_best_links(side)
        return 0


@cython.final
cdef class GibbsAligner:
    """The links between the corpora `source_tokens` and `target_tokens`, and their counts.

    `target_ids` has for each source word the target word with the same spelling, or a value below
    1. Each such pair starts with a count of one.

    A batch takes three steps: `sample_links`, `count_word_pairs` and `count_positions`. Calls
    within one step may run concurrently.
    """

    cdef vector[Side] sides
    cdef vector[CountRow] rows  # per source word
    cdef const word_t[::1] source_tokens, target_tokens

    def __cinit__(
        self, const word_t[::1] source_tokens, const word_t[::1] target_tokens,
        const word_t[::1] target_ids,
    ):
        cdef word_t word, source_size = check_corpus(source_tokens)
        cdef word_t target_size = check_corpus(target_tokens)
        cdef int side
        self.source_tokens = source_tokens
        self.target_tokens = target_tokens
        self.sides.resize(2)
        initialize_side(&self.sides[0], source_tokens, source_size, target_size)
        initialize_side(&self.sides[1], target_tokens, target_size, source_size)
        if self.sides[0].starts.size() != self.sides[1].starts.size():
            raise ValueError("source_tokens and target_tokens have different sentence counts")
        self.rows.resize(source_size)
        for word in range(source_size):
            rehash_row(&self.rows[word])
            if word < target_ids.shape[0] and target_ids[word] > BOUNDARY:
                for side in range(2):
                    add_count(&self.rows[word], target_ids[word], side, 1)

    cdef int check_sentences(self, const int64_t[::1] sentences) except -1 nogil:
        """Raise ValueError unless each of `sentences` is the index of an alignable pair."""
        cdef Py_ssize_t i
        cdef int side
        for i in range(sentences.shape[0]):
            if not 0 <= sentences[i] < <int64_t>self.sides[0].starts.size() - 1:
                raise ValueError(f"sentences[{i}] is {sentences[i]}, which is out of range")
            for side in range(2):
                if not 0 < self.sides[side].get_length(sentences[i]) <= MAX_LENGTH:
                    raise ValueError(f"sentence pair {sentences[i]} is empty or too long")
        return 0

    def sample_links(self, const int64_t[::1] sentences, PassSettings settings, uint64_t seed):
        """Resample the links of the pairs `sentences` with `settings`, without changing any count.

        A pair's random numbers depend only on its index and on `seed`.
        """
        cdef vector[PairSampler] samplers  # on the heap, since a sampler is large
        cdef Py_ssize_t i
        with nogil:
            self.check_sentences(sentences)
            samplers.resize(1)
            samplers[0].settings = settings
            for i in range(sentences.shape[0]):
                samplers[0].random_state = mix_bits(mix_bits(seed) + sentences[i])
                samplers[0].sample_pair(self.sides.data(), self.rows.data(), sentences[i])

    def count_word_pairs(self, const int64_t[::1] sentences, uint32_t shard, uint32_t shard_count):
        """Update the lexicon for the changed links of `sentences`.

        Updates only the source words in `shard`, one of `shard_count` disjoint sets.
        """
        cdef const word_t* words[2]
        cdef word_t word_pair[2]
        cdef const int16_t* links[2]  # counted, and sampled
        cdef Py_ssize_t i
        cdef int side, j, is_added, link
        cdef int32_t start
        with nogil:
            self.check_sentences(sentences)
            for i in range(sentences.shape[0]):
                for side in range(2):
                    words[side] = self.sides[side].tokens + self.sides[side].starts[sentences[i]]
                for side in range(2):
                    start = self.sides[side].starts[sentences[i]]
                    links[0] = &self.sides[side].counted_links[start]
                    links[1] = &self.sides[side].links[start]
                    for j in range(self.sides[side].get_length(sentences[i])):
                        if links[0][j] == links[1][j]:
                            continue
                        word_pair[side] = words[side][j]
                        for is_added in range(2):
                            link = links[is_added][j]
                            if link < 0:
                                continue
                            word_pair[1 - side] = words[1 - side][link]
                            if (<uint64_t>hash_word(word_pair[0]) * shard_count) >> 32 == shard:
                                add_count(
                                    &self.rows[word_pair[0]], word_pair[1], side, 2 * is_added - 1
                                )

    def count_positions(self, const int64_t[::1] sentences, bint is_target):
        """Update the jump, fertility and total counts for the links of one side of `sentences`."""
        cdef Side* side = &self.sides[is_target]
        cdef Side* other = &self.sides[not is_target]
        cdef Py_ssize_t i
        cdef int32_t position
        with nogil:
            self.check_sentences(sentences)
            for i in range(sentences.shape[0]):
                side.count_links(sentences[i], other, -1)
                for position in range(side.starts[sentences[i]], side.starts[sentences[i] + 1]):
                    side.counted_links[position] = side.links[position]
                side.count_links(sentences[i], other, 1)
            side.estimate_jump_probabilities()

    def get_alignment(self, bint is_target):
        """Return the links of the target tokens if `is_target`, or else of the source tokens.

        The result is the `offsets` and `links` of an alignment, as links.pyx describes them.
        """
        cdef Side* side = &self.sides[is_target]
        cdef vector[int64_t] offsets = [0]
        cdef vector[int32_t] links
        cdef vector[uint32_t] keys  # (target position << 16) | source position
        cdef size_t sentence
        cdef uint32_t key
        cdef int j, link
        with nogil:
            links.reserve(2 * side.links.size())
            for sentence in range(side.starts.size() - 1):
                keys.clear()
                for j in range(side.get_length(sentence)):
                    link = side.links[side.starts[sentence] + j]
                    if link >= 0:
                        keys.push_back(j << 16 | link if is_target else link << 16 | j)
                sort(keys.begin(), keys.end())
                for key in keys:
                    links.push_back(key & 0xffff)
                    links.push_back(key >> 16)
                offsets.push_back(links.size() // 2)
        return (
            copy_to_array(offsets.data(), offsets.size(), "int64"),
            copy_to_array(links.data(), links.size(), "int32").reshape(-1, 2),
        )
