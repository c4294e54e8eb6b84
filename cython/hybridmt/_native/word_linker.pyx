# cython: boundscheck=True
"""Chooses the links of a word alignment from scored matches, spelling and position.

It serves `hybridmt.documents.word_alignment`. A token's stem is its first `STEM_CHARACTERS`.
"""

from rapidfuzz import fuzz

cimport cython
from libc.math cimport fabs, sqrt
from libcpp.algorithm cimport lower_bound, sort
from libcpp.map cimport map as ordered_map
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from hybridmt._native.table cimport (
    PhraseBlockReader, TableEntry, get_target_words, select_top_entries
)

cdef enum:
    UNLINKED = -1
    STEM_CHARACTERS = 5
    MIN_COMPOUND_PART_CHARACTERS = 4
    MAX_COMPOUND_CHARACTERS = 60
    MAX_TABLE_ENTRIES = 20
    NEAREST_MATCH_COUNT = 2  # On each side of an expected position.
    MAX_SPELLING_DISTORTION_TOKENS = 12
    MAX_POSITIONAL_DISTORTION_TOKENS = 4
    MIN_SPELLING_SIMILARITY = 66

POSITIONAL_LINK_WEIGHT = 0.3
cdef double AMBIGUOUS_LINK_WEIGHT = 0.6
cdef double COMPOUND_PART_FACTOR = 0.5
cdef double IDENTICAL_TOKEN_SCORE = 2.0
cdef double IDENTICAL_STEM_SCORE = 0.1
cdef double MIN_MATCH_SCORE = 1e-3
cdef double MIN_RELATIVE_SCORE = 0.01  # Of a translation to the best one of its source token.
cdef double MIN_ANCHOR_SCORE = 0.05
cdef double MIN_ANCHOR_RATIO = 2.0  # Of an anchor's score to the other matches of either token.
cdef double MIN_NEIGHBOR_SCORE = 0.02
cdef double MIN_NEIGHBOR_RATIO = 0.3  # Of the score of a token's second link to that of its first.
cdef double CAPITAL_FACTOR = 2.5
cdef double DISTORTION_PENALTY = 0.3  # For each token between a link and its expected position.

ctypedef pair[int, int] IndexPair  # A source index and a target index.
ctypedef pair[double, IndexPair] Candidate  # A possible link, after its score or distance.
ctypedef ordered_map[int, double] MatchScores  # By target index.

cdef struct Link:
    int first_index  # Of the source tokens that a target token translates.
    int last_index
    double weight  # 0 if the target token is unlinked.

cdef struct Prediction:
    int source_index
    double forward_position  # The target index that the nearest link on the left implies.
    double backward_position


def compute_stem_scores(PhraseBlockReader table, int score_index, str token not None):
    """Return a score for the stem of each target token that can translate the source `token`.

    An entry of `table`, which may be None, scores the geometric mean of its first score and that
    at `score_index`, divided equally among its target tokens. The token's own stem is included.
    """
    cdef str source_stem = token[:STEM_CHARACTERS]
    cdef bint is_long = len(token) >= MIN_COMPOUND_PART_CHARACTERS
    cdef dict scores = {source_stem: IDENTICAL_STEM_SCORE if is_long else 0.0}
    cdef TableEntry entry
    cdef double score, min_score
    cdef str word, stem
    if table is None:
        return scores
    for entry in select_top_entries(table, token.encode(), score_index, MAX_TABLE_ENTRIES, True):
        words = get_target_words(table, entry)
        score = sqrt(<double>entry.scores[0] * entry.scores[score_index])
        for word in words:
            stem = word[:STEM_CHARACTERS]
            scores[stem] = scores.get(stem, 0.0) + score / len(words)
    min_score = max(scores.values()) * MIN_RELATIVE_SCORE
    return {
        stem: score for stem, score in scores.items() if score >= min_score or stem == source_stem
    }


