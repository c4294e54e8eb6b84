"""Padded batches of source sentences."""

from collections.abc import Iterator
from typing import NamedTuple

from hybridmt.nmt.arrays.protocol import Array, ArrayOps
from hybridmt.nmt.dataset import TOKEN_ID_COLUMN, IndexArray, SourceDataset
from hybridmt.nmt.vocabulary import PAD_ID

GPU_SIZE_MULTIPLE = 8
"""A GPU's fast matrix products need dimensions that are a multiple of this value."""

_CPU_BLOCK_TOKENS = 256  # the activations of this many source tokens fit in a CPU's cache


class SourceBatch(NamedTuple):
    """Padded source sentences, with their hints if the network uses hints."""

    token_ids: Array  # (sentences, length)
    hints: Array | None  # (sentences, hints, fields of Hint)
    phrases: Array | None = None  # (sentences, tokens, fields of PhraseToken)

    @classmethod
    def from_dataset(
        cls, sources: SourceDataset, indices: IndexArray, ops: ArrayOps
    ) -> "SourceBatch":
        """Build a batch of the arrays of `ops` from the sentences of `sources` at `indices`."""
        hints = None
        if sources.hints is not None:
            length_multiple = GPU_SIZE_MULTIPLE if ops.is_gpu else 1
            hints = ops.from_numpy(sources.hints.pad_rows(indices, length_multiple))
        phrases = None
        if sources.phrases is not None:
            phrases = ops.from_numpy(sources.phrases.pad_rows(indices))
        return cls(ops.from_numpy(sources.token_ids.pad_rows(indices)), hints, phrases)

    @property
    def input_ids(self) -> list[Array]:
        """The token ids of the sentences, followed by those of the hints if there are any."""
        if self.hints is None:
            return [self.token_ids]
        return [self.token_ids, self.hints[..., TOKEN_ID_COLUMN]]

    def split_into_blocks(self) -> Iterator[tuple[slice, "SourceBatch"]]:
        """Yield the rows of each block that fits in a CPU's cache, and the block itself.

        Each block is padded only to the length of its longest sentence.
        """
        row_count = max(_CPU_BLOCK_TOKENS // self.token_ids.shape[1], 1)
        for start in range(0, len(self.token_ids), row_count):
            rows = slice(start, start + row_count)
            token_ids = self.token_ids[rows]
            hints = None
            if self.hints is not None:
                hints = self.hints[rows]
                hints = hints[:, : _find_unpadded_length(hints[..., TOKEN_ID_COLUMN])]
            yield rows, SourceBatch(token_ids[:, : _find_unpadded_length(token_ids)], hints)


def _find_unpadded_length(token_ids: Array) -> int:
    """Return the length of the longest row of `token_ids`, without its padding."""
    is_used: list[bool] = (token_ids != PAD_ID).any(0).tolist()
    return len(is_used) - is_used[::-1].index(True)
