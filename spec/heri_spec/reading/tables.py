"""Opens a table of any supported format."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from heri_spec.errors import HeriError
from heri_spec.reading.delimited import read_delimited
from heri_spec.reading.limits import MAX_BYTES, check_limit
from heri_spec.reading.names import UNNAMED, ExpectedNames
from heri_spec.reading.typed import read_json_lines, read_parquet

_TYPED_READERS = {
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json_lines,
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
    return _without_blanks(table)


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
