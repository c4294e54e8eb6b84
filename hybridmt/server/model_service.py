"""The operations of a model directory, as the protocols' handlers await them."""

import re
import shutil
from asyncio import wrap_future
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, TypeVar

from hybridmt.api.files import translate_files
from hybridmt.api.markup import translate_markup_texts
from hybridmt.api.model import Model
from hybridmt.documents.markup import MarkupTranslation
from hybridmt.documents.translator import TranslationSummary
from hybridmt.errors import InputError, LineError
from hybridmt.server.batch_queue import BatchQueue
from hybridmt.server.file_store import FileStore
from hybridmt.server.model_loader import GlossaryTerms, LoadedModel, ModelLoader, ModelOpener
from hybridmt.server.queued_model import QueuedModel
from hybridmt.storage.temporary import create_temporary_directory
from hybridmt.translation.protocol import SourceSegment
from hybridmt.translation.results import SegmentFailure, SegmentResult, Translation

_Result = TypeVar("_Result")

_LINE_BREAK = re.compile(r"(\r?\n)")
_MAX_CONCURRENT_DOCUMENTS = 8
_MAX_UNDIVIDED_HTML_CHARACTERS = 4_000
"""Longer HTML is translated as a document, so that other requests run between its batches."""


@dataclass(frozen=True)
class TextResult:
    """The `translation` of a text, and the `segments` of which it consists."""

    translation: str
    segments: Sequence[Translation]
    alternatives: Sequence[str] = ()


