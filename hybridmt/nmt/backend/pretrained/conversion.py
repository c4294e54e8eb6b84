"""Converts a Hugging Face encoder-decoder model to a `PretrainedNetwork`'s weights."""

import math
import re
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from hybridmt.errors import InputError
from hybridmt.nmt.backend.checkpoints import StateDict
from hybridmt.nmt.backend.pretrained.network import ACTIVATIONS, MAX_RELATIVE_DISTANCE
from hybridmt.nmt.backend.pretrained.tokenizer import SubwordTokenizer
from hybridmt.nmt.pretrained_config import PretrainedConfig
from hybridmt.nmt.vocabulary import EOS_ID

_T5_MAX_POSITIONS = 1024
"""Relative positions set no limit. This one keeps a source within the trained 512 tokens."""
_POSITION_OFFSETS = {"marian": 0, "m2m_100": 2, "mbart": 2}
"""The row of the first position, in each family's table of position embeddings."""

# Applied in order to a parameter's path. One that no rule renames is not a layer's.
_T5_RENAMINGS = (
    (r"\.block\.", ".layers."),
    (r"\.layer\.\d\.SelfAttention\.", ".self_attention."),
    (r"\.layer\.\d\.EncDecAttention\.", ".cross_attention."),
    (r"\.layer\.0\.layer_norm\.", ".self_attention_norm."),
    (r"^(decoder.*)\.layer\.1\.layer_norm\.", r"\1.cross_attention_norm."),
    (r"\.layer\.\d\.layer_norm\.", ".feed_forward_norm."),
    (r"\.layer\.\d\.DenseReluDense\.wi_1\.", ".gate."),
    (r"\.layer\.\d\.DenseReluDense\.wi(_0)?\.", ".expansion."),
    (r"\.layer\.\d\.DenseReluDense\.wo\.", ".contraction."),
    (r"\.final_layer_norm\.", ".output_norm."),
)
_BART_RENAMINGS = (
    (r"^model\.", ""),
    (r"\.self_attn(_layer)?", ".self_attention"),
    (r"\.encoder_attn(_layer)?", ".cross_attention"),
    (r"\.final_layer_norm\.", ".feed_forward_norm."),
    (r"\.fc1\.", ".expansion."),
    (r"\.fc2\.", ".contraction."),
    (r"\.layernorm_embedding\.", ".input_norm."),
    (r"coder\.layer_norm\.", "coder.output_norm."),
)
_PROJECTION_RENAMINGS = (
    (r"\.q(_proj)?\.", ".query_projection."),
    (r"\.k(_proj)?\.", ".key_projection."),
    (r"\.v(_proj)?\.", ".value_projection."),
    (r"\.(o|out_proj)\.", ".output_projection."),
)
_TABLE_PATH = re.compile(r"shared|embed_|lm_head|relative_attention_bias|final_logits_bias")


def convert_model(model: Any, tokenizer: SubwordTokenizer) -> tuple[PretrainedConfig, StateDict]:
    """Return the configuration and the weights of the Hugging Face `model`.

    Token ids are those of `tokenizer`. Raises `InputError` for an unsupported variant.
    """
    is_t5 = model.config.model_type == "t5"
    describe_model = _describe_t5 if is_t5 else _describe_bart
    config = describe_model(model.config, tokenizer)
    if config.activation not in ACTIVATIONS:
        raise InputError(f"the base model's activation {config.activation!r} is not supported")
    weights = {}
    for path, weight in model.state_dict().items():
        if not _TABLE_PATH.search(path):
            for pattern, replacement in (
                *(_T5_RENAMINGS if is_t5 else _BART_RENAMINGS),
                *_PROJECTION_RENAMINGS,
            ):
                path = re.sub(pattern, replacement, path)
            # T5 does not scale its attention scores, so its queries undo the scaling.
            is_scaled = is_t5 and ".query_projection." in path
            weights[path] = weight * math.sqrt(config.head_size) if is_scaled else weight
    for side, stack in (("encoder", model.get_encoder()), ("decoder", model.get_decoder())):
        read_positions = _tabulate_relative_bias if is_t5 else _copy_position_embeddings
        weights[f"{side}.positions"] = read_positions(stack, config)

    rows = torch.tensor(tokenizer.original_ids)
    embedding = model.get_encoder().embed_tokens.weight.detach()
    output_embedding = model.get_output_embeddings().weight.detach()
    weights["embedding"] = embedding[rows]
    if not torch.equal(embedding, output_embedding):
        config = replace(config, has_tied_output=False)
        weights["output_embedding"] = output_embedding[rows]
    bias = getattr(model, "final_logits_bias", torch.zeros(1, len(embedding)))[0, rows]
    bias[sorted(tokenizer.special_ids - {EOS_ID})] = -math.inf
    weights["output_bias"] = bias
    return config, weights


