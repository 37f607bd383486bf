"""Reading one part's files. Everything is memory-mapped and read-only."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from heri_spec.errors import DamagedFileError, blamed_on
from heri_spec.hashing import sha256
from heri_spec.release.manifest import PartRecord

if TYPE_CHECKING:
    import pyarrow as pa
    from scipy.sparse import csr_array

    from heri_spec.graph import Links

FEATURES = "x"
IDS = "ids"
SAMPLES = "Samples"
CLASSES = "classes"
KERNEL_ARRAYS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class Part:
    name: str
    folder: Path
    record: PartRecord
    rows: int

    def label(self, file: str) -> str:
        """The file's path inside a release."""
        return f"{self.name}/{file}"

    def check(self) -> None:
        """Check every file's size and header, which is quick."""
        for file in self.record.files:
            self.open(file)

    def open(self, file: str) -> Any:
        """An array, an Arrow table or, for any other file, its path."""
        path, record = self.folder / file, self.record.files.get(file)
        if record is None or not path.is_file():
            raise self._damaged(file, "is missing")
        if (size := path.stat().st_size) != record.bytes:
            raise self._damaged(file, f"has {size:,} bytes instead of {record.bytes:,}")
        if path.suffix not in (".arrow", ".npy"):
            return path
        with blamed_on(path, self.label(file)):
            content = _open_table(path) if path.suffix == ".arrow" else _open_array(path)
        is_array = isinstance(content, np.ndarray)
        dtype = content.dtype.str if is_array and content.flags.c_contiguous else None
        if content.shape != record.shape or dtype != record.dtype:
            raise self._damaged(file, "has another shape or type than the manifest says")
        return content

    def is_intact(self, file: str) -> bool:
        path = self.folder / file
        return path.is_file() and sha256(path) == self.record.files[file].sha256

    def array(self, name: str) -> np.ndarray:
        return self.open(f"{name}.npy")

    def table(self, name: str) -> "pa.Table":
        file = f"{name}.arrow"
        table = self.open(file)
        with blamed_on(self.folder / file, self.label(file)):
            # Arrow trusts offsets, so an altered one would otherwise crash the process.
            table.validate(full=True)
        return table

    def factors(self) -> tuple[np.ndarray, "csr_array"]:
        """The group codes and the kernel, checked only as far as makes them safe to index."""
        from scipy.sparse import csr_array

        groups = self.array("groups")
        arrays = tuple(np.array(self.array(name)) for name in KERNEL_ARRAYS)
        with blamed_on(self.folder, self.name):
            size = len(arrays[-1]) - 1
            kernel = csr_array(arrays, shape=(size, size))
            kernel.check_format()
            if groups.dtype.kind != "i" or groups.ndim != 1:
                raise ValueError("its group codes are not a list of integers")
            if len(groups) and not 0 <= groups.min() <= groups.max() < size:
                raise ValueError("a group code lies outside the kernel")
        return groups, kernel

    def links(self) -> "Links":
        from heri_spec.graph import Links

        return Links(*self.factors())

    def _damaged(self, file: str, fault: str) -> DamagedFileError:
        return DamagedFileError(
            f"{self.folder / file} {fault}. Get a whole copy of it.", self.label(file)
        )


def _open_array(path: Path) -> np.ndarray:
    return np.lib.format.open_memmap(path, mode="r")


def _open_table(path: Path) -> "pa.Table":
    import pyarrow as pa

    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()
