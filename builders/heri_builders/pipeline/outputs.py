"""A stage's whole output on disk, under a key made of all its inputs.

The models' rows are cached one by one further down. This layer spares an unchanged stage even the
import of torch, and keeps the feature matrices out of memory.
"""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from heri_builders.row_cache import content_key
from heri_builders.sources.photos import list_files
from heri_spec.atomic import staged_folder

FEATURES = "features"
_RECORD = "record.json"


class StageOutput:
    """A folder of arrays with a row for each post, and a record of all else."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record: dict[str, Any] = json.loads((folder / _RECORD).read_bytes())
        self.is_new = False

    def read(self, name: str, rows: slice = slice(None)) -> np.ndarray:
        # Mapped anew each time, so that rows which have been read leave memory.
        return np.load(self.folder / f"{name}.npy", mmap_mode="r")[rows]


def cached_output(
    folder: Path, inputs: object, write: Callable[[Path], dict[str, Any]]
) -> StageOutput:
    """`write` fills a folder and returns the record. Only the latest output is kept."""
    key = content_key(json.dumps(inputs, default=str))
    if output := _stored(folder, key):
        return output
    with staged_folder(folder, overwrite=True) as staged:
        record = write(staged)
        record |= {"key": key, "sizes": _sizes(staged)}
        (staged / _RECORD).write_text(json.dumps(record))
    output = StageOutput(folder)
    output.is_new = True
    return output


def new_features(folder: Path, rows: int, width: int) -> Callable[[], np.ndarray]:
    """Make the feature file, and return a function that maps it for writing."""
    path = folder / f"{FEATURES}.npy"
    # Written out first: through a memory map, a full disk would kill the process with SIGBUS.
    np.save(path, np.zeros((rows, width), np.float32))
    return lambda: np.load(path, mmap_mode="r+")


def save_arrays(folder: Path, **arrays: np.ndarray) -> None:
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", values, allow_pickle=False)


def stamps(files: Iterable[str | Path]) -> list[object]:
    """What changes whenever a file does, found without reading it."""
    return [(str(file), _stamp(Path(file))) for file in files]


def files_in(path: Path) -> list[Path]:
    return list_files(path) if path.is_dir() else [path]


def _stamp(file: Path) -> tuple[int, ...]:
    try:
        about = file.stat()
    except OSError:
        return ()
    return about.st_size, about.st_mtime_ns, about.st_ctime_ns


def _sizes(folder: Path) -> dict[str, int]:
    return {file.name: file.stat().st_size for file in folder.glob("*.npy")}


def _stored(folder: Path, key: str) -> StageOutput | None:
    try:
        output = StageOutput(folder)
    except (OSError, ValueError):
        return None
    is_current = output.record["key"] == key and output.record["sizes"] == _sizes(folder)
    return output if is_current else None
