"""Reads a word alignment from a pretrained network's cross-attention (after Garg et al. 2019)."""

from collections.abc import Sequence
from contextlib import ExitStack

import torch
from torch import Tensor

from hybridmt.nmt.backend.pretrained.network import PretrainedNetwork


@torch.inference_mode()
def compute_cross_attention(
    network: PretrainedNetwork, source_ids: Sequence[int], target_ids: Sequence[int]
) -> Tensor:
    """Return the attention (`target_ids`, `source_ids`) with which `network` predicts each token.

    It is the mean over all heads of the decoder's upper half, where it follows the translation.
    """
    config = network.config
    projections: list[Tensor] = []
    layers = network.cross_attentions[config.decoder_layers // 2 :]
    with ExitStack() as hooks:
        for layer in layers:
            for module in (layer.key_projection, layer.query_projection):
                hooks.enter_context(
                    module.register_forward_hook(lambda _, __, output: projections.append(output))
                )
        network(*(torch.tensor([ids], device=network.device) for ids in (source_ids, target_ids)))
    # The keys of all layers are projected before the first query.
    keys, queries = (
        torch.cat(group).view(len(layers), -1, config.head_count, config.head_size)
        for group in (projections[: len(layers)], projections[len(layers) :])
    )
    scores = torch.einsum("lqhd,lkhd->lhqk", queries[:, -len(target_ids) :], keys)
    attention: Tensor = (scores * config.head_size**-0.5).softmax(3)
    return attention.mean((0, 1)).cpu()
