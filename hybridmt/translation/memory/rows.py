"""Combines a line's own constraints with those of the glossary."""

from hybridmt.terms.glossary import Glossary
from hybridmt.text.processor import TextProcessor
from hybridmt.translation.glossary import create_segment
from hybridmt.translation.protocol import SourceLine, SourceSegment


def apply_glossary(
    line: SourceLine, glossary: Glossary | None, processor: TextProcessor
) -> SourceSegment:
    """Return `line` with the constraints of `glossary`, in the languages of `processor`.

    Those that overlap a constraint of `line` are left out.
    """
    if isinstance(line, str):
        return create_segment(line, glossary, processor)
    ranked_constraints = [
        *line.constraints,
        *create_segment(line.text, glossary, processor).constraints,
    ]
    constraints = []
    is_covered = bytearray(len(line.text))
    for constraint in ranked_constraints:
        start, stop = constraint.span
        if not any(is_covered[start:stop]):
            is_covered[start:stop] = b"\1" * (stop - start)
            constraints.append(constraint)
    return line._replace(constraints=sorted(constraints))
