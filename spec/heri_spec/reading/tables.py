"""Opens a table of any supported format."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from heri_spec.errors import HeriError
from heri_spec.reading.delimited import read_delimited
from heri_spec.reading.limits import MAX_BYTES, check_limit
from heri_spec.reading.names import UNNAMED, ExpectedNames
from heri_spec.reading.numbers import floats
from heri_spec.reading.typed import read_json, read_parquet

_TOTAL_LABELS = ("total", "totals", "grand total", "sum")
_TYPED_READERS = {
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".json": read_json,
}


def read_table(
    path: str | os.PathLike[str],
    expected: Iterable[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> pa.Table:
    """Read delimited text as strings (an empty cell is null), or Parquet or JSON Lines as typed.

    A header that matches an `expected` name or one of `aliases` ({other spelling: name}), apart
    from case, spaces and punctuation, gets the expected spelling. Other columns are kept, and
    missing ones are no error. A column without a name is "Unnamed: <position from 0>". Of two
    with the same name the last keeps it, and the first is "<name> (column <position from 1>)".
    """
    path, names = Path(path), ExpectedNames(expected, aliases or {})
    try:
        check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
        if not path.is_file():
            raise HeriError(f"{path} is not a file. Give the path of a saved table.")
        if reader := _TYPED_READERS.get(path.suffix.lower()):
            table = reader(path)
            table = table.rename_columns(names.rename(path, table.column_names))
        else:
            table = read_delimited(path, names)
    except OSError as error:
        raise HeriError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None
    return _without_total(_without_blanks(table))


def require_columns(table: pa.Table, names: Iterable[str], file: str | os.PathLike[str]) -> None:
    present = set(table.column_names)
    if missing := [name for name in names if name not in present]:
        raise HeriError(
            f"{file} has no column {_a_few(missing)}. Its columns are "
            f"{_a_few(table.column_names)}. Add or rename what is missing."
        )


def _a_few(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more


def _without_blanks(table: pa.Table) -> pa.Table:
    """Drop the rows and the nameless columns that a spreadsheet fills with bare separators."""
    nameless = [name for name in table.column_names if name.startswith(UNNAMED)]
    if len(table):
        table = table.drop_columns([n for n in nameless if table[n].null_count == len(table)])
    if not table.num_columns or any(column.null_count == 0 for column in table.itercolumns()):
        return table
    filled = pc.is_valid(table.column(0))
    for column in table.columns[1:]:
        filled = pc.or_(filled, pc.is_valid(column))
    return table.filter(filled)


def _without_total(table: pa.Table) -> pa.Table:
    """Drop a last row that is labelled as a total, if a column's sum bears it out."""
    if len(table) < 3 or str(table.column(0)[-1]).strip().lower() not in _TOTAL_LABELS:
        return table
    for column in table.columns[1:]:
        if column.type == pa.string():
            numbers = floats(column.combine_chunks()).values
            total, rest = numbers[-1].as_py(), pc.sum(numbers[:-1]).as_py()
            if total and rest and math.isclose(total, rest, rel_tol=1e-3):
                return table.slice(0, len(table) - 1)
    return table
