"""The compiled loop behind the element-wise product of two factored matrices.

It checks no bounds. Its indices are unsigned, which spares Numba its test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from heri_spec.graph.jit import compiled
from heri_spec.graph.vectors import count_bits, trailing_zeros


class Side(NamedTuple):
    """One kernel, and the pairs of codes by its groups: g has pairs[starts[g]:starts[g + 1]]."""

    indptr: ndarray
    indices: ndarray
    codes: ndarray
    starts: ndarray
    pairs: ndarray


@compiled
def link_pairs(walked: Side, marked: Side, indptr: ndarray, indices: ndarray) -> None:
    """Find the pairs that both kernels link. Pairs are numbered in the order of `walked.codes`.

    One kernel's links are marked as bits, in which each link of the other is then a short run.
    With `indices` empty, counts each row into `indptr`; otherwise fills the rows in.
    """
    bits = np.zeros(len(walked.codes) // 64 + 1, np.int64)
    used = np.empty(len(bits) + 1, np.uint32)
    for code in range(len(marked.starts) - 1):
        if marked.starts[code] == marked.starts[code + 1]:
            continue
        words = 0
        for entry in range(marked.indptr[code], marked.indptr[code + 1]):
            group = marked.indices[entry]
            for member in range(marked.starts[group], marked.starts[group + 1]):
                pair = marked.pairs[member]
                word = np.uint32(pair >> 6)
                used[np.uint32(words)] = word
                words += bits[word] == 0
                bits[word] |= 1 << (pair & 63)
        for member in range(marked.starts[code], marked.starts[code + 1]):
            pair, count = marked.pairs[member], 0
            own = walked.codes[pair]
            for entry in range(walked.indptr[own], walked.indptr[own + 1]):
                group = walked.indices[entry]
                start, stop = np.int64(walked.starts[group]), np.int64(walked.starts[group + 1])
                while start < stop:
                    length = min(stop - start, 64 - (start & 63))
                    run = bits[np.uint32(start >> 6)] >> (start & 63) & ~(-2 << (length - 1))
                    if not len(indices):
                        count += count_bits(run)
                    while len(indices) and run:
                        indices[indptr[pair] + count] = start + trailing_zeros(run)
                        run &= run - 1
                        count += 1
                    start += length
            if not len(indices):
                indptr[pair] = count
        for index in range(words):
            bits[used[index]] = 0
