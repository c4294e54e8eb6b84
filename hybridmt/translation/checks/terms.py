"""Detects a glossary term that a translation lacks, and a forbidden one that it contains."""

from collections.abc import Iterator, Sequence

from hybridmt.text.spans import Span
from hybridmt.translation.protection.types import ProtectedSpan
from hybridmt.translation.protection.verification import locate_spans
from hybridmt.translation.protocol import TextConstraint
from hybridmt.translation.results import Check, CheckFailure
from hybridmt.translation.terminology.search import locate_forbidden_words, locate_terms


def find_term_failures(
    source: str,
    translation: str,
    protected_spans: Sequence[ProtectedSpan],
    constraints: Sequence[TextConstraint],
    language: str,
) -> Iterator[CheckFailure]:
    """Yield the violations of `constraints`, of `source`, by its `translation` into `language`.

    Each forced constraint needs its own occurrence. A forbidden word may be in `protected_spans`.
    """
    forced = [constraint for constraint in constraints if constraint.is_forced]
    term_spans = locate_terms(source, translation, forced, language)
    for constraint, span in zip(forced, term_spans, strict=True):
        if span is None:
            term = source[slice(*constraint.span)]
            message = f'The glossary\'s translation of "{term}" is missing.'
            yield CheckFailure(Check.GLOSSARY, message, constraint.span)
    violations = find_forbidden_words(source, translation, protected_spans, constraints, language)
    for span, constraint in violations:
        term = source[slice(*constraint.span)]
        message = f'The glossary forbids "{translation[slice(*span)]}" for "{term}".'
        yield CheckFailure(Check.GLOSSARY, message, constraint.span)


def find_forbidden_words(
    source: str,
    translation: str,
    protected_spans: Sequence[ProtectedSpan],
    constraints: Sequence[TextConstraint],
    language: str,
) -> list[tuple[Span, TextConstraint]]:
    """Return each span of `translation` that one of `constraints` forbids, from left to right.

    A word is allowed inside the translation of a term of `source`, or of its `protected_spans`.
    `language` is that of `translation`.
    """
    if not any(constraint.forbidden for constraint in constraints):
        return []
    located_spans = locate_terms(source, translation, constraints, language)
    exempt_spans = list(filter(None, [*located_spans, *locate_spans(protected_spans, translation)]))
    violations = []
    for constraint in {item.forbidden: item for item in reversed(constraints)}.values():
        spans = locate_forbidden_words(translation, constraint, language, exempt_spans)
        violations += [(span, constraint) for span in spans]
        exempt_spans += spans
    return sorted(violations)
