"""The one compiled loop behind `@`. It checks no bounds."""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types
from numpy import ndarray

from heri_spec.graph import vectors
from heri_spec.graph.jit import compiled

ROWS_AHEAD = 12


@cache
def sum_rows(dtype: np.dtype, lanes: int) -> Any:
    """The loop for matrices of up to `lanes` adjacent columns, compiled on first use."""

    def loop(
        ticket: ndarray,
        chunks: ndarray,
        indptr: ndarray,
        indices: ndarray,
        weights: ndarray,
        target_starts: ndarray,
        targets: ndarray,
        scales: ndarray,
        own_weights: ndarray,
        source: ndarray,
        own: ndarray,
        out: ndarray,
        prefetch: bool,
        past_cache: bool,
    ) -> bool:
        """Write each row of `CSR @ source` to its targets, and tell if any is not finite.

        Target t gets `scales[t] * row + own_weights[t] * own[t]`; either vector may be empty.
        Threads that share a ticket share the chunks of rows.
        """
        zero = vectors.zeros(out, lanes)
        probe = zero
        last = np.uint64(len(indices) - 1)
        while True:
            chunk = vectors.take_ticket(ticket)
            if chunk >= len(chunks) - 1:
                return vectors.has_nan(probe)
            for row in range(chunks[chunk], chunks[chunk + 1]):
                total = zero
                entries = range(indptr[row], indptr[row + np.uint64(1)])
                if lanes > 1 and (prefetch or source.shape[1] < lanes):
                    for entry in entries:
                        ahead = min(entry + np.uint64(ROWS_AHEAD), last)
                        vectors.prefetch(source, indices[ahead], zero)
                        if source.shape[1] < lanes:
                            values = vectors.load_part(source, indices[entry], zero)
                        else:
                            values = vectors.load(source, indices[entry], zero)
                        total = vectors.add_scaled(total, weights[entry], values)
                else:
                    for entry in entries:
                        values = vectors.load(source, indices[entry], zero)
                        total = vectors.add_scaled(total, weights[entry], values)
                probe = vectors.add_scaled(probe, 0, total)
                for t in range(target_starts[row], target_starts[row + np.uint64(1)]):
                    result = vectors.add_scaled(zero, scales[t], total) if len(scales) else total
                    ahead = min(t + np.uint64(ROWS_AHEAD), np.uint64(len(targets) - 1))
                    if lanes > 1 and not past_cache:
                        vectors.prefetch(out, targets[ahead], zero)
                    if len(own_weights):
                        vectors.prefetch(own, targets[ahead], zero)
                        values = vectors.load_part(own, targets[t], zero)
                        result = vectors.add_scaled(result, own_weights[t], values)
                    if out.shape[1] < lanes:
                        vectors.store_part(out, targets[t], result)
                    else:
                        vectors.store(out, targets[t], result, past_cache)

    # Numba names symbols and cache files after the function, so each variant needs its own name.
    loop.__qualname__ = f"sum_rows_{dtype.name}_{lanes}"
    real = numba.from_dtype(dtype)
    starts, rows, reals = types.uint64[::1], types.uint32[::1], real[::1]
    given = types.Array(real, 2, "A", readonly=True)
    stage = (starts, starts, rows, reals, starts, rows, reals, reals)
    flag = types.boolean
    return compiled(loop, flag(types.int64[::1], *stage, given, given, real[:, :], flag, flag))
