"""Tiny networks, synthetic datasets and test doubles for the tests of `hybridmt.nmt`."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from hybridmt.nmt.arrays.native import NativeOps
from hybridmt.nmt.backend.device import DeviceConfig
from hybridmt.nmt.backend.network import TensorNetwork
from hybridmt.nmt.backend.search import search_in_pytorch
from hybridmt.nmt.backend.tensor_ops import TensorOps
from hybridmt.nmt.dataset import Hint, ParallelDataset, RaggedArray, SourceDataset
from hybridmt.nmt.model.quantized import QuantizedNetwork
from hybridmt.nmt.training_plan import NetworkConfig
from hybridmt.nmt.vocabulary import EOS_ID, PLACEHOLDER_IDS

CPU = torch.device("cpu")
CPU_FLOAT32 = DeviceConfig(CPU, torch.float32)
WORD_IDS = range(PLACEHOLDER_IDS.stop, PLACEHOLDER_IDS.stop + 11)
CONFIG = NetworkConfig(WORD_IDS.stop + 2, WORD_IDS.stop, 1, 2, width=32)
HINTED_CONFIG = replace(CONFIG, uses_hints=True)
ALL_OPS = {"numpy": NativeOps(), "pytorch": TensorOps(CPU)}

parametrize_ops = pytest.mark.parametrize("ops", ALL_OPS.values(), ids=ALL_OPS)
requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
parametrize_device = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=requires_cuda)]
)
parametrize_config = pytest.mark.parametrize(
    "config",
    [CONFIG, HINTED_CONFIG, replace(CONFIG, arch="lstm"), replace(HINTED_CONFIG, arch="lstm")],
    ids=["transformer", "transformer-hints", "lstm", "lstm-hints"],
)


def create_random_network(config):
    """Return an untrained network in evaluation mode, with the same weights each time."""
    torch.manual_seed(0)
    network = TensorNetwork(config)
    network.module.eval()
    return network


def create_quantized_network(config):
    """Return the 8-bit version of `create_random_network(config)`."""
    weights = create_random_network(config).module.state_dict()
    return QuantizedNetwork(config, {name: weight.numpy() for name, weight in weights.items()})


def generate_rows(row_count, max_length=8, token_ids=WORD_IDS, seed=1):
    """Return `row_count` random, non-empty lists of `token_ids`."""
    rng = random.Random(seed)
    return [rng.choices(token_ids, k=rng.randint(1, max_length)) for _ in range(row_count)]


def build_sources(rows, drafts=None):
    """Return a dataset of `rows`; each of `drafts` becomes a linear chain of hints."""
    if drafts is None:
        return SourceDataset(RaggedArray.from_rows_with_eos(rows))
    flat_hints = [
        flatten_hints(
            Hint(token_id, index - 1, 0, role_label=1, score_label=2, coverage_reward=token_id % 3)
            for index, token_id in enumerate([*draft, EOS_ID])
        )
        for draft in drafts
    ]
    return SourceDataset(RaggedArray.from_rows_with_eos(rows), RaggedArray.from_hints(flat_hints))


def flatten_hints(hints):
    """Return the `FlatHints` of one sentence."""
    return np.array(list(hints), np.int32).tobytes()


def build_reversal_task(pair_count, uses_hints=False):
    """Return pairs whose target is the reversed source."""
    rows = generate_rows(pair_count, 6)
    targets = RaggedArray.from_rows_with_eos(row[::-1] for row in rows)
    return ParallelDataset(build_sources(rows, rows if uses_hints else None), targets)


def search_token_ids(network, sources, options):
    """Return the token ids of the best output for each of `sources`."""
    return [result.token_ids for result in search_in_pytorch(network, sources, options)]


class BigramModel:
    """A `SearchModel` and `StepDecoder` whose next token depends only on the latest one."""

    shortlist_size = 7
    cache_width = 0

    def __init__(self, seed, ops=ALL_OPS["pytorch"]):
        self.ops = ops
        logits = torch.randn(7, 7, generator=torch.Generator().manual_seed(seed))
        self.log_probabilities = ops.from_numpy(logits.log_softmax(1).numpy())

    def start_search(self, source, cache_shape, options):
        return self

    def score_next_tokens(self, latest_ids):
        return self.log_probabilities[latest_ids]

    def reorder_hypotheses(self, parent_rows):
        pass

    def select_sentences(self, sentence_indices, hypothesis_rows):
        pass


class FakeGraphCapturer(TorchDispatchMode):
    """A `GraphCapturer` for the CPU. Like a CUDA graph, it replays operations without Python.

    It fails on any operation that a CUDA graph could not capture.
    """

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        result = operation(*args, **kwargs)
        assert all(isinstance(leaf, torch.Tensor | None) for leaf in tree_leaves(result))
        if torch.Tag.dynamic_output_shape in operation.tags:  # indexing, but not with a mask
            assert all(index is None or index.dtype == torch.long for index in args[1])
        assert "lift_fresh" not in str(operation)  # it would copy from the host
        self.calls.append((operation, (args, kwargs), result))
        return result

    def capture_step(self, step):
        self.calls = calls = []
        with self:
            step()

        @torch.no_grad()
        def replay_calls():
            new_tensors = {}  # by the id of the captured tensor
            for operation, arguments, result in calls:
                args, kwargs = tree_map(lambda leaf: new_tensors.get(id(leaf), leaf), arguments)
                new_results = tree_leaves(operation(*args, **kwargs))
                new_tensors.update(zip(map(id, tree_leaves(result)), new_results, strict=True))

        return replay_calls

    def start_host_copy(self, tensor):
        return tensor.clone().clone
