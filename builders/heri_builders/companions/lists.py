"""Lists without a header line, whose cells hold no spaces."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from heri_spec.errors import DamagedFileError, blamed_on


def read_lines(path: Path) -> list[str]:
    with blamed_on(path):
        return path.read_text("utf-8-sig").rstrip().splitlines()


def read_list(path: Path, *columns: str) -> pa.Table:
    """The cells as text, for `heri_spec.reading.parse_column`. Blank lines are passed over."""
    lines = pc.utf8_trim_whitespace(pa.array(read_lines(path), pa.string()))
    cells, filled = pc.utf8_split_whitespace(lines), pc.not_equal(lines, "")
    ragged = pc.and_(filled, pc.not_equal(pc.list_value_length(cells), len(columns)))
    if (line := pc.index(ragged, True).as_py()) >= 0:
        raise DamagedFileError(
            f"{path}, line {line + 1}: this is not '{' '.join(columns)}'. Get a whole copy of it.",
            path.name,
        )
    cells = cells.filter(filled)
    return pa.table({name: pc.list_element(cells, i) for i, name in enumerate(columns)})
