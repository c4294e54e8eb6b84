"""A trained model, as the Python API presents it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar
from weakref import WeakSet

from hybridmt.errors import InputError, LineError, ModelError
from hybridmt.resources import layout
from hybridmt.resources.loader import ModelResources
from hybridmt.resources.manifest import ModelVersion, lease_current_version
from hybridmt.runtime.forking import map_shards_in_forks
from hybridmt.runtime.process_pool import ReplicaPool, estimate_workload
from hybridmt.runtime.settings import Runtime
from hybridmt.storage.checksums import hash_key
from hybridmt.storage.files import PathLike
from hybridmt.storage.json_files import read_json
from hybridmt.storage.outputs import open_protected_output, require_replaceable
from hybridmt.systems.components import create_pretranslator, create_term_finder
from hybridmt.systems.phrase_based import MARKUP_CATEGORIES_KEY
from hybridmt.systems.registry import BASE_SYSTEM_NAME, SYSTEMS, require_system_names
from hybridmt.systems.selection import rank_systems
from hybridmt.terms.glossary import Glossary
from hybridmt.text.lines import require_line_list
from hybridmt.translation.glossary import require_glossary_direction
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.protocol import LineTranslator, SourceLine, get_line_text
from hybridmt.translation.replica import ModelReplica
from hybridmt.translation.results import SegmentFailure, SegmentResult, Translation

# What only some methods need is imported on use, so that translation starts faster.
if TYPE_CHECKING:
    from hybridmt.api.memory import ModelMemory
    from hybridmt.documents.markup import MarkupTranslation
    from hybridmt.filters.moses import MosesFilter
    from hybridmt.memory.updates import Update
    from hybridmt.translation.external_engine import Marked

_Result = TypeVar("_Result")

# The amounts of text for which worker processes repay their start-up time.
_MIN_PARALLEL_MARKING_BYTES = 1_000_000
_MIN_PARALLEL_TOKENIZING_BYTES = 4_000_000


class Model:
    """The trained model in `directory`, run on `runtime`. Its data is loaded on first use.

    It stays the version that was opened (or `version`) until it is closed, even if the directory
    is retrained meanwhile; so does a pickled copy. It is a context manager that closes itself.
    """

    def __init__(
        self,
        directory: PathLike,
        runtime: Runtime | None = None,
        version: ModelVersion | None = None,
    ) -> None:
        self.directory = Path(directory)
        self.runtime = runtime or Runtime()
        if version is None:
            self._version, self._lease = lease_current_version(self.directory)
        else:
            self._version, self._lease = version, version.acquire_lease()
        self.languages = self._version.manifest.languages
        self._replica: ModelReplica | None = ModelReplica(self._version, self.runtime)
        self._worker_runtime = replace(self.runtime, threads=1)
        self._pool = ReplicaPool(
            partial(ModelReplica, self._version, self._worker_runtime),
            1 if self.runtime.moses_bin else self.runtime.threads,
        )
        self._memory: ModelMemory | None = None
        self._checked_glossaries = WeakSet[Glossary]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type["Model"], tuple[Path, Runtime, ModelVersion]]:
        return Model, (self.directory, self.runtime, self._version)

    def close(self) -> None:
        """End the worker processes, free the loaded data, and let training remove this version."""
        self._pool.close()
        self._replica = self._memory = None
        self._lease.release()

    def copy(self, runtime: Runtime | None = None) -> "Model":
        """Open the same version again with empty caches, on `runtime` or on this model's."""
        return Model(self.directory, runtime or self.runtime, self._version)

    @property
    def systems(self) -> dict[str, float]:
        """The dev BLEU of each trained system, best first."""
        return rank_systems(self._version.manifest)

    @property
    def version_id(self) -> str:
        """A hash that changes whenever training changes the model."""
        return hash_key(self._version.manifest.to_json())

    @property
    def replica(self) -> ModelReplica:
        """The copy of the model that this process has loaded. Raises `ModelError` if closed."""
        if self._replica is None:
            raise ModelError(f"the model {self.directory} is closed; open it again with load()")
        return self._replica

    @property
    def memory(self) -> "ModelMemory":
        """The model's corpus and updates as a translation memory."""
        # Imported on use, so that the Moses filters start faster.
        from hybridmt.api.memory import ModelMemory

        replica = self.replica
        if self._memory is None:
            self._memory = ModelMemory(replica, self._version.directory, self.languages)
        return self._memory

    @property
    def resources(self) -> ModelResources:
        """The model's data."""
        return self.replica.resources

    def training(self, system: str) -> dict[str, Any]:
        """Return the size of the network of `system` and how long it was trained.

        The result is empty for a phrase-based system, and for a network that is used untrained.
        """
        require_system_names([system])
        spec = SYSTEMS[system]
        is_untrained = spec.is_pretrained and (
            system == BASE_SYSTEM_NAME or system not in self._version.manifest.stages
        )
        if not spec.is_neural or is_untrained:
            return {}
        record = read_json(self.resources.get_stage_path(system) / layout.TRAINING_RECORD_FILE)
        return {
            **record["plan"]["shape"],
            "pairs_seen": record["pairs"],
            "updates": record["steps"],
            "seconds": round(record["seconds"]),
        }

    def translate(
        self,
        lines: Iterable[str],
        system: str | None = None,
        *,
        glossary: Glossary | None = None,
        consistent: bool = False,
        flow: str | None = None,
        speed: str = "best",
        beam: int | None = None,
        keep_numbers: bool = False,
        memories: Sequence[PathLike] = (),
        use_model_memory: bool = True,
        memory_encoding: str = "utf-8",
    ) -> list[Translation]:
        """Return a translation for each of the raw `lines`.

        `system` and `flow` default to those that did best on the dev set. The terms of `glossary`
        are inflected as the sentence needs. With `consistent` the lines are one document, in which
        each term keeps one translation. `speed` is "best" or "fast", and sets a network's beam size
        unless `beam` is given. With `keep_numbers`, numbers stay as typed instead of taking the
        target language's format. Raises `InputError` if a line exceeds a limit.

        Lines are looked up in the files `memories`, which are read in `memory_encoding`, and then,
        unless `use_model_memory` is false, in the model's updates and corpus.
        """
        if isinstance(lines, str):
            raise InputError(
                "expected a list of lines, not one string; pass [text], or call translate_markup"
            )
        options = TranslationOptions(
            system,
            glossary,
            consistent,
            flow,
            speed,
            beam,
            keep_numbers,
            memories=memories,
            use_model_memory=use_model_memory,
            memory_encoding=memory_encoding,
        )
        translations = []
        for result in self.translate_lines(lines, options):
            if isinstance(result, SegmentFailure):
                raise LineError(result.reason)
            translations.append(result)
        return translations

    def translate_lines(
        self,
        lines: Iterable[SourceLine],
        options: TranslationOptions,
        translate_with_system: LineTranslator | None = None,
    ) -> list[SegmentResult]:
        """Translate `lines` with `options`. A line that exceeds a limit gives a `SegmentFailure`.

        With no lines, this only validates `options` and loads the system. What the memories
        lack goes to `translate_with_system`, which by default is the method of that name.
        """
        lines = list(lines)
        require_line_list(map(get_line_text, lines))
        self._validate_glossary(options.glossary)
        if translate_with_system:
            return self.memory.translate_lines(lines, options, translate_with_system)
        # Imported on use, so that the Moses filters start faster.
        from hybridmt.translation.executors import count_fork_shards

        translate_shard = partial(
            self.memory.translate_lines,
            options=options,
            translate_with_system=partial(self.translate_with_system, options=options),
        )
        shard_count = count_fork_shards(self.replica, lines, options)
        if shard_count == 1:
            return translate_shard(lines)
        translate_shard([])  # indexes any memory files once, for all forks
        return map_shards_in_forks(translate_shard, lines, shard_count)

    def translate_with_system(
        self, lines: Sequence[SourceLine], options: TranslationOptions
    ) -> list[SegmentResult]:
        """Translate the valid `lines` with the system of `options`, without any look-up."""
        # Imported on use, so that the Moses filters start faster.
        from hybridmt.translation.executors import execute_translation

        return execute_translation(self.replica, self._pool, lines, replace(options, memories=()))

    def translate_markup(
        self, text: str, system: str | None = None, *, format: str = "html", **options: Any
    ) -> "MarkupTranslation":
        """Return the translation of the string `text`, with its inline tags on the right words.

        `format` is "html", which covers XML tags, or "markdown". `system` and `options` are as in
        `translate`.
        """
        # Imported on use, since that module imports this one.
        from hybridmt.api.markup import translate_markup_texts
        from hybridmt.documents.settings import FileSettings

        encoding = options.pop("memory_encoding", "utf-8")
        settings = FileSettings(system, format=format, encoding=encoding, **options)
        return translate_markup_texts(self, [text], settings)[0]

    def update(
        self,
        *files: PathLike,
        pairs: Iterable[tuple[str, str]] | None = None,
        encoding: str = "utf-8",
    ) -> "Update":
        """Add the pairs in `files`, and the (source, translation) items of `pairs`, to the model.

        `files` are as in `train`, and are read in `encoding`. Every open model of the directory
        uses the pairs from its next call on, and the next training includes them. Raises
        `InputError`, and adds nothing, if a file is invalid or no pair is usable.
        """
        return self.memory.add_update(files, pairs, encoding)

    def list_updates(self) -> list["Update"]:
        """Return the model's updates, the oldest first."""
        return self.memory.updates.list_updates()

    def undo_update(self, number: int | None = None) -> "Update":
        """Take back the update `number`, by default the latest, and return it.

        Raises `InputError` if there is no such update.
        """
        return self.memory.updates.remove_update(number)

    def read_glossary(self, path: PathLike, encoding: str = "utf-8") -> Glossary:
        """Read the glossary at `path` in `encoding`; its header may name the model's languages."""
        return Glossary.read(path, encoding, self.languages)

    def mark(self, lines: Iterable[str], *, glossary: Glossary | None = None) -> list["Marked"]:
        """Replace the terms of the raw `lines`, those of `glossary` first, by placeholders.

        The result is the input for an external engine that was trained on `marked_corpus`.
        """
        lines = require_line_list(lines)
        self._validate_glossary(glossary)
        workload = estimate_workload(lines, _MIN_PARALLEL_MARKING_BYTES)
        return self._process_rows(ModelReplica.mark_lines, lines, workload, glossary)

    def marked_corpus(self) -> Iterator[tuple[str, str]]:
        """Return the tokenized training pairs, with placeholders for their terms."""
        from hybridmt.translation.external_engine import mark_corpus

        return mark_corpus(self.resources.load_aligned_corpus(), self.replica.term_finder)

    def restore(self, lines: Iterable[str], marked: Sequence["Marked"]) -> list[Translation]:
        """Restore the terms in `lines`, which are an external engine's translations of `marked`."""
        lines = require_line_list(lines)
        if len(lines) != len(marked):
            raise InputError(f"there are {len(lines)} lines, but {len(marked)} were marked")
        rows = list(zip(lines, marked, strict=True))
        workload = estimate_workload(lines, _MIN_PARALLEL_MARKING_BYTES)
        return self._process_rows(ModelReplica.restore_lines, rows, workload)

    def tokenize(self, lines: Iterable[str]) -> list[str]:
        """Return the raw source `lines` as the model's tokens, ready for `markup` or for Moses."""
        lines = require_line_list(lines)
        workload = estimate_workload(lines, _MIN_PARALLEL_TOKENIZING_BYTES)
        return self._process_rows(ModelReplica.tokenize_lines, lines, workload)

    def detokenize(self, lines: Iterable[str], sources: Iterable[str] | None = None) -> list[str]:
        """Restore case and spacing in `lines` of target tokens.

        With the raw `sources`, one for each line, identifiers come back as they were typed.
        """
        lines = require_line_list(lines)
        sources = [""] * len(lines) if sources is None else require_line_list(sources)
        if len(sources) != len(lines):
            raise InputError(
                f"there are {len(lines)} lines but {len(sources)} sources; give one for each"
            )
        rows = list(zip(lines, sources, strict=True))
        workload = estimate_workload(lines, _MIN_PARALLEL_TOKENIZING_BYTES)
        return self._process_rows(ModelReplica.detokenize_lines, rows, workload)

    def filter(
        self,
        system: str | None = None,
        *,
        dictionaries: Sequence[PathLike] = (),
        encoding: str = "utf-8",
    ) -> "MosesFilter":
        """Return the filters that stand before and after a Moses decoder.

        They mark the terms of the networks or, if `system` is "smt-markup", only what the decoder
        needs. `dictionaries`, which are read in `encoding`, add translations for OOV words.
        """
        from hybridmt.filters.moses import MosesFilter

        if system is not None:
            require_system_names([system])
        resources = self.resources
        if dictionaries:
            resources = resources.add_dictionaries(
                dictionaries, encoding, self.languages, self.runtime.threads
            )
        tuned_parameters = self._version.manifest.get_tuned_parameters("smt-markup")
        markup_categories = tuned_parameters.get(MARKUP_CATEGORIES_KEY, ())
        pretranslator = create_pretranslator(resources, markup_categories)
        if system is not None and SYSTEMS[system].uses_pretranslation:
            find_terms = pretranslator.find_terms
        else:
            find_terms = create_term_finder(resources).find_terms
        # The copy also keeps this version on disk for as long as the filter exists.
        create_replica = partial(
            self.copy(self._worker_runtime).filter,
            system,
            dictionaries=[Path(path).absolute() for path in dictionaries],
            encoding=encoding,
        )
        return MosesFilter(
            pretranslator,
            resources.oov_index,
            find_terms,
            ReplicaPool(create_replica, self.runtime.threads),
            resources.text_processor.normalize_token,
        )

    def export(self, directory: PathLike, *, overwrite: bool = False) -> Path:
        """Write the phrase-based model to `directory` for real Moses, and return its moses.ini.

        If the model has subwords, their codes file for subword-nmt is written too. A file that
        hybridmt did not write, or that was edited since, is replaced only with `overwrite`.
        """
        from hybridmt.smt.export import export_model

        codes_path = Path(directory, layout.BPE_CODES_FILE)
        has_subwords = "subwords" in self.resources.stage_directories
        if has_subwords:
            require_replaceable(codes_path, overwrite=overwrite)
        ini_path = export_model(self.resources.smt_model, directory, overwrite=overwrite)
        if has_subwords:
            with open_protected_output(codes_path, overwrite=overwrite) as stream:
                stream.write(self.resources.bpe_codes.encode())
        return ini_path

    def _process_rows(
        self,
        method: Callable[..., list[_Result]],
        rows: Sequence[object],
        workload: float,
        *arguments: object,
    ) -> list[_Result]:
        """Apply `method` of `ModelReplica` to `rows`, in the workers if `workload` is large."""
        replica = self.replica
        return self._pool.process_rows(method, replica, rows, *arguments, workload=workload)

    def _validate_glossary(self, glossary: Glossary | None) -> None:
        """Check the direction of `glossary`, once for each glossary."""
        if glossary is None or glossary in self._checked_glossaries:
            return
        resources = self.resources
        require_glossary_direction(
            glossary, self.languages, resources.text_processor, resources.corpus_statistics
        )
        self._checked_glossaries.add(glossary)


def load(directory: PathLike, runtime: Runtime | None = None) -> Model:
    """Open the model in `directory`, to run on `runtime` (by default all cores and any GPU).

    Raises `ModelError` if the directory holds no finished model.
    """
    return Model(directory, runtime)
