"""Translation of one document of any supported format."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from hybridmt.documents.settings import FileSettings
from hybridmt.formats.documents.protocol import (
    DocumentOptions,
    DocumentRewriter,
    DocumentSource,
    SegmentMatch,
    SegmentTranslator,
    TaggedText,
    get_source_name,
)
from hybridmt.progress import SILENT_PROGRESS, Progress
from hybridmt.translation.results import (
    Check,
    CheckFailure,
    MatchKind,
    SegmentFailure,
    SegmentResult,
    Translation,
)

# Plain text without a report needs none of these modules, so they are imported on first use.
if TYPE_CHECKING:
    from hybridmt.documents.chunks import AlignWords, TranslateLines
    from hybridmt.documents.review_report import EntryWriter
    from hybridmt.documents.tagged_translation import TaggedResult

# Large enough that the workers rarely wait for each other at the end of a batch.
_BATCH_CHARACTERS_PER_WORKER = 300_000

ResultObserver = Callable[[str, Sequence[SegmentResult]], None]
"""Receives the `unit_id` of a segment, and the result for each of its chunks."""

StoredTargetFinder = Callable[
    [Sequence[TaggedText]], Sequence[tuple[Translation, TaggedText | None] | None]
]
"""Looks up whole segments in the translation memory, and gives None for each that it lacks.

