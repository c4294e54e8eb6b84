import torch
from support.networks import FakeGraphCapturer

from hybridmt.nmt.backend.cuda_graphs import CudaGraphCache


class SingleGraphCapturer(FakeGraphCapturer):
    """Runs out of memory on its second capture."""

    capture_count = 0

    def capture_step(self, step):
        self.capture_count += 1
        if self.capture_count > 1:
            raise torch.OutOfMemoryError
        return super().capture_step(step)


def test_out_of_memory_disables_graphs_without_losing_a_call():
    total = torch.zeros(())
    graph_cache = CudaGraphCache(lambda values: total.add_(values.sum()), SingleGraphCapturer())
    for length in (1, 1, 1, 2, 2, 2, 1):
        graph_cache(torch.ones(length))
    assert total == 10
    assert not graph_cache._graphs
