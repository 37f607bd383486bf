"""`functools.cached_property`, without the lock that Python 3.11 shares among all instances.

With it, one city's download would stall other threads' graphs, and a fork could inherit it held.
"""

import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or sys.version_info >= (3, 12):
    lazy = cached_property
else:

    class lazy(cached_property):
        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))