class ModelService:
    """Runs requests on the model of `loader` through `queue`. Translated files go to `files`."""

    def __init__(
        self, loader: ModelLoader, queue: BatchQueue, files: FileStore, executor: ThreadPoolExecutor
    ) -> None:
        self._loader = loader
        self._executor = executor
        self.queue = queue
        self.files = files

    @property
    def current(self) -> LoadedModel:
        """The current model. Only the queue's thread may translate with it."""
        return self._loader.current

    @property
    def languages(self) -> Sequence[str]:
        """The source and target language codes."""
        return self.current.model.languages

    def get_status(self) -> dict[str, object]:
        """Return the health check's description of the model."""
        return {
            "languages": self.languages,
            "model_version": self.current.model.version_id,
            "model_is_stale": self._loader.is_stale,
        }

    async def translate_texts(
        self, texts: Sequence[str], terms: GlossaryTerms = (), alternative_count: int = 0
    ) -> list[TextResult]:
        """Translate each line of the plain `texts`, with the additional glossary `terms`.

        Each result has up to `alternative_count` alternatives.
        """
        split_texts = [_LINE_BREAK.split(text.removeprefix("\ufeff")) for text in texts]
        lines = [line for pieces in split_texts for line in pieces[::2]]
        sizes = [len(line) * (alternative_count + 1) for line in lines]
        future = self.queue.submit_items(
            self._translate_lines, lines, sizes, terms, alternative_count
        )
        line_results = iter(await wrap_future(future))
        results = []
        for pieces in split_texts:
            rankings = [next(line_results) for _ in pieces[::2]]
            versions = [
                "".join(
                    ranking[min(rank, len(ranking) - 1)].translation + line_break
                    for ranking, line_break in zip(rankings, [*pieces[1::2], ""], strict=True)
                )
                for rank in range(max(map(len, rankings)))
            ]
            segments = [ranking[0] for ranking in rankings]
            results.append(TextResult(versions[0], segments, versions[1:]))
        return results

    async def translate_html(
        self, texts: Sequence[str], terms: GlossaryTerms = ()
    ) -> list[TextResult]:
        """Translate the HTML `texts`, with the additional glossary `terms`."""
        sizes = list(map(len, texts))
        if max(sizes, default=0) > _MAX_UNDIVIDED_HTML_CHARACTERS:
            results = await self._translate_document(
                lambda model: translate_markup_texts(model, texts, self.current.get_settings(terms))
            )
        else:
            results = await wrap_future(
                self.queue.submit_items(self._translate_markup, texts, sizes, terms)
            )
        for result in results:
            if result.failures:
                raise LineError(result.failures[0])
        return [TextResult(result.translation, result.segments) for result in results]

    async def translate_file(
        self, upload: BinaryIO, name: str, encoding: str, terms: GlossaryTerms = ()
    ) -> tuple[str, TranslationSummary]:
        """Translate `upload`, a document with the file `name`, with the additional `terms`.

        `encoding` applies to plain text. Returns the output's token in `files`, and the counts.
        """

        def translate_upload(model: Model) -> tuple[str, TranslationSummary]:
            settings = replace(self.current.get_settings(terms), encoding=encoding)
            with (
                create_temporary_directory() as directory,
                self.files.create_file(name) as (token, output_path),
                output_path.open("wb") as output,
            ):
                with (directory / name).open("wb") as stream:
                    shutil.copyfileobj(upload, stream)
                prefix = f"{directory}/"
                try:
                    summary = translate_files(model, directory / name, output, settings)
                except InputError as error:
                    raise InputError(str(error).replace(prefix, "")) from None
            summary.failures = [message.replace(prefix, "") for message in summary.failures]
            return token, summary

        return await self._translate_document(translate_upload)

    def submit_update(self, source: str, target: str) -> Future[list[object]]:
        """Schedule an update of the model with the pair of raw `source` and `target`.

        Text is translated line by line, so texts of equally many lines give a pair for each line.
        """
        sources, targets = (
            [line for line in _LINE_BREAK.split(text) if line.strip()] for text in (source, target)
        )
        pairs = [(source, target)]
        if len(sources) == len(targets):
            pairs = list(zip(sources, targets, strict=True))
        return self.queue.submit_call(lambda: self.current.model.update(pairs=pairs))

    async def _translate_document(self, function: Callable[[Model], _Result]) -> _Result:
        """Call `function` on another thread, with a model whose lines go through the queue."""
        model = QueuedModel(self._loader, self.queue)
        try:
            return await wrap_future(self._executor.submit(model.call_with_model, function))
        finally:
            model.cancel_translation()

    def _translate_markup(
        self, texts: Sequence[str], terms: GlossaryTerms
    ) -> list[MarkupTranslation]:
        return translate_markup_texts(self.current.model, texts, self.current.get_settings(terms))

    def _translate_lines(
        self, lines: Sequence[str], terms: GlossaryTerms, alternative_count: int
    ) -> list[list[Translation]]:
        """Return the translation of each of `lines`, and up to `alternative_count` others."""
        options = self.current.get_settings(terms).to_translation_options()
        rankings = []
        for result in self.current.model.translate_lines(lines, options):
            best = require_translation(result)
            ranking = [best]
            if alternative_count:
                alternatives = self.current.alternative_finder.find_alternatives(
                    SourceSegment(best.source), options, alternative_count + 1
                )
                ranking += [item.translation for item in alternatives if item.can_replace(best)]
            rankings.append(ranking[: alternative_count + 1])
        return rankings


def require_translation(result: SegmentResult) -> Translation:
    """Return `result`, or raise `LineError` if it is the failure of a line."""
    if isinstance(result, SegmentFailure):
        raise LineError(result.reason)
    return result


@contextmanager
def open_model_service(
    open_model: ModelOpener, watched_paths: Sequence[Path]
) -> Iterator[ModelService]:
    """Yield the service for `open_model`, which is called again when `watched_paths` change."""
    with (
        closing(ModelLoader(open_model, watched_paths)) as loader,
        create_temporary_directory() as directory,
    ):
        files = FileStore(directory)

        def prepare_batch() -> None:
            loader.reload_if_changed()
            files.remove_expired_files()

        with (
            BatchQueue(prepare_batch) as queue,
            ThreadPoolExecutor(_MAX_CONCURRENT_DOCUMENTS, "document") as executor,
        ):
            yield ModelService(loader, queue, files, executor)
