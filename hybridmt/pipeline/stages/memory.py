"""The stages `memory`, the corpus as a translation memory, and `updates`, the corpus with them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hybridmt.formats.corpus_files import FileGroups, read_group_pairs
from hybridmt.formats.spreadsheets import normalize_cell
from hybridmt.memory.entries import MemoryEntry, create_entry, select_newest_entries
from hybridmt.memory.mapped_index import write_index
from hybridmt.pipeline.cleaning import TOO_LONG_REASON, find_defect, get_merged_corpus_paths
from hybridmt.pipeline.stage_cache import Stage, StageCache
from hybridmt.pipeline.stages.corpus import ParallelText, is_plain_pair
from hybridmt.progress import ProgressCallback
from hybridmt.resources.layout import MEMORY_STAGE, UPDATES_STAGE
from hybridmt.runtime.garbage_collection import pause_gc
from hybridmt.storage.checksums import hash_key, hash_parallel_files
from hybridmt.storage.files import read_text_blocks


def define_memory_stage(
    groups: FileGroups, group_hashes: list[list[str]], languages: Sequence[str], encoding: str
) -> Stage:
    """Return the stage that indexes the pairs that training takes from the files `groups`.

    A pair that is only too long for training is included. The other parameters are those of
    `prepare_parallel_text`.
    """
    is_cleaned = not is_plain_pair(groups)

    def read_entries() -> Iterator[MemoryEntry]:
        for group in groups:
            for pair in read_group_pairs(group, languages, encoding):
                defect = find_defect(pair.source, pair.target, languages) if is_cleaned else ""
                if pair.is_usable and defect in ("", TOO_LONG_REASON):
                    yield create_entry(pair)

    @pause_gc()
    def build(directory: Path, _: ProgressCallback) -> None:
        write_index(directory, read_entries())

    # The hashes of plain files are those of their decoded text.
    inputs = [group_hashes, languages, encoding if is_cleaned else None]
    return Stage(MEMORY_STAGE, inputs, build)


def append_updates(
    cache: StageCache, text: ParallelText, entries: Sequence[MemoryEntry]
) -> tuple[ParallelText, Stage]:
    """Return `text` followed by `entries`, without superseded ones, and its stage in `cache`."""
    pairs = [
        (entry.source, normalize_cell(entry.target)) for entry in select_newest_entries(entries)
    ]

    def build(directory: Path, _: ProgressCallback) -> None:
        for side, path in enumerate(get_merged_corpus_paths(directory)):
            with path.open("w", encoding="utf-8", newline="") as file:
                file.writelines(read_text_blocks(text.paths[side], text.encoding))
                file.writelines(f"{pair[side]}\n" for pair in pairs)

    stage = Stage(UPDATES_STAGE, [text.hashes, hash_key(pairs)], build)
    paths = get_merged_corpus_paths(cache.build_stage(stage))
    return ParallelText(
        paths, "utf-8", hash_parallel_files(paths, "utf-8"), text.merge_stage
    ), stage
