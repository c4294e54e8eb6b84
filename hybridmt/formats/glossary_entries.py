"""Glossary entries, and the status notes from which the formats derive their uses."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

FORCE = "force"
"""The translation must be used, in the form that the sentence needs."""
EXACT = "exact"
"""The translation must be used exactly as it is written."""
SUGGEST = "suggest"
"""The translation is used unless the model has strong evidence against it."""
KEEP = "keep"
"""The source term is copied untranslated."""
FORBID = "forbid"
"""The translation must not be used."""
ENTRY_USES = (FORCE, SUGGEST, KEEP, EXACT, FORBID)

PREFERRED = "preferred"
"""The label of a translation that excludes the other translations of its term."""

# Names are in the form of `_normalize_name`.
_NAMES_BY_LABEL = {
    FORCE: """force forced required mandatory approved admitted allowed accepted permitted valid
        validated verified confirmed reviewed final finalized active new draft proposed pending
        candidate unprocessed provisional provisionallyprocessed standard standardized legal
        regulated unapproved inreview ok erlaubt zugelassen zulässig freigegeben neu autorisé""",
    PREFERRED: "preferred recommended bevorzugt vorzugsbenennung préféré privilégié 首选 推奨",
    EXACT: "exact exactform verbatim invariable",
    SUGGEST: "suggest suggestion suggested",
    KEEP: "keep donottranslate dnt nontranslatable untranslatable",
    FORBID: """forbid forbidden deprecated superseded obsolete outdated notrecommended prohibited
        banned rejected blacklist blacklisted donotuse dontuse notallowed avoid nonterm verboten
        veraltet abgelehnt gesperrt unzulässig nichtverwenden interdit déconseillé obsolète
        prohibido vietato 禁用 禁止 使用禁止 非推奨""",
}
_LABELS_BY_NAME = {
    name: label for label, names in _NAMES_BY_LABEL.items() for name in names.split()
}
_STATUS_FIELD = re.compile(
    r"status|statut|^(use|usage|terminfo|normativeauthorization)$|evaluation$"
)
_NAME_SUFFIX = re.compile(r"(?<!^non)(?:terms?|translations?)?(?:admnsts)?$")
_VALUE_SEPARATOR = re.compile("[;,|]")
_TRUE_VALUES = frozenset({"true", "yes", "y", "x", "1", "ja", "wahr", "oui", "vrai", "是", "✓"})
_FALSE_VALUES = frozenset({"", "false", "no", "n", "-", "0", "nein", "falsch", "non", "faux", "否"})


class GlossaryEntry(NamedTuple):
    """A source term, its translation, and how to use it: one of `ENTRY_USES`."""

    source: str
    target: str
    use: str = FORCE


class ConceptTerm(NamedTuple):
    """A term of a concept, and its `labels`: any of `ENTRY_USES` and `PREFERRED`."""

    text: str
    labels: frozenset[str] = frozenset()


def _normalize_name(text: str) -> str:
    return "".join(filter(str.isalpha, text.lower()))


@lru_cache(maxsize=1 << 10)
def find_label(name: str) -> str | None:
    """Return the label for a status `name` such as "Do not use" or "deprecatedTerm", or None."""
    key = _normalize_name(name)
    return _LABELS_BY_NAME.get(key) or _LABELS_BY_NAME.get(_NAME_SUFFIX.sub("", key))


@lru_cache(maxsize=1 << 10)
def is_status_field(name: str) -> bool:
    """Return whether the column or note type `name` holds the status of a term."""
    return bool(_STATUS_FIELD.search(_normalize_name(name)))


def is_boolean(value: str) -> bool:
    """Return whether `value` is empty or a way to write true or false."""
    return value.lower() in _TRUE_VALUES or value.lower() in _FALSE_VALUES


def find_term_labels(fields: Iterable[tuple[str, str]]) -> frozenset[str]:
    """Return the labels that `fields`, the (name, value) pairs of a term's notes, give it.

    A label is either a value of a status field, or the name of a field whose value is true.
    """
    labels: set[str | None] = set()
    for name, value in fields:
        if value.strip().lower() in _TRUE_VALUES:
            labels.add(find_label(name))
        elif is_status_field(name):
            labels.update(map(find_label, _VALUE_SEPARATOR.split(value)))
    return frozenset(filter(None, labels))


def create_entries(
    sources: Sequence[str], targets: Sequence[ConceptTerm]
) -> Iterator[GlossaryEntry]:
    """Yield an entry for each of `sources` with each of its translations `targets`.

    If any target is preferred, the others are omitted, except for the forbidden ones.
    """
    has_preferred = any(PREFERRED in labels and FORBID not in labels for _, labels in targets)
    for source in sources:
        for target, labels in targets:
            use = next((use for use in (FORBID, KEEP, SUGGEST, EXACT) if use in labels), FORCE)
            if use == FORBID or PREFERRED in labels or not has_preferred:
                yield GlossaryEntry(source, source if use == KEEP else target, use)
