"""Adapts a stored translation to a source that differs only in what is known exactly."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Indel

from hybridmt.memory.alignment import PairAligner
from hybridmt.memory.entries import MemoryEntry
from hybridmt.memory.words import locate_words
from hybridmt.terms.glossary import Glossary
from hybridmt.terms.types import Origin
from hybridmt.text.spans import Span, mask_spans
from hybridmt.translation.checks.checker import SegmentChecker
from hybridmt.translation.glossary import create_segment
from hybridmt.translation.memory.numbers import SpanChange, replace_protected_spans
from hybridmt.translation.protection.types import ProtectedSpan
from hybridmt.translation.protection.verification import locate_spans
from hybridmt.translation.protocol import SourceSegment, TextConstraint
from hybridmt.translation.results import Check, CheckFailure, TermReport, Translation
from hybridmt.translation.terminology.editor import TermEditor
from hybridmt.translation.terminology.search import locate_forbidden_words, locate_terms

_APPLICABLE_CHECKS = (Check.PROTECTED_SPAN, Check.NEGATION, Check.GLOSSARY)
"""The other checks estimate what a system would write, and do not apply to a translator."""
_MAX_REPLACED_WORDS = 4
_MIN_LINK_CONFIDENCE = 0.5
_EQUIVALENT_WORDS = {"an": "a", "An": "A"}


class _Unit(NamedTuple):
    """A word of a source, or one of its protected spans or glossary terms."""

    span: Span
    text: str
    variable: ProtectedSpan | TextConstraint | None = None


class _TermChange(NamedTuple):
    """The `constraint` of a new source that stands for `old_span` of the stored one."""

    constraint: TextConstraint
    old_span: Span
    old_constraint: TextConstraint | None


class MatchAdapter:
    """Adapts stored pairs in `languages` under `glossary`, if any.

    `checker` finds protected spans and faults, and `aligner` the translation of a replaced term.
    """

    def __init__(
        self,
        languages: Sequence[str],
        glossary: Glossary | None,
        checker: SegmentChecker,
        aligner: PairAligner,
    ) -> None:
        self._languages = languages
        self._glossary = glossary
        self._checker = checker
        self._aligner = aligner
        self._term_editor = TermEditor(languages, checker.lexicon) if glossary else None
        # One source is compared with several entries in turn.
        self._split_units = lru_cache(2)(self._split_units_uncached)

    @property
    def has_glossary(self) -> bool:
        """Whether a match can also differ in glossary terms."""
        return self._glossary is not None

    def adapt_entry(self, source: str, entry: MemoryEntry) -> Translation | None:
        """Return the target of `entry` as the translation of `source`, with the checks it fails.

        Numbers, identifiers, placeholders and glossary terms are replaced as necessary. Returns
        None if the sources differ in anything else, or if a replacement is not certain.
        """
        units = self._split_units(source)
        if any(word not in entry.source for word in _list_fixed_words(units)):
            return None  # much cheaper than splitting the stored source
        old_units = units if source == entry.source else self._split_units(entry.source)
        changes = _compare_units(old_units, units)
        if changes is None:
            return None
        span_changes, term_changes = changes
        target: str | None = entry.target
        if any(change.old.target != change.new.target for change in span_changes):
            target = replace_protected_spans(entry.target, span_changes, self._languages)
        for change in term_changes:
            target = target and self._replace_term(source, entry.source, target, change)
        if target is None:
            return None
        failures = self._find_failures(source, target, units)
        if any(failure.check is Check.GLOSSARY for failure in failures):
            return None
        if failures and (source, target) != entry[:2]:
            old_failures = self._find_failures(entry.source, entry.target, old_units)
            if not {item.message for item in failures} <= {item.message for item in old_failures}:
                return None
        new_spans = [
            change.new for change in span_changes if change.old.target != change.new.target
        ]
        constraints = [change.constraint for change in term_changes]
        terms = self._report_terms(source, target, constraints, new_spans)
        return Translation(source, target, terms, failed_checks=failures)

    def locate_variables(self, text: str) -> list[Span]:
        """Return the protected spans and the glossary terms of the source `text`."""
        return [unit.span for unit in self._split_units(text) if unit.variable]

    def _split_units_uncached(self, text: str) -> list[_Unit]:
        """Return the units of the source `text`. A glossary term outranks a protected span."""
        constraints = create_segment(text, self._glossary, self._aligner.processor).constraints
        protected_spans = self._checker.protector.find_spans(text)
        constraints = [
            constraint
            for constraint in constraints
            if not any(
                item.span.contains(constraint.span) and item.span != constraint.span
                for item in protected_spans
            )
        ]
        variables: list[ProtectedSpan | TextConstraint] = [*constraints]
        for protected in protected_spans:
            if not any(protected.span.overlaps(item.span) for item in constraints):
                variables.append(protected)
        units = [_Unit(item.span, text[slice(*item.span)], item) for item in variables]
        masked_text = mask_spans(text, (unit.span for unit in units), " ")
        units += [_Unit(span, text[slice(*span)]) for span in locate_words(masked_text)]
        return sorted(units, key=lambda unit: unit.span)

    def _find_failures(
        self, source: str, target: str, units: Sequence[_Unit]
    ) -> list[CheckFailure]:
        variables = [unit.variable for unit in units]
        failures = self._checker.check_segment(
            source,
            target,
            [item for item in variables if isinstance(item, ProtectedSpan)],
            [item for item in variables if isinstance(item, TextConstraint)],
        )
        return [failure for failure in failures if failure.check in _APPLICABLE_CHECKS]

    def _replace_term(
        self, source: str, old_source: str, target: str, change: _TermChange
    ) -> str | None:
        """Return `target` with the term of `change`, or None if its position is not certain."""
        constraint, old_span, old_constraint = change
        language = self._languages[1]
        term = source[slice(*constraint.span)]
        span = None
        if term == old_source[slice(*old_span)]:
            (span,) = locate_terms(source, target, [constraint], language)
            if span or not (constraint.translations or constraint.is_forced):
                return target
            span = next(iter(locate_forbidden_words(target, constraint, language)), None)
        elif old_constraint:
            first, second = locate_terms(old_source, target, [old_constraint] * 2, language)
            span = None if second else first
        span = span or self._align_term(old_source, target, old_span)
        if span is None or not (constraint.translations or constraint.is_forced):
            return None
        # Replacing a part of a compound would need its linking element.
        if any(
            map(
                _is_cased_letter,
                target[span.start - 1 : span.start] + target[span.stop : span.stop + 1],
            )
        ):
            return None
        assert self._term_editor is not None
        constraint = constraint._replace(translations=constraint.translations or (term,))
        segment = SourceSegment(source, [constraint])
        return self._term_editor.insert_term(segment, target, span, constraint).translation

    def _align_term(self, source: str, target: str, span: Span) -> Span | None:
        """Return the words of `target` that translate `span` of `source`, if that is certain."""
        pair = self._aligner.align_pair(source, target)
        indices = [index for index, item in enumerate(pair.source.spans) if item.overlaps(span)]
        if not indices or not all(span.contains(pair.source.spans[index]) for index in indices):
            return None
        target_span = pair.project_span(Span(indices[0], indices[-1] + 1))
        if not target_span or min(pair.confidences[i] for i in indices) < _MIN_LINK_CONFIDENCE:
            return None
        start, stop = target_span
        while stop - start > 1 and not pair.target.is_content[start]:
            start += 1
        return pair.target.get_character_span(Span(start, stop))

    def _report_terms(
        self,
        source: str,
        target: str,
        constraints: Sequence[TextConstraint],
        new_spans: Sequence[ProtectedSpan],
    ) -> list[TermReport]:
        """Report the terms of `constraints` and the `new_spans`, both of `source`, in `target`."""
        constraints = [item for item in constraints if item.translations or item.is_forced]
        term_spans = (
            locate_terms(source, target, constraints, self._languages[1]) if constraints else []
        )
        located = [
            (item.span, span, Origin.GLOSSARY)
            for item, span in zip(constraints, term_spans, strict=True)
        ]
        for item, span in zip(new_spans, locate_spans(new_spans, target), strict=True):
            is_copy = item.target == source[slice(*item.span)]
            located.append((item.span, span, Origin.COPY if is_copy else Origin.CONVERTED))
        return [
            TermReport(
                source[slice(*source_span)],
                target[slice(*target_span)],
                origin.value,
                alternatives=[],
                source_span=source_span,
                target_span=target_span,
                confidence=1.0,
                check=[],
            )
            for source_span, target_span, origin in sorted(located, key=lambda item: item[0])
            if target_span
        ]


def _list_fixed_words(units: Sequence[_Unit]) -> Iterator[str]:
    """Yield the plain words among `units`. An adaptable match has each of them as a substring."""
    return (_get_key(unit) for unit in units if not unit.variable)


def _is_cased_letter(character: str) -> bool:
    return character.lower() != character.upper()


def _compare_units(
    old_units: Sequence[_Unit], new_units: Sequence[_Unit]
) -> tuple[list[SpanChange], list[_TermChange]] | None:
    """Pair each variable of `new_units` with its counterpart in `old_units`.

    Returns None if the two differ in anything but variables of the same kind, or in a few words
    for which `new_units` has a glossary term.
    """
    old_keys, new_keys = (list(map(_get_key, units)) for units in (old_units, new_units))
    pairs: list[tuple[_Unit, _Unit]] = []
    old_index = new_index = 0
    for old_start, new_start, size in Indel.opcodes(old_keys, new_keys).as_matching_blocks():
        old_gap, new_gap = old_units[old_index:old_start], new_units[new_index:new_start]
        if old_gap or new_gap:
            is_plain = all(unit.variable is None and unit.text.isalpha() for unit in old_gap)
            is_term = len(new_gap) == 1 and isinstance(new_gap[0].variable, TextConstraint)
            if not (is_plain and is_term and 0 < len(old_gap) <= _MAX_REPLACED_WORDS):
                return None
            pairs.append(
                (_Unit(Span(old_gap[0].span.start, old_gap[-1].span.stop), ""), new_gap[0])
            )
        old_index, new_index = old_start + size, new_start + size
        pairs += zip(old_units[old_start:old_index], new_units[new_start:new_index], strict=True)
    span_changes = []
    term_changes = []
    for old, new in pairs:
        if isinstance(new.variable, TextConstraint):
            old_constraint = old.variable if isinstance(old.variable, TextConstraint) else None
            term_changes.append(_TermChange(new.variable, old.span, old_constraint))
        elif isinstance(old.variable, ProtectedSpan) and new.variable:
            span_changes.append(SpanChange(old.variable, old.text, new.variable))
    return span_changes, term_changes


def _get_key(unit: _Unit) -> str:
    """Return a string that is equal for two units if one can take the place of the other."""
    if isinstance(unit.variable, ProtectedSpan):
        return f"\0{unit.variable.kind}"
    return "\0" if unit.variable else _EQUIVALENT_WORDS.get(unit.text, unit.text)
