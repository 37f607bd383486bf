"""Other ways to deal the labelled posts into splits of about the published sizes."""

from collections.abc import Mapping

import numpy as np

Splits = Mapping[str, np.ndarray]


def owner_disjoint(published: Splits, owners: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """All of an owner's labelled posts go to one split."""
    rows = np.sort(np.concatenate(list(published.values())))
    _, owner_of_row, sizes = np.unique(owners[rows], return_inverse=True, return_counts=True)
    room = [len(split) for split in published.values()]
    split_of_owner = np.empty(len(sizes), int)
    # Large owners first, so that small ones can even out the sizes; the seed shuffles near equals.
    noisy_sizes = sizes * np.random.RandomState(seed).uniform(0.5, 1.5, len(sizes))
    for owner in np.argsort(-noisy_sizes, kind="stable"):
        split = split_of_owner[owner] = room.index(max(room))
        room[split] -= sizes[owner]
    return {name: rows[split_of_owner[owner_of_row] == i] for i, name in enumerate(published)}


def by_time(published: Splits, taken: np.ndarray) -> dict[str, np.ndarray]:
    """Train is the oldest and test the newest. Posts of one moment stay together."""
    rows = np.concatenate(list(published.values()))
    rows = rows[np.lexsort((rows, taken[rows]))]
    ends = np.cumsum([len(split) for split in published.values()])[:-1]
    cuts = [
        np.searchsorted(taken[rows], taken[rows[end - 1]], "right") if end else 0 for end in ends
    ]
    return dict(zip(published, map(np.sort, np.split(rows, cuts)), strict=True))
