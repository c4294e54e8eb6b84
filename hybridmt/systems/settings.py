"""The search settings of neural systems: speed presets, and parameters tuned on the dev set."""

from dataclasses import dataclass, replace
from typing import Any

from hybridmt.smt.settings import DecoderSettings
from hybridmt.terms.settings import RestorationWeights

FLOWS = ("table", "smt", "rerank")


@dataclass(frozen=True)
class SpeedPreset:
    """A trade-off between the speed and the quality of a neural system."""

    beam_size: int
    shortlist_factor: int
    """`hybrid` scores the hints, and this many frequent subwords for each unit of model width."""
    draft_settings: DecoderSettings
    alternative_count: int
    """The number of other translations that `hybrid` receives for a word of the draft."""
    nbest_size: int = 1
    """The maximum number of hypotheses that a network returns for a sentence."""
    searches_whole_corpus: bool = True
    """As in `MemorySet`. A network has already learned most of what a near match there offers."""


_BEST_DRAFT_SETTINGS = DecoderSettings(
    pop_limit=60, distortion_limit=8, table_limit=8, xml_input="exclusive"
)
_FAST_DRAFT_SETTINGS = replace(_BEST_DRAFT_SETTINGS, pop_limit=5, distortion_limit=4, table_limit=3)
BEST_PRESET = SpeedPreset(4, 14, _BEST_DRAFT_SETTINGS, 2)
TRAINING_PRESET = replace(
    BEST_PRESET, draft_settings=replace(_BEST_DRAFT_SETTINGS, pop_limit=30, distortion_limit=7)
)
"""For drafting the training corpus, which is most of the time before a network's first update."""
SPEED_PRESETS = {
    "best": BEST_PRESET,
    "fast": SpeedPreset(1, 8, _FAST_DRAFT_SETTINGS, 1, searches_whole_corpus=False),
}

_JSON_KEYS = {
    "flow": "flow",
    "length_exponent": "length_power",
    "logit_bias": "favour",
    "coverage_weight": "coverage",
    "lm_weight": "lm",
    "length_bonus": "length",
    "entropy_bound": "entropy_bound",
    "max_term_length": "max_term_length",
    "stop_words": "stop_words",
    "rerank_weight": "rerank_weight",
    "rerank_length_bonus": "rerank_length",
}


@dataclass(frozen=True)
class TunedParameters:
    """The parameters of a neural system that are tuned on the dev set after training."""

    flow: str = FLOWS[0]
    # As in `SearchOptions`.
    length_exponent: float = 1.0
    logit_bias: float = 0.0
    coverage_weight: float = 0.125
    # As in `RestorationWeights`.
    lm_weight: float = RestorationWeights.lm_weight
    length_bonus: float = RestorationWeights.length_bonus
    # As in `TermSettings`; None keeps the value of training.
    entropy_bound: float | None = None
    max_term_length: int | None = None
    stop_words: int | None = None
    rerank_weight: float = 0.25
    """The weight of the network's log probability, where the decoder's score has weight 1."""
    rerank_length_bonus: float = 1.0
    """Added to the network's log probability for each word."""

    @property
    def encoding_key(self) -> tuple[object, ...]:
        """The parameters on which the network's input depends."""
        return self.flow, self.entropy_bound, self.max_term_length, self.stop_words

    @property
    def restoration_weights(self) -> RestorationWeights:
        """The weights with which a term's candidate is chosen."""
        return RestorationWeights(self.lm_weight, self.length_bonus)

    def to_json(self) -> dict[str, Any]:
        """Return the parameters with their format-1 keys."""
        return {key: getattr(self, name) for name, key in _JSON_KEYS.items()}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "TunedParameters":
        """Build the parameters from `record`. A missing key gives the default value."""
        return cls(**{name: record[key] for name, key in _JSON_KEYS.items() if key in record})
