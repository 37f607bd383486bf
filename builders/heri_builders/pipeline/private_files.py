"""Reading and writing in a folder that only its user can read, and that git ignores."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import TypeVar

import pandas as pd
import pyarrow as pa
from filelock import FileLock

from heri_spec.errors import HeriError
from heri_spec.io.atomic import replacing
from heri_spec.io.formulas import guarded, unguarded

T = TypeVar("T")


class PrivateFiles:
    """The folder is made at the first write. Writers take turns, and each file appears whole."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this around `writing`, and around the reading that a write rests on."""
        try:
            self.path.mkdir(mode=0o700, exist_ok=True)
            self.path.chmod(0o700)
            with self._lock:
                with self.writing(".gitignore") as path:
                    path.write_text("*\n")
                yield
        except OSError as error:
            raise HeriError(
                f"{self.path} cannot be written ({error.strerror}). It keeps the private owner "
                "map, so the recipe must lie in a folder that you can write to."
            ) from error

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a path to write, which then takes the name."""
        with replacing(self.path / name) as staged:
            staged.touch(mode=0o600)
            yield staged

    def write_list(self, name: str, table: pd.DataFrame) -> Path:
        """A table of texts, as a CSV file that a spreadsheet opens safely."""
        cells = pd.DataFrame(
            {key: guarded(pa.array(table[key].tolist(), pa.string())).to_pylist() for key in table}
        )
        with self.locked(), self.writing(name) as path:
            cells.to_csv(path, index=False, lineterminator="\r\n", encoding="utf-8-sig")
        return self.path / name

    def write_record(self, name: str, table: pd.DataFrame) -> None:
        """A table that only `read_record` reads. gzip gives it a checksum over every byte."""
        with self.writing(name) as path:
            path.write_bytes(gzip.compress(table.to_parquet(index=False), compresslevel=0, mtime=0))

    @cached_property
    def _lock(self) -> FileLock:
        return FileLock(self.path / ".lock", mode=0o600)


def read_record(path: Path) -> pd.DataFrame:
    """A table from `write_record`."""
    return pd.read_parquet(BytesIO(gzip.decompress(path.read_bytes())))


def read_origins(path: Path) -> pd.DataFrame:
    """The columns id and origin of a file from `write_list`."""
    cells = pd.read_csv(path, usecols=["id", "origin"], dtype=str, keep_default_na=False)
    return cells.assign(origin=unguarded(pa.chunked_array([cells["origin"]], pa.string())))


def read_if_present(path: Path, read: Callable[[Path], T]) -> T | None:
    """A damaged file is an error, and never counts as a missing one."""
    try:
        return read(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise HeriError(
            f"{path} cannot be read ({error}). Mend it or restore it from a backup: without it, "
            "forgotten posts could come back."
        ) from error
