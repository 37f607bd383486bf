"""One set of soft labels, as arrays."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, repr=False, eq=False)
class Labels:
    """Every post has a row. Where a post has no text, its value labels are all 0.

    Attributes:
        probs: float32, one column for each class: the mean of two models.
        labelled: Where the models are sure enough, and agree enough, to count as a label.
        classes: The names of the columns of `probs`.
        confidence: `conf_3` for values and `conf` for attributes.
        agreement: `same_3` for values and `category_same` for attributes.
    """

    probs: np.ndarray
    labelled: np.ndarray
    classes: tuple[str, ...]
    confidence: np.ndarray
    agreement: np.ndarray

    @property
    def top_class(self) -> np.ndarray:
        """The number of the likeliest class, or -1 where the post is not labelled."""
        return np.where(self.labelled, self.probs.argmax(axis=1), -1)

    def __repr__(self) -> str:
        labelled = f"{self.labelled.sum():,} of {len(self.labelled):,} posts labelled"
        return f"Labels({len(self.classes)} classes, {labelled})"
