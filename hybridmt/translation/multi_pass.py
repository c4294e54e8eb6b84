"""Translators whose work is a fixed series of passes through a token-level translator.

The state between passes is plain data, so an executor can run each step in any process.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from hybridmt.runtime.garbage_collection import pause_gc
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.protocol import SourceSegment, Translator
from hybridmt.translation.results import SegmentResult
from hybridmt.translation.token_translator import TokenTranslator

Job = TypeVar("Job")


class MultiPassTranslator(Translator, Generic[Job]):
    """Translates a batch of segments, the job, by requests to `token_translator`."""

    def __init__(self, token_translator: TokenTranslator) -> None:
        self.token_translator = token_translator

    @abstractmethod
    def plan_passes(self, options: TranslationOptions) -> list[TranslationOptions]:
        """Return the options of each pass, for a job with `options`."""

    @abstractmethod
    def start_job(self, segments: Sequence[SourceSegment], options: TranslationOptions) -> Job:
        """Return the initial state for translating `segments` with `options`."""

    @abstractmethod
    def create_requests(self, job: Job, pass_index: int) -> Sequence[SourceSegment]:
        """Return the segments that `job` needs translated in the pass `pass_index`."""

    @abstractmethod
    def accept_results(self, job: Job, results: Sequence[SegmentResult]) -> None:
        """Update `job` with the `results` for its latest requests."""

    @abstractmethod
    def finish_job(self, job: Job) -> list[SegmentResult]:
        """Return the result for each segment of `job`."""

    @pause_gc()
    def translate_segments(
        self, segments: Sequence[SourceSegment], options: TranslationOptions
    ) -> list[SegmentResult]:
        """Run all passes over `segments` with `options` in this process."""
        job = self.start_job(segments, options)
        for pass_index, pass_options in enumerate(self.plan_passes(options)):
            self.run_pass(job, pass_index, pass_options)
        return self.finish_job(job)

    def run_pass(self, job: Job, pass_index: int, options: TranslationOptions) -> None:
        """Run the pass `pass_index` of `job` with its `options` in this process."""
        requests = self.create_requests(job, pass_index)
        if requests:
            self.accept_results(job, self.token_translator.translate_segments(requests, options))


_SinglePassJob = tuple[Sequence[SourceSegment], list[SegmentResult]]


class SinglePassTranslator(MultiPassTranslator[_SinglePassJob]):
    """Returns what the system writes, unprotected and unchecked, as a baseline must."""

    def plan_passes(self, options: TranslationOptions) -> list[TranslationOptions]:
        """Return `options` for the only pass."""
        return [options]

    def start_job(
        self, segments: Sequence[SourceSegment], options: TranslationOptions
    ) -> _SinglePassJob:
        """Return `segments` with an empty list for their results."""
        return segments, []

    def create_requests(self, job: _SinglePassJob, pass_index: int) -> Sequence[SourceSegment]:
        """Return the segments of `job` as they are."""
        return job[0]

    def accept_results(self, job: _SinglePassJob, results: Sequence[SegmentResult]) -> None:
        """Store `results` in `job`."""
        job[1].extend(results)

    def finish_job(self, job: _SinglePassJob) -> list[SegmentResult]:
        """Return the stored results of `job`."""
        return job[1]
