from support.networks import CONFIG

from hybridmt.nmt.backend.trainer import compute_learning_rate
from hybridmt.nmt.training_plan import TrainingPlan


def test_learning_rate_halves_every_epoch_after_halve_after():
    plan = TrainingPlan(
        CONFIG, epochs=10, batch_tokens=1, dropout=0, learning_rate=1, halve_after=7
    )
    rates = [compute_learning_rate(plan, (epoch + 0.5) / 10) for epoch in range(10)]
    assert rates == [1] * 7 + [0.5, 0.25, 0.125]
