"""The one table reader: files as people save them, and the cells in them."""

from heri_spec.reading.cells import Kind, parse_cells, parse_column, parse_matrix
from heri_spec.reading.dates import DateOrder
from heri_spec.reading.parsed import Parsed
from heri_spec.reading.tables import read_table, require_columns

__all__ = [
    "DateOrder",
    "Kind",
    "Parsed",
    "parse_cells",
    "parse_column",
    "parse_matrix",
    "read_table",
    "require_columns",
]
