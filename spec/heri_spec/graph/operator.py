"""A graph as a matrix to multiply by."""

from __future__ import annotations

import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from heri_spec.errors import HeriError
from heri_spec.graph.factor import Factor

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator


class Operator:
    def __init__(self, terms: list[Factor], self_links: bool, left: Any = None, right: Any = None):
        self.terms, self.self_links, self.left, self.right = terms, self_links, left, right
        self.shape = (len(terms[0].groups),) * 2

    @cached_property
    def T(self) -> Operator:
        return Operator(self.terms, self.self_links, self.right, self.left)

    def __matmul__(self, x: Any) -> Any:
        from scipy import sparse

        torch = sys.modules.get("torch")
        if torch and isinstance(x, torch.Tensor):
            from heri_spec.graph.tensors import Product

            return Product.apply(x, self)
        x = np.asarray(x)
        if x.ndim not in (1, 2) or len(x) != self.shape[0]:
            raise HeriError(f"x needs one row for each of {self.shape[0]} posts: {x.shape}.")
        dtype = x.dtype if x.dtype.kind == "f" else np.float64
        y = x[:, None] if x.ndim == 1 else x
        y = y if self.right is None else y * self.right[:, None]
        out = np.zeros(y.shape)
        for term in self.terms:
            n = len(y)
            shape = (term.kernel.shape[0], n)
            sums = sparse.csr_array((np.ones(n), (term.groups, np.arange(n))), shape) @ y
            out += (term.kernel @ sums)[term.groups]
            if not self.self_links:
                out -= term.diagonal()[:, None] * y
        out = out if self.left is None else out * self.left[:, None]
        return out.astype(dtype).reshape(x.shape)

    def to_linear_operator(self) -> LinearOperator:
        from scipy.sparse.linalg import LinearOperator

        forward, backward = self.__matmul__, self.T.__matmul__
        return LinearOperator(self.shape, forward, backward, forward, np.float64, backward)
