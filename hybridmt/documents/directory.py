"""Translation of a directory tree, which resumes where an interrupted run stopped."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from hybridmt.documents.journal import Journal
from hybridmt.documents.prefetching import (
    MAX_PREFETCHED_FILE_BYTES,
    group_files,
    prefetch_translations,
)
from hybridmt.documents.review_report import EntryWriter
from hybridmt.documents.review_store import StoredReview
from hybridmt.documents.translator import FileTranslator
from hybridmt.errors import InputError
from hybridmt.formats.registry import PLAIN_TEXT, get_file_type
from hybridmt.storage.checksums import hash_file_bytes, hash_key
from hybridmt.storage.files import PathLike, get_format_suffix, open_binary
from hybridmt.storage.locks import lock_directory
from hybridmt.storage.outputs import (
    create_protected_output,
    require_distinct_paths,
    require_replaceable,
)

_HIDDEN_PREFIXES = (".", "~$")
"""Word writes an owner file, whose name starts with ~$, beside each open document."""


@dataclass(frozen=True)
class DirectoryTranslator:
    """Translates the files under `source_directory` to the same paths under `output_directory`.

    Either directory may contain the other. A file that fails is recorded in the summary of
    `file_translator`, and the remaining files are still translated.
    """

    file_translator: FileTranslator
    source_directory: Path
    output_directory: Path
    model_version: str
    """Identifies the model and its memories, so that the outputs of others are out of date."""
    protected_paths: Sequence[PathLike | None] = ()
    """Other inputs, which no output may replace."""

    def translate_files(self) -> None:
        """Translate each supported file whose output is missing or out of date.

        The report lists the files that earlier runs completed too. Those of a run without a report
        are translated again, since their entries were not stored.
        """
        if not self._source_paths:
            raise InputError(
                f"{self.source_directory} has no file with a supported suffix; specify the format"
                " with --format"
            )
        if self.file_translator.settings.report is not None:
            self._require_separate_report(self.file_translator.settings.report)
        self.output_directory.mkdir(parents=True, exist_ok=True)
        progress = self.file_translator.progress
        with (
            lock_directory(self.output_directory),
            self.file_translator.open_report() as write_review_entry,
            progress.task("Translating") as report_progress,
        ):
            journal = Journal(self.output_directory)
            file_numbers = count(1)
            for group in group_files(self._source_paths, self.file_translator.worker_count):
                pending_paths = [path for path in group if self._should_prefetch(path, journal)]
                translator = prefetch_translations(self.file_translator, pending_paths)
                for source_path in group:
                    try:
                        self._process_file(translator, source_path, journal, write_review_entry)
                    except (InputError, PermissionError, FileNotFoundError) as error:
                        translator.record_failure(str(error))
                    report_progress(next(file_numbers) / len(self._source_paths), "")

    @cached_property
    def _is_output_nested(self) -> bool:
        """Whether the output directory is within the source directory."""
        return self.output_directory.resolve().is_relative_to(self.source_directory.resolve())

    @cached_property
    def _source_paths(self) -> list[Path]:
        """The files to translate, in sorted order. Each other file is reported as skipped."""
        paths = []
        report_path = self.file_translator.settings.report
        for path in sorted(self.source_directory.rglob("*")):
            if not path.is_file() or not self._is_visible(path.relative_to(self.source_directory)):
                continue
            reason = self._find_skip_reason(path)
            if reason is None:
                paths.append(path)
            elif report_path is None or path.resolve() != Path(report_path).resolve():
                self.file_translator.progress.note(f"{path} is skipped: {reason}.")
        return paths

    @cached_property
    def _resolved_source_paths(self) -> set[Path]:
        return {path.resolve() for path in self._source_paths}

    @cached_property
    def _configuration_key(self) -> str:
        """The model version and the settings that affect an output, as a hash."""
        settings = self.file_translator.settings
        glossary_entries = settings.glossary.entries if settings.glossary else None
        values = vars(settings) | {"glossary": glossary_entries, "scheduler": None}
        del values["report"], values["memories"], values["use_model_memory"]
        if not settings.keep_numbers:  # Keeps the keys in the journals of earlier versions valid.
            del values["keep_numbers"]
        return hash_key((self.model_version, values))

    def _is_visible(self, relative_path: Path) -> bool:
        """Return whether the source file at `relative_path` is neither hidden nor an output."""
        if any(name.startswith(_HIDDEN_PREFIXES) for name in relative_path.parts):
            return False
        resolved_path = (self.source_directory / relative_path).resolve()
        is_in_output_directory = resolved_path.is_relative_to(self.output_directory.resolve())
        return not (self._is_output_nested and is_in_output_directory)

    def _find_skip_reason(self, path: Path) -> str | None:
        """Return why a file at `path` is not translated, or None if its type is supported."""
        if self.file_translator.settings.format:
            return None
        languages = self.file_translator.languages
        file_type = get_file_type(path, languages)
        if file_type.rewriter is None:
            return f"it is {file_type.description}, which translate does not support"
        text_suffixes = (*PLAIN_TEXT.suffixes, f".{languages[0].lower()}")
        if file_type is PLAIN_TEXT and get_format_suffix(path) not in text_suffixes:
            return f"its suffix is not {' or '.join(text_suffixes)} or that of a document"
        return None

    def _get_output_path(self, source_path: Path) -> Path:
        relative_path = source_path.relative_to(self.source_directory)
        suffix = ".jsonl" if self.file_translator.settings.jsonl else ""
        return self.output_directory / f"{relative_path}{suffix}"

    def _open_review(self, source_path: Path, input_key: str) -> StoredReview | None:
        """Return the entries of `source_path` for `input_key`, or None if there is no report."""
        if self.file_translator.settings.report is None:
            return None
        relative_path = source_path.relative_to(self.source_directory)
        return StoredReview(self.output_directory, relative_path, input_key)

    def _is_up_to_date(self, source_path: Path, input_key: str, journal: Journal) -> bool:
        """Return whether the output of `source_path` and its entries match `input_key`."""
        review = self._open_review(source_path, input_key)
        return (review is None or review.is_up_to_date()) and journal.is_up_to_date(
            source_path.relative_to(self.source_directory),
            self._get_output_path(source_path),
            input_key,
        )

    def _require_unedited_output(self, source_path: Path, journal: Journal) -> None:
        """Raise `InputError` if the output of `source_path` would replace a user's file."""
        relative_path = source_path.relative_to(self.source_directory)
        output_path = self._get_output_path(source_path)
        if not journal.is_unedited_output(relative_path, output_path):
            require_replaceable(output_path, overwrite=self.file_translator.settings.overwrite)

    def _should_prefetch(self, source_path: Path, journal: Journal) -> bool:
        """Return whether `source_path` is small, and is going to be translated."""
        try:
            if source_path.stat().st_size > MAX_PREFETCHED_FILE_BYTES:
                return False
            input_key = hash_file_bytes(source_path, self._configuration_key)
            if self._is_up_to_date(source_path, input_key, journal):
                return False
            self._require_unedited_output(source_path, journal)
        except (InputError, OSError):  # `_process_file` reports it.
            return False
        return True

    def _process_file(
        self,
        translator: FileTranslator,
        source_path: Path,
        journal: Journal,
        write_review_entry: EntryWriter | None,
    ) -> None:
        """Translate `source_path` if necessary, and pass its entries to `write_review_entry`."""
        self._require_not_input(self._get_output_path(source_path), source_path)
        input_key = hash_file_bytes(source_path, self._configuration_key)
        review = self._open_review(source_path, input_key)
        try:
            if self._is_up_to_date(source_path, input_key, journal):
                translator.summary.resumed_file_count += 1
            else:
                self._translate_file(translator, source_path, input_key, journal)
        finally:
            # A file keeps its entries even if it fails because a reviewer has edited its output.
            if review and write_review_entry:
                for entry in review.read_entries():
                    write_review_entry(entry | {"file": str(source_path)})

    def _translate_file(
        self, translator: FileTranslator, source_path: Path, input_key: str, journal: Journal
    ) -> None:
        """Translate `source_path` with `translator`, and record the output under `input_key`."""
        summary = translator.summary
        relative_path = source_path.relative_to(self.source_directory)
        output_path = self._get_output_path(source_path)
        review = self._open_review(source_path, input_key)
        self._require_unedited_output(source_path, journal)
        previous_failure_count = len(summary.failures)
        # The checks here replace those of `create_protected_output`, which ignore the journal.
        with (
            create_protected_output(output_path, overwrite=True) as temporary_path,
            review.open_writer() if review else nullcontext() as store_entry,
        ):
            with open_binary(temporary_path, "wb") as output:
                translator.translate_document(source_path, output, store_entry)
            # The user may have saved edits during the translation.
            self._require_unedited_output(source_path, journal)
            is_complete = len(summary.failures) == previous_failure_count
            journal.record_output(relative_path, temporary_path, input_key if is_complete else None)

    def _require_separate_report(self, report_path: PathLike) -> None:
        """Raise `InputError` if `report_path` is an output, an input, or an input of a rerun."""
        require_distinct_paths([report_path], self._source_paths)
        for source_path in self._source_paths:
            require_distinct_paths([self._get_output_path(source_path), report_path], [])
        resolved_path = Path(report_path).resolve()
        resolved_directory = self.source_directory.resolve()
        if (
            resolved_path.is_relative_to(resolved_directory)
            and self._is_visible(resolved_path.relative_to(resolved_directory))
            and self._find_skip_reason(resolved_path) is None
        ):
            raise InputError(
                f"the report {report_path} would be among the inputs in {self.source_directory};"
                " specify a different path for --report"
            )

    def _require_not_input(self, output_path: Path, source_path: Path) -> None:
        """Raise `InputError` if `output_path` is an input, or would become one in the next run."""
        require_distinct_paths([output_path], self.protected_paths)
        resolved_path = output_path.resolve()
        is_among_inputs = resolved_path.is_relative_to(self.source_directory.resolve()) and not (
            self._is_output_nested and resolved_path.is_relative_to(self.output_directory.resolve())
        )
        if is_among_inputs or resolved_path in self._resolved_source_paths:
            raise InputError(
                f"the output for {source_path} would be {output_path}, which is among the inputs"
                f" in {self.source_directory}; specify a different output directory"
            )
