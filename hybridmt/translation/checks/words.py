"""Splits raw text into the lower-case words that the checks compare."""

from collections.abc import Callable

from hybridmt.text.patterns import compile_lazily
from hybridmt.text.processor import TokenizedSentence

WORD_PATTERN = compile_lazily(r"[^\W\d_]+")

WordSplitter = Callable[[str], list[str]]


def split_spaced_words(text: str) -> list[str]:
    """Return the runs of letters in `text`, in lower case."""
    words = []
    for chunk in text.lower().split():
        if chunk.isalpha():  # several times as fast as the pattern
            words.append(chunk)
        else:
            words += WORD_PATTERN.findall(chunk)
    return words


def create_segmenting_splitter(tokenize: Callable[[str], TokenizedSentence]) -> WordSplitter:
    """Return a splitter for a language without spaces, which `tokenize` segments."""
    return lambda text: list(filter(str.isalpha, tokenize(text).tokens))
