"""The record of a stored pair, and the reading of such records from a user's files."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from hybridmt.formats.documents.protocol import InlineTag, TaggedText, iterate_tags
from hybridmt.memory.words import normalize_source
from hybridmt.text.spans import Span, mask_spans

if TYPE_CHECKING:
    from hybridmt.formats.bilingual_files import SentencePair

_SPACES_AND_CONTROLS = re.compile("[\x00-\x20\x85\u2028\u2029]+")
_LINE_BREAK = re.compile("[\x00-\x08\x0a-\x1f\x85\u2028\u2029]")


class MemoryEntry(NamedTuple):
    """A `source`, in the form that `normalize_source` gives, and its `target` as one line."""

    source: str
    target: str
    timestamp: float | None = None
    """When the translation was last changed, in seconds since 1970, if its file says so."""
    tagged_texts: tuple[TaggedText, TaggedText] | None = None
    """The source and the target with their inline tags, if either has any."""

    @property
    def has_placeholders(self) -> bool:
        """Whether a stored tag stands for a word, which `source` and `target` then lack."""
        return any(blank_placeholders(text) != text.text for text in self.tagged_texts or ())

    def is_older_than(self, other: "MemoryEntry") -> bool:
        """Return whether both this entry and `other` have a date, and this one's is earlier."""
        if self.timestamp is None or other.timestamp is None:
            return False
        return self.timestamp < other.timestamp

    def serialize(self) -> bytes:
        """Return the entry as a JSON array in UTF-8."""
        texts = self.tagged_texts and [
            [text.text, _serialize_tags(text.tags), text.breaks] for text in self.tagged_texts
        ]
        record = [self.source, self.target, self.timestamp, texts]
        return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode()

    @classmethod
    def deserialize(cls, content: bytes) -> "MemoryEntry":
        """Return the entry for which `serialize` returned `content`."""
        source, target, timestamp, texts = json.loads(content)
        if texts is None:
            return cls(source, target, timestamp)
        tagged_source, tagged_target = (
            TaggedText(text, _deserialize_tags(tags), breaks) for text, tags, breaks in texts
        )
        return cls(source, target, timestamp, (tagged_source, tagged_target))


def _serialize_tags(tags: Sequence[InlineTag]) -> list[Any]:
    return [
        [tag.tag_id, tag.start, tag.stop, tag.is_paired, _serialize_tags(tag.children)]
        for tag in tags
    ]


def _deserialize_tags(records: list[Any]) -> list[InlineTag]:
    return [
        InlineTag(tag_id, start, stop, is_paired, _deserialize_tags(children))
        for tag_id, start, stop, is_paired, children in records
    ]


def blank_placeholders(text: TaggedText) -> str:
    """Return the text of `text` with a space for each character of a tag's placeholder."""
    spans = (Span(tag.start, tag.stop) for tag in iterate_tags(text.tags) if not tag.is_paired)
    return mask_spans(text.text, spans, " ")


def split_at_breaks(text: TaggedText) -> list[tuple[int, str]]:
    """Return the pieces of `blank_placeholders(text)` between its breaks, each with its offset."""
    line = blank_placeholders(text)
    offsets = sorted({0, *text.breaks, len(line)})
    return [(start, line[start:stop]) for start, stop in pairwise(offsets)]


def extract_line(text: TaggedText) -> str:
    """Return `text` as one line, with a space for each of its placeholders and breaks."""
    if not text.tags and not _LINE_BREAK.search(text.text):
        return text.text.strip()
    line = " ".join(chunk for _, chunk in split_at_breaks(text))
    return _SPACES_AND_CONTROLS.sub(" ", line).strip()


def create_entry(pair: "SentencePair") -> MemoryEntry:
    """Return the entry for the usable `pair`."""
    source, target = pair.stored_texts or (TaggedText(pair.source), TaggedText(pair.target))
    return MemoryEntry(
        normalize_source(extract_line(source)),
        extract_line(target),
        pair.timestamp,
        (source, target) if source.tags or target.tags else None,
    )


def select_newest_entries(entries: Iterable[MemoryEntry]) -> list[MemoryEntry]:
    """Return the newest of `entries` for each source, in their order.

    Of two entries the later one is the newer, unless their dates say otherwise.
    """
    newest: dict[str, MemoryEntry] = {}
    for entry in entries:
        if entry.source not in newest or not entry.is_older_than(newest[entry.source]):
            newest.pop(entry.source, None)
            newest[entry.source] = entry
    return list(newest.values())
