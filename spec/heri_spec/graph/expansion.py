"""Writes a graph's entries out, in batches or all at once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from heri_spec.graph.factor import csr, index_type, starts_of
from heri_spec.graph.layers import Layers, loops
from heri_spec.graph.threads import run_together

if TYPE_CHECKING:
    from scipy.sparse import csr_array

ROWS_PER_CHUNK = 512


def stream(
    layers: Layers, batch_size: int, upper: bool, self_links: bool
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    rows = np.arange(layers.codes.shape[1])
    counts = np.empty_like(rows)
    room = max(batch_size, len(rows))  # Any one row fits.
    while len(rows):
        columns, weights = np.empty(room, np.int64), np.empty(room)
        done, size = loops().list_links(layers, rows, upper, self_links, counts, columns, weights)
        repeated, rows = np.repeat(rows[:done], counts[:done]), rows[done:]
        for start in range(0, size, batch_size):
            batch = slice(start, min(start + batch_size, size))
            yield repeated[batch], columns[batch], weights[batch]


def expand(layers: Layers, counts: np.ndarray) -> csr_array:
    """The whole matrix, whose rows hold `counts` entries."""
    indptr, posts = starts_of(counts), len(counts)
    columns, weights = np.empty(indptr[-1], index_type(indptr[-1])), np.empty(indptr[-1])
    chunks = iter(range(0, posts, ROWS_PER_CHUNK))

    def fill() -> None:
        for start in chunks:
            rows = np.arange(start, min(start + ROWS_PER_CHUNK, posts))
            part = slice(indptr[start], indptr[start + len(rows)])
            buffers = (np.empty_like(rows), columns[part], weights[part])
            loops().list_links(layers, rows, False, True, *buffers)

    run_together(posts // ROWS_PER_CHUNK, fill)
    return csr(weights, columns, indptr, posts)
