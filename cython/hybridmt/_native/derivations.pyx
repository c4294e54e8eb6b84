"""Extracts the n best derivations, with their feature vectors, from a search graph.

Each path is represented as a better path plus one sidetrack: a different incoming arc of one node,
preceded by the best path to that arc's previous node (Eppstein 1998).
"""

cimport cython
from libc.stdint cimport int32_t, uint64_t
from libcpp.algorithm cimport reverse, stable_sort
from libcpp.pair cimport pair
from libcpp.queue cimport priority_queue
from libcpp.string cimport string
from libcpp.unordered_map cimport unordered_map
from libcpp.unordered_set cimport unordered_set
from libcpp.vector cimport vector

from hybridmt._native.chart cimport SentenceChart
from hybridmt._native.common cimport copy_to_array, hash_bytes, word_t
from hybridmt._native.options cimport (
    BACKWARD_REORDERING, DISTORTION, FORWARD_REORDERING, TABLE_SCORES, UNKNOWN_WORD_PENALTY,
    OptionCache, TranslationOption,
)
from hybridmt._native.stacks cimport (
    NO_INDEX, Arc, StackDecoder, create_root_arc, get_distortion, get_orientation
)

cdef enum:
    BEST_PATH = 0
    ROOT_NODE = 0
    PHRASE_COLUMN_COUNT = 5

# The path `parent_path`, except that it enters `node_index` by that node's arc of rank `arc_rank`.
cdef struct Path:
    double score
    int32_t parent_path
    int32_t node_index
    int32_t arc_rank


cdef inline bint has_higher_score(const Arc& left, const Arc& right) noexcept nogil:
    return left.score > right.score


cdef cppclass PathEnumerator:
    unordered_map[int32_t, vector[Arc]] sorted_arcs  # per node, best first; filled on demand
    vector[Path] paths
    priority_queue[pair[double, int32_t]] queue  # (score, negated index into `paths`)
    vector[Arc] path_arcs  # of the most recently popped path, in target order


# The derivations of one sentence, or the best derivation of each of several sentences.
cdef cppclass DerivationBuffer:
    string text  # one line of words per derivation
    vector[int32_t] phrases  # rows of PHRASE_COLUMN_COUNT, as `append_derivation` writes them
    vector[int32_t] links  # rows of (source index, target index)
    vector[size_t] phrase_ends, link_ends  # per derivation: where its rows end


cdef vector[Arc]* get_sorted_arcs(
    PathEnumerator* enumerator, StackDecoder decoder, int32_t node_index
) except NULL nogil:
    """Return the incoming arcs of `node_index`, sorted by descending score."""
    cdef vector[Arc]* arcs = &enumerator.sorted_arcs[node_index]
    if arcs.empty():
        arcs.push_back(decoder.nodes[node_index].best_arc)
        while arcs.back().next_arc != NO_INDEX:
            arcs.push_back(decoder.recombined_arcs[arcs.back().next_arc])
        stable_sort(arcs.begin(), arcs.end(), has_higher_score)
    return arcs


cdef int push_path(
    PathEnumerator* enumerator, StackDecoder decoder, int32_t parent_path, int32_t node_index,
    int32_t arc_rank,
) except -1 nogil:
    """Enqueue `parent_path` with a sidetrack at `node_index`, if that has an arc of `arc_rank`."""
    if decoder.nodes[node_index].best_arc.next_arc == NO_INDEX:
        return 0
    cdef vector[Arc]* arcs = get_sorted_arcs(enumerator, decoder, node_index)
    cdef double score
    if <size_t>arc_rank < arcs.size():
        score = enumerator.paths[parent_path].score + arcs[0][arc_rank].score - arcs[0][0].score
        enumerator.queue.push(pair[double, int32_t](score, -<int32_t>enumerator.paths.size()))
        enumerator.paths.push_back(Path(score, parent_path, node_index, arc_rank))
    return 0


cdef int start_enumeration(PathEnumerator* enumerator, StackDecoder decoder) except -1 nogil:
    """Reset `enumerator`, and enqueue the best path of the search graph of `decoder`."""
    enumerator.sorted_arcs.clear()
    enumerator.paths.assign(1, Path(decoder.nodes.back().best_arc.score, NO_INDEX, NO_INDEX, 0))
    enumerator.queue = priority_queue[pair[double, int32_t]]()
    enumerator.queue.push(pair[double, int32_t](0, BEST_PATH))
    return 0


