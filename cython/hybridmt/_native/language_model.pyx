"""N-gram scoring without the GIL, and KenLM's probing hash tables (Heafield 2011).

In those tables, the key of an n-gram hashes its words from last to first. The sign bit of its
probability is set if no longer n-gram ends with it, and its backoff is -0.0 if no longer n-gram
starts with it. All scores in this module are log10.
"""

cimport cython
from libc.math cimport copysignf, fabsf, signbit
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset

from hybridmt._native.common cimport hash_bytes, prefetch, word_t
from hybridmt._native.fields cimport ByteRange
from hybridmt._native.strings cimport StringInterner

cdef enum:
    UNKNOWN_WORD_ID = 0
    KEY_BYTES = 8
    PREFETCH_DISTANCE = 8  # in n-grams


cdef class NgramScorer:
    """The abstract interface through which the decoder queries a language model."""

    cdef word_t get_word_id(self, const char* text, size_t size) except -1 nogil:
        """Return the model's id for the word of `size` bytes at `text`."""
        raise NotImplementedError

    cdef float score_word(
        self, const NgramState* state, word_t word, NgramState* next_state
    ) except? 1 nogil:
        """Return log10 p(`word` | `state`), and store the resulting state in `next_state`."""
        raise NotImplementedError

    cdef void prefetch_word(self, const NgramState* state, word_t word) noexcept nogil:
        """Start loading the memory that `score_word` reads for `state` and `word`."""

    def score_words(self, words):
        """Return the log10 probability of each of `words` given the words before it.

        The initial context is empty; <s> is not added.
        """
        cdef NgramState state, next_state
        cdef bytes encoded
        cdef word_t word_id
        memset(&state, 0, sizeof(NgramState))
        scores = []
        for word in words:
            encoded = word.encode()
            word_id = self.get_word_id(encoded, len(encoded))
            scores.append(self.score_word(&state, word_id, &next_state))
            state = next_state
        return scores


@cython.final
cdef class CallbackScorer(NgramScorer):
    """A language model of `order` that is implemented by a Python function.

    `score_function` takes a list of words. It returns the log10 probability of the last word, and
    the length of the longest matching n-gram.
    """

    cdef object score_function
    cdef dict word_ids
    cdef list words

    def __cinit__(self, score_function, int order):
        if not 1 <= order <= MAX_ORDER:
            raise ValueError(f"order must be from 1 to {<int>MAX_ORDER}, got {order}")
        self.score_function = score_function
        self.order = order
        self.word_ids = {}
        self.words = []

    cdef word_t get_word_id(self, const char* text, size_t size) except -1 nogil:
        with gil:
            word = text[:size].decode()
            if word not in self.word_ids:
                self.word_ids[word] = len(self.words)
                self.words.append(word)
            return self.word_ids[word]

    cdef float score_word(
        self, const NgramState* state, word_t word, NgramState* next_state
    ) except? 1 nogil:
        cdef float score
        cdef int i, match_length
        with gil:
            context = [self.words[state.words[i]] for i in range(state.length - 1, -1, -1)]
            score, match_length = self.score_function([*context, self.words[word]])
        memset(next_state, 0, sizeof(NgramState))
        next_state.length = min(match_length, state.length + 1, self.order - 1)
        copy_context_words(state, word, next_state)
        return score


@cython.final
cdef class OovScorer(NgramScorer):
    """A unigram model that scores a word 0 if `is_known(word)`, and otherwise `oov_score`."""

    cdef object is_known
    cdef float oov_score

    def __cinit__(self, is_known, float oov_score):
        self.is_known = is_known
        self.oov_score = oov_score
        self.order = 1

    cdef word_t get_word_id(self, const char* text, size_t size) except -1 nogil:
        with gil:
            return 1 if self.is_known(text[:size].decode()) else UNKNOWN_WORD_ID

    cdef float score_word(
        self, const NgramState* state, word_t word, NgramState* next_state
    ) except? 1 nogil:
        memset(next_state, 0, sizeof(NgramState))
        return self.oov_score if word == UNKNOWN_WORD_ID else 0


cdef inline void copy_context_words(
    const NgramState* state, word_t word, NgramState* next_state
) noexcept nogil:
    """Fill `next_state`, whose length is set, with `word` followed by the words of `state`."""
    cdef int i
    for i in range(next_state.length):
        next_state.words[i] = state.words[i - 1] if i else word


cdef inline uint64_t extend_key(uint64_t key, word_t previous_word) noexcept nogil:
    """Return the key of an n-gram extended to the left. KenLM's format fixes the multipliers."""
    cdef uint64_t word_hash = <uint64_t>(previous_word + 1) * 17894857484156487943ULL
    return (key * 8978948897894561157ULL) ^ word_hash


