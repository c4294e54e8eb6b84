"""Lets a long document share the model with other requests."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar, cast

from hybridmt.api.model import Model
from hybridmt.server.batch_queue import BatchQueue
from hybridmt.server.model_loader import ModelLoader
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.protocol import SourceSegment
from hybridmt.translation.results import SegmentResult

_Result = TypeVar("_Result")


class QueuedModel:
    """A proxy of the current model of `loader`, for one document on a thread of its own.

    That thread has exclusive use of the model, except that its lines go through `queue`, where
    other requests take turns with them.
    """

    def __init__(self, loader: ModelLoader, queue: BatchQueue) -> None:
        self._loader = loader
        self._queue = queue
        self._release_model: Callable[[], None] = lambda: None
        self._pending_future = Future[list[SegmentResult]]()
        self._is_cancelled = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader.current.model, name)

    def call_with_model(self, function: Callable[[Model], _Result]) -> _Result:
        """Return the result of calling `function` with this proxy."""
        self._release_model = self._queue.acquire_model()
        try:
            return function(cast(Model, self))
        finally:
            self._release_model()

    def cancel_translation(self) -> None:
        """Make the current or next call of `translate_lines` raise `CancelledError`."""
        self._is_cancelled = True
        self._pending_future.cancel()

    def translate_lines(
        self, lines: Sequence[str | SourceSegment], options: TranslationOptions
    ) -> list[SegmentResult]:
        """Translate `lines` with `options` through the queue, as `Model.translate_lines` does."""
        if self._is_cancelled:
            raise CancelledError
        lines = list(lines)
        sizes = [len(line if isinstance(line, str) else line.text) for line in lines]
        self._pending_future = self._queue.submit_items(self._translate, lines, sizes, options)
        self._release_model()
        try:
            return self._pending_future.result()
        finally:
            self._release_model = self._queue.acquire_model()

    def _translate(
        self, lines: Sequence[str | SourceSegment], options: TranslationOptions
    ) -> list[SegmentResult]:
        return self._loader.current.model.translate_lines(lines, options)
