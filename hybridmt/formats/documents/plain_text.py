"""Plain text, with one segment on each line."""

import io
import os
from collections.abc import Iterable
from itertools import chain

from hybridmt.formats.documents.protocol import (
    DocumentOptions,
    DocumentSource,
    SegmentTranslator,
    get_source_name,
)
from hybridmt.storage.files import decode_text_blocks, read_line_batches, split_lines


def rewrite_document(
    source: DocumentSource,
    output: io.BufferedIOBase,
    translator: SegmentTranslator,
    options: DocumentOptions,
) -> int:
    """Write a line to `output` for each line of `source`. See `DocumentRewriter`.

    The lines of a stream are translated as they arrive, and `output` is flushed after each batch.
    """
    batches: Iterable[list[str]]
    if isinstance(source, str | os.PathLike):
        batches = read_line_batches(source, options.encoding, options.batch_characters)
    else:
        blocks = decode_text_blocks(source, get_source_name(source), options.encoding)
        batches = map(split_lines, blocks)
    if options.single_batch:
        batches = [list(chain.from_iterable(batches))]
    line_number = 1
    for lines in batches:
        output_lines = translator.translate_lines(lines, line_number)
        output.write("".join(f"{line}\n" for line in output_lines).encode())
        output.flush()
        line_number += len(lines)
    return 0
