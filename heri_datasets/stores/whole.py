"""Releases that enter the cache in one piece."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from heri_spec.cache import locked, short_key
from heri_spec.errors import DamagedFileError
from heri_spec.release import Release
from heri_spec.release.manifest import FORMAT_VERSION, manifest_is_intact
from heri_spec.schema import Config, Spec


class CachedRelease(Release):
    def verify(self) -> None:
        try:
            super().verify()
        except DamagedFileError as error:
            shutil.rmtree(self.folder, ignore_errors=True)
            advice = "Loading the dataset again will do that."
            raise DamagedFileError(f"{error} {advice}", error.file) from error


def cached_release(spec: Spec, config: Config, root: Path, make: Callable[[Path], None]) -> Release:
    """`make` writes the release at the path that it is given, replacing any damaged one."""
    identity = config.archive.pin if config.archive else config.synthetic_posts
    folder = root / spec.name / config.name / short_key(FORMAT_VERSION, config.version, identity)
    if release := _whole(folder):
        return release
    with locked(root, folder.relative_to(root).as_posix()):
        if not _whole(folder):
            make(folder)
    return CachedRelease(folder)


def _whole(folder: Path) -> Release | None:
    if manifest_is_intact(folder):
        with suppress(DamagedFileError):
            release = CachedRelease(folder)
            release.check()
            return release
    return None