def _describe_t5(source: Any, tokenizer: SubwordTokenizer) -> PretrainedConfig:
    """Return the configuration for `source`, Hugging Face's configuration of a T5 model."""
    return PretrainedConfig(
        family=source.model_type,
        vocabulary_size=len(tokenizer.original_ids),
        width=source.d_model,
        head_count=source.num_heads,
        head_size=source.d_kv,
        encoder_layers=source.num_layers,
        decoder_layers=source.num_decoder_layers,
        encoder_hidden_size=source.d_ff,
        decoder_hidden_size=source.d_ff,
        activation=source.dense_act_fn,
        decoder_prefix=tokenizer.decoder_prefix,
        max_positions=_T5_MAX_POSITIONS,
        is_gated=source.is_gated_act,
        is_t5_style=True,
        output_scale=source.d_model**-0.5 if source.scale_decoder_outputs else 1.0,
        norm_epsilon=source.layer_norm_epsilon,
    )


def _describe_bart(source: Any, tokenizer: SubwordTokenizer) -> PretrainedConfig:
    """Return the configuration for `source`, that of a Marian, M2M100, NLLB or mBART model."""
    has_separate_vocabularies = not getattr(source, "share_encoder_decoder_embeddings", True)
    if (
        has_separate_vocabularies
        or source.encoder_attention_heads != source.decoder_attention_heads
    ):
        raise InputError(
            "the base model's encoder and decoder differ in their vocabulary or their number of"
            " attention heads, which is not supported; choose another --base"
        )
    return PretrainedConfig(
        family=source.model_type,
        vocabulary_size=len(tokenizer.original_ids),
        width=source.d_model,
        head_count=source.decoder_attention_heads,
        head_size=source.d_model // source.decoder_attention_heads,
        encoder_layers=source.encoder_layers,
        decoder_layers=source.decoder_layers,
        encoder_hidden_size=source.encoder_ffn_dim,
        decoder_hidden_size=source.decoder_ffn_dim,
        activation=source.activation_function,
        decoder_prefix=tokenizer.decoder_prefix,
        max_positions=source.max_position_embeddings,
        is_pre_norm=source.model_type != "marian",
        normalizes_embeddings=source.model_type == "mbart",
        embedding_scale=math.sqrt(source.d_model) if source.scale_embedding else 1.0,
    )


def _tabulate_relative_bias(stack: Any, config: PretrainedConfig) -> Tensor:
    """Return the bias (distance, head) of the T5 encoder or decoder `stack`."""
    length = 2 * MAX_RELATIVE_DISTANCE + 1
    attention = stack.block[0].layer[0].SelfAttention
    bias: Tensor = attention.compute_bias(MAX_RELATIVE_DISTANCE + 1, length)
    return bias[0, :, MAX_RELATIVE_DISTANCE].T.detach().clone()


def _copy_position_embeddings(stack: Any, config: PretrainedConfig) -> Tensor:
    """Return the embeddings (position, width) of the encoder or decoder `stack`."""
    module = stack.embed_positions
    table: Tensor = module.weights if config.family == "m2m_100" else module.weight
    offset = _POSITION_OFFSETS[config.family]
    return table[offset : offset + config.max_positions].detach().clone()
