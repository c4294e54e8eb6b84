"""The constraints, rewards and penalties that beam search applies to the decoder's scores.

Throughout, `scores` is (sentences, hypotheses, columns), in natural log probabilities, and
`parent_rows` is as `ArrayOps.gather_parents` describes. Only `select_sentences` replaces an array.
"""

import math

import numpy as np

from hybridmt.nmt.arrays.protocol import Array, ArrayOps
from hybridmt.nmt.dataset import COVERAGE_REWARD_COLUMN, SOURCE_INDEX_COLUMN, TOKEN_ID_COLUMN
from hybridmt.nmt.model.batch import SourceBatch
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.vocabulary import EOS_ID, PAD_ID

_FORCED_INSERTION_PENALTY = 4.0  # for a required placeholder that takes over the score of EOS
_REPEAT_WINDOW_TOKENS = 48
_REPEAT_NGRAM_SIZE = 3


class PlaceholderConstraint:
    """Enforces `SearchOptions.placeholder_ids`, and applies the banned ids and the logit bias."""

    def __init__(self, ops: ArrayOps, batch: SourceBatch, options: SearchOptions) -> None:
        self._ops = ops
        first_id, stop_id = options.placeholder_ids.start, options.placeholder_ids.stop
        # Placeholders after the last one that occurs in the batch are banned, not tracked.
        tracked_stop = max(
            first_id, *(int(((ids + 1) * (ids < stop_id)).max()) for ids in batch.input_ids)
        )
        self._placeholder_ids = ops.create_range(first_id, tracked_stop)
        self._columns = slice(first_id, tracked_stop)
        required_counts = (batch.token_ids[..., None] == self._placeholder_ids).sum(1)[:, None]
        self._is_required = required_counts > 0
        allowed_counts = required_counts
        if batch.hints is not None:
            is_hinted = (batch.hints[..., TOKEN_ID_COLUMN, None] == self._placeholder_ids).any(1)
            allowed_counts = required_counts + (is_hinted[:, None] & ~self._is_required)
        # (sentences, hypotheses, placeholders)
        self._remaining_counts = ops.repeat_hypotheses(allowed_counts, options.beam_size)
        bias_length = max(stop_id, options.biased_ids.stop, 1 + max(options.banned_ids))
        bias = np.zeros(bias_length, np.float32)
        bias[options.biased_ids.start : options.biased_ids.stop] = options.logit_bias
        bias[[*options.banned_ids, *range(tracked_stop, stop_id)]] = -math.inf
        self._bias = ops.from_numpy(bias)

    def constrain_scores(self, scores: Array, remaining_lengths: Array) -> Array:
        """Modify `scores` so that all required placeholders fit in `remaining_lengths` tokens.

        Returns a mask (sentences, hypotheses, placeholders) of the placeholders that, if chosen
        now, would be force-inserted: their score comes mainly from that of the blocked EOS.
        """
        xp = self._ops.xp
        missing_counts = self._remaining_counts * self._is_required
        missing_totals = missing_counts.sum(2)
        is_missing = missing_counts > 0
        placeholder_scores = scores[..., self._columns]
        insertion_scores = scores[..., EOS_ID, None] - _FORCED_INSERTION_PENALTY
        is_forced = (insertion_scores > placeholder_scores) & is_missing
        larger_scores = xp.maximum(placeholder_scores, insertion_scores)
        # This is `logaddexp`, which NumPy does not vectorize.
        missing_scores = larger_scores + xp.log(
            xp.exp(placeholder_scores - larger_scores) + xp.exp(insertion_scores - larger_scores)
        )
        eos_scores = xp.where(missing_totals > 0, -math.inf, scores[..., EOS_ID])
        biased_scores = scores[..., : len(self._bias)]
        biased_scores += self._bias
        # Without a spare position, only EOS or a missing placeholder can follow.
        self._ops.fill_rows(scores, missing_totals >= remaining_lengths[:, None], -math.inf)
        optional_scores = xp.where(self._remaining_counts > 0, placeholder_scores, -math.inf)
        placeholder_scores[...] = xp.where(is_missing, missing_scores, optional_scores)
        scores[..., EOS_ID] = eos_scores
        return is_forced

    def record_tokens(self, parent_rows: Array | None, token_ids: Array, is_forced: Array) -> Array:
        """Count the chosen `token_ids` (sentences, hypotheses); return which were force-inserted.

        `is_forced` is the result of `constrain_scores` for this step.
        """
        ops = self._ops
        is_chosen = token_ids[..., None] == self._placeholder_ids
        ops.reorder_hypotheses(self._remaining_counts, parent_rows)
        self._remaining_counts -= ops.cast(is_chosen, self._remaining_counts.dtype)
        return (is_chosen & ops.gather_parents(is_forced, parent_rows)).any(2)

    def select_sentences(self, sentence_indices: Array) -> None:
        """Retain only the sentences at `sentence_indices`."""
        self._remaining_counts = self._remaining_counts[sentence_indices]
        self._is_required = self._is_required[sentence_indices]


