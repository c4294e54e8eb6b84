"""Tells numbers that name something, such as versions and sections, from quantities."""

import re
from collections.abc import Sequence

from hybridmt.text.patterns import compile_lazily
from hybridmt.translation.protection.number_reader import WORD_CHARACTER, NumberToken
from hybridmt.translation.protection.word_lists import (
    DOCUMENT_NUMBER_LABELS,
    QUANTITY_PREFIXES,
    SECTION_LABELS,
)

_MAX_LABEL_LENGTH = 24
_MAX_CALL_LENGTH = 160
_BRACKET = compile_lazily(
    r"(?:(?P<formula>(?<!\w)=)|(?<![\w.]))(?P<name>[A-Za-z_][\w.]*+)[(\[]|[(\[]|(?P<closing>[)\]])",
    re.ASCII,
)
_PRECEDING_WORD = compile_lazily(rf"(?:({WORD_CHARACTER}++[°+#]*+)(\.?)|[§¶№])\s?\Z")
_UNSPACED_LABELS = tuple(
    label for label in SECTION_LABELS | DOCUMENT_NUMBER_LABELS if label[0] >= "\u3000"
)
_GROUPED_INTEGER = compile_lazily(r"[1-9]\d{0,2}(?:\D\d{3})+")
_VERSION = compile_lazily(r"\d{1,4}\.\d{1,2}")
_DOTTED_NAME = compile_lazily(r"[A-Z]\w++\.[a-z]{2,}+ \Z")  # Node.js
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IP_ADDRESS = compile_lazily(rf"{_OCTET}(?:\.{_OCTET}){{3}}")
_IDENTIFIER_SUFFIX = compile_lazily(
    r"\s?(?:[ap]\.?m\b|Uhr\b|[章节節版]|or (?:later|newer|earlier)\b)"
)
# The positions in a chemical name, as in 2,6-Dimethylanilin; but 2,5-fach is a quantity.
_LOCANTS = compile_lazily(r"[1-9]\d?,[1-9]\d?['′]?-(?!\d|fach|mal|Zoll|Liter|Meter|Prozent|\w*ig)")


def _is_in_function_call(text: str, position: int) -> bool:
    """Return whether `position` is inside the arguments of a call, such as round(2.5, 1).

    A spreadsheet formula, such as =ROUND(2.5; 1), does not count: it follows the locale.
    """
    open_brackets: list[re.Match[str]] = []
    for bracket in _BRACKET.finditer(text, max(position - _MAX_CALL_LENGTH, 0), position):
        if bracket["closing"] is None:
            open_brackets.append(bracket)
        elif open_brackets:
            open_brackets.pop()
    calls = [bracket for bracket in open_brackets if bracket["name"]]
    return bool(calls) and not calls[0]["formula"]


def is_identifier_number(text: str, tokens: Sequence[NumberToken]) -> bool:
    """Return whether the expression with `tokens` keeps its separators in every locale.

    That holds for a number that is invalid in the source locale, an IP address, a time, an argument
    in code, and a number after a label ("chapter 3.4") or after a product name ("Python 3.11").
    """
    first = tokens[0]
    if any(token.value is None for token in tokens):
        return True
    if (
        _IP_ADDRESS.fullmatch(first.text)
        or _LOCANTS.match(text, first.start)
        or _IDENTIFIER_SUFFIX.match(text, tokens[-1].stop)
        or _is_in_function_call(text, first.start)
        or (len(tokens) > 2 and text[first.stop] == ":")
    ):
        return True
    context = text[max(first.start - _MAX_LABEL_LENGTH, 0) : first.start]
    if context.rstrip().endswith(_UNSPACED_LABELS):
        return True
    match = _PRECEDING_WORD.search(context)
    if match is None:
        return False
    word = match[1]
    if word is None:
        return True
    if word.lower() in SECTION_LABELS and "." in first.text:
        return True
    if _GROUPED_INTEGER.fullmatch(first.text):
        # Two letters are a label only as a country code or with a period: US, No., but not "de".
        is_label_form = len(word) > 2 or word.isupper() or bool(match[2]) or not word.isascii()
        return is_label_form and word.lower() in DOCUMENT_NUMBER_LABELS
    if word.lower() in SECTION_LABELS or (match[2] and word.lower() in DOCUMENT_NUMBER_LABELS):
        return True
    is_first_word = context[: match.start()].rstrip()[-1:] in ("", ".", ":", "!", "?")
    if is_first_word and word.istitle() and first.text.startswith("0"):
        return False  # The capital shows no name there, and few versions are below 1.
    is_name = len(word) > 1 and not word.islower() and word.lower() not in QUANTITY_PREFIXES
    is_name = is_name or bool(_DOTTED_NAME.search(context))
    return is_name and word[0].isalpha() and not match[2] and bool(_VERSION.fullmatch(first.text))
