"""Reads the text files of a Moses model in any encoding.

Moses compares words as bytes. To do the same with `str`, a byte that is not part of valid UTF-8 is
held as a private-use character, an *escaped byte*, and is written as the original byte again.
"""

import codecs
import re
from collections.abc import Iterator

from hybridmt.storage.files import PathLike, read_text_blocks, split_lines

UTF_8 = "utf-8"
BYTE_ENCODING = "latin-1"
"""The encoding that maps each byte to the character with the same number."""
ESCAPED_BYTE = re.compile("[\U0010fe80-\U0010feff]")

# Python's "surrogateescape" handler produces lone surrogates, which the kernels cannot encode.
_ESCAPE_BY_SURROGATE = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_SURROGATE_BY_ESCAPE = {escape: surrogate for surrogate, escape in _ESCAPE_BY_SURROGATE.items()}


def is_utf8_name(encoding: str) -> bool:
    """Return whether `encoding` is a name of UTF-8. An unknown name is not."""
    try:
        return codecs.lookup(encoding).name in (UTF_8, "utf-8-sig")
    except LookupError:
        return False


def decode_bytes(data: bytes) -> str:
    """Decode `data` as UTF-8 with escaped bytes, and drop a leading byte order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("utf-8-sig", "surrogateescape").translate(_ESCAPE_BY_SURROGATE)


def encode_text(text: str, encoding: str = UTF_8) -> bytes:
    """Encode `text` in `encoding`, with the original byte for each escaped byte."""
    if ESCAPED_BYTE.search(text):
        text = text.translate(_SURROGATE_BY_ESCAPE)
    return text.encode(encoding, "surrogateescape")


def is_utf8_data(data: bytes) -> bool:
    """Return whether at least half of the non-ASCII characters of `data` are valid UTF-8.

    A large UTF-8 model often has a few invalid bytes, from a corpus with truncated characters.
    """
    valid_text = data.decode(errors="ignore")
    invalid_byte_count = len(data) - len(valid_text.encode())
    non_ascii_count = len(valid_text) - len(valid_text.encode("ascii", "ignore"))
    return non_ascii_count >= invalid_byte_count


def is_utf8_file(path: PathLike) -> bool:
    """Return `is_utf8_data` of the first non-ASCII block of `path`; True for an ASCII file."""
    for block in read_text_blocks(path, BYTE_ENCODING):
        if not block.isascii():
            return is_utf8_data(block.encode(BYTE_ENCODING))
    return True


def detect_encoding(path: PathLike, encoding: str) -> str:
    """Return `UTF_8` if the file `path` is in UTF-8, and otherwise the user's `encoding`."""
    return UTF_8 if is_utf8_name(encoding) or is_utf8_file(path) else encoding


def read_model_blocks(path: PathLike, encoding: str = UTF_8) -> Iterator[str]:
    """Yield the text of the model file `path` as blocks of whole lines.

    `encoding` applies only if the file is not in UTF-8. Under UTF-8, invalid bytes are escaped.
    """
    if detect_encoding(path, encoding) != UTF_8:
        return read_text_blocks(path, encoding)
    blocks = read_text_blocks(path, BYTE_ENCODING)
    return (decode_bytes(block.encode(BYTE_ENCODING)) for block in blocks)


def read_model_lines(path: PathLike, encoding: str = UTF_8) -> Iterator[str]:
    """Yield the lines of `read_model_blocks(path, encoding)`, without their line endings."""
    for block in read_model_blocks(path, encoding):
        yield from split_lines(block)
