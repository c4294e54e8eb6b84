"""Locates the words of a system's output, for the post-edits that move text beside them."""

from collections.abc import Callable

from hybridmt.text.offsets import locate_tokens
from hybridmt.text.processor import TextProcessor
from hybridmt.text.spans import Span
from hybridmt.text.tokenizer import get_surface_form

TranslationPredicate = Callable[[str, str], bool]
"""Returns whether a raw source word translates as a raw target word."""


def list_target_words(text: str, processor: TextProcessor) -> list[tuple[str, Span]]:
    """Return each token of the target `text`, with its span."""
    surface_tokens = processor.tokenize_target(text).surface_tokens
    spans = locate_tokens(text, surface_tokens)
    return list(zip(map(get_surface_form, surface_tokens), spans, strict=True))
