"""The lines of a text file, and what to say when it is not one."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from heri_spec.errors import DamagedFileError
from heri_spec.reading.limits import MAX_ROW_BYTES

SAVE_AS_TEXT = 'Save it as UTF-8 text (in Excel: File, Save As, "CSV UTF-8").'


def damaged(path: Path, line: int, problem: str) -> DamagedFileError:
    return DamagedFileError(f"{path}, line {line}: {problem}", path.name)


def lines(path: Path) -> Iterator[str]:
    """Each line with its own ending. The first keeps its byte-order mark."""
    # Latin-1 passes bytes through, so that an error can name its line whatever the line ends.
    with path.open(encoding="latin-1", newline="") as file:
        for number, raw in enumerate(iter(lambda: file.readline(MAX_ROW_BYTES + 1), ""), 1):
            if "\0" in raw:
                problem = "NUL bytes, as in a workbook, an archive, UTF-16 text or a damaged file."
                raise damaged(path, number, f"{problem} {SAVE_AS_TEXT}")
            if len(raw) > MAX_ROW_BYTES:
                problem = f"longer than the limit of {MAX_ROW_BYTES >> 20} MB."
                raise damaged(path, number, f"{problem} Put each row on a line of its own.")
            try:
                yield raw.encode("latin-1").decode()
            except UnicodeDecodeError:
                raise damaged(path, number, f"this is not UTF-8. {SAVE_AS_TEXT}") from None


def records(text: Iterable[str], delimiter: str, *, padded: bool, strict: bool) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    return csv.reader(text, delimiter=delimiter, skipinitialspace=padded, strict=strict)


def is_blank(cells: Iterable[str]) -> bool:
    return not any(cell.strip() for cell in cells)
