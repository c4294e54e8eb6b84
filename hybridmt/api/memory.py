"""Connects a model to its translation memories, and adds updates to it."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hybridmt.errors import InputError
from hybridmt.memory.entries import MemoryEntry, create_entry, select_newest_entries
from hybridmt.memory.lookup import CORPUS_ORIGIN, MemorySet
from hybridmt.memory.mapped_index import MappedIndex
from hybridmt.memory.updates import Update, UpdateStore
from hybridmt.memory.words import normalize_source
from hybridmt.resources.layout import MEMORY_STAGE
from hybridmt.runtime.garbage_collection import pause_gc
from hybridmt.storage.files import PathLike
from hybridmt.systems.registry import NEURAL_SYSTEM_NAMES
from hybridmt.text.lines import require_line_list
from hybridmt.translation.memory.adaptation import MatchAdapter
from hybridmt.translation.memory.matcher import MemoryMatcher, StoredTranslation
from hybridmt.translation.memory.translator import MemoryTranslator
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.protocol import MAX_SEGMENT_CHARACTERS, LineTranslator, SourceLine
from hybridmt.translation.replica import ModelReplica
from hybridmt.translation.results import SegmentResult

# The readers of bilingual files are slow to import, so only the functions that use them do.
if TYPE_CHECKING:
    from hybridmt.formats.corpus_files import FileGroups

_MAX_SAMPLED_PAIRS = 100
_MIN_REVERSED_WORDS = 4
_MIN_REVERSED_RATIO = 3


class ModelMemory:
    """The memories of `replica`, a model in `languages` that is stored in `directory`."""

    def __init__(self, replica: ModelReplica, directory: Path, languages: Sequence[str]) -> None:
        self._replica = replica
        self._languages = languages
        self.updates = UpdateStore(directory, languages)
        self._lock = threading.Lock()

    @pause_gc()
    def translate_lines(
        self,
        lines: Sequence[SourceLine],
        options: TranslationOptions,
        translate_with_system: LineTranslator,
    ) -> list[SegmentResult]:
        """Translate `lines` from the memories of `options`, or else by `translate_with_system`."""
        with self._open_matcher(options) as matcher:
            if matcher is None:
                return translate_with_system(lines)
            spec = self._replica.get_system_spec(options)
            uses_hints = spec.supports_glossary and (
                spec.uses_drafts or spec.is_pretrained or not spec.is_neural
            )
            return MemoryTranslator(matcher, translate_with_system, uses_hints).translate_lines(
                lines
            )

    def find_stored_translations(
        self, lines: Sequence[str], options: TranslationOptions
    ) -> list[StoredTranslation | None]:
        """Return the exact or adapted match, in the memories of `options`, of each of `lines`."""
        if not any(lines):
            return [None] * len(lines)
        with self._lock, self._open_matcher(options) as matcher:
            return [
                matcher.look_up(line).stored
                if matcher and len(line) <= MAX_SEGMENT_CHARACTERS
                else None
                for line in lines
            ]

    def describe_state(self, options: TranslationOptions) -> list[object]:
        """Return values that change with the memories of `options`; none for the corpus alone."""
        from hybridmt.pipeline.cleaning import hash_file_group

        state: list[object] = [
            hash_file_group(group, options.memory_encoding) for group in self._group_files(options)
        ]
        if not options.use_model_memory:
            return [*state, None]
        return state + [(update.number, update.time) for update in self.updates.list_updates()]

    def add_update(
        self, files: Sequence[PathLike], pairs: Iterable[tuple[str, str]] | None, encoding: str
    ) -> Update:
        """Store the pairs of `files`, which are read in `encoding`, and `pairs` as one update."""
        from hybridmt.formats.corpus_files import create_unusable_error
        from hybridmt.memory.files import read_entries
        from hybridmt.pipeline.cleaning import group_corpus_files

        if not self._replica.resources.has_corpus:
            raise InputError(
                "an untrained base cannot be updated; train a model first, or use --memory"
            )
        entries: list[MemoryEntry] = []
        skipped = Counter[str]()
        if files or pairs is None:
            for group in group_corpus_files(files, self._languages, "update"):
                group_entries = list(read_entries(group, self._languages, encoding, skipped))
                self._require_direction(group_entries, group[0])
                entries += group_entries
        entries += _convert_pairs(pairs or (), skipped)
        if not entries:
            raise create_unusable_error(files[0] if files else "pairs", skipped)
        paths = [str(Path(path).absolute()) for path in files]
        return self.updates.add_update(select_newest_entries(entries), paths, skipped)

    def _require_direction(self, entries: Sequence[MemoryEntry], name: PathLike) -> None:
        """Raise `InputError` if the words of `entries`, from `name`, are in the other language."""
        resources = self._replica.resources
        processor, statistics = resources.text_processor, resources.corpus_statistics
        votes = Counter[bool]()
        for entry in entries[:_MAX_SAMPLED_PAIRS]:
            for tokens, expected, other in (
                (
                    processor.tokenize_source(entry.source).tokens,
                    statistics.source,
                    statistics.target,
                ),
                (
                    processor.tokenize_target(entry.target).tokens,
                    statistics.target,
                    statistics.source,
                ),
            ):
                for token in filter(str.isalpha, tokens):
                    if difference := other.get_word_count(token) - expected.get_word_count(token):
                        votes[difference > 0] += 1
        if votes[True] >= max(_MIN_REVERSED_WORDS, _MIN_REVERSED_RATIO * votes[False]):
            source_language, target_language = self._languages
            raise InputError(
                f"{name} seems to go from {target_language} to {source_language}, but the model"
                f" translates {source_language} to {target_language}; swap the columns or the files"
            )

    @cached_property
    def _corpus_index(self) -> MappedIndex | None:
        resources = self._replica.resources
        if MEMORY_STAGE not in resources.stage_directories or not resources.has_corpus:
            return None
        return MappedIndex(resources.get_stage_path(MEMORY_STAGE), CORPUS_ORIGIN)

    def _group_files(self, options: TranslationOptions) -> "FileGroups":
        """Return the files of `options.memories` in groups, in the order of their first files."""
        from hybridmt.pipeline.cleaning import group_corpus_files

        paths = list(options.memories)
        groups = group_corpus_files(paths, self._languages, "--memory") if paths else []
        return sorted(groups, key=lambda group: paths.index(group[0]))

    def _open_files(self, options: TranslationOptions) -> list[MappedIndex]:
        """Return the index of each group of files in `options.memories`."""
        if not options.memories:
            return []
        from hybridmt.memory.files import open_memory_file

        return [
            open_memory_file(group, self._languages, options.memory_encoding)
            for group in self._group_files(options)
        ]

    @contextmanager
    def _open_matcher(self, options: TranslationOptions) -> Iterator[MemoryMatcher | None]:
        """Yield the matcher for the memories that `options` selects, or None if there are none."""
        files = self._open_files(options)
        corpus = self._corpus_index if options.use_model_memory else None
        with self.updates.open_index() if options.use_model_memory else nullcontext() as updates:
            if not (files or updates or corpus):
                yield None
                return
            checker = self._replica.get_checker(options.keep_numbers)
            aligner = self._replica.pair_aligner
            adapter = MatchAdapter(self._languages, options.glossary, checker, aligner)
            is_network = self._replica.get_system_spec(options).name in NEURAL_SYSTEM_NAMES
            searches_whole_corpus = options.speed_preset.searches_whole_corpus or not is_network
            memories = MemorySet(files, updates, corpus, searches_whole_corpus)
            yield MemoryMatcher(memories, adapter, aligner)


def _convert_pairs(
    pairs: Iterable[tuple[str, str]], skipped: Counter[str]
) -> Iterator[MemoryEntry]:
    """Yield an entry for each of `pairs`, and count those with a blank side in `skipped`."""
    from hybridmt.formats.bilingual_files import SentencePair
    from hybridmt.formats.corpus_files import BLANK_SIDE_REASON

    for number, pair in enumerate(pairs, 1):
        if (
            isinstance(pair, str)
            or len(pair) != 2
            or not all(isinstance(text, str) for text in pair)
        ):
            raise InputError(f"item {number} of pairs is not a source and its translation")
        source, target = require_line_list(pair)
        if normalize_source(source) and normalize_source(target):
            yield create_entry(SentencePair(number, source, target))
        else:
            skipped[BLANK_SIDE_REASON] += 1
