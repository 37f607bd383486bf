"""Importing a command's libraries quickly."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """Keep the garbage collector off what the block imports, which lasts as long as the process.

    It would walk those objects again and again, for a tenth of a small validation's time. Do no
    work in the block: nothing made there is ever collected.
    """
    modules = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        gc.enable()
