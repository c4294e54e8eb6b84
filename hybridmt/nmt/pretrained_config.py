"""The description of a pretrained Transformer, in terms that cover all supported families."""

from dataclasses import asdict, dataclass
from typing import Any

from hybridmt.nmt.training_plan import NetworkConfig


@dataclass(frozen=True)
class PretrainedConfig:
    """The architecture of a pretrained network. The field names are the keys of its file."""

    family: str
    """The `model_type` of Hugging Face."""
    vocabulary_size: int
    width: int
    head_count: int
    head_size: int
    encoder_layers: int
    decoder_layers: int
    encoder_hidden_size: int
    decoder_hidden_size: int
    activation: str
    decoder_prefix: list[int]
    """The token ids that the decoder reads before its first output, such as a language code."""
    max_positions: int
    """The maximum length of a source or a target, in tokens."""
    is_gated: bool = False
    """Whether the feed-forward layers are gated linear units (Shazeer 2020)."""
    is_t5_style: bool = False
    """Whether it has RMS normalization, relative positions and no biases (Raffel et al. 2020)."""
    is_pre_norm: bool = True
    normalizes_embeddings: bool = False
    has_tied_output: bool = True
    embedding_scale: float = 1.0
    output_scale: float = 1.0
    norm_epsilon: float = 1e-5

    def to_json(self) -> dict[str, Any]:
        """Return the configuration as a JSON object."""
        return asdict(self)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "PretrainedConfig":
        """Build the configuration from a `record` of `to_json`."""
        return cls(**record)

    def to_network_config(self) -> NetworkConfig:
        """Return the dimensions in the form in which a training plan records them."""
        return NetworkConfig(
            self.vocabulary_size,
            self.vocabulary_size,
            self.encoder_layers,
            self.decoder_layers,
            self.width,
            self.decoder_hidden_size // self.width,
            self.family,
        )

    def count_weights(self) -> int:
        """Return the number of weights that multiply a token, with those of the output layer."""
        return sum(self.count_layer_weights()) + self.vocabulary_size * self.width

    def count_layer_weights(self) -> list[int]:
        """Return the number of matrix weights of each layer, from the encoder's first upward."""
        attention = 4 * self.width * self.head_count * self.head_size
        feed_forward = (3 if self.is_gated else 2) * self.width
        encoder_layer = attention + feed_forward * self.encoder_hidden_size
        decoder_layer = 2 * attention + feed_forward * self.decoder_hidden_size
        return [encoder_layer] * self.encoder_layers + [decoder_layer] * self.decoder_layers
