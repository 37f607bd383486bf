"""Reads delimited text in which nothing is amiss, with Arrow, a piece on each core.

Arrow's own threads wait while one of them looks for the ends of rows, and work on one core alone
when rows are counted as they come. A piece is also checked and parsed while it is in the cache.
"""

import mmap
import re
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import numpy as np
import pyarrow as pa
import pyarrow.csv

from heri_spec.reading.layout import Layout
from heri_spec.reading.limits import MAX_ROW_BYTES
from heri_spec.reading.request import Request
from heri_spec.reading.text import TextFile

_QUOTE = ord('"')
_LINE_END = re.compile(rb"[\r\n]")
# Every piece costs time for each column, and a small piece stays in the processor's cache.
_PIECE_BYTES_PER_COLUMN = 1 << 14
_USUAL_PIECE, _SMALLEST_PIECE, _LARGEST_PIECE = 2 << 20, 1 << 18, 32 << 20


class _IrregularError(Exception):
    """The text has a fault that Arrow would not notice: a stray quote, a NUL, an endless line."""


def read_regular(
    request: Request, text: TextFile, layout: Layout, names: list[str]
) -> pa.Table | None:
    """Arrow's reading, or None for a file that needs a look at each line."""
    if layout.padded:
        return None
    strings = dict.fromkeys(names, pa.string())
    floats = {name: pa.float64() for name in request.floats if name in strings}
    with suppress(_IrregularError):
        # Only if a number is not plain are the cells read as strings, to parse it or to name it.
        for types in [strings | floats, strings] if floats else [strings]:
            schema = pa.schema(types)
            with suppress(pa.ArrowInvalid), closing(_batches(text, layout, schema)) as batches:
                return request.within_limit(batches, schema)
    return None


def _batches(
    text: TextFile, layout: Layout, schema: pa.Schema
) -> Generator[pa.RecordBatch, None, None]:
    data, start = text.whole(), layout.bytes_before_data
    size = _piece_size(len(data) - start, len(schema))
    pieces = list(_pieces(data, start, size))
    del data  # Or a mapped file would count as memory while it is read.
    reading = pyarrow.csv.ReadOptions(
        column_names=schema.names, block_size=2 * size, use_threads=False
    )
    parsing = pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True)
    converting = pyarrow.csv.ConvertOptions(
        column_types=schema, null_values=[""], strings_can_be_null=True
    )

    def read(piece: range) -> pa.Table:
        content = source.read_at(len(piece), piece.start)
        if b"\0" in content or not _quotes_pair_up(content, layout.delimiter):
            raise _IrregularError
        return pyarrow.csv.read_csv(pa.BufferReader(content), reading, parsing, converting)

    with text.stream() as source, ThreadPoolExecutor(pa.cpu_count()) as pool:
        for table in pool.map(read, pieces):
            yield from table.to_batches()


def _piece_size(total: int, columns: int) -> int:
    """A size that gives every core the same number of pieces."""
    wanted = min(max(columns * _PIECE_BYTES_PER_COLUMN, _USUAL_PIECE), _LARGEST_PIECE)
    rounds = total // (wanted * pa.cpu_count()) + 1
    return max(total // (rounds * pa.cpu_count()) + 1, _SMALLEST_PIECE)


def _pieces(data: bytes | mmap.mmap, start: int, size: int) -> Iterator[range]:
    """Runs of about `size` bytes, which end before a line break that is not within quotes.

    The next run starts with that break, or Arrow would drop a byte-order mark that followed it.
    """
    while start < len(data):
        end = _line_end(data, start + size)
        quotes = _count_quotes(data, start, end)
        # After a stray quote no line break will do, and the piece is found to be irregular.
        while quotes % 2 and end < min(start + 2 * size, len(data)):
            before, end = end, _line_end(data, end + 1)
            quotes += _count_quotes(data, before, end)
        yield range(start, end)
        start = end


def _line_end(data: bytes | mmap.mmap, start: int) -> int:
    if found := _LINE_END.search(data, start, start + MAX_ROW_BYTES):
        return found.start()
    if len(data) > start + MAX_ROW_BYTES:
        raise _IrregularError
    return len(data)


def _count_quotes(data: bytes | mmap.mmap, start: int, end: int) -> int:
    if data.find(b'"', start, end) < 0:
        return 0
    return int(np.count_nonzero(np.frombuffer(data, np.uint8)[start:end] == _QUOTE))


def _quotes_pair_up(content: bytes, delimiter: str) -> bool:
    """Arrow lets a stray quote swallow the rows after it, so check that each encloses a cell."""
    if b'"' not in content:
        return True
    text = np.frombuffer(content, np.uint8)
    borders = np.zeros(256, bool)
    borders[list(f'{delimiter}"\r\n'.encode())] = True
    quotes = np.flatnonzero(text == _QUOTE)
    outside = text.take(np.r_[quotes[::2] - 1, quotes[1::2] + 1], mode="clip")
    return len(quotes) % 2 == 0 and bool(borders.take(outside).all())
