"""Writing that either finishes or leaves things as they were."""

import errno
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from heri_spec.errors import HeriError, WriteError

SCRATCH_MARK = ".heri-"
_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS, errno.ENOTDIR)


@contextmanager
def staged_folder(target: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield an empty folder, which becomes `target` once the block ends without an error."""
    with staged_file(target, overwrite) as folder:
        folder.mkdir()
        yield folder


@contextmanager
def staged_file(target: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path to write, which becomes `target` once the block ends without an error."""
    target = Path(target).expanduser().resolve()
    refuse_to_replace(target, overwrite)
    with scratch_beside(target) as scratch:
        # Clearing up after a killed writer may have brought the target back.
        refuse_to_replace(target, overwrite)
        staged = scratch / target.name
        yield staged
        _flush(staged)
        refuse_to_replace(target, overwrite)
        if target.is_dir() and staged.is_file():
            raise HeriError(f"{target} is a folder. Name a file to write.")
        if target.exists() and staged.is_dir():
            target.rename(scratch.parent / "old")
        staged.replace(target)


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """An empty folder, removed at the end or, if the process is killed, by the next call."""
    # Not `tempfile`: its private permissions would follow the files into a shared cache.
    scratch = target.parent / f"{_scratch_prefix(target)}{secrets.token_hex(4)}"
    try:
        _recover_from_killed_writers(target)
        scratch.mkdir(parents=True)
        with FileLock(scratch / "lock"):
            (scratch / "new").mkdir()
            yield scratch / "new"
    except OSError as error:
        if error.errno not in _CANNOT_WRITE:
            raise
        advice = "Make room, or choose a place that you can write."
        raise WriteError(f"{target} could not be written: {error}. {advice}") from error
    finally:
        _clear(scratch, target)


def refuse_to_replace(target: Path, overwrite: bool) -> None:
    """Raise if writing `target` would destroy something that the user has not given up."""
    if Path.cwd().is_relative_to(target.resolve()):
        raise HeriError(f"{target} holds the working folder. Name a new folder to write.")
    occupied = any(target.iterdir()) if target.is_dir() else target.exists()
    if occupied and not overwrite:
        raise HeriError(
            f"{target} already exists. Choose another path, or replace it with --overwrite "
            "(overwrite=True in Python)."
        )


def _scratch_prefix(target: Path) -> str:
    return f"{SCRATCH_MARK}{zlib.crc32(os.fsencode(target.name)):08x}-"


def _recover_from_killed_writers(target: Path) -> None:
    # A live writer takes its lock before it makes "new", and holds it to the end.
    for staging in target.parent.glob(f"{_scratch_prefix(target)}*/new"):
        with suppress(OSError):
            with FileLock(staging.parent / "lock", timeout=0):
                pass
            _clear(staging.parent, target)


def _clear(scratch: Path, target: Path) -> None:
    if (scratch / "old").exists() and not target.exists():
        (scratch / "old").rename(target)
    shutil.rmtree(scratch, ignore_errors=True)


def _flush(path: Path) -> None:
    """Put the bytes on disk first, so that a power cut cannot leave a named, empty file."""
    for file in [path, *path.rglob("*")]:
        if file.is_file():
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())
