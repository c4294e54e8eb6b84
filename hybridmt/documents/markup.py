"""Translation of strings that contain HTML or XML tags, or Markdown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name

from hybridmt.documents.translator import FileTranslator
from hybridmt.errors import InputError
from hybridmt.formats.documents.markup_document import MarkupDocument
from hybridmt.translation.results import SegmentFailure, SegmentResult, Translation

_PARSERS_BY_FORMAT = {
    "html": "hybridmt.formats.documents.html:parse_document",
    "markdown": "hybridmt.formats.documents.markdown:parse_document",
}
_SOURCE_NAME = "the text"


@dataclass(frozen=True)
class MarkupTranslation:
    """The translation of a string with markup. `str` gives the translated text."""

    source: str
    translation: str
    """The translated text, with all the tags of `source`."""
    segments: Sequence[Translation] = ()
    """The translation of each run of text without its tags, with its terms and failed checks."""
    failures: Sequence[str] = ()
    """A message for each segment that exceeds a limit, and remains in the source language."""

    def __str__(self) -> str:
        return self.translation

    @property
    def warnings(self) -> list[str]:
        """A message for each failed check of `segments`."""
        return [failure.message for segment in self.segments for failure in segment.failed_checks]


def translate_markup_batch(
    translator: FileTranslator, texts: Sequence[str]
) -> list[MarkupTranslation]:
    """Translate `texts` in one batch of `translator`, whose settings give their format."""
    format_name = translator.settings.format or "html"
    if format_name not in _PARSERS_BY_FORMAT:
        raise InputError(
            f"format={format_name!r} is not supported for a string; use"
            f" {' or '.join(_PARSERS_BY_FORMAT)}"
        )
    parse_document: Callable[..., MarkupDocument] = resolve_name(_PARSERS_BY_FORMAT[format_name])
    documents = [parse_document(text, _SOURCE_NAME, translator.languages) for text in texts]
    # A segment's unit ID is the index of its text.
    contents = [
        replace(segment.content, unit_id=str(index))
        for index, document in enumerate(documents)
        for segment in document.segments
    ]
    results: list[list[SegmentResult]] = [[] for _ in texts]
    segment_translator = translator.create_segment_translator(
        _SOURCE_NAME, lambda unit_id, chunk_results: results[int(unit_id)].extend(chunk_results)
    )
    targets = iter(segment_translator.translate_tagged_texts(contents))
    translations = []
    for document, text_results in zip(documents, results, strict=True):
        for segment in document.segments:
            segment.translation = next(targets)
        segments = [result for result in text_results if isinstance(result, Translation)]
        failures = [result.reason for result in text_results if isinstance(result, SegmentFailure)]
        translation = document.render_document()
        translations.append(MarkupTranslation(document.source, translation, segments, failures))
    return translations
