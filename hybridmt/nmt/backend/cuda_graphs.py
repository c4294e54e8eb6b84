"""CUDA graphs, which avoid the cost of launching each small kernel from Python."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from threading import get_ident
from typing import Protocol

import torch
from torch import Tensor

StepFunction = Callable[[], object]

_MAX_CACHED_GRAPHS = 1000


class GraphCapturer(Protocol):
    """Captures the kernels of a function, in order to replay them without Python."""

    def capture_step(self, step: StepFunction) -> StepFunction:
        """Execute `step` once, and return a function that replays exactly its kernels."""

    def start_host_copy(self, tensor: Tensor) -> Callable[[], Tensor]:
        """Start to copy `tensor` to the host, and return a function that waits for the copy."""

    def release_memory(self) -> None:
        """Free the memory pool of the graphs, which no other allocation can use.

        It takes effect only if no replay function is referenced any more.
        """


class CudaGraphCapturer:
    """A `GraphCapturer` for a CUDA device.

    Its graphs share one memory pool, so a step must store its results in preexisting tensors.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        self.release_memory()  # otherwise the pools of earlier capturers would stay reserved

    def release_memory(self) -> None:
        """See `GraphCapturer.release_memory`."""
        self._latest_graph: torch.cuda.CUDAGraph | None = None
        torch.cuda.empty_cache()  # PyTorch cannot do this on demand during a capture

    def capture_step(self, step: StepFunction) -> StepFunction:
        """See `GraphCapturer.capture_step`."""
        graph = torch.cuda.CUDAGraph()
        main_stream = torch.cuda.current_stream(self._device)
        self._stream.wait_stream(main_stream)
        with torch.cuda.device(self._device), torch.cuda.stream(self._stream), ExitStack() as stack:
            stack.callback(main_stream.wait_stream, self._stream)
            step()
            pool = self._latest_graph.pool() if self._latest_graph else None
            graph.capture_begin(pool, "thread_local")
            stack.callback(graph.capture_end)
            step()  # captured, not executed
        self._latest_graph = graph
        return graph.replay

    def start_host_copy(self, tensor: Tensor) -> Callable[[], Tensor]:
        """See `GraphCapturer.start_host_copy`."""
        host_copy = tensor.to("cpu", non_blocking=True)
        event = torch.cuda.current_stream(self._device).record_event()

        def wait_for_copy() -> Tensor:
            event.synchronize()
            return host_copy

        return wait_for_copy


def get_thread_capturer(device: torch.device) -> CudaGraphCapturer:
    """Return the calling thread's capturer for `device`.

    It is reused, because PyTorch would retain the memory of each discarded one.
    """
    return _get_cached_capturer(device, get_ident())


@cache
def _get_cached_capturer(device: torch.device, thread_id: int) -> CudaGraphCapturer:
    return CudaGraphCapturer(device)


class CudaGraphCache:
    """Calls a function of tensors, through a graph once their shapes have occurred before.

    Graphs need additional memory. If it runs out, they are permanently disabled and the call is
    repeated without them.
    """

    def __init__(self, function: Callable[..., None], capturer: GraphCapturer) -> None:
        self._function = function
        self._capturer: GraphCapturer | None = capturer
        self._known_shapes: set[tuple[torch.Size, ...]] = set()
        self._graphs: dict[tuple[torch.Size, ...], tuple[tuple[Tensor, ...], StepFunction]] = {}

    def __call__(self, *inputs: Tensor) -> None:
        if self._capturer:
            with suppress(torch.OutOfMemoryError):
                return self._call_with_graphs(inputs, self._capturer)
            self._capturer = None
            self._graphs.clear()
        return self._function(*inputs)

    def _call_with_graphs(self, inputs: tuple[Tensor, ...], capturer: GraphCapturer) -> None:
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes in self._graphs:
            static_inputs, replay = self._graphs[shapes]
            for static_input, new_input in zip(static_inputs, inputs, strict=True):
                static_input.copy_(new_input)
            replay()
        elif shapes in self._known_shapes and len(self._graphs) < _MAX_CACHED_GRAPHS:
            self._graphs[shapes] = inputs, capturer.capture_step(partial(self._function, *inputs))
        else:
            self._known_shapes.add(shapes)
            self._function(*inputs)
