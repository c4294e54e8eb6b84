"""The stages `corpus` and `dev`, which merge and clean files that are not one plain pair."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hybridmt.formats.corpus_files import FileGroups
from hybridmt.pipeline.cleaning import (
    DROPPED_FILE,
    SUMMARY_FILE,
    get_merged_corpus_paths,
    merge_corpora,
)
from hybridmt.pipeline.stage_cache import Stage, StageCache
from hybridmt.progress import ProgressCallback
from hybridmt.storage.checksums import hash_parallel_files
from hybridmt.storage.files import ParallelPaths
from hybridmt.storage.json_files import read_json


@dataclass(frozen=True)
class ParallelText:
    """A source file and its translation, line for line."""

    paths: ParallelPaths
    encoding: str
    hashes: list[str]
    """The hash of each file's decoded text."""
    merge_stage: Stage | None = None
    """The stage that holds the files, if they were merged from the user's."""


def is_plain_pair(groups: FileGroups) -> bool:
    """Return whether `groups` is just one source file and one target file."""
    return len(groups) == 1 and len(groups[0]) == 2


def prepare_parallel_text(
    cache: StageCache,
    stage_name: str,
    groups: FileGroups,
    group_hashes: list[list[str]],
    languages: Sequence[str],
    encoding: str,
) -> ParallelText:
    """Return the pairs in `languages` of the files `groups`, whose hashes are `group_hashes`.

    One plain pair is used as it is. Anything else is read in `encoding`, and is cleaned and merged
    into the stage `stage_name` of `cache`.
    """
    if is_plain_pair(groups):
        return ParallelText((groups[0][0], groups[0][1]), encoding, group_hashes[0])

    def build(directory: Path, _: ProgressCallback) -> None:
        merge_corpora(directory, groups, languages, encoding)

    stage = Stage(stage_name, [group_hashes, languages, encoding], build)
    paths = get_merged_corpus_paths(cache.build_stage(stage))
    return ParallelText(paths, "utf-8", hash_parallel_files(paths, "utf-8"), stage)


def describe_dropped_pairs(directory: Path) -> list[str]:
    """Return a sentence for each reason for which the stage in `directory` dropped pairs."""
    counts = read_json(directory / SUMMARY_FILE)["dropped"]
    return [
        f"Dropped {count:,}: {reason}; see {directory / DROPPED_FILE}."
        for reason, count in counts.items()
    ]
