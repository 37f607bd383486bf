"""Aligned arrays whose memory is used again once nothing refers to them.

A large new array costs a page fault and a wipe for every page, which takes as long as the product
that fills it.
"""

import math
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

ALIGNMENT = 64
# The allocator reuses smaller blocks by itself; larger ones are too much to hold on to.
REUSED_SIZES = range(1 << 20, 128 << 20)

_spare: deque[np.ndarray] = deque(maxlen=4)


def empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size not in REUSED_SIZES:
        return _aligned(size).view(dtype).reshape(shape)
    block = _spare_block(size)
    # Behind a memoryview, `lease` is the base of every view, and so outlives them all.
    lease = np.frombuffer(block.data, dtype)
    weakref.finalize(lease, _spare.append, block).atexit = False
    return lease.reshape(shape)


def _spare_block(size: int) -> np.ndarray:
    with suppress(IndexError):  # Another thread took the last one.
        for _ in range(len(_spare)):
            block = _spare.pop()
            if len(block) == size:
                return block
            _spare.appendleft(block)
    return _aligned(size)


def _aligned(size: int) -> np.ndarray:
    block = np.empty(size + ALIGNMENT, np.uint8)
    start = -block.ctypes.data % ALIGNMENT
    return block[start : start + size]
