"""Backoff n-gram language models, and their ARPA text format. All scores are in log base 10."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hybridmt._native import arpa as kernel
from hybridmt._native.strings import StringInterner
from hybridmt.errors import InputError
from hybridmt.formats.moses_encoding import UTF_8, read_model_blocks
from hybridmt.storage.files import PathLike, read_binary_blocks
from hybridmt.text.corpus import IdArray

UNKNOWN_WORD = "<unk>"
SENTENCE_START = "<s>"
SENTENCE_END = "</s>"
UNKNOWN_WORD_ID = 0
MISSING_UNKNOWN_LOG_PROBABILITY = -100.0  # KenLM's value for a model that does not list <unk>

_LOG_ZERO = -99.0  # ARPA's conventional value for log(0)
_ROWS_PER_WRITE = 100_000
_COUNT_LINE = re.compile(rb"ngram\s+\d+\s*=\s*(\d{1,18})")
_UPPERCASE_UNKNOWN_WORD = re.compile(rb"<UNK>(?<=[ \t]<UNK>)(?=\s)")
_POSITIVE_PROBABILITY = re.compile(rb"\+?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?(?=[ \t])")
_IRSTLM_REMEDY = "IRSTLM's compile-lm --text=yes"
# The other formats of IRSTLM and SRILM, by their first bytes, and the converter of each.
_CONVERTERS_BY_HEADER = {
    b"blmt": _IRSTLM_REMEDY,
    b"Qblmt": _IRSTLM_REMEDY,
    b"iARPA": _IRSTLM_REMEDY,
    b"qARPA": _IRSTLM_REMEDY,
    b"SRILM_BINARY_NGRAM": "SRILM's ngram -write-lm",
}


@dataclass(frozen=True)
class NgramLevel:
    """The n-grams of one order, with a log probability and a backoff weight for each."""

    word_ids: IdArray
    """Shape (n-gram count, order): indices into `BackoffModel.words`."""
    log_probabilities: NDArray[np.float32]
    backoffs: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.word_ids)


@dataclass(frozen=True)
class BackoffModel:
    """A backoff n-gram language model in memory."""

    words: Sequence[str]
    """The vocabulary, whose first word is <unk>."""
    levels: Sequence[NgramLevel]
    """The n-grams of each order, unigrams first."""


def write_arpa(model: BackoffModel, stream: io.BufferedIOBase) -> None:
    """Write `model` to the binary `stream` in ARPA format."""
    vocabulary = StringInterner(model.words)
    stream.write(b"\\data\\\n")
    for order, level in enumerate(model.levels, 1):
        stream.write(f"ngram {order}={len(level)}\n".encode())
    for order, level in enumerate(model.levels, 1):
        stream.write(f"\n\\{order}-grams:\n".encode())
        has_backoffs = order < len(model.levels)
        for start in range(0, len(level), _ROWS_PER_WRITE):
            rows = slice(start, start + _ROWS_PER_WRITE)
            columns = level.word_ids[rows], level.log_probabilities[rows], level.backoffs[rows]
            stream.write(kernel.format_ngrams(vocabulary, *columns, has_backoffs))
    stream.write(b"\n\\end\\\n")


def read_arpa(
    path: PathLike, encoding: str = UTF_8, *, clamp_probabilities: bool = False
) -> BackoffModel:
    """Read the ARPA file `path`. Raises InputError if it is malformed or truncated.

    A missing <unk> is added with a log probability of -100, and a score of -inf becomes -99. As
    in KenLM, <UNK> means <unk>. `encoding` is as for `read_model_blocks`. `clamp_probabilities`
    reads a positive log probability, which IRSTLM can write, as 0.
    """
    _require_arpa_header(path)
    vocabulary = StringInterner([UNKNOWN_WORD])
    declared_counts: list[int] = []
    chunks_by_order: list[list[NgramLevel]] = []
    order = 0  # of the current section; 0 in the header
    preceding_line_count = 0
    for block in read_model_blocks(path, encoding):
        data = _UPPERCASE_UNKNOWN_WORD.sub(UNKNOWN_WORD.encode(), block.encode())
        offset = 0
        while offset < len(data):
            if order > 0:
                # The kernel stops at the first line that is not an n-gram of this order.
                word_ids, log_probabilities, backoffs, offset = kernel.parse_ngrams(
                    data, offset, vocabulary, order
                )
                chunks_by_order[-1].append(NgramLevel(word_ids, log_probabilities, backoffs))
            line_feed_offset = data.find(b"\n", offset)
            line_stop = len(data) if line_feed_offset < 0 else line_feed_offset + 1
            line = data[offset:line_stop].strip()
            if line == b"\\%d-grams:" % (order + 1):
                order += 1
                chunks_by_order.append([])
            elif order == 0:
                if count_match := _COUNT_LINE.fullmatch(line):
                    declared_counts.append(int(count_match[1]))
            elif line == b"\\end\\":
                levels = _build_levels(path, declared_counts, chunks_by_order)
                return BackoffModel(vocabulary.list_strings(), levels)
            elif clamp_probabilities and (level := _parse_clamped_ngram(line, vocabulary, order)):
                chunks_by_order[-1].append(level)
            elif line:
                line_number = preceding_line_count + data.count(b"\n", 0, offset) + 1
                raise InputError(
                    f"{path}, line {line_number}: expected a log probability, {order} of the"
                    " model's words and an optional backoff weight; build the model again"
                )
            offset = line_stop
        preceding_line_count += data.count(b"\n")
    raise InputError(
        f"{path} is truncated or is not an ARPA file: it has no \\end\\ line; build the model again"
    )


def _require_arpa_header(path: PathLike) -> None:
    """Raise InputError if `path` is in a format of IRSTLM or SRILM that is not ARPA."""
    start = next(read_binary_blocks(path), b"").lstrip()
    for header, converter in _CONVERTERS_BY_HEADER.items():
        if start.startswith(header):
            raise InputError(
                f"{path} is in the {header.decode()} format, which is not supported;"
                f" convert it to ARPA with {converter}"
            )


def _parse_clamped_ngram(line: bytes, vocabulary: StringInterner, order: int) -> NgramLevel | None:
    """Parse the n-gram `line` of `order` with 0 for its positive log probability, if it has one."""
    match = _POSITIVE_PROBABILITY.match(line)
    if not match:
        return None
    word_ids, log_probabilities, backoffs, _ = kernel.parse_ngrams(
        b"0" + line[match.end() :], 0, vocabulary, order
    )
    return NgramLevel(word_ids, log_probabilities, backoffs)


def _build_levels(
    path: PathLike, declared_counts: list[int], chunks_by_order: list[list[NgramLevel]]
) -> list[NgramLevel]:
    """Concatenate and validate the chunks of each order that were read from `path`."""
    actual_counts = [sum(map(len, chunks)) for chunks in chunks_by_order]
    if actual_counts != declared_counts:
        raise InputError(
            f"{path} declares {declared_counts} n-grams but contains {actual_counts};"
            " build the model again"
        )
    unigram_chunks = chunks_by_order[0]
    if not any((chunk.word_ids == UNKNOWN_WORD_ID).any() for chunk in unigram_chunks):
        unknown_unigram = NgramLevel(
            np.full((1, 1), UNKNOWN_WORD_ID, np.int32),
            np.full(1, MISSING_UNKNOWN_LOG_PROBABILITY, np.float32),
            np.zeros(1, np.float32),
        )
        unigram_chunks.insert(0, unknown_unigram)

    levels = []
    for order, chunks in enumerate(chunks_by_order, 1):
        level = NgramLevel(
            np.concatenate([chunk.word_ids for chunk in chunks]),
            np.concatenate([chunk.log_probabilities for chunk in chunks]),
            np.concatenate([chunk.backoffs for chunk in chunks]),
        )
        for scores in (level.log_probabilities, level.backoffs):
            scores[np.isneginf(scores)] = _LOG_ZERO
            if not np.isfinite(scores).all():
                raise InputError(
                    f"{path}: the score of a {order}-gram is NaN or +inf; build the model again"
                )
        levels.append(level)
    return levels
