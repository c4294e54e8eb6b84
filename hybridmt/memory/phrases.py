"""The parts of a stored translation that also translate a new sentence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import chain, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel

from hybridmt.memory.alignment import AlignedPair
from hybridmt.text.spans import Span


class SentenceMatch(NamedTuple):
    """A stored `pair` that has words in common with a tokenized sentence."""

    pair: AlignedPair
    similarity: float
    is_trained: bool
    """Whether the model was trained on the pair, and so already has its phrases."""


SentenceMatches = Sequence[Sequence[SentenceMatch]]
"""For each sentence, its matches, the most similar first. Empty if no sentence has any."""


class SharedPhrase(NamedTuple):
    """A `span` of a sentence, which a stored pair has at `stored_span` and translates."""

    span: Span
    stored_span: Span
    target_span: Span
    confidence: float
    """The mean confidence of the links of its source tokens."""
    run_length: int
    """The length of the longest token sequence around it that both sources have."""


class RetainedWord(NamedTuple):
    """A `word` of a stored translation that a new sentence's translation can have too."""

    word: str
    source_position: int | None
    """The token of the new sentence that it translates, or None if it is unaligned."""
    preceding_positions: Sequence[int]
    """The tokens that only the new sentence has, if their translation belongs just before it."""


def find_shared_phrases(
    tokens: Sequence[str], pair: AlignedPair, max_length: int
) -> Iterator[SharedPhrase]:
    """Yield the phrases of `tokens`, up to `max_length` long, that `pair` translates."""
    for span, stored_start in _find_shared_runs(tokens, pair.source.tokens):
        run_length = span.stop - span.start
        shift = span.start - stored_start
        stored_stop = stored_start + run_length
        min_start = stored_start + _joins_word(pair, stored_start, -1)
        max_stop = stored_stop - _joins_word(pair, stored_stop - 1, 1)
        for start in range(min_start, max_stop):
            for stop in range(start + 1, min(start + max_length, max_stop) + 1):
                stored_span = Span(start, stop)
                if target_span := pair.project_span(stored_span):
                    confidence = sum(pair.confidences[start:stop]) / (stop - start)
                    yield SharedPhrase(
                        stored_span.shift_by(shift),
                        stored_span,
                        target_span,
                        confidence,
                        run_length,
                    )


def _joins_word(pair: AlignedPair, position: int, shift: int) -> bool:
    """Return whether the source token of `pair` at `position` may share its translation with the
    one at `position + shift`, since both are content words and that one is unaligned.
    """
    neighbor = position + shift
    is_content = pair.source.is_content
    if not 0 <= neighbor < len(is_content) or pair.target_indices[neighbor]:
        return False
    return is_content[position] and is_content[neighbor]


def _find_shared_runs(
    tokens: Sequence[str], stored_tokens: Sequence[str]
) -> Iterator[tuple[Span, int]]:
    """Yield each maximal span of `tokens` that `stored_tokens` has too, with its start there."""
    positions = defaultdict(list)
    for index, token in enumerate(stored_tokens):
        positions[token].append(index)
    for start, token in enumerate(tokens):
        for stored_start in positions.get(token, ()):
            if start and stored_start and tokens[start - 1] == stored_tokens[stored_start - 1]:
                continue
            max_length = min(len(tokens) - start, len(stored_tokens) - stored_start)
            length = 1
            while (
                length < max_length
                and tokens[start + length] == stored_tokens[stored_start + length]
            ):
                length += 1
            yield Span(start, start + length), stored_start


def list_retained_words(tokens: Sequence[str], pair: AlignedPair) -> list[RetainedWord]:
    """Return the target tokens of `pair` without those that translate what `tokens` lacks."""
    if not any(pair.source_indices):
        return []
    positions: dict[int, int] = {}
    replacements: dict[int, range] = {}  # By the position of each stored token that differs.
    insertions: dict[int, range] = {}  # By the position of the stored token after them.
    stored_stop = stop = 0
    for stored_start, start, size in Indel.opcodes(pair.source.tokens, tokens).as_matching_blocks():
        replacements |= dict.fromkeys(range(stored_stop, stored_start), range(stop, start))
        if stored_stop == stored_start:
            insertions[stored_start] = range(stop, start)
        stored_stop, stop = stored_start + size, start + size
        positions.update(zip(range(stored_start, stored_stop), range(start, stop), strict=True))
    is_retained = _mark_retained_tokens(pair, positions.keys())
    words = []
    new_positions: list[int] = []
    for index, stored_indices in enumerate(pair.source_indices):
        if not is_retained[index]:
            new_positions += chain.from_iterable(replacements.get(i, ()) for i in stored_indices)
            continue
        position = None
        if stored_indices:
            position = positions[stored_indices[0]]
            new_positions += insertions.get(stored_indices[0], ())
        words.append(RetainedWord(pair.target.tokens[index], position, new_positions))
        new_positions = []
    return words


def _mark_retained_tokens(pair: AlignedPair, shared_positions: Set[int]) -> list[bool]:
    """Return whether each target token of `pair` translates only `shared_positions` of its source.

    A source word that differs and is unaligned may be translated together with a neighbor, as in
    a compound, or by any unaligned content word; so those are not retained. Otherwise an unaligned
    content word is retained between retained words, and another word beside one.
    """
    source = pair.source
    unexplained_positions = [
        position
        for position, token in enumerate(source.tokens)
        if token.isalpha()
        and position not in shared_positions
        and not pair.target_indices[position]
    ]
    neighbors = {position + shift for position in unexplained_positions for shift in (-1, 1)}
    reliable_positions = {
        position
        for position in shared_positions
        if not (position in neighbors and source.is_content[position])
    }
    has_unexplained_content = any(source.is_content[position] for position in unexplained_positions)
    flags = [set(indices) <= reliable_positions for indices in pair.source_indices]
    aligned_indices = [index for index, indices in enumerate(pair.source_indices) if indices]
    for before, after in pairwise([-1, *aligned_indices, len(flags)]):
        sides = before < 0 or flags[before], after == len(flags) or flags[after]
        for index in range(before + 1, after):
            is_content = pair.target.is_content[index]
            flags[index] = all(sides) and not has_unexplained_content if is_content else any(sides)
    return flags
