"""The interface between document formats and translation.

A format parses a document, passes its text to a `SegmentTranslator` in batches, and writes the
result. The translator never sees the format's own representation of the markup. To add a format,
write a module with a `DocumentRewriter` and add a row to `formats.registry`.
"""

import io
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NamedTuple, Protocol

from hybridmt.storage.files import PathLike, read_binary_blocks

DocumentSource = PathLike | io.BufferedIOBase
"""The path of a document, or a binary stream such as standard input."""

TAG_PLACEHOLDER_PATTERN = re.compile(r"\{\d+\}")
"""The form of `InlineTag.placeholder`. Systems copy such a word, as they do any identifier."""

_FIRST_PLACEHOLDER_NUMBER = 901


def generate_placeholders(text: str) -> Iterator[str]:
    """Yield the placeholders that do not occur in `text`, without end."""
    used_placeholders = set(TAG_PLACEHOLDER_PATTERN.findall(text))
    for number in count(_FIRST_PLACEHOLDER_NUMBER):
        if (placeholder := f"{{{number}}}") not in used_placeholders:
            yield placeholder


def get_source_name(source: DocumentSource) -> str:
    """Return the name of `source` for messages: its path, or "stdin" for a stream."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "stdin"


def read_source_blocks(source: DocumentSource, block_bytes: int = 1 << 20) -> Iterator[bytes]:
    """Yield the content of `source` in blocks of up to `block_bytes`. A path is decompressed."""
    if isinstance(source, str | os.PathLike):
        return read_binary_blocks(source, block_bytes)
    return iter(partial(source.read1, block_bytes), b"")


@dataclass(frozen=True)
class InlineTag:
    """Inline markup at the half-open character range from `start` to `stop` of a `TaggedText`.

    The range of an unpaired tag is empty, or in a source text covers the tag's `placeholder`. In
    a translation, a tag that `is_space` may cover a space, which the format does not write.
    """

    tag_id: int
    """Unique within the text, and meaningful only to the format that assigned it."""
    start: int
    stop: int
    is_paired: bool = False
    """Whether the tag encloses text, with an opening and a closing code."""
    children: Sequence["InlineTag"] = ()
    """The tags that a paired tag encloses, in text order."""
    placeholder: str = ""
    """What represents the tag in the text: a word for a variable or a formula, or a space."""
    follows_word: bool = False
    """Whether the tag stays at the end of the preceding word, as a footnote mark does."""
    may_be_script: bool = True
    """False if the format knows that the tag is neither a subscript nor a superscript."""
    keeps_order: bool = False
    """Whether the tag must keep its order relative to the other tags that have this flag."""

    @property
    def is_space(self) -> bool:
        """Whether the tag separates two words, as a code for a no-break space does."""
        return self.placeholder.isspace()


def iterate_tags(tags: Sequence[InlineTag]) -> Iterator[InlineTag]:
    """Yield `tags` and their descendants in text order, each parent before its children."""
    for tag in tags:
        yield tag
        yield from iterate_tags(tag.children)


class SegmentMatch(NamedTuple):
    """The translation memory match on which the translation of a segment is based."""

    kind: str
    """One of "exact", "adapted" and "near". Only the last is output of a translation system."""
    percent: int
    """The similarity of the stored source and the segment."""

    @property
    def is_stored_text(self) -> bool:
        """Whether the translation is the stored one, exact or adapted, and not machine output."""
        return self.kind != "near"


def describe_match(match: SegmentMatch) -> str:
    """Return the note that a document gets for `match`."""
    return f"Memory match ({match.kind}): {match.percent}%"


@dataclass(frozen=True)
class TaggedText:
    """The plain text of one segment, with the positions of its inline markup."""

    text: str
    tags: Sequence[InlineTag] = ()
    """The outermost tags, in text order."""
    breaks: Sequence[int] = ()
    """Character offsets at which the markup ends a sentence. No translation crosses one."""
    line_number: int = 0
    """The line of the document on which the segment starts."""
    unit_id: str = ""
    """The identifier that the document gives the segment, if any."""
    warnings: Sequence[str] = ()
    """In a translation, a message for each failed check, which the format may record."""
    match: SegmentMatch | None = None
    """In a translation, the memory match, which the format may record."""
    preserves_spaces: bool = False
    """Whether the translation must repeat the no-break spaces and the runs of spaces."""


@dataclass(frozen=True)
class DocumentOptions:
    """The options of a `DocumentRewriter`. Each format uses those that apply to it."""

    languages: Sequence[str]
    """The source and target language codes."""
    batch_characters: int
    """The approximate size of a batch of lines from a plain text file."""
    single_batch: bool = False
    """Whether to pass the whole document to the translator in one batch."""
    overwrite: bool = False
    """Whether to replace the translations that a bilingual document already has."""
    encoding: str = "utf-8"
    """The encoding of a format that does not declare its own."""
    xpath: str | None = None
    """Selects the elements to translate in generic XML."""
    keep_xpath: str | None = None
    """Selects the elements within those that must remain unchanged."""


class SegmentTranslator(Protocol):
    """Translates the batches of one document, and records the segments that fail."""

    def translate_lines(self, lines: Sequence[str], first_line_number: int) -> list[str]:
        """Return an output line for each of `lines`, which start at `first_line_number`."""

    def translate_tagged_texts(self, texts: Sequence[TaggedText]) -> list[TaggedText | None]:
        """Return the translation of each of `texts` with all its tags, or None if it failed."""


class DocumentRewriter(Protocol):
    """The function `rewrite_document` of a format's module."""

    def __call__(
        self,
        source: DocumentSource,
        output: io.BufferedIOBase,
        translator: SegmentTranslator,
        options: DocumentOptions,
    ) -> int:
        """Write `source` to `output` in UTF-8, with its text translated by `translator`.

        Returns the number of segments whose existing translation was preserved.
        """
