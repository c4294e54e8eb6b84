"""Sentences and hints as arrays of token ids, and their division into batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridmt.nmt.phrases import PhraseList, PhraseToken
from hybridmt.nmt.vocabulary import EOS_ID, PAD_ID
from hybridmt.text.corpus import IdArray

HINT_LABEL_COUNT = 160

MAX_TRAINING_SENTENCE_TOKENS = 150
"""Pairs with a longer sentence, not counting EOS, are excluded from training."""

IndexArray = NDArray[np.intp]


class Hint(NamedTuple):
    """A candidate target token that the decoder can attend to and copy.

    The hints of a sentence form a lattice. The network learns an embedding for each label, which
    must be below `HINT_LABEL_COUNT`.
    """

    token_id: int
    previous_index: int
    """The index of its predecessor in the lattice, or -1 if it may start the sentence."""
    source_index: int
    """The index of the source token that it translates."""
    role_label: int
    score_label: int
    coverage_reward: int = 0
    """The reward that search adds for producing it. It is not an input of the network."""


# The columns of an array of hints.
TOKEN_ID_COLUMN = Hint._fields.index("token_id")
PREVIOUS_INDEX_COLUMN = Hint._fields.index("previous_index")
SOURCE_INDEX_COLUMN = Hint._fields.index("source_index")
ROLE_LABEL_COLUMN = Hint._fields.index("role_label")
SCORE_LABEL_COLUMN = Hint._fields.index("score_label")
COVERAGE_REWARD_COLUMN = Hint._fields.index("coverage_reward")

FlatHints = bytes
"""The concatenated fields of all hints of a sentence, each a native int32."""

_PADDING_HINT = Hint(PAD_ID, -1, 0, 0, 0)  # also serves as a `PhraseToken` without effect


@dataclass(frozen=True)
class RaggedArray:
    """Rows of different lengths, stored contiguously."""

    values: IdArray
    """Token ids of shape (elements,), or hints of shape (elements, fields)."""
    offsets: IndexArray
    """The start of each row in `values`, followed by the total length."""

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[int]]) -> "RaggedArray":
        """Build an array from `rows` of integers."""
        values = np.fromiter(chain.from_iterable(rows), np.int32)
        return cls(values, np.cumsum([0, *map(len, rows)]))

    @classmethod
    def from_hints(cls, rows: Sequence[FlatHints]) -> "RaggedArray":
        """Build an array whose elements are hints, from one item of `rows` per sentence."""
        values = np.frombuffer(bytearray().join(rows), np.int32).reshape(-1, len(Hint._fields))
        return cls(values, np.cumsum([0, *map(len, rows)]) // (values.itemsize * values.shape[1]))

    @classmethod
    def from_phrases(cls, phrase_lists: Iterable[PhraseList]) -> "RaggedArray":
        """Build an array whose elements are phrase tokens, from `phrase_lists`."""
        flat = cls.from_rows([phrases.values for phrases in phrase_lists])
        field_count = len(PhraseToken._fields)
        return cls(flat.values.reshape(-1, field_count), flat.offsets // field_count)

    @classmethod
    def from_rows_with_eos(cls, rows: Iterable[Sequence[int]]) -> "RaggedArray":
        """Build an array from `rows` of token ids, appending `EOS_ID` to each."""
        return cls.from_rows([(*row, EOS_ID) for row in rows])

    @classmethod
    def from_token_stream(cls, token_ids: IdArray) -> "RaggedArray":
        """Build an array from `token_ids` in the layout of `Corpus.tokens`; rows end with EOS."""
        return cls(token_ids[1:], np.flatnonzero(token_ids == EOS_ID))

    @cached_property
    def lengths(self) -> IndexArray:
        """The length of each row."""
        return np.diff(self.offsets)

    def pad_rows(self, indices: IndexArray, length_multiple: int = 1) -> NDArray[np.int64]:
        """Return the rows at `indices` as a padded array of shape (rows, length[, fields]).

        The length is that of the longest row, rounded up to a multiple of `length_multiple`.
        """
        lengths = self.lengths[indices]
        padded_length = -(-lengths.max() // length_multiple) * length_multiple
        columns = np.arange(padded_length)
        rows = self.values.take(self.offsets[indices, None] + columns, axis=0, mode="clip")
        padding = PAD_ID if rows.ndim == 2 else _PADDING_HINT[: rows.shape[2]]
        rows[columns >= lengths[:, None]] = padding
        return rows.astype(np.int64)


@dataclass(frozen=True)
class SourceDataset:
    """Source sentences, with their hints if the network uses hints."""

    token_ids: RaggedArray
    """Each sentence ends with `EOS_ID`."""
    hints: RaggedArray | None = None
    """Each sentence has at least one hint."""
    phrases: RaggedArray | None = None
    """The `PhraseToken`s that steer the search, from `RaggedArray.from_phrases`."""

    def __len__(self) -> int:
        return len(self.token_ids.lengths)


@dataclass(frozen=True)
class ParallelDataset:
    """Source sentences and their translations, each of which ends with `EOS_ID`."""

    source: SourceDataset
    target: RaggedArray
    max_trainable_tokens: int = MAX_TRAINING_SENTENCE_TOKENS
    """Pairs with a longer sentence, not counting EOS, are excluded from training."""

    @classmethod
    def from_token_streams(cls, source: IdArray, target: IdArray) -> "ParallelDataset":
        """Build a dataset from `source` and `target` ids in the layout of `Corpus.tokens`."""
        source_dataset = SourceDataset(RaggedArray.from_token_stream(source))
        return cls(source_dataset, RaggedArray.from_token_stream(target))

    @cached_property
    def pair_lengths(self) -> IndexArray:
        """The length of the longer sentence of each pair, including EOS."""
        return np.maximum(self.source.token_ids.lengths, self.target.lengths)

    @cached_property
    def trainable_indices(self) -> IndexArray:
        """The indices of the pairs that are within `max_trainable_tokens`."""
        return np.flatnonzero(self.pair_lengths <= self.max_trainable_tokens + 1)

    def make_batches(
        self, batch_tokens: int, rng: np.random.Generator, batch_sentences: int | None = None
    ) -> list[IndexArray]:
        """Return the indices of the trainable pairs, in batches of similar lengths.

        A batch has `batch_sentences` pairs if that is set, and otherwise at most `batch_tokens`
        source or target tokens, including padding. `rng` shuffles the pairs and the batches.
        """
        order = rng.permutation(self.trainable_indices)
        lengths = self.pair_lengths[order]
        if self.source.hints is None:
            secondary_keys = self.source.token_ids.lengths - self.target.lengths
        else:
            secondary_keys = self.source.hints.lengths
        # Alternating the direction of the secondary key keeps a batch homogeneous even when it
        # spans two lengths.
        directions = np.where(lengths % 2, 1, -1)
        order = order[np.lexsort((secondary_keys[order] * directions, lengths))]
        if batch_sentences:
            batches = np.split(order, range(batch_sentences, len(order), batch_sentences))
        else:
            slices = split_into_batches(self.pair_lengths[order].tolist(), batch_tokens)
            batches = [order[batch_slice] for batch_slice in slices]
        return [batches[index] for index in rng.permutation(len(batches))]


def batch_by_length(lengths: IndexArray, batch_tokens: int) -> list[IndexArray]:
    """Return the indices of `lengths`, shortest first, in batches of at most `batch_tokens`."""
    order = np.argsort(lengths, kind="stable")
    slices = split_into_batches(lengths[order].tolist(), batch_tokens)
    return [order[batch_slice] for batch_slice in slices]


def split_into_batches(sorted_lengths: Sequence[int], batch_tokens: int) -> list[slice]:
    """Split ascending `sorted_lengths` into slices of at most `batch_tokens` padded tokens.

    A sentence that is longer than `batch_tokens` forms a batch by itself.
    """
    if not sorted_lengths:
        return []
    slices = []
    start = 0
    for index, length in enumerate(sorted_lengths):
        if index > start and (index + 1 - start) * length > batch_tokens:
            slices.append(slice(start, index))
            start = index
    return [*slices, slice(start, len(sorted_lengths))]
