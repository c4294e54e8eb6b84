"""Word alignments: parsing, formatting and symmetrization.

An alignment is two arrays. `links` has rows of (source index, target index) within a sentence
pair, and the links of sentence i are links[offsets[i]:offsets[i + 1]]. The links of a sentence are
distinct, and sorted by target and then source.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libcpp.algorithm cimport lower_bound, sort, unique
from libcpp.string cimport string, to_string
from libcpp.vector cimport vector

from hybridmt._native.common cimport copy_to_array
from hybridmt._native.fields cimport ByteRange, get_byte_range, parse_link, read_line, read_word

cdef enum:
    # Bit flags for the directional alignments that contain a link.
    FORWARD = 1
    REVERSE = 2
    MAX_NEIGHBORS = 8

# The order in which Moses's symal visits the neighbors of a link. The result depends on it.
cdef int TARGET_OFFSETS[MAX_NEIGHBORS]
cdef int SOURCE_OFFSETS[MAX_NEIGHBORS]
TARGET_OFFSETS[:] = [-1, 0, 1, 0, -1, -1, 1, 1]
SOURCE_OFFSETS[:] = [0, -1, 0, 1, -1, 1, -1, 1]


cdef inline uint64_t pack_link(int32_t source, int32_t target) noexcept nogil:
    """Return a key that sorts links by `target` and then `source`."""
    return (<uint64_t><uint32_t>target << 32) | <uint32_t>source


cdef inline uint32_t get_source(uint64_t key) noexcept nogil:
    return <uint32_t>key


cdef inline uint32_t get_target(uint64_t key) noexcept nogil:
    return key >> 32


cdef int sort_and_deduplicate(vector[uint64_t]& keys) except -1 nogil:
    sort(keys.begin(), keys.end())
    keys.erase(unique(keys.begin(), keys.end()), keys.end())
    return 0


cdef object copy_links_to_array(vector[int32_t]& links):
    return copy_to_array(links.data(), links.size(), "int32").reshape(-1, 2)


cdef int check_alignment(const int64_t[::1] offsets, const int32_t[:, ::1] links) except -1:
    """Raise ValueError unless `offsets` partitions the rows of `links`."""
    cdef Py_ssize_t i, sentence_count = offsets.shape[0] - 1
    if links.shape[1] != 2:
        raise ValueError(f"links must have 2 columns, got {links.shape[1]}")
    if sentence_count < 0 or offsets[0] != 0 or offsets[sentence_count] != links.shape[0]:
        raise ValueError(f"offsets must start at 0 and end at the link count, {links.shape[0]}")
    for i in range(sentence_count):
        if offsets[i] > offsets[i + 1]:
            raise ValueError(f"offsets must be non-decreasing, but offsets[{i + 1}] decreases")
    return 0


def parse_links(bytes data not None):
    """Parse lines of links such as `0-1 2-2` from `data`, up to the first malformed line.

    Returns the number of distinct links on each parsed line, and the links.
    """
    cdef ByteRange unread = get_byte_range(data), line, word
    cdef vector[int64_t] link_counts
    cdef vector[int32_t] links
    cdef vector[uint64_t] keys
    cdef int source = 0, target = 0
    cdef bint is_valid = True
    cdef uint64_t key
    with nogil:
        while is_valid and read_line(&unread, &line):
            keys.clear()
            while is_valid and read_word(&line, &word):
                is_valid = parse_link(word, &source, &target)
                keys.push_back(pack_link(source, target))
            if is_valid:
                sort_and_deduplicate(keys)
                link_counts.push_back(keys.size())
                for key in keys:
                    links.push_back(get_source(key))
                    links.push_back(get_target(key))
    link_counts_array = copy_to_array(link_counts.data(), link_counts.size(), "int64")
    return link_counts_array, copy_links_to_array(links)


def format_links(const int64_t[::1] offsets, const int32_t[:, ::1] links):
    """Return the alignment `offsets`, `links` as one line of source-target pairs per sentence."""
    check_alignment(offsets, links)
    cdef string output
    cdef Py_ssize_t sentence, i
    with nogil:
        for sentence in range(offsets.shape[0] - 1):
            for i in range(offsets[sentence], offsets[sentence + 1]):
                if i > offsets[sentence]:
                    output.push_back(b" ")
                output.append(to_string(links[i, 0]))
                output.push_back(b"-")
                output.append(to_string(links[i, 1]))
            output.push_back(b"\n")
    return output


cdef cppclass CandidateLinks:
    # The union of the two directional alignments of one sentence pair, and the selected subset.
    vector[uint64_t] keys  # sorted
    vector[uint8_t] directions  # per key: FORWARD, REVERSE or both
    vector[uint8_t] is_selected  # per key
    vector[uint8_t] is_source_aligned  # per source word: whether a selected link contains it
    vector[uint8_t] is_target_aligned

    # Returns the index of `key`, or -1.
    Py_ssize_t find_link(uint64_t key) noexcept nogil:
        cdef size_t i = lower_bound(keys.begin(), keys.end(), key) - keys.begin()
        return <Py_ssize_t>i if i < keys.size() and keys[i] == key else -1

    # Returns how many of the two words of link `i` are in no selected link.
    int count_unaligned_words(size_t i) noexcept nogil:
        return 2 - is_source_aligned[get_source(keys[i])] - is_target_aligned[get_target(keys[i])]

    void select_link(size_t i) noexcept nogil:
        cdef uint64_t key = keys[i]
        is_selected[i] = True
        is_source_aligned[get_source(key)] = True
        is_target_aligned[get_target(key)] = True

    # Selects the neighbors of selected links that contain an unaligned word, until convergence.
    void grow_selection(int neighbor_count) noexcept nogil:
        cdef bint has_changed = True
        cdef Py_ssize_t neighbor
        cdef size_t i
        cdef int k
        while has_changed:
            has_changed = False
            for i in range(keys.size()):
                if not is_selected[i]:
                    continue
                for k in range(neighbor_count):
                    neighbor = find_link(pack_link(
                        get_source(keys[i]) + SOURCE_OFFSETS[k],
                        get_target(keys[i]) + TARGET_OFFSETS[k],
                    ))
                    if neighbor >= 0 and count_unaligned_words(neighbor):
                        select_link(neighbor)
                        has_changed = True


def symmetrize_links(
    const int64_t[::1] forward_offsets, const int32_t[:, ::1] forward_links,
    const int64_t[::1] reverse_offsets, const int32_t[:, ::1] reverse_links,
    bint start_from_union, int neighbor_count, int final_unaligned_count,
):
    """Symmetrize two alignments (Koehn, Och and Marcu 2003), and return (offsets, links).

    Starts from their intersection, or from their union if `start_from_union` is true. Then grows
    into `neighbor_count` neighbors: 0, 4 (grow) or 8 (grow-diag). Last, adds each link that has
    at least `final_unaligned_count` unaligned words: 1 (final) or 2 (final-and); 0 skips this step.
    """
    check_alignment(forward_offsets, forward_links)
    check_alignment(reverse_offsets, reverse_links)
    if forward_offsets.shape[0] != reverse_offsets.shape[0]:
        raise ValueError(
            f"the forward alignment has {forward_offsets.shape[0] - 1} sentences, but the reverse"
            f" alignment has {reverse_offsets.shape[0] - 1}"
        )
    if not 0 <= neighbor_count <= MAX_NEIGHBORS:
        raise ValueError(
            f"neighbor_count must be from 0 to {<int>MAX_NEIGHBORS}, got {neighbor_count}"
        )
    cdef vector[int64_t] offsets = [0]
    cdef vector[int32_t] links
    cdef CandidateLinks candidates
    cdef Py_ssize_t sentence, i
    cdef size_t k, max_index
    cdef uint64_t key
    cdef int direction
    with nogil:
        for sentence in range(forward_offsets.shape[0] - 1):
            candidates.keys.clear()
            for i in range(forward_offsets[sentence], forward_offsets[sentence + 1]):
                candidates.keys.push_back(pack_link(forward_links[i, 0], forward_links[i, 1]))
            for i in range(reverse_offsets[sentence], reverse_offsets[sentence + 1]):
                candidates.keys.push_back(pack_link(reverse_links[i, 0], reverse_links[i, 1]))
            sort_and_deduplicate(candidates.keys)
            max_index = 0
            for key in candidates.keys:
                max_index = max(max_index, <size_t>get_source(key), <size_t>get_target(key))
            candidates.directions.assign(candidates.keys.size(), 0)
            candidates.is_selected.assign(candidates.keys.size(), False)
            candidates.is_source_aligned.assign(max_index + 1, False)
            candidates.is_target_aligned.assign(max_index + 1, False)
            for i in range(forward_offsets[sentence], forward_offsets[sentence + 1]):
                key = pack_link(forward_links[i, 0], forward_links[i, 1])
                candidates.directions[candidates.find_link(key)] |= FORWARD
            for i in range(reverse_offsets[sentence], reverse_offsets[sentence + 1]):
                key = pack_link(reverse_links[i, 0], reverse_links[i, 1])
                candidates.directions[candidates.find_link(key)] |= REVERSE
            for k in range(candidates.keys.size()):
                if start_from_union or candidates.directions[k] == (FORWARD | REVERSE):
                    candidates.select_link(k)
            candidates.grow_selection(neighbor_count)
            if final_unaligned_count:
                for direction in range(FORWARD, REVERSE + 1):
                    for k in range(candidates.keys.size()):
                        if (
                            candidates.directions[k] == direction
                            and candidates.count_unaligned_words(k) >= final_unaligned_count
                        ):
                            candidates.select_link(k)
            for k in range(candidates.keys.size()):
                if candidates.is_selected[k]:
                    links.push_back(get_source(candidates.keys[k]))
                    links.push_back(get_target(candidates.keys[k]))
            offsets.push_back(links.size() // 2)
    return copy_to_array(offsets.data(), offsets.size(), "int64"), copy_links_to_array(links)
