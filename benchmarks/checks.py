"""Measures the segment checks on reference translations, untouched and with injected errors.

    python benchmarks/checks.py MODEL SOURCE REFERENCE [--list KIND]

Each kind of error is injected, by a seeded edit, into every reference that passes the checks and
that the edit applies to. The edits share no table with the checks.
"""

import argparse
import random
import re
import time
from collections import Counter
from pathlib import Path

from fact_preservation import read_lines

import hybridmt
from hybridmt.translation.checks.checker import create_checker
from hybridmt.translation.glossary import create_segment

# Without its negator, "whether or not" or "not only" has the same meaning.
NEGATORS = re.compile(
    r"(?i)(?<!\bor )(?<!\boder )\b(?:not|never|nicht|nie|keine?[mnrs]?)(?! only| nur) ?\b"
    r"|(?<=can)not|n't"
)
NUMBER = re.compile(r"(?<![\w.,-])\d+(?![\w]|[.,]\d)")
UNIT = re.compile(r"(?<=\d) ?(?:mm|cm|nm|kg|mg|ml|MB|GB|kHz|MHz|ms|°C)\b")
PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[sd]|\{\w+\}|</?\w+>")
LONG_WORD = re.compile(r"\b[^\W\d_]{6,}\b")
CHINESE_PHRASE = re.compile(r"[\u4e00-\u9fff]{4}")
MIN_CLAUSE_WORDS = 5
PHRASE_WORDS = 3


def replace_shared_match(pattern, change):
    """Return an injector that applies `change` to a match of `pattern` that both sides have."""

    def inject_error(source, reference, rng):
        matches = [match for match in pattern.finditer(reference) if match[0].strip() in source]
        if not matches:
            return None
        match = rng.choice(matches)
        return reference[: match.start()] + change(match[0]) + reference[match.end() :]

    return inject_error


def drop_negation(source, reference, rng):
    """Remove one negator from `reference`."""
    matches = list(NEGATORS.finditer(reference))
    if not matches:
        return None
    match = rng.choice(matches)
    return reference[: match.start()] + reference[match.end() :]


def drop_clause(source, reference, rng):
    """Remove one stretch between commas or semicolons that has at least five words."""
    clauses = re.split(r"(?<=[,;:]) ", reference)
    indices = [i for i, clause in enumerate(clauses) if len(clause.split()) >= MIN_CLAUSE_WORDS]
    if len(clauses) < 2 or not indices:
        return None
    del clauses[rng.choice(indices)]
    return " ".join(clauses)


def repeat_phrase(source, reference, rng):
    """Write three consecutive words of `reference` twice."""
    words = reference.split()
    if len(words) <= PHRASE_WORDS:
        return None
    start = rng.randrange(len(words) - PHRASE_WORDS)
    return " ".join(words[: start + PHRASE_WORDS] + words[start:])


def leave_untranslated(source, reference, rng):
    """Replace three words of `reference` by a phrase of `source` that it does not have."""
    source_words = source.split()
    phrases = CHINESE_PHRASE.findall(source) or [
        " ".join(source_words[start : start + PHRASE_WORDS])
        for start in range(len(source_words) - PHRASE_WORDS)
    ]
    phrases = [phrase for phrase in phrases if phrase not in reference]
    words = reference.split()
    if not phrases or len(words) <= PHRASE_WORDS:
        return None
    start = rng.randrange(len(words) - PHRASE_WORDS)
    return " ".join([*words[:start], rng.choice(phrases), *words[start + PHRASE_WORDS :]])


INJECTORS = {
    "negation": drop_negation,
    "changed number": replace_shared_match(NUMBER, lambda number: str(int(number) + 17)),
    "dropped number": replace_shared_match(NUMBER, lambda number: ""),
    "unit": replace_shared_match(UNIT, str.swapcase),
    "placeholder": replace_shared_match(PLACEHOLDER, lambda text: f"{text[0]} x{text[2:]}"),
    "clause": drop_clause,
    "repetition": repeat_phrase,
    "untranslated": leave_untranslated,
}


def main():
    """Print the rate of false alarms, and the rate of detection for each kind of error."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("model", "source", "reference"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--list", metavar="KIND", help="print its misses; or alarm[:CHECK]")
    arguments = parser.parse_args()
    model = hybridmt.load(arguments.model)
    checker = create_checker(model.resources, model.languages)
    pairs = list(zip(read_lines(arguments.source), read_lines(arguments.reference), strict=True))

    def check_pair(source, translation, constraints=()):
        spans = checker.protector.find_spans(source)
        return checker.check_segment(source, translation, spans, constraints)

    start_time = time.process_time()
    failures = [check_pair(*pair) for pair in pairs]
    microseconds = 1e6 * (time.process_time() - start_time) / len(pairs)
    alarm_counts = Counter(check for row in failures for check in {item.check for item in row})
    print(f"Untouched: {sum(map(bool, failures)) / len(pairs):.1%} of {len(pairs)} flagged")
    print(
        "  " + ", ".join(f"{name} {count / len(pairs):.1%}" for name, count in alarm_counts.items())
    )
    print(f"  {microseconds:.0f} microseconds for each pair")
    for pair, row in zip(pairs, failures, strict=True):
        for failure in row:
            if arguments.list in ("alarm", f"alarm:{failure.check}"):
                print(failure.message, *pair, sep="\n    ")

    rng = random.Random(1)
    detections = {kind: [] for kind in [*INJECTORS, "glossary"]}
    for (source, reference), row in zip(pairs, failures, strict=True):
        if row:
            continue
        for kind, inject_error in INJECTORS.items():
            translation = inject_error(source, reference, rng)
            if translation is not None:
                detections[kind].append(bool(check_pair(source, translation)))
                if kind == arguments.list and not detections[kind][-1]:
                    print(source, reference, translation, sep="\n    ")
        word = LONG_WORD.search(source)
        if word:
            glossary = hybridmt.Glossary([(word[0], "absent term")])
            segment = create_segment(source, glossary, model.resources.text_processor)
            if segment.constraints:
                detections["glossary"].append(
                    bool(check_pair(source, reference, segment.constraints))
                )
    detections["all"] = [is_caught for rows in detections.values() for is_caught in rows]
    for kind, rows in detections.items():
        if rows:
            print(f"{kind:16}{sum(rows) / len(rows):7.1%} of {len(rows)} caught")


if __name__ == "__main__":
    main()
