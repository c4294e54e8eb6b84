import math

import pytest
import torch
from torch.nn import functional

from hybridmt.nmt.backend.loss import compute_loss_gradients
from hybridmt.nmt.model.network import CopyPredictions, Predictions


@pytest.mark.parametrize("samples", [0, 200])
@pytest.mark.parametrize("uses_hints", [False, True])
def test_gradients_match_autograd(samples, uses_hints):
    torch.manual_seed(0)
    states = torch.randn(1500, 8, requires_grad=True)
    weights = torch.randn(150, 8, requires_grad=True)
    target_ids = torch.randint(100, 130, (1500,))
    inputs = [states, weights]
    logits = states @ weights.T
    is_correct = functional.one_hot(target_ids, 150).bool()
    copy = None
    if uses_hints:
        copy = CopyPredictions(torch.randn(1500, 5, requires_grad=True), torch.rand(1500, 5) < 0.2)
        inputs.append(copy.logits)
        logits = torch.cat([logits, copy.logits], 1)
        is_correct = torch.cat([is_correct, copy.is_correct], 1)
    scores = logits.log_softmax(1)
    target_scores = scores.masked_fill(~is_correct, -math.inf).logsumexp(1)
    (-0.9 * target_scores - 0.1 * scores[:, :150].mean(1)).sum().backward()

    gradients = compute_loss_gradients(Predictions(states, target_ids, copy), weights, 0.1, samples)
    for gradient, tensor in zip(gradients, inputs, strict=True):
        assert torch.allclose(gradient, tensor.grad, atol=1e-3)


def test_sampled_gradient_approximates_full_gradient():
    torch.manual_seed(0)
    predictions = Predictions(torch.randn(40, 8) / 3, torch.randint(20, (40,)), None)
    weights = torch.randn(2000, 8)
    full_gradient = compute_loss_gradients(predictions, weights, 0.1)[0]
    sampled_gradient = compute_loss_gradients(predictions, weights, 0.1, samples=500)[0]
    assert (sampled_gradient - full_gradient).norm() < 0.1 * full_gradient.norm()
