"""The union of factored matrices, laid out flat for the compiled loops."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from heri_spec.graph.factor import Factor, members, starts_of


class Layers(NamedTuple):
    """The groups of all layers are numbered in one run, so the kernels form one CSR matrix."""

    codes: np.ndarray  # (layers, posts)
    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray
    starts: np.ndarray  # Group g holds the posts members[starts[g]:starts[g + 1]].
    members: np.ndarray
    reach: np.ndarray  # How many posts the kernel entries before each one lead to.


def stack(factors: Sequence[Factor]) -> Layers:
    kernels = [factor.kernel for factor in factors]
    offsets = starts_of(np.array([kernel.shape[0] for kernel in kernels])).tolist()
    codes = np.stack([factor.groups + at for factor, at in zip(factors, offsets, strict=False)])
    indices = np.concatenate([k.indices + at for k, at in zip(kernels, offsets, strict=False)])
    starts, order = members(codes.ravel(), offsets[-1])
    return Layers(
        codes,
        starts_of(np.concatenate([np.diff(kernel.indptr) for kernel in kernels])),
        indices.astype(np.int32),
        np.concatenate([kernel.data for kernel in kernels]),
        starts,
        order % max(1, codes.shape[1]),
        starts_of(np.diff(starts)[indices]),
    )


@cache
def loops() -> Any:
    """The compiled loops, whose import brings in Numba."""
    return import_module("heri_spec.graph.pattern_loops")
