"""Translates the text of several small documents in one batch, before any of them is written.

A network's search costs far more for each line of a small batch, which also uses only one core.
"""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hybridmt.documents.translator import FileTranslator, TranslationSummary
from hybridmt.errors import InputError
from hybridmt.progress import SILENT_PROGRESS
from hybridmt.translation.results import SegmentFailure, SegmentResult

MAX_PREFETCHED_FILE_BYTES = 50_000
"""A larger file fills a batch well enough that a second parse would not pay."""

_GROUP_BYTES_PER_WORKER = 100_000


def group_files(paths: Sequence[Path], worker_count: int) -> Iterator[list[Path]]:
    """Yield `paths` in order, in groups that each make one batch for `worker_count` processes."""
    group: list[Path] = []
    group_bytes = 0
    for path in paths:
        group.append(path)
        with suppress(OSError):
            group_bytes += min(path.stat().st_size, MAX_PREFETCHED_FILE_BYTES)
        if group_bytes >= _GROUP_BYTES_PER_WORKER * worker_count:
            yield group
            group, group_bytes = [], 0
    if group:
        yield group


def prefetch_translations(translator: FileTranslator, paths: Sequence[Path]) -> FileTranslator:
    """Return a copy of `translator` that has already translated the lines of the files `paths`.

    It shares the summary of `translator`. An invalid file is left for the copy to report.
    """
    if len(paths) < 2 or translator.settings.consistent:
        return translator
    results: dict[str, SegmentResult] = {}

    def translate_lines(lines: Sequence[str]) -> list[SegmentResult]:
        missing_lines = [line for line in lines if line not in results]
        new_results = iter(translator.translate_lines(missing_lines) if missing_lines else ())
        return [results[line] if line in results else next(new_results) for line in lines]

    lines = _collect_lines(translator, paths)
    with suppress(InputError):
        results.update(zip(lines, translate_lines(lines), strict=True))
    return replace(translator, translate_lines=translate_lines)


def _collect_lines(translator: FileTranslator, paths: Sequence[Path]) -> list[str]:
    """Return the distinct lines that `translator` would translate in `paths`, up to one batch."""
    collected_lines: dict[str, None] = {}
    remaining_characters = translator.batch_characters  # A compressed file may hold far more.

    def collect_lines(lines: Sequence[str]) -> list[SegmentResult]:
        nonlocal remaining_characters
        remaining_characters -= sum(map(len, lines))
        if remaining_characters < 0:
            raise InputError("the batch is full")
        collected_lines.update(dict.fromkeys(lines))
        # A format spends no time on writing a segment that failed.
        return [SegmentFailure(line, "only collected") for line in lines]

    collector = replace(
        translator,
        translate_lines=collect_lines,
        progress=SILENT_PROGRESS,
        summary=TranslationSummary(),
    )
    for path in paths:
        with suppress(InputError, OSError):
            collector.translate_document(path, io.BytesIO())
    return list(collected_lines)
