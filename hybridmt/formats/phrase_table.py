"""The memory-mapped phrase table, and its conversion from and to Moses's text tables.

A table is an array store. `cells` holds one block for each source phrase, with all of its entries;
`starts` holds the offsets of the blocks; `slots` is a hash index from source phrase to block; and
`reordering` holds the distinct rows of reordering scores. The kernels' table.pxd gives the layout.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hybridmt._native import table_text
from hybridmt._native.strings import StringInterner
from hybridmt._native.table import PhraseBlockReader, PhraseBlockWriter
from hybridmt.errors import InputError
from hybridmt.formats.moses_encoding import UTF_8, read_model_blocks, read_model_lines
from hybridmt.formats.moses_xml import split_words
from hybridmt.storage.array_store import ArrayStore, ArrayStoreWriter
from hybridmt.storage.atomic import create_atomically, open_atomic_output
from hybridmt.storage.files import PathLike
from hybridmt.storage.temporary import create_temporary_directory
from hybridmt.text.corpus import Vocabulary

_MAX_PHRASE_WORDS = 254
_SLOTS_PER_PHRASE = 1.5
_BLOCKS_PER_BATCH = 4_000
_LINES_PER_BATCH = 4_000
_MAX_RESIDENT_BYTES = 400 << 20
_NO_LIMIT = 2**31 - 1
_STANDARD_SCORE_COUNT = 4
_STANDARD_DIRECT_SCORE_INDEX = 2

PhraseTableRow = tuple[str, tuple[str, ...], tuple[float, ...]]
"""A source phrase, the words of its translation, and the scores of the pair."""


@dataclass(frozen=True)
class PhraseTableEntry:
    """One translation of a source phrase."""

    target: tuple[str, ...]
    scores: tuple[float, ...]
    """Probabilities. In a standard table: p(f|e), lex(f|e), p(e|f), lex(e|f)."""
    counts: tuple[float, float, float]
    """The corpus counts of the target, the source and the pair; zeros if the table has none."""
    links: tuple[tuple[int, int], ...]
    """The word alignment, as (source, target) positions within the phrases."""


def decode_links(encoded_links: bytes) -> tuple[tuple[int, int], ...]:
    """Return the (source, target) links in `encoded_links`.

    The encoding lists the 1-based source positions of each target word, separated by zero bytes.
    """
    return tuple(
        (source - 1, target)
        for target, sources in enumerate(encoded_links.split(b"\0"))
        for source in sources
    )


class PhraseTable:
    """The memory-mapped phrase table in `directory`. Only its builder opens it as `writable`."""

    def __init__(self, directory: PathLike, *, writable: bool = False) -> None:
        store = ArrayStore(Path(directory), writable=writable)
        self._store = store
        self.max_source_length: int = store.metadata["longest_source"]
        self.score_count: int = store.metadata["score_count"]
        self.reordering_count: int = store.metadata["reordering_count"]
        cells = store.map_array("cells")
        self.is_large = cells.nbytes > _MAX_RESIDENT_BYTES
        """Whether look-ups must call `release_pages` now and then to bound resident memory."""
        self.kernel = PhraseBlockReader(
            cells,
            store.map_array("starts"),
            store.map_array("slots"),
            store.map_array("reordering"),
            StringInterner.from_lines(store.read_text("target_words")),
            self.score_count,
        )

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The target words."""
        return Vocabulary(self._store.read_words("target_words"))

    @cached_property
    def direct_score_index(self) -> int:
        """The index of p(e|f) among the scores; the last one if there are fewer than four."""
        if self.score_count >= _STANDARD_SCORE_COUNT:
            return _STANDARD_DIRECT_SCORE_INDEX
        return self.score_count - 1

    def find_entries(
        self,
        source: Sequence[str],
        limit: int = _NO_LIMIT,
        *,
        require_aligned_boundaries: bool = False,
    ) -> list[PhraseTableEntry]:
        """Return up to `limit` entries for the words `source`, in descending order of p(e|f).

        `require_aligned_boundaries` omits entries that begin or end with an unaligned word.
        """
        raw_entries = self.kernel.get_entries(
            " ".join(source).encode(), self.direct_score_index, limit, require_aligned_boundaries
        )
        return [
            PhraseTableEntry(
                tuple(self.vocabulary.decode_ids(word_ids)), scores, counts, decode_links(links)
            )
            for word_ids, scores, counts, links in raw_entries
        ]

    def has_source(self, source: str) -> bool:
        """Return whether the phrase `source`, with single spaces between its words, has entries."""
        return self.kernel.has_source(source.encode())

    def iterate_sources(self, length: int) -> Iterator[str]:
        """Yield each source phrase of `length` words, in storage order."""
        block_count = len(self._store.map_array("starts"))
        for first_block in range(0, block_count, _BLOCKS_PER_BATCH):
            yield from self.kernel.list_sources(length, first_block, _BLOCKS_PER_BATCH)
            self.release_pages()

    def release_pages(self) -> None:
        """Drop the entries read so far from resident memory, which bounds it during a full scan."""
        self._store.release_pages("cells")

    def write_text(self, phrases_path: PathLike, reordering_path: PathLike | None = None) -> None:
        """Write Moses's text phrase table to `phrases_path`, sorted as by `LC_ALL=C sort`.

        The reordering table is written to `reordering_path`, unless that is None.
        """
        block_order = table_text.sort_blocks(self.kernel)
        with ExitStack() as stack:
            streams = [
                stack.enter_context(open_atomic_output(path))
                for path in (phrases_path, reordering_path)
                if path
            ]
            for start in range(0, len(block_order), _BLOCKS_PER_BATCH):
                block_indices = block_order[start : start + _BLOCKS_PER_BATCH]
                texts = table_text.format_blocks(self.kernel, block_indices)
                for stream, text in zip(streams, texts, strict=False):
                    stream.write(text)
                self.release_pages()


