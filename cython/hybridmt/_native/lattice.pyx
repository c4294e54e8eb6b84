"""The per-word steps of the `hybrid` network's input: draft annotation and the hint lattice.

`hybridmt.systems.encodings.hint_lattice` describes the lattice, and adds the terms to it.
"""

cimport cython
from libc.stdint cimport int32_t
from libcpp.vector cimport vector

# Each hint has a role label and a score label. A group of labels starts at its offset; the comments
# give its size. Trained networks depend on these values, so a change needs a new format version.
cpdef enum:
    EOS_LABEL = 0
    DRAFT_LABEL_OFFSET = 1  # 16: by phrase length, and whether the word starts it and is unaligned
    PLACEHOLDER_LABEL_OFFSET = 17  # 24: by origin class, and whether the draft contains the term
    CANDIDATE_LABEL_OFFSET = 41  # 3: by rank
    LM_LABEL_OFFSET = 44  # 20: by n-gram order and log probability
    CONFIDENCE_LABEL_OFFSET = 64  # 25: by probability and table count
    ALTERNATIVE_LABEL_OFFSET = 89  # 3: by rank

cdef enum:
    MAX_LABELED_PHRASE_TOKENS = 4
    LABELS_PER_PHRASE_LENGTH = 4
    MAX_LABELED_NGRAM_ORDER = 5
    LM_SCORE_BIN_COUNT = 4
    TABLE_COUNT_BIN_COUNT = 5

    MAX_WORD_CHARACTERS = 64
    LONG_WORD_PREFIX_CHARACTERS = 16  # a longer source word is reduced to a prefix and a suffix
    LONG_WORD_SUFFIX_CHARACTERS = MAX_WORD_CHARACTERS - LONG_WORD_PREFIX_CHARACTERS
    MAX_SOURCE_WORD_SUBWORDS = 10
    MAX_COPIED_WORD_SUBWORDS = 3
    MAX_PATH_SUBWORDS = 16
    WORD_COVERAGE_REWARD = 4
    NEW_WORD_COVERAGE_REWARD = 12  # for a word that a near match lacks

    NO_INDEX = -1

# The fields of `hybridmt.nmt.dataset.Hint`.
cdef struct Hint:
    int32_t token_id
    int32_t previous_index
    int32_t source_index
    int32_t role_label
    int32_t score_label
    int32_t coverage_reward


cpdef int get_confidence_label(double probability, double table_count) noexcept:
    """Return the score label of a translation with `probability`, of a phrase's `table_count`."""
    cdef int probability_bin = 0, count_bin = 0
    cdef double edge
    for edge in (0.15, 0.35, 0.6, 0.9):
        probability_bin += probability >= edge
    for edge in (1.0, 2.0, 4.0, 10.0):
        count_bin += table_count >= edge
    return CONFIDENCE_LABEL_OFFSET + TABLE_COUNT_BIN_COUNT * probability_bin + count_bin


cdef int get_lm_label(int ngram_order, double lm_score) noexcept:
    """Return the score label of a draft word with `ngram_order` and the natural log `lm_score`."""
    cdef int score_bin = 0, order_bin = min(ngram_order, MAX_LABELED_NGRAM_ORDER) - 1
    cdef double edge
    for edge in (-7.0, -3.5, -1.0):
        score_bin += lm_score >= edge
    return LM_LABEL_OFFSET + LM_SCORE_BIN_COUNT * order_bin + score_bin


# A batch has tens of thousands of these, and they cannot be part of a reference cycle.
@cython.final
@cython.no_gc
cdef class DraftWord:
    """One `word` of an SMT draft; the stub describes the attributes."""

    cdef readonly str word
    cdef readonly int source_start, source_stop, source_position, ngram_order
    cdef readonly double lm_score
    cdef readonly tuple alternatives

    def __init__(
        self, str word not None, source_span, int source_position, int ngram_order, double lm_score,
        tuple alternatives=None,
    ):
        self.word = word
        self.source_start, self.source_stop = source_span
        self.source_position = source_position
        self.ngram_order = ngram_order
        self.lm_score = lm_score
        self.alternatives = alternatives

    @property
    def source_span(self):
        return self.source_start, self.source_stop


