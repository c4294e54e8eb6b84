"""KenLM's binary language model with probing hash tables, format version 5.

KenLM, Moses and our decoder all memory-map the same file without parsing it. The data structure is
described in Heafield (2011), "KenLM: Faster and Smaller Language Model Queries".
"""

import os
import shutil
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hybridmt._native.language_model import ProbingScorer
from hybridmt._native.strings import StringInterner
from hybridmt.errors import InputError
from hybridmt.formats.arpa import UNKNOWN_WORD, BackoffModel
from hybridmt.formats.moses_encoding import decode_bytes, is_utf8_data, is_utf8_name
from hybridmt.storage.array_store import map_file
from hybridmt.storage.atomic import create_atomically
from hybridmt.storage.files import PathLike
from hybridmt.storage.json_files import create_corruption_error

MIN_ORDER = 2
MAX_ORDER = 6

_MAGIC = b"mmap lm http://kheafield.com/code"
# The magic line, followed by test values that reveal the byte order and the word sizes.
_PREAMBLE = struct.pack(
    "<56s3f3IQ", _MAGIC + b" format version 5\n", 0, 1, -0.5, 1, 2**32 - 1, 0, 1
)
# Order, buckets per entry, model type, whether the words are appended, version of the model type.
_PARAMETERS = struct.Struct("<B3xfI?3xI")
_PROBING_MODEL_TYPE = 0
_PROBING_VERSION = 0
# The n-gram count of each order follows the parameters.
_COUNTS_OFFSET = len(_PREAMBLE) + _PARAMETERS.size
_COUNT_BYTES = 8
_ALIGNMENT_BYTES = 8
# The vocabulary's version and word count, which precede its hash table.
_VOCABULARY_HEADER = struct.Struct("<2I")
_VOCABULARY_VERSION = 0

_VOCABULARY_ENTRY_BYTES = 12  # hash, word id
_UNIGRAM_ENTRY_BYTES = 8  # probability, backoff
_MIDDLE_ORDER_ENTRY_BYTES = 16  # hash, probability, backoff
_HIGHEST_ORDER_ENTRY_BYTES = 12  # hash, probability
_DEFAULT_BUCKETS_PER_ENTRY = 1.5


def write_probing_model(model: BackoffModel, path: PathLike) -> None:
    """Write `model` atomically to `path`. Raises InputError unless its order is 2 to 6."""
    order = len(model.levels)
    if not MIN_ORDER <= order <= MAX_ORDER:
        raise InputError(
            f"the language model has order {order}; use one of order {MIN_ORDER} to {MAX_ORDER}"
        )
    buckets_per_entry = _DEFAULT_BUCKETS_PER_ENTRY
    while (image := _build_image(model, buckets_per_entry)) is None:
        buckets_per_entry *= 2
    with create_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.write(image.data)
        file.write("".join(word + "\0" for word in model.words).encode())


def is_kenlm_binary(path: PathLike) -> bool:
    """Return whether `path` starts like a KenLM binary file of any model type or version."""
    with Path(path).open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def open_probing_model(path: PathLike) -> ProbingScorer | None:
    """Memory-map the KenLM binary file `path`, and return a scorer on it.

    Returns None for a model type or version that only KenLM itself reads. Raises ModelError if the
    file is corrupt.
    """
    image = np.frombuffer(map_file(Path(path)), np.uint8)
    with _report_corruption(path):
        sections = _parse_probing_sections(image)
        return ProbingScorer(image, sections) if sections else None


def has_utf8_vocabulary(path: PathLike) -> bool:
    """Return whether the words at the end of the KenLM binary `path`, if any, are in UTF-8."""
    return is_utf8_data(_read_vocabulary(path))


def recode_vocabulary(path: PathLike, output_path: Path, encoding: str) -> None:
    """Copy the KenLM binary `path` to `output_path`, with its words in UTF-8 instead of `encoding`.

    If `encoding` is UTF-8, invalid bytes are escaped. Raises InputError unless it is a probing
    model, since other model types are sorted by the hashes of their words.
    """
    if open_probing_model(path) is None:
        raise InputError(
            f"{path} is a KenLM trie whose words are not in UTF-8;"
            " specify its ARPA file, or a binary from 'build_binary probing'"
        )
    data = _read_vocabulary(path)
    try:
        text = decode_bytes(data) if is_utf8_name(encoding) else data.decode(encoding)
        vocabulary = StringInterner(text.split("\0")[:-1])
    except (ValueError, LookupError):
        raise InputError(
            f"the words of {path} are not valid {encoding}; specify their encoding with --encoding"
        ) from None
    shutil.copyfile(path, output_path)
    with output_path.open("r+b") as file:
        file.seek(-len(data), os.SEEK_END)
        file.write(text.encode())
        file.truncate()
    image = np.memmap(output_path, np.uint8)
    with _report_corruption(path):
        sections = _parse_probing_sections(image)
        offset, bucket_count = sections[0]
        image[offset : offset + bucket_count * _VOCABULARY_ENTRY_BYTES] = 0
        ProbingScorer(image, sections).add_words(vocabulary)
    image.flush()


