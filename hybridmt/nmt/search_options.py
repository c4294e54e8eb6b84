"""The options and the result of beam search."""

from dataclasses import dataclass
from typing import NamedTuple

from hybridmt.nmt.vocabulary import PAD_ID, UNK_ID


@dataclass(frozen=True)
class SearchOptions:
    """The constraints and scoring of beam search. Scores are natural log probabilities."""

    beam_size: int = 4
    placeholder_ids: range = range(0)
    """Each occurs in the output as often as in the source; at most once if only a hint has it."""
    banned_ids: tuple[int, ...] = (PAD_ID, UNK_ID)
    """These never occur in the output."""
    biased_ids: range = range(0)
    logit_bias: float = 0.0
    """Added to the score of each token in `biased_ids`, unless it is a required placeholder."""
    coverage_weight: float = 0.0
    """Added to the score for each unit of `Hint.coverage_reward` that an output collects."""
    repetition_penalty: float = 0.0
    """With hints, subtracted from a token's score each time it has followed the same trigram."""
    shortlist_size: int | None = None
    """A network that uses hints produces ids from this value on only by copying a hint."""
    copy_only_ids: tuple[int, ...] = ()
    """Further ids that such a network produces only by copying."""
    length_exponent: float = 1.0
    """Outputs are ranked by `score / length ** length_exponent`."""
    max_length_ratio: float = 2.0
    """An output has at most `max_length_ratio * source_length + max_length_offset` tokens."""
    max_length_offset: int = 10
    pruning_margin: float | None = None
    """A hypothesis this far below the best is dropped: its decoder then reads `PAD_ID`."""
    nbest_size: int = 1
    """The maximum number of complete outputs that are returned for a sentence."""


class SearchResult(NamedTuple):
    """The best output for one sentence."""

    token_ids: list[int]
    """Without `EOS_ID`."""
    force_inserted: list[int]
    """The indices, among the output's placeholders, of those that replaced a premature EOS."""
    alternatives: tuple["SearchResult", ...] = ()
    """The next best outputs, in order, if `SearchOptions.nbest_size` is above 1."""