cdef tuple select_alternatives(options, set drafted_words, Py_ssize_t max_count):
    """Return the first `max_count` of `options` whose phrase has a word outside `drafted_words`."""
    cdef tuple selected = ()
    for option in options:
        if len(selected) == max_count:
            break
        for word in option[0]:
            if word not in drafted_words:
                selected += (option,)
                break
    return selected


@cython.boundscheck(True)
def annotate_words(source, derivation, lm_scores, find_alternatives, int alternative_count):
    """Return a `DraftWord` for each word of `derivation`, a translation of the words `source`.

    `lm_scores` has each word's n-gram order and score. `find_alternatives` returns the (phrase,
    probability) translations of a source word, of which `alternative_count` are kept at most.
    """
    cdef list words = derivation.words, links = derivation.links, draft = []
    cdef set drafted_words = set(words)
    cdef Py_ssize_t start, stop, index
    cdef DraftWord draft_word
    for source_span, (start, stop), _ in derivation.phrase_rows:
        for index in range(start, stop):
            draft_word = DraftWord.__new__(DraftWord)
            draft_word.word = words[index]
            draft_word.source_start, draft_word.source_stop = source_span
            draft_word.source_position = NO_INDEX
            draft_word.ngram_order, draft_word.lm_score = lm_scores[index]
            draft.append(draft_word)
    for source_position, index in links:
        (<DraftWord>draft[index]).source_position = source_position
    # A source word's alternatives go to the first target word that it is linked to.
    cdef dict first_links = dict(reversed(links))
    for source_position, index in first_links.items():
        options = find_alternatives(source[source_position])
        if options:
            draft_word = draft[index]
            draft_word.alternatives = select_alternatives(options, drafted_words, alternative_count)
    return draft


