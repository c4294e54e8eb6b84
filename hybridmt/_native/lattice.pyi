"""Draft annotation and the hint lattice. A position is the index of a source word."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, final

_Alternative = tuple[Sequence[str], float]

# The first label of each group of role labels and score labels.
EOS_LABEL: int
DRAFT_LABEL_OFFSET: int
PLACEHOLDER_LABEL_OFFSET: int
CANDIDATE_LABEL_OFFSET: int
LM_LABEL_OFFSET: int
CONFIDENCE_LABEL_OFFSET: int
ALTERNATIVE_LABEL_OFFSET: int

def get_confidence_label(probability: float, table_count: float) -> int:
    """Return the score label of a translation with `probability`, of a phrase's `table_count`."""

@final
class DraftWord:
    """One `word` of an SMT draft, with the decoder's and the language model's data on it."""

    def __init__(
        self,
        word: str,
        source_span: tuple[int, int],
        source_position: int,
        ngram_order: int,
        lm_score: float,
        alternatives: tuple[_Alternative, ...] | None = None,
    ) -> None: ...
    @property
    def word(self) -> str: ...
    @property
    def source_start(self) -> int: ...
    @property
    def source_stop(self) -> int: ...
    @property
    def source_span(self) -> tuple[int, int]:
        """The source phrase whose translation contains the word."""

    @property
    def source_position(self) -> int:
        """The source word that it is aligned to, or -1."""

    @property
    def ngram_order(self) -> int:
        """The order of the language model's n-gram that ends with the word."""

    @property
    def lm_score(self) -> float:
        """The natural log probability of the word in its context."""

    @property
    def alternatives(self) -> tuple[_Alternative, ...] | None:
        """For the translation of a content word: that word's translations that are not in the
        draft, with their probabilities. None for any other word."""

def annotate_words(
    source: Sequence[str],
    derivation: Any,
    lm_scores: Sequence[tuple[int, float]],
    find_alternatives: Callable[[str], Sequence[_Alternative]],
    alternative_count: int,
) -> list[DraftWord]:
    """Return a `DraftWord` for each word of the `Derivation` `derivation` of the words `source`.

    `lm_scores` has each word's n-gram order and score. `find_alternatives` returns the
    translations of a source word, of which `alternative_count` are kept at most.
    """

@final
class LatticeBuilder:
    """Builds one sentence's source ids and lattice with the `SubwordEncoder` `subword_encoder`."""

    main_path_end: int
    """The node from which the next path branches off, or -1."""

    def __new__(cls, subword_encoder: Any) -> LatticeBuilder: ...
    @property
    def token_ids(self) -> list[int]: ...
    def add_source_words(
        self,
        words: Iterable[str],
        placeholder_ids: dict[int, int],
        copied_positions: Container[int],
    ) -> None:
        """Append the ids of `words`, each after any of `placeholder_ids` for its position."""

    def add_path(
        self,
        token_ids: Iterable[int],
        position: int,
        role_label: int,
        score_label: int,
        reward: int,
    ) -> int:
        """Add a path that branches off the end of the main path, and return its last node."""

    def extend_main_path(self, node: int, start: int, stop: int) -> int:
        """End the main path at `node`, which translates the positions [start, stop)."""

    def list_position_nodes(self) -> list[int]:
        """Return, for each position, the last node of the path that translates it, or -1."""

    def add_draft_words(
        self, draft: list[DraftWord], start: int, stop: int, mask: list[str]
    ) -> None:
        """Extend the main path by the words [start, stop) of `draft` whose `mask` item is true."""

    def add_stored_word(self, word: str, start: int, is_aligned: bool, starts_phrase: bool) -> None:
        """Extend the main path by `word`, at position `start`, as a most reliable draft word."""

    def reward_new_words(self, stored_positions: Container[int | None]) -> None:
        """Raise the coverage rewards of the content words that are not at `stored_positions`."""

    def finish_lattice(self, eos_id: int) -> bytes:
        """End the main path with `eos_id`, and return the fields of all hints."""
