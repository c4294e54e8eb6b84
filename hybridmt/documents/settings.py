"""The settings for translating files."""

from collections.abc import Sequence
from dataclasses import dataclass

from hybridmt.errors import InputError
from hybridmt.formats.registry import (
    DOCUMENT_TYPES,
    GENERIC_XML,
    PLAIN_TEXT,
    FileType,
    get_document_type,
    get_file_type,
)
from hybridmt.storage.files import PathLike
from hybridmt.terms.glossary import Glossary
from hybridmt.translation.options import TranslationOptions


@dataclass(frozen=True)
class FileSettings:
    """The settings of `translate_files`.

    The fields from `system` to `beam` are the parameters of `Model.translate` with those names.
    """

    system: str | None = None
    glossary: Glossary | None = None
    consistent: bool = False
    """Whether each term keeps one translation within each file."""
    flow: str | None = None
    speed: str = "best"
    beam: int | None = None
    format: str | None = None
    """A key of `DOCUMENT_TYPES`. By default, each file's suffix determines it."""
    xpath: str | None = None
    """An XPath expression for the elements to translate, in XML of no recognized type."""
    keep: str | None = None
    """An XPath expression for the elements within those that must remain unchanged."""
    overwrite: bool = False
    """Whether to replace translations in bilingual documents, and outputs that a user wrote or
    edited."""
    jsonl: bool = False
    """Whether to write a JSON object with the term report for each line of plain text."""
    encoding: str = "utf-8"
    """The encoding of input that does not declare its own. Output is UTF-8."""
    scheduler: str | None = None
    """The address of a Dask scheduler whose workers have the model at the same path."""
    keep_numbers: bool = False
    """Whether numbers stay as typed, instead of being written in the target language's format."""
    report: PathLike | None = None
    """A file that lists the segments with failed checks, terms to review or a memory match: an HTML
    page if its name ends in .html, and otherwise JSON lines."""
    memories: Sequence[PathLike] = ()
    """Translation memories, which outrank the model's own. `encoding` applies to them too."""
    use_model_memory: bool = True
    """Whether the model's corpus and updates serve as a translation memory."""

    def __post_init__(self) -> None:
        if self.scheduler and self.consistent:
            raise InputError(
                "--consistent needs the whole document in one process, so it cannot be combined"
                " with --scheduler; omit one of them"
            )
        if self.format is not None and self.format not in DOCUMENT_TYPES:
            raise InputError(
                f"format={self.format!r} is not supported; use {', '.join(DOCUMENT_TYPES)}"
            )

    def to_translation_options(self) -> TranslationOptions:
        """Return the settings that determine how a segment is translated."""
        return TranslationOptions(
            system=self.system,
            glossary=self.glossary,
            consistent=self.consistent,
            flow=self.flow,
            speed=self.speed,
            beam=self.beam,
            keep_numbers=self.keep_numbers,
            memories=self.memories,
            use_model_memory=self.use_model_memory,
            memory_encoding=self.encoding,
        )

    def select_file_type(self, path: PathLike, languages: Sequence[str]) -> FileType:
        """Return the type as which `path` is translated by a model for `languages`.

        `format` takes precedence. With `xpath`, any file but XLIFF and TMX is generic XML. Raises
        `InputError` if the type cannot be translated, or does not support `jsonl`.
        """
        suffix_type = get_file_type(path, languages)
        if self.format:
            file_type = DOCUMENT_TYPES[self.format]
        elif self.xpath and not (suffix_type.is_bilingual and suffix_type.rewriter):
            file_type = GENERIC_XML
        else:
            file_type = get_document_type(path, languages)
        if self.jsonl and file_type is not PLAIN_TEXT:
            raise InputError(
                f"{path} is {file_type.description}, but --jsonl applies only to plain text"
            )
        return file_type
