"""Divides the time that `--minutes` allows among the steps of training."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from hybridmt.systems.registry import SYSTEMS

_SMT_TUNING_FRACTION = 0.1
_SMT_ONLY_TUNING_FRACTION = 0.9
# A GPU soon learns all that it is given, so more of its time goes to drafting.
_CPU_DRAFTING_FRACTION = 0.2
_GPU_DRAFTING_FRACTION = 0.5
_REFERENCE_MARGIN = 0.12
"""The first network leaves this much extra time, so that the others can match its updates."""
_SCORED_LINES_PER_MINUTE = 100
_MAX_SCORED_LINES = 2000
_MAX_BASE_PASS_FRACTION = 0.02
"""One pass of a pretrained network over the dev set takes at most this much of a run."""
_MAX_SCORING_FRACTION = 0.25
_MAX_BUDGETED_SECONDS = 4 * 3600
_MIN_SCORED_BASE_LINES = 20


@dataclass(frozen=True)
class TimeBudget:
    """A period that ends at `deadline`, a value of `time.monotonic()`, and may be unlimited."""

    deadline: float = math.inf

    @property
    def remaining_seconds(self) -> float:
        """The time until the deadline; negative once it has passed."""
        return self.deadline - time.monotonic()

    def allot_smt_tuning_seconds(self, trains_networks: bool) -> float:
        """Return the time for tuning the decoder, which is short if the run `trains_networks`."""
        fraction = _SMT_TUNING_FRACTION if trains_networks else _SMT_ONLY_TUNING_FRACTION
        return fraction * self.remaining_seconds

    def allot_network_budget(self, names: Sequence[str], has_reference: bool) -> "TimeBudget":
        """Return the budget for the first of the networks `names`, by their training costs.

        `has_reference` says whether an earlier network has already set the number of updates.
        """
        cost, *later_costs = (SYSTEMS[name].training_cost for name in names)
        margin = -_REFERENCE_MARGIN if has_reference else _REFERENCE_MARGIN
        fraction = cost / (cost + sum(later_costs) * (1 + margin))
        return TimeBudget(time.monotonic() + fraction * self.remaining_seconds)

    def reserve_scoring_seconds(self, scoring_seconds: float) -> "TimeBudget":
        """Return the budget for training that leaves `scoring_seconds`, or as much as it can spare.

        A retained network can impose a dev set whose scoring alone would take the whole budget.
        """
        max_seconds = _MAX_SCORING_FRACTION * max(self.remaining_seconds, 0.0)
        return TimeBudget(self.deadline - min(scoring_seconds, max_seconds))

    def allot_drafting_seconds(self, is_gpu: bool) -> float:
        """Return the part of a network's budget that goes to drafting its training data."""
        fraction = _GPU_DRAFTING_FRACTION if is_gpu else _CPU_DRAFTING_FRACTION
        return fraction * self.remaining_seconds


def count_affordable_dev_lines(total_seconds: float, network_count: int) -> int:
    """Return how many dev lines a run of `total_seconds` can score for `network_count` networks."""
    minutes_per_network = max(total_seconds / 60 / max(network_count, 1), 1)
    return int(min(_MAX_SCORED_LINES, minutes_per_network * _SCORED_LINES_PER_MINUTE))


def count_affordable_base_lines(total_seconds: float, line_seconds: float) -> int:
    """Return how many dev lines a run of `total_seconds` can score at `line_seconds` each."""
    pass_seconds = _MAX_BASE_PASS_FRACTION * min(total_seconds, _MAX_BUDGETED_SECONDS)
    return max(int(pass_seconds / line_seconds), _MIN_SCORED_BASE_LINES)
