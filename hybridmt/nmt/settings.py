"""The user's settings for the architecture and training of a network."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from hybridmt.errors import InputError

ARCHITECTURES = ("transformer", "lstm")
OPTIMIZERS = ("muon", "sgd")

_WIDTH_MULTIPLE = 32


@dataclass(frozen=True)
class NetworkSettings:
    """Explicit values for a network's architecture and training.

    A field that is None is chosen from the corpus size, the device and the time budget.
    An invalid value raises `InputError`.
    """

    arch: str | None = None
    """The architecture: "transformer" or "lstm"."""
    encoder_layers: int | None = None
    decoder_layers: int | None = None
    width: int | None = None
    """The size of embeddings and hidden states; a multiple of 32."""
    updates: int | None = None
    """The number of parameter updates, regardless of the epoch limit and of early stopping."""
    batch_tokens: int | None = None
    """The maximum number of source or target tokens in a batch, including padding."""
    batch_sentences: int | None = None
    """The number of sentence pairs in a batch. It takes precedence over `batch_tokens`."""
    optimizer: str | None = None
    """Either "muon" (with Adam for embeddings and vectors) or "sgd"."""
    learning_rate: float | None = None
    """The peak learning rate."""
    halve_after: int | None = None
    """Keep the learning rate for this many epochs, then halve it every epoch.

    If None, the rate decays linearly after a warm-up.
    """
    clip_norm: float | None = None
    """The maximum L2 norm of the gradient."""
    init_range: float | None = None
    """Initialize every weight uniformly between `-init_range` and `init_range`."""
    dropout: float | None = None
    label_smoothing: float | None = None
    weight_decay: float | None = None
    samples: int | None = None
    """The number of negative samples of the sampled softmax; 0 for the full softmax."""

    def __post_init__(self) -> None:
        for name, value in self.get_explicit_values().items():
            _validate_setting(name, value)

    def get_explicit_values(self) -> dict[str, Any]:
        """Return the fields that are not None, by name."""
        return {name: value for name, value in asdict(self).items() if value is not None}


def _validate_setting(name: str, value: Any) -> None:
    """Raise `InputError` unless `value` is valid for the field `name` of `NetworkSettings`."""
    choices = {"arch": ARCHITECTURES, "optimizer": OPTIMIZERS}.get(name)
    if choices:
        is_valid = value in choices
        expected = " or ".join(choices)
    elif name in ("dropout", "label_smoothing", "weight_decay"):
        is_valid = 0 <= value < 1
        expected = "a number that is at least 0 and under 1"
    elif name == "width":
        is_valid = value > 0 and value % _WIDTH_MULTIPLE == 0
        expected = f"a positive multiple of {_WIDTH_MULTIPLE}"
    elif name == "samples":
        is_valid = 0 <= value < math.inf
        expected = "a finite number that is at least 0"
    else:
        is_valid = 0 < value < math.inf
        expected = "a finite number above 0"
    if not is_valid:
        raise InputError(f"the network setting {name}={value!r} is invalid; expected {expected}")
