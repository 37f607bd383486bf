"""Runs a table through its pandera schema, and locates what fails."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaError, SchemaErrorReason, SchemaErrors

from heri_spec.reference import field_label
from heri_spec.table_data import TableData
from heri_validation.cell_rules import EMPTY
from heri_validation.findings import Finding, finding
from heri_validation.schemas import broken_rules, schema_of

if TYPE_CHECKING:
    from heri_spec.published.tables import Defect

_COLUMN_FAULTS = {
    SchemaErrorReason.SERIES_CONTAINS_NULLS: ("missing-value", EMPTY),
    SchemaErrorReason.SERIES_CONTAINS_DUPLICATES: ("duplicate-id", "The ID stands twice."),
    SchemaErrorReason.DATAFRAME_CHECK: ("unknown-category", "The name is not in the spec's list."),
}


def row_ids(data: TableData) -> pd.Index | None:
    return data.ids if data.table.id and data.table.id in data else None


def check_table(file: str, data: TableData, defects: Sequence["Defect"] = ()) -> list[Finding]:
    """`defects` are what reading the file already found."""
    ids = row_ids(data)
    found = [
        finding(defect.code, file, defect.message, column=defect.column, ids=ids, rows=defect.rows)
        for defect in defects
    ]
    if data.table.id and not len(data):
        return [*found, finding("damaged-file", file, "The table has no rows.")]
    frame = data.frame()
    try:
        # Settings that a user made for their own schemas must not let a bad table pass.
        with config_context(
            validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA
        ):
            schema_of(data.table).validate(frame, lazy=True, inplace=True)
    except SchemaErrors as errors:
        unreadable = {defect.column: defect.rows for defect in defects}
        for error in errors.schema_errors:
            for code, message, column, rows in _faults(error, data, frame):
                if code == "missing-value":
                    # An unreadable cell is empty by now, and has been reported.
                    rows = np.setdiff1d(rows, unreadable.get(column, []))
                if len(rows):
                    found.append(finding(code, file, message, column=column, ids=ids, rows=rows))
    return found


def _faults(
    error: SchemaError, data: TableData, frame: pd.DataFrame
) -> Iterator[tuple[str, str, str, np.ndarray]]:
    """Code, message, column and rows. Reading the table reports missing columns and wrong types."""
    if error.reason_code not in _COLUMN_FAULTS:
        return
    if (column := error.column_name) is not None:
        code, message = _COLUMN_FAULTS[error.reason_code]
        rows = error.failure_cases["index"].to_numpy(int)
        if code == "duplicate-id":
            rows = rows[frame[column].notna().to_numpy()[rows]]
        yield code, message, column, rows
        return
    field = data.table.fields[int(error.check.name)]
    if not all(name in data for name in filter(None, (field.name, field.only_if))):
        return
    for rule, faults in broken_rules(field, frame):
        bad_columns = np.flatnonzero(faults.any(axis=0) if faults.ndim == 2 else False)
        column = field.names[bad_columns[0]] if len(bad_columns) == 1 else field_label(field)
        yield (
            rule.code,
            rule.message,
            column,
            np.flatnonzero(faults.reshape(len(frame), -1).any(axis=1)),
        )
