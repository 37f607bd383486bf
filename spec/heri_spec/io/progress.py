"""Progress bars, on stderr so that results can be piped."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm


def progress(items: Iterable[Any] | None = None, *, label: str, **options: Any) -> "tqdm":
    """A bar that stays hidden for quick jobs. `options` go to tqdm."""
    from tqdm import tqdm

    return tqdm(items, desc=label, delay=0.5, mininterval=0.5, **options)
