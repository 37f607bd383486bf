"""What every model predicts, and the file that it is written to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

ID_COLUMN = "ID"
SPLIT_COLUMN = "split"


def column_name(head: str, label: str) -> str:
    return f"{head}:{label}"


def as_cell(name: str) -> str:
    """IDs can be users' file names, which a spreadsheet must not run as formulas."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


@dataclass(frozen=True)
class Predictions:
    """For each head, an array with a row for each ID and a column for each of its classes.

    `trained_ids` are the rows whose labels the model has seen, where it knows them.
    """

    ids: Sequence[str]
    heads: Mapping[str, np.ndarray]
    classes: Mapping[str, Sequence[str]]
    trained_ids: Collection[str] = ()

    def __getitem__(self, head: str) -> np.ndarray:
        return self.heads[head]

    def to_frame(self) -> "pd.DataFrame":
        """One table: `ID`, then a `<head>:<class>` column for each class."""
        import pandas as pd

        columns = {
            column_name(head, label): column
            for head, array in self.heads.items()
            for label, column in zip(self.classes[head], array.T, strict=True)
        }
        return pd.DataFrame({ID_COLUMN: list(self.ids), **columns})

    def write(self, path: Path, split_of: Mapping[str, str] | None = None) -> None:
        """Write tab-separated text. `split_of` says in which split a model met each ID."""
        table = self.to_frame()
        if split_of := split_of or dict.fromkeys(self.trained_ids, "train"):
            table.insert(1, SPLIT_COLUMN, table[ID_COLUMN].map(split_of))
        table[ID_COLUMN] = table[ID_COLUMN].map(as_cell)
        table.to_csv(path, sep="\t", index=False, lineterminator="\n")
