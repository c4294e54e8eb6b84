"""Learns the merges of byte-pair encoding (Sennrich, Haddow and Birch 2016)."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libcpp.pair cimport pair
from libcpp.queue cimport priority_queue
from libcpp.string cimport string
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

cdef enum:
    MIN_PAIR_COUNT = 2

# (count, (left symbol, right symbol)). UTF-8 sorts by code point, so ties break as in subword-nmt.
ctypedef pair[int64_t, pair[string, string]] Candidate


cdef inline uint64_t pack_pair(int32_t left, int32_t right) noexcept nogil:
    return (<uint64_t>left << 32) | right


cdef cppclass MergeState:
    vector[string] symbols
    unordered_map[string, int32_t] symbol_ids
    vector[vector[int32_t]] words  # the current segmentation of each word
    vector[int64_t] word_counts
    unordered_map[uint64_t, int64_t] pair_counts
    unordered_map[uint64_t, vector[int32_t]] pair_words  # the words that have, or had, each pair
    vector[uint64_t] new_pairs  # not yet in `candidates`
    priority_queue[Candidate] candidates  # a count here may have become too high

    int32_t intern_symbol(const string& symbol) except -1 nogil:
        if not symbol_ids.count(symbol):
            symbol_ids[symbol] = symbols.size()
            symbols.push_back(symbol)
        return symbol_ids[symbol]

    # Counts the pairs of `word`, and indexes those with `new_symbol`, or all if that is -1.
    int add_pairs(int32_t word, int32_t new_symbol) except -1 nogil:
        cdef vector[int32_t]* word_list
        cdef int32_t left, right
        cdef uint64_t key
        cdef size_t i
        for i in range(1, words[word].size()):
            left, right = words[word][i - 1], words[word][i]
            key = pack_pair(left, right)
            pair_counts[key] += word_counts[word]
            if new_symbol == -1 or new_symbol == left or new_symbol == right:
                word_list = &pair_words[key]
                if word_list.empty():
                    new_pairs.push_back(key)
                if word_list.empty() or word_list.back() != word:
                    word_list.push_back(word)
        return 0

    int push_candidate(uint64_t key) except -1 nogil:
        cdef Candidate candidate
        candidate.first = pair_counts[key]
        if candidate.first >= MIN_PAIR_COUNT:
            candidate.second.first = symbols[key >> 32]
            candidate.second.second = symbols[<uint32_t>key]
            candidates.push(candidate)
        return 0

    # Joins each `left` symbol that precedes a `right` one, in all words.
    int apply_merge(int32_t left, int32_t right) except -1 nogil:
        cdef int32_t word, merged = intern_symbol(symbols[left] + symbols[right])
        cdef vector[int32_t] affected_words
        cdef int32_t* ids
        cdef size_t i, length, new_length
        affected_words.swap(pair_words[pack_pair(left, right)])
        for word in affected_words:
            ids, length = words[word].data(), words[word].size()
            for i in range(1, length):
                pair_counts[pack_pair(ids[i - 1], ids[i])] -= word_counts[word]
            i = new_length = 0
            while i < length:
                if i + 1 < length and ids[i] == left and ids[i + 1] == right:
                    ids[new_length] = merged
                    i += 2
                else:
                    ids[new_length] = ids[i]
                    i += 1
                new_length += 1
            words[word].resize(new_length)
            add_pairs(word, merged)
        return 0

    # Applies the best merge and appends its line to `codes`. Returns False if there is none.
    bint merge_best_pair(string& codes) except -1 nogil:
        cdef Candidate best
        cdef int32_t left, right
        cdef uint64_t key
        for key in new_pairs:
            push_candidate(key)
        new_pairs.clear()
        while not candidates.empty():
            best = candidates.top()
            candidates.pop()
            left, right = symbol_ids[best.second.first], symbol_ids[best.second.second]
            if pair_counts[pack_pair(left, right)] == best.first:
                codes.append(best.second.first).append(b" ").append(best.second.second)
                codes.push_back(b"\n")
                apply_merge(left, right)
                return True
            push_candidate(pack_pair(left, right))
        return False


def learn_merges(dict word_counts not None, Py_ssize_t merge_count):
    """Return up to `merge_count` merges for `word_counts`, as lines of a version 0.2 codes file."""
    cdef MergeState state
    cdef vector[int32_t] ids
    cdef string codes
    cdef str word
    for word, count in word_counts.items():
        ids.clear()
        for symbol in (*word[:len(word) - 1], word[len(word) - 1:] + "</w>"):
            ids.push_back(state.intern_symbol(symbol.encode()))
        state.words.push_back(ids)
        state.word_counts.push_back(count)
        state.add_pairs(state.words.size() - 1, -1)
    with nogil:
        while merge_count > 0 and state.merge_best_pair(codes):
            merge_count -= 1
    return codes.decode("utf-8")
