"""Reads tab-, comma- and semicolon-separated text."""

import csv
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from heri_spec.reading.layout import Layout, find_layout
from heri_spec.reading.regular import read_regular
from heri_spec.reading.request import Request, SavedTable
from heri_spec.reading.text import TextFile, damaged, is_blank, records

_BATCH_CELLS = 1 << 20


def read_delimited(request: Request, text: TextFile) -> SavedTable:
    """Columns of strings, and of floats where these were asked for and every cell is plain."""
    layout = find_layout(text, request.names)
    names = request.names.rename(request.path, layout.headers)
    cells = read_regular(request, text, layout, names)
    if cells is None:
        schema = pa.schema((name, pa.string()) for name in names)
        cells = request.within_limit(_batches(text, layout, schema), schema)
    return SavedTable(cells, dict(zip(names, layout.headers, strict=True)), text.saved_as)


def _batches(text: TextFile, layout: Layout, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    rows = _checked_rows(text, layout)
    while batch := list(islice(rows, _BATCH_CELLS // len(schema))):
        columns = [[cell or None for cell in column] for column in zip(*batch, strict=True)]
        yield pa.record_batch(columns, schema=schema)


def _checked_rows(text: TextFile, layout: Layout) -> Iterator[list[str]]:
    body = islice(text.lines(), layout.lines_before_data, None)
    reader = records(body, layout.delimiter, padded=layout.padded, strict=True)
    line = first = layout.lines_before_data + 1
    try:
        for cells in reader:
            if not is_blank(cells):
                if len(cells) != len(layout.headers):
                    raise damaged(text.path, line, _ragged(len(cells), layout))
                yield cells
            line = first + reader.line_num
    except csv.Error:
        raise damaged(
            text.path,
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
