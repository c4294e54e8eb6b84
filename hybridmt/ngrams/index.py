"""A suffix array index that gives the frequency and branching entropies of a corpus's phrases.

The left (right) branching entropy of a phrase is the entropy, in bits, of the word before (after)
it (Jin and Tanaka-Ishii 2006). The start and the end of a sentence each count as one such word.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridmt._native import entropy
from hybridmt.errors import InputError
from hybridmt.storage.array_store import ArrayStore, ArrayStoreWriter
from hybridmt.storage.atomic import create_atomically
from hybridmt.storage.checksums import verify_checksums, write_checksums
from hybridmt.storage.files import PathLike
from hybridmt.text.corpus import Corpus, IdArray, StoredVocabulary

DEFAULT_MAX_PHRASE_LENGTH = 7
_MAX_SUPPORTED_PHRASE_LENGTH = 254


class PhraseStats(NamedTuple):
    """A phrase's `frequency`, and its `left` and `right` branching entropies in bits."""

    frequency: int
    left: float
    right: float


@dataclass(frozen=True)
class NgramIndex:
    """An index of all phrases of `corpus` that have at most `max_length` words."""

    corpus: Corpus
    suffix_array: IdArray
    """The corpus positions, sorted by the word sequences that start there."""
    levels: Sequence[tuple[IdArray, NDArray[np.float32]]]
    """For each phrase length from 1, the phrases that have a nonzero entropy: the rank of each
    one's first occurrence in `suffix_array`, and its left and right entropies."""

    @classmethod
    def from_corpus(
        cls, corpus: Corpus, max_length: int = DEFAULT_MAX_PHRASE_LENGTH
    ) -> "NgramIndex":
        """Index the phrases of `corpus` that have at most `max_length` words."""
        if not 1 <= max_length <= _MAX_SUPPORTED_PHRASE_LENGTH:
            raise InputError(
                f"cannot index phrases of max_length={max_length} words;"
                f" use 1 to {_MAX_SUPPORTED_PHRASE_LENGTH}"
            )
        suffix_array, levels = entropy.compute_entropies(corpus.tokens, max_length)
        return cls(corpus, suffix_array, levels)

    @property
    def max_length(self) -> int:
        """The length in words of the longest phrases in the index."""
        return len(self.levels)

    def look_up_phrases(self, phrases: IdArray) -> tuple[IdArray, NDArray[np.float32]]:
        """Return the frequencies and entropies of `phrases`, word ids of shape (count, length).

        The results have shapes (count,) and (count, 2), with the left entropy first. A phrase that
        contains `BOUNDARY_ID` or `UNKNOWN_WORD_ID` has frequency 0.
        """
        phrase_length = phrases.shape[1]
        if not 1 <= phrase_length <= self.max_length:
            raise InputError(
                f"the index contains phrases of 1 to {self.max_length} words, not {phrase_length};"
                " rebuild it with a greater --max-length"
            )
        ranks, entropies = self.levels[phrase_length - 1]
        return entropy.look_up_phrases(
            self.corpus.tokens, self.suffix_array, ranks, entropies, np.ascontiguousarray(phrases)
        )

    def save(self, directory: PathLike) -> None:
        """Write the index and its checksums atomically to `directory`."""
        with create_atomically(directory) as temporary_directory:
            writer = ArrayStoreWriter(temporary_directory)
            writer.write_words("words", self.corpus.vocabulary.words)
            writer.write_array("tokens", self.corpus.tokens)
            writer.write_array("order", self.suffix_array)
            for length, (ranks, entropies) in enumerate(self.levels, 1):
                writer.write_array(f"ranks{length}", ranks)
                writer.write_array(f"entropies{length}", entropies)
            writer.write_header(max_length=self.max_length)
            write_checksums(temporary_directory)

    @classmethod
    def load(cls, directory: PathLike, *, verify_files: bool = True) -> "NgramIndex":
        """Memory-map the index in `directory`, after verifying its checksums if `verify_files`."""
        if verify_files:
            verify_checksums(Path(directory))
        store = ArrayStore(Path(directory))
        levels = [
            (store.map_array(f"ranks{length}"), store.map_array(f"entropies{length}"))
            for length in range(1, store.metadata["max_length"] + 1)
        ]
        corpus = Corpus(StoredVocabulary(store.read_text("words")), store.map_array("tokens"))
        return cls(corpus, store.map_array("order"), levels)
