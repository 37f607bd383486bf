"""The operations that all four graphs share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from heri_spec.graph.checks import checked_indices, checked_integer, checked_rows
from heri_spec.graph.factor import Factor, csr, starts_of
from heri_spec.graph.layers import Layers, stack
from heri_spec.graph.memory import require_memory
from heri_spec.graph.operator import Operator

if TYPE_CHECKING:
    import networkx
    from numpy.typing import ArrayLike
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import LinearOperator

NETWORKX_BYTES_PER_EDGE = 360


class Graph(ABC):
    """An undirected graph of posts that is expanded only by `to_scipy` and `to_networkx`."""

    @property
    @abstractmethod
    def _factors(self) -> list[Factor]:
        """The matrices whose union is this graph."""

    @property
    @abstractmethod
    def _terms(self) -> list[Factor]:
        """The matrices whose sum is this graph."""

    @property
    @abstractmethod
    def _pattern(self) -> Graph:
        """This graph with every weight 1."""

    @abstractmethod
    def subgraph(self, rows: ArrayLike) -> Graph:
        """The graph of these posts, in this order. Takes indices or a boolean mask."""

    def __len__(self) -> int:
        return len(self._factors[0].groups)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self)

    @cached_property
    def num_edges(self) -> int:
        """The number of undirected edges, without self-links."""
        return int(self.degree().sum()) // 2

    def degree(self, *, weighted: bool = False, self_links: bool = False) -> np.ndarray:
        """Each post's number of links, or with `weighted` the sum of their weights."""
        graph = self if weighted else self._pattern
        degree = graph._degree + graph._diagonal if self_links else graph._degree
        return degree.astype(np.float64 if weighted else np.int64)

    @cached_property
    def _degree(self) -> np.ndarray:
        return np.sum([term.degree() for term in self._terms], axis=0)

    @cached_property
    def _diagonal(self) -> np.ndarray:
        return np.sum([term.diagonal() for term in self._terms], axis=0)

    @cached_property
    def _layers(self) -> Layers:
        return stack(self._factors)

    def __matmul__(self, x: Any) -> Any:
        return self.operator() @ x

    def operator(self, *, self_links: bool = True, weighted: bool = True) -> Operator:
        return Operator((self if weighted else self._pattern)._terms, self_links)

    def normalized(
        self,
        kind: Literal["symmetric", "row"] = "symmetric",
        *,
        self_links: bool = True,
        weighted: bool = True,
    ) -> Operator:
        degree = self.degree(weighted=weighted, self_links=self_links)
        scale = np.divide(1, degree, out=np.zeros(len(self)), where=degree > 0)
        scales = (scale, None) if kind == "row" else (np.sqrt(scale),) * 2
        return Operator((self if weighted else self._pattern)._terms, self_links, *scales)

    def to_linear_operator(self) -> LinearOperator:
        return self.operator().to_linear_operator()

    def neighbors(self, post: int, *, self_links: bool = False) -> np.ndarray:
        from heri_spec.graph.pattern_loops import list_links

        rows = checked_indices([post], len(self), "Rows")
        ends, columns = np.empty(1, np.int64), np.empty(len(self), np.int64)
        list_links(self._layers, rows, False, self_links, ends, columns, np.empty(len(self)))
        return columns[: ends[0]].copy()

    def sample_neighbors(
        self, rows: ArrayLike, count: int, seed: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, random = checked_rows(rows, len(self)), np.random.default_rng(seed)
        drawn = [random.permutation(self.neighbors(row))[:count] for row in rows]
        return np.repeat(rows, [len(d) for d in drawn]), np.concatenate([rows[:0], *drawn])

    def edges(
        self,
        batch_size: int = 1_000_000,
        *,
        both_directions: bool = False,
        self_links: bool = False,
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        from heri_spec.graph.pattern_loops import list_links

        room = max(checked_integer(batch_size, "batch_size", 1), len(self))
        left = np.arange(len(self))
        while len(left):
            ends, columns, weights = np.empty_like(left), np.empty(room, np.int64), np.empty(room)
            done = list_links(
                self._layers, left, not both_directions, self_links, ends, columns, weights
            )
            rows = np.repeat(left[:done], np.diff(ends[:done], prepend=0))
            left = left[done:]
            for start in range(0, len(rows), batch_size):
                part = slice(start, min(start + batch_size, len(rows)))
                yield rows[part], columns[part], weights[part]

    def weights(self, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
        rows, columns = (checked_indices(x, len(self), "Rows") for x in (rows, columns))
        if not len(rows):
            return np.zeros(0)
        found = [f.kernel[f.groups[rows], f.groups[columns]] for f in self._factors]
        return found[0] if len(found) == 1 else np.any(found, axis=0).astype(np.float64)

    def shared_edges(self, other: Graph) -> int:
        return sum(np.count_nonzero(other.weights(i, j)) for i, j, _ in self.edges())

    def connected_components(self) -> tuple[int, np.ndarray]:
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.to_scipy(), directed=False)

    def to_scipy(self) -> csr_array:
        from heri_spec.graph.pattern_loops import list_links

        indptr = starts_of(self.degree(self_links=True))
        require_memory(12 * indptr[-1], "The expanded matrix")
        columns, weights = np.empty(indptr[-1], np.int32), np.empty(indptr[-1])
        list_links(self._layers, np.arange(len(self)), False, True, indptr[1:], columns, weights)
        return csr(weights, columns, indptr, len(self))

    def to_networkx(self) -> networkx.Graph:
        import networkx

        require_memory(self.num_edges * NETWORKX_BYTES_PER_EDGE, "The networkx graph")
        graph = networkx.empty_graph(len(self))
        for batch in self.edges():
            graph.add_weighted_edges_from(zip(*(part.tolist() for part in batch), strict=True))
        return graph
