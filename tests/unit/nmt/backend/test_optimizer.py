import torch
from support.networks import CONFIG

from hybridmt.nmt.backend.optimizer import Optimizer, orthogonalize_matrices
from hybridmt.nmt.training_plan import TrainingPlan


def test_orthogonalization_brings_singular_values_close_to_one():
    torch.manual_seed(0)
    matrices = torch.randn(3, 40, 12) * torch.linspace(0.1, 3, 12)
    singular_values = torch.linalg.svdvals(orthogonalize_matrices(matrices))
    assert singular_values.min() > 0.6
    assert singular_values.max() < 1.3


def test_tables_use_adam_and_layers_use_muon_whatever_their_names():
    model = torch.nn.Module()
    model.table = torch.nn.Parameter(torch.zeros(4, 5))
    model.embedding = torch.nn.Linear(3, 2, bias=False)
    optimizer = Optimizer(model, torch.float32, TrainingPlan(CONFIG, 1, 64, 0))
    assert list(optimizer.gradients) == ["adam[4, 5]", "muon[2, 3]"]
