"""The gradients of label-smoothed cross-entropy, computed directly and without autograd."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from hybridmt.nmt.model.batch import GPU_SIZE_MULTIPLE
from hybridmt.nmt.model.network import Predictions, is_placeholder

_CPU_CHUNK_ROWS = 1024  # the logits of this many tokens fit in a CPU's cache


@torch.no_grad()
def compute_loss_gradients(
    predictions: Predictions, output_weights: Tensor, label_smoothing: float, samples: int = 0
) -> list[Tensor]:
    """Return the gradients of the summed loss of `predictions`, smoothed by `label_smoothing`.

    They are for the decoder states, for `output_weights` and, if present, for the copy logits.
    If `samples` is positive, that many tokens that the batch lacks represent all such tokens.
    """
    states, target_columns, copy = predictions
    output_size = len(output_weights)
    if samples:
        candidate_ids, target_columns, bias = _sample_candidates(
            predictions.target_ids, output_size, samples
        )
        weights = output_weights[candidate_ids]
        bias = bias.to(weights.dtype)
    else:
        padding = -output_size % GPU_SIZE_MULTIPLE
        weights = functional.pad(output_weights, (0, 0, 0, padding))
        bias = functional.pad(weights.new_zeros(output_size), (0, padding), value=-math.inf)
    state_gradients = torch.empty_like(states)
    weight_gradients = torch.zeros_like(weights)
    copy_gradients = []
    chunk_rows = len(states) if states.is_cuda else _CPU_CHUNK_ROWS
    for start in range(0, len(states), chunk_rows):
        rows = slice(start, start + chunk_rows)
        columns = target_columns[rows, None]
        logits = torch.addmm(bias, states[rows], weights.T)
        target_mass: Tensor | float = 1 - label_smoothing
        if copy is None:
            logit_gradients = logits.softmax(1)
        else:
            # Generating the target and copying each correct hint divide the target's probability
            # mass in proportion to their probabilities. Placeholders can only be copied.
            copy_logits = copy.logits[rows]
            generation_logits = logits.gather(1, columns).float()
            is_copy_only = is_placeholder(predictions.target_ids[rows, None])
            generation_logits.masked_fill_(is_copy_only, -math.inf)
            correct_copy_logits = copy_logits.masked_fill(~copy.is_correct[rows], -math.inf)
            correct_logits = torch.cat([generation_logits, correct_copy_logits], 1)
            masses = (target_mass * correct_logits.softmax(1)).to(logits.dtype)
            probabilities = torch.cat([logits, copy_logits], 1).softmax(1)
            logit_gradients = probabilities[:, : len(weights)]
            target_mass = masses[:, :1]
            copy_gradients.append(probabilities[:, len(weights) :] - masses[:, 1:])
        logit_gradients.scatter_(1, columns, logit_gradients.gather(1, columns) - target_mass)
        torch.mm(logit_gradients, weights, out=state_gradients[rows])
        weight_gradients.addmm_(logit_gradients.T, states[rows])
    # Smoothing subtracts the same vector from every row of the logit gradients, so it needs no
    # pass over them.
    smoothing_masses = (label_smoothing * bias.float().softmax(0)).to(weights.dtype)
    state_gradients -= smoothing_masses @ weights
    weight_gradients.addr_(smoothing_masses, states.sum(0), alpha=-1)
    if samples:
        full_gradients = torch.zeros_like(output_weights)
        weight_gradients = full_gradients.index_copy_(0, candidate_ids, weight_gradients)
    gradients = [state_gradients, weight_gradients[:output_size]]
    if copy is not None:
        gradients.append(torch.cat(copy_gradients))
    return gradients


def _sample_candidates(
    target_ids: Tensor, output_size: int, samples: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Choose the candidates of a sampled softmax (Jean et al. 2015).

    Returns the distinct `target_ids` followed by `samples` other ids below `output_size`; the
    index of each target in that list; and for each candidate, the natural log of the number of
    tokens that it represents.
    """
    batch_ids, target_columns = torch.unique(target_ids, return_inverse=True)
    other_ids = torch.randperm(output_size, device=target_ids.device)
    other_ids = other_ids[~torch.isin(other_ids, batch_ids)]
    candidate_ids = torch.cat([batch_ids, other_ids[:samples]])
    bias = torch.zeros(len(candidate_ids), device=target_ids.device)
    bias[len(batch_ids) :] = math.log(max(len(other_ids) / samples, 1))
    return candidate_ids, target_columns, bias
