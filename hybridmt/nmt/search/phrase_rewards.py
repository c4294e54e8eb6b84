"""Steers beam search toward given target phrases, and away from others.

The reward for a suggestion's n-grams follows Zhang et al. (2018).
"""

import math

from hybridmt.nmt.arrays.protocol import Array, ArrayOps
from hybridmt.nmt.phrases import PHRASE_REWARD_UNIT, PhraseKind, PhraseToken

_MAX_REWARDED_NGRAM_SIZE = 4


class PhraseRewards:
    """Adds the rewards of `phrases` (sentences, tokens, fields of `PhraseToken`) to the scores.

    A suggested token is rewarded once, and more if the output already has its predecessors. A
    required phrase pays its reward in equal parts as it is written, and takes them back if it is
    left unfinished; the first phrase of a group to be finished ends the group's rewards. The last
    token of a forbidden phrase cannot follow the others.
    """

    def __init__(self, ops: ArrayOps, phrases: Array, beam_size: int) -> None:
        self._ops = ops
        self._phrases = phrases[:, None]
        shape = len(phrases), beam_size, phrases.shape[1]
        # For each token, how much of its phrase the output would match by continuing with it.
        self._match_lengths = ops.create_filled(shape, 1)
        self._is_spent = ops.create_filled(shape, False)
        self.advances = ops.create_filled(shape[:2], 0.0)
        """(sentences, hypotheses): what each has received for an unfinished required phrase.

        The next step must deduct it, since `add_rewards` pays for all of that phrase so far.
        """
        is_required = self._get_field("kind") == PhraseKind.REQUIRED
        reward_units = ops.xp.amax(self._get_field("reward") * is_required, 2)
        self.max_required_rewards = ops.cast(reward_units, ops.xp.float32) * PHRASE_REWARD_UNIT
        """(sentences, 1): the largest reward for one required phrase."""

    def _get_field(self, name: str) -> Array:
        return self._phrases[..., PhraseToken._fields.index(name)]

    def _compute_rewards(self) -> tuple[Array, Array, Array]:
        """Return the rewards of the suggested and required tokens, and a mask of those that would
        finish a phrase. Each is (sentences, hypotheses, tokens).
        """

        def to_floats(integers: Array) -> Array:
            return self._ops.cast(integers, self._ops.xp.float32)

        kinds = self._get_field("kind")
        depths = self._get_field("position") + 1
        lengths = self._get_field("phrase_length").clip(min=1)
        rewards = to_floats(self._get_field("reward")) * PHRASE_REWARD_UNIT * ~self._is_spent
        continues_phrase = self._match_lengths == depths
        ngram_sizes = to_floats(self._match_lengths.clip(max=_MAX_REWARDED_NGRAM_SIZE))
        suggested = rewards * (kinds == PhraseKind.SUGGESTED) * ngram_sizes
        required = rewards * ((kinds == PhraseKind.REQUIRED) & continues_phrase)
        required = required * to_floats(depths) / to_floats(lengths)
        return suggested, required, continues_phrase & (depths == lengths)

    def add_rewards(self, scores: Array) -> None:
        """Add the rewards for the next token to `scores` (sentences, hypotheses, vocabulary)."""
        ops = self._ops
        suggested, required, is_final = self._compute_rewards()
        columns = self._get_field("token_id")
        for rewards in (suggested, required):
            ops.raise_columns(scores, columns, ops.gather_columns(scores, columns) + rewards)
        is_banned = is_final & (self._get_field("kind") == PhraseKind.FORBIDDEN)
        penalties = ops.cast(ops.xp.where(is_banned, -math.inf, 0.0), scores.dtype)
        ops.add_to_columns(scores, columns, penalties)

    def record_tokens(self, parent_rows: Array | None, token_ids: Array) -> None:
        """Advance the matches by the chosen `token_ids` (sentences, hypotheses)."""
        ops = self._ops
        xp = ops.xp
        ops.reorder_hypotheses(self._match_lengths, parent_rows)
        ops.reorder_hypotheses(self._is_spent, parent_rows)
        is_chosen = self._get_field("token_id") == token_ids[..., None]
        suggested, required, is_final = self._compute_rewards()
        token_indices = ops.create_range(0, is_chosen.shape[2])
        index, is_rewarded = self._find_largest(suggested * is_chosen)
        self._is_spent |= (token_indices == index) & is_rewarded

        required = required * is_chosen
        index, is_rewarded = self._find_largest(required * is_final)
        groups = self._get_field("group")
        sentence_indices = ops.create_range(0, len(groups))[:, None, None]
        self._is_spent |= (groups == groups[:, 0][sentence_indices, index]) & is_rewarded
        self.advances[...] = xp.amax(required, 2) * ~is_rewarded[..., 0]

        previous_lengths = xp.roll(self._match_lengths * is_chosen, 1, 2)
        self._match_lengths[...] = 1 + previous_lengths * (self._get_field("position") > 0)

    def _find_largest(self, rewards: Array) -> tuple[Array, Array]:
        """Return the index (sentences, hypotheses, 1) of the largest of `rewards` in each row, and
        whether that reward is positive.
        """
        indices = rewards.argmax(2)[..., None]
        return indices, self._ops.gather_columns(rewards, indices) > 0

    def select_sentences(self, sentence_indices: Array) -> None:
        """Retain only the sentences at `sentence_indices`."""
        self._phrases = self._phrases[sentence_indices]
        self._match_lengths = self._match_lengths[sentence_indices]
        self._is_spent = self._is_spent[sentence_indices]
        self.advances = self.advances[sentence_indices]
        self.max_required_rewards = self.max_required_rewards[sentence_indices]
