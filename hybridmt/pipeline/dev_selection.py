"""Chooses a dev set from the training corpus, so that its score is an estimate for new text.

Neighboring lines share a document's terms and phrasing, so the pairs are held out in long runs.
The dev set leaves out each run's ends, whose documents may continue in the training data, and every
line that has a near-duplicate there.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridmt.text.corpus import Corpus, IdArray

_HELD_OUT_FRACTION = 0.05
_MAX_HELD_OUT_PAIRS = 1500
_MIN_DEV_PAIRS = 5
_MIN_RUN_PAIRS = 150
"""The minimum length of a run, unless fewer pairs are held out in all."""
_CANDIDATE_RUNS_PER_SECTION = 16
_RUN_MARGIN_FRACTION = 0.1
_NEAR_DUPLICATE_SIMILARITY = 0.7
"""Of two source lines: twice their longest common token subsequence over their total length."""
_MAX_LINES_PER_BIGRAM = 100
"""The limit on the training lines that are retrieved for one bigram, in each chunk."""
_CHUNK_TOKENS = 4_000_000
_MAX_COMPARED_LINES = 20
_WORD_ID_BITS = 32


class DevSelection(NamedTuple):
    """Two masks over the pairs of a corpus."""

    is_held_out: NDArray[np.bool_]
    """The pairs that are withheld from everything that is evaluated on the dev set."""
    is_dev: NDArray[np.bool_]


def select_dev_pairs(source: Corpus, seed: int) -> DevSelection:
    """Choose the held-out and dev pairs of a corpus by its `source` side and by `seed`.

    A corpus that cannot spare a useful number of pairs has none held out, and is its own dev set.
    """
    pair_count = len(source)
    is_held_out = np.zeros(pair_count, bool)
    held_out_count = min(int(_HELD_OUT_FRACTION * pair_count), _MAX_HELD_OUT_PAIRS)
    if held_out_count < _MIN_DEV_PAIRS:
        return DevSelection(is_held_out, ~is_held_out)
    is_interior = np.zeros(pair_count, bool)
    for start, stop in _choose_runs(source, held_out_count, seed):
        margin = int(_RUN_MARGIN_FRACTION * (stop - start))
        is_held_out[start:stop] = True
        is_interior[start + margin : stop - margin] = True
    indices = np.flatnonzero(is_interior)
    similarities = compute_max_similarities(source, indices, ~is_held_out)
    # In a corpus of formulaic lines nearly all are near-duplicates, so the criterion is relaxed.
    for is_novel in (similarities < _NEAR_DUPLICATE_SIMILARITY, similarities < 1):
        if is_novel.sum() >= _MIN_DEV_PAIRS:
            is_interior[indices] = is_novel
            break
    return DevSelection(is_held_out, is_interior)


def compute_max_similarities(
    corpus: Corpus, line_indices: NDArray[np.intp], is_training: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Return, for each of `line_indices`, its similarity to the nearest line that `is_training`.

    Only the training lines that share the largest fraction of bigrams with it are compared.
    """
    from rapidfuzz.distance import Indel

    boundaries = corpus.boundaries
    lengths = corpus.sentence_lengths

    def get_padded_tokens(index: int) -> IdArray:
        return corpus.tokens[boundaries[index] : boundaries[index + 1] + 1]

    line_bigrams = [np.unique(_encode_bigrams(get_padded_tokens(i))) for i in line_indices]
    bigrams, lines = _retrieve_lines(corpus, np.unique(np.concatenate(line_bigrams)), is_training)
    similarities = np.zeros(len(line_indices))
    for row, (index, keys) in enumerate(zip(line_indices, line_bigrams, strict=True)):
        ranges = zip(bigrams.searchsorted(keys), bigrams.searchsorted(keys, "right"), strict=True)
        retrieved = np.concatenate([lines[start:stop] for start, stop in ranges])
        candidates, shared_counts = np.unique(retrieved, return_counts=True)
        overlaps = shared_counts / (lengths[candidates] + lengths[index])
        tokens = get_padded_tokens(index)[1:-1].tolist()
        for candidate in candidates[np.argsort(-overlaps, kind="stable")[:_MAX_COMPARED_LINES]]:
            other_tokens = get_padded_tokens(candidate)[1:-1].tolist()
            similarity = Indel.normalized_similarity(tokens, other_tokens)
            similarities[row] = max(similarities[row], similarity)
    return similarities


def _choose_runs(source: Corpus, held_out_count: int, seed: int) -> Iterator[tuple[int, int]]:
    """Yield runs of about `held_out_count` lines in all, one from each section of `source`.

    Of several random runs in a section, the one that has least in common with the lines around it
    is the likeliest to consist of whole documents.
    """
    rng = np.random.default_rng(seed)
    run_count = max(held_out_count // _MIN_RUN_PAIRS, 1)
    run_length = held_out_count // run_count
    section_length = len(source) // run_count
    for section in range(run_count):
        offsets = rng.integers(section_length - run_length + 1, size=_CANDIDATE_RUNS_PER_SECTION)
        starts = (section * section_length + offsets).tolist()
        start = min(starts, key=lambda start: _measure_context_overlap(source, start, run_length))
        yield start, start + run_length


def _measure_context_overlap(corpus: Corpus, start: int, length: int) -> float:
    """Return the fraction of the bigrams in `length` lines of `corpus`, from `start` on, that also
    occur in as many lines before or after them.
    """
    line_indices = np.clip(
        [start - length, start, start + length, start + 2 * length], 0, len(corpus)
    )
    before, run, after = (
        _encode_bigrams(corpus.tokens[first : last + 1])
        for first, last in pairwise(corpus.boundaries[line_indices])
    )
    return float(np.isin(run, np.concatenate([before, after])).mean())


def _encode_bigrams(tokens: IdArray) -> NDArray[np.int64]:
    return tokens[:-1].astype(np.int64) << _WORD_ID_BITS | tokens[1:]


def _retrieve_lines(
    corpus: Corpus, query_bigrams: NDArray[np.int64], is_training: NDArray[np.bool_]
) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """Return an inverted index of the sorted `query_bigrams` over the lines that `is_training`.

    It is two arrays of equal length: bigrams in ascending order, and a line that holds each.
    """
    bigram_chunks = []
    line_chunks = []
    for start in range(0, len(corpus.tokens) - 1, _CHUNK_TOKENS):
        bigrams = _encode_bigrams(corpus.tokens[start : start + _CHUNK_TOKENS + 1])
        is_queried = query_bigrams.take(query_bigrams.searchsorted(bigrams), mode="clip") == bigrams
        positions = np.flatnonzero(is_queried)
        lines = corpus.get_sentence_indices(start + positions + 1)
        bigrams = bigrams[positions[is_training[lines]]]
        lines = lines[is_training[lines]]
        order = np.argsort(bigrams, kind="stable")
        ranks = np.arange(len(order)) - bigrams[order].searchsorted(bigrams[order])
        order = order[ranks < _MAX_LINES_PER_BIGRAM]
        bigram_chunks.append(bigrams[order])
        line_chunks.append(lines[order])
    bigrams = np.concatenate(bigram_chunks)
    order = np.argsort(bigrams, kind="stable")
    return bigrams[order], np.concatenate(line_chunks)[order]
