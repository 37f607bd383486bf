"""What every dataset offers, whichever spec it follows."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from heri_spec.errors import DamagedFileError, HeriError, UnavailableError
from heri_spec.release import Header, Part, Store
from heri_spec.release.tables import read_ids, read_splits, read_table_data
from heri_spec.schema import FeatureSpace, Spec

if TYPE_CHECKING:
    import datasets
    import pandas as pd

    from heri_spec.release.writer import PartWriter
    from heri_spec.table_data import TableData
    from heri_validation import Report


def read_only(values: np.ndarray) -> np.ndarray:
    """Arrays are shared between views, so none may be changed in place."""
    values.flags.writeable = False
    return values


class UnknownSplitError(UnavailableError, KeyError):
    __str__ = UnavailableError.__str__


class _Splits(dict[str, np.ndarray]):
    def __init__(self, rows: Mapping[str, np.ndarray], explain: Callable[[str], str]) -> None:
        super().__init__(rows)
        self._explain = explain

    def __missing__(self, name: str) -> np.ndarray:
        raise UnknownSplitError(self._explain(name))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Dataset(ABC):
    """Rows in one order, with their splits, tables and views. Parts load on first use."""

    def __init__(self, store: Store) -> None:
        self.store, self.header = store, store.header
        self._left_out: frozenset[str] = frozenset()

    @cached_property
    def spec(self) -> Spec:
        return self.header.spec

    @property
    def name(self) -> str:
        return self.header.name

    @property
    def version(self) -> str:
        return self.header.version

    @property
    def synthetic(self) -> bool:
        return self.header.synthetic

    @property
    def feature_space(self) -> FeatureSpace | None:
        return self.header.feature_space

    @property
    def citation(self) -> str:
        return self.spec.citation.bibtex

    @property
    def licence(self) -> str:
        licence = self.spec.licence
        return f"{licence.id}: {licence.terms} {licence.url}".strip()

    @property
    def licence_files(self) -> list[Path]:
        """The files that must travel with any copy of the dataset."""
        file = self.spec.licence.file
        return [self.part("licence").open(file)] if file and "licence" in self.parts else []

    def __len__(self) -> int:
        return self.part("ids").rows

    @cached_property
    def ids(self) -> np.ndarray:
        return read_only(read_ids(self.part("ids")))

    @cached_property
    def splits(self) -> Mapping[str, np.ndarray]:
        """The row numbers of each split."""
        rows = {name: read_only(rows) for name, rows in self._splits().items()}
        return _Splits(rows, self._absent_split)

    def _absent_split(self, name: str) -> str:
        return f"There is no split {name!r}. Choose one of: {', '.join(self.splits)}."

    def _splits(self) -> dict[str, np.ndarray]:
        part = self.part("splits")
        splits = read_splits(part)
        if any(
            len(rows) and not 0 <= rows.min() <= rows.max() < part.rows for rows in splits.values()
        ):
            raise DamagedFileError(f"{part.folder} names rows that do not exist. Build it again.")
        return splits

    @cached_property
    def parts(self) -> tuple[str, ...]:
        """The parts that the dataset has. Views hold all of them."""
        offered = [n for n in self.spec.parts if n not in self._left_out and self.store.offers(n)]
        return tuple(n for n in offered if self.spec.parts[n].stands_in_for not in offered)

    def has_table(self, name: str) -> bool:
        return any(part in self.parts for part in self.spec.parts_holding(name))

    def part(self, name: str) -> Part:
        if name in self._left_out:
            raise UnavailableError(f"The part {name!r} has been left out. Load the dataset again.")
        return self.store.part(name)

    def without(self, *parts: str) -> Self:
        """The same dataset without some parts, so that views and exports do not fetch them."""
        optional = [
            name
            for name, part in self.spec.parts.items()
            if name not in ("ids", "licence") and not part.stands_in_for
        ]
        if unknown := set(parts) - set(optional):
            raise HeriError(
                f"No part {min(unknown)!r} can be left out. Choose from: {', '.join(optional)}."
            )
        stand_ins = [name for name, part in self.spec.parts.items() if part.stands_in_for in parts]
        return self._copy(self.header, self._left_out | {*parts, *stand_ins})

    def available(self) -> Self:
        """The same dataset without the parts that cannot be had now. It fetches the others."""
        self.part("ids")
        dataset = self
        while lacking := dataset.unavailable_parts():
            dataset = self._copy(self.header, dataset._left_out.union(lacking))
        return dataset

    def unavailable_parts(self) -> dict[str, UnavailableError]:
        lacking = {}
        for name in self.parts:
            try:
                self.part(name)
            except UnavailableError as error:
                lacking[name] = error
        return lacking

    def table(self, name: str) -> "pd.DataFrame":
        """A copy of a table, with its published columns, in the dataset's row order."""
        return self.table_data(name.removesuffix(".csv")).frame().copy()

    def table_data(self, name: str, rows: slice = slice(None)) -> "TableData":
        return read_table_data(self.spec, self.part_holding(name), name, rows)

    def part_holding(self, table: str) -> Part:
        holders = self.spec.parts_holding(table)
        if not holders:
            tables = ", ".join(table.name for table in self.spec.stored_tables)
            raise HeriError(f"{self.spec.name} has no table {table!r}. Choose one of: {tables}.")
        if self._left_out.isdisjoint(holders):
            return self.store.part_holding(table)
        return self.part(min(holders, key=lambda name: name in self._left_out))

    @abstractmethod
    def columns(self) -> dict[str, np.ndarray]:
        """Each array with one entry a row, by the name that it has in every view."""

    @property
    @abstractmethod
    def class_names(self) -> Mapping[str, tuple[str, ...]]:
        """For each column of class numbers, the classes. The number -1 is no class."""

    def to_numpy(self) -> dict[str, np.ndarray]:
        """Every column, and each split's row numbers."""
        splits = self.splits if "splits" in self.parts else {}
        return self.columns() | {f"{name}_idx": rows for name, rows in splits.items()}

    def to_hf(self) -> "datasets.DatasetDict":
        """One Hugging Face dataset for each split, and `unlabelled` for the rows in none."""
        from heri_datasets.views.hf import to_hf

        return to_hf(self)

    def validate(self, complete: bool = False) -> "Report":
        """Check the stored parts and the files that they came from, fetching what is needed."""
        from heri_datasets.stores.checking import check_store
        from heri_validation import Report

        return Report.of(check_store(self.store), complete)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write the dataset as a release: one finished snapshot of all its parts."""
        from heri_spec.release.writer import release_parts, staged_release

        with (
            staged_release(folder, overwrite) as staged,
            release_parts(staged, self.header, len(self)) as part,
        ):
            for name in self.parts:
                self._save_part(name, part(name))

    def varied_counts(self) -> dict[str, int]:
        """The counts that differ from the stored ones, after a change of thresholds or splits."""
        return {}

    def _save_part(self, name: str, writer: "PartWriter") -> None:
        writer.copy(self.part(name))

    def _copy(self, header: Header, left_out: frozenset[str]) -> Self:
        other = copy.copy(self)
        other.header, other._left_out = header, left_out
        return other

    def __getstate__(self) -> dict[str, Any]:
        """Without what has been loaded: a worker process maps the files itself."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    def __repr__(self) -> str:
        from heri_datasets.views.summary import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from heri_datasets.views.summary import as_html

        return as_html(self)
