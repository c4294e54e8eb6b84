"""Applies the segment checks to any system's output, whether or not that system runs them."""

from collections.abc import Mapping
from dataclasses import replace

from hybridmt.evaluation.system_output import SystemOutput
from hybridmt.evaluation.test_set import TestSet
from hybridmt.terms.glossary import Glossary
from hybridmt.translation.checks.checker import create_checker
from hybridmt.translation.glossary import create_segment
from hybridmt.translation.results import Check


def check_outputs(
    test_set: TestSet, outputs: Mapping[str, SystemOutput], glossary: Glossary | None
) -> dict[str, SystemOutput]:
    """Return `outputs`, by system name, with the `failed_checks` of each line of `test_set`.

    These replace the failures that a system reported itself, so that all are judged alike. Every
    output is checked against `glossary`, even one that was translated without it.
    """
    processor = test_set.resources.text_processor
    checker = create_checker(test_set.resources, test_set.languages)
    checked_outputs = {name: replace(output, records=[]) for name, output in outputs.items()}
    for index, source in enumerate(test_set.sources):
        constraints = create_segment(source, glossary, processor).constraints
        # As in translation, a glossary match takes precedence over a protected span.
        spans = [
            protected
            for protected in checker.protector.find_spans(source)
            if not any(protected.span.overlaps(constraint.span) for constraint in constraints)
        ]
        for name, output in outputs.items():
            failures = checker.check_segment(source, output.hypotheses[index], spans, constraints)
            failure_records = [failure.as_dict() for failure in failures]
            record = output.records[index] | {"failed_checks": failure_records}
            checked_outputs[name].records.append(record)
    return checked_outputs


def count_failed_checks(output: SystemOutput, *, has_glossary: bool) -> dict[str, int | None]:
    """Return the number of lines that fail each check in `output`, a result of `check_outputs`.

    The count of the glossary check is None unless `has_glossary` is true.
    """
    failed_checks_by_line = [
        {failure["check"] for failure in record["failed_checks"]} for record in output.records
    ]
    counts: dict[str, int | None] = {
        check.value: sum(check in failed_checks for failed_checks in failed_checks_by_line)
        for check in Check
    }
    if not has_glossary:
        counts[Check.GLOSSARY] = None
    return counts
