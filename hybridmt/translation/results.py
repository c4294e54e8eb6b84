"""The results of translating raw text."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from hybridmt.text.spans import Span

# JSON allows these in a string, but many readers of JSON lines would end a line at them.
_LINE_SEPARATOR_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_MAX_EXCERPT_CHARACTERS = 60


def format_json_line(record: dict[str, Any]) -> str:
    """Return `record` as one line of JSON, without a line feed."""
    return json.dumps(record, ensure_ascii=False).translate(_LINE_SEPARATOR_ESCAPES)


@dataclass(frozen=True)
class TermReport:
    """How one term of a line was translated."""

    source: str
    target: str
    origin: str
    """Where `target` came from, such as "glossary", "table" or "copy"."""
    alternatives: list[str]
    """The candidates that were not chosen, most probable first."""
    source_span: Span
    """In code points of the source line; half-open."""
    target_span: Span
    """In code points of the translation; half-open."""
    confidence: float
    """From 0 to 1. It ranks terms, and is not calibrated."""
    check: list[str]
    """The reasons why a reviewer should check the term, if any."""

    def as_dict(self) -> dict[str, Any]:
        """Return the report with the keys that `--jsonl` writes."""
        return {
            "source": self.source,
            "target": self.target,
            "origin": self.origin,
            "alternatives": list(self.alternatives),
            "source_span": self.source_span,
            "target_span": self.target_span,
            "confidence": self.confidence,
            "check": list(self.check),
        }


class Check(StrEnum):
    """The checks that every segment undergoes."""

    PROTECTED_SPAN = "protected_span"
    NEGATION = "negation"
    GLOSSARY = "glossary"
    OMISSION = "omission"
    REPETITION = "repetition"
    UNTRANSLATED = "untranslated"


def quote_excerpt(text: str) -> str:
    """Return the beginning of `text` in double quotes, for the message of a `CheckFailure`."""
    if len(text) > _MAX_EXCERPT_CHARACTERS:
        text = text[:_MAX_EXCERPT_CHARACTERS] + "…"
    return f'"{text}"'


@dataclass(frozen=True)
class CheckFailure:
    """A fault that a check found in a translation."""

    check: Check
    message: str
    """One sentence for a reviewer."""
    source_span: Span | None = None
    """The code points of the source that are affected, if the fault has a location there."""
    extra_number: str = field(default="", repr=False, compare=False)
    """The number, if the fault is that only the translation has it."""

    def as_dict(self) -> dict[str, Any]:
        """Return the failure with the keys that `--jsonl` writes."""
        return {"check": self.check.value, "message": self.message, "source_span": self.source_span}


class MatchKind(StrEnum):
    """How a stored translation was used, from the closest match to the most distant."""

    EXACT = "exact"  # returned as stored
    ADAPTED = "adapted"  # returned with numbers, identifiers, tags or glossary terms replaced
    NEAR = "near"  # given to the system as evidence, so the result is machine translation


@dataclass(frozen=True)
class MemoryMatch:
    """The stored pair, `source` and `target`, on which a translation is based."""

    kind: MatchKind
    similarity: float
    """From 0 to 1, of the stored source and the translated one. Only an exact match has 1."""
    origin: str
    """Either "corpus", or "update" and the update's number, or the name of a memory file."""
    source: str
    target: str

    @property
    def percent(self) -> int:
        """The similarity as a percentage, which is 100 only for an exact match."""
        return round(100 * self.similarity)

    def as_dict(self) -> dict[str, Any]:
        """Return the match with the keys that `--jsonl` writes."""
        return {
            "kind": self.kind.value,
            "similarity": self.similarity,
            "origin": self.origin,
            "source": self.source,
            "target": self.target,
        }


@dataclass(frozen=True)
class Translation:
    """The translation of one line. `str()` gives its text."""

    source: str
    translation: str
    terms: list[TermReport]
    repairs: list[str] = field(default_factory=list)
    """The errors that `restore` corrected in an external engine's placeholders."""
    failed_checks: list[CheckFailure] = field(default_factory=list)
    """The faults that remain after automatic repair."""
    alternatives: tuple["Translation", ...] = field(default=(), repr=False)
    """The next best translations of a single sentence, if an n-best list was requested."""
    match: MemoryMatch | None = None
    """The match in a translation memory, if there was one."""

    def __str__(self) -> str:
        return self.translation

    def as_dict(self) -> dict[str, Any]:
        """Return the object that `--jsonl` writes, without the optional fields that are empty."""
        record: dict[str, Any] = {
            "source": self.source,
            "translation": self.translation,
            "terms": [term.as_dict() for term in self.terms],
        }
        if self.repairs:
            record["repairs"] = list(self.repairs)
        if self.failed_checks:
            record["failed_checks"] = [failure.as_dict() for failure in self.failed_checks]
        if self.match:
            record["match"] = self.match.as_dict()
        return record

    def to_json(self) -> str:
        """Return `as_dict()` as one line of JSON."""
        return format_json_line(self.as_dict())


@dataclass(frozen=True)
class SegmentFailure:
    """Stands for the translation of a line that exceeds a limit."""

    source: str
    reason: str


SegmentResult = Translation | SegmentFailure
