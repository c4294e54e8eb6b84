"""Chooses which of a model's systems translates."""

import math

from hybridmt.errors import InputError
from hybridmt.resources.manifest import Manifest
from hybridmt.systems.registry import ADAPTED_SYSTEM_NAME, GLOSSARY_SYSTEM_NAMES, SYSTEMS

# Divided by the square root of the line count, about the standard error of a BLEU difference.
_BLEU_ERROR_SCALE = 20.0
_ADAPTED_SYSTEM_RISK_COUNT = -2


def rank_systems(manifest: Manifest) -> dict[str, float]:
    """Return the dev BLEU of each system in `manifest`, best first."""
    scores = {name: record.dev_bleu for name, record in manifest.systems.items()}
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def select_system(manifest: Manifest, requested_name: str | None, needs_terms: bool) -> str:
    """Validate and return `requested_name`, or return the default system if it is None.

    With `needs_terms`, the system must support a glossary. Raises `InputError` otherwise.
    """
    names = list(rank_systems(manifest))
    if requested_name:
        if requested_name not in names:
            raise InputError(
                f"the model has no system {requested_name!r}; use {' or '.join(names)},"
                " or train another with --systems"
            )
        names = [requested_name]
    eligible_names = [name for name in names if SYSTEMS[name].supports_glossary or not needs_terms]
    if not eligible_names:
        raise InputError(
            f"the system {names[0]!r} does not support --glossary or --consistent;"
            f" supported systems: {', '.join(GLOSSARY_SYSTEM_NAMES)}"
        )
    return max(eligible_names, key=lambda name: _compute_selection_score(manifest, name))


def select_fallback_system(manifest: Manifest) -> str | None:
    """Return the best phrase-based system of `manifest`, or None if it has none."""
    return next((name for name in rank_systems(manifest) if not SYSTEMS[name].is_neural), None)


def _compute_selection_score(manifest: Manifest, name: str) -> float:
    """Return the dev BLEU of `name`, less a standard error for each risk that the system has.

    A phrase-based system is safer than a network that keeps terms, and that than a baseline
    network. The adapted system is the safest: a dev set from the corpus favors the systems that
    know only the corpus, and these lose far more on new text.
    """
    standard_error = _BLEU_ERROR_SCALE / math.sqrt(max(manifest.dev_line_count, 1))
    risk_count = int(SYSTEMS[name].is_neural) + int(not SYSTEMS[name].supports_glossary)
    if name == ADAPTED_SYSTEM_NAME:
        risk_count = _ADAPTED_SYSTEM_RISK_COUNT
    return manifest.systems[name].dev_bleu - standard_error * risk_count