@contextmanager
def _report_corruption(path: PathLike) -> Iterator[None]:
    """Convert an error from parsing the binary file `path` to a ModelError."""
    try:
        yield
    except (struct.error, ValueError, OverflowError, IndexError):
        raise create_corruption_error(Path(path)) from None


def _parse_probing_sections(image: NDArray[np.uint8]) -> list[tuple[int, int]]:
    """Return the `_compute_layout` sections of the file `image`; none unless it is probing."""
    if image[: len(_PREAMBLE)].tobytes() != _PREAMBLE:
        return []
    order, buckets_per_entry, model_type, _, version = _PARAMETERS.unpack_from(
        image.data, len(_PREAMBLE)
    )
    if model_type != _PROBING_MODEL_TYPE or version != _PROBING_VERSION:
        return []
    ngram_counts = struct.unpack_from(f"<{order}Q", image.data, _COUNTS_OFFSET)
    sections, _ = _compute_layout(ngram_counts, buckets_per_entry)
    return sections


def _read_vocabulary(path: PathLike) -> bytes:
    """Return the NUL-terminated words at the end of the KenLM binary `path`, <unk> first."""
    memory_map = map_file(Path(path))
    with _report_corruption(path):
        *_, has_words, _ = _PARAMETERS.unpack_from(memory_map, len(_PREAMBLE))
    offset = memory_map.rfind(f"{UNKNOWN_WORD}\0".encode()) if has_words else -1
    return memory_map[offset:] if offset >= 0 else b""


def _build_image(model: BackoffModel, buckets_per_entry: float) -> NDArray[np.uint8] | None:
    """Return the header and the tables of `model` as they are stored in the file.

    Returns None if `buckets_per_entry` leaves too few buckets for the n-grams that a pruned model
    implies but does not list. The image is built in memory, because writing through a memory map
    would raise SIGBUS on a full disk.
    """
    ngram_counts = [len(level) for level in model.levels]
    sections, byte_count = _compute_layout(ngram_counts, buckets_per_entry)
    image = np.zeros(byte_count, np.uint8)
    scorer = ProbingScorer(image, sections)
    scorer.add_words(StringInterner(model.words))
    try:
        for level in model.levels:
            scorer.add_ngrams(level.word_ids, level.log_probabilities, level.backoffs)
    except OverflowError:
        return None

    order = len(ngram_counts)
    header = _PREAMBLE + _PARAMETERS.pack(
        order, buckets_per_entry, _PROBING_MODEL_TYPE, True, _PROBING_VERSION
    )
    struct.pack_into(f"<{len(header)}s{order}Q", image.data, 0, header, *ngram_counts)
    vocabulary_offset, _ = sections[0]
    _VOCABULARY_HEADER.pack_into(
        image.data,
        vocabulary_offset - _VOCABULARY_HEADER.size,
        _VOCABULARY_VERSION,
        len(model.words),
    )
    return image


def _compute_layout(
    ngram_counts: Sequence[int], buckets_per_entry: float
) -> tuple[list[tuple[int, int]], int]:
    """Return the (byte offset, slot count) of each table, and the offset at which the last ends.

    The vocabulary's table comes first, followed by one table for each order in `ngram_counts`.
    """
    offset = _COUNTS_OFFSET + _COUNT_BYTES * len(ngram_counts)
    offset += -offset % _ALIGNMENT_BYTES
    offset += _VOCABULARY_HEADER.size

    bucket_count = _count_buckets(ngram_counts[0], buckets_per_entry)
    sections = [(offset, bucket_count)]
    offset += bucket_count * _VOCABULARY_ENTRY_BYTES
    for order, ngram_count in enumerate(ngram_counts, 1):
        if order == 1:  # an array indexed by word id, not a hash table
            slot_count = ngram_count + 1
            entry_bytes = _UNIGRAM_ENTRY_BYTES
        else:
            slot_count = _count_buckets(ngram_count, buckets_per_entry)
            is_highest_order = order == len(ngram_counts)
            entry_bytes = (
                _HIGHEST_ORDER_ENTRY_BYTES if is_highest_order else _MIDDLE_ORDER_ENTRY_BYTES
            )
        sections.append((offset, slot_count))
        offset += slot_count * entry_bytes
    return sections, offset


def _count_buckets(entry_count: int, buckets_per_entry: float) -> int:
    """Return the size of a hash table, computed in single precision as KenLM does."""
    return max(entry_count + 1, int(np.float32(buckets_per_entry) * np.float32(entry_count)))
