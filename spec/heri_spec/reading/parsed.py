"""What a cell parser returns, and the steps that the parsers share."""

import os
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none"]


@dataclass(frozen=True)
class Parsed:
    """`values` is null where a cell is empty or bad. An empty cell is not a bad one.

    `bad` holds row indices from 0. `reason` is about the first of them, reads on from the
    cell's value ("is not a number...") and ends with the fix. Cells that can be read in two
    ways come first in `bad` and set `ambiguous`.
    """

    values: pa.Array
    bad: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    reason: str = ""
    ambiguous: bool = False

    def describe(self, table: pa.Table, name: str, file: str | os.PathLike[str]) -> str:
        """A message about the first bad cell of the column `name`."""
        row = int(self.bad[0])
        cell = table[name][row].as_py()
        shown = "the cell" if cell is None else repr(str(cell)[:60])
        more = f" In all, {len(self.bad):,} cells are affected." if len(self.bad) > 1 else ""
        return f"{file}, column {name!r}, data row {row + 1}: {shown} {self.reason}{more}"


def judged(
    text: pa.Array,
    values: pa.Array,
    reason: str,
    doubtful: np.ndarray | None = None,
    doubt: str = "",
) -> Parsed:
    """Count as bad each cell that holds `text` and got no value."""
    bad = flags(text.is_valid()) & flags(values.is_null())
    if doubtful is not None and doubtful.any():
        rows = np.r_[np.flatnonzero(doubtful), np.flatnonzero(bad & ~doubtful)]
        return Parsed(values, rows, doubt, ambiguous=True)
    return Parsed(values, np.flatnonzero(bad), reason if bad.any() else "")


def flags(mask: pa.Array) -> np.ndarray:
    return (mask.fill_null(False) if mask.null_count else mask).to_numpy(zero_copy_only=False)


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(text, f"^(?i:{pattern})$"))


def only(values: pa.Array, keep: np.ndarray) -> pa.Array:
    """The values, with nulls where `keep` is false."""
    return pc.if_else(pa.array(keep), values, pa.scalar(None, values.type))


def tidied(text: pa.Array) -> pa.Array:
    """Plain digits, signs and spaces, and null for the words that programs write for no value."""
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\u2212", "-")
    text = pc.utf8_trim_whitespace(text)
    return only(text, ~flags(pc.is_in(pc.ascii_lower(text), pa.array(_MISSING))))
