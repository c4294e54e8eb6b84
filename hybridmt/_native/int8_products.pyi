"""An 8-bit matrix product for AVX2, AVX-512 VNNI and ARM's dot product instructions."""

from typing import final

import numpy as np
from numpy.typing import NDArray

def count_instruction_sets() -> int:
    """Return how many instruction sets this CPU can use: 1 if it has only the slow portable one."""

@final
class PackedMatrix:
    """A weight matrix (outputs, inputs), quantized with one scale for each output."""

    def __init__(
        self,
        weights: NDArray[np.float32],
        bias: NDArray[np.float32] | None = None,
        is_coarse: bool = False,
        instruction_set: int | None = None,
    ) -> None: ...
    def multiply(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the product of `inputs` (..., inputs) and the transposed matrix, plus the bias."""
