"""Chooses the links of a word alignment from scored matches, spelling and position."""

from collections.abc import Callable
from typing import Protocol, TypeVar, final

from hybridmt._native.table import PhraseBlockReader

_Span = TypeVar("_Span", bound=tuple[int, int])
_Word = TypeVar("_Word", bound=tuple[object, ...])

POSITIONAL_LINK_WEIGHT: float
"""The weight of a link that is based only on position."""

class _Sentence(Protocol):
    @property
    def tokens(self) -> list[str]: ...
    @property
    def surface_tokens(self) -> list[str]: ...

def compute_stem_scores(
    table: PhraseBlockReader | None, score_index: int, token: str
) -> dict[str, float]:
    """Return a score for the stem of each target token that can translate the source `token`."""

def compute_stem_factors(token: str) -> dict[str, float]:
    """Return a score factor for the stem of `token`, and for those of its possible parts."""

@final
class WordLinker:
    """Links the tokens of `target` to those of `source` in steps, the most reliable first."""

    def __new__(cls, source: _Sentence, target: _Sentence) -> WordLinker: ...
    def match_stems(
        self,
        get_stem_scores: Callable[[str], dict[str, float]],
        get_stem_factors: Callable[[str], dict[str, float]],
    ) -> None:
        """Add a match for each source token and target token that share a stem."""

    def add_match(self, source_index: int, target_index: int, score: float) -> None:
        """Let the token at `source_index` match `target_index` with at least `score`."""

    def link_matches(self) -> None:
        """Link the unambiguous matches as anchors, and then the others competitively."""

    def link_term(self, source_indices: range, target_indices: range) -> None:
        """Link the free `target_indices` of a term to its free `source_indices`."""

    def link_remaining_tokens(self) -> None:
        """Link the unlinked tokens by similar spelling, and then by position."""

    def list_words(
        self, source_spans: list[_Span], target_spans: list[_Span], word_type: type[_Word]
    ) -> list[_Word]:
        """Return a `word_type` tuple for each target token, given the spans of all tokens."""
