"""Keeps the library's random draws out of the state of PyTorch's global generators."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

_generator_lock = Lock()


@contextmanager
def seed_generators(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the global generators of the CPU and of `device` with `seed`, within the block only.

    Dropout and the initializers of `torch.nn` accept no private generator. A lock keeps concurrent
    training runs from drawing each other's numbers. A CUDA `device` must have an index.
    """
    generators = [torch.default_generator]
    if device.type == "cuda":
        generators.append(torch.cuda.default_generators[device.index])
    with _generator_lock:
        previous_states = [generator.get_state() for generator in generators]
        try:
            for generator in generators:
                generator.manual_seed(seed)
            yield
        finally:
            for generator, state in zip(generators, previous_states, strict=True):
                generator.set_state(state)


class SkipRandomInit(TorchFunctionMode):
    """Within this context, the calling thread constructs modules without drawing random numbers.

    The weights are left uninitialized. The meta device would do the same, but its first use
    imports about 800 modules, which takes over a second.
    """

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func in (nn.init.uniform_, nn.init.kaiming_uniform_):
            return kwargs["tensor"]
        if func is torch.randn:
            return torch.zeros(*args, **kwargs)
        return func(*args, **kwargs)
