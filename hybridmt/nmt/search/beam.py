"""The state and the step of batched beam search. A step never synchronizes with the device."""

import math
from typing import Protocol

from hybridmt.nmt.arrays.protocol import Array, ArrayOps
from hybridmt.nmt.dataset import TOKEN_ID_COLUMN
from hybridmt.nmt.model.batch import SourceBatch
from hybridmt.nmt.model.layers import CacheShape
from hybridmt.nmt.model.pointer import compute_hint_columns
from hybridmt.nmt.search.constraints import CoverageReward, PlaceholderConstraint, RepetitionPenalty
from hybridmt.nmt.search.phrase_rewards import PhraseRewards
from hybridmt.nmt.search_options import SearchOptions, SearchResult
from hybridmt.nmt.vocabulary import EOS_ID, PAD_ID

# A sentence is finished when its best open hypothesis cannot exceed its last n-best entry, even
# with this many more tokens at no cost, and with this fraction of its remaining coverage reward.
_LOOKAHEAD_TOKENS = 2
_EXPECTED_REWARD_FRACTION = 0.5

# An alternative whose length-normalized score is further below the best is merely a cut-off prefix.
_MAX_ALTERNATIVE_SCORE_GAP = 0.3

_RECOMBINATION_TOKENS = 4


class StepDecoder(Protocol):
    """An incremental decoder for a batch in which each sentence has equally many hypotheses."""

    @property
    def shortlist_size(self) -> int:
        """The number of leading score columns whose index is their token id."""

    def score_next_tokens(self, latest_ids: Array) -> Array:
        """Consume `latest_ids`, and return log probabilities (sentences, hypotheses, columns).

        Any columns from `shortlist_size` on correspond to the hints, in order.
        """

    def reorder_hypotheses(self, parent_rows: Array) -> None:
        """See `DecoderState.reorder_hypotheses`."""

    def select_sentences(self, sentence_indices: Array, hypothesis_rows: Array) -> None:
        """See `DecoderState.select_sentences`."""


class SearchModel(Protocol):
    """What beam search requires of a network."""

    @property
    def ops(self) -> ArrayOps:
        """The operations on the arrays that its decoder takes and returns."""

    @property
    def supports_graphs(self) -> bool:
        """Whether its steps can be static, as `CacheShape` describes."""

    @property
    def cache_width(self) -> int:
        """The number of values that its decoder stores for each token of a hypothesis."""

    def start_search(
        self, source: SourceBatch, cache_shape: CacheShape, options: SearchOptions
    ) -> StepDecoder:
        """Encode `source`, and return a decoder for it with `cache_shape` and `options`."""


