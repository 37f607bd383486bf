"""The operations that link types and their union share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from heri_spec.errors import HeriError
from heri_spec.graph import expansion, queries
from heri_spec.graph.checks import checked_indices, checked_integer, checked_row, checked_rows
from heri_spec.graph.factor import Factor, index_type
from heri_spec.graph.layers import Layers, stack
from heri_spec.graph.lazy import lazy
from heri_spec.graph.memory import require_memory
from heri_spec.graph.operators import Operator

if TYPE_CHECKING:
    import networkx
    from numpy.typing import ArrayLike
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import LinearOperator

NETWORKX_BYTES_PER_EDGE = 400
MOST_LISTED_EDGES = 1_500_000  # 24 MB
# Entries in both of the two densest link types, were those independent. Venice-XL has 2.4 million.
MOST_SHARED_BY_CHANCE = 4_000_000
# The same as a part of all pairs, which is 0.0004 there. Counting as bits visits every pair.
MOST_SHARED_PART = 0.001
MOST_DENSE_ENTRIES = 2_000_000  # 16 MB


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
        return self._posts

    @lazy
    def _posts(self) -> int:
        return len(self._factors[0].groups)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the matrix: posts by posts."""
        return len(self), len(self)

    @lazy
    def num_edges(self) -> int:
        """The number of undirected edges, without self-links."""
        return int(self.degree().sum()) // 2

    def degree(self, *, weighted: bool = False, self_links: bool = False) -> np.ndarray:
        """Each post's number of links, or with `weighted` the sum of their weights."""
        if weighted:
            return self._degree + self._diagonal if self_links else self._degree.copy()
        return self._link_counts + (self._diagonal != 0) if self_links else self._link_counts.copy()

    def diagonal(self) -> np.ndarray:
        """The weight of each post's link to itself."""
        return self._diagonal.copy()

    @lazy
    def _degree(self) -> np.ndarray:
        # The terms hold the entries that link types share, which in a dense town take gigabytes.
        *_, second, densest = sorted([0, *(factor.row_sums().sum() for factor in self._factors)])
        pairs = len(self) ** 2
        if second * densest > max(MOST_SHARED_BY_CHANCE, MOST_SHARED_PART * pairs) * pairs:
            return queries.entries_in_rows(self._factors) - self._diagonal
        return np.sum([term.row_sums() for term in self._terms], axis=0) - self._diagonal

    @lazy
    def _link_counts(self) -> np.ndarray:
        return self._pattern._degree.astype(np.int64)

    @lazy
    def _diagonal(self) -> np.ndarray:
        return np.max([factor.diagonal() for factor in self._factors], axis=0)

    @lazy
    def _layers(self) -> Layers:
        return stack(self._factors)

    def __matmul__(self, x: Any) -> Any:
        """Multiply a NumPy array or a torch tensor, diagonal included."""
        return self.operator() @ x

    def operator(self, *, self_links: bool = True, weighted: bool = True) -> Operator:
        """This graph as a matrix, optionally without its diagonal or with every weight 1."""
        return (self if weighted else self._pattern)._operator(None, self_links)

    def normalized(
        self,
        kind: Literal["symmetric", "row"] = "symmetric",
        *,
        self_links: bool = True,
        weighted: bool = True,
    ) -> Operator:
        """`D^-1/2 A D^-1/2` ("symmetric") or `D^-1 A` ("row"). An unlinked post gets zeros."""
        if kind not in ("symmetric", "row"):
            raise HeriError(f"There is no normalisation {kind!r}. Choose from: symmetric, row.")
        return (self if weighted else self._pattern)._operator(kind, self_links)

    @lazy
    def _operators(self) -> dict[tuple[str | None, bool], Operator]:
        return {}

    def _operator(self, kind: str | None, self_links: bool) -> Operator:
        if (kind, self_links) not in self._operators:
            left = None if kind is None else self._normalizer(kind, self_links)
            right = left if kind == "symmetric" else None
            self._operators[kind, self_links] = Operator(self._terms, self_links, left, right)
        return self._operators[kind, self_links]

    def _normalizer(self, kind: str, self_links: bool) -> np.ndarray:
        if any((factor.kernel.data < 0).any() for factor in self._factors):
            raise HeriError("Negative weights cannot be normalised. Pass weighted=False.")
        degree = self.degree(weighted=True, self_links=self_links)
        degree = np.sqrt(degree) if kind == "symmetric" else degree
        return np.divide(1, degree, out=np.zeros(len(self)), where=degree > 0)

    def to_linear_operator(self) -> LinearOperator:
        """For SciPy's solvers, such as `eigsh` and `cg`."""
        return self.operator().to_linear_operator()

    def neighbors(self, post: int, *, self_links: bool = False) -> np.ndarray:
        """The rows that this one is linked to, ascending.

        A graph of up to about 1.5 million edges then keeps its lists, in at most 24 MB.
        """
        row = checked_row(post, self._posts)
        if self._neighbor_lists and not self_links:
            return self._neighbor_lists[row].copy()
        return expansion.row(self._layers, row, bool(self_links))

    @lazy
    def _neighbor_lists(self) -> list[np.ndarray]:
        """Kept for a small graph, where listing one row costs more in calls than in work."""
        if self.num_edges + 8 * len(self) > MOST_LISTED_EDGES:
            return []
        columns = [batch[1] for batch in self.edges(both_directions=True)]
        return np.split(np.concatenate([np.empty(0, np.int64), *columns]), self.degree().cumsum())

    def sample_neighbors(
        self, rows: ArrayLike, count: int, seed: int | np.random.Generator = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Up to `count` distinct neighbours of each row, drawn uniformly: (rows, neighbours).

        A `count` of -1 takes them all. A `Generator` as `seed` draws anew in each call.
        """
        rows, count = checked_rows(rows, len(self)), checked_integer(count, "count", -1)
        count = len(self) if count == -1 else min(count, len(self))
        if not isinstance(seed, np.random.Generator):
            seed = np.random.default_rng(checked_integer(seed, "seed", 0))
        counts, drawn = queries.sample(self._layers, rows, count, seed)
        return np.repeat(rows, counts), drawn

    def edges(
        self,
        batch_size: int = 1_000_000,
        *,
        both_directions: bool = False,
        self_links: bool = False,
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Batches of (rows, columns, weights), sorted. Each edge comes once, lower row first."""
        batch_size = checked_integer(batch_size, "batch_size", 1)
        most = self.num_edges * (2 if both_directions else 1) + len(self)
        batch_size = min(batch_size, most + 1)
        require_memory(24 * batch_size, "One batch of edges", "Choose a smaller batch_size.")
        return expansion.stream(self._layers, batch_size, not both_directions, bool(self_links))

    def weights(self, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
        """`A[rows[k], columns[k]]` for every k; 0 where there is no link.

        A graph with few groups then keeps dense kernels, in at most 16 MB.
        """
        rows = checked_indices(rows, len(self), "Rows")
        columns = checked_indices(columns, len(self), "Columns")
        if len(rows) != len(columns):
            raise HeriError(f"Give as many rows as columns, not {len(rows)} and {len(columns)}.")
        if (dense := self._dense_kernels) is None:
            return queries.weights(self._layers, rows, columns)
        found = [kernel.take(len(kernel) * codes[rows] + codes[columns]) for codes, kernel in dense]
        return reduce(np.maximum, found)

    @lazy
    def _dense_kernels(self) -> list[tuple[np.ndarray, np.ndarray]] | None:
        """Kept for few groups, where a table is quicker than a search through a row."""
        if sum(factor.kernel.shape[0] ** 2 for factor in self._factors) > MOST_DENSE_ENTRIES:
            return None
        return [(factor.groups, factor.kernel.toarray()) for factor in self._factors]

    def shared_edges(self, other: Graph) -> int:
        """How many edges are also in another graph of the same posts, whatever their weights."""
        if not isinstance(other, Graph) or len(other) != len(self):
            raise HeriError(
                f"Edges can only be compared with a graph of the same {len(self)} posts. "
                "Take a subgraph(rows) of both that holds their common posts, in one order."
            )
        sparser, denser = sorted((self, other), key=lambda graph: graph.num_edges)
        # Comparing rows as bits costs the same however few edges there are.
        if sparser.num_edges < len(self) ** 2 / 5_000:
            return sum(int(np.count_nonzero(denser.weights(i, j))) for i, j, _ in sparser.edges())
        self_links = np.count_nonzero(self._pattern._diagonal * other._pattern._diagonal)
        return int(queries.shared_entries(self._factors, other._factors) - self_links) // 2

    def connected_components(self) -> tuple[int, np.ndarray]:
        """The number of components, and each post's, as `scipy.sparse.csgraph` gives them."""
        return queries.components(self._layers)

    def to_scipy(self) -> csr_array:
        """The expanded float64 matrix, diagonal included. Refused if it would not fit in memory."""
        entries = 2 * self.num_edges + len(self)
        size = entries * (8 + index_type(entries).itemsize)
        require_memory(size, f"A SciPy matrix of {self.num_edges:,} edges")
        return expansion.expand(self._layers, self.degree(self_links=True))

    def to_networkx(self) -> networkx.Graph:
        """Nodes are rows and edges have a `weight`. Refused if it would not fit in memory."""
        size = self.num_edges * NETWORKX_BYTES_PER_EDGE
        require_memory(size, f"A networkx graph of {self.num_edges:,} edges")
        import networkx

        graph = networkx.empty_graph(len(self))
        # One Python integer for each post, rather than two for each edge.
        nodes = np.array(list(graph), dtype=object)
        for rows, columns, weights in self.edges():
            data = ({"weight": weight} for weight in weights.tolist())
            graph.add_edges_from(zip(nodes[rows], nodes[columns], data, strict=True))
        return graph
