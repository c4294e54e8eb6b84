"""Unicode normalization of whitespace, control characters and combining marks."""

import unicodedata

from hybridmt.text.patterns import compile_lazily

_SPACE_OR_CONTROL = compile_lazily(
    "[\x00-\x09\x0b-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
)
_INVISIBLE_CHARACTER = compile_lazily("[\xad\u200b\u2060\ufeff]")


def normalize_text(text: str) -> str:
    """Return `text` in Unicode NFC, with an ASCII space for each space or control character.

    Newlines are kept.
    """
    if not text.isprintable():
        text = _SPACE_OR_CONTROL.sub(" ", text)
    return unicodedata.normalize("NFC", text)


def remove_invisible_characters(text: str) -> str:
    """Remove soft hyphens, zero-width spaces, word joiners and byte order marks from `text`."""
    return text if text.isprintable() else _INVISIBLE_CHARACTER.sub("", text)
