"""Changed feature values and the drift of their means, a batch of rows at a time."""

from collections.abc import Iterator

import numpy as np

from heri_datasets.dataset import Dataset
from heri_datasets.diff.cells import ROUNDING, Tally
from heri_datasets.diff.pairing import Pair
from heri_datasets.diff.result import Change
from heri_spec.release.tables import feature_columns, read_features
from heri_spec.table_data import TableData

BATCH_ROWS = 512


class Features:
    """One table's columns of a dataset's feature matrix."""

    def __init__(self, dataset: Dataset, others: TableData) -> None:
        self.table = others.table
        self._spec, self._part = dataset.spec, dataset.part_holding(self.table.name)
        flags = {field.only_if for field in self.table.fields if field.feature}
        # The zeros of posts without text would pass for a drift of the text features.
        self.filled = np.ones(len(others), bool)
        for flag in filter(None, flags):
            self.filled &= others.is_true(flag)

    def read(self, rows: np.ndarray) -> np.ndarray:
        # Mapped anew for each batch, so that pages which have been read leave the process.
        return np.asarray(read_features(self._spec, self._part, self.table.name))[rows]

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's mean and variance."""
        rows = np.flatnonzero(self.filled)
        # Sums about a value near the mean keep their digits in single precision.
        centre = self.read(rows[:BATCH_ROWS]).mean(axis=0)
        sums, squares = np.zeros((2, len(centre)))
        for batch in _batches(len(rows)):
            values = self.read(rows[batch])
            values -= centre
            sums += values.sum(axis=0)
            squares += np.einsum("ij,ij->j", values, values)
        offset = sums / len(rows)
        return centre + offset, np.maximum(squares / len(rows) - offset**2, 0)


def feature_changes(pair: Pair, old: Features, new: Features) -> Iterator[Change]:
    table = old.table
    tallies = {field.name: Tally(pair) for field in table.fields if field.feature}
    for batch in _batches(len(pair)):
        was = feature_columns(table, old.read(pair.old_rows[batch]))
        now = feature_columns(table, new.read(pair.new_rows[batch]))
        for name, tally in tallies.items():
            tally.add(was[name], now[name], batch)
    same_posts = len(pair) == len(pair.old) == len(pair.new)
    for name, tally in tallies.items():
        yield from tally.changes(f"{table.name}.{name}", "major")
    changed = not same_posts or any(tally.changed.any() for tally in tallies.values())
    if changed and old.filled.any() and new.filled.any():
        yield from _drift(old, new)


def _drift(old: Features, new: Features) -> Iterator[Change]:
    with np.errstate(invalid="ignore", over="ignore"):
        (old_mean, old_variance), (new_mean, new_variance) = old.moments(), new.moments()
        spread = np.sqrt((old_variance + new_variance) / 2)
        shifts = np.nan_to_num(np.abs(new_mean - old_mean) / np.maximum(spread, ROUNDING), posinf=0)
    by_field = feature_columns(old.table, shifts[None])
    for field in old.table.fields:
        if field.feature and (own := by_field[field.name].ravel()).any():
            most = field.names[own.argmax()]
            message = f"The mean of {most} moved by {own.max():.2g} standard deviations"
            if len(own) > 1:
                message += f", the most of {len(own)} columns, which average {own.mean():.2g}"
            figures = {"mean": float(own.mean()), "largest": float(own.max()), "column": most}
            subject = f"{old.table.name}.{field.name}"
            yield Change("feature-drift", subject, "none", f"{message}.", figures)


def _batches(rows: int) -> Iterator[slice]:
    return (slice(start, start + BATCH_ROWS) for start in range(0, rows, BATCH_ROWS))