@cython.final
cdef class LatticeBuilder:
    """Builds one sentence's source ids, and then its lattice from left to right.

    `subword_encoder` has the methods of a `SubwordEncoder`. A position is the index of a source
    word, and a node is the index of a hint.
    """

    cdef object encode_source_word, encode_target_word
    cdef readonly list token_ids
    cdef vector[int32_t] word_starts  # per position: the index of its first item of `token_ids`
    cdef vector[int32_t] position_nodes  # per position: the last node that translates it
    cdef vector[Hint] hints
    cdef public int32_t main_path_end

    def __cinit__(self, subword_encoder):
        self.encode_source_word = subword_encoder.encode_source_word
        self.encode_target_word = subword_encoder.encode_target_word
        self.token_ids = []
        self.main_path_end = NO_INDEX

    def add_source_words(self, words, dict placeholder_ids not None, copied_positions):
        """Append the subword ids of `words` to `token_ids`.

        An item of `placeholder_ids` precedes the word at its position. A word with too many
        subwords is reduced to its first subword and its last ones; the limit is lower at
        `copied_positions`.
        """
        cdef Py_ssize_t max_subwords
        cdef tuple subword_ids
        cdef str word
        for position, word in enumerate(words):
            self.word_starts.push_back(len(self.token_ids))
            max_subwords = MAX_SOURCE_WORD_SUBWORDS
            if position in placeholder_ids:
                self.token_ids.append(placeholder_ids[position])
                if position in copied_positions:
                    max_subwords = MAX_COPIED_WORD_SUBWORDS
            if len(word) > MAX_WORD_CHARACTERS:
                suffix = word[len(word) - LONG_WORD_SUFFIX_CHARACTERS:]
                word = word[:LONG_WORD_PREFIX_CHARACTERS] + suffix
            subword_ids = self.encode_source_word(word)
            if len(subword_ids) > max_subwords:
                subword_ids = subword_ids[:1] + subword_ids[len(subword_ids) + 1 - max_subwords:]
            self.token_ids.extend(subword_ids)
        self.position_nodes.resize(self.word_starts.size(), NO_INDEX)

    cpdef int32_t add_path(
        self, token_ids, size_t position, int role_label, int score_label, int reward
    ) except -2:
        """Add a path that branches off the end of the main path, and return its last node.

        It has the first of `token_ids`, which translate the word at `position`.
        """
        cdef Hint hint = Hint(
            0, self.main_path_end, self.word_starts.at(position), role_label, score_label, reward
        )
        cdef size_t max_hint_count = self.hints.size() + MAX_PATH_SUBWORDS
        for hint.token_id in token_ids:
            if self.hints.size() == max_hint_count:
                break
            self.hints.push_back(hint)
            hint.previous_index = self.hints.size() - 1
        return hint.previous_index

    cpdef int extend_main_path(self, int32_t node, size_t start, size_t stop) except -1:
        """End the main path at `node`, which translates the positions [start, stop)."""
        cdef size_t position
        if stop > self.position_nodes.size():
            raise IndexError(f"stop={stop} exceeds the {self.position_nodes.size()} source words")
        self.main_path_end = node
        for position in range(start, stop):
            self.position_nodes[position] = node
        return 0

    def list_position_nodes(self):
        """Return, for each position, the last node of the path that translates it, or -1."""
        return self.position_nodes

    @cython.boundscheck(True)
    def add_draft_words(self, list draft not None, Py_ssize_t start, Py_ssize_t stop, list mask):
        """Extend the main path by the words [start, stop) of `draft` whose `mask` item is true."""
        cdef DraftWord word, previous
        cdef bint starts_phrase
        cdef Py_ssize_t index
        for index in range(start, stop):
            if not mask[index]:
                continue
            word = <DraftWord?>draft[index]
            starts_phrase = True
            if index:
                previous = <DraftWord?>draft[index - 1]
                starts_phrase = previous.source_start != word.source_start
            self.add_draft_word(word, starts_phrase)

    def add_stored_word(self, str word not None, int start, bint is_aligned, bint starts_phrase):
        """Extend the main path by `word`, labeled as the most reliable word of a draft.

        It belongs to the position `start`, which it translates if it `is_aligned`. `starts_phrase`
        tells whether it is the first word of a target phrase.
        """
        span = start, start + MAX_LABELED_PHRASE_TOKENS
        position = start if is_aligned else NO_INDEX
        draft_word = DraftWord(word, span, position, MAX_LABELED_NGRAM_ORDER, 0)
        self.add_draft_word(draft_word, starts_phrase)

    cdef int add_draft_word(self, DraftWord word, bint starts_phrase) except -1:
        """Add the alternatives of `word`, and extend the main path by the word itself."""
        cdef bint is_unaligned = word.source_position == NO_INDEX
        cdef size_t position = word.source_start if is_unaligned else word.source_position
        cdef int rank, reward = 0 if word.alternatives is None else WORD_COVERAGE_REWARD
        cdef tuple token_ids
        for rank, (phrase, probability) in enumerate(word.alternatives or ()):
            token_ids = ()
            for text in phrase:
                token_ids += self.encode_target_word(text)
            self.add_path(
                token_ids, position, ALTERNATIVE_LABEL_OFFSET + rank,
                get_confidence_label(probability, 0), reward,
            )
        cdef int length = min(word.source_stop - word.source_start, MAX_LABELED_PHRASE_TOKENS)
        cdef int role_label = DRAFT_LABEL_OFFSET + LABELS_PER_PHRASE_LENGTH * (length - 1)
        cdef int32_t node = self.add_path(
            self.encode_target_word(word.word[:MAX_WORD_CHARACTERS]), position,
            role_label + 2 * starts_phrase + is_unaligned,
            get_lm_label(word.ngram_order, word.lm_score), reward,
        )
        return self.extend_main_path(node, position, position + (not is_unaligned))

    def reward_new_words(self, stored_positions):
        """Raise the coverage rewards of the content words that are not at `stored_positions`."""
        cdef Hint* hint
        cdef size_t i
        source_indices = {
            self.word_starts[i] for i in range(self.word_starts.size()) if i not in stored_positions
        }
        for i in range(self.hints.size()):
            hint = &self.hints[i]
            if hint.coverage_reward and hint.source_index in source_indices:
                hint.coverage_reward = max(hint.coverage_reward, NEW_WORD_COVERAGE_REWARD)

    def finish_lattice(self, int32_t eos_id):
        """End the main path with `eos_id`, aligned to the source's end, and return all hints."""
        self.hints.push_back(
            Hint(eos_id, self.main_path_end, len(self.token_ids), EOS_LABEL, EOS_LABEL, 0)
        )
        return (<const char*>self.hints.data())[:self.hints.size() * sizeof(Hint)]