cdef int pop_path(PathEnumerator* enumerator, StackDecoder decoder) except -1 nogil:
    """Dequeue the best remaining path into `path_arcs`, and enqueue its successors.

    A successor either replaces the path's last sidetrack with the arc of the next rank, or adds a
    sidetrack at a node closer to the root.
    """
    cdef int32_t path_index = -enumerator.queue.top().second
    cdef int32_t ancestor = path_index
    cdef int32_t node_index = decoder.nodes.size() - 1
    cdef vector[Path] sidetracks  # the one closest to the root is first
    cdef vector[Arc]* arcs
    enumerator.queue.pop()
    while ancestor != BEST_PATH:
        sidetracks.push_back(enumerator.paths[ancestor])
        ancestor = sidetracks.back().parent_path
    if path_index != BEST_PATH:
        push_path(
            enumerator, decoder, sidetracks[0].parent_path, sidetracks[0].node_index,
            sidetracks[0].arc_rank + 1,
        )
    enumerator.path_arcs.clear()
    while node_index != ROOT_NODE:
        if sidetracks.empty():
            push_path(enumerator, decoder, path_index, node_index, 1)
        if not sidetracks.empty() and sidetracks.back().node_index == node_index:
            arcs = get_sorted_arcs(enumerator, decoder, node_index)
            enumerator.path_arcs.push_back(arcs[0][sidetracks.back().arc_rank])
            sidetracks.pop_back()
        else:
            enumerator.path_arcs.push_back(decoder.nodes[node_index].best_arc)
        node_index = enumerator.path_arcs.back().previous_node
    reverse(enumerator.path_arcs.begin(), enumerator.path_arcs.end())
    return 0


cdef int append_features(
    StackDecoder decoder, OptionCache cache, vector[Arc]& path_arcs, vector[word_t]& words,
    vector[double]& features,
) except -1 nogil:
    """Append to `features` the feature vector of the path `path_arcs`, whose output is `words`."""
    cdef size_t i, row_offset = features.size(), feature_count = cache.feature_count
    cdef Arc arc, previous = create_root_arc()
    cdef const float* option_features
    cdef int orientation
    features.resize(row_offset + cache.weights.size())
    cdef double* row = &features[row_offset]
    for arc in path_arcs:
        option_features = &cache.features[arc.option_id * feature_count]
        for i in range(feature_count):
            if not BACKWARD_REORDERING <= i < TABLE_SCORES:
                row[i] += option_features[i]
        orientation = get_orientation(&previous, arc.start, arc.stop)
        row[DISTORTION] -= get_distortion(
            &previous, decoder.nodes[arc.previous_node].coverage.first_gap, arc.start, arc.stop,
            decoder.early_distortion,
        )
        i = BACKWARD_REORDERING + orientation
        row[i] += option_features[i]
        if previous.option_id != NO_INDEX:
            i = FORWARD_REORDERING + orientation
            row[i] += cache.features[previous.option_id * feature_count + i]
        previous = arc
    # As in search, </s> is not scored after an empty last phrase.
    cdef bint score_end = (
        previous.option_id != NO_INDEX and cache.options[previous.option_id].word_count > 0
    )
    for i in range(cache.language_model.scorers.size()):
        row[feature_count + i] = cache.language_model.score_sentence(i, words, score_end)
    return 0


cdef int collect_words(
    OptionCache cache, vector[Arc]& path_arcs, vector[word_t]& words
) except -1 nogil:
    """Set `words` to the output of the path `path_arcs`."""
    cdef const TranslationOption* option
    cdef int32_t i
    cdef Arc arc
    words.clear()
    for arc in path_arcs:
        option = &cache.options[arc.option_id]
        for i in range(option.word_count):
            words.push_back(cache.target_words[option.first_word + i].id)
    return 0


