"""Validation of a folder, whichever kind it is."""

from pathlib import Path
from tempfile import TemporaryDirectory

from heri_spec.archive import extract_release
from heri_spec.errors import DamagedFileError, HeriError
from heri_spec.io.paths import user_path
from heri_spec.published.files import HEADER_FILE, FolderFiles, published_header
from heri_spec.release.store import is_archive, is_release
from heri_spec.specs import load_spec
from heri_validation.findings import Finding, Report, damage_into, finding
from heri_validation.release import check_release


def validate(path: str | Path, complete: bool = False) -> Report:
    """Check a release, its zip or a folder of published files, and report all that is wrong.

    With `complete`, an absent part is an error instead of a warning.
    """
    folder = user_path(path)
    if is_archive(folder):
        return Report.of(_check_archive(folder), complete)
    if not folder.is_dir():
        raise HeriError(f"{folder} is not a folder. Name a release or a city's published files.")
    return Report.of(
        check_release(folder) if is_release(folder) else _check_files(folder), complete
    )


def _check_archive(archive: Path) -> list[Finding]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            release = extract_release(archive, Path(scratch, archive.name))
        except DamagedFileError as error:
            return [finding("damaged-file", archive.name, str(error))]
        return check_release(release.folder)


def _check_files(folder: Path) -> list[Finding]:
    # A release needs none of the readers of tables that this imports.
    from heri_validation.published import absent_parts, check_published

    files = FolderFiles(load_spec(), folder)
    found: list[Finding] = []
    header = published_header(files.spec, name="local")
    with damage_into(found, HEADER_FILE):
        header = files.header()
    return [*found, *absent_parts(files), *check_published(files, header)]