def compute_stem_factors(str token not None):
    """Return a score factor for the stem of `token`, and for those of its possible parts."""
    cdef dict factors = {token[:STEM_CHARACTERS]: 1.0}
    cdef int length, start
    if STEM_CHARACTERS < len(token) <= MAX_COMPOUND_CHARACTERS:
        for length in range(MIN_COMPOUND_PART_CHARACTERS, STEM_CHARACTERS + 1):
            factors.setdefault(token[:length], COMPOUND_PART_FACTOR)
            for start in range(MIN_COMPOUND_PART_CHARACTERS - 1, len(token) - length + 1):
                factors.setdefault(token[start : start + length], COMPOUND_PART_FACTOR)
    return factors


cdef bint may_be_similar(str first, str second) except -1:
    """Return whether two tokens are long enough, and share enough characters, to be cognates."""
    cdef Py_UCS4 character
    cdef Py_ssize_t shared_count = 0
    if min(len(first), len(second)) < MIN_COMPOUND_PART_CHARACTERS:
        return False
    for character in first[:MAX_COMPOUND_CHARACTERS]:
        shared_count += character in second
    shared_count += max(len(first) - MAX_COMPOUND_CHARACTERS, 0)
    return 200 * shared_count >= MIN_SPELLING_SIMILARITY * (len(first) + len(second))


cdef double measure_distance(int index, Prediction prediction) noexcept:
    """Return the distance of `index` from the positions of `prediction`, mostly the nearer one."""
    cdef double first = fabs(index - prediction.forward_position)
    cdef double second = fabs(index - prediction.backward_position)
    return 0.9 * first + 0.1 * second if first < second else 0.1 * first + 0.9 * second


cdef Py_ssize_t count_below(vector[int]& indices, double position) noexcept:
    """Return how many of the sorted `indices` are less than `position`."""
    return lower_bound(indices.begin(), indices.end(), position) - indices.begin()


cdef vector[int] select_nearby(
    vector[int]& indices, Prediction prediction, int max_distance, int extra_count
) except *:
    """Return those of the sorted `indices` within `max_distance` of a position of `prediction`.

    On each side of a position, the next `extra_count` indices are included too.
    """
    cdef vector[int] nearby_indices
    cdef Py_ssize_t start, stop, index, previous_stop = 0
    cdef double position
    for position in (
        min(prediction.forward_position, prediction.backward_position),
        max(prediction.forward_position, prediction.backward_position),
    ):
        start = count_below(indices, position - max_distance)
        stop = count_below(indices, position + max_distance)
        stop = min(stop + extra_count, <Py_ssize_t>indices.size())
        for index in range(max(start - extra_count, previous_stop), stop):
            nearby_indices.push_back(indices[index])
        previous_stop = stop
    return nearby_indices


