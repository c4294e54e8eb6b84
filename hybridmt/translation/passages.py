"""A stretch of source text together with what its translation must preserve."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from hybridmt.terms.types import Origin
from hybridmt.text.patterns import compile_lazily
from hybridmt.text.spans import Span
from hybridmt.translation.concatenation import concatenate_translations
from hybridmt.translation.protection.types import ProtectedSpan, SpanKind
from hybridmt.translation.protocol import SourceSegment, TextConstraint
from hybridmt.translation.results import Translation

_CHEMICAL_NAME = compile_lazily(
    r"(?<![!-~])(?=[!-~]{0,200}?\d-)(?=[!-~]{0,200}?(?:[a-z]yl|oxy|oxo|hydro|amino|chloro?|fluoro?|bromo?))"
    r"[(\[]?\w[!-~]{0,300}[a-z]",
    re.ASCII,
)
_OPAQUE_KINDS = (SpanKind.PLACEHOLDER, SpanKind.FOREIGN_TEXT)
_MAX_TRANSPARENT_CHARACTERS = 40
"""A longer protected span is opaque, whatever its kind."""


@dataclass(slots=True)
class Passage:
    """Source text with its protected spans and other constraints, none of which overlap."""

    text: str
    protected_spans: Sequence[ProtectedSpan] = ()
    constraints: Sequence[TextConstraint] = ()
    is_continuation: bool = False

    @property
    def whole_spans(self) -> list[Span]:
        """The spans that must not be split."""
        protected = [protected.span for protected in self.protected_spans]
        return sorted(protected + [constraint.span for constraint in self.constraints])

    @property
    def glossary_segment(self) -> SourceSegment:
        """The text with only the constraints of the glossary."""
        constraints = [item for item in self.constraints if item.origin is Origin.GLOSSARY]
        return SourceSegment(self.text, constraints, self.is_continuation)

    def create_segment(self, forces_all_spans: bool) -> SourceSegment:
        """Return the request for this passage, with the eager spans forced, or all of them."""
        constraints = list(self.constraints)
        names = self._find_chemical_names() if forces_all_spans else []
        constraints += [
            TextConstraint(span, (), True, Origin.COPY, is_opaque=True) for span in names
        ]
        for span, target, kind, is_eager in self.protected_spans:
            if (is_eager or forces_all_spans) and not (names and any(map(span.overlaps, names))):
                is_copy = target == self.text[span.start : span.stop]
                is_opaque = kind in _OPAQUE_KINDS or len(target) > _MAX_TRANSPARENT_CHARACTERS
                origin = Origin.COPY if is_copy else Origin.CONVERTED
                constraints.append(TextConstraint(span, (target,), True, origin, is_opaque))
        return SourceSegment(self.text, sorted(constraints), self.is_continuation)

    def _find_chemical_names(self) -> list[Span]:
        """Return the names with locants that can be copied whole.

        A system would reorder the parts of "2,6-dimethylphenyl" if only its numbers were forced.
        """
        names = [Span(*match.span()) for match in _CHEMICAL_NAME.finditer(self.text)]
        fixed_spans = [constraint.span for constraint in self.constraints]
        return [
            name
            for name in names
            if not any(map(name.overlaps, fixed_spans))
            and all(
                name.contains(item.span)
                for item in self.protected_spans
                if name.overlaps(item.span)
            )
        ]

    def add_constraints(self, constraints: Iterable[TextConstraint]) -> "Passage":
        """Return the passage with those of `constraints` that overlap nothing in it."""
        whole_spans = self.whole_spans
        new_constraints = [
            constraint
            for constraint in constraints
            if not any(map(constraint.span.overlaps, whole_spans))
        ]
        all_constraints = sorted([*self.constraints, *new_constraints])
        return Passage(self.text, self.protected_spans, all_constraints, self.is_continuation)

    def split_at(
        self, offsets: Iterable[int], is_continuation: Callable[[str], bool]
    ) -> list[tuple[int, "Passage"]]:
        """Split the passage at the ascending `offsets`, and return each piece with its offset.

        White space between pieces belongs to neither. `is_continuation` tells from a piece's text
        whether the next piece continues its sentence.
        """
        pieces: list[tuple[int, Passage]] = []
        protected_spans = list(reversed(self.protected_spans))
        constraints = list(reversed(self.constraints))
        for start, stop in pairwise([0, *offsets, len(self.text)]):
            text = self.text[start:stop].strip()
            if not text:
                continue
            start = self.text.index(text, start)
            piece_spans = []
            while protected_spans and protected_spans[-1].span.start < stop:
                protected = protected_spans.pop()
                piece_spans.append(protected._replace(span=protected.span.shift_by(-start)))
            piece_constraints = []
            while constraints and constraints[-1].span.start < stop:
                piece_constraints.append(constraints.pop().shift_by(-start))
            continues = is_continuation(pieces[-1][1].text) if pieces else self.is_continuation
            pieces.append((start, Passage(text, piece_spans, piece_constraints, continues)))
        return pieces


def join_translations(
    source: str, pieces: Sequence[tuple[int, Translation]], separator: str
) -> Translation:
    """Join `pieces`, the translations of substrings of `source` at their offsets.

    Between them stands `separator`, or the source's run of spaces if both are spaces.
    """
    if len(pieces) == 1 and pieces[0][1].source == source:
        return pieces[0][1]
    joined: list[str | tuple[int, Translation]] = list(pieces[:1])
    for (previous_offset, previous), piece in pairwise(pieces):
        gap = source[previous_offset + len(previous.source) : piece[0]]
        joined += [gap if separator and gap and not gap.strip(" ") else separator, piece]
    return concatenate_translations(source, joined)
