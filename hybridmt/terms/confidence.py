"""Estimates the confidence of a term's translation, and flags it for review."""

from hybridmt.terms.types import AlignedTerm, Origin

_OOV_ORIGINS = (Origin.COMPOSED, Origin.DECODED, Origin.TRANSLITERATED)
_ORIGIN_FACTORS = {
    **dict.fromkeys(_OOV_ORIGINS, 0.4),
    Origin.VARIANT: 0.6,
    Origin.DICTIONARY: 0.7,
    Origin.PATTERN: 0.7,
    Origin.COPY: 1.0,
    Origin.CONVERTED: 1.0,
    Origin.UNTRANSLATED: 0.0,
}
_NON_CANDIDATE_CONFIDENCE = 0.3  # for a translation that is not among the term's candidates
_MIN_UNFLAGGED_CONFIDENCE = 0.35


def compute_confidence(aligned_term: AlignedTerm) -> float:
    """Return the confidence of the translation of `aligned_term`, from 0 to 1.

    It is the candidate's probability times a factor for its origin. For an origin without a fixed
    factor, such as the phrase table, the factor is (n + 1) / (n + 2) for a table count of n.
    """
    candidate = aligned_term.candidate
    if candidate.origin is Origin.GLOSSARY:
        return 1.0
    if not candidate.probability:
        is_translated = candidate.target and candidate.origin is not Origin.UNTRANSLATED
        return _NON_CANDIDATE_CONFIDENCE if is_translated else 0.0
    count = aligned_term.term.table_count
    return candidate.probability * _ORIGIN_FACTORS.get(candidate.origin, (count + 1) / (count + 2))


def list_review_flags(aligned_term: AlignedTerm) -> list[str]:
    """Return the reasons to review `aligned_term`.

    These are the first that applies of "missing", "untranslated", "guessed" and "unsure", and then
    "repaired" if the term had to be inserted.
    """
    candidate = aligned_term.candidate
    flags = []
    if not candidate.target:
        flags.append("missing")
    elif candidate.origin is Origin.UNTRANSLATED:
        flags.append("untranslated")
    elif candidate.origin in _OOV_ORIGINS:
        flags.append("guessed")
    elif compute_confidence(aligned_term) < _MIN_UNFLAGGED_CONFIDENCE:
        flags.append("unsure")
    if aligned_term.is_repaired:
        flags.append("repaired")
    return flags
