"""A faster model must still give the features that its peer gives."""

import numpy as np

MIN_COSINE = 0.999


def least_cosine(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Over the rows. The benchmark stops if it is too low."""
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    cosine = float(((ours * theirs).sum(axis=1) / lengths).min())
    if not cosine >= MIN_COSINE:
        raise SystemExit(f"The features differ: cosine {cosine} < {MIN_COSINE}")
    return cosine
