"""Reads a pickled NumPy object array without running anything that the pickle names."""

import io
import pickle
import pickletools
import re
from typing import Any

import numpy as np

_SCALAR_TYPES = {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"}
_CELL_TYPES = {str, int, float, bool, type(None)}
_OPCODES = {
    "PROTO", "FRAME", "STOP", "MARK", "GLOBAL", "STACK_GLOBAL", "REDUCE", "BUILD",
    "EMPTY_TUPLE", "TUPLE", "TUPLE1", "TUPLE2", "TUPLE3", "EMPTY_LIST", "APPEND",
    "SHORT_BINBYTES", "BINUNICODE", "SHORT_BINUNICODE", "LONG1", "BINPUT", "LONG_BINPUT",
}  # fmt: skip
# Runs of the fixed-width opcodes that make up nearly all of a table: floats, small integers,
# memo look-ups, booleans, None, and the marks between batches of cells.
_PLAIN_RUN = re.compile(rb"(?:G.{8}|[Kh].|M..|[Jj].{4}|[\x88\x89\x94Ne(])*+", re.DOTALL)


class _Dtype:
    """Stands in for `numpy.dtype`, whose real state can make an array read any memory."""

    def __init__(self, code: str, *_: object) -> None:
        self.code = code
        self.byte_order = "="

    def __setstate__(self, state: tuple) -> None:
        self.byte_order = ">" if state[1] == ">" else "<"


class _Array:
    """Stands in for `numpy.ndarray` and for `_reconstruct`, and only keeps the state."""

    def __init__(self, *_: object) -> None:
        self.state: tuple = ()

    def __setstate__(self, state: tuple) -> None:
        self.state = state


def _scalar(dtype: _Dtype, content: bytes) -> Any:
    # Hashing a tuple that nests itself by memo would never end.
    if not isinstance(dtype.code, str) or dtype.code not in _SCALAR_TYPES:
        raise pickle.UnpicklingError("it holds a NumPy value that is not a plain number")
    return np.frombuffer(content, dtype.byte_order + dtype.code).item()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module.replace("._core", ".core"), name:
            case ("numpy.core.multiarray", "_reconstruct") | ("numpy", "ndarray"):
                return _Array
            case "numpy", "dtype":
                return _Dtype
            case "numpy.core.multiarray", "scalar":
                return _scalar
        raise pickle.UnpicklingError(f"it names {module}.{name}, which is not on the allow-list")


def load_object_array(content: bytes, shape: tuple[int, ...]) -> np.ndarray:
    """The array of that shape, whose cells must be text, numbers, booleans or None."""
    _check_opcodes(content)
    array = _Unpickler(io.BytesIO(content)).load()
    if not isinstance(array, _Array):
        raise pickle.UnpicklingError("it does not hold an array")
    _, pickled_shape, _, _, cells = array.state
    if pickled_shape != shape or not isinstance(cells, list):
        raise pickle.UnpicklingError("its cells do not match its header")
    if not set(map(type, cells)) <= _CELL_TYPES:
        raise pickle.UnpicklingError("a cell holds something other than text or a number")
    # NumPy pickles cells row by row, whatever the array's order in memory.
    return np.fromiter(cells, object, len(cells)).reshape(shape)


def _check_opcodes(content: bytes) -> None:
    """The C unpickler allocates whatever a length or a memo index claims, so look first."""
    stream, position, memos = io.BytesIO(content), 0, 0
    while True:
        stream.seek(_PLAIN_RUN.match(content, position).end())  # type: ignore[union-attr]
        opcode, argument, _ = next(pickletools.genops(stream))
        position = stream.tell()
        if opcode.name == "STOP":
            return
        if opcode.name not in _OPCODES:
            raise pickle.UnpicklingError(f"it uses {opcode.name}, which is not on the allow-list")
        memos += opcode.name.endswith("BINPUT")
        limit = {"LONG_BINPUT": memos, "FRAME": len(content)}.get(opcode.name)
        if limit is not None and argument > limit:  # type: ignore[operator]
            raise pickle.UnpicklingError("it claims more content than it has")
