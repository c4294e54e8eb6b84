"""Reads a user's translation memories, and keeps their indexes in the cache."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from hybridmt.errors import InputError
from hybridmt.formats.corpus_files import BLANK_SIDE_REASON, create_unusable_error, read_group_pairs
from hybridmt.memory.entries import MemoryEntry, create_entry
from hybridmt.memory.mapped_index import MappedIndex, write_index
from hybridmt.storage.build_cache import build_cached_directory
from hybridmt.storage.checksums import get_file_state
from hybridmt.storage.files import PathLike
from hybridmt.text.languages import get_primary_language, infer_language_from_path

_MAX_OPEN_FILES = 32


def read_entries(
    group: Sequence[PathLike], languages: Sequence[str], encoding: str, skipped: Counter[str]
) -> Iterator[MemoryEntry]:
    """Yield the usable pairs in `languages` of the files `group`, which are read in `encoding`.

    The reason for each other pair is counted in `skipped`. Raises `InputError` if the names of two
    plain files give `languages` in reverse.
    """
    codes = [get_primary_language(infer_language_from_path(path, True)) for path in group]
    expected_codes = list(map(get_primary_language, languages))
    if codes != expected_codes and codes == expected_codes[::-1]:
        raise InputError(
            f"the model translates {' to '.join(languages)}; specify {group[1]} before {group[0]}"
        )
    for pair in read_group_pairs(group, languages, encoding):
        if pair.is_usable:
            yield create_entry(pair)
        else:
            skipped[
                pair.rejection_reason if pair.source and pair.target else BLANK_SIDE_REASON
            ] += 1


def open_memory_file(
    group: Sequence[PathLike], languages: Sequence[str], encoding: str
) -> MappedIndex:
    """Return the index of the files `group`, which is built once for each state of the files.

    `languages` and `encoding` are as in `read_entries`. Raises `InputError` if the files have
    pairs, but no usable one.
    """
    paths = tuple(Path(path).absolute() for path in group)
    return _open_index(paths, tuple(map(get_file_state, paths)), tuple(languages), encoding)


@lru_cache(_MAX_OPEN_FILES)
def _open_index(
    paths: tuple[Path, ...], file_states: object, languages: tuple[str, ...], encoding: str
) -> MappedIndex:
    """Return the index of `paths`. `file_states` only serves as a key of the `lru_cache`."""

    def build(directory: Path) -> None:
        directory.chmod(0o700)  # The cache must not expose a confidential memory to other users.
        skipped = Counter[str]()
        entries = list(read_entries(paths, languages, encoding, skipped))
        if not entries and skipped.keys() - {BLANK_SIDE_REASON}:
            raise create_unusable_error(paths[0], skipped)
        write_index(directory, entries)

    settings = languages, encoding
    return MappedIndex(
        build_cached_directory("memory", paths, build, settings=settings), paths[0].name
    )
