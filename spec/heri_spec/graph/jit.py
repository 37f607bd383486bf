"""Compiles loops with Numba, and keeps the machine code on disk where that is possible."""

from collections.abc import Callable
from typing import Any

import numba

# For the small parts of a loop. A call would count a reference to each of its arrays.
inlined = numba.njit(inline="always")


def compiled(function: Callable[..., Any], signature: Any = None) -> Any:
    try:
        return numba.njit(signature, nogil=True, cache=True)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return numba.njit(signature, nogil=True)(function)
