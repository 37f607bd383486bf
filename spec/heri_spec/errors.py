"""The errors that a user can cause. Each message says what to do next."""

from collections.abc import Iterator
from contextlib import contextmanager


class HeriError(Exception):
    """Base of every error that a user can cause and mend."""


class UnavailableError(HeriError):
    """A file or a part of a dataset cannot be had. The other parts still work."""


class DamagedFileError(HeriError):
    """A file is truncated, altered or not what its name says."""

    def __init__(self, message: str, file: str = "") -> None:
        super().__init__(message)
        self.file = file


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap optional imports, so that a missing package names the extra that brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise HeriError(
            f"This needs the package {error.name!r}, which comes with the {extra!r} extra. "
            f'In a clone of heri-datasets, run: pip install ".[{extra}]"'
        ) from error
