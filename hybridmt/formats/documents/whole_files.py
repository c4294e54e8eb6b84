"""Reading and batching for the formats that are parsed in memory: HTML, Markdown and PO."""

import codecs
import io
import os
from collections.abc import Iterator, Sequence
from functools import partial

from hybridmt.errors import InputError
from hybridmt.formats.documents.protocol import (
    DocumentOptions,
    DocumentSource,
    SegmentTranslator,
    TaggedText,
    get_source_name,
)
from hybridmt.storage.files import ENCODING_OPTION, read_binary_blocks

MAX_MARKUP_MEGABYTES = 16

_MEGABYTE = 1 << 20


def read_whole_file(source: DocumentSource, max_megabytes: int) -> bytes:
    """Return the decompressed bytes of `source`; raise `InputError` beyond `max_megabytes`."""
    if isinstance(source, str | os.PathLike):
        blocks = read_binary_blocks(source)
    else:
        blocks = iter(partial(source.read, _MEGABYTE), b"")
    buffer = io.BytesIO()
    for block in blocks:
        buffer.write(block)
        if buffer.tell() > max_megabytes * _MEGABYTE:
            raise InputError(
                f"{get_source_name(source)} exceeds the limit of {max_megabytes} MB for its"
                " format; split it into smaller files"
            )
    return buffer.getvalue()


def translate_in_batches(
    texts: Sequence[TaggedText], translator: SegmentTranslator, options: DocumentOptions
) -> Iterator[TaggedText | None]:
    """Yield the translation of each of `texts` by `translator`, or None if it failed.

    A batch has about `options.batch_characters`, unless `options.single_batch` is set.
    """
    start = character_count = 0
    for stop, text in enumerate(texts, 1):
        character_count += len(text.text)
        is_full = character_count >= options.batch_characters and not options.single_batch
        if is_full or stop == len(texts):
            yield from translator.translate_tagged_texts(texts[start:stop])
            start, character_count = stop, 0


def decode_whole_file(data: bytes, source_name: str, encoding: str) -> str:
    """Return `data` decoded with `encoding`, or as its byte order mark specifies.

    A UTF-8 byte order mark is kept. `source_name` identifies the file in an `InputError`.
    """
    if data.startswith(codecs.BOM_UTF8):
        encoding = "utf-8"
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    try:
        return data.decode(encoding)
    except LookupError:
        raise InputError(
            f"{source_name}: {encoding!r} is not a known encoding; convert the file to UTF-8"
        ) from None
    except UnicodeDecodeError as error:
        line_number = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{source_name}, line {line_number}: not valid {encoding}; correct the encoding that"
            f" the file declares or, if it declares none, specify it with {ENCODING_OPTION}"
        ) from None