cdef inline uint64_t hash_ngram(const word_t* words, int n) noexcept nogil:
    """Return the key of the `n`-gram `words`."""
    cdef uint64_t key = words[n - 1]
    cdef int i
    for i in range(n - 2, -1, -1):
        key = extend_key(key, words[i])
    return key


cdef inline uint8_t* probe_table(
    const ProbingTable* table, uint64_t key, bint insert_missing
) noexcept nogil:
    """Return a pointer to the value of `key`.

    A missing key is inserted if `insert_missing` is true and `table` is not full; otherwise the
    result is NULL.
    """
    cdef uint64_t stored_key = 0, index = key % table.bucket_count
    cdef uint8_t* bucket
    for _ in range(table.bucket_count):
        bucket = table.buckets + index * table.bucket_size
        memcpy(&stored_key, bucket, KEY_BYTES)
        if stored_key == key:
            return bucket + KEY_BYTES
        if stored_key == 0:
            if not insert_missing:
                break
            memcpy(bucket, &key, KEY_BYTES)
            return bucket + KEY_BYTES
        index = index + 1 if index + 1 < table.bucket_count else 0
    return NULL


cdef inline void prefetch_bucket(
    const ProbingTable* table, const word_t* words, int n
) noexcept nogil:
    prefetch(table.buckets + hash_ngram(words, n) % table.bucket_count * table.bucket_size)


cdef NgramWeights* insert_ngram(
    const ProbingTable* table, const word_t* words, int n
) except NULL nogil:
    """Insert the `n`-gram `words` if it is missing, and return a pointer to its weights."""
    cdef uint8_t* value = probe_table(table, hash_ngram(words, n), True)
    if not value:
        with gil:
            raise OverflowError("a probing table is full; allocate more buckets")
    return <NgramWeights*>value


cdef inline bint is_context(float backoff) noexcept nogil:
    """Return whether a longer n-gram starts with the n-gram that has this `backoff`."""
    return backoff != 0 or not signbit(backoff)


cdef inline void mark_as_context(NgramWeights* weights) noexcept nogil:
    """Record that a longer n-gram starts with this one, by changing a backoff of -0.0 to +0.0."""
    if weights.backoff == 0:
        weights.backoff = 0


cdef inline void mark_as_suffix(NgramWeights* weights) noexcept nogil:
    """Record that a longer n-gram ends with this one, by clearing the probability's sign bit."""
    weights.probability = fabsf(weights.probability)


