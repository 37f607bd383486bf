"""Compiled loops that find which posts are linked. They check no bounds."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray

from heri_spec.graph.jit import compiled
from heri_spec.graph.layers import Layers


@compiled
def pair_kernel(
    walked: ndarray,
    walked_indptr: ndarray,
    walked_indices: ndarray,
    pair_starts: ndarray,
    probed: ndarray,
    probed_indptr: ndarray,
    probed_indices: ndarray,
    by_probed: ndarray,
) -> tuple[ndarray, ndarray]:
    """The CSR structure of the pairs of codes, sorted by `walked`, that both kernels link."""
    indptr = np.zeros(len(walked) + 1, np.int64)
    indices = np.empty(0, np.int32)
    found = np.empty(len(walked) + 1, np.int32)
    for filling in range(2):
        linked_to = np.full(len(probed_indptr), -1, np.int32)
        code = -1
        for pair in by_probed:
            if probed[pair] != code:
                code = probed[pair]
                for entry in range(probed_indptr[code], probed_indptr[code + 1]):
                    linked_to[probed_indices[entry]] = code
            count = 0
            for entry in range(walked_indptr[walked[pair]], walked_indptr[walked[pair] + 1]):
                group = walked_indices[entry]
                for other in range(pair_starts[group], pair_starts[group + 1]):
                    found[count] = other
                    count += linked_to[probed[other]] == code
            if filling:
                for k in range(count):
                    indices[indptr[pair] + k] = found[k]
            else:
                indptr[pair + 1] = count
        if not filling:
            for pair in range(len(walked)):
                indptr[pair + 1] += indptr[pair]
            indices = np.empty(indptr[-1], np.int32)
    return indptr, indices


@compiled
def list_links(
    layers: Layers,
    rows: ndarray,
    upper: bool,
    self_links: bool,
    ends: ndarray,
    columns: ndarray,
    weights: ndarray,
) -> int:
    """Write the sorted links of as many rows as surely fit, and return how many rows that is."""
    codes, indptr, indices, data, starts, members, _ = layers
    # Setting bits and reading them back both merges the layers and sorts.
    bits = np.zeros(codes.shape[1] // 64 + 1, np.int64)
    weight_to = np.empty(len(indptr))
    size = 0
    for index in range(len(rows)):
        row = rows[index]
        for layer in range(len(codes)):
            for entry in range(indptr[codes[layer, row]], indptr[codes[layer, row] + 1]):
                group = indices[entry]
                weight_to[group] = data[entry]
                for member in range(starts[group], starts[group + 1]):
                    bits[members[member] >> 6] |= 1 << (members[member] & 63)
        if not self_links:
            bits[row >> 6] &= ~(1 << (row & 63))
        for word in range(len(bits)):
            rest = bits[word]
            bits[word] = 0
            while rest:
                column = word * 64 + trailing_zeros(rest)
                rest &= rest - 1
                if upper and column < row:
                    continue
                if size == len(columns):
                    return index
                columns[size] = column
                weights[size] = weight_to[codes[0, column]] if len(codes) == 1 else 1.0
                size += 1
        ends[index] = size
    return len(rows)
