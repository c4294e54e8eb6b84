"""The review status of a translation in a bilingual file."""

from enum import Enum


class ReviewStatus(Enum):
    """How far a translation has been reviewed. A value is the reason not to train on it."""

    UNTRANSLATED = "marked as not yet translated"
    DRAFT = "marked as an unconfirmed draft"
    MACHINE = "marked as unreviewed machine output"
    REJECTED = "marked as rejected"
    UNSPECIFIED = "unspecified"
    CONFIRMED = "confirmed"
    APPROVED = "approved"

    @property
    def rejection_reason(self) -> str:
        """Why the translation is unreliable; empty if it is not."""
        is_reliable = self.name in ("UNSPECIFIED", "CONFIRMED", "APPROVED")
        return "" if is_reliable else self.value


TRADOS_STATUSES = {
    "Translated": ReviewStatus.CONFIRMED,
    "ApprovedTranslation": ReviewStatus.APPROVED,
    "ApprovedSignOff": ReviewStatus.APPROVED,
    "RejectedTranslation": ReviewStatus.REJECTED,
    "RejectedSignOff": ReviewStatus.REJECTED,
}
"""By confirmation level, which Trados writes to XLIFF and TMX. Any other level is a draft."""
