"""What validation has gathered of a city, whether from a release or from published files."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from heri_spec.published.matrices import Factors
from heri_spec.release import Header
from heri_spec.table_data import TableData


@dataclass
class Contents:
    """Each entry has the file that it came from. Tables hold no feature blocks.

    `ids` is the order that splits, flags and matrices refer to.
    """

    header: Header
    ids: pd.Index | None = None
    ids_file: str = ""
    tables: dict[str, tuple[str, TableData]] = field(default_factory=dict)
    splits: tuple[str, dict[str, np.ndarray]] | None = None
    factors: dict[str, tuple[str, Factors]] = field(default_factory=dict)

    def aligned(self, table: str, *fields: str) -> TableData | None:
        """A table in the order of `ids`, if it has these fields and each of the posts once."""
        if self.ids is None or table not in self.tables:
            return None
        data = self.tables[table][1]
        if not all(name in data for name in (str(data.table.id), *fields)):
            return None
        if data.ids.equals(self.ids):
            return data
        if not data.ids.is_unique or ((rows := data.ids.get_indexer(self.ids)) < 0).any():
            return None
        return data.take(rows)
