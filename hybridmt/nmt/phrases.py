"""The target phrases that steer a search, as rows of integers."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from hybridmt.nmt.vocabulary import PAD_ID

PHRASE_REWARD_UNIT = 0.001
"""In nats."""


class PhraseKind(IntEnum):
    """What the search does about a phrase. Padding has the kind 0."""

    SUGGESTED = 1
    REQUIRED = 2
    FORBIDDEN = 3


class PhraseToken(NamedTuple):
    """One token of a phrase. A phrase's tokens are consecutive."""

    token_id: int
    position: int
    """Its index in the phrase."""
    phrase_length: int
    kind: int
    group: int
    """Required phrases with the same positive number are alternatives. Others have 0."""
    reward: int
    """In `PHRASE_REWARD_UNIT`: for a suggested token, or for a whole required phrase."""


class PhraseList:
    """Collects the phrases of one sentence."""

    def __init__(self) -> None:
        self.values: list[int] = [*PhraseToken(PAD_ID, 0, 0, 0, 0, 0)]
        """The concatenated fields of all tokens, after one of padding so that there is one."""
        self._group_count = 0

    def add_suggestion(self, token_ids: Sequence[int], rewards: Sequence[float]) -> None:
        """Suggest any part of `token_ids`. `rewards` has each token's reward as a unigram."""
        self._add_phrase(token_ids, PhraseKind.SUGGESTED, 0, rewards)

    def add_requirement(self, alternatives: Iterable[Sequence[int]], reward: float) -> None:
        """Offer `reward` for writing one of the `alternatives` whole."""
        self._group_count += 1
        for token_ids in alternatives:
            rewards = [reward] * len(token_ids)
            self._add_phrase(token_ids, PhraseKind.REQUIRED, self._group_count, rewards)

    def add_prohibition(self, token_ids: Sequence[int]) -> None:
        """Forbid the sequence `token_ids`."""
        self._add_phrase(token_ids, PhraseKind.FORBIDDEN, 0, [0.0] * len(token_ids))

    def _add_phrase(
        self, token_ids: Sequence[int], kind: PhraseKind, group: int, rewards: Sequence[float]
    ) -> None:
        for position, (token_id, reward) in enumerate(zip(token_ids, rewards, strict=True)):
            units = round(reward / PHRASE_REWARD_UNIT)
            self.values += PhraseToken(token_id, position, len(token_ids), kind, group, units)
