"""Turns a column of any type into IDs, text, numbers, truth values or times."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate
from typing import Literal, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from heri_spec.errors import HeriError
from heri_spec.reading.dates import TIMESTAMP, Clock, DateOrder, datetimes
from heri_spec.reading.numbers import booleans, degrees, floats, integers
from heri_spec.reading.parsed import Parsed, flags, judged, matches, only
from heri_spec.reading.tables import require_columns

Kind = Literal["id", "text", "int", "float", "degrees", "bool", "datetime"]
Column: TypeAlias = pa.Array | pa.ChunkedArray

_TYPES = {
    "int": pa.int64(),
    "float": pa.float64(),
    "degrees": pa.float64(),
    "bool": pa.bool_(),
    "datetime": TIMESTAMP,
}
_TENSOR_TYPES = (pa.float32(), pa.float64())
_CELLS_AT_ONCE = 1 << 20
_ROUNDED_ID = (
    "was stored as a number, which loses an ID's last digits. "
    "Go back to the original file, and have the spreadsheet import this column as text."
)


def parse_cells(
    column: Column, kind: Kind, *, date_order: DateOrder | None = None, clock: Clock | None = None
) -> Parsed:
    """Parse a column and report its bad cells. "degrees" are floats in which 43,467 is 43.467.

    Times are as written, without their zone, unless a `clock` says whose time they should be.
    """
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if kind == "id":
        return _ids(column)
    if kind == "text":
        return Parsed(_as_text(column))
    needs_moving = (
        kind == "datetime" and clock and (clock.utc_if_unnamed or getattr(column.type, "tz", None))
    )
    if not needs_moving and (values := _cast(column, _TYPES[kind])) is not None:
        return Parsed(values)
    text = _as_text(column)
    if kind == "datetime":
        return datetimes(text, date_order, clock)
    return {"float": floats, "degrees": degrees, "int": integers, "bool": booleans}[kind](text)


def parse_column(
    table: pa.Table,
    name: str,
    kind: Kind,
    file: str | os.PathLike[str],
    *,
    required: bool = False,
) -> pa.Array:
    """Parse a column, or raise at its first bad cell. If `required`, an empty cell is bad too."""
    if table.schema.get_field_index(name) < 0:
        require_columns(table, [name], file)
    parsed = parse_cells(table[name], kind)
    if len(parsed.bad):
        raise HeriError(parsed.describe(table, name, file))
    if required and parsed.values.null_count:
        empty = np.flatnonzero(flags(parsed.values.is_null()))
        missing = Parsed(parsed.values, empty, "has no value. Fill it in, or remove the row.")
        raise HeriError(missing.describe(table, name, file))
    return parsed.values


def parse_matrix(
    table: pa.Table,
    names: Sequence[str],
    file: str | os.PathLike[str],
    *,
    dtype: npt.DTypeLike = np.float64,
    required: bool = False,
) -> np.ndarray:
    """Columns of numbers as one (rows, columns) array, parsed on all cores. Empty cells are NaN."""
    require_columns(table, names, file)
    matrix = np.empty((len(table), len(names)), dtype)
    columns = {name: table[name] for name in names}
    unparsed = [n for n, column in columns.items() if column.type not in _TENSOR_TYPES]

    def parse(name: str) -> pa.Array:
        return parse_column(table, name, "float", file, required=required)

    def fill(start: int, batch: pa.RecordBatch) -> None:
        block = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
        # Too large for float32 is infinite, which the caller can check for.
        with np.errstate(over="ignore"):
            matrix[start : start + len(batch)] = block

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns.update(zip(unparsed, pool.map(parse, unparsed), strict=True))
        numbers = pa.table([columns[name] for name in names], names)
        batches = numbers.to_batches(_CELLS_AT_ONCE // max(1, len(names)))
        list(pool.map(fill, accumulate(map(len, batches), initial=0), batches))
    if required:
        for position in np.flatnonzero(np.isnan(matrix).any(axis=0)).tolist():
            parse(names[position])  # Raises, and names the row.
    return matrix


def _whole(column: Column) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _cast(column: Column, target: pa.DataType) -> pa.Array | None:
    """The clean case, in one call; None if the cells need a closer look."""
    types, source = pa.types, column.type
    is_text = types.is_string(source) or types.is_large_string(source)
    is_number = types.is_integer(source) or types.is_floating(source)
    if types.is_timestamp(source) and target == TIMESTAMP:
        local = pc.local_timestamp(column) if source.tz else column
        return _whole(pc.floor_temporal(local, unit="second").cast(target))
    # Arrow would also call 2 true, and any number a time.
    if is_text or source == target or (is_number and target in (pa.int64(), pa.float64())):
        with suppress(pa.ArrowInvalid):
            # A cast that fails is slow, so the first cells are tried alone.
            column.slice(0, 16).cast(target)
            values = _without_nan(_whole(column.cast(target)))
            # Arrow takes the year 0000, which stands for no date and which Python cannot hold.
            if target != TIMESTAMP or pc.year(pc.min(values)).as_py() != 0:
                return values
    return None


def _without_nan(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type) and (nan := pc.is_nan(values)).true_count:
        return only(values, ~flags(nan))
    return values


def _as_text(column: Column) -> pa.Array:
    try:
        return _whole(_without_nan(_whole(column)).cast(pa.string()))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        cells = column.to_pylist()
        texts = [c if c is None else json.dumps(c, ensure_ascii=False, default=str) for c in cells]
        return pa.array(texts, pa.string())


def _ids(column: Column) -> Parsed:
    if pa.types.is_floating(column.type):
        numbers = _without_nan(_whole(column))
        value = numbers.to_numpy(zero_copy_only=False)
        exact = (value == np.floor(value)) & (
            np.abs(value) < 2.0 ** (np.finfo(value.dtype).nmant + 1)
        )
        return judged(numbers, only(numbers, exact).cast(pa.int64()).cast(pa.string()), _ROUNDED_ID)
    text = _as_text(column)
    if pc.all(pc.ascii_is_decimal(text), min_count=0).as_py():
        return Parsed(text)
    text = pc.utf8_trim_whitespace(text)
    text = only(text, flags(pc.not_equal(text, "")))
    rounded = matches(text, r"\d[.,]\d+e[+-]?\d+|\de\+\d+|\d{16,}[.,]0+")
    # pandas writes 123.0 once a column has a gap. Up to 15 digits, that loses nothing.
    values = pc.replace_substring_regex(text, r"^(\d+)[.,]0$", r"\1")
    return judged(text, only(values, ~rounded), _ROUNDED_ID)
