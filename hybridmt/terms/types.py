"""The record that carries a term from its selection to the output."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from hybridmt.text.spans import Span


class Origin(StrEnum):
    GLOSSARY = "glossary"
    TABLE = "table"
    DICTIONARY = "dictionary"
    VARIANT = "variant"  # known in another spelling, inflection or segmentation
    SMT = "smt"  # the decoder's translation of the whole sentence
    COMPOSED = "composed"
    DECODED = "decoded"  # by the OOV decoder, character by character
    TRANSLITERATED = "transliterated"
    PATTERN = "pattern"  # a singleton between its neighbours
    NETWORK = "network"  # worded by the network, and no candidate of the term's
    COPY = "copy"
    UNTRANSLATED = "untranslated"  # copied for want of anything better


UNCHANGED_ORIGINS = (Origin.COPY, Origin.UNTRANSLATED)
"""The origins of a candidate that is the source itself."""


@dataclass(frozen=True)
class Candidate:
    target: tuple[str, ...]
    probability: float
    origin: Origin
    surface_form: str | None = None
    """Its exact text, if a user gave that."""

    def to_json(self) -> dict[str, Any]:
        """Return the candidate as a JSON object with the keys of the term file, format 1."""
        return {
            "target": list(self.target),
            "probability": self.probability,
            "origin": self.origin.value,
            "written": self.surface_form,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Candidate":
        """Return the candidate that `to_json` serialized as `data`."""
        return cls(
            tuple(data["target"]), data["probability"], Origin(data["origin"]), data["written"]
        )


@dataclass(frozen=True)
class Term:
    span: Span
    candidates: tuple[Candidate, ...]
    """At least one, likeliest first."""
    is_forced: bool = False
    """Whether the translation must hold one of them, once."""
    table_count: float = 0
    """How often the phrase table saw the term."""

    def to_json(self) -> dict[str, Any]:
        """Return the term as a JSON object with the keys of the term file, format 1."""
        return {
            "span": list(self.span),
            "candidates": [candidate.to_json() for candidate in self.candidates],
            "forced": self.is_forced,
            "sightings": self.table_count,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Term":
        """Return the term that `to_json` serialized as `data`."""
        candidates = tuple(map(Candidate.from_json, data["candidates"]))
        return cls(Span(*map(int, data["span"])), candidates, data["forced"], data["sightings"])


def create_copy_term(words: Sequence[str], position: int) -> Term:
    copy = Candidate((words[position],), 1.0, Origin.COPY)
    return Term(Span(position, position + 1), (copy,), is_forced=True)


def remove_overlaps(terms: Iterable[Term]) -> list[Term]:
    """The terms in the order of their spans. Of two that overlap, the one given first stays."""
    kept, taken = [], set[int]()
    for term in terms:
        if taken.isdisjoint(range(*term.span)):
            taken.update(range(*term.span))
            kept.append(term)
    return sorted(kept, key=lambda term: term.span)


@dataclass(frozen=True)
class AlignedTerm:
    term: Term
    candidate: Candidate
    target_span: Span
    is_repaired: bool = False
    """Whether it had to be put in, because the network would have left it out."""


@dataclass(frozen=True)
class Hypothesis:
    """A translated sentence."""

    tokens: list[str]
    terms: tuple[AlignedTerm, ...] = ()

    def flag_repaired_terms(self, terms: Iterable[Term]) -> "Hypothesis":
        spans = {term.span for term in terms}
        if not spans:
            return self
        flagged = (replace(placed, is_repaired=placed.term.span in spans) for placed in self.terms)
        return Hypothesis(self.tokens, tuple(flagged))


TermConstraints = Sequence[Sequence[Term]]
"""For each sentence, terms that are settled in advance, as by a glossary."""
