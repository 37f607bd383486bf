"""Writes a graph's entries out, in batches or all at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from heri_spec.graph.buffers import empty
from heri_spec.graph.factor import csr, index_type, starts_of
from heri_spec.graph.layers import Layers, loops
from heri_spec.graph.threads import run_together

if TYPE_CHECKING:
    from scipy.sparse import csr_array

ROWS_PER_CHUNK = 512
BYTES_OF_KEPT_ROWS = 32 << 20
# While their bits stay in the cache, all groups are marked faster together than one by one.
BYTES_MARKED_AT_ONCE = 1 << 20


def _lister(layers: Layers, upper: bool, self_links: bool, most_kept: int) -> Callable[..., Any]:
    """`list_links` with its scratch space, for one thread."""
    words = (layers.codes.shape[1] // 4096 + 1) * 64
    slots = max(1, min(most_kept // (8 * words), len(layers.indptr)))
    bits, groups = np.empty((slots, words), np.int64), np.full(slots, -1)
    if slots == len(layers.indptr) and bits.nbytes <= BYTES_MARKED_AT_ONCE:
        loops().mark_all_links(layers.codes, layers.indptr, layers.indices, 0, bits)
        groups = np.arange(slots)
    return partial(loops().list_links, layers, upper, self_links, bits, groups)


def row(layers: Layers, post: int, self_links: bool) -> np.ndarray:
    posts, rows = layers.codes.shape[1], np.array([post])
    columns, list_links = np.empty(posts, np.int64), _lister(layers, False, self_links, 0)
    _, count = list_links(rows, np.empty_like(rows), columns, np.empty(posts))
    return columns[:count].copy()


def stream(
    layers: Layers, batch_size: int, upper: bool, self_links: bool
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    list_links = _lister(layers, upper, self_links, BYTES_OF_KEPT_ROWS)
    rows = np.arange(layers.codes.shape[1])
    counts = np.empty_like(rows)
    room = max(batch_size, len(rows))  # Any one row fits.
    while len(rows):
        columns, weights = empty((room,), np.int64), empty((room,), np.float64)
        done, size = list_links(rows, counts, columns, weights)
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
        list_links = _lister(layers, False, True, BYTES_OF_KEPT_ROWS)
        for start in chunks:
            rows = np.arange(start, min(start + ROWS_PER_CHUNK, posts))
            part = slice(indptr[start], indptr[start + len(rows)])
            list_links(rows, np.empty_like(rows), columns[part], weights[part])

    run_together(posts // ROWS_PER_CHUNK, fill)
    return csr(weights, columns, indptr, posts)
