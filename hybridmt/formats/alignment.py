"""Word alignments, and their text format: one line of `source-target` links per sentence pair."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hybridmt._native import links as kernel
from hybridmt._native.bitext import Bitext
from hybridmt.errors import InputError
from hybridmt.storage.array_store import ArrayStore, ArrayStoreWriter
from hybridmt.storage.files import PathLike, read_text_blocks
from hybridmt.text.corpus import Corpus, IdArray

MAX_POSITION = 100_000
"""The exclusive upper bound on a token position in an alignment file."""


@dataclass(frozen=True)
class Alignment:
    """The word alignment links of a sequence of sentence pairs, in one flat array."""

    offsets: NDArray[np.int64]
    """The first row of `links` for each sentence pair, followed by the total link count."""
    links: IdArray
    """Shape (link count, 2): 0-based source and target positions within the sentences.

    The links of a sentence pair are sorted by target position, then by source position.
    """

    @classmethod
    def from_links(cls, sentences: Iterable[Iterable[tuple[int, int]]]) -> "Alignment":
        """Create an alignment from the (source, target) links of each of `sentences`.

        The links may be in any order, and duplicates are dropped.
        """
        sorted_links = [sorted(set(links), key=lambda link: link[::-1]) for links in sentences]
        flat_links = np.array([link for links in sorted_links for link in links], np.int32)
        return cls.from_counts([len(links) for links in sorted_links], flat_links.reshape(-1, 2))

    @classmethod
    def from_counts(
        cls, counts: Sequence[int] | NDArray[np.integer], links: IdArray
    ) -> "Alignment":
        """Create an alignment from sorted `links` and the link `counts` of the sentence pairs."""
        return cls(np.r_[0, np.cumsum(counts)].astype(np.int64), links)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sentence_indices(self) -> NDArray[np.intp]:
        """For each link, the index of its sentence pair."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def select_sentences(self, mask: NDArray[np.bool_]) -> "Alignment":
        """Return the alignment of the sentence pairs for which `mask` is true."""
        link_counts = np.diff(self.offsets)
        return self.from_counts(link_counts[mask], self.links[mask[self.sentence_indices]])

    def to_text(self) -> bytes:
        """Return the alignment in Moses's text format, with lines such as `0-0 1-2`."""
        return kernel.format_links(self.offsets, self.links)

    def require_links_in_range(
        self,
        source: Corpus,
        target: Corpus,
        path: PathLike,
        line_indices: NDArray[np.intp] | None = None,
    ) -> None:
        """Raise InputError if a link points past the end of its sentence in `source` or `target`.

        The message names the alignment file `path` and the line. If some lines of that file were
        skipped, `line_indices` gives the 0-based line of each sentence pair.
        """
        sentence_indices = self.sentence_indices
        lengths = np.c_[source.sentence_lengths, target.sentence_lengths][sentence_indices]
        invalid_rows = np.flatnonzero((self.links >= lengths).any(axis=1))
        if len(invalid_rows) == 0:
            return
        row = invalid_rows[0]
        line_index = sentence_indices[row]
        if line_indices is not None:
            line_index = line_indices[line_index]
        source_position, target_position = self.links[row]
        source_length, target_length = lengths[row]
        raise InputError(
            f"{path}, line {line_index + 1}: the link {source_position}-{target_position} lies"
            f" outside a sentence pair of {source_length} and {target_length} tokens; positions"
            " are 0-based, the source comes first, and any whitespace separates tokens"
        )

    def compute_corpus_links(self, source: Corpus, target: Corpus) -> IdArray:
        """Return the links as positions in the token arrays of `source` and `target`."""
        starts = np.c_[source.sentence_starts, target.sentence_starts].astype(np.int32)
        links: IdArray = self.links + np.repeat(starts, np.diff(self.offsets), axis=0)
        return links

    def save(self, directory: Path) -> None:
        """Write the alignment to `directory` as an array store."""
        store = ArrayStoreWriter(directory)
        store.write_array("offsets", self.offsets)
        store.write_array("links", self.links)
        store.write_header()

    @classmethod
    def load(cls, directory: Path) -> "Alignment":
        """Memory-map the alignment that `save` wrote to `directory`."""
        store = ArrayStore(directory)
        return cls(store.map_array("offsets"), store.map_array("links"))


@dataclass(frozen=True)
class AlignedCorpus:
    """A tokenized parallel corpus with its word alignment."""

    source: Corpus
    target: Corpus
    alignment: Alignment

    @property
    def links(self) -> IdArray:
        """The links as positions in the two token arrays, computed on each access."""
        return self.alignment.compute_corpus_links(self.source, self.target)

    def select_sentences(self, mask: NDArray[np.bool_]) -> "AlignedCorpus":
        """Return the sentence pairs for which `mask` is true, with their links."""
        return AlignedCorpus(
            self.source.select_sentences(mask),
            self.target.select_sentences(mask),
            self.alignment.select_sentences(mask),
        )

    def create_bitext(self) -> Bitext:
        """Return the corpus in the representation that the phrase extraction kernels read."""
        return Bitext(self.source.tokens, self.target.tokens, self.links)


def compute_aligned_spans(
    positions: IdArray, aligned_positions: IdArray, position_count: int
) -> tuple[IdArray, IdArray]:
    """Return the starts and stops of the spans to which `position_count` tokens are aligned.

    Link i joins `positions[i]` to `aligned_positions[i]` in the other language. Each span is the
    smallest half-open one that covers a token's links. An unaligned token has start > stop.
    """
    starts = np.full(position_count, np.iinfo(np.int32).max, np.int32)
    stops = np.zeros(position_count, np.int32)
    np.minimum.at(starts, positions, aligned_positions)
    np.maximum.at(stops, positions, aligned_positions + 1)
    return starts, stops


def read_alignment(path: PathLike, encoding: str = "utf-8") -> Alignment:
    """Read the alignment file `path` in `encoding`. Raises InputError for an invalid line."""
    count_chunks = [np.zeros(0, np.int64)]
    link_chunks = [np.zeros((0, 2), np.int32)]
    for block in read_text_blocks(path, encoding):
        link_counts, links = kernel.parse_links(block.encode())
        count_chunks.append(link_counts)
        link_chunks.append(links)
        if len(link_counts) < block.count("\n"):  # the kernel stops at an invalid line
            line_number = sum(map(len, count_chunks)) + 1
            raise InputError(
                f"{path}, line {line_number}: expected links such as '0-0 1-2',"
                " with 0-based positions"
            )
    alignment = Alignment.from_counts(np.concatenate(count_chunks), np.concatenate(link_chunks))
    invalid_rows = np.flatnonzero((alignment.links >= MAX_POSITION).any(axis=1))
    if len(invalid_rows) > 0:
        line_number = alignment.sentence_indices[invalid_rows[0]] + 1
        raise InputError(
            f"{path}, line {line_number}: a position is {MAX_POSITION:,} or more;"
            " split the text into sentences"
        )
    return alignment