class PhraseTableBuilder:
    """Writes a table into `directory` from the blocks that a kernel adds to `writer`.

    `target_words` is the initial target vocabulary, and each entry has `score_count` scores. Call
    `write_cells`, then `build_index`.
    """

    def __init__(self, directory: Path, target_words: Sequence[str], score_count: int) -> None:
        self.writer = PhraseBlockWriter(StringInterner(target_words), score_count)
        self._directory = directory
        self._score_count = score_count
        self._store = ArrayStoreWriter(directory)

    def write_cells(self, batches: Iterable[object]) -> None:
        """Iterate over `batches`, writing to disk the blocks that each step adds to `writer`."""

        def drain_cells() -> Iterator[NDArray[np.uint32]]:
            for _ in batches:
                yield self.writer.drain_cells(is_finished=False)
            yield self.writer.drain_cells(is_finished=True)

        self._store.write_array_chunks("cells", drain_cells())

    def build_index(self, max_source_length: int, reordering_count: int) -> PhraseTable | None:
        """Build the hash index, complete the store, and return the table, opened as writable.

        `max_source_length` is in words, and each entry has `reordering_count` reordering scores.
        Returns None if a source phrase has more than one block.
        """
        block_offsets = self.writer.get_block_offsets()
        slot_count = int(len(block_offsets) * _SLOTS_PER_PHRASE) + 1
        self._store.write_array("starts", block_offsets)
        self._store.write_array("slots", np.zeros(slot_count, np.uint32))
        self._store.write_words("target_words", self.writer.target_vocabulary.list_strings())
        self.write_reordering(max_source_length, reordering_count)
        table = PhraseTable(self._directory, writable=True)
        slots = ArrayStore(self._directory, writable=True).map_array("slots")
        for first_block in range(0, len(block_offsets), _BLOCKS_PER_BATCH):
            if not table.kernel.index_blocks(slots, first_block, _BLOCKS_PER_BATCH):
                return None
            table.release_pages()
        return table

    def write_reordering(self, max_source_length: int, reordering_count: int) -> None:
        """Write the rows of `reordering_count` scores, and a header with `max_source_length`."""
        scores = self.writer.get_reordering_scores().reshape(-1, max(reordering_count, 1))
        self._store.write_array("reordering", scores)
        self._store.write_header(
            longest_source=max_source_length,
            score_count=self._score_count,
            reordering_count=reordering_count,
        )


