"""The records that describe a training run, and the choice of a network size for a budget."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from hybridmt.nmt.settings import ARCHITECTURES, OPTIMIZERS, NetworkSettings

_HEAD_SIZE = 64
_MIN_HEAD_COUNT = 4
_HINT_MATRIX_PRODUCTS = 14  # width-by-width products for each source token


@dataclass(frozen=True)
class NetworkConfig:
    """The architecture and dimensions of a network."""

    vocabulary_size: int
    output_size: int
    """The decoder generates only token ids below this value."""
    encoder_layers: int = 2
    decoder_layers: int = 2
    width: int = 128
    feed_forward_factor: int = 4
    """The hidden size of the feed-forward layers, as a multiple of `width`."""
    arch: str = ARCHITECTURES[0]
    uses_hints: bool = False
    """Whether the decoder attends to hints and can copy from them."""

    @property
    def head_count(self) -> int:
        """The number of attention heads."""
        if self.arch == "lstm":
            return 1
        if self.width % _HEAD_SIZE:
            return _MIN_HEAD_COUNT
        return max(self.width // _HEAD_SIZE, _MIN_HEAD_COUNT)

    def count_forward_flops(self, logit_count: int) -> float:
        """Estimate the FLOPs for one source and one target token, with `logit_count` logits."""
        matrix_products: float  # of size width by width
        if self.arch == "lstm":
            matrix_products = 24 * self.encoder_layers + 8 * self.decoder_layers + 20
        else:
            feed_forward = 2 * self.feed_forward_factor
            attention = 2 + 2 / self.head_count
            matrix_products = (attention + feed_forward) * self.encoder_layers
            matrix_products += (2 * attention + feed_forward) * self.decoder_layers
        if self.uses_hints:
            matrix_products += _HINT_MATRIX_PRODUCTS
        return 2 * self.width * (matrix_products * self.width + logit_count)

    def count_training_flops(self, samples: int) -> float:
        """Estimate the FLOPs to train on one token, with `samples` as in `TrainingPlan`."""
        logit_count = min(self.output_size, 2 * samples) if samples else self.output_size
        return 3 * self.count_forward_flops(logit_count)  # the backward pass counts twice

    def to_json(self) -> dict[str, Any]:
        """Return the configuration with its format-1 keys."""
        return {
            "symbols": self.vocabulary_size,
            "outputs": self.output_size,
            "encoder_layers": self.encoder_layers,
            "decoder_layers": self.decoder_layers,
            "width": self.width,
            "expansion": self.feed_forward_factor,
            "arch": self.arch,
            "hinted": self.uses_hints,
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "NetworkConfig":
        """Build the configuration from a `record` with the keys of `to_json`."""
        return cls(
            vocabulary_size=record["symbols"],
            output_size=record["outputs"],
            encoder_layers=record["encoder_layers"],
            decoder_layers=record["decoder_layers"],
            width=record["width"],
            feed_forward_factor=record["expansion"],
            arch=record["arch"],
            uses_hints=record["hinted"],
        )


@dataclass(frozen=True)
class TrainingPlan:
    """A network configuration with its hyperparameters, which `NetworkSettings` documents."""

    config: NetworkConfig
    epochs: int
    batch_tokens: int
    dropout: float
    samples: int = 0
    learning_rate: float = 4e-3
    label_smoothing: float = 0.1
    weight_decay: float = 0.1
    updates: int | None = None
    batch_sentences: int | None = None
    optimizer: str = OPTIMIZERS[0]
    halve_after: int | None = None
    clip_norm: float | None = None
    init_range: float | None = None
    frozen_layers: int | None = None
    """In fine-tuning, the number of layers that stay as they are, from the encoder's first."""

    def to_json(self) -> dict[str, Any]:
        """Return the plan with its format-1 keys."""
        fine_tuning = {} if self.frozen_layers is None else {"frozen_layers": self.frozen_layers}
        return fine_tuning | {
            "shape": self.config.to_json(),
            "epochs": self.epochs,
            "batch_tokens": self.batch_tokens,
            "dropout": self.dropout,
            "samples": self.samples,
            "learning_rate": self.learning_rate,
            "label_smoothing": self.label_smoothing,
            "weight_decay": self.weight_decay,
            "updates": self.updates,
            "batch_sentences": self.batch_sentences,
            "optimizer": self.optimizer,
            "halve_after": self.halve_after,
            "clip_norm": self.clip_norm,
            "init_range": self.init_range,
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "TrainingPlan":
        """Build the plan from a `record` with the keys of `to_json`."""
        return cls(
            config=NetworkConfig.from_json(record["shape"]),
            epochs=record["epochs"],
            batch_tokens=record["batch_tokens"],
            dropout=record["dropout"],
            samples=record["samples"],
            learning_rate=record["learning_rate"],
            label_smoothing=record["label_smoothing"],
            weight_decay=record["weight_decay"],
            updates=record["updates"],
            batch_sentences=record["batch_sentences"],
            optimizer=record["optimizer"],
            halve_after=record["halve_after"],
            clip_norm=record["clip_norm"],
            init_range=record["init_range"],
            frozen_layers=record.get("frozen_layers"),
        )


@dataclass
class TrainingState:
    """The progress of a training run."""

    update_count: int = 0
    pair_count: int = 0
    token_count: int = 0
    """The number of target tokens processed."""
    elapsed_seconds: float = 0.0
    schedule_fraction: float = 0.0
    """The completed fraction of the learning-rate schedule."""
    min_schedule_increment: float = 0.0
    """The minimum increase of `schedule_fraction` per update; early stopping makes it positive."""
    dev_losses: list[float] = field(default_factory=list)
    """The loss of each validation so far, in nats per target token."""
    best_dev_losses: list[float] = field(default_factory=list)
    """The losses of the weights that are retained for averaging, in ascending order."""

    def to_json(self) -> dict[str, Any]:
        """Return the state with its format-1 keys."""
        return {
            "steps": self.update_count,
            "pairs": self.pair_count,
            "tokens": self.token_count,
            "seconds": self.elapsed_seconds,
            "share": self.schedule_fraction,
            "least_pace": self.min_schedule_increment,
            "losses": self.dev_losses,
            "best_losses": self.best_dev_losses,
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "TrainingState":
        """Build the state from a `record` with the keys of `to_json`."""
        return cls(
            update_count=record["steps"],
            pair_count=record["pairs"],
            token_count=record["tokens"],
            elapsed_seconds=record["seconds"],
            schedule_fraction=record["share"],
            min_schedule_increment=record["least_pace"],
            dev_losses=record["losses"],
            best_dev_losses=record["best_losses"],
        )


class _SizePreset(NamedTuple):
    """A network size, and the numbers of target tokens at which it outperforms a smaller one."""

    encoder_layers: int
    decoder_layers: int
    width: int
    min_corpus_tokens: float
    min_trained_tokens: float


_SIZE_PRESETS = (
    _SizePreset(2, 2, 128, 0, 0),
    _SizePreset(3, 2, 128, 1e5, 2e6),
    _SizePreset(3, 2, 160, 2e5, 8e6),
    _SizePreset(3, 2, 192, 3e5, 1.3e7),
    _SizePreset(3, 2, 256, 5e5, 2e7),
    _SizePreset(4, 3, 384, 1e6, 4e7),
    _SizePreset(6, 3, 512, 4e6, 1e8),
    _SizePreset(8, 4, 768, 4e7, 1e9),
)
_CPU_SOFTMAX_SAMPLES = 768
_DEFAULT_EPOCHS = 40
_MIN_UPDATES = 1500
_MIN_BATCH_TOKENS = 256
_MAX_CPU_BATCH_TOKENS = 4096
_MAX_GPU_BATCH_TOKENS = 16384
_WIDTH_PER_LSTM_LAYER = 128
_MAX_LSTM_LAYERS = 3
_MIN_LEARNING_RATE = 3e-3
_MAX_LEARNING_RATE = 1 / 128


def choose_plan(
    base_config: NetworkConfig,
    corpus_tokens: int,
    settings: NetworkSettings,
    *,
    flop_budget: float = math.inf,
    epochs: int | None = None,
    is_gpu: bool = False,
    process_count: int = 1,
) -> TrainingPlan:
    """Choose the largest network that the corpus and the budget justify, and its hyperparameters.

    `base_config` supplies the vocabulary sizes and `uses_hints`, and `corpus_tokens` is the number
    of target tokens in one epoch. Each of `process_count` processes can execute `flop_budget`
    FLOPs, on a GPU if `is_gpu`, for at most `epochs` epochs. Explicit values in `settings`
    override the chosen ones.
    """
    total_flops = flop_budget * process_count
    epochs = epochs or _DEFAULT_EPOCHS
    samples = 0 if is_gpu else _CPU_SOFTMAX_SAMPLES
    explicit_values = settings.get_explicit_values()
    config_names = {config_field.name for config_field in fields(NetworkConfig)}
    config_values = {name: explicit_values[name] for name in explicit_values.keys() & config_names}
    plan_values = {name: explicit_values[name] for name in explicit_values.keys() - config_names}

    def build_config(preset: _SizePreset) -> NetworkConfig:
        encoder_layers, decoder_layers = preset.encoder_layers, preset.decoder_layers
        if settings.arch == "lstm":
            layer_count = min(max(preset.width // _WIDTH_PER_LSTM_LAYER, 1), _MAX_LSTM_LAYERS)
            encoder_layers = decoder_layers = layer_count
        preset_config = replace(
            base_config,
            encoder_layers=encoder_layers,
            decoder_layers=decoder_layers,
            width=preset.width,
        )
        return replace(preset_config, **config_values)

    def estimate_trained_tokens(config: NetworkConfig) -> float:
        return min(total_flops / config.count_training_flops(samples), epochs * corpus_tokens)

    eligible_presets = [
        preset
        for preset in _SIZE_PRESETS
        if corpus_tokens >= preset.min_corpus_tokens
        and estimate_trained_tokens(build_config(preset)) >= preset.min_trained_tokens
    ]
    config = build_config(eligible_presets[-1])
    trained_tokens = estimate_trained_tokens(config)
    max_batch_tokens = (_MAX_GPU_BATCH_TOKENS if is_gpu else _MAX_CPU_BATCH_TOKENS) * process_count
    batch_tokens = min(max(trained_tokens / _MIN_UPDATES, _MIN_BATCH_TOKENS), max_batch_tokens)
    plan = TrainingPlan(
        config,
        epochs,
        batch_tokens=2 ** int(math.log2(batch_tokens)),
        dropout=_choose_dropout(trained_tokens / corpus_tokens),
        samples=samples,
        learning_rate=min(max(1 / config.width, _MIN_LEARNING_RATE), _MAX_LEARNING_RATE),
    )
    if settings.optimizer == "sgd":
        plan = replace(plan, learning_rate=1.0, weight_decay=0.0, clip_norm=5.0)
    return replace(plan, **plan_values)


def _choose_dropout(expected_epochs: float) -> float:
    """Return a dropout rate that grows with `expected_epochs`, as the risk of overfitting does."""
    if expected_epochs < 6:
        return 0.0
    if expected_epochs < 16:
        return 0.1
    return 0.2
