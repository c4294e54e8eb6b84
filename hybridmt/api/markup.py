"""The function that translates strings with inline tags."""

from collections.abc import Sequence

from hybridmt.api.files import open_file_translator
from hybridmt.api.model import Model
from hybridmt.documents.markup import MarkupTranslation, translate_markup_batch
from hybridmt.documents.settings import FileSettings
from hybridmt.errors import InputError
from hybridmt.progress import SILENT_PROGRESS


def translate_markup_texts(
    model: Model, texts: Sequence[str], settings: FileSettings | None = None
) -> list[MarkupTranslation]:
    """Translate each of `texts` with `model`, and put its tags on the corresponding words.

    `settings` give the translation options, and the format: "html" (the default) or "markdown".
    All `texts` are translated in one batch.
    """
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f"text must be a str, but is a {type(text).__name__}")
    with open_file_translator(model, settings or FileSettings(), SILENT_PROGRESS) as translator:
        return translate_markup_batch(translator, texts)