cdef int append_derivation(
    OptionCache cache, vector[Arc]& path_arcs, vector[word_t]& words, DerivationBuffer* output
) except -1 nogil:
    """Append the text, phrases and links of the path `path_arcs`, with `words`, to `output`."""
    cdef int32_t target_position, i, target_start = 0
    cdef const TranslationOption* option
    cdef const float* option_features
    cdef Arc arc
    for arc in path_arcs:
        option = &cache.options[arc.option_id]
        option_features = &cache.features[<size_t>arc.option_id * cache.feature_count]
        target_position = target_start
        for i in range(option.link_code_size):
            if option.link_code[i]:
                output.links.push_back(arc.start + option.link_code[i] - 1)
                output.links.push_back(target_position)
            else:
                target_position += 1
        output.phrases.push_back(arc.start)
        output.phrases.push_back(arc.stop)
        output.phrases.push_back(target_start)
        output.phrases.push_back(target_start + option.word_count)
        output.phrases.push_back(option_features[UNKNOWN_WORD_PENALTY] != 0)
        target_start += option.word_count
    cache.language_model.vocabulary.join_strings(words.data(), words.size(), output.text)
    output.text.push_back(b"\n")
    output.phrase_ends.push_back(output.phrases.size())
    output.link_ends.push_back(output.links.size())
    return 0


@cython.final
cdef class DerivationList:
    """A sequence of derivations, whose Python objects are created on access."""

    cdef DerivationBuffer buffer

    def __len__(self):
        return self.buffer.phrase_ends.size()

    def get_text(self):
        """Return the target words, with one line per derivation."""
        return self.buffer.text.decode()

    def get_alignment(self, size_t index):
        """Return the phrases and the word links of the derivation at `index`.

        A phrase is (source span, target span, is unknown), and a link is (source index, target
        index).
        """
        cdef size_t i, phrase_stop = self.buffer.phrase_ends.at(index)
        cdef size_t phrase_start = self.buffer.phrase_ends[index - 1] if index else 0
        cdef size_t link_start = self.buffer.link_ends[index - 1] if index else 0
        cdef const int32_t* row
        phrases = []
        for i in range(phrase_start, phrase_stop, PHRASE_COLUMN_COUNT):
            row = &self.buffer.phrases[i]
            phrases.append(((row[0], row[1]), (row[2], row[3]), row[4] != 0))
        links = [
            (self.buffer.links[i], self.buffer.links[i + 1])
            for i in range(link_start, self.buffer.link_ends[index], 2)
        ]
        return phrases, links


def find_best_derivations(StackDecoder decoder not None, SentenceChart chart not None):
    """Decode all sentences of `chart` with `decoder`, and return the best derivation of each.

    The GIL is released once for the whole batch.
    """
    cdef DerivationList derivations = DerivationList()
    cdef OptionCache cache = chart.option_cache
    cdef PathEnumerator enumerator
    cdef vector[word_t] words
    cdef size_t index
    decoder.set_chart(chart, False)
    with nogil:
        for index in range(chart.sentences.size()):
            decoder.decode_sentence(index)
            start_enumeration(&enumerator, decoder)
            pop_path(&enumerator, decoder)
            collect_words(cache, enumerator.path_arcs, words)
            append_derivation(cache, enumerator.path_arcs, words, &derivations.buffer)
    return derivations


def extract_derivations(
    StackDecoder decoder not None, size_t max_derivations, size_t max_candidates, bint distinct
):
    """Return up to `max_derivations` of the best `max_candidates` paths in `decoder`'s graph.

    With `distinct`, a path is skipped if a better one has the same words. The result is the
    derivations, best first, and their feature vectors in the layout that options.pxd describes.
    """
    if decoder.nodes.empty():
        raise ValueError("decoder has no search graph; call build_search_graph first")
    cdef DerivationList derivations = DerivationList()
    cdef OptionCache cache = decoder.option_cache
    cdef unordered_set[uint64_t] output_hashes
    cdef vector[double] features
    cdef vector[word_t] words
    cdef PathEnumerator enumerator
    cdef size_t candidate_count = 0, derivation_count = 0
    cdef uint64_t output_hash
    with nogil:
        start_enumeration(&enumerator, decoder)
        while (
            candidate_count < max_candidates and derivation_count < max_derivations
            and not enumerator.queue.empty()
        ):
            candidate_count += 1
            pop_path(&enumerator, decoder)
            collect_words(cache, enumerator.path_arcs, words)
            if distinct:
                output_hash = hash_bytes(<const char*>words.data(), words.size() * sizeof(word_t))
                if not output_hashes.insert(output_hash).second:
                    continue
            derivation_count += 1
            append_derivation(cache, enumerator.path_arcs, words, &derivations.buffer)
            append_features(decoder, cache, enumerator.path_arcs, words, features)
    features_array = copy_to_array(features.data(), features.size(), "float64")
    return derivations, features_array.reshape(-1, cache.weights.size())
