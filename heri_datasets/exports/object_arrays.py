"""A table as the pickled object array that the NumPy layout consists of, written row by row.

`numpy.save` needs every cell as a Python object first: 4 GB for Venice-XL's features. This writes
the same opcodes as the published files hold, which NumPy 1 and 2 both read.
"""

import pickle
import re
import struct
from collections.abc import Iterable
from typing import IO

import numpy as np
import pandas as pd

from heri_spec.schema import Block, Column
from heri_spec.table_data import TableData

PROTOCOL = 3
_FLOAT_CELL = np.dtype([("opcode", "S1"), ("value", ">f8")])
_PLAIN_INTEGER = re.compile(r"[1-9][0-9]{0,17}")


def write_object_array(
    file: IO[bytes], shape: tuple[int, int], batches: Iterable[TableData], numeric_ids: bool
) -> None:
    header = {"descr": "|O", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    file.write(_opening(shape))
    for data in batches:
        fields = [
            _block_rows(data[field.name])
            if isinstance(field, Block)
            else _column_rows(field, data.columns[field.name], numeric_ids)
            for field in data.table.fields
        ]
        rows = (pickle.MARK + b"".join(row) + pickle.APPENDS for row in zip(*fields, strict=True))
        file.write(b"".join(rows))
    file.write(pickle.TUPLE + pickle.BUILD + pickle.STOP)


def are_numeric(ids: np.ndarray) -> bool:
    """The published IDs are integers. Others, and those with a leading zero, stay text."""
    return all(map(_PLAIN_INTEGER.fullmatch, ids.tolist()))


def _opening(shape: tuple[int, int]) -> bytes:
    """Everything up to the empty list that the cells are appended to."""
    dtype = (
        _call("numpy", "dtype", _value(("O8", False, True)))
        + _value((3, "|", None, None, None, -1, -1, 63))
        + pickle.BUILD
    )
    arguments = _global("numpy", "ndarray") + _value((0,)) + _value(b"b") + pickle.TUPLE3
    array = _call("numpy.core.multiarray", "_reconstruct", arguments)
    state = pickle.MARK + _value(1) + _value(shape) + dtype + _value(False) + pickle.EMPTY_LIST
    return pickle.PROTO + bytes([PROTOCOL]) + array + state


def _global(module: str, name: str) -> bytes:
    return pickle.GLOBAL + f"{module}\n{name}\n".encode()


def _call(module: str, name: str, arguments: bytes) -> bytes:
    return _global(module, name) + arguments + pickle.REDUCE


def _value(value: object) -> bytes:
    if isinstance(value, str):
        # `dumps` would also store each text in the memo.
        text = value.encode()
        return pickle.BINUNICODE + struct.pack("<I", len(text)) + text
    return pickle.dumps(value, PROTOCOL)[2:-1]


def _block_rows(block: np.ndarray) -> list[bytes]:
    cells = np.empty(block.shape, _FLOAT_CELL)
    cells["opcode"], cells["value"] = pickle.BINFLOAT, block
    return [row.tobytes() for row in cells]


def _column_rows(column: Column, values: pd.Series, numeric_ids: bool) -> list[bytes]:
    cells = values.astype(object).where(values.notna(), np.nan).tolist()
    return list(map(_value, map(int, cells) if column.kind == "id" and numeric_ids else cells))
