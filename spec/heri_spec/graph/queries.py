"""Questions about links that are answered without expanding the graph."""

import numpy as np

from heri_spec.graph.factor import Factor, csr, distinct, side_by_side, starts_of
from heri_spec.graph.layers import Layers, loops
from heri_spec.graph.memory import require_memory


def sample(
    layers: Layers, rows: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """How many neighbours each row drew, and those neighbours."""
    # A row's links in each layer, self-links included, summed over the layers.
    candidates = np.diff(layers.reach[layers.indptr])[layers.codes[:, rows]].sum(axis=0)
    most = np.minimum(candidates, count).sum()
    require_memory(16 * most, "The sample", "Sample fewer rows or neighbours.")
    counts, drawn = np.empty(len(rows), np.int64), np.empty(most, np.int64)
    loops().sample_links(layers, rows, candidates, count, random, counts, drawn)
    return counts, drawn[: counts.sum()]


def weights(layers: Layers, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    found = np.zeros(len(rows))
    loops().look_up(layers, rows, columns, found)
    return found


def shared_entries(first: list[Factor], second: list[Factor]) -> int:
    """The entries, diagonal included, that are in both unions."""
    return int(_counted_as_bits(first + second, len(first)).sum())


def entries_in_rows(factors: list[Factor]) -> np.ndarray:
    """Each row's entries in the union, diagonal included."""
    return _counted_as_bits(factors, len(factors))


def _counted_as_bits(factors: list[Factor], split: int) -> np.ndarray:
    # Posts with the same codes have the same row, so one stands for all.
    rows, numbers = distinct(*(factor.groups for factor in factors))
    codes, kernel = side_by_side(factors)
    return loops().count_shared(codes, kernel.indptr, kernel.indices, split, rows)[numbers]


def components(layers: Layers) -> tuple[int, np.ndarray]:
    """Join each post to its groups, and the groups to each other. Posts are numbered first."""
    from scipy.sparse.csgraph import connected_components

    posts = layers.codes.shape[1]
    # A group that leads to no post does not join even its own.
    leads_on = np.diff(layers.reach[layers.indptr]) > 0
    joined = leads_on[layers.codes.T]
    filled = np.diff(layers.starts) > 0
    kept = filled[layers.indices] & np.repeat(filled, np.diff(layers.indptr))
    counts = np.concatenate([joined.sum(axis=1), np.diff(starts_of(kept)[layers.indptr])])
    indices = posts + np.concatenate([layers.codes.T[joined], layers.indices[kept]])
    graph = csr(np.ones(len(indices)), indices, starts_of(counts), len(counts))
    labels = connected_components(graph, directed=False)[1][:posts]
    return int(labels.max(initial=-1)) + 1, labels
