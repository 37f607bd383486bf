"""One factored matrix, and the element-wise product of two."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Factor:
    """`kernel[groups][:, groups]`, from parts that are known to be sound."""

    def __init__(self, groups: np.ndarray, kernel: csr_array) -> None:
        self.groups = groups.astype(np.int32)
        self.kernel = kernel

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.groups, minlength=self.kernel.shape[0])

    def with_weights(self, weights: np.ndarray) -> Factor:
        kernel = self.kernel
        return Factor(self.groups, csr(weights, kernel.indices, kernel.indptr, kernel.shape[1]))

    def pattern(self) -> Factor:
        return self.with_weights(np.ones(self.kernel.nnz))

    def take(self, rows: np.ndarray | slice) -> Factor:
        """The matrix of these posts, without the groups that hold none of them."""
        groups = self.groups[rows]
        used = np.bincount(groups, minlength=self.kernel.shape[0]) > 0
        kept = np.flatnonzero(used)
        kernel = self.kernel if used.all() else self.kernel[kept][:, kept]
        return Factor((np.cumsum(used) - 1)[groups], kernel)

    def diagonal(self) -> np.ndarray:
        return self.kernel.diagonal()[self.groups]

    def degree(self) -> np.ndarray:
        """Row sums without the diagonal. Subtracting it afterwards would lose tiny weights."""
        kernel = self.kernel
        rows = entry_rows(kernel)
        others = self.sizes[kernel.indices] - (kernel.indices == rows)
        return np.bincount(rows, kernel.data * others, kernel.shape[0])[self.groups]

    def intersect(self, other: Factor) -> Factor:
        """Ones where both have a link, factored over the distinct pairs of codes."""
        from heri_spec.graph.pattern_loops import pair_kernel

        # The loop walks the links of one kernel and looks each up in the other.
        first, groups = distinct(self.groups, other.groups)
        walked, probed = self, other
        if other._walk_length(first) < self._walk_length(first):
            walked, probed = other, self
            first, groups = distinct(other.groups, self.groups)
        walked_codes, probed_codes = walked.groups[first], probed.groups[first]
        indptr, indices = pair_kernel(
            walked_codes,
            *structure(walked.kernel),
            members(walked_codes, walked.kernel.shape[0])[0],
            probed_codes,
            *structure(probed.kernel),
            members(probed_codes, probed.kernel.shape[0])[1],
        )
        return Factor(groups, csr(np.ones(len(indices)), indices, indptr, len(first)))

    def _walk_length(self, rows: np.ndarray) -> float:
        counts = np.bincount(self.groups[rows], minlength=self.kernel.shape[0])
        return (counts * (self.pattern().kernel @ counts)).sum()


def csr(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, width: int) -> csr_array:
    from scipy.sparse import csr_array

    index_type = np.int32 if len(data) < 2**31 else np.int64
    parts = (data, indices.astype(index_type, copy=False), indptr.astype(index_type, copy=False))
    return csr_array(parts, shape=(len(indptr) - 1, width))


def structure(matrix: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Row starts and columns, in the types that the loops are compiled for."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)


def entry_rows(matrix: csr_array) -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def starts_of(counts: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def members(codes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Group g holds `order[starts[g]:starts[g + 1]]`, ascending. Returns starts and order."""
    by_group = csr(np.ones(len(codes), bool), codes, np.arange(len(codes) + 1), count).tocsc()
    return structure(by_group)


def distinct(*codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One post for each distinct tuple of codes, in sorted order, and every post's tuple."""
    order = np.arange(len(codes[0]))
    for code in reversed(codes):
        order = order[members(code[order], code.max(initial=0) + 1)[1]]
    opens = np.any([np.diff(code[order], prepend=-1) != 0 for code in codes], axis=0)
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.cumsum(opens) - 1
    return order[opens], numbers
