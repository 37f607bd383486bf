"""Opens a table of any supported format."""

import math
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from heri_spec.errors import HeriError, needs_extra
from heri_spec.reading import numbers
from heri_spec.reading.delimited import read_delimited
from heri_spec.reading.limits import MAX_BYTES, check_at_most, check_limit
from heri_spec.reading.names import UNNAMED, ExpectedNames
from heri_spec.reading.request import Request, SavedTable
from heri_spec.reading.text import USUAL_ENCODINGS, open_text
from heri_spec.reading.typed import read_json, read_parquet
from heri_spec.reading.workbooks import read_workbook

_PARQUET = (".parquet", ".pq")
_JSON = (".jsonl", ".ndjson", ".json")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# Not KML, in which GDAL puts its own numbers in place of an `id` column.
_LAYERS = (".geojson", ".gpkg", ".shp", ".zip", ".fgb")
TABLE_SUFFIXES = (".csv", ".tsv", ".gz", *_PARQUET, *_JSON, *_WORKBOOKS, *_LAYERS)
_GEOJSON = re.compile(rb'"type"\s*:\s*"FeatureCollection"')
_TOTAL_LABELS = ("total", "totals", "grand total", "sum")


def read_table(
    path: str | os.PathLike[str],
    expected: Iterable[str] = (),
    aliases: Mapping[str, str] | None = None,
    *,
    floats: Collection[str] = (),
) -> pa.Table:
    """Read text and workbooks as strings (an empty cell is null), and other formats as typed.

    A header that matches an `expected` name or one of `aliases` ({other spelling: name}), apart
    from case, spaces and punctuation, gets the expected spelling. Other columns are kept, and
    missing ones are no error. A column without a name is "Unnamed: <position from 0>". Of two
    with the same name the last keeps it, and the first is "<name> (column <position from 1>)".
    If the name is an expected one, they must be equal, unless it is `index`.

    The columns in `floats` may come as floats already, which is faster. Parse them all the same.
    """
    return open_table(path, expected, aliases, floats=floats).cells


def open_table(
    path: str | os.PathLike[str],
    expected: Iterable[str] = (),
    aliases: Mapping[str, str] | None = None,
    *,
    floats: Collection[str] = (),
    sheet: str | None = None,
    encodings: Sequence[str] = USUAL_ENCODINGS,
    max_rows: int | None = None,
) -> SavedTable:
    """As `read_table`, with the file's own headers, encoding and sheet.

    Args:
        sheet: A workbook's sheet or a GIS file's layer. By default the one that fits `expected`.
        encodings: Those that a text file may be in.
        max_rows: A longer table is refused, without being read to its end where that can be.
    """
    path, names = Path(path), ExpectedNames(expected, aliases or {})
    try:
        check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
        if not path.is_file():
            raise HeriError(f"{path} is not a file. Give the path of a saved table.")
        saved = _read_by_format(Request(path, names, floats, sheet, encodings, max_rows))
    except OSError as error:
        raise HeriError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None
    check_at_most(path, len(saved.cells), max_rows, "rows")
    _refuse_rivals(path, saved, names)
    return replace(saved, cells=_without_total(_without_blanks(saved.cells)))


def _read_by_format(request: Request) -> SavedTable:
    suffix = request.path.suffix.lower()
    if suffix in _PARQUET:
        return read_parquet(request)
    if suffix in _WORKBOOKS:
        return read_workbook(request)
    if suffix in _LAYERS or (suffix == ".json" and _is_geojson(request.path)):
        with needs_extra("build"):
            from heri_spec.reading.points import read_points
        return read_points(request)
    text = open_text(request.path, request.encodings)
    if request.path.name.lower().removesuffix(".gz").endswith(_JSON):
        return read_json(request, text)
    return read_delimited(request, text)


def _refuse_rivals(path: Path, saved: SavedTable, expected: ExpectedNames) -> None:
    for name, header in saved.headers.items():
        kept = name.rpartition(" (column ")[0]
        # pandas puts its row numbers first as `index`, and the published IDs have that name too.
        if kept not in saved.headers or expected.match(header) != kept or header == "index":
            continue
        with suppress(pa.ArrowException):  # Only the last may have been read as floats.
            if saved.cells[name].cast(saved.cells[kept].type).equals(saved.cells[kept]):
                continue
        raise HeriError(f"{path} has two different columns named {header!r}. Rename one.")


def _is_geojson(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_GEOJSON.search(file.read(4096)))


def require_columns(table: pa.Table, names: Iterable[str], file: str | os.PathLike[str]) -> None:
    """Raise unless the table has all these columns."""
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
        if column.type in (pa.string(), pa.float64()):
            values = numbers.floats(column.combine_chunks().cast(pa.string())).values
            total, rest = values[-1].as_py(), pc.sum(values[:-1]).as_py()
            if total and rest and math.isclose(total, rest, rel_tol=1e-3):
                return table.slice(0, len(table) - 1)
    return table
