"""One link type: a group code for each post, and a kernel between the groups."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from heri_spec.graph.base import Graph
from heri_spec.graph.checks import checked_indices, checked_kernel, checked_rows
from heri_spec.graph.factor import Factor

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from scipy.sparse import csr_array


class Links(Graph):
    """The weighted graph `A[i, j] = kernel[groups[i], groups[j]]`.

    `kernel` is a symmetric matrix, sparse or dense, in which 0 is no link. Both are copied.
    """

    def __init__(self, groups: ArrayLike, kernel: Any) -> None:
        kernel = checked_kernel(kernel)
        self._factor = Factor(checked_indices(groups, kernel.shape[0], "Group codes"), kernel)

    @property
    def groups(self) -> np.ndarray:
        """Each post's group code, read-only."""
        groups = self._factor.groups.view()
        groups.flags.writeable = False
        return groups

    @property
    def kernel(self) -> csr_array:
        """The weights between groups. To change them, make new Links from a copy."""
        return self._factor.kernel

    def subgraph(self, rows: ArrayLike) -> Links:
        return _trusted(self._factor.take(checked_rows(rows, len(self))))

    @property
    def _factors(self) -> list[Factor]:
        return [self._factor]

    @property
    def _terms(self) -> list[Factor]:
        return [self._factor]

    @cached_property
    def _pattern(self) -> Links:
        return _trusted(self._factor.pattern())

    def __reduce__(self) -> tuple[Any, ...]:
        return Links, (self.groups, self.kernel)

    def __repr__(self) -> str:
        return f"<Links with {self.num_edges:,} edges>"


class DeferredLinks(Links):
    """Links that are loaded on first use, and know their edge count without that."""

    def __init__(
        self, name: str, load: Callable[[str], Links], num_edges: Callable[[str], int]
    ) -> None:
        self._name, self._load, self._count = name, load, num_edges

    @cached_property
    def _factor(self) -> Factor:  # type: ignore[override]
        return self._load(self._name)._factor

    @cached_property
    def num_edges(self) -> int:
        return self._count(self._name)

    def __reduce__(self) -> tuple[Any, ...]:
        return DeferredLinks, (self._name, self._load, self._count)

    def __repr__(self) -> str:
        return f"<Links: {self._name}>"


def _trusted(factor: Factor) -> Links:
    links = Links.__new__(Links)
    links._factor = factor
    return links
