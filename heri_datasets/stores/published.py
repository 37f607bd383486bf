"""Heri-Graphs cities in the published layouts: pinned downloads, or a user's folder."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from heri_datasets.stores.cached import CachedStore
from heri_datasets.stores.whole import named_entry
from heri_spec.errors import HeriError
from heri_spec.io.cache import CacheEntry, cache_entry, conversions_of, drop_older_entries
from heri_spec.io.hashing import fingerprint, sha256
from heri_spec.published.files import CountError, FolderFiles, PublishedFiles, published_header
from heri_spec.release import Header, Part
from heri_spec.release.manifest import FORMAT_VERSION
from heri_spec.schema import Config, Spec

if TYPE_CHECKING:
    from heri_builders.published.remote import RemoteFiles
    from heri_spec.release.writer import PartWriter
    from heri_validation import Finding

# Raise it whenever `heri_builders.published` would make another part of the same files.
# It stands here since a cache hit must not import the converter.
CONVERTER_REVISION = 2


class DownloadedCity(CachedStore):
    """A city whose files are fetched by their pins."""

    config: Config

    def __init__(self, spec: Spec, config: Config, root: Path) -> None:
        self.config = config
        self._rejected: dict[str, str] = {}
        header = published_header(
            spec,
            name=config.name,
            version=config.version,
            description=config.description,
            provenance={"builder": "published", "homepage": spec.homepage},
        )
        pins = [(file.mirror_path, file.pin) for file in config.files]
        super().__init__(header, named_entry(spec, config, root, CONVERTER_REVISION, pins))

    def absence(self, name: str) -> HeriError | None:
        return _absence(self._files(), name)

    def made_from(self, name: str) -> list[str]:
        return self._files().made_from(name)

    def convert(self, name: str, earlier: Mapping[str, Part], writer: "PartWriter") -> int:
        from heri_builders.published.convert import convert_part

        with self._files() as files:
            try:
                rows = convert_part(name, files, self.header, earlier, writer)
            except CountError as error:
                for file in files.unpinned():
                    if error.file in (file.name, *file.members):
                        raise files.reject(file, str(error)) from error
                raise
            for file in files.unpinned():
                if reason := self._wrong_count(writer.counts):
                    raise files.reject(file, reason)
                writer.sources[file.name] = sha256(files.fetched[file.name])
        return rows

    def source_findings(self) -> list["Finding"]:
        from heri_validation.published import check_published

        with self._files() as files:
            return check_published(files, self.header)

    def header_to_save(self, header: Header, parts: Iterable[str]) -> Header:
        from heri_validation.oddities import RECORD, oddity_record
        from heri_validation.parts import check_contents

        record = oddity_record(check_contents(self.header, [self.part(name) for name in parts]))
        return header.changed(provenance=header.provenance | {RECORD: record}) if record else header

    def _files(self) -> "RemoteFiles":
        from heri_builders.published.remote import RemoteFiles

        return RemoteFiles(self.header.spec, self.config, self.entry.root, self._rejected)

    def _wrong_count(self, counts: Mapping[str, int]) -> str | None:
        """The published counts are all that can vouch for a file without a pin."""
        from heri_validation.counts import check_expected

        # Groups are found here, and one odd weight makes another, so they prove nothing.
        stated = {name: count for name, count in counts.items() if not name.endswith("_groups")}
        for found in check_expected(None, stated, self.config):
            if found.severity == "error":
                return f"{found.column}: {found.message}"
        return None


class FolderCity(CachedStore):
    """A user's folder. Its conversion is kept until one of its files changes."""

    def __init__(self, spec: Spec, folder: Path, root: Path) -> None:
        self.files = FolderFiles(spec, folder)
        super().__init__(self.files.header(), _folder_entry(self.files, root))

    def absence(self, name: str) -> HeriError | None:
        return _absence(self.files, name)

    def made_from(self, name: str) -> list[str]:
        return self.files.made_from(name)

    def inputs(self) -> list[Path]:
        return [*super().inputs(), self.files.folder]

    def convert(self, name: str, earlier: Mapping[str, Part], writer: "PartWriter") -> int:
        from heri_builders.published.convert import convert_part

        self._refuse_changes()
        drop_older_entries(self.folder)
        rows = convert_part(name, self.files, self.header, earlier, writer)
        self._refuse_changes()
        return rows

    def source_findings(self) -> list["Finding"]:
        from heri_validation.published import check_published

        return check_published(self.files, self.header)

    def _refuse_changes(self) -> None:
        now = FolderFiles(self.files.spec, self.files.folder)
        if _folder_entry(now, self.entry.root) != self.entry:
            raise HeriError(f"{self.files.folder} has changed since it was opened. Load it again.")


def _absence(files: PublishedFiles, part: str) -> HeriError | None:
    lacking = files.lacks(part)
    return files.absence(lacking) if lacking else None


def _folder_entry(files: FolderFiles, root: Path) -> CacheEntry:
    return cache_entry(
        root,
        conversions_of(root, files.spec.name, str(files.folder)),
        revision=CONVERTER_REVISION,
        inputs=(FORMAT_VERSION, files.spec.version, fingerprint(files.paths.values())),
    )
