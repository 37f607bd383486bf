"""Limits on a table, each well above Venice-XL's feature table (1.5 GB, 984 columns)."""

from pathlib import Path

from heri_spec.errors import HeriError

MAX_BYTES = 32 << 30
MAX_CELLS = 2_000_000_000
MAX_COLUMNS = 20_000
MAX_ROW_BYTES = 4 << 20


def check_limit(path: Path, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise HeriError(
            f"{path} has {count:,} {unit}, and the limit is {limit:,}. "
            "Check that it is the table you meant, or split it."
        )
