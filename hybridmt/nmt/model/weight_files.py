"""Reads safetensors files with JSON metadata, and maps the names of weights to their keys."""

import json
from pathlib import Path
from typing import Any, Literal

from safetensors import SafetensorError, safe_open

from hybridmt.nmt.arrays.protocol import Array
from hybridmt.nmt.training_plan import NetworkConfig
from hybridmt.storage.json_files import create_corruption_error

METADATA_KEY = "facts"
CONFIG_KEY = "shape"

# A tensor's format-1 key is its attribute path with these components replaced.
KEY_BY_ATTRIBUTE = {
    # Network
    "encoder_decoder": "body",
    "pointer": "hints",
    # Transformer
    "self_attention_norm": "own_norm",
    "self_attention": "own",
    "cross_attention_norm": "source_norm",
    "cross_attention": "source",
    "feed_forward": "feed",
    "encoder_position_bias": "encoder_order",
    "decoder_position_bias": "decoder_order",
    "key_value_projection": "remember",
    # LstmEncoderDecoder
    "encoder_projection": "merge",
    "initial_state_projection": "begin",
    "key_projection": "key",
    "energy_vector": "energy",
    # HintPointer
    "summary_projection": "to_source",
    "source_projection": "from_source",
    "predecessor_projection": "from_before",
    "successor_projection": "from_after",
    "feedback_projection": "echo",
    "gate": "trust",
    "match_bias": "pull",
    # several modules
    "query_projection": "query",
    "output_projection": "out",
}
ATTRIBUTE_BY_KEY = {key: attribute for attribute, key in KEY_BY_ATTRIBUTE.items()}


def rename_arrays(arrays: dict[str, Array], replacements: dict[str, str]) -> dict[str, Array]:
    """Apply `replacements` to each component of the dotted names of `arrays`."""
    renamed = {}
    for name, array in arrays.items():
        components = [replacements.get(component, component) for component in name.split(".")]
        renamed[".".join(components)] = array
    return renamed


def read_arrays(
    path: Path, library: Literal["np", "pt"]
) -> tuple[dict[str, Array], dict[str, Any]]:
    """Return the arrays at `path`, for NumPy or PyTorch as `library` says, and the metadata.

    Raises `ModelError` if the file is missing or corrupt.
    """
    try:
        with safe_open(path, library) as file:
            keys = file.keys()
            arrays = {key: file.get_tensor(key) for key in keys}
            return arrays, json.loads(file.metadata()[METADATA_KEY])
    except (SafetensorError, FileNotFoundError, KeyError, TypeError, ValueError):
        raise create_corruption_error(path) from None


def read_network(
    path: Path, library: Literal["np", "pt"]
) -> tuple[NetworkConfig, dict[str, Array]]:
    """Return the configuration of the network at `path`, and its weights by attribute path.

    `library` and the errors are those of `read_arrays`.
    """
    arrays, metadata = read_arrays(path, library)
    try:
        config = NetworkConfig.from_json(metadata[CONFIG_KEY])
    except (KeyError, TypeError):
        raise create_corruption_error(path) from None
    return config, rename_arrays(arrays, ATTRIBUTE_BY_KEY)
