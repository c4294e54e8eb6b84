"""Settings for term selection, term mining and term restoration."""

from dataclasses import dataclass

from hybridmt.errors import InputError

SELECTION_METHODS = ("edges", "paper")
DEFAULT_TERM_LIMIT = 1000
DEFAULT_MIN_COUNT = 3

_MAX_TERM_TOKENS = 20


@dataclass(frozen=True)
class TermSettings:
    """Controls which phrases are selected as terms. A field that is None is set automatically."""

    selection: str | None = None
    """The method: "edges" (the default) expands each OOV word to the nearest term boundaries, and
    "paper" applies the rule of Long et al. (2017) exactly as published."""
    vocabulary_size: int | None = None
    """The number of most frequent words, in each language, that are in the vocabulary."""
    stop_words: int | None = None
    """The number of most frequent words, in each language, that are stop words."""
    entropy_bound: float | None = None
    """The branching entropy above which a term ends. For "paper" it is in bits; for "edges" it is
    a fraction of the maximum entropy at the phrase's frequency."""
    max_term_length: int | None = None
    """The maximum number of tokens in a term, from 1 to 20."""

    def __post_init__(self) -> None:
        if self.selection not in (None, *SELECTION_METHODS):
            raise InputError(
                f"selection={self.selection!r} is not a selection method;"
                f" use {' or '.join(SELECTION_METHODS)}"
            )
        if self.max_term_length is not None and not 1 <= self.max_term_length <= _MAX_TERM_TOKENS:
            raise InputError(
                f"max_term_length={self.max_term_length} (--max-term-length) is out of range;"
                f" use 1 to {_MAX_TERM_TOKENS}"
            )
        for name in ("vocabulary_size", "stop_words", "entropy_bound"):
            value = getattr(self, name)
            if value is not None and not value >= 0:  # also rejects NaN
                option = "--" + name.replace("_", "-")
                raise InputError(f"{name}={value} ({option}) is out of range; use 0 or more")


@dataclass(frozen=True)
class RestorationWeights:
    """Weights for choosing among candidates, whose log probability has a weight of 1."""

    lm_weight: float = 0.3
    length_bonus: float = 4.0
    """Added to the language model score for each word, to offset its bias toward short output."""
