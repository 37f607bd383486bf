"""Reads tab-, comma- and semicolon-separated text into columns of strings."""

import csv
import mmap
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from heri_spec.reading.layout import Layout, find_layout
from heri_spec.reading.limits import MAX_ROW_BYTES
from heri_spec.reading.names import ExpectedNames
from heri_spec.reading.text import damaged, is_blank, lines, records

_QUOTE = ord('"')
_SCAN_BYTES = 1 << 20
_BATCH_CELLS = 1 << 20


def read_delimited(path: Path, expected: ExpectedNames) -> pa.Table:
    layout = find_layout(path, expected)
    schema = pa.schema((name, pa.string()) for name in expected.rename(path, layout.headers))
    table = _read_regular(path, layout, schema)
    return pa.Table.from_batches(_batches(path, layout, schema), schema) if table is None else table


def _read_regular(path: Path, layout: Layout, schema: pa.Schema) -> pa.Table | None:
    """Arrow's reading, or None for a file that needs a look at each line."""
    start = layout.bytes_before_data
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        quoted = data.find(b'"', start) >= 0
        if layout.padded or data.find(b"\0", start) >= 0:
            return None
        if quoted and not _quotes_pair_up(data, start, layout.delimiter):
            return None
        # Few large blocks: every block costs time for each of up to a thousand columns.
        block_size = min(max(len(data) // pa.cpu_count() + 1, MAX_ROW_BYTES), 32 << 20)
    with pa.OSFile(str(path)) as source:
        source.seek(start)
        try:
            return pyarrow.csv.read_csv(
                source,
                pyarrow.csv.ReadOptions(column_names=schema.names, block_size=block_size),
                pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=quoted),
                pyarrow.csv.ConvertOptions(
                    column_types=schema, null_values=[""], strings_can_be_null=True
                ),
            )
        except pa.ArrowInvalid:
            return None


def _quotes_pair_up(data: mmap.mmap, start: int, delimiter: str) -> bool:
    """Arrow lets a stray quote swallow the rows after it, so check that each encloses a cell."""
    text = np.frombuffer(data, np.uint8)
    borders = np.zeros(256, bool)
    borders[list(f'{delimiter}"\r\n'.encode())] = True
    seen = 0
    for offset in range(start, len(text), _SCAN_BYTES):
        quotes = offset + np.flatnonzero(text[offset : offset + _SCAN_BYTES] == _QUOTE)
        before_opening, after_closing = quotes[seen % 2 :: 2] - 1, quotes[1 - seen % 2 :: 2] + 1
        if not borders[text.take(np.r_[before_opening, after_closing], mode="clip")].all():
            return False
        seen += len(quotes)
    return seen % 2 == 0


def _batches(path: Path, layout: Layout, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    rows = _checked_rows(path, layout)
    while batch := list(islice(rows, _BATCH_CELLS // len(schema))):
        columns = [[cell or None for cell in column] for column in zip(*batch, strict=True)]
        yield pa.record_batch(columns, schema=schema)


def _checked_rows(path: Path, layout: Layout) -> Iterator[list[str]]:
    body = islice(lines(path), layout.lines_before_data, None)
    reader = records(body, layout.delimiter, padded=layout.padded, strict=True)
    line = first = layout.lines_before_data + 1
    try:
        for cells in reader:
            if not is_blank(cells):
                if len(cells) != len(layout.headers):
                    raise damaged(path, line, _ragged(len(cells), layout))
                yield cells
            line = first + reader.line_num
    except csv.Error:
        raise damaged(
            path,
            line,
            "a cell opens with a quote and does not end with one. If the file was cut short, save "
            'or download it again. Otherwise put the cell in quotes and write each " in it as "".',
        ) from None


def _ragged(cells: int, layout: Layout) -> str:
    width = len(layout.headers)
    fix = (
        f"Put quotes around each cell that holds {layout.delimiter!r}."
        if cells > width
        else "If the file was cut short, save or download it again. Otherwise complete the row."
    )
    return f"the row has {cells} cells and the header has {width}. {fix}"