A stored translation comes with its tagged form, or with None if the stored tags differ.
"""


@dataclass
class TranslationSummary:
    """What a call of `translate_files` did."""

    written_file_count: int = 0
    resumed_file_count: int = 0
    """Files that were skipped because an earlier run had translated them."""
    translated_segment_count: int = 0
    preserved_segment_count: int = 0
    """Segments of bilingual documents that already had a translation, and kept it."""
    failures: list[str] = field(default_factory=list)
    """A message for each segment or file that could not be translated."""
    flagged_segment_count: int = 0
    """Those of the translated segments that still fail a check after automatic repair."""
    failed_check_counts: Counter[str] = field(default_factory=Counter)
    """The number of translated segments that fail each check, by the name of the check."""
    match_counts: Counter[str] = field(default_factory=Counter)
    """The number of translated segments that have a memory match, by the kind of the match."""

    def count_segment(self, translations: Sequence[Translation]) -> None:
        """Count one translated segment, whose chunks have `translations`."""
        self.translated_segment_count += 1
        if match := _combine_matches(translations):
            self.match_counts[match.kind] += 1
        failed_checks = {
            failure.check.value
            for translation in translations
            for failure in translation.failed_checks
        }
        if failed_checks:
            self.flagged_segment_count += 1
            self.failed_check_counts.update(sorted(failed_checks))


@dataclass(frozen=True)
class FileTranslator:
    """Translates documents according to `settings`, and accumulates the counts in `summary`.

    A segment that fails is recorded in `summary` and does not stop the document.
    """

    translate_lines: TranslateLines
    align_words: AlignWords
    is_source_word: Callable[[str], bool]
    """Whether the model knows a word of the source language."""
    languages: Sequence[str]
    settings: FileSettings
    worker_count: int = 1
    """The number of processes that share a batch, which determines the batch size."""
    progress: Progress = SILENT_PROGRESS
    summary: TranslationSummary = field(default_factory=TranslationSummary)
    find_stored_targets: StoredTargetFinder = lambda texts: [None] * len(texts)

    @property
    def batch_characters(self) -> int:
        """The approximate size of a batch of lines."""
        return _BATCH_CHARACTERS_PER_WORKER * self.worker_count

    def translate_document(
        self,
        source: DocumentSource,
        output: io.BufferedIOBase,
        write_review_entry: EntryWriter | None = None,
    ) -> None:
        """Write the translation of the document `source` to `output`, in the same format.

        `write_review_entry` receives an entry for each segment that a reviewer should read.
        """
        source_name = get_source_name(source)
        file_type = self.settings.select_file_type(source_name, self.languages)
        assert file_type.rewriter is not None
        rewrite_document: DocumentRewriter = resolve_name(file_type.rewriter)
        options = DocumentOptions(
            languages=self.languages,
            batch_characters=self.batch_characters,
            single_batch=self.settings.consistent,
            overwrite=self.settings.overwrite,
            encoding=self.settings.encoding,
            xpath=self.settings.xpath,
            keep_xpath=self.settings.keep,
        )
        translator = _DocumentSegmentTranslator(self, source_name, write_review_entry)
        preserved_count = rewrite_document(source, output, translator, options)
        self.summary.preserved_segment_count += preserved_count
        self.summary.written_file_count += 1

    def create_segment_translator(
        self, source_name: str, observe_results: ResultObserver
    ) -> SegmentTranslator:
        """Return a translator for the segments of `source_name`, which calls `observe_results`."""
        return _DocumentSegmentTranslator(self, source_name, None, observe_results)

    def open_report(self) -> AbstractContextManager[EntryWriter | None]:
        """Return a context that yields the writer of `settings.report`, or None without one."""
        if self.settings.report is None:
            return nullcontext()
        from hybridmt.documents.review_report import open_review_report

        return open_review_report(
            self.settings.report, self.languages, overwrite=self.settings.overwrite
        )

    def record_failure(self, message: str) -> None:
        """Add `message` to the failures of the summary, and report it as progress."""
        self.summary.failures.append(message)
        self.progress.note(message)


@dataclass(frozen=True)
class _DocumentSegmentTranslator:
    """The `SegmentTranslator` for the document `source_name`."""

    file_translator: FileTranslator
    source_name: str
    write_review_entry: EntryWriter | None
    observe_results: ResultObserver = lambda unit_id, results: None

    def translate_lines(self, lines: Sequence[str], first_line_number: int) -> list[str]:
        """Return the translation of each of `lines`, as text or JSON. A failed line is copied."""
        format_translation = Translation.to_json if self.file_translator.settings.jsonl else str
        output_lines = []
        results = self.file_translator.translate_lines(lines)
        for line_number, result in enumerate(results, first_line_number):
            translations = self._record_segment([result], line_number)
            (translation,) = translations or [Translation(result.source, result.source, [])]
            output_lines.append(format_translation(translation))
        return output_lines

    def translate_tagged_texts(self, texts: Sequence[TaggedText]) -> list[TaggedText | None]:
        """Return the translation of each of `texts`, or None if one of its chunks failed."""
        from hybridmt.documents.tagged_translation import translate_with_tags

        translator = self.file_translator
        stored_targets = translator.find_stored_targets(texts)
        new_texts = [
            text
            for text, stored_target in zip(texts, stored_targets, strict=True)
            if stored_target is None
        ]
        results = iter(
            translate_with_tags(
                new_texts,
                translator.translate_lines,
                translator.align_words,
                translator.is_source_word,
            )
        )
        return [
            self._finish_translation(text, next(results))
            if stored_target is None
            else self._finish_stored_target(text, *stored_target)
            for text, stored_target in zip(texts, stored_targets, strict=True)
        ]

    def _finish_translation(self, source: TaggedText, result: TaggedResult) -> TaggedText | None:
        """Record the `result` for `source`, and return its target with the warnings."""
        translations = self._record_segment(
            result.chunk_results, source.line_number, source.unit_id
        )
        if translations is None or result.target is None:
            return None
        return _annotate_target(result.target, translations)

    def _finish_stored_target(
        self, source: TaggedText, translation: Translation, target: TaggedText | None
    ) -> TaggedText:
        """Record the stored `translation` of `source`. Without a `target`, project the tags."""
        self._record_segment([translation], source.line_number, source.unit_id)
        if target is None:
            from hybridmt.documents.tag_projection import project_tags

            target = project_tags(source, [translation], self.file_translator.align_words)
        return _annotate_target(target, [translation])

    def _record_segment(
        self, results: Sequence[SegmentResult], line_number: int, unit_id: str = ""
    ) -> list[Translation] | None:
        """Count and report one segment, which has one of `results` for each of its chunks.

        Returns the translations, or None if a chunk failed and the segment stays untranslated.
        """
        self.observe_results(unit_id, results)
        translations = [result for result in results if isinstance(result, Translation)]
        if len(translations) == len(results):
            if translations:
                self.file_translator.summary.count_segment(translations)
            for translation in translations:
                self._report_translation(translation, line_number, unit_id)
            return translations
        for result in results:
            if isinstance(result, SegmentFailure):
                self.file_translator.record_failure(
                    f"{self.source_name}, line {line_number} is left untranslated: {result.reason}"
                )
                failure = CheckFailure(Check.UNTRANSLATED, f"Left untranslated: {result.reason}.")
                untranslated = Translation(result.source, "", [], failed_checks=[failure])
                self._report_translation(untranslated, line_number, unit_id)
        return None

    def _report_translation(self, translation: Translation, line_number: int, unit_id: str) -> None:
        if self.write_review_entry is None:
            return
        from hybridmt.documents.review_report import create_review_entry, needs_review

        if needs_review(translation):
            entry = create_review_entry(translation, self.source_name, line_number, unit_id)
            self.write_review_entry(entry)


def _combine_matches(translations: Sequence[Translation]) -> SegmentMatch | None:
    """Return the match of a segment whose chunks have `translations`; None unless all have one.

    It has the most distant kind, and the lowest percentage.
    """
    matches = [translation.match for translation in translations if translation.match]
    if not matches or len(matches) < len(translations):
        return None
    kind = max((match.kind for match in matches), key=list(MatchKind).index)
    return SegmentMatch(kind.value, min(match.percent for match in matches))


def _annotate_target(target: TaggedText, translations: Sequence[Translation]) -> TaggedText:
    """Return `target` with the warnings and the match of the `translations` of its chunks."""
    warnings = [
        f"Failed check ({failure.check}): {failure.message}"
        for translation in translations
        for failure in translation.failed_checks
    ]
    match = _combine_matches(translations)
    return replace(target, warnings=warnings, match=match) if warnings or match else target
