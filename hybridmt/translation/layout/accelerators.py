"""Finds the mark of a keyboard accelerator in a label, and puts it into the translation."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from hybridmt.text.languages import get_primary_language
from hybridmt.text.patterns import compile_regex_lazily
from hybridmt.text.spans import Span

_SUFFIX_LANGUAGES = frozenset({"ja", "ko", "zh"})
"""The languages whose labels name the accelerator in parentheses, as in "文件(&F)"."""
_MAX_LABEL_CHARACTERS = 60
_MIN_WORD_CHARACTERS = 3

_SUFFIX = compile_regex_lazily(r" ?[(（](?<mark>[&_~])(?<key>[A-Za-z0-9])[)）]")
_WORD_START = r"(?<![^\s(\"“„«'’/-])"
_WORD_END = r"(?=['’-]\p{L}|[.…:,?!)\"”“»]{0,4}(?:\s|\Z))"
_MARKED_WORD = compile_regex_lazily(
    rf"{_WORD_START}(?<!(?:^|\s)[-/]++)(?<head>\p{{L}}*+)(?<mark>[&_~])(?<tail>\p{{L}}++){_WORD_END}"
)
_PLAIN_WORD = compile_regex_lazily(rf"{_WORD_START}\p{{L}}++{_WORD_END}")
_FINAL_PUNCTUATION = compile_regex_lazily(r"[.…:：?？!！]{0,3}\Z")


class Accelerator(NamedTuple):
    """The accelerator of a label."""

    mark: str
    key: str
    span: Span
    """The characters to remove from the label: the mark, or all of a suffix such as "(&F)"."""


def find_accelerator(text: str, is_source_word: Callable[[str], bool]) -> Accelerator | None:
    """Return the accelerator of `text`, or None if it has none or several candidates.

    `is_source_word` distinguishes a marked word from an identifier or a name such as "AT&T".
    """
    if "&" not in text and "_" not in text and "~" not in text:
        return None
    suffix = _SUFFIX.search(text)
    if suffix and suffix.start() > 0:
        return Accelerator(suffix["mark"], suffix["key"], Span(*suffix.span()))
    is_label = len(text) <= _MAX_LABEL_CHARACTERS and (text[-1] != "." or text.endswith(".."))
    accelerators = [
        Accelerator(match["mark"], match["tail"][0], Span(*match.span("mark")))
        for match in _MARKED_WORD.finditer(text)
        if _is_accelerator(match["head"], match["mark"], match["tail"], is_label, is_source_word)
    ]
    if len(accelerators) != 1:
        return None
    mark = accelerators[0].mark
    # A second underscore or tilde indicates emphasis or identifiers.
    return accelerators[0] if mark == "&" or text.count(mark) == 1 else None


def _is_accelerator(
    head: str, mark: str, tail: str, is_label: bool, is_source_word: Callable[[str], bool]
) -> bool:
    """Return whether `mark`, between the letters `head` and `tail`, marks an accelerator."""
    word = head + tail
    if not head:
        if mark == "&":
            return is_label or tail[0].isupper() or is_source_word(word)
        return is_label and (tail.istitle() or is_source_word(word))
    if len(word) < _MIN_WORD_CHARACTERS and not word.istitle():
        return False
    if tail[0].isupper():
        return mark == "&" and len(word) > _MIN_WORD_CHARACTERS and is_source_word(word)
    joins_words = all(
        len(half) >= _MIN_WORD_CHARACTERS and is_source_word(half) for half in (head, tail)
    )
    if mark == "&":
        return is_source_word(word) or (is_label and not joins_words)
    return is_label and is_source_word(word) and (word.istitle() or not joins_words)


def locate_accelerator(
    accelerator: Accelerator, output: str, language: str, protected_spans: Sequence[Span]
) -> tuple[int, str]:
    """Return the index in `output` at which to insert `accelerator`, and the text to insert.

    The mark precedes the same letter as in the source, preferably at the start of a word, or else
    the first letter. Letters in `protected_spans` are skipped. If there is no letter, or `language`
    has that convention, the accelerator is a suffix in parentheses.
    """
    protected_indices = {index for span in protected_spans for index in range(*span)}
    words = [
        Span(*match.span())
        for match in _PLAIN_WORD.finditer(output)
        if match.start() not in protected_indices
    ]
    if not words or get_primary_language(language) in _SUFFIX_LANGUAGES:
        index = len(output) - len(_FINAL_PUNCTUATION.findall(output)[0])
        return index, f"({accelerator.mark}{accelerator.key.upper()})"
    letter_indices = [index for word in words for index in range(*word)]
    key = accelerator.key.lower()
    for index in [*(word.start for word in words), *letter_indices]:
        if output[index].lower() == key:
            return index, accelerator.mark
    return words[0].start, accelerator.mark
