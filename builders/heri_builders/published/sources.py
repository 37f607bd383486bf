"""Published tables, read once, refused if unsound, and joined by photo ID."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from heri_spec.errors import AbsentError, HeriError, UnavailableError
from heri_spec.published.files import VALUES, FolderFiles, PublishedFiles
from heri_spec.published.positional import read_flags, read_splits
from heri_spec.published.tables import read_published_table
from heri_spec.table_data import TableData
from heri_validation.alignment import check_ids
from heri_validation.findings import Finding
from heri_validation.tables import check_table

# With any of these, what is loaded would be wrong. The rest are for validation to report.
UNLOADABLE = {
    "damaged-file", "missing-column", "wrong-type", "missing-value", "duplicate-id", "not-finite",
    "ids-differ", "text-flag-mismatch", "split-out-of-range", "split-overlap", "matrix-asymmetric",
}  # fmt: skip
# These break what labels and owner codes promise. A published city loads as it was published.
UNLOADABLE_IN_A_FOLDER = UNLOADABLE | {
    "out-of-range", "probability-sum", "unexpected-value", "unknown-category", "matrix-diagonal",
}  # fmt: skip
SHOWN_FINDINGS = 5


def refuse_unloadable(findings: Iterable[Finding], codes: set[str] = UNLOADABLE) -> None:
    if fatal := [str(found) for found in findings if found.code in codes]:
        lines = ["These files cannot be loaded as they are:", *fatal[:SHOWN_FINDINGS]]
        raise HeriError(
            "\n  ".join(lines) + "\nMend them; `heri validate` lists all that is wrong."
        )


def _together(errors: Sequence[UnavailableError], joint: str) -> UnavailableError:
    absent = all(isinstance(error, AbsentError) for error in errors)
    return (AbsentError if absent else UnavailableError)(joint.join(map(str, errors)))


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
        raise _together(errors, "\nOr: ")

    def require(self, tables: Iterable[str]) -> None:
        """Name every one of these tables that cannot be had, before a large one is read."""
        errors = []
        for table in tables:
            try:
                self.first_at_hand(table)
            except UnavailableError as error:
                errors.append(error)
        if errors:
            raise _together(errors, "\nAnd: ")

    def refuse(self, findings: Iterable[Finding]) -> None:
        in_folder = isinstance(self.files, FolderFiles)
        refuse_unloadable(findings, UNLOADABLE_IN_A_FOLDER if in_folder else UNLOADABLE)

    def table(self, name: str, file: str | None = None, only: Sequence[str] = ()) -> TableData:
        """With `only`, a fault in another column does not matter."""
        file = file or self.first_at_hand(name)
        data, defects = read_published_table(self.files.spec, name, self.path(file), only)
        refuse = refuse_unloadable if data.table.feature_names else self.refuse
        refuse(check_table(file, data, defects))
        return data

    def ids(self, name: str, file: str | None = None) -> TableData:
        return self.table(name, file, only=[str(self.files.spec.table(name).id)])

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
                labels = self.ids(VALUES, archive)
            except UnavailableError:
                # Only a download can fail here, and a pinned CSV is in the arrays' order.
                return np.arange(len(ids))
            refuse_unloadable(check_ids(archive, labels, ids, csv))
            return labels.ids.get_indexer(ids)
        self._refuse_resorted(csv)
        return np.arange(len(ids))

    def _refuse_resorted(self, csv: str) -> None:
        """Without VAL_LAB, the text flags or the splits show whether the CSV has been sorted."""
        spec = self.files.spec
        flags, splits = spec.array("flags").file, spec.array("splits").file
        values = self.table(VALUES, csv, only=["text_bool", "labelled"])
        if flags in self.files.names:
            witness = flags
            fits = np.array_equal(read_flags(self.path(flags)), values.is_true("text_bool"))
        elif splits in self.files.names:
            witness, dealt = (
                splits,
                np.concatenate([*read_splits(spec, self.path(splits)).values()]),
            )
            fits = bool(np.isin(np.flatnonzero(values.is_true("labelled")), dealt).all())
        else:
            return
        if not fits:
            raise HeriError(
                f"{witness} does not fit {csv}, which must be in the arrays' row order. Use it "
                f"as it was before sorting, or put {self.files.table_files(VALUES)[-1]} beside it."
            )
