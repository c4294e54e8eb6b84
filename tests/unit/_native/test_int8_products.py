import numpy as np
import pytest

from hybridmt._native.int8_products import PackedMatrix, count_instruction_sets


@pytest.mark.parametrize("instruction_set", range(count_instruction_sets()))
@pytest.mark.parametrize(("is_coarse", "limit"), [(False, 127), (True, 63)])
def test_product_of_representable_values_is_exact(instruction_set, is_coarse, limit):
    rng = np.random.default_rng(1)
    for _ in range(40):
        row_count, output_count, step_count = rng.integers(1, [140, 140, 40])
        # Extreme values in every row fix the scales at 1, and would saturate if anything could.
        weights = rng.choice([-63, -5, 0, 63], (output_count, 8 * step_count)).astype(np.float32)
        rows = rng.choice([-limit, 0, 9, limit], (row_count, 8 * step_count)).astype(np.float32)
        bias = rng.integers(-9, 9, output_count).astype(np.float32)
        weights[:, 0] = weights[0] = 63
        rows[:, 0] = rows[0] = limit
        result = PackedMatrix(weights, bias, is_coarse, instruction_set).multiply(rows)
        np.testing.assert_array_equal(result, rows @ weights.T + bias)


def test_each_row_is_rounded_to_nearest_with_its_own_scale():
    magnitudes = np.array([0, 1e-9, 1, 50, 1e12])[:, None, None]
    inputs = (np.random.default_rng(0).normal(size=(5, 3, 72)) * magnitudes).astype(np.float32)
    errors = PackedMatrix(np.eye(72, dtype=np.float32)).multiply(inputs) - inputs
    assert (abs(errors) <= 0.501 / 127 * abs(inputs).max(2, keepdims=True)).all()


def test_rows_of_another_width_are_refused():
    with pytest.raises(ValueError, match="expected 8 columns"):
        PackedMatrix(np.ones((3, 8), np.float32)).multiply(np.ones((2, 4), np.float32))


def test_unsupported_instruction_set_is_refused():
    with pytest.raises(ValueError, match="not supported"):
        PackedMatrix(np.ones((3, 8), np.float32), instruction_set=count_instruction_sets())
