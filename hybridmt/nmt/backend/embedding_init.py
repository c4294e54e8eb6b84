"""Initial embeddings from a factorized co-occurrence matrix (Levy and Goldberg 2014).

With them, a short training run need not spend its first updates on learning word similarity.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from hybridmt.nmt.dataset import SOURCE_INDEX_COLUMN, TOKEN_ID_COLUMN, ParallelDataset
from hybridmt.nmt.model.network import map_to_embedding_rows
from hybridmt.nmt.training_plan import NetworkConfig
from hybridmt.text.corpus import IdArray

# A context is a token id with a type: one type for each neighbor offset, and one for hints.
_NEIGHBOR_OFFSETS = (1, -1, 2, -2)
_HINT_CONTEXT_TYPE = len(_NEIGHBOR_OFFSETS)
_CONTEXT_TYPE_COUNT = _HINT_CONTEXT_TYPE + 1
_MAX_SAMPLED_TOKENS = 3_000_000  # of the source, of the target and of the hints
_CONTEXT_SMOOTHING_EXPONENT = 0.75
_SINGULAR_VALUE_EXPONENT = 0.3
_SIGNAL_NORM = 0.87  # noise, which distinguishes similar tokens, brings the norm to about 1


def compute_initial_embeddings(pairs: ParallelDataset, config: NetworkConfig) -> Tensor:
    """Return embeddings (vocabulary size, width) for `config`, of about unit norm, from `pairs`."""
    vocabulary_size, width = config.vocabulary_size, config.width
    matrix = _build_association_matrix(pairs, config)
    left_vectors, singular_values, _ = torch.svd_lowrank(matrix, min(width, vocabulary_size))
    vectors = left_vectors * singular_values**_SINGULAR_VALUE_EXPONENT
    vectors = functional.pad(vectors, (0, width - len(singular_values)))
    rotation, _ = torch.linalg.qr(torch.randn(width, width))
    noise = torch.randn(vocabulary_size, width) * ((1 - _SIGNAL_NORM**2) / width) ** 0.5
    signal = _SIGNAL_NORM * functional.normalize(vectors - vectors.mean(0))
    embeddings: Tensor = signal @ rotation + noise
    return embeddings


def _build_association_matrix(pairs: ParallelDataset, config: NetworkConfig) -> Tensor:
    """Return a sparse matrix (tokens, contexts) of smoothed pointwise mutual information."""
    column_count = config.vocabulary_size * _CONTEXT_TYPE_COUNT
    cells, counts = np.unique(_list_cooccurrences(pairs, config), return_counts=True)
    rows, columns = np.divmod(cells, column_count)
    row_totals = np.bincount(rows, counts)
    column_totals = np.bincount(columns, counts) ** _CONTEXT_SMOOTHING_EXPONENT
    pmi = np.log1p(counts * column_totals.sum() / row_totals[rows] / column_totals[columns])
    values = torch.from_numpy(pmi * counts / (counts + 1)).float()
    indices = torch.from_numpy(np.stack([rows, columns]))
    size = config.vocabulary_size, column_count
    with torch.sparse.check_sparse_tensor_invariants():  # type: ignore[no-untyped-call]
        return torch.sparse_coo_tensor(indices, values, size, is_coalesced=True)


def _list_cooccurrences(pairs: ParallelDataset, config: NetworkConfig) -> NDArray[np.int64]:
    """Return the flat matrix index of each sampled occurrence of a token in a context."""

    def compute_cells(
        token_ids: IdArray, context_ids: IdArray, context_type: int
    ) -> NDArray[np.int64]:
        id_pairs = np.stack([token_ids, context_ids], dtype=np.int64)
        rows, contexts = map_to_embedding_rows(id_pairs, config)
        cells: NDArray[np.int64] = (
            rows * _CONTEXT_TYPE_COUNT + context_type
        ) * config.vocabulary_size + contexts
        return cells

    source = pairs.source.token_ids
    cell_arrays = []
    for token_ids in (source.values, pairs.target.values):
        stride = len(token_ids) // _MAX_SAMPLED_TOKENS + 1
        for context_type, offset in enumerate(_NEIGHBOR_OFFSETS):
            neighbor_ids = np.roll(token_ids, offset)[::stride]
            cell_arrays.append(compute_cells(token_ids[::stride], neighbor_ids, context_type))
    hints = pairs.source.hints
    if hints is not None:
        # A source token and its hints get a common context, so translations start out similar.
        hint_indices = np.arange(0, len(hints.values), len(hints.values) // _MAX_SAMPLED_TOKENS + 1)
        sentence_offsets = source.offsets[hints.offsets.searchsorted(hint_indices, "right") - 1]
        hint_ids = hints.values[hint_indices, TOKEN_ID_COLUMN]
        source_indices = sentence_offsets + hints.values[hint_indices, SOURCE_INDEX_COLUMN]
        for token_ids in (source.values[source_indices], hint_ids):
            cell_arrays.append(compute_cells(token_ids, hint_ids, _HINT_CONTEXT_TYPE))
    return np.concatenate(cell_arrays)
