"""Reads the formats whose cells have types: Parquet and JSON Lines."""

from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic_core import from_json, to_json

from heri_spec.errors import DamagedFileError
from heri_spec.reading.limits import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, check_limit
from heri_spec.reading.text import damaged, lines


def read_parquet(path: Path) -> pa.Table:
    import pyarrow.parquet  # Slow to import, and most tables are text.

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            about = file.metadata
            unpacked = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
            check_limit(path, about.num_columns, MAX_COLUMNS, "columns")
            check_limit(path, about.num_rows * about.num_columns, MAX_CELLS, "cells")
            check_limit(path, unpacked, MAX_BYTES, "bytes when unpacked")
            table = file.read()
        table.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise DamagedFileError(
            f"{path} is not a whole Parquet file ({error}). Save or download it again.", path.name
        ) from None
    return table.replace_schema_metadata()


def read_json(path: Path) -> pa.Table:
    """JSON Lines, or one array of objects."""
    # Arrow's JSON reader refuses a column of numbers and strings, moves times to UTC, and
    # passes long IDs through floats.
    with path.open("rb") as file:
        is_array = file.read(64).removeprefix(BOM_UTF8).lstrip().startswith(b"[")
    rows = _json_array(path) if is_array else _json_lines(path)
    if not rows:
        raise DamagedFileError(f"{path} is empty. Save or download it again.", path.name)
    names = dict.fromkeys(name for row in rows for name in row)
    check_limit(path, len(names), MAX_COLUMNS, "columns")
    check_limit(path, len(names) * len(rows), MAX_CELLS, "cells")
    return pa.table({name: _column([row.get(name) for row in rows]) for name in names})


def _json_array(path: Path) -> list[dict[str, Any]]:
    try:
        rows = from_json(path.read_bytes().removeprefix(BOM_UTF8))
        if not all(isinstance(row, dict) for row in rows):
            raise ValueError("a row is not an object")
    except ValueError as error:
        raise DamagedFileError(
            f"{path} is not an array of {{...}} rows: {error}. Mend it or save it again.", path.name
        ) from None
    return rows


def _json_lines(path: Path) -> list[dict[str, Any]]:
    return [
        _json_object(path, number, line.removeprefix("\ufeff").rstrip())
        for number, line in enumerate(lines(path), 1)
        if line.strip("\ufeff \t\r\n")
    ]


def _json_object(path: Path, number: int, line: str) -> dict[str, Any]:
    fix = "JSON Lines has one whole {...} on each line; mend this one or save the file again."
    try:
        row = from_json(line)
    except ValueError as error:
        raise damaged(path, number, f"{str(error).replace('line 1 ', '')}. {fix}") from None
    if not isinstance(row, dict):
        raise damaged(path, number, f"this is not an object. {fix}")
    return row


def _column(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return pa.array(
            [v if v is None or isinstance(v, str) else to_json(v).decode() for v in values]
        )