@cython.final
cdef class WordLinker:
    """Links the tokens of `target` to those of `source` in steps, the most reliable first.

    Both are `TokenizedSentence`s.
    """

    cdef list source_tokens, target_tokens, source_surface_tokens, target_surface_tokens
    cdef vector[int] type_ids  # For each source token; equal tokens have the same ID.
    cdef vector[int] type_counts
    cdef vector[MatchScores] matches  # For each type ID.
    cdef vector[Link] links  # For each target token.
    cdef vector[int] target_indices  # The first link of each source token, or UNLINKED.
    cdef vector[int] link_order  # The linked source indices, the earliest first.

    def __cinit__(self, source, target):
        cdef dict type_ids = {}
        self.source_tokens, self.target_tokens = list(source.tokens), list(target.tokens)
        self.source_surface_tokens = source.surface_tokens
        self.target_surface_tokens = target.surface_tokens
        for token in self.source_tokens:
            self.type_ids.push_back(type_ids.setdefault(token, len(type_ids)))
            self.type_counts.resize(len(type_ids))
            self.type_counts[self.type_ids.back()] += 1
        self.matches.resize(len(type_ids))
        self.links.assign(len(self.target_tokens), Link(UNLINKED, UNLINKED, 0))
        self.target_indices.assign(self.type_ids.size(), UNLINKED)

    def match_stems(self, get_stem_scores, get_stem_factors):
        """Add a match for each source token and target token that share a stem.

        `get_stem_scores` is `compute_stem_scores` for a source token, and `get_stem_factors` is
        `compute_stem_factors`.
        """
        cdef dict occurrences = {}
        cdef list stem_scores = list(map(get_stem_scores, dict.fromkeys(self.source_tokens)))
        cdef Py_ssize_t type_id, target_index
        cdef double score, factor
        for type_id, token in enumerate(dict.fromkeys(self.source_tokens)):
            for stem in <dict?>stem_scores[type_id]:
                occurrences[stem] = (type_id, token, occurrences.get(stem))  # A linked list.
        for target_index, target_token in enumerate(self.target_tokens):
            for stem, factor in (<dict?>get_stem_factors(target_token)).items():
                node = occurrences.get(stem)
                while node is not None:
                    type_id, token, node = <tuple>node
                    score = factor * <double>stem_scores[type_id][stem]
                    if token == target_token:
                        score = IDENTICAL_TOKEN_SCORE
                    self.raise_score(type_id, target_index, score)

    def add_match(self, size_t source_index, size_t target_index, double score):
        """Let the token at `source_index` match `target_index` with at least `score`."""
        if source_index >= self.type_ids.size() or target_index >= self.links.size():
            raise IndexError(f"the match {source_index}-{target_index} is outside the sentences")
        self.raise_score(self.type_ids[source_index], target_index, score)

    def link_matches(self):
        """Link the unambiguous matches as anchors, and then the others competitively."""
        cdef int source_index, target_index, neighbor_index
        cdef double min_score
        cdef MatchScores* scores
        self.link_anchors()
        self.link_nearest_matches()
        # One source word may be translated by several adjacent target words.
        for source_index in self.link_order:
            scores = &self.matches[self.type_ids[source_index]]
            target_index = self.target_indices[source_index]
            min_score = max(MIN_NEIGHBOR_SCORE, MIN_NEIGHBOR_RATIO * scores[0][target_index])
            for neighbor_index in (target_index - 1, target_index + 1):
                if (
                    scores.count(neighbor_index)
                    and not self.links[neighbor_index].weight
                    and scores[0][neighbor_index] > min_score
                ):
                    self.add_link(source_index, neighbor_index, AMBIGUOUS_LINK_WEIGHT)

    def link_term(self, source_indices, target_indices):
        """Link the free `target_indices` of a term to its free `source_indices`; both are ranges.

        An anchor or a copy keeps its link, since other words may interrupt a term's translation.
        """
        cdef Link link
        cdef size_t index
        if not all([0 <= item < len(self.source_tokens) for item in source_indices]):
            raise IndexError(f"source_indices is {source_indices}, which is outside the sentence")
        used_indices = set()
        free_target_indices = []
        for index in target_indices:
            link = self.links.at(index)
            if link.first_index in source_indices:
                used_indices.update(range(link.first_index, link.last_index + 1))
            elif not link.weight or (
                link.weight < 1
                and self.source_tokens[link.first_index] != self.target_tokens[index]
            ):
                free_target_indices.append(index)
        free_indices = [index for index in source_indices if index not in used_indices]
        if free_indices and free_target_indices:
            for index in free_indices:
                self.target_indices[index] = free_target_indices[0]
            for index in free_target_indices:
                self.links[index] = Link(min(free_indices), max(free_indices), 1.0)

    def link_remaining_tokens(self):
        """Link the unlinked tokens by similar spelling, and then by position."""
        cdef vector[Candidate] candidates
        cdef Candidate item
        cdef str source, target
        cdef double score
        for item in self.list_free_pairs(MAX_SPELLING_DISTORTION_TOKENS):
            source = self.source_tokens[item.second.first]
            target = self.target_tokens[item.second.second]
            if may_be_similar(source, target):
                score = fuzz.ratio(source, target)
                if score >= MIN_SPELLING_SIMILARITY:
                    candidates.push_back(Candidate(score, item.second))
        self.link_competitively(candidates, AMBIGUOUS_LINK_WEIGHT)
        candidates.clear()
        for item in self.list_free_pairs(MAX_POSITIONAL_DISTORTION_TOKENS):
            source = self.source_tokens[item.second.first]
            target = self.target_tokens[item.second.second]
            if source[0].isalnum() == target[0].isalnum():
                # A long word tends to be translated by a long one.
                score = (len(source) + 2.0) / (len(target) + 2.0)
                score = min(score, 1 / score) / (1 + DISTORTION_PENALTY * item.first)
                candidates.push_back(Candidate(score, item.second))
        self.link_competitively(candidates, POSITIONAL_LINK_WEIGHT)

    def list_words(self, list source_spans not None, list target_spans not None, word_type):
        """Return a `word_type` tuple for each target token, given the spans of all tokens.

        It has the target span, the source span or None, whether both tokens are identical, and the
        weight of the link.
        """
        cdef Link link
        cdef size_t index
        cdef list words = []
        create_tuple = tuple.__new__
        for index in range(self.links.size()):
            link = self.links[index]
            span, is_copy = None, False
            if link.weight:
                span = source_spans[link.first_index]
                if link.last_index > link.first_index:
                    span = type(span)(span.start, source_spans[link.last_index].stop)
                else:
                    is_copy = self.source_tokens[link.first_index] == self.target_tokens[index]
            fields = target_spans[index], span, is_copy, link.weight or 1.0
            words.append(create_tuple(word_type, fields))
        return words

    cdef void raise_score(self, int type_id, int target_index, double score) except *:
        if score > MIN_MATCH_SCORE:
            self.matches[type_id][target_index] = max(self.matches[type_id][target_index], score)

    cdef void add_link(self, int source_index, int target_index, double weight) except *:
        self.links[target_index] = Link(source_index, source_index, weight)
        self.mark_linked(source_index, target_index)

    cdef void mark_linked(self, int source_index, int target_index) except *:
        if self.target_indices[source_index] == UNLINKED:
            self.target_indices[source_index] = target_index
            self.link_order.push_back(source_index)

    cdef void link_anchors(self) except *:
        """Link each source token that occurs once to a match that far outscores the others."""
        cdef vector[double] target_totals = vector[double](self.links.size())
        cdef pair[int, double] match, best
        cdef int type_id, source_index
        cdef double total
        for type_id in range(<int>self.matches.size()):
            for match in self.matches[type_id]:
                target_totals[match.first] += self.type_counts[type_id] * match.second
        for source_index in range(<int>self.type_ids.size()):
            type_id = self.type_ids[source_index]
            if self.type_counts[type_id] > 1:
                continue
            total = best.second = 0
            for match in self.matches[type_id]:
                total += match.second
                if match.second > best.second:
                    best = match
            if best.second >= MIN_ANCHOR_SCORE and best.second >= MIN_ANCHOR_RATIO * (
                max(total, target_totals[best.first]) - best.second
            ):
                self.add_link(source_index, best.first, 1.0)

    cdef void link_nearest_matches(self) except *:
        """Link the free source tokens to matches, preferring the expected position and case."""
        cdef vector[vector[int]] sorted_matches = vector[vector[int]](self.matches.size())
        cdef vector[int] indices
        cdef vector[Candidate] candidates
        cdef pair[int, double] match
        cdef Prediction prediction
        cdef int type_id, source_index, target_index
        cdef double score
        cdef bint is_name
        for type_id in range(<int>self.matches.size()):
            for match in self.matches[type_id]:
                sorted_matches[type_id].push_back(match.first)
        for prediction in self.predict_positions():
            source_index = prediction.source_index
            type_id = self.type_ids[source_index]
            if sorted_matches[type_id].size() > 2 * NEAREST_MATCH_COUNT:
                indices = select_nearby(sorted_matches[type_id], prediction, 0, NEAREST_MATCH_COUNT)
            else:
                indices = sorted_matches[type_id]
            is_name = source_index > 0 and self.source_surface_tokens[source_index].istitle()
            for target_index in indices:
                score = self.matches[type_id][target_index]
                score /= 1 + DISTORTION_PENALTY * measure_distance(target_index, prediction)
                if is_name and self.target_surface_tokens[target_index].istitle():
                    score *= CAPITAL_FACTOR
                candidates.push_back(Candidate(score, IndexPair(source_index, target_index)))
        sort(candidates.begin(), candidates.end())
        while not candidates.empty():
            score = candidates.back().first
            source_index = candidates.back().second.first
            target_index = candidates.back().second.second
            candidates.pop_back()
            if self.target_indices[source_index] != UNLINKED:
                continue
            if not self.links[target_index].weight:
                self.add_link(source_index, target_index, AMBIGUOUS_LINK_WEIGHT)
            elif score > MIN_NEIGHBOR_SCORE:
                self.extend_compound(source_index, target_index)

    cdef void link_competitively(self, vector[Candidate]& candidates, double weight) except *:
        """Add the best one-to-one links among `candidates`, each with `weight`."""
        cdef IndexPair link
        cdef Py_ssize_t index
        sort(candidates.begin(), candidates.end())
        for index in range(<Py_ssize_t>candidates.size() - 1, -1, -1):
            link = candidates[index].second
            if self.target_indices[link.first] == UNLINKED and not self.links[link.second].weight:
                self.add_link(link.first, link.second, weight)

    cdef void extend_compound(self, int source_index, int target_index) except *:
        """Add `source_index` to the link of `target_index`, if that may be a compound of both."""
        cdef Link* link = &self.links[target_index]
        cdef str token = self.target_tokens[target_index]
        if (
            source_index in (link.first_index - 1, link.last_index + 1)
            and len(token.encode()) >= 2 * MIN_COMPOUND_PART_CHARACTERS
            and token != self.source_tokens[link.first_index]
        ):
            link.first_index = min(link.first_index, source_index)
            link.last_index = max(link.last_index, source_index)
            self.mark_linked(source_index, target_index)

    cdef vector[Prediction] predict_positions(self) except *:
        """Return each free source index, with the target indices that its nearest links imply."""
        cdef vector[Prediction] predictions
        cdef int index, right_source, left_source = -1, source_count = self.type_ids.size()
        cdef double step = <double>self.links.size() / max(source_count, 1)
        cdef double right_target, left_target = -step
        for right_source in range(source_count + 1):
            if right_source == source_count:
                right_target = <double>self.links.size() - 1 + step
            elif self.target_indices[right_source] != UNLINKED:
                right_target = self.target_indices[right_source]
            else:
                continue
            for index in range(left_source + 1, right_source):
                predictions.push_back(Prediction(
                    index,
                    left_target + (index - left_source) * step,
                    right_target - (right_source - index) * step,
                ))
            left_source, left_target = right_source, right_target
        return predictions

    cdef vector[Candidate] list_free_pairs(self, int max_distance) except *:
        """Return the unlinked pairs within `max_distance` tokens of their expected position.

        The first item of each is that distance.
        """
        cdef vector[Candidate] pairs
        cdef vector[int] free_indices
        cdef Prediction prediction
        cdef int index
        for index in range(<int>self.links.size()):
            if not self.links[index].weight:
                free_indices.push_back(index)
        for prediction in self.predict_positions():
            for index in select_nearby(free_indices, prediction, max_distance, 0):
                pairs.push_back(Candidate(
                    measure_distance(index, prediction), IndexPair(prediction.source_index, index)
                ))
        return pairs
