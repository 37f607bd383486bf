"""Runs a compiled loop on several threads.

These are plain Python threads. Numba's own threading layers abort after a fork or on calls from
two threads at once, and would load a second OpenMP beside torch's.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

# The loops wait for memory, which more threads than this do not make faster.
MOST_THREADS = 16


@cache
def thread_count() -> int:
    import numba

    limit = os.environ.get("OMP_NUM_THREADS", "")
    cores = min(numba.config.NUMBA_NUM_THREADS, MOST_THREADS)  # type: ignore[attr-defined]
    return max(1, min(cores, int(limit))) if limit.isdecimal() else cores


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_count() - 1, "heri-graph")


def run_together(threads: int, loop: Callable[..., T], *args: Any) -> list[T]:
    """Call a loop that shares out its own work, here and on helpers that start in time."""
    helpers = []
    for _ in range(min(threads, thread_count()) - 1):
        with suppress(RuntimeError):  # Python is shutting down, and starts no more threads.
            helpers.append(_pool(os.getpid()).submit(loop, *args))
    results = [loop(*args)]
    return results + [helper.result() for helper in helpers if not helper.cancel()]