@cython.final
cdef class ProbingScorer(NgramScorer):
    """Reads and builds, in place, the KenLM probing model in `memory`.

    `sections` holds (byte offset, entry count) for the vocabulary and then for each order.
    """

    def __cinit__(self, const uint8_t[::1] memory, sections):
        cdef int n
        self.order = len(sections) - 1
        if not 2 <= self.order <= MAX_ORDER:
            raise ValueError(f"the order must be from 2 to {<int>MAX_ORDER}, got {self.order}")
        self.memory = memory
        for n, (offset, entry_count) in enumerate(sections):
            if n == 0:
                entry_size = KEY_BYTES + sizeof(word_t)
            elif n == 1:
                entry_size = sizeof(NgramWeights)
            elif n == self.order:
                entry_size = KEY_BYTES + sizeof(float)
            else:
                entry_size = KEY_BYTES + sizeof(NgramWeights)
            if offset < 0 or entry_count < 1 or offset + entry_count * entry_size > memory.shape[0]:
                raise ValueError(
                    f"sections[{n}] = ({offset}, {entry_count}) is empty or out of range for"
                    f" {memory.shape[0]} bytes of memory"
                )
            self.tables[n] = ProbingTable(
                <uint8_t*>&memory[<size_t>offset], entry_count, entry_size
            )
        self.vocabulary = self.tables[0]
        self.unigrams = <NgramWeights*>self.tables[1].buckets
        self.word_count = self.tables[1].bucket_count

    def add_words(self, StringInterner vocabulary not None):
        """Insert `vocabulary` into the model, whose memory must be writable and zero-filled.

        Word 0 is <unk>, which is not stored.
        """
        cdef uint64_t capacity = min(<uint64_t>self.word_count, self.vocabulary.bucket_count)
        if <uint64_t>vocabulary.get_count() >= capacity:
            raise ValueError(
                f"vocabulary has {vocabulary.get_count()} words, which exceeds the capacity of the"
                " vocabulary or unigram section"
            )
        cdef word_t word_id
        cdef ByteRange word
        cdef uint64_t key
        for word_id in range(1, vocabulary.get_count()):
            word = vocabulary.get_string(word_id)
            key = hash_bytes(word.start, word.stop - word.start)
            memcpy(probe_table(&self.vocabulary, key, True), &word_id, sizeof(word_t))

    def add_ngrams(
        self, const word_t[:, ::1] ngrams, const float[::1] probabilities, const float[::1] backoffs
    ):
        """Insert the rows of `ngrams` with their log10 `probabilities` and `backoffs`.

        Call it once per order, in ascending order. Raises OverflowError if a table becomes full.
        """
        cdef int k, n = ngrams.shape[1]
        if not ngrams.shape[0] == probabilities.shape[0] == backoffs.shape[0]:
            raise ValueError(
                "ngrams, probabilities and backoffs must have equal lengths, got"
                f" {ngrams.shape[0]}, {probabilities.shape[0]} and {backoffs.shape[0]}"
            )
        if not 1 <= n <= self.order:
            raise ValueError(f"ngrams must have 1 to {self.order} columns, got {n}")
        cdef NgramWeights* weights
        cdef const word_t* upcoming_ngram
        cdef Py_ssize_t i
        with nogil:
            for i in range(ngrams.shape[0]):
                for k in range(n):
                    if not 0 <= ngrams[i, k] < self.word_count:
                        raise ValueError(
                            f"word id {ngrams[i, k]} in ngrams is out of range for the vocabulary"
                        )
                if n == 1:
                    weights = &self.unigrams[ngrams[i, 0]]
                else:
                    if i + PREFETCH_DISTANCE < ngrams.shape[0]:
                        upcoming_ngram = &ngrams[i + PREFETCH_DISTANCE, 0]
                        prefetch_bucket(&self.tables[n], upcoming_ngram, n)
                        prefetch_bucket(&self.tables[n - 1], upcoming_ngram, n - 1)
                        prefetch_bucket(&self.tables[n - 1], upcoming_ngram + 1, n - 1)
                    mark_as_suffix(self.get_or_insert_weights(&ngrams[i, 1], n - 1))
                    mark_as_context(self.get_or_insert_weights(&ngrams[i, 0], n - 1))
                    weights = insert_ngram(&self.tables[n], &ngrams[i, 0], n)
                weights.probability = copysignf(probabilities[i], -1)
                if n < self.order:
                    weights.backoff = backoffs[i] if backoffs[i] else -0.0

    cdef NgramWeights* get_or_insert_weights(self, const word_t* words, int n) except NULL nogil:
        """Return a pointer to the weights of the `n`-gram `words`.

        Pruning can remove an n-gram that a longer one requires. Such an n-gram is inserted with
        the probability that backing off would assign to it.
        """
        if n == 1:
            return &self.unigrams[words[0]]
        cdef NgramWeights* weights = <NgramWeights*>probe_table(
            &self.tables[n], hash_ngram(words, n), False
        )
        if weights:
            return weights
        cdef NgramWeights* suffix = self.get_or_insert_weights(words + 1, n - 1)
        cdef NgramWeights* context = self.get_or_insert_weights(words, n - 1)
        mark_as_suffix(suffix)
        mark_as_context(context)
        weights = insert_ngram(&self.tables[n], words, n)
        weights[0] = NgramWeights(copysignf(context.backoff - suffix.probability, -1), -0.0)
        return weights

    cdef word_t get_word_id(self, const char* text, size_t size) except -1 nogil:
        cdef word_t* word_id = <word_t*>probe_table(&self.vocabulary, hash_bytes(text, size), False)
        if word_id and 0 <= word_id[0] < self.word_count:
            return word_id[0]
        return UNKNOWN_WORD_ID

    cdef float score_word(
        self, const NgramState* state, word_t word, NgramState* next_state
    ) except? 1 nogil:
        cdef const NgramWeights* weights = &self.unigrams[word]
        cdef const NgramWeights* longer_match
        cdef uint64_t key = word
        cdef int i, match_length = 1
        cdef float score
        self.prefetch_word(state, word)  # the cache misses of all orders then overlap
        memset(next_state, 0, sizeof(NgramState))
        while True:
            if match_length < self.order and is_context(weights.backoff):
                next_state.length = match_length
                next_state.backoffs[match_length - 1] = weights.backoff
            if match_length > state.length or signbit(weights.probability):
                break
            key = extend_key(key, state.words[match_length - 1])
            longer_match = <NgramWeights*>probe_table(&self.tables[match_length + 1], key, False)
            if not longer_match:
                break
            weights = longer_match
            match_length += 1
        score = -fabsf(weights.probability)
        for i in range(match_length - 1, state.length):
            score += state.backoffs[i]
        copy_context_words(state, word, next_state)
        return score

    cdef void prefetch_word(self, const NgramState* state, word_t word) noexcept nogil:
        cdef const ProbingTable* table
        cdef uint64_t key = word
        cdef int i
        prefetch(&self.unigrams[word])
        for i in range(state.length):
            key = extend_key(key, state.words[i])
            table = &self.tables[i + 2]
            prefetch(table.buckets + key % table.bucket_count * table.bucket_size)
