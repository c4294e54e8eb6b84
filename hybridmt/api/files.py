"""The function that translates a file, a stream or a directory with a model."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from hybridmt.api.model import Model
from hybridmt.documents.settings import FileSettings
from hybridmt.documents.translator import FileTranslator, TranslationSummary
from hybridmt.errors import InputError
from hybridmt.formats.documents.protocol import DocumentSource, TaggedText, get_source_name
from hybridmt.progress import SILENT_PROGRESS, Progress
from hybridmt.runtime.process_pool import MAX_REPLICAS
from hybridmt.storage.atomic import open_atomic_output
from hybridmt.storage.checksums import hash_key
from hybridmt.storage.files import PathLike
from hybridmt.storage.outputs import (
    open_protected_output,
    require_distinct_paths,
    require_replaceable,
)
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.results import SegmentResult

if TYPE_CHECKING:
    from hybridmt.documents.stored_tags import StoredTarget
    from hybridmt.documents.word_alignment import WordAligner
    from hybridmt.runtime.dask import LineTransform
    from hybridmt.translation.pretrained.steered_translator import SteeredTranslator


def translate_files(
    model: Model,
    source: PathLike | io.BufferedIOBase,
    target: PathLike | io.BufferedIOBase,
    settings: FileSettings | None = None,
    progress: Progress = SILENT_PROGRESS,
    *,
    protected_paths: Sequence[PathLike | None] = (),
) -> TranslationSummary:
    """Translate the document or directory `source` with `model`, and write it to `target`.

    For a document, each of `source` and `target` is a path or a binary stream. A directory needs
    another directory as its `target`, and files that an earlier run completed there are skipped.
    `settings` select the system and the format, and `progress` receives the messages.

    An output never replaces `source`, a memory or one of `protected_paths`, such as the glossary
    file, except that an XLIFF or TMX file can be filled in place. It replaces another file only
    if that is an unedited earlier output, or if `settings.overwrite` is true. The same holds for
    `settings.report`, which lists the segments that fail a check; the result counts them.

    A segment that fails, or a file within a directory, is listed in the `failures` of the result
    and does not stop the rest. Any other invalid input raises `InputError`.
    """
    settings = settings or FileSettings()
    protected_paths = [*protected_paths, *settings.to_translation_options().memories]
    if settings.report is not None:
        require_distinct_paths([settings.report], [source, *protected_paths])
        require_distinct_paths([target, settings.report], [])
        require_replaceable(settings.report, overwrite=settings.overwrite)
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        from hybridmt.documents.directory import DirectoryTranslator

        if not isinstance(target, str | os.PathLike):
            raise InputError(f"{source} is a directory; specify an output directory with -o")
        require_distinct_paths([target], [source, *protected_paths])
        with open_file_translator(model, settings, progress) as translator:
            memory_state = model.memory.describe_state(settings.to_translation_options())
            version = (
                hash_key([model.version_id, memory_state]) if memory_state else model.version_id
            )
            DirectoryTranslator(
                translator, Path(source), Path(target), version, protected_paths
            ).translate_files()
        return translator.summary
    file_type = settings.select_file_type(get_source_name(source), model.languages)
    require_distinct_paths([target], protected_paths)
    output_context = _prepare_output(
        source, target, can_fill_in_place=file_type.is_bilingual, overwrite=settings.overwrite
    )
    with (
        open_file_translator(model, settings, progress) as translator,
        translator.open_report() as write_review_entry,
        output_context as output,
    ):
        translator.translate_document(source, output, write_review_entry)
    return translator.summary


def _prepare_output(
    source: DocumentSource,
    target: PathLike | io.BufferedIOBase,
    *,
    can_fill_in_place: bool,
    overwrite: bool,
) -> AbstractContextManager[io.BufferedIOBase]:
    """Check that writing `target` destroys nothing, and return a context that opens it."""
    if not isinstance(target, str | os.PathLike):
        require_distinct_paths([target], [source])
        return nullcontext(target)
    if can_fill_in_place and _is_same_file(source, target):
        # The result still holds the user's translations, so it is not recorded as replaceable.
        return open_atomic_output(target)
    require_distinct_paths([target], [source])
    require_replaceable(target, overwrite=overwrite)
    return open_protected_output(target, overwrite=overwrite)


def _is_same_file(source: DocumentSource, target: PathLike) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    return Path(target).exists() and Path(target).samefile(source)


def create_word_aligner(model: Model) -> "WordAligner":
    """Return an aligner of the words of a source and its translation by `model`."""
    from hybridmt.documents.word_alignment import WordAligner

    resources = model.resources
    if resources.has_corpus:
        return WordAligner(resources.text_processor, resources.phrase_table)
    system = cast("SteeredTranslator", model.replica.get_system(TranslationOptions("pretrained")))
    return WordAligner(resources.text_processor, None, system.attention_aligner.link_words)


@contextmanager
def open_file_translator(
    model: Model, settings: FileSettings, progress: Progress
) -> Iterator[FileTranslator]:
    """Yield a translator that runs `model` locally, or on the cluster of `settings.scheduler`."""
    options = settings.to_translation_options()
    model.translate_lines([], options)  # Validates the options before any input is read.

    # The phrase table is loaded only once a segment has inline tags.
    load_word_aligner = cache(partial(create_word_aligner, model))

    def is_source_word(word: str) -> bool:
        token = model.resources.text_processor.normalize_token(word)
        return model.resources.corpus_statistics.source.get_word_count(token) > 0

    def find_stored_targets(texts: Sequence[TaggedText]) -> list["StoredTarget | None"]:
        from hybridmt.documents import stored_tags

        find_translations = partial(model.memory.find_stored_translations, options=options)
        return stored_tags.find_stored_targets(find_translations, texts)

    with _open_line_translator(model, options, settings.scheduler) as translate_lines:
        yield FileTranslator(
            translate_lines=translate_lines,
            align_words=lambda translation: load_word_aligner().align_words(translation),
            is_source_word=is_source_word,
            languages=model.languages,
            settings=settings,
            worker_count=min(model.runtime.threads, MAX_REPLICAS),
            progress=progress,
            find_stored_targets=find_stored_targets,
        )


@contextmanager
def _open_line_translator(
    model: Model, options: TranslationOptions, scheduler: str | None
) -> Iterator[Callable[[Sequence[str]], list[SegmentResult]]]:
    """Yield a function that translates lines, on Dask workers if `scheduler` is an address."""
    if not scheduler:
        yield lambda lines: model.translate_lines(lines, options)
        return
    from hybridmt.runtime.dask import on_cluster

    with on_cluster(scheduler, partial(_create_worker_transform, model, options)) as transform:
        # The memories are searched here. A worker receives each line with its matches.
        yield lambda lines: model.translate_lines(
            lines, options, lambda requests: transform(cast(Sequence[str], requests), 1)
        )


def _create_worker_transform(
    model: Model, options: TranslationOptions
) -> "LineTransform[SegmentResult]":
    """Return the function with which one thread of a Dask worker translates its lines."""
    worker_model = model.copy(replace(model.runtime, threads=1))
    return lambda lines, _: worker_model.translate_with_system(lines, options)