class CoverageReward:
    """Rewards producing a hint, up to the largest reward among the hints of its source token.

    Without it, a network omits the words about which it is least certain.
    """

    def __init__(
        self, ops: ArrayOps, batch: SourceBatch, options: SearchOptions, hint_columns: Array
    ) -> None:
        """`hint_columns` is the result of `compute_hint_columns` for the hints of `batch`."""
        assert batch.hints is not None
        self._ops = ops
        hints = batch.hints[:, None]
        # These three are (sentences, 1, hints).
        self._hint_columns = hint_columns
        self._source_indices = hints[..., SOURCE_INDEX_COLUMN]
        reward_units = ops.cast(hints[..., COVERAGE_REWARD_COLUMN], ops.xp.float32)
        self._rewards = reward_units * options.coverage_weight
        max_units = ops.create_filled((len(hints), 1, int(self._source_indices.max()) + 1), 0.0)
        ops.raise_columns(max_units, self._source_indices, reward_units)
        # (sentences, hypotheses, source tokens): the reward that remains for each source token
        self._remaining_rewards = ops.repeat_hypotheses(
            max_units * options.coverage_weight, options.beam_size
        )
        # Whole units have the same sum in any order, and so with any padding.
        totals = max_units.sum(2) * options.coverage_weight
        self.remaining_totals = ops.xp.tile(totals, (1, options.beam_size))
        """(sentences, hypotheses): the reward that each hypothesis can still collect."""

    def add_rewards(self, scores: Array) -> Array:
        """Add the available rewards (sentences, hypotheses, hints) to `scores`, and return them."""
        ops = self._ops
        limits = ops.gather_columns(self._remaining_rewards, self._source_indices)
        rewards = ops.xp.minimum(limits, self._rewards)
        rewarded_scores = ops.gather_columns(scores, self._hint_columns) + rewards
        ops.raise_columns(scores, self._hint_columns, rewarded_scores)
        return rewards

    def record_tokens(self, parent_rows: Array | None, columns: Array, rewards: Array) -> None:
        """Deduct the `rewards` of `add_rewards` that the chosen `columns` collected."""
        ops = self._ops
        is_chosen = self._hint_columns == columns[..., None]
        chosen_rewards = ops.gather_parents(rewards, parent_rows) * is_chosen
        hint_indices = chosen_rewards.argmax(2)[..., None]
        collected = ops.gather_columns(chosen_rewards, hint_indices)
        sentence_indices = ops.create_range(0, len(columns))[:, None, None]
        source_indices = self._source_indices[:, 0][sentence_indices, hint_indices]
        ops.reorder_hypotheses(self._remaining_rewards, parent_rows)
        ops.add_to_columns(self._remaining_rewards, source_indices, -collected)
        ops.reorder_hypotheses(self.remaining_totals, parent_rows)
        self.remaining_totals -= collected[..., 0]

    def select_sentences(self, sentence_indices: Array) -> None:
        """Retain only the sentences at `sentence_indices`."""
        self._hint_columns = self._hint_columns[sentence_indices]
        self._source_indices = self._source_indices[sentence_indices]
        self._rewards = self._rewards[sentence_indices]
        self._remaining_rewards = self._remaining_rewards[sentence_indices]
        self.remaining_totals = self.remaining_totals[sentence_indices]


class RepetitionPenalty:
    """Penalizes a token once for each recent time that it followed the current n-gram.

    The penalty grows with each repetition, so loops end. It is divided by the number of hints
    that have the token.
    """

    def __init__(
        self, ops: ArrayOps, options: SearchOptions, hint_columns: Array, shortlist_size: int
    ) -> None:
        """`hint_columns` is the result of `compute_hint_columns` for `shortlist_size`."""
        self._ops = ops
        sentence_count, _, hint_count = hint_columns.shape
        counts = ops.create_filled((sentence_count, 1, shortlist_size + hint_count), 0.0)
        ops.add_to_columns(counts, hint_columns, ops.create_filled(hint_columns.shape, 1.0))
        # (sentences, 1, columns)
        self._penalties = -options.repetition_penalty / counts.clip(min=1)
        # The columns that each hypothesis chose, latest first.
        self._history = ops.create_filled(
            (sentence_count, options.beam_size, _REPEAT_WINDOW_TOKENS + _REPEAT_NGRAM_SIZE), PAD_ID
        )

    def add_penalties(self, scores: Array) -> None:
        """Add the penalties, which are negative, to `scores`."""
        history = self._history
        recent_columns = history[..., :_REPEAT_WINDOW_TOKENS]
        is_repeat = history[..., 1 : 1 + _REPEAT_WINDOW_TOKENS] == history[..., :1]
        for offset in range(1, _REPEAT_NGRAM_SIZE):
            predecessors = history[..., offset + 1 : offset + 1 + _REPEAT_WINDOW_TOKENS]
            is_repeat &= predecessors == history[..., offset : offset + 1]
        penalties = self._ops.gather_columns(
            self._penalties, recent_columns.reshape(len(history), 1, -1)
        )
        self._ops.add_to_columns(
            scores, recent_columns, penalties.reshape(is_repeat.shape) * is_repeat
        )

    def record_tokens(self, parent_rows: Array | None, columns: Array) -> None:
        """Add the chosen `columns` (sentences, hypotheses) to the history."""
        parent_history = self._ops.gather_parents(self._history, parent_rows)
        self._history[...] = self._ops.xp.concatenate(
            [columns[..., None], parent_history[..., :-1]], axis=2
        )

    def select_sentences(self, sentence_indices: Array) -> None:
        """Retain only the sentences at `sentence_indices`."""
        self._penalties = self._penalties[sentence_indices]
        self._history = self._history[sentence_indices]
