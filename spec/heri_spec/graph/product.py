"""Carries out a plan on the CPU, a panel of columns at a time."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from heri_spec.graph.buffers import ALIGNMENT, empty
from heri_spec.graph.plan import Plan
from heri_spec.graph.product_loop import sum_rows
from heri_spec.graph.threads import run_together, thread_count

PANEL_BYTES = 512
# Threads that take turns at short chunks would each have to fetch the same rows.
CHUNKS_PER_THREAD = 16
FEWEST_CHUNK_ENTRIES = 2_000
BYTES_PER_THREAD = 4 << 20
# A result larger than this would push everything else out of the cache.
CACHED_BYTES = 16 << 20
# Rows of a larger workspace are seldom in a core's own cache, and are asked for ahead.
NEAR_BYTES = 4 << 20


class Stage(NamedTuple):
    """The arguments that `sum_rows` describes."""

    chunks: np.ndarray
    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    target_starts: np.ndarray
    targets: np.ndarray
    scales: np.ndarray
    own_weights: np.ndarray


class CpuProduct:
    """`left * (plan @ (right * x)) + own * x`, in one floating-point type."""

    def __init__(
        self,
        plan: Plan,
        dtype: np.dtype,
        left: np.ndarray | None,
        right: np.ndarray | None,
        own: np.ndarray | None,
    ) -> None:
        self.dtype, self.rows = dtype, 0
        posts = plan.collect.indices
        collect = self._appending(plan.collect)
        self.collect = (
            collect if right is None else collect._replace(weights=right[posts].astype(dtype))
        )
        self.steps = [self._appending(step) for step in plan.steps]
        self.finish = self._stage(plan.finish, plan.collect.indptr, posts)
        if left is not None:
            self.finish = self.finish._replace(scales=left[posts].astype(dtype))
        if own is not None:
            self.finish = self.finish._replace(own_weights=own[posts].astype(dtype))

    def _appending(self, matrix: csr_array) -> Stage:
        starts = np.arange(matrix.shape[0] + 1)
        stage = self._stage(matrix, starts, self.rows + starts[:-1])
        self.rows += matrix.shape[0]
        return stage

    def _stage(self, matrix: csr_array, target_starts: np.ndarray, targets: np.ndarray) -> Stage:
        work = matrix.indptr + target_starts.astype(np.int64)
        entries = max(work[-1] // (CHUNKS_PER_THREAD * thread_count()), FEWEST_CHUNK_ENTRIES)
        chunks = np.searchsorted(work, np.arange(0, work[-1], entries))
        return Stage(
            np.append(chunks, matrix.shape[0]).astype(np.uint64),
            matrix.indptr.astype(np.uint64),
            matrix.indices.astype(np.uint32),
            matrix.data.astype(self.dtype),
            target_starts.astype(np.uint64),
            targets.astype(np.uint32),
            np.empty(0, self.dtype),
            np.empty(0, self.dtype),
        )

    def __call__(self, x: np.ndarray) -> tuple[np.ndarray, bool]:
        """The product with a matrix, and whether every sum on the way was finite."""
        out = empty(x.shape, self.dtype)
        past_cache = out.nbytes > CACHED_BYTES and out.strides[0] % ALIGNMENT == 0
        step, finite = PANEL_BYTES // self.dtype.itemsize, True
        for start in range(0, x.shape[1], step):
            panel = np.s_[:, start : start + step]
            finite &= self._panel(self._readable(x[panel]), out[panel], past_cache)
        return out, finite

    def _readable(self, x: np.ndarray) -> np.ndarray:
        adjacent = x.shape[1] == 1 or x.strides[1] == x.itemsize
        if adjacent and x.dtype == self.dtype and x.flags.aligned:
            return x
        copy = empty(x.shape, self.dtype)
        copy[:] = x
        return copy

    def _panel(self, x: np.ndarray, out: np.ndarray, past_cache: bool) -> bool:
        width = x.shape[1]
        lanes = max(1 << (width - 1).bit_length(), ALIGNMENT // x.itemsize) if width > 1 else 1
        loop, work = sum_rows(self.dtype, lanes), empty((self.rows, lanes), self.dtype)

        def run(stage: Stage, source: np.ndarray, target: np.ndarray, past_cache: bool) -> bool:
            moved = (len(stage.indices) + len(stage.targets)) * max(lanes * x.itemsize, ALIGNMENT)
            prefetch = source is x or work.nbytes > NEAR_BYTES
            arguments = (np.zeros(1, np.int64), *stage, source, x, target, prefetch, past_cache)
            return not any(run_together(moved // BYTES_PER_THREAD, loop, *arguments))

        # A post without links shows in this sum alone, and its own row is still added at the end.
        finite = run(self.collect, x, work, False)
        for stage in self.steps:
            run(stage, work, work, False)
        return run(self.finish, work, out, past_cache) and finite
