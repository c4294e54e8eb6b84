"""The decoder's language models as one weighted automaton, with integer states and words.

Search queries a small set of transitions repeatedly, so transitions are memoized in a table that
fits the CPU cache.
"""

cimport cython
from libc.math cimport M_LN10
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset
from libcpp.vector cimport vector

from hybridmt._native.common cimport HASH_MULTIPLIER, hash_bytes, word_t
from hybridmt._native.language_model cimport NgramScorer, NgramState
from hybridmt._native.strings cimport StringInterner

cdef enum:
    INITIAL_SLOT_COUNT = 1024


cdef inline StateSlot* find_slot(vector[StateSlot]& slots, uint64_t key) noexcept nogil:
    """Return the item of `slots` with `key`, or the empty one where it would be inserted."""
    cdef size_t mask = slots.size() - 1
    cdef size_t index = (key >> 32) & mask
    while slots[index].key and slots[index].key != key:
        index = (index + 1) & mask
    return &slots[index]


cdef int double_slots(vector[StateSlot]& slots) except -1 nogil:
    """Rehash `slots` into twice as many."""
    cdef vector[StateSlot] new_slots
    cdef StateSlot slot
    new_slots.resize(2 * slots.size())
    for slot in slots:
        if slot.key:
            find_slot(new_slots, slot.key)[0] = slot
    slots.swap(new_slots)
    return 0


@cython.final
cdef class LanguageModelAutomaton:
    """The log-linear combination of `scorers`. `weights` apply to natural log probabilities."""

    def __cinit__(self, scorers, weights):
        cdef NgramScorer scorer
        self.scorer_objects = tuple(scorers)
        for scorer, weight in zip(self.scorer_objects, weights, strict=True):
            self.scorers.push_back(<void*>scorer)
            self.weights.push_back(weight * M_LN10)
        self.vocabulary = StringInterner()
        self.state_slots.resize(INITIAL_SLOT_COUNT)
        self.transition_cache.resize(1 << TRANSITION_CACHE_BITS)
        self.state_buffer.resize(self.scorers.size())
        # The zero-filled buffer becomes EMPTY_STATE.
        self.intern_state()
        self.start_word = self.intern_word(b"<s>", 3)
        self.end_word = self.intern_word(b"</s>", 4)
        self.start_state = get_transition(self, EMPTY_STATE, self.start_word).next_state

    cdef word_t intern_word(self, const char* text, size_t size) except -1 nogil:
        """Return the automaton's id for the word of `size` bytes at `text`, adding it if new."""
        cdef word_t next_id = self.vocabulary.get_count()
        cdef word_t word = self.vocabulary.intern_string(text, size)
        cdef size_t model
        if word == next_id:
            for model in range(self.scorers.size()):
                self.model_word_ids.push_back(
                    (<NgramScorer>self.scorers[model]).get_word_id(text, size)
                )
        return word

    cdef int32_t intern_state(self) except -1 nogil:
        """Return the id of the state in `state_buffer`, adding it if new."""
        cdef size_t model, model_count = self.scorers.size()
        cdef uint64_t key = 0
        for model in range(model_count):
            # The backoffs follow from the words.
            key = key * HASH_MULTIPLIER + hash_bytes(
                <const char*>self.state_buffer[model].words,
                self.state_buffer[model].length * sizeof(word_t),
            )
        key |= 1
        cdef StateSlot* slot = find_slot(self.state_slots, key)
        if slot.key:
            return slot.state
        slot[0] = StateSlot(key, self.state_count)
        self.state_count += 1
        for model in range(model_count):
            self.model_states.push_back(self.state_buffer[model])
        if 2 * <size_t>self.state_count > self.state_slots.size():
            double_slots(self.state_slots)
        return self.state_count - 1

    cdef void prefetch_transition(self, int32_t state, word_t word) noexcept nogil:
        """Start loading what the models read for `state` and `word`, unless that is cached."""
        cdef uint64_t key = get_transition_key(state, word)
        cdef size_t model, model_count = self.scorers.size()
        if get_cache_entry(self, key).key == key:
            return
        for model in range(model_count):
            (<NgramScorer>self.scorers[model]).prefetch_word(
                &self.model_states[state * model_count + model],
                self.model_word_ids[word * model_count + model],
            )

    cdef int compute_transition(self, Transition* transition) except -1 nogil:
        """Compute the score and the next state of `transition` from its key."""
        cdef size_t model, model_count = self.scorers.size()
        cdef size_t word = <uint32_t>transition.key, state = (transition.key >> 32) - 1
        transition.score = 0
        for model in range(model_count):
            transition.score += self.weights[model] * (<NgramScorer>self.scorers[model]).score_word(
                &self.model_states[state * model_count + model],
                self.model_word_ids[word * model_count + model], &self.state_buffer[model],
            )
        transition.next_state = self.intern_state()
        return 0

    cdef float score_phrase(self, vector[word_t]& words, float min_score) except? 1 nogil:
        """Return the weighted score of `words` without context.

        Returns the partial score as soon as that is below `min_score`. The transition cache is
        bypassed: a frequent word can have 100,000 translations, which would evict its entries.
        """
        cdef size_t model, model_count = self.scorers.size()
        cdef NgramState state, next_state
        cdef float score = 0
        cdef word_t word
        for model in range(model_count):
            memset(&next_state, 0, sizeof(NgramState))
            for word in words:
                if score < min_score:
                    return score
                state = next_state
                score += self.weights[model] * (<NgramScorer>self.scorers[model]).score_word(
                    &state, self.model_word_ids[word * model_count + model], &next_state
                )
        return score

    cdef double score_sentence(
        self, size_t model, vector[word_t]& words, bint score_end
    ) except? 1 nogil:
        """Return the unweighted natural log probability of `words` after <s>, under `model`.

        </s> is scored only if `score_end` is true.
        """
        cdef size_t i, model_count = self.scorers.size()
        cdef NgramState state, next_state
        cdef double log10_probability = 0
        cdef word_t word
        memset(&state, 0, sizeof(NgramState))
        (<NgramScorer>self.scorers[model]).score_word(
            &state, self.model_word_ids[self.start_word * model_count + model], &next_state
        )
        for i in range(words.size() + score_end):
            word = self.end_word
            if i < words.size():
                word = words[i]
            state = next_state
            log10_probability += (<NgramScorer>self.scorers[model]).score_word(
                &state, self.model_word_ids[word * model_count + model], &next_state
            )
        return log10_probability * M_LN10