class BeamSearch:
    """Beam search over one batch.

    Only `select_sentences` replaces its arrays, so the steps between two calls of that method can
    replay one CUDA graph.
    """

    def __init__(
        self, network: SearchModel, batch: SourceBatch, options: SearchOptions, is_static: bool
    ) -> None:
        """Search `batch` with `network` and `options`; `is_static` is as in `CacheShape`."""
        self._ops = ops = network.ops
        self._options = options
        sentence_count = len(batch.token_ids)
        beam_shape = sentence_count, options.beam_size
        nbest_shape = sentence_count, options.nbest_size
        source_lengths = (batch.token_ids != PAD_ID).sum(1) - 1  # without EOS
        scaled_lengths = ops.cast(options.max_length_ratio * source_lengths, ops.xp.int64)
        self._max_lengths = scaled_lengths + options.max_length_offset
        self.max_steps = int(self._max_lengths.max()) + 1
        cache_shape = CacheShape(options.beam_size, self.max_steps, is_static)
        self._decoder = network.start_search(batch, cache_shape, options)
        self._placeholders = PlaceholderConstraint(ops, batch, options)
        self._length = ops.create_filled((1,), 0)
        self._outputs = ops.create_filled((*nbest_shape, self.max_steps), EOS_ID)
        self._output_scores = ops.create_filled(nbest_shape, -math.inf)

        # The following arrays have a row for each sentence that `select_sentences` has retained.
        self._output_rows = ops.create_range(0, sentence_count)
        self._latest_ids = ops.create_filled(beam_shape, EOS_ID)
        # The id of a force-inserted placeholder is stored negated.
        self._prefixes = ops.create_filled((*beam_shape, self.max_steps), EOS_ID)
        self._prefix_scores = ops.create_filled(beam_shape, -math.inf)
        self._prefix_scores[:, 0] = 0
        self._best_outputs = self._outputs[self._output_rows]
        self._best_scores = self._output_scores[self._output_rows]
        self.is_active = ops.create_filled((sentence_count,), True)

        self._phrases = None
        if batch.phrases is not None:
            self._phrases = PhraseRewards(ops, batch.phrases, options.beam_size)
        self._hint_ids: Array | None = None
        self._coverage: CoverageReward | None = None
        self._repetition: RepetitionPenalty | None = None
        if batch.hints is not None:
            shortlist_size = self._decoder.shortlist_size
            self._hint_ids = batch.hints[..., TOKEN_ID_COLUMN]
            hint_columns = compute_hint_columns(ops, self._hint_ids, shortlist_size)
            self._coverage = CoverageReward(ops, batch, options, hint_columns)
            self._repetition = RepetitionPenalty(ops, options, hint_columns, shortlist_size)
            self._prefix_scores -= self._coverage.remaining_totals

    def run_step(self) -> None:
        """Extend every hypothesis by one token, and update `is_active`."""
        ops = self._ops
        xp = ops.xp
        coverage = self._coverage
        scores = self._decoder.score_next_tokens(self._latest_ids)
        if coverage:
            rewards = coverage.add_rewards(scores)
        if self._repetition:
            self._repetition.add_penalties(scores)
        if self._phrases:
            self._phrases.add_rewards(scores)
            self._prefix_scores -= self._phrases.advances
        is_forced = self._placeholders.constrain_scores(scores, self._max_lengths - self._length)

        sentence_indices = ops.create_range(0, len(scores))[:, None]
        self._update_best_outputs(scores[..., EOS_ID] + self._prefix_scores, sentence_indices)
        scores[..., EOS_ID] -= math.inf
        top_scores, parent_rows, columns = self._select_extensions(scores, sentence_indices)
        if parent_rows is not None:
            self._decoder.reorder_hypotheses(parent_rows)
            ops.reorder_hypotheses(self._prefixes, parent_rows)

        token_ids = self._map_columns_to_ids(columns, sentence_indices)
        self._latest_ids[...] = token_ids
        force_inserted = self._placeholders.record_tokens(parent_rows, token_ids, is_forced)
        signed_ids = xp.where(force_inserted, -token_ids, token_ids)
        self._prefixes[..., self._length] = signed_ids[..., None]
        self._length += 1
        if self._repetition:
            self._repetition.record_tokens(parent_rows, columns)
        if self._phrases:
            self._phrases.record_tokens(parent_rows, token_ids)

        estimates = top_scores[:, 0]
        if coverage:
            coverage.record_tokens(parent_rows, columns, rewards)
            estimates = estimates + _EXPECTED_REWARD_FRACTION * coverage.remaining_totals[:, 0]
        estimates = self._normalize_scores(estimates, self._length + _LOOKAHEAD_TOKENS)
        self.is_active &= estimates > self._best_scores[:, -1]
        is_open = self.is_active[:, None]
        if self._options.pruning_margin is not None:
            is_open = is_open & self._find_survivors(top_scores, self._options.pruning_margin)
            self._latest_ids[...] = xp.where(is_open, token_ids, PAD_ID)
        self._prefix_scores[...] = xp.where(is_open, top_scores, -math.inf)

    def _find_survivors(self, top_scores: Array, margin: float) -> Array:
        """Return a mask of the hypotheses within `margin` of the best of their sorted `top_scores`.

        One that ends in the same tokens as a better one would continue alike, and is excluded too.
        """
        ops = self._ops
        ranks = ops.create_range(0, top_scores.shape[1])
        positions = (self._length - 1 - ops.create_range(0, _RECOMBINATION_TOKENS)).clip(min=0)
        suffixes = self._prefixes[..., positions]
        is_equal = (suffixes[:, :, None] == suffixes[:, None]).all(3)
        is_recombined = (is_equal & (ranks < ranks[:, None])).any(2)
        min_scores = top_scores[:, :1] - margin
        if self._phrases:  # the best may merely have written a required phrase earlier
            min_scores = min_scores - (self._phrases.max_required_rewards - margin / 2).clip(min=0)
        return (top_scores >= min_scores) & ~is_recombined

    def _select_extensions(
        self, scores: Array, sentence_indices: Array
    ) -> tuple[Array, Array | None, Array]:
        """Return the total scores, parent rows and columns of the best extensions by `scores`."""
        sentence_count, beam_size, column_count = scores.shape
        candidate_count = min(beam_size, column_count)
        values, columns = self._ops.select_top_k(scores.reshape(-1, column_count), candidate_count)
        totals = values + self._prefix_scores.reshape(-1, 1)
        if beam_size == 1:
            return totals, None, columns
        top_scores, indices = self._ops.select_top_k(totals.reshape(sentence_count, -1), beam_size)
        parent_rows = beam_size * sentence_indices + indices // candidate_count
        columns = columns.reshape(sentence_count, -1)[sentence_indices, indices]
        return top_scores, parent_rows.reshape(-1), columns

    def _normalize_scores(self, scores: Array, length: Array) -> Array:
        return scores / self._ops.cast(length, scores.dtype) ** self._options.length_exponent

    def _update_best_outputs(self, eos_scores: Array, sentence_indices: Array) -> None:
        """Merge the prefixes, ended now with `eos_scores`, into each sentence's n-best list."""
        xp = self._ops.xp
        scores = self._normalize_scores(eos_scores, self._length + 1)
        scores = xp.where(self._length > 0, scores, -math.inf)  # no output is empty
        scores, indices = self._ops.select_top_k(
            xp.concatenate([self._best_scores, scores], axis=1), self._options.nbest_size
        )
        outputs = xp.concatenate([self._best_outputs, self._prefixes], axis=1)
        self._best_outputs[...] = outputs[sentence_indices, indices]
        self._best_scores[...] = scores

    def _map_columns_to_ids(self, columns: Array, sentence_indices: Array) -> Array:
        if self._hint_ids is None:
            return columns
        hint_indices = columns - self._decoder.shortlist_size
        is_generated = hint_indices < 0
        copied_ids = self._hint_ids[sentence_indices, hint_indices * ~is_generated]
        return self._ops.xp.where(is_generated, columns, copied_ids)

    def select_sentences(self, sentence_indices: Array) -> None:
        """Retain only the sentences at `sentence_indices`. All others must be finished."""
        self._store_outputs()
        beam_size = self._options.beam_size
        beam_indices = self._ops.create_range(0, beam_size)
        hypothesis_rows = (sentence_indices[:, None] * beam_size + beam_indices).reshape(-1)
        self._decoder.select_sentences(sentence_indices, hypothesis_rows)
        for constraint in (self._placeholders, self._coverage, self._repetition, self._phrases):
            if constraint:
                constraint.select_sentences(sentence_indices)
        if self._hint_ids is not None:
            self._hint_ids = self._hint_ids[sentence_indices]
        self._output_rows = self._output_rows[sentence_indices]
        self._max_lengths = self._max_lengths[sentence_indices]
        self._latest_ids = self._latest_ids[sentence_indices]
        self._prefixes = self._prefixes[sentence_indices]
        self._prefix_scores = self._prefix_scores[sentence_indices]
        self._best_outputs = self._best_outputs[sentence_indices]
        self._best_scores = self._best_scores[sentence_indices]
        self.is_active = self.is_active[sentence_indices]

    def collect_results(self) -> list[SearchResult]:
        """Return the best complete outputs of each sentence of the original batch."""
        self._store_outputs()
        results = []
        for rows, scores in zip(self._outputs.tolist(), self._output_scores.tolist(), strict=True):
            best, *alternatives = (
                _build_result(row[: row.index(EOS_ID)], self._options.placeholder_ids)
                for row, score in zip(rows, scores, strict=True)
                if score >= scores[0] - _MAX_ALTERNATIVE_SCORE_GAP
            )
            results.append(best._replace(alternatives=tuple(alternatives)))
        return results

    def _store_outputs(self) -> None:
        self._outputs[self._output_rows] = self._best_outputs
        self._output_scores[self._output_rows] = self._best_scores


def _build_result(signed_ids: list[int], placeholder_ids: range) -> SearchResult:
    """Convert `signed_ids`, in which force-inserted `placeholder_ids` are negated, to a result."""
    if min(signed_ids, default=0) >= 0:
        return SearchResult(signed_ids, [])
    placeholders = [token_id for token_id in signed_ids if abs(token_id) in placeholder_ids]
    force_inserted = [index for index, token_id in enumerate(placeholders) if token_id < 0]
    return SearchResult(list(map(abs, signed_ids)), force_inserted)