def index_text_table(
    phrases_path: PathLike,
    directory: PathLike,
    reordering_path: PathLike | None = None,
    encoding: str = UTF_8,
) -> PhraseTable:
    """Convert the Moses text table `phrases_path` to a table in `directory`, and open that.

    The scores of the reordering table `reordering_path` are added, unless that is None. `encoding`
    is as for `read_model_blocks`. As in Moses, a line with an empty source phrase is skipped.
    Raises InputError for an empty file or a malformed line.
    """
    score_count = _count_scores(phrases_path, encoding)
    with create_atomically(directory) as temporary_directory:
        # Moses writes the lines of each source phrase together. Only other tables need sorting.
        for read_blocks in (read_model_blocks, _read_sorted_blocks):
            builder = PhraseTableBuilder(temporary_directory, [], score_count)
            parser = table_text.TextTableParser(builder.writer)
            blocks = read_blocks(phrases_path, encoding)
            builder.write_cells(_parse_blocks(phrases_path, blocks, parser, parser.parse_phrases))
            table = builder.build_index(parser.max_source_length, 0)
            if table is not None:
                break
        else:
            raise InputError(
                f"{phrases_path}: the lines cannot be grouped by source phrase;"
                " put single spaces between the words of each source phrase"
            )
        if reordering_path:
            _add_reordering_scores(reordering_path, encoding, builder, table)
    return PhraseTable(directory)


def index_rows(rows: Iterable[PhraseTableRow], directory: Path) -> None:
    """Build a table in `directory` from `rows`, which are grouped by source phrase.

    Rows with a phrase of more than 254 words are skipped. If no row remains, nothing is created.
    """
    with create_temporary_directory(directory.parent) as temporary_directory:
        text_path = temporary_directory / "phrase-table"
        with text_path.open("w", encoding="utf-8") as file:
            for source, target, scores in rows:
                if max(source.count(" ") + 1, len(target)) <= _MAX_PHRASE_WORDS:
                    score_text = " ".join(f"{score:.4g}" for score in scores)
                    file.write(f"{source} ||| {' '.join(target)} ||| {score_text}\n")
        if text_path.stat().st_size > 0:
            index_text_table(text_path, directory)


def _add_reordering_scores(
    path: PathLike, encoding: str, builder: PhraseTableBuilder, table: PhraseTable
) -> None:
    """Attach the scores in the reordering table `path` to the entries of the writable `table`."""
    reordering_count = _count_scores(path, encoding)
    parser = table_text.TextTableParser(builder.writer)

    def parse_block(data: bytes) -> None:
        parser.parse_reordering(data, table.kernel, reordering_count)

    for _ in _parse_blocks(path, read_model_blocks(path, encoding), parser, parse_block):
        table.release_pages()
    builder.write_reordering(table.max_source_length, reordering_count)


def _count_scores(path: PathLike, encoding: str) -> int:
    """Return the number of scores, at least 1, of the first entry of `path` in `encoding`."""
    for line in read_model_lines(path, encoding):
        fields = line.split("|||")
        if fields[0].strip(" \t\r"):
            scores = fields[2].split() if len(fields) > 2 else []
            return max(len(scores), 1)
    raise InputError(f"{path} is empty; specify a table with 'source ||| target ||| scores' lines")


def _parse_blocks(
    path: PathLike,
    blocks: Iterable[str],
    parser: table_text.TextTableParser,
    parse_block: Callable[[bytes], None],
) -> Iterator[None]:
    """Pass each of the text `blocks` of `path` to `parse_block`, and yield after each one.

    `parse_block` must use `parser`, which supplies the line number for errors.
    """
    for block in blocks:
        try:
            parse_block(block.encode())
        except ValueError as error:
            raise InputError(
                f"{path}, line {parser.line_number}: {error}; correct or remove that line"
            ) from None
        yield


def _read_sorted_blocks(path: PathLike, encoding: str) -> Iterator[str]:
    """Yield the lines of `path` in `encoding` as text blocks, stably sorted by source phrase."""
    lines = sorted(
        read_model_lines(path, encoding), key=lambda line: split_words(line.partition("|||")[0])
    )
    for start in range(0, len(lines), _LINES_PER_BATCH):
        yield "\n".join(lines[start : start + _LINES_PER_BATCH]) + "\n"
