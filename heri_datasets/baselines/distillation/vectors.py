"""A user's own feature vectors, with a few clean labels and many noisy ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from heri_datasets.evaluation import checks
from heri_datasets.evaluation.metrics import BACKGROUND
from heri_spec import HeriError

SPLITS = ("clean", "full", "dev", "test")


class LabelledVectors:
    """What the `distillation` model takes besides `yfcc100m_entity` and a city.

    Args:
        x: A row of features for each item.
        labels: Each item's class number, or -1 for none of the classes.
        classes: The names of the classes.
        splits: Row numbers of "clean", "full" (the noisy ones), "dev" and, optionally, "test".
    """

    def __init__(
        self, x: Any, labels: Any, classes: Sequence[str], splits: Mapping[str, Any]
    ) -> None:
        self.x, self.classes = as_vectors(x), tuple(classes)
        self.ids = [str(row) for row in range(len(self.x))]
        self.labels = _whole_numbers(labels, "labels", BACKGROUND, len(self.classes))
        if len(self.labels) != len(self.x):
            raise HeriError(f"Got {len(self.labels):,} labels for {len(self.x):,} rows of x.")
        if unknown := splits.keys() - SPLITS:
            raise HeriError(f"Unknown split {min(unknown)!r}. Use: {', '.join(SPLITS)}.")
        self.splits = {
            name: _whole_numbers(rows, f"The rows of {name}", 0, len(self.x))
            for name, rows in splits.items()
        }


def as_vectors(x: Any) -> np.ndarray:
    vectors = checks.numbers(x, "x").astype(np.float32)
    if vectors.ndim != 2:
        raise HeriError(f"x has shape {vectors.shape}, but must have a row of features per item.")
    return vectors


def _whole_numbers(given: Any, name: str, lowest: int, end: int) -> np.ndarray:
    numbers = np.asarray(given)
    if numbers.ndim != 1 or numbers.dtype.kind not in "iu" or not len(numbers):
        raise HeriError(f"{name} must be a list of whole numbers, and not an empty one.")
    if numbers.min() < lowest or numbers.max() >= end:
        raise HeriError(
            f"{name} must be from {lowest} to {end - 1}, but range from {numbers.min()} to "
            f"{numbers.max()}."
        )
    return numbers.astype(np.int64)
