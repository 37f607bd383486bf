"""Published tables, read once, refused if unsound, and joined by photo ID."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from heri_spec.errors import AbsentError, HeriError, UnavailableError
from heri_spec.published.files import VALUES, PublishedFiles
from heri_spec.published.positional import read_flags
from heri_spec.published.tables import read_published_table
from heri_spec.table_data import TableData
from heri_validation.alignment import check_ids
from heri_validation.findings import Finding, finding
from heri_validation.tables import check_table

# With any of these, what is loaded would be wrong. The rest are for validation to report.
UNLOADABLE = {
    "missing-column", "wrong-type", "missing-value", "duplicate-id", "not-finite", "ids-differ",
    "text-flag-mismatch", "split-out-of-range", "split-overlap", "matrix-asymmetric",
}  # fmt: skip
SHOWN_FINDINGS = 5


def refuse_unloadable(findings: Iterable[Finding]) -> None:
    if fatal := [str(found) for found in findings if found.code in UNLOADABLE]:
        lines = ["These files cannot be loaded as they are:", *fatal[:SHOWN_FINDINGS]]
        raise HeriError(
            "\n  ".join(lines) + "\nMend them; `heri validate` lists all that is wrong."
        )


class Sources:
    """The files that one conversion reads."""

    def __init__(self, files: PublishedFiles) -> None:
        self.files = files
        self.used: dict[str, Path] = {}

    def path(self, file: str) -> Path:
        self.used[file] = self.files.path(file)
        return self.used[file]

    def first_at_hand(self, table: str) -> str:
        """The first of the table's files that can be had. They hold the same table."""
        candidates = self.files.table_files(table)
        errors = []
        for file in candidates:
            if file in self.files.names:
                try:
                    self.files.path(file)
                except UnavailableError as error:
                    errors.append(error)
                else:
                    return file
        if not errors:
            raise self.files.absence(" or ".join(candidates))
        absent = all(isinstance(error, AbsentError) for error in errors)
        raise (AbsentError if absent else UnavailableError)("\nOr: ".join(map(str, errors)))

    def table(self, name: str, file: str | None = None) -> TableData:
        file = file or self.first_at_hand(name)
        data, defects = read_published_table(self.files.spec, name, self.path(file))
        refuse_unloadable(check_table(file, data, defects))
        if data.table.id and not len(data):
            raise HeriError(f"{file} has no rows. Get a whole copy of it.")
        return data

    def joined(self, name: str, ids: pd.Index) -> TableData:
        """A table's rows for these posts, in their order."""
        file = self.first_at_hand(name)
        data = self.table(name, file)
        refuse_unloadable(check_ids(file, data, ids, self.files.id_tables()[0]))
        return data.take(data.ids.get_indexer(ids))

    def array_rows(self, ids: pd.Index) -> np.ndarray:
        """For each post, its row in the published arrays. Those follow VAL_LAB, not the CSV."""
        csv, archive = self.files.table_files(VALUES)
        if archive in self.files.names:
            try:
                labels = self.table(VALUES, archive)
            except UnavailableError:
                # Only a download can fail here, and a pinned CSV is in the arrays' order.
                return np.arange(len(ids))
            refuse_unloadable(check_ids(archive, labels, ids, csv))
            return labels.ids.get_indexer(ids)
        if csv not in self.files.names:
            raise self.files.absence(f"{csv} or {archive}, for the row order of the arrays,")
        self._refuse_resorted(csv)
        return np.arange(len(ids))

    def _refuse_resorted(self, csv: str) -> None:
        """The text flags show whether the CSV has been sorted since the arrays were made."""
        file = self.files.spec.array("flags").file
        if file in self.files.names and not np.array_equal(
            read_flags(self.path(file)), self.table(VALUES, csv).is_true("text_bool")
        ):
            message = f"It disagrees with {csv}, which must be in the arrays' row order."
            refuse_unloadable([finding("text-flag-mismatch", file, message)])
