"""The training side of the system registry: what each system writes, and what it tunes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hybridmt.pipeline.parameter_tuning import TuningJob, tune_markup_categories, tune_network
from hybridmt.resources.loader import ModelResources
from hybridmt.systems.encodings import placeholder, posunk, word


@dataclass(frozen=True)
class SystemTrainer:
    """The steps of training that differ between systems."""

    tune_parameters: Callable[[TuningJob], dict[str, Any]]
    """Returns the system's tuned parameters, as the manifest stores them."""
    write_vocabulary: Callable[[Path, ModelResources], None] | None = None
    """Writes the vocabulary of a word-level network to its stage's directory."""


SYSTEM_TRAINERS = {
    "smt": SystemTrainer(lambda _: {}),
    "smt-markup": SystemTrainer(tune_markup_categories),
    "nmt": SystemTrainer(partial(tune_network, logit_biases=(-1.0, -3.0)), word.write_vocabulary),
    "posunk": SystemTrainer(partial(tune_network, logit_biases=(-1.0,)), posunk.write_vocabulary),
    "placeholder": SystemTrainer(
        partial(tune_network, tunes_term_selection=True), placeholder.write_vocabulary
    ),
    "bpe": SystemTrainer(tune_network),
    # Only `hybrid` may rerank; the other systems stay as their papers describe them.
    "hybrid": SystemTrainer(partial(tune_network, logit_biases=(0.7, 1.4), may_rerank=True)),
}
